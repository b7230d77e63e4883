"""A distribution in bounded memory, for the scores that depend on order: medians and AUC."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_MOST_EXACT = 250_000
_KEPT_BITS = 13  # Past that many distinct values, each is rounded to within 0.01%.


@dataclass(frozen=True)
class Histogram:
    values: np.ndarray  # Distinct, and in order.
    weights: np.ndarray  # (n_series, n_values)

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray) -> Self:
        distinct, bins = np.unique(values, return_inverse=True)
        if len(distinct) > _MOST_EXACT:
            mantissas, exponents = np.frexp(distinct)
            rounded = np.ldexp(np.rint(mantissas * 2**_KEPT_BITS), exponents - _KEPT_BITS)
            distinct, merged = np.unique(rounded, return_inverse=True)
            bins = merged[bins]
        return cls(distinct, np.array([np.bincount(bins, own, len(distinct)) for own in weights]))

    def __add__(self, other: "Histogram") -> Self:
        return self.of(np.r_[self.values, other.values], np.hstack([self.weights, other.weights]))

    def median(self) -> float:
        """Of the first series."""
        below = np.cumsum(self.weights[0])
        lower, upper = (np.searchsorted(below, below[-1] / 2, side) for side in ("left", "right"))
        return float(self.values[[lower, upper]].mean())

    def auc(self) -> float:
        """The chance that a value of the second series outranks one of the first. Ties halve."""
        first, second = self.weights
        return float((second * (np.cumsum(first) - first / 2)).sum() / (first.sum() * second.sum()))
