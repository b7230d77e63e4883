"""Projected gradient descent: after each step, a weight that left its bounds is put back."""

from typing import NamedTuple

import numpy as np

from nudgenet.engine.cpu.compiling import helper, inlined
from nudgenet.engine.cpu.matrix import Matrix, across, cells, view
from nudgenet.engine.cpu.memory import REGION, aligned
from nudgenet.engine.cpu.vectors import load, store, where_positive, within
from nudgenet.engine.shape import Shape

_RUN = np.dtype([("region", REGION), ("is_curve", "i8")])


class Projection(NamedTuple):
    """`lowest` and `highest` are laid out like the parameters, and hold in the `runs` of rows.

    For a curve they bound, not each row, but its rise from the row before.
    """

    runs: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray

    @classmethod
    def none(cls, dtype: np.dtype) -> "Projection":
        return cls(np.empty(0, _RUN), np.empty(0, dtype), np.empty(0, dtype))

    @classmethod
    def new(cls, shape: Shape, lowest: np.ndarray, highest: np.ndarray) -> "Projection":
        runs = []
        for name, region in shape.regions().items():
            is_bound = (region.of(lowest) > -np.inf) | (region.of(highest) < np.inf)
            edges = np.flatnonzero(np.diff(is_bound.any(axis=1), prepend=False, append=False))
            runs += [
                (region.rows(range(*ends)), name.startswith("curve"))
                for ends in edges.reshape(-1, 2)
            ]
        return cls(np.array(runs, _RUN), lowest, highest)

    def copy(self) -> "Projection":
        """With arrays that are aligned and writable, which pickling does not preserve."""
        return Projection(self.runs.astype(_RUN), aligned(self.lowest), aligned(self.highest))


@helper
def drop_blocked(projection: Projection, parameters: np.ndarray, gradients_out: np.ndarray) -> None:
    """Zero each gradient that pushes against a bound, or whitening would pass it on to others."""
    for run in projection.runs:
        if run.is_curve:
            continue
        weights, gradients = view(parameters, run.region), view(gradients_out, run.region)
        lowest, highest = view(projection.lowest, run.region), view(projection.highest, run.region)
        for cell in cells(weights):
            weight, gradient = load(weights, cell), load(gradients, cell)
            falling = where_positive(weight - load(lowest, cell), gradient)
            rising = where_positive(load(highest, cell) - weight, gradient)
            free = where_positive(gradient, falling) + where_positive(0 - gradient, rising)
            store(gradients, cell, free)


@inlined
def _put_in_order(lowest: Matrix, highest: Matrix, curve_out: Matrix) -> None:
    """Rows that are out of order meet halfway: the later moves, and then the earlier follows."""
    for units in across(curve_out):
        least, most = load(lowest[0], units), load(highest[0], units)
        held = load(curve_out[0], units)
        for row in range(1, curve_out.n_rows):
            own = load(curve_out[row], units)
            held = within(own, held + least, held + most)
            store(curve_out[row], units, (own + held) * 0.5)
        held = load(curve_out[curve_out.n_rows - 1], units)
        for row in range(curve_out.n_rows - 2, -1, -1):
            held = within(load(curve_out[row], units), held - most, held - least)
            store(curve_out[row], units, held)


@helper
def project(projection: Projection, parameters_out: np.ndarray) -> None:
    for run in projection.runs:
        weights = view(parameters_out, run.region)
        lowest, highest = view(projection.lowest, run.region), view(projection.highest, run.region)
        if run.is_curve:
            _put_in_order(lowest, highest, weights)
            continue
        for cell in cells(weights):
            held = within(load(weights, cell), load(lowest, cell), load(highest, cell))
            store(weights, cell, held)
