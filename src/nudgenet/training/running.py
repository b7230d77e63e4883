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
    return max(1, int(_SLICE / (per_row * member.recipe.batch_size + 16 * shared)))


def run(
    members: Sequence[Member], folds: Sequence[Fold], executor: Executor, watcher: Watcher | None
) -> list[Member]:
    """Train each member on its fold, to the end."""
    latest = list(members)
    running: dict[Future[Member], int] = {}

    def submit(index: int) -> None:
        member = latest[index]
        running[executor.submit(member.advance, folds[index], _steps_per_slice(member))] = index

    try:
        for index in range(len(members)):
            submit(index)
        while running:
            for future in wait(running, 0.25, FIRST_COMPLETED).done:
                index = running.pop(future)
                member = latest[index] = future.result()
                losses = [
                    own[-1] if own else None
                    for own in (member.training_losses, member.validation_losses)
                ]
                if not member.is_finished:
                    submit(index)
                if watcher:
                    done = sum(each.rows_done / each.rows_planned for each in latest) / len(latest)
                    watcher(Progress(done, *losses))
    finally:
        for future in running:
            future.cancel()
    return latest
