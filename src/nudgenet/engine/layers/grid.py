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
from nudgenet.engine.cpu.vectors import Row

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
def _place(axis: Any, positions: Row, codes: Row) -> float:
    """Negative, if it is off the grid."""
    value = np.float64(codes[axis.source]) if axis.is_code else np.float64(positions[axis.source])
    place = value * axis.stretch + axis.shift
    return place if place < axis.end else -1.0


@helper
def encode(
    grids: np.ndarray, positions: Matrix, codes: Matrix, rows: np.ndarray, blends_out: Sparse
) -> None:
    """For each of `rows`, the share of each point around it. A share of zero is left out."""
    for row in range(len(rows)):
        own_positions, own_codes, count = positions[rows[row]], codes[rows[row]], 0
        columns, shares = blends_out.columns[row], blends_out.values[row]
        for grid in grids:
            down = _place(grid.down, own_positions, own_codes)
            across = _place(grid.across, own_positions, own_codes)
            for corner in range(N_CORNERS if down >= 0 and across >= 0 else 0):
                above, beside = int(down) + (corner >> 1), int(across) + (corner & 1)
                columns[count] = grid.first + above * grid.stride + beside
                shares[count] = (1 - abs(down - above)) * (1 - abs(across - beside))
                count += shares[count] > 0
        blends_out.counts[row] = count


@expanded
def forward(table: Matrix, blends: Sparse, sums_out: Matrix) -> None:
    add_product(blends, table, columns_of(sums_out, 0, table.n_columns))


@expanded
def backward(blends: Sparse, grad_sums: Matrix, grad_table_out: Matrix) -> None:
    """grad_table += blends.T @ grad_sums, for the units that it feeds."""
    grad_own = columns_of(grad_sums, 0, grad_table_out.n_columns)
    add_transposed_product(blends, grad_own, grad_table_out)
