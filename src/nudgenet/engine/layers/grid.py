"""A learned grid over a pair of inputs, such as latitude and longitude: a curve in two dimensions.

A row falls among four points of the grid, and blends them. The parameters are one table of every
grid's points, (n_points, n_units), and sums[:, :n_units] += blends @ table. Points are many, so
they feed only the first few units of the first layer.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from nudgenet.engine.cpu.compiling import expanded, helper, inlined
from nudgenet.engine.cpu.matrix import Matrix, columns_of
from nudgenet.engine.cpu.sparse import Sparse, add_product, add_transposed_product
from nudgenet.engine.cpu.vectors import Row, at

N_CORNERS = 4

_AXIS = np.dtype(
    [("source", "i8"), ("is_code", "i8"), ("stretch", "f8"), ("shift", "f8"), ("end", "f8")]
)
_GRID = np.dtype([("first", "i8"), ("stride", "i8"), ("down", _AXIS), ("across", _AXIS)])


class Axis(NamedTuple):
    """A position, or the code in a slot, falls at point value * stretch + shift.

    One that falls at `end` or later is off the grid, which then adds nothing.
    """

    source: int  # Which position, or which slot.
    is_code: bool
    stretch: float
    shift: float
    end: float

    @property
    def n_points(self) -> int:
        return int(np.ceil(self.end)) + (not self.is_code)


class Grid(NamedTuple):
    down: Axis
    across: Axis

    @property
    def n_points(self) -> int:
        return self.down.n_points * self.across.n_points

    def with_codes_moved(self, moves: Sequence[int]) -> "Grid":
        """For when each slot's codes have risen by its move."""
        down, across = (
            axis._replace(shift=axis.shift - moves[axis.source]) if axis.is_code else axis
            for axis in self
        )
        return Grid(down, across)


def records(grids: Sequence[Grid]) -> np.ndarray:
    """The grids as `encode` takes them, each with its first row in the table."""
    firsts = accumulate((grid.n_points for grid in grids), initial=0)
    rows = [(first, own.across.n_points, *own) for first, own in zip(firsts, grids, strict=False)]
    return np.array(rows, _GRID)


@inlined
def _locate(axis: Any, positions: Row, codes: Row) -> tuple[int, int, float, float]:
    """The points either side, and their shares. A code has one point, which it is given twice."""
    value = np.float64(codes[axis.source]) if axis.is_code else np.float64(positions[axis.source])
    place = value * axis.stretch + axis.shift
    if not 0 <= place < axis.end:
        return 0, 0, 0.0, 0.0
    below = int(place)
    return below, below + 1 - axis.is_code, below + 1 - place, place - below


@helper
def encode(
    grids: np.ndarray, positions: Matrix, codes: Matrix, rows: np.ndarray, blends_out: Sparse
) -> None:
    """For each of `rows`, the share of each point around it."""
    for index in range(len(grids)):
        grid, first, stride = grids[index], grids[index].first, grids[index].stride
        for row in range(len(rows)):
            own = positions[rows[row]], codes[rows[row]]
            top, bottom, top_share, bottom_share = _locate(grid.down, own[0], own[1])
            left, right, left_share, right_share = _locate(grid.across, own[0], own[1])
            top, bottom = first + top * stride, first + bottom * stride
            points = at(blends_out.columns[row], N_CORNERS * index)
            shares = at(blends_out.values[row], N_CORNERS * index)
            points[0], shares[0] = top + left, top_share * left_share
            points[1], shares[1] = top + right, top_share * right_share
            points[2], shares[2] = bottom + left, bottom_share * left_share
            points[3], shares[3] = bottom + right, bottom_share * right_share
    for row in range(len(rows)):
        blends_out.counts[row] = N_CORNERS * len(grids)


@expanded
def forward(table: Matrix, blends: Sparse, sums_out: Matrix) -> None:
    add_product(blends, table, columns_of(sums_out, 0, table.n_columns))


@expanded
def backward(blends: Sparse, grad_sums: Matrix, grad_table_out: Matrix) -> None:
    """grad_table += blends.T @ grad_sums, for the units that it feeds."""
    grad_own = columns_of(grad_sums, 0, grad_table_out.n_columns)
    add_transposed_product(blends, grad_own, grad_table_out)
