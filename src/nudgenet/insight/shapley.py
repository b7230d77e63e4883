"""Shapley values: what each part of a row adds, averaged over the orders in which parts can join.

A part that has not joined takes its value from a row of the background, the donor. Exact or
sampled, the result is a weighted sum of predictions for mixed rows, so both are a `Plan`.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.insight.mixing import Mixer

_CELLS_AT_ONCE = 500_000


class Plan(NamedTuple):
    """A row per mixture: its donor, the parts that it keeps, and its weight for each part."""

    donors: np.ndarray
    kept: np.ndarray
    weights: np.ndarray


def exact_plans(n_parts: int, n_donors: int, n_cells: int) -> Iterator[Plan]:
    """Every subset of the parts, with each donor. A mixture takes `n_cells` of memory."""
    kept = (np.arange(2**n_parts)[:, None] >> np.arange(n_parts) & 1).astype(bool)
    n_others = kept.sum(axis=1, keepdims=True) - kept
    chances = np.array([1 / (n_parts * math.comb(n_parts - 1, n)) for n in range(n_parts)])
    weights = np.where(kept, 1, -1) * chances[n_others] / n_donors
    for donors in _batches(np.arange(n_donors), len(kept) * n_cells):
        copies = (len(donors), 1)
        yield Plan(donors.repeat(len(kept)), np.tile(kept, copies), np.tile(weights, copies))


def sampled_plans(
    n_parts: int, n_donors: int, n_cells: int, n_orders: int, rng: np.random.Generator
) -> Iterator[Plan]:
    """Round trips: the parts join in a random order, then leave in the same order.

    One trip is exact for terms of one or two parts. Each donor has its own order: sharing one
    among all donors costs as much, and leaves its error in all of them.
    """
    trips = np.arange(n_donors).repeat(math.ceil(n_orders / n_donors))
    steps = np.arange(2 * n_parts)[:, None]
    for donors in _batches(trips, len(steps) * n_cells):
        turns = rng.random((len(donors), 1, n_parts)).argsort(axis=2)
        kept = (turns < steps) & (steps <= turns + n_parts)
        # A part earns the change at the step where it joins, and at the step where it leaves.
        weights = (2.0 * kept - np.roll(kept, 1, 1) - np.roll(kept, -1, 1)) / (2 * len(trips))
        yield Plan(
            donors.repeat(len(steps)), kept.reshape(-1, n_parts), weights.reshape(-1, n_parts)
        )


def _batches(items: np.ndarray, cells_each: int) -> list[np.ndarray]:
    size = max(1, _CELLS_AT_ONCE // cells_each)
    return [items[start : start + size] for start in range(0, len(items), size)]


def shapley_values(
    predict: Callable[[Inputs], np.ndarray],
    mixer: Mixer,
    rows: Inputs,
    background: Inputs,
    plans: Iterator[Plan],
    executor: Executor,
) -> np.ndarray:
    """(n_rows, n_parts, n_outcomes). Every row follows the same plans, whatever its neighbours."""

    def follow(plan: Plan, donors: Inputs, batch: np.ndarray) -> None:
        predicted = predict(mixer.mix(rows.take(batch), donors, plan.kept))
        values[batch] += plan.weights.T @ predicted.reshape(len(batch), donors.n_rows, -1)

    n_outcomes = predict(rows.take(slice(1))).shape[1]
    values = np.zeros((rows.n_rows, len(mixer.parts), n_outcomes))
    for plan in plans:
        batches = _batches(np.arange(rows.n_rows), len(plan.kept) * (mixer.n_cells + n_outcomes))
        list(executor.map(partial(follow, plan, background.take(plan.donors)), batches))
    return values
