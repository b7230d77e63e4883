"""Choosing how a series of numbers is scaled, and where its curve may bend."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from nudgenet.engine import SOFT_LIMIT, Scale, soft_clip

MAX_KNOTS = 257
_ROWS_PER_KNOT = 8
_N_QUANTILES = 33
# Gaps in fewer rows than this share are filled in from the rest of the row.
RARE_GAPS = 0.05
_ENOUGH_GAPS = 50  # To learn what a gap itself means, however rare.


def _quantiles(ordered: np.ndarray, count: int) -> np.ndarray:
    """Evenly spaced values of a sorted array, from its first to its last."""
    return ordered[(np.arange(count) * ((len(ordered) - 1) / max(count - 1, 1)) + 0.5).astype(int)]


def _knots(ordered: np.ndarray) -> np.ndarray:
    """Quantiles, but a frequent value takes one knot and leaves the others to the rest."""
    n_knots = min(MAX_KNOTS, len(ordered) // _ROWS_PER_KNOT)
    quantiles = _quantiles(ordered, n_knots)
    if n_knots > 2 and (quantiles[1:] > quantiles[:-1]).all():
        return quantiles
    is_edge = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    (edges,) = is_edge.nonzero()
    distinct, counts = ordered[edges[:-1]], edges[1:] - edges[:-1]
    if len(distinct) <= n_knots:
        return distinct
    cap = len(ordered) / max(n_knots, 1)
    for _ in range(3):
        cap = np.minimum(counts, cap).sum() / max(n_knots, 1)
    mass = np.cumsum(np.minimum(counts, cap))
    chosen = np.searchsorted(mass, np.linspace(mass[0], mass[-1], n_knots))
    return distinct[np.bincount(chosen).nonzero()]


def summarize(values: np.ndarray) -> tuple[Scale, tuple[float, ...]]:
    """A series' scale, and evenly spaced quantiles from its lowest value to its highest.

    The scale centres on the median and divides by the interquartile range: outliers move neither.
    """
    finite = np.sort(values)
    if finite.size and not (math.isfinite(finite[0]) and math.isfinite(finite[-1])):
        finite = finite[np.isfinite(finite)]
    ordered = finite if finite.size else np.zeros(1)
    quantiles = tuple(_quantiles(ordered, _N_QUANTILES).tolist())
    lowest, lower, median, upper, highest = quantiles[:: _N_QUANTILES // 4]
    divisor = min(upper - lower, sys.float_info.max) or highest / 2 - lowest / 2 or 1.0
    knots = tuple(_knots(ordered).tolist())
    n_gaps = len(values) - len(finite)
    flags_gaps = n_gaps >= max(min(RARE_GAPS * len(values), _ENOUGH_GAPS), 1)
    return Scale(median, divisor, knots, flags_gaps, (lowest, highest)), quantiles


def within_bounds(scales: Sequence[Scale], values: Any) -> Any:
    """values : (n_rows, n_series)"""
    return values.clip(*np.array([scale.ends for scale in scales]).T)


def scaled(scales: Sequence[Scale], values: Any) -> Any:
    """The numbers that the engine makes of these values, (n_rows, n_series)."""
    values = within_bounds(scales, values)
    with np.errstate(over="ignore"):
        z = (values - [scale.center for scale in scales]) / [scale.divisor for scale in scales]
    return soft_clip(z)


def unscaled(scales: Sequence[Scale], numbers: np.ndarray) -> np.ndarray:
    """The values that would scale to these numbers, (n_rows, n_series)."""
    centers, divisors = np.array([(scale.center, scale.divisor) for scale in scales]).T
    return centers + divisors * numbers / np.sqrt(np.maximum(1 - (numbers / SOFT_LIMIT) ** 2, 1e-6))
