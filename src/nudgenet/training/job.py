"""All that one run of training works with: its rows, its plan, its workers and its checkpoint."""

import itertools
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from nudgenet.data.dataset import Dataset
from nudgenet.data.preparation import prepare
from nudgenet.data.splits import CrossValidation, HoldOut, Splits
from nudgenet.data.streaming import stream
from nudgenet.io.parts import is_large, parts_of
from nudgenet.io.tables import Table, open_table
from nudgenet.runtime.checkpoint import Checkpoint, fingerprint_of
from nudgenet.runtime.runner import ProgressCallback, Runner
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
    bearing = replace(
        settings, start_from=None, time_limit=None, checkpoint=None, client=None, threads=None
    )
    described = repr((bearing, job.plan, job.splits.dataset.targets)).encode()
    fingerprint = fingerprint_of(itertools.chain([described, start], job.splits.contents()))
    checkpoint = Checkpoint(Path(settings.checkpoint).expanduser(), fingerprint)
    job.runner.checkpoint = checkpoint
    yield
    if job.runner.has_time and not job.runner.is_cut_short:
        checkpoint.remove()


@contextmanager
def open_job(
    table: Any,
    settings: Settings,
    reading: ReadOptions,
    progress: ProgressCallback | None,
    prepare: Callable[[Table, Settings], Dataset] = prepare,
) -> Iterator[Job]:
    with ExitStack() as stack:
        # The folder outlasts the workers, which may still be reading it when an error is raised.
        folder = is_large(table) and stack.enter_context(tempfile.TemporaryDirectory("-nudgenet"))
        workers = stack.enter_context(workers_for(settings.client, settings.threads))
        runner = Runner(workers, progress, settings.time_limit)
        if folder:
            with parts_of(table, reading) as parts:
                store = stream(
                    parts, settings, prepare, workers, lambda: runner.time_used, Path(folder)
                )
            plan = make_plan(store[0].schema, store.n_rows, settings)
            yield Job(plan, HoldOut.from_share(store, plan.validation, settings.seed), runner)
        else:
            dataset = prepare(open_table(table, reading), settings)
            plan = make_plan(dataset.schema, dataset.n_rows, settings)
            yield Job(plan, CrossValidation(dataset, plan.validation, settings.seed), runner)
