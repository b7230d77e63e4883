"""All that one run of training works with: its rows, its plan, its workers and its checkpoint."""

import itertools
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from nudgenet.data.dataset import Dataset, prepare
from nudgenet.data.splits import Splits, Splitter
from nudgenet.data.streaming import stream
from nudgenet.io.parts import is_large, parts_of
from nudgenet.io.tables import Table, open_table
from nudgenet.runtime.checkpoint import Checkpoint, fingerprint_of
from nudgenet.runtime.runner import Runner, Watcher
from nudgenet.settings import ReadOptions, Settings
from nudgenet.training.plan import Plan, make_plan
from nudgenet.workers import workers_for


class Job(NamedTuple):
    dataset: Dataset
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
    described = repr((bearing, job.plan, job.dataset.targets)).encode()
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
    watcher: Watcher | None,
    prepare: Callable[[Table, Settings], Dataset] = prepare,
) -> Iterator[Job]:
    with ExitStack() as stack:
        # The folder outlasts the workers, which may still be reading it when an error is raised.
        folder = is_large(table) and stack.enter_context(tempfile.TemporaryDirectory("-nudgenet"))
        workers = stack.enter_context(workers_for(settings.client, settings.threads))
        runner, splits = Runner(workers, watcher, settings.time_limit), None
        if folder:
            sendable = replace(settings, client=None, start_from=None)
            with parts_of(table, reading) as parts:
                dataset, splits = stream(parts, sendable, prepare, runner, Path(folder))
        else:
            dataset = prepare(open_table(table, reading), settings)
        plan = make_plan(dataset, (splits or dataset).n_rows, settings)
        yield Job(
            dataset, plan, splits or Splitter(dataset, plan.validation, settings.seed), runner
        )
