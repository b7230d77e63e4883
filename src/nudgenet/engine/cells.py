"""Rows grouped into cells, and how much of their residuals the cells' means explain."""

import numpy as np

from nudgenet.engine.cpu.compiling import kernel
from nudgenet.engine.cpu.matrix import as_matrix
from nudgenet.engine.cpu.vectors import at

# Each is tried as the number of rows of zero that a cell's mean is shrunk with.
_PRIOR_ROWS = np.array([2.0, 8.0, 32.0, 128.0])


@kernel
def _add_savings(
    down: np.ndarray,
    across: np.ndarray,
    stride: int,
    residuals: np.ndarray,
    prior_rows: np.ndarray,
    totals: np.ndarray,
    savings_out: np.ndarray,
) -> None:
    cells, first, second = as_matrix(totals), as_matrix(residuals)[0], as_matrix(residuals)[1]
    for row in range(len(down)):
        own, a, b = cells[down[row] * stride + across[row]], first[row], second[row]
        own[0], own[1], own[2], own[3] = own[0] + 1, own[1] + a * a + b * b, own[2] + a, own[3] + b
    savings = at(savings_out, 0)
    for cell in range(len(totals)):
        own = cells[cell]
        count, squares, crossed = own[0], own[1], own[2] * own[2] + own[3] * own[3]
        for index in range(len(prior_rows) if count > 1 else 0):
            share = 1 / (count - 1 + prior_rows[index])
            cost = share * ((count - 2) * crossed + squares)
            savings[index] += share * (2 * (crossed - squares) - cost)


def leave_one_out_saving(
    down: np.ndarray, across: np.ndarray, shape: tuple[int, int], residuals: np.ndarray
) -> float:
    """The squared error saved by predicting each row from the others in its cell.

    down, across : int32 (n_rows,), within `shape`; residuals : float64 (2, n_rows)
    """
    totals, savings = np.zeros((shape[0] * shape[1], 4)), np.zeros(len(_PRIOR_ROWS))
    _add_savings(down, across, shape[1], residuals, _PRIOR_ROWS, totals, savings)
    return float(savings.max())
