"""What numbers and dates share: values in order, summarised by their quantiles."""

from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np
from msgspec.structs import replace

from nudgenet.features.columns.base import BaseColumn
from nudgenet.features.drift import new_gaps
from nudgenet.parsing.cells import Cells
from nudgenet.phrasing import count_of


class QuantileColumn(BaseColumn, frozen=True):
    quantiles: tuple[float, ...]

    @property
    def extent(self) -> str:
        """The lowest and highest values, in words."""
        raise NotImplementedError

    @cached_property
    def usual_range(self) -> tuple[float, float]:
        margin = (self.quantiles[-1] - self.quantiles[0]) / 2
        return self.quantiles[0] - margin, self.quantiles[-1] + margin

    def extended(self, cells: Cells) -> Self:
        """With its range widened to take these cells in."""
        values, (scale, *others) = self.as_numbers(cells), self.scales
        if not len(values := values[np.isfinite(values)]):
            return self
        low, *inner, high = self.quantiles
        low, high = min(low, float(values.min())), max(high, float(values.max()))
        scale = scale._replace(bounds=scale.bounds and (low, high))
        return replace(self, quantiles=(low, *inner, high), scales=(scale, *others))

    def drift(self, cells: Cells) -> Iterator[str]:
        values, (low, high) = self.as_numbers(cells), self.usual_range
        # Both also find a gap, and on few rows they are far quicker than min and max.
        if low <= values[values.argmin()] and values[values.argmax()] <= high:
            return
        yield from new_gaps(self.name, self.gap_share, values)
        if n_far := int(np.count_nonzero((values < low) | (values > high))):
            yield f"{count_of(n_far, 'value')} in {self.name!r} far outside {self.extent}"

    def is_consistent(self) -> bool:
        are_sound = (scale.divisor > 0 and len(scale.ends) == 2 for scale in self.scales)
        return len(self.quantiles) > 2 and all(are_sound)

    def stored_values(self) -> str:
        if self.gap_share == 1:
            return ""
        return count_of(len({*self.quantiles, *self.scales[0].knots}), "quantile")
