"""Advancing members side by side on workers, in slices short enough to interrupt."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import NamedTuple

from nudgenet.data.splits import Fold
from nudgenet.runtime.budget import Pace
from nudgenet.runtime.checkpoint import Checkpoint
from nudgenet.training.member import Member
from nudgenet.workers import Workers

_FINISHING = 0.03  # The share of a time limit that is kept for calibration.


class Progress(NamedTuple):
    done: float  # From 0 to 1.
    training_loss: float | None
    validation_loss: float | None


Watcher = Callable[[Progress], None]  # It may raise StopIteration, to finish with what there is.


def _advance(folds: Sequence[Fold], index: int, member: Member, n_steps: int) -> Member:
    return member.advance(folds[index], n_steps)


class Runner:
    """Runs the stages of one training job, one after another. Its time starts when it is made."""

    def __init__(
        self, workers: Workers, watcher: Watcher | None = None, time_limit: float | None = None
    ) -> None:
        self.workers, self._watcher = workers, watcher
        self.checkpoint: Checkpoint | None = None
        self.is_cut_short = False
        self.seconds_reserved = 0.0  # For later stages.
        self._started, self._limit = time.monotonic(), (time_limit or math.inf) * (1 - _FINISHING)
        self._done, self._is_stopped = 0.0, False

    @property
    def time_used(self) -> float:
        """As a share of the limit, or 0 if there is none."""
        return (time.monotonic() - self._started) / self._limit

    @property
    def _deadline(self) -> float:
        return self._started + self._limit - self.seconds_reserved

    @property
    def has_time(self) -> bool:
        return not self._is_stopped and time.monotonic() < self._deadline

    def _report(self, members: list[Member], latest: Member, part: float) -> None:
        if self._watcher:
            done = sum(each.rows_done / each.rows_planned for each in members) / len(members)
            done = min(max(self._done + part * done, self.time_used), 1)
            curves = latest.training_losses, latest.validation_losses
            try:
                self._watcher(Progress(done, *(curve[-1] if curve else None for curve in curves)))
            except StopIteration:
                self._is_stopped = True

    def run(
        self,
        members: Sequence[Member],
        folds: Sequence[Fold],
        part: float,
        is_optional: bool = False,
    ) -> list[Member]:
        """Train each member on its fold. This stage is `part` of the whole job.

        When time is short, the members all finish early. In an optional stage they take turns
        instead, and those that time does not reach are returned unfinished.
        """
        latest, checkpoint = list(members), self.checkpoint
        if checkpoint:
            checkpoint.begin_stage(latest, folds)
        shared = self.workers.share(folds) if latest else None
        pace = Pace(latest, folds, self._deadline)
        takes_turns = is_optional and self._limit < math.inf
        waiting = deque(index for index, each in enumerate(latest) if not each.is_finished)
        running: dict[Future[Member], int] = {}

        def submit(index: int) -> None:
            member = latest[index]
            n_steps = pace.steps(index, self.workers.task_size, self.workers.count)
            running[self.workers.submit(_advance, shared, index, member, n_steps)] = index

        def collect() -> None:
            for future in wait(running, 0.25, FIRST_COMPLETED).done:
                index = running.pop(future)
                latest[index] = future.result()
                pace.record(index, latest[index])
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
                        latest[waiting[0]].shorten(pace.affordable_share())
                    submit(waiting.popleft())
                collect()
                if checkpoint and checkpoint.is_due:
                    pause()
            pause()
            if waiting or any(each.rows_allowed for each in latest):
                self.is_cut_short, self.checkpoint = True, None
            while not is_optional and (waiting or running):
                while waiting:
                    latest[waiting[0]].shorten(0)
                    submit(waiting.popleft())
                collect()
        finally:
            for future in running:
                future.cancel()
        self._done += part
        return latest
