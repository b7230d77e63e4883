"""Advancing tasks side by side on workers, in slices short enough to interrupt."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, NamedTuple, TypeVar

from nudgenet.runtime.budget import TimeBudget
from nudgenet.runtime.checkpoint import Checkpoint
from nudgenet.runtime.task import Task
from nudgenet.workers import Workers

AnyTask = TypeVar("AnyTask", bound=Task)

_FINISHING = 0.03  # The share of a time limit that is kept for calibration.


class Progress(NamedTuple):
    done: float  # From 0 to 1.
    training_loss: float | None
    validation_loss: float | None


ProgressCallback = Callable[
    [Progress], None
]  # It may raise StopIteration, to finish with what there is.


def now() -> float:
    """On the clock that time limits go by."""
    return time.monotonic()


def _advance(data: Sequence[Any], index: int, task: AnyTask, n_steps: int) -> AnyTask:
    return task.advance(data[index], n_steps)


class Runner:
    """Runs the stages of one training job, one after another."""

    def __init__(
        self,
        workers: Workers,
        progress: ProgressCallback | None = None,
        time_limit: float | None = None,
        started: float | None = None,
    ) -> None:
        self.workers, self._progress = workers, progress
        self.checkpoint: Checkpoint | None = None
        self.is_cut_short = False
        self.seconds_reserved = 0.0  # For later stages.
        self._started = now() if started is None else started
        self._limit = (time_limit or math.inf) * (1 - _FINISHING)
        self.done, self._is_stopped = 0.0, False

    @property
    def time_used(self) -> float:
        """As a share of the limit, or 0 if there is none."""
        return (now() - self._started) / self._limit

    @property
    def _deadline(self) -> float:
        return self._started + self._limit - self.seconds_reserved

    @property
    def has_time(self) -> bool:
        return not self._is_stopped and now() < self._deadline

    def _report(self, tasks: list[AnyTask], latest: AnyTask, part: float) -> None:
        if self._progress:
            done = sum(
                each.schedule.rows_done / each.schedule.rows_planned for each in tasks
            ) / len(tasks)
            done = min(max(self.done + part * done, self.time_used), 1)
            try:
                self._progress(Progress(done, *latest.latest_losses))
            except StopIteration:
                self._is_stopped = True

    def run(
        self,
        tasks: Sequence[AnyTask],
        data: Sequence[Any],
        part: float,
        is_optional: bool = False,
    ) -> list[AnyTask]:
        """Train each task on its own data. This stage is `part` of the whole job.

        When time is short, the tasks all finish early. In an optional stage they take turns
        instead, and those that time does not reach are returned unfinished.
        """
        latest, checkpoint = list(tasks), self.checkpoint
        if checkpoint:
            checkpoint.begin_stage(latest, data)
        shared = self.workers.share(data) if latest else None
        budget = TimeBudget(latest, data, self._deadline)
        takes_turns = is_optional and self._limit < math.inf
        waiting = deque(index for index, each in enumerate(latest) if not each.is_finished)
        running: dict[Future[AnyTask], int] = {}

        def submit(index: int) -> None:
            task = latest[index]
            n_steps = budget.steps(index, self.workers.task_size, self.workers.count)
            running[self.workers.submit(_advance, shared, index, task, n_steps)] = index

        def collect() -> None:
            done = wait(running, 0.25, FIRST_COMPLETED).done
            if not done and self.time_used > 1:
                self.workers.require_any(0)
            for future in done:
                index = running.pop(future)
                latest[index] = future.result()
                budget.record(index, latest[index])
                if not latest[index].is_finished:
                    waiting.insert(0 if takes_turns else len(waiting), index)
                self._report(latest, latest[index], part)

        def pause() -> None:
            while running:
                collect()
            if checkpoint:
                checkpoint.save(latest)

        try:
            while (waiting or running) and self.has_time:
                while waiting and len(running) < self.workers.count:
                    if not is_optional:
                        latest[waiting[0]].schedule.shorten(budget.affordable_share())
                    submit(waiting.popleft())
                collect()
                if checkpoint and checkpoint.is_due:
                    pause()
            pause()
            if waiting or any(each.schedule.rows_allowed for each in latest):
                self.is_cut_short, self.checkpoint = True, None
            while not is_optional and (waiting or running):
                while waiting:
                    latest[waiting[0]].schedule.shorten(0)
                    submit(waiting.popleft())
                collect()
        finally:
            for future in running:
                future.cancel()
        self.done += part
        return latest
