"""Fitting a stage of training into the time that is left for it."""

import math
import time
from collections.abc import Sequence

from nudgenet.training.member import Member

_SLICE = 1e9  # Multiply-adds: a few hundredths of a second.
_WATCHING = 0.3  # The share of its time that a stage runs before its speed is believed.


def work_per_row(member: Member) -> float:
    shape = member.learner.net.shape
    shared = shape.n_values - shape.curve_starts[-1] * shape.blocks[0][2]
    per_row = 3 * shared + 8 * shape.n_lookups * shape.widths[0] + 2000
    per_step = 16 * (shape.n_values - shape.n_codes * shape.blocks[0][2])
    return per_row + per_step / member.recipe.batch_size


class Pace:
    """Measures how fast a stage goes. With no deadline, nothing that it says depends on that."""

    def __init__(self, members: Sequence[Member], deadline: float) -> None:
        self._costs = list(map(work_per_row, members))
        self._rows_done = [member.rows_done for member in members]
        self._deadline = deadline
        self._started, self._work_done = math.inf, 0.0

    @property
    def _speed(self) -> float:
        return self._work_done / max(time.monotonic() - self._started, 1e-3)

    def record(self, index: int, member: Member) -> None:
        """The clock starts after the first slice, which may have had to compile the engine."""
        if self._started == math.inf:
            self._started = time.monotonic()
        else:
            self._work_done += (member.rows_done - self._rows_done[index]) * self._costs[index]
        self._rows_done[index] = member.rows_done

    def steps(self, index: int, member: Member, task_size: int, n_workers: int) -> int:
        """The length of its next slice. Slices shrink as the deadline nears."""
        work = task_size * _SLICE
        if self._deadline < math.inf:
            affordable = self._speed * (self._deadline - time.monotonic())
            work = min(work, max(affordable / 4 / max(n_workers, len(self._costs)), _SLICE / 8))
        return max(1, int(work / self._costs[index] / member.recipe.batch_size))

    def affordable_share(self, members: Sequence[Member]) -> float:
        """How much of the work that remains will fit, up to 1."""
        now = time.monotonic()
        if not self._work_done or now - self._started < _WATCHING * (
            self._deadline - self._started
        ):
            return 1.0
        remaining = sum(
            cost * (member.rows_planned - member.rows_done)
            for cost, member in zip(self._costs, members, strict=True)
            if not member.is_finished
        )
        return min(self._speed * max(self._deadline - now, 0) / max(remaining, 1), 1.0)
