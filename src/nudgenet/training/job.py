"""All that one run of training works with: its rows, its plan, its workers and its checkpoint."""

import itertools
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs
from threadpoolctl import threadpool_limits

from nudgenet.data.copies import Copies
from nudgenet.data.dataset import Dataset
from nudgenet.data.folds import CrossValidation, HoldOut, Splits
from nudgenet.data.preparation import encode_validation, prepare
from nudgenet.data.ranges import bound_by_contents, unbounded
from nudgenet.data.streaming import stream
from nudgenet.errors import NudgeError, issue
from nudgenet.io.digest import digest_of, digest_of_path
from nudgenet.io.parts import is_large, parts_of, recording_in
from nudgenet.io.tables import Table, open_table
from nudgenet.model.model import Model
from nudgenet.model.provenance import Provenance, provenance_of
from nudgenet.runtime.checkpoint import Checkpoint, fingerprint_of
from nudgenet.runtime.runner import ProgressCallback, Runner, now
from nudgenet.settings import ReadOptions, Settings
from nudgenet.training.plan import Plan, make_plan
from nudgenet.workers import workers_for

_DIGEST_TIME = 0.1  # The share of a time limit that a streamed table's digest may take.


class Job(NamedTuple):
    plan: Plan
    splits: Splits
    runner: Runner
    provenance: Provenance

    def recorded(self, model: Model, settings: Settings, is_tuned: bool = False) -> Model:
        """The finished model, with how it was made."""
        provenance = self.provenance
        if self.runner.is_cut_short or not self.runner.has_time:
            provenance = provenance.cut_short(settings.time_limit)
        if is_tuned:
            provenance = provenance.tuned(settings.time_limit)
        return replace(model, summary=structs.replace(model.summary, provenance=provenance))


@contextmanager
def checkpointed(job: Job, settings: Settings, start: bytes) -> Iterator[None]:
    """The file goes when the job is done, unless that was cut short. `start` is its first model."""
    if settings.checkpoint is None:
        yield
        return
    bearing = replace(settings.for_workers(), time_limit=None, checkpoint=None, threads=None)
    described = repr((bearing, job.plan, job.splits.dataset.targets)).encode()
    fingerprint = fingerprint_of(itertools.chain([described, start], job.splits.contents()))
    checkpoint = Checkpoint(Path(settings.checkpoint).expanduser(), fingerprint)
    job.runner.checkpoint = checkpoint
    yield
    if job.runner.has_time and not job.runner.is_cut_short:
        checkpoint.remove()


@contextmanager
def _in_validation_table() -> Iterator[None]:
    with recording_in("the validation table") as held:
        yield
    for warning in held:
        issue(warning)


def _with_validation_open(settings: Settings, reading: ReadOptions) -> tuple[Settings, str | None]:
    """And that table's digest, if there is one. It may be a pipe, which is read only once."""
    if (source := settings.validation_table) is None:
        return settings, None
    with _in_validation_table():
        table = open_table(source, reading)
    return replace(settings, validation=table), digest_of(source, table, settings.threads)


def plan_and_splits(
    blocks: Sequence[Dataset], settings: Settings, reading: ReadOptions, is_streamed: bool = False
) -> tuple[Plan, Splits]:
    schema, copies = blocks[0].schema, Copies(blocks)
    plan = make_plan(schema, sum(block.n_rows for block in blocks), settings, copies.n_surplus)
    if (table := settings.validation_table) is not None:
        with _in_validation_table():
            validation = encode_validation(schema, open_table(table, reading))
        return plan, HoldOut.from_table(blocks, validation)
    if is_streamed:
        return plan, HoldOut.from_share(blocks, copies, plan.validation, settings.seed)
    return plan, CrossValidation(blocks[0], copies, plan.validation, settings.seed)


def _serial_blas() -> AbstractContextManager[Any]:
    """After each product, BLAS's idle threads would spin for 0.1 s on the cores that train.

    The limit is the whole process's, and jobs that overlap would restore it out of order.
    """
    is_main = threading.current_thread() is threading.main_thread()
    return threadpool_limits(1, "blas") if is_main else nullcontext()


@contextmanager
def open_job(
    table: Any,
    settings: Settings,
    reading: ReadOptions,
    progress: ProgressCallback | None,
    prepare: Callable[[Table, Settings], Dataset] = prepare,
) -> Iterator[Job]:
    started = now()
    with _serial_blas(), ExitStack() as stack:
        # The folder outlasts the workers, which may still be reading it when an error is raised.
        folder = is_large(table) and stack.enter_context(tempfile.TemporaryDirectory("-nudgenet"))
        workers = stack.enter_context(
            workers_for(settings.client, settings.threads, settings.time_limit)
        )
        runner = Runner(workers, progress, settings.time_limit, started)
        blocks: Sequence[Dataset]
        if folder:
            with parts_of(table, reading, workers, lambda: runner.time_used) as parts:
                blocks = store = stream(
                    parts,
                    settings,
                    lambda *given: unbounded(prepare(*given)),
                    workers,
                    lambda: runner.time_used,
                    Path(folder),
                )
            bound_by_contents(store)
            until = runner.time_used + _DIGEST_TIME
            digest = digest_of_path(Path(table).expanduser(), lambda: runner.time_used < until)
        else:
            opened = open_table(table, reading)
            blocks, digest = [prepare(opened, settings)], digest_of(table, opened, settings.threads)
            del opened  # Or a file's text would stay in memory throughout training.
        try:
            settings, of_validation = _with_validation_open(settings, reading)
            provenance = provenance_of(settings, reading, digest, validation=of_validation)
            if folder:  # The limit decides how much of the table is read.
                provenance = provenance.with_time_limit(settings.time_limit)
            plan, splits = plan_and_splits(blocks, settings, reading, is_streamed=bool(folder))
            yield Job(plan, splits, runner, provenance)
        except MemoryError as error:
            raise NudgeError(
                "Training ran out of memory.", "Set a smaller hidden, or fewer members or threads."
            ) from error
