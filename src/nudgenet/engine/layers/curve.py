"""A learned curve for each number: a piecewise linear embedding, added to the first layer's sums.

A number's position, from 0 to 1, falls between two rows of its curve, and blends them. The
parameters are one table of every curve's rows, (n_rows, n_units), and sums += blends @ table.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from nudgenet.engine.cpu.compiling import expanded, helper
from nudgenet.engine.cpu.matrix import Matrix, across, columns_of
from nudgenet.engine.cpu.sparse import Sparse, add_product, add_transposed_product
from nudgenet.engine.cpu.vectors import load, multiply_add, store

_CURVE = np.dtype(
    [("source", "i8"), ("first", "i8"), ("stretch", "f8"), ("shift", "f8"), ("is_monotone", "i8")]
)
_JUST_SHORT = 1 - 2**-22  # Of a whole rise, so that rounding cannot carry it past the next row.


class Curve(NamedTuple):
    """A position p falls at row p * stretch + shift of the curve's own rows.

    With no stretch it has no rows, and its position is not used.
    If it `is_monotone`, predictions may go only one way along it.
    """

    stretch: float
    shift: float = 0.0
    is_monotone: bool = False

    @classmethod
    def over(
        cls, n_knots: int, bins: int, rng: np.random.Generator, is_monotone: bool = False
    ) -> "Curve":
        """Few knots get a row each. Otherwise bins shift at random, so that members differ."""
        stretch, shift = (n_knots - 1, 0.0) if n_knots - 1 <= bins else (bins, rng.random())
        return cls(stretch, shift, is_monotone)

    @property
    def n_rows(self) -> int:
        return int(self.stretch + self.shift) + 2 if self.stretch else 0


def records(curves: Sequence[Curve]) -> np.ndarray:
    """Those that have rows, as `encode` takes them, each with its first row in the table."""
    firsts = accumulate((curve.n_rows for curve in curves), initial=0)
    numbered = enumerate(zip(firsts, curves, strict=False))
    return np.array([(at, first, *own) for at, (first, own) in numbered if own.n_rows], _CURVE)


def initialize(table: np.ndarray) -> None:
    """Flat, so that a number acts through its dense weights alone until it needs to bend."""
    table[:] = 0


@expanded
def encode(curves: np.ndarray, positions: Matrix, rows: np.ndarray, blends_out: Sparse) -> None:
    """For `positions[rows]`, the share of the rows either side."""
    for index in range(len(curves)):
        curve = curves[index]
        source, first, stretch, shift = curve.source, curve.first, curve.stretch, curve.shift
        columns = columns_of(blends_out.columns, 2 * index, 2)
        shares = columns_of(blends_out.values, 2 * index, 2)
        for row in range(len(rows)):
            place = positions[rows[row]][source] * stretch + shift
            below = np.int32(place)
            upper = place - below
            columns[row][0], columns[row][1] = first + below, first + below + 1
            shares[row][0], shares[row][1] = 1 - upper, upper
    for row in range(len(rows)):
        blends_out.counts[row] = 2 * len(curves)


@expanded
def forward(table: Matrix, blends: Sparse, sums_out: Matrix) -> None:
    add_product(blends, table, sums_out)


@helper
def any_monotone(curves: np.ndarray) -> bool:
    n_monotone = 0
    for curve in curves:
        n_monotone += curve.is_monotone
    return n_monotone > 0


@helper
def forward_monotone(table: Matrix, blends: Sparse, sums_out: Matrix) -> None:
    """`forward`, as a row plus part of the rise to the next.

    Two shares that are rounded apart would make even a flat curve waver in its last digit.
    """
    for row in range(sums_out.n_rows):
        columns, shares = blends.columns[row], blends.values[row]
        for units in across(sums_out):
            sums = load(sums_out[row], units)
            for pair in range(0, blends.counts[row], 2):
                below = load(table[columns[pair]], units)
                rise = load(table[columns[pair + 1]], units) - below
                sums = sums + multiply_add(rise, shares[pair + 1] * _JUST_SHORT, below)
            store(sums_out[row], units, sums)


@expanded
def backward(blends: Sparse, grad_sums: Matrix, grad_table_out: Matrix) -> None:
    """grad_table += blends.T @ grad_sums"""
    add_transposed_product(blends, grad_sums, grad_table_out)
