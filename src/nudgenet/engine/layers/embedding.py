"""An embedding bag: each category or word adds its own row of weights to the first layer's sums.

The parameters are one table, (n_codes, n_units), and sums += one_hot @ table.
"""

import numpy as np

from nudgenet.engine.cpu.compiling import expanded
from nudgenet.engine.cpu.matrix import Matrix
from nudgenet.engine.cpu.sparse import Sparse, add_product, add_transposed_product


def initialize(table: np.ndarray) -> None:
    """At zero, so that a rare category says nothing until there is evidence."""
    table[:] = 0


def fan_in(n_slots: int) -> int:
    """A text column's slots are mostly empty, so they count only up to a point."""
    return min(n_slots, 64)


@expanded
def encode(codes: Matrix, rows: np.ndarray, one_hot_out: Sparse) -> None:
    """One-hot rows for `codes[rows]`, without the codes that are -1."""
    for row in range(len(rows) if codes.n_columns else 0):
        own, count = codes[rows[row]], 0
        columns, values = one_hot_out.columns[row], one_hot_out.values[row]
        for slot in range(codes.n_columns):
            code = own[slot]
            columns[count], values[count] = code, 1
            count += code >= 0
        one_hot_out.counts[row] = count


@expanded
def forward(table: Matrix, one_hot: Sparse, sums_out: Matrix) -> None:
    add_product(one_hot, table, sums_out)


@expanded
def backward(one_hot: Sparse, grad_sums: Matrix, grad_table_out: Matrix) -> None:
    """grad_table += one_hot.T @ grad_sums, which touches only the rows that were used."""
    add_transposed_product(one_hot, grad_sums, grad_table_out)
