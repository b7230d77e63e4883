"""Choosing how a series of numbers is scaled, and where its curve may bend."""

import numpy as np

from nudgenet.engine.scaling import Scale

MAX_KNOTS = 257
_ROWS_PER_KNOT = 8


def _knots(ordered: np.ndarray) -> np.ndarray:
    """Quantiles, but a frequent value takes one knot and leaves the others to the rest."""
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    n_knots = min(MAX_KNOTS, len(ordered) // _ROWS_PER_KNOT)
    if len(starts) <= n_knots:
        return ordered[starts]
    counts = np.diff(starts, append=len(ordered))
    cap = len(ordered) / max(n_knots, 1)
    for _ in range(3):
        cap = np.minimum(counts, cap).sum() / max(n_knots, 1)
    mass = np.cumsum(np.minimum(counts, cap))
    chosen = np.searchsorted(mass, np.linspace(mass[0], mass[-1], n_knots))
    return ordered[starts[np.unique(chosen)]]


def quantiles_of(ordered: np.ndarray, count: int) -> np.ndarray:
    """Evenly spaced values of a sorted array, from its first to its last."""
    return ordered[np.linspace(0, len(ordered) - 1, count).round().astype(int)]


def fit_scale(values: np.ndarray) -> Scale:
    """Centre on the median and divide by the interquartile range, which outliers cannot move."""
    ordered = np.sort(values[np.isfinite(values)])
    lowest, lower, median, upper, highest = quantiles_of(ordered, 5).tolist()
    spread = 2 * (upper / 2 - lower / 2) or highest / 2 - lowest / 2 or 1.0
    return Scale(median, spread, tuple(_knots(ordered).tolist()), len(ordered) < len(values))
