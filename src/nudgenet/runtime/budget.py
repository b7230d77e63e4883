"""Fitting a stage of training into the time that is left for it."""

import math
import time
from collections.abc import Sequence
from typing import Any

from nudgenet.runtime.task import Task

_SLICE = 1e9  # Multiply-adds: a few hundredths of a second.
_MEASURING = 0.3  # The share of its time that a stage runs before its speed is believed.


class TimeBudget:
    """Measures how fast a stage goes. With no deadline, nothing that it says depends on that."""

    def __init__(self, tasks: Sequence[Task], data: Sequence[Any], deadline: float) -> None:
        self._tasks, self._deadline = list(tasks), deadline
        self._costs = [task.cost_per_row for task in tasks]
        self._validation_costs = [
            t.validation_cost(own) for t, own in zip(tasks, data, strict=True)
        ]
        self._rows_done = [task.schedule.rows_done for task in tasks]
        self._started, self._work_done = math.inf, 0.0

    def record(self, index: int, task: Task) -> None:
        """The clock starts after the first slice, which may have had to compile the engine."""
        rows_done = task.schedule.rows_done
        if self._started == math.inf:
            self._started = time.monotonic()
        else:
            self._work_done += (rows_done - self._rows_done[index]) * self._costs[index]
        self._tasks[index], self._rows_done[index] = task, rows_done

    def _unfinished(self) -> list[int]:
        return [index for index, task in enumerate(self._tasks) if not task.is_finished]

    def _affordable(self) -> float:
        """The work that there is time for, with enough left to score each task once more."""
        now = time.monotonic()
        speed = self._work_done / max(now - self._started, 1e-3)
        scoring = sum(self._validation_costs[index] for index in self._unfinished())
        return max(speed * (self._deadline - now) - scoring, 0)

    def steps(self, index: int, task_size: int, n_workers: int) -> int:
        """The length of a task's next slice. Slices shrink as the deadline nears."""
        work = task_size * _SLICE
        if self._deadline < math.inf:
            fair_share = self._affordable() / max(n_workers, len(self._tasks))
            work = min(work, max(fair_share / 4, _SLICE / 8))
        return max(1, int(work / self._costs[index] / self._tasks[index].schedule.batch_size))

    def affordable_share(self) -> float:
        """How much of the work that remains will fit, up to 1."""
        elapsed, allowed = time.monotonic() - self._started, self._deadline - self._started
        if not self._work_done or elapsed < _MEASURING * allowed:
            return 1.0
        schedules = {index: self._tasks[index].schedule for index in self._unfinished()}
        remaining = sum(
            self._costs[index] * (own.rows_planned - own.rows_done)
            for index, own in schedules.items()
        )
        return min(self._affordable() / max(remaining, 1), 1.0)
