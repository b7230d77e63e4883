"""Guessing a missing number from the others in its row.

The scaled numbers are modelled as a Gaussian with a few main directions (probabilistic PCA), and a
gap gets its expected value, given the rest of the row.
"""

from functools import cached_property

import numpy as np
from msgspec import Struct

_MAX_DIRECTIONS = 32
_RIDGE = 0.01  # Keeps near copies of a column from amplifying each other's noise.
SOLVER_STEPS = 8  # Exact for as many gaps in a row, and close for more.


def _main_directions(standard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The largest variances and their directions, in time that is linear in the columns.

    einsum, unlike `@`, wakes no BLAS threads, which would go on spinning while we train.
    """
    n_rows, n_series = standard.shape

    def times_covariance(basis: np.ndarray) -> np.ndarray:
        return np.einsum("rs,rd->sd", standard, np.einsum("rs,sd->rd", standard, basis)) / n_rows

    if n_series <= _MAX_DIRECTIONS:
        return np.linalg.eigh(np.einsum("rs,rt->st", standard, standard) / n_rows)
    basis = np.random.default_rng(0).standard_normal((n_series, _MAX_DIRECTIONS), np.float32)
    basis = np.linalg.qr(times_covariance(basis))[0]
    variances, turn = np.linalg.eigh(np.einsum("sd,se->de", basis, times_covariance(basis)))
    return variances, np.einsum("sd,de->se", basis, turn)


def _row_dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return (left[:, None] @ right[:, :, None])[:, 0]


class Filler(Struct, frozen=True, dict=True):
    """In standard units, the Gaussian's precision is proportional to I - directions directions'."""

    summaries: tuple[tuple[float, float, float, float], ...]  # Mean, deviation, lowest, highest.
    directions: tuple[tuple[float, ...], ...]  # (n_series, n_directions)

    @classmethod
    def fit(cls, numbers: np.ndarray, gaps: np.ndarray) -> "Filler":
        """numbers : float32 (n_rows, n_series), scaled, with 0 where `gaps` is true"""
        n_rows, n_series = numbers.shape
        mean = (numbers.sum(axis=0) / np.maximum(n_rows - gaps.sum(axis=0), 1)).astype(np.float32)
        centred = np.where(gaps, 0, numbers - mean)
        deviation = np.maximum(centred.std(axis=0), 1e-6)
        variances, directions = _main_directions(centred / deviation)
        variances = np.maximum(variances.astype(np.float64), 0)
        n_left = n_series - len(variances)
        left = max(n_series - variances.sum(), 0) / n_left if n_left else 0
        ridge = _RIDGE + n_series / n_rows  # Few rows show correlations that are not there.
        directions = directions * np.sqrt(np.maximum(variances - left, 0) / (variances + ridge))
        summaries = np.column_stack([mean, deviation, numbers.min(axis=0), numbers.max(axis=0)])
        return cls(*(tuple(map(tuple, each.tolist())) for each in (summaries, directions.round(6))))

    @cached_property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return *np.array(self.summaries).T, np.array(self.directions)

    def guess(self, numbers: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """The expected value of each gap, by conjugate gradients. Other cells mean nothing."""
        mean, deviation, lowest, highest, directions = self.arrays

        def pull(values: np.ndarray) -> np.ndarray:
            # A product per row, so that a row is rounded the same way in any batch.
            return (values[:, None] @ directions @ directions.T)[:, 0]

        guess, rows, n_gaps = np.zeros(numbers.shape), np.arange(len(numbers)), gaps.sum(axis=1)
        residual = heading = gaps * pull(~gaps * (numbers - mean) / deviation)
        for step in range(1, min(n_gaps.max(), SOLVER_STEPS) + 1):
            size, pushed = _row_dots(residual, residual), heading - gaps[rows] * pull(heading)
            stride = size / (_row_dots(heading, pushed) + 1e-30)
            guess[rows] += stride * heading
            unsolved = n_gaps[rows] > step
            rows, residual = rows[unsolved], (residual - stride * pushed)[unsolved]
            turn = _row_dots(residual, residual) / (size[unsolved] + 1e-30)
            heading = residual + turn * heading[unsolved]
        return np.clip(mean + deviation * guess, lowest, highest)
