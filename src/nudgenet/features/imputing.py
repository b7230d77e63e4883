"""Guessing a missing number from the others in its row.

The scaled numbers are modelled as a Gaussian with a few main directions (probabilistic PCA), and a
gap gets its expected value, given the rest of the row. Skewed amounts are modelled by their
logarithms, since they tend to be each other's products and ratios.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from nudgenet.engine import Scale
from nudgenet.features.scales import scaled, unscaled

_MAX_DIRECTIONS = 32
_RIDGE = 0.01  # Keeps near copies of a column from amplifying each other's noise.
_OFFSET = 0.1  # Of the interquartile range: added before a logarithm, to tame values near zero.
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


def _offset(scale: Scale, values: np.ndarray) -> float:
    """What to add before taking a logarithm, or 0 for a series that is no skewed amount."""
    values = values[np.isfinite(values)]
    if not values.size or not 0 <= values.min() < 4 * scale.divisor:
        return 0.0
    centred = values.clip(0, 1e9 * scale.divisor) / scale.divisor
    centred -= centred.mean()
    squares = centred * centred
    return _OFFSET * scale.divisor * bool((squares * centred).mean() > squares.mean() ** 1.5)


def _modelled(scales: Sequence[Scale], offsets: np.ndarray, values: Any) -> Any:
    logs = np.log(np.maximum(values, 0) + np.where(offsets > 0, offsets, 1))
    return np.where(offsets > 0, logs, scaled(scales, values))


def _solve(directions: np.ndarray, known: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """The expected value of each gap in standard units, by conjugate gradients."""

    def pull(values: np.ndarray) -> np.ndarray:
        # A product per row, so that a row is rounded the same way in any batch.
        return (values[:, None] @ directions @ directions.T)[:, 0]

    guess, rows, n_gaps = np.zeros(known.shape), np.arange(len(known)), gaps.sum(axis=1)
    residual = heading = gaps * pull(known)
    for step in range(1, min(n_gaps.max(), SOLVER_STEPS) + 1):
        size, pushed = _row_dots(residual, residual), heading - gaps[rows] * pull(heading)
        stride = size / (_row_dots(heading, pushed) + 1e-30)
        guess[rows] += stride * heading
        unsolved = n_gaps[rows] > step
        rows, residual = rows[unsolved], (residual - stride * pushed)[unsolved]
        turn = _row_dots(residual, residual) / (size[unsolved] + 1e-30)
        heading = residual + turn * heading[unsolved]
    return guess


class Imputer(Struct, frozen=True, dict=True):
    """In standard units, the Gaussian's precision is proportional to I - directions directions'."""

    # Each series' mean, deviation, lowest and highest as it is modelled, and then its offset.
    summaries: tuple[tuple[float, float, float, float, float], ...]
    directions: tuple[tuple[float, ...], ...]  # (n_series, n_directions)

    @classmethod
    def fit(cls, scales: Sequence[Scale], values: np.ndarray) -> "Imputer":
        """values : float64 (n_rows, n_series), with NaN for a gap"""
        gaps = ~np.isfinite(values)
        offsets = np.array(list(map(_offset, scales, values.T)))
        centers = [each.center for each in scales]
        numbers = _modelled(scales, offsets, np.where(gaps, centers, values))
        ends = numbers.min(axis=0), numbers.max(axis=0)
        # A gap weakens its column's correlations, so rows with one are used only if they must be.
        if (is_whole := ~gaps.any(axis=1)).mean() >= 0.5:
            numbers, gaps = numbers[is_whole], gaps[is_whole]
        n_rows, n_series = numbers.shape
        mean = np.where(gaps, 0, numbers).sum(axis=0) / np.maximum(n_rows - gaps.sum(axis=0), 1)
        centred = np.where(gaps, 0, numbers - mean).astype(np.float32)
        deviation = np.maximum(centred.std(axis=0), 1e-6)
        variances, directions = _main_directions(centred / deviation)
        variances = np.maximum(variances.astype(np.float64), 0)
        n_left = n_series - len(variances)
        left = max(n_series - variances.sum(), 0) / n_left if n_left else 0
        ridge = _RIDGE + n_series / n_rows  # Few rows show correlations that are not there.
        directions = directions * np.sqrt(np.maximum(variances - left, 0) / (variances + ridge))
        summaries = np.column_stack([mean, deviation, *ends, offsets])
        return cls(*(tuple(map(tuple, each.tolist())) for each in (summaries, directions.round(6))))

    def is_consistent(self, n_series: int) -> bool:
        fits = len(self.summaries) == len(self.directions) == n_series
        fits = fits and len(set(map(len, self.directions))) == 1
        return fits and all(deviation > 0 for _, deviation, *_ in self.summaries)

    @cached_property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return *np.array(self.summaries).T, np.array(self.directions)

    def guess(
        self, scales: Sequence[Scale], values: Any, gaps: Any, solve: Callable = _solve
    ) -> Any:
        """A value for each gap. Other cells mean nothing. It runs on ONNX tensors too.

        A series with a role is no evidence, or it would reach the prediction through other gaps.
        """
        if any(has_role := [bool(scale.role) for scale in scales]):
            gaps = gaps | np.array(has_role)
        mean, deviation, lowest, highest, offsets, directions = self.arrays
        known = np.where(gaps, 0, (_modelled(scales, offsets, values) - mean) / deviation)
        guess = (mean + deviation * solve(directions, known, gaps)).clip(lowest, highest)
        return np.where(offsets > 0, np.exp(guess) - offsets, unscaled(scales, guess))
