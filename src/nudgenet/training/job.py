"""All that one run of training works with: its rows, its plan, its workers and its checkpoint."""

import itertools
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from nudgenet.data.copies import Copies
from nudgenet.data.dataset import Dataset
from nudgenet.data.folds import CrossValidation, HoldOut, Splits
from nudgenet.data.preparation import encode_validation, prepare
from nudgenet.data.ranges import bound_by_contents, unbounded
from nudgenet.data.streaming import stream
from nudgenet.errors import NudgeError, issue
from nudgenet.io.parts import is_large, parts_of, recording_in
from nudgenet.io.tables import Table, open_table
from nudgenet.runtime.checkpoint import Checkpoint, fingerprint_of
from nudgenet.runtime.runner import ProgressCallback, Runner, now
from nudgenet.settings import ReadOptions, Settings
from nudgenet.training.plan import Plan, make_plan
from nudgenet.workers import workers_for


class Job(NamedTuple):
    plan: Plan
    splits: Splits
    runner: Runner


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


def plan_and_splits(
    blocks: Sequence[Dataset], settings: Settings, reading: ReadOptions, is_streamed: bool = False
) -> tuple[Plan, Splits]:
    schema, copies = blocks[0].schema, Copies(blocks)
    plan = make_plan(schema, sum(block.n_rows for block in blocks), settings, copies.n_surplus)
    if (table := settings.validation_table) is not None:
        with recording_in("the validation table") as held:
            validation = encode_validation(schema, open_table(table, reading))
        for warning in held:
            issue(warning)
        return plan, HoldOut.from_table(blocks, validation)
    if is_streamed:
        return plan, HoldOut.from_share(blocks, copies, plan.validation, settings.seed)
    return plan, CrossValidation(blocks[0], copies, plan.validation, settings.seed)


@contextmanager
def open_job(
    table: Any,
    settings: Settings,
    reading: ReadOptions,
    progress: ProgressCallback | None,
    prepare: Callable[[Table, Settings], Dataset] = prepare,
) -> Iterator[Job]:
    started = now()
    with ExitStack() as stack:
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
        else:
            blocks = [prepare(open_table(table, reading), settings)]
        try:
            yield Job(*plan_and_splits(blocks, settings, reading, is_streamed=bool(folder)), runner)
        except MemoryError as error:
            raise NudgeError(
                "Training ran out of memory.", "Set a smaller hidden, or fewer members or threads."
            ) from error
