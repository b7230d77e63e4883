"""Advancing members side by side on an executor, in slices short enough to interrupt."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import NamedTuple

from nudgenet.training.member import Member
from nudgenet.training.splits import Fold

_SLICE = 1e9  # Multiply-adds: a few hundredths of a second.


class Progress(NamedTuple):
    done: float  # From 0 to 1.
    training_loss: float | None
    validation_loss: float | None


Watcher = Callable[[Progress], None]


def _steps_per_slice(member: Member) -> int:
    shape = member.learner.net.shape
    shared = shape.n_values - shape.curve_starts[-1] * shape.blocks[0][2]
    per_row = 3 * shared + 8 * shape.n_lookups * shape.widths[0] + 2000
    per_step = 16 * (shape.n_values - shape.n_codes * shape.blocks[0][2])
    return max(1, int(_SLICE / (per_row * member.recipe.batch_size + per_step)))


class Runner:
    """Runs the stages of one training job, one after another."""

    def __init__(self, executor: Executor, watcher: Watcher | None = None) -> None:
        self._executor, self._watcher = executor, watcher
        self._done = 0.0

    def _report(self, members: list[Member], latest: Member, part: float) -> None:
        if self._watcher:
            done = sum(each.rows_done / each.rows_planned for each in members) / len(members)
            curves = latest.training_losses, latest.validation_losses
            losses = [curve[-1] if curve else None for curve in curves]
            self._watcher(Progress(self._done + part * done, *losses))

    def run(self, members: Sequence[Member], folds: Sequence[Fold], part: float) -> list[Member]:
        """Train each member on its fold, to the end. This stage is `part` of the whole job."""
        latest = list(members)
        running: dict[Future[Member], int] = {}

        def submit(index: int) -> None:
            member, fold = latest[index], folds[index]
            running[self._executor.submit(member.advance, fold, _steps_per_slice(member))] = index

        try:
            for index in range(len(members)):
                submit(index)
            while running:
                for future in wait(running, 0.25, FIRST_COMPLETED).done:
                    index = running.pop(future)
                    latest[index] = future.result()
                    if not latest[index].is_finished:
                        submit(index)
                    self._report(latest, latest[index], part)
        finally:
            for future in running:
                future.cancel()
        self._done += part
        return latest
