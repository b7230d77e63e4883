"""Shapley values: what each part of a row adds, averaged over the orders in which parts can join.

A part that has not joined takes its value from a row of the background, the donor. Exact or
sampled, the result is a weighted sum of predictions for mixed rows, so both are a `Plan`.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.workers import Workers

_CELLS_AT_ONCE = 500_000


class Parts(Protocol):
    """A way to split rows into parts. A mixed row takes `n_cells` of memory."""

    n_parts: int
    n_cells: int

    def mix(self, rows: Inputs, donors: Inputs, kept: np.ndarray) -> Inputs:
        """Each of `rows` with each of `donors` in turn. kept : bool (n_donors, n_parts)"""


class Background(NamedTuple):
    rows: Inputs
    weights: np.ndarray  # They average 1.

    @classmethod
    def even(cls, rows: Inputs) -> "Background":
        return cls(rows, np.ones(rows.n_rows))

    def few(self, count: int) -> Inputs:
        """At most `count` of the rows, evenly spaced."""
        count = min(count, self.rows.n_rows)
        return self.rows.take(np.arange(count) * self.rows.n_rows // count)


class Plan(NamedTuple):
    """A row per mixture: its donor, the parts that it keeps, and its weight for each part."""

    donors: np.ndarray
    kept: np.ndarray
    weights: np.ndarray


def _exact_plans(n_parts: int, n_donors: int, n_cells: int) -> Iterator[Plan]:
    """Every subset of the parts, with each donor."""
    kept = (np.arange(2**n_parts)[:, None] >> np.arange(n_parts) & 1).astype(bool)
    n_others = kept.sum(axis=1, keepdims=True) - kept
    chances = np.array([1 / (n_parts * math.comb(n_parts - 1, n)) for n in range(n_parts)])
    weights = np.where(kept, 1, -1) * chances[n_others] / n_donors
    for donors in _batches(np.arange(n_donors), len(kept) * n_cells):
        copies = (len(donors), 1)
        for subsets in _batches(np.arange(len(kept)), n_cells):
            own = np.tile(kept[subsets], copies), np.tile(weights[subsets], copies)
            yield Plan(donors.repeat(len(subsets)), *own)


def _sampled_plans(
    n_parts: int, n_donors: int, n_cells: int, n_orders: int, rng: np.random.Generator
) -> Iterator[Plan]:
    """Round trips: the parts join in a random order, then leave in the same order.

    One trip is exact for terms of one or two parts. Each donor has its own order: sharing one
    among all donors costs as much, and leaves its error in all of them.
    """
    trips = np.arange(n_donors).repeat(math.ceil(n_orders / n_donors))
    for donors in _batches(trips, 2 * n_parts * n_cells):
        turns = rng.random((len(donors), 1, n_parts)).argsort(axis=2)
        for steps in _batches(np.arange(2 * n_parts), n_cells):
            around = np.arange(steps[0] - 1, steps[-1] + 2)[:, None] % (2 * n_parts)
            is_in = (turns < around) & (around <= turns + n_parts)
            before, kept, after = is_in[:, :-2], is_in[:, 1:-1], is_in[:, 2:]
            # A part earns the change at the step where it joins, and at the step where it leaves.
            weights = (2 * kept.view(np.int8) - before - after) / (2 * len(trips))
            yield Plan(
                donors.repeat(len(steps)), kept.reshape(-1, n_parts), weights.reshape(-1, n_parts)
            )


def _batches(items: np.ndarray, cells_each: int) -> list[np.ndarray]:
    size = max(1, _CELLS_AT_ONCE // cells_each)
    return [items[start : start + size] for start in range(0, len(items), size)]


class Shapley(NamedTuple):
    """Shapley values of `predict`, which gives (n_rows, n_outcomes)."""

    predict: Callable[[Inputs], np.ndarray]
    n_outcomes: int
    seed: int
    workers: Workers

    def values(
        self, parts: Parts, rows: Inputs, background: Background, n_orders: int | None
    ) -> np.ndarray:
        """(n_rows, n_parts, n_outcomes), exact if `n_orders` is None.

        Every row follows the same plans, whatever its neighbours.
        """

        def follow(_: None, task: tuple[Plan, Inputs, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
            plan, donors, batch = task
            predicted = self.predict(parts.mix(rows.take(batch), donors, plan.kept))
            return batch, plan.weights.T @ predicted.reshape(len(batch), donors.n_rows, -1)

        def tasks(plans: Iterator[Plan]) -> Iterator[tuple[Plan, Inputs, np.ndarray]]:
            for plan in plans:
                donors = background.rows.take(plan.donors)
                plan.weights[:] *= background.weights[plan.donors, None]
                for batch in _batches(np.arange(rows.n_rows), len(plan.kept) * n_cells):
                    yield plan, donors, batch

        n_cells, rng = parts.n_cells + self.n_outcomes, np.random.default_rng(self.seed)
        sizes = parts.n_parts, background.rows.n_rows, n_cells
        plans = _sampled_plans(*sizes, n_orders, rng) if n_orders else _exact_plans(*sizes)
        values = np.zeros((rows.n_rows, parts.n_parts, self.n_outcomes))
        for batch, own in self.workers.map_together(follow, None, tasks(plans)):
            values[batch] += own
        return values


def with_total(values: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The parts share what their sum lacks, in proportion to their sizes, so an idle one stays 0.

    values : (..., n_parts, n_outcomes)
    total : (..., n_outcomes)
    """
    sizes = np.abs(values)
    sizes += ~sizes.any(axis=-2, keepdims=True)
    lacking = total - values.sum(axis=-2)
    return values + lacking[..., None, :] * (sizes / sizes.sum(axis=-2, keepdims=True))
