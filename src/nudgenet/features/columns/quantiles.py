"""What numbers and dates share: values in order, summarised by their quantiles."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from nudgenet.features.columns.base import BaseColumn
from nudgenet.features.drift import new_gaps
from nudgenet.parsing.cells import Cells
from nudgenet.phrasing import count_of


class QuantileColumn(BaseColumn, frozen=True):
    quantiles: tuple[float, ...]

    def as_numbers(self, cells: Cells) -> np.ndarray:
        """In the units of the quantiles, with NaN for a gap."""
        return np.asarray(cells, np.float64)

    @property
    def extent(self) -> str:
        """The lowest and highest values, in words."""
        raise NotImplementedError

    @cached_property
    def usual_range(self) -> tuple[float, float]:
        margin = (self.quantiles[-1] - self.quantiles[0]) / 2
        return self.quantiles[0] - margin, self.quantiles[-1] + margin

    def drift(self, cells: Cells) -> Iterator[str]:
        values, (low, high) = self.as_numbers(cells), self.usual_range
        # Both also find a gap, and on few rows they are far quicker than min and max.
        if low <= values[values.argmin()] and values[values.argmax()] <= high:
            return
        yield from new_gaps(self.name, self.gap_share, values)
        if n_far := int(np.count_nonzero((values < low) | (values > high))):
            yield f"{count_of(n_far, 'value')} in {self.name!r} far outside {self.extent}"

    def is_consistent(self) -> bool:
        return len(self.quantiles) > 2 and all(scale.divisor > 0 for scale in self.scales)

    def stored_values(self) -> str:
        if self.gap_share == 1:
            return ""
        return count_of(len({*self.quantiles, *self.scales[0].knots}), "quantile")
