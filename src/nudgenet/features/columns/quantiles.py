"""What numbers and dates share: values in order, summarised by their quantiles."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np
from msgspec.structs import replace

from nudgenet.features.columns.base import BaseColumn
from nudgenet.features.distribution import Difference, Profile
from nudgenet.features.drift import new_gaps
from nudgenet.features.extrapolation import REACH
from nudgenet.parsing.cells import Cells
from nudgenet.phrasing import count_of

_YEARS_AHEAD = 5  # A time may lie this far past the last, however short the table's span.
_CLEAR_OF_ZERO = 1 / 8  # Of the way from the lowest value to the next quantile.


def _is_logarithmic(quantiles: tuple[float, ...]) -> bool:
    """Whether the values keep clear of zero, and their logarithms are the more symmetric."""
    lowest, low, *_, high, _ = quantiles
    median = quantiles[len(quantiles) // 2]
    if not (lowest > _CLEAR_OF_ZERO * (low - lowest) and low < median < high):
        return False
    return (high - median) * math.log(high / median) > (median - low) * math.log(median / low)


class QuantileColumn(BaseColumn, frozen=True):
    quantiles: tuple[float, ...]

    def written(self, value: float) -> str:
        raise NotImplementedError

    @property
    def extent(self) -> str:
        """The lowest and highest values, in words."""
        return f"{self.written(self.quantiles[0])} to {self.written(self.quantiles[-1])}"

    @property
    def _year(self) -> float:
        """A year, in the units of its quantiles. Zero if those are not known."""
        return 0.0

    @cached_property
    def usual_range(self) -> tuple[float, float]:
        """Each end of training's range, with a margin that suits the values on that side.

        A long tail at one end so excuses nothing at the other. Where most values are the lowest,
        as zeros often are, the margin is half the step to the next value.
        """
        lowest, *_, highest = self.quantiles
        median, half = self.quantiles[len(self.quantiles) // 2], highest / 2 - lowest / 2
        inner = [
            each for each in (*self.quantiles, *self.scales[0].knots) if lowest < each < highest
        ]
        below = max(median - lowest, (min(inner, default=highest) - lowest) / 2)
        above = max(highest - median, (highest - max(inner, default=lowest)) / 2)
        low, high = lowest - min(below, half), highest + min(above, half)
        if self.scales[0].role == "exposure":  # It may be as brief as 0, and never negative.
            return 0.0, high
        if self.moves_with_time:
            return low, highest + max(REACH * (highest - lowest), _YEARS_AHEAD * self._year)
        if self.form == "numbers" and _is_logarithmic(self.quantiles):
            low = max(low, lowest * math.sqrt(lowest / median))
        return low, high

    def extended(self, cells: Cells) -> Self:
        """With its range widened to take these cells in."""
        values, (scale, *others) = self.as_numbers(cells), self.scales
        if not len(values := values[np.isfinite(values)]):
            return self
        low, *inner, high = self.quantiles
        low, high = min(low, float(values.min())), max(high, float(values.max()))
        scale = scale._replace(bounds=scale.bounds and (low, high))
        return replace(self, quantiles=(low, *inner, high), scales=(scale, *others))

    def pooled(self, cells: Cells, n_rows_before: int) -> Self:
        """With inner quantiles of these cells and of the rows that it has seen, together."""
        values, n_steps = self.as_numbers(cells), len(self.quantiles) - 1
        if not len(values := values[np.isfinite(values)]):
            return self
        old_weights = np.full(n_steps + 1, n_rows_before * (1 - self.gap_share) / n_steps)
        old_weights[[0, -1]] /= 2
        inner = np.quantile(
            np.r_[self.quantiles, values],
            np.arange(1, n_steps) / n_steps,
            weights=np.r_[old_weights, np.ones(len(values))],
            method="inverted_cdf",
        )
        return replace(self, quantiles=(self.quantiles[0], *inner.tolist(), self.quantiles[-1]))

    def drift(self, cells: Cells) -> Iterator[str]:
        values, (low, high) = self.as_numbers(cells), self.usual_range
        # Both also find a gap, and on few rows they are far quicker than min and max.
        if low <= values[values.argmin()] and values[values.argmax()] <= high:
            return
        yield from new_gaps(self.name, self.gap_share, values)
        if n_far := int(np.count_nonzero((values < low) | (values > high))):
            yield f"{count_of(n_far, 'value')} in {self.name!r} far outside {self.extent}"

    def _counts(self, cells: Cells) -> np.ndarray:
        """How many values are below each quantile, and how many are at most it."""
        values = self.as_numbers(cells)
        ordered = np.sort(values[~np.isnan(values)])
        # A value that has been through float32 is still the same value.
        quantiles = np.array(self.quantiles)
        rounding = np.minimum(1e-7 * np.abs(quantiles), 1e-4 * self.scales[0].divisor)
        below = np.searchsorted(ordered, quantiles - rounding, "left")
        return np.array([below, np.searchsorted(ordered, quantiles + rounding, "right")])

    def _difference(self, profile: Profile) -> Difference:
        """The Kolmogorov-Smirnov distance, as far as the quantiles prove it.

        Whatever the ties, at most a quantile's level of the training rows lie below it, and at
        least that many are no higher.
        """
        below, at_most = profile.counts / profile.n_values
        levels = np.linspace(0, 1, len(self.quantiles))
        changes = np.array([below - levels, levels - at_most])
        is_higher, at = np.unravel_index(changes.argmax(), changes.shape)
        words = f"are {'above' if is_higher else 'below'} {self.written(self.quantiles[at])}"
        shares = (1 - at_most[at], 1 - levels[at]) if is_higher else (below[at], levels[at])
        return Difference(words, *shares, profile.n_values)

    def is_consistent(self) -> bool:
        are_sound = (scale.divisor > 0 and len(scale.ends) == 2 for scale in self.scales)
        return len(self.quantiles) > 2 and all(are_sound)

    def stored_values(self) -> str:
        if self.gap_share == 1:
            return ""
        return count_of(len({*self.quantiles, *self.scales[0].knots}), "quantile")
