"""Fitting a stage of training into the time that is left for it."""

import math
import time
from collections.abc import Sequence

from nudgenet.data.splits import Fold
from nudgenet.training.member import Member

_SLICE = 1e9  # Multiply-adds: a few hundredths of a second.
_WATCHING = 0.3  # The share of its time that a stage runs before its speed is believed.
_JUDGING = 0.4  # The cost of predicting a row, against that of training on it.


def work_per_row(member: Member) -> float:
    shape = member.learner.net.shape
    shared = shape.n_values - shape.curve_starts[-1] * shape.blocks[0][2]
    per_row = 3 * shared + 8 * shape.n_lookups * shape.widths[0] + 2000
    per_step = 16 * (shape.n_values - shape.n_codes * shape.blocks[0][2])
    return per_row + per_step / member.recipe.batch_size


class Pace:
    """Measures how fast a stage goes. With no deadline, nothing that it says depends on that."""

    def __init__(self, members: Sequence[Member], folds: Sequence[Fold], deadline: float) -> None:
        self._members, self._folds, self._deadline = list(members), folds, deadline
        self._costs = list(map(work_per_row, members))
        self._rows_done = [member.rows_done for member in members]
        self._started, self._work_done = math.inf, 0.0

    def record(self, index: int, member: Member) -> None:
        """The clock starts after the first slice, which may have had to compile the engine."""
        if self._started == math.inf:
            self._started = time.monotonic()
        else:
            self._work_done += (member.rows_done - self._rows_done[index]) * self._costs[index]
        self._members[index], self._rows_done[index] = member, member.rows_done

    def _unfinished(self) -> list[tuple[Member, Fold, float]]:
        each = zip(self._members, self._folds, self._costs, strict=True)
        return [(member, fold, cost) for member, fold, cost in each if not member.is_finished]

    def _affordable(self) -> float:
        """The work that there is time for, with enough left to judge each member once more."""
        now = time.monotonic()
        speed = self._work_done / max(now - self._started, 1e-3)
        judging = sum(cost * len(fold.held_out.rows) for _, fold, cost in self._unfinished())
        return max(speed * (self._deadline - now) - _JUDGING * judging, 0)

    def steps(self, index: int, task_size: int, n_workers: int) -> int:
        """The length of a member's next slice. Slices shrink as the deadline nears."""
        work = task_size * _SLICE
        if self._deadline < math.inf:
            fair_share = self._affordable() / max(n_workers, len(self._members))
            work = min(work, max(fair_share / 4, _SLICE / 8))
        return max(1, int(work / self._costs[index] / self._members[index].recipe.batch_size))

    def affordable_share(self) -> float:
        """How much of the work that remains will fit, up to 1."""
        elapsed, allowed = time.monotonic() - self._started, self._deadline - self._started
        if not self._work_done or elapsed < _WATCHING * allowed:
            return 1.0
        remaining = sum(
            cost * (member.rows_planned - member.rows_done)
            for member, _, cost in self._unfinished()
        )
        return min(self._affordable() / max(remaining, 1), 1.0)
