"""A column of numbers: one series, robustly scaled."""

from typing import Self

import numpy as np

from nudgenet.features.columns.base import Encoded, Shortcut, gap_share_of
from nudgenet.features.columns.quantiles import QuantileColumn
from nudgenet.features.identifiers import is_code, plain_name
from nudgenet.features.scales import summarize
from nudgenet.features.time_names import dates_a_thing, holds_years
from nudgenet.io.columns import ColumnFormat
from nudgenet.parsing.cells import Categorical, Cells


class NumberColumn(QuantileColumn, frozen=True, tag="number", omit_defaults=True):
    is_time: bool = False  # Whether it is the one whose trend the model carries on.

    kind = "number"
    form = "numbers"

    @classmethod
    def suits(cls, name: str, cells: Cells) -> bool:
        return not (isinstance(cells, Categorical) or is_code(name, cells))

    @classmethod
    def fit(cls, name: str, cells: Cells, column_format: ColumnFormat) -> Self:
        scale, quantiles = summarize(np.asarray(cells, np.float64))
        return cls(name, column_format, gap_share_of(cells), (scale,), quantiles)

    def encode(self, cells: Cells) -> Encoded:
        return Encoded([self.as_numbers(cells)])

    def shortcut(self) -> Shortcut | None:
        return None if self.format.missing else Shortcut(self.usual_range)

    def is_consistent(self) -> bool:
        return len(self.scales) == 1 and super().is_consistent()

    def sample(self, n_rows: int, rng: np.random.Generator) -> Cells:
        return rng.choice(self.quantiles[1:-1], n_rows)

    def grid(self, stride: int) -> Cells:
        # The extremes would squash the curve, unless they are all that varies, as in a rare flag.
        usual = np.unique(self.quantiles[1:-1:stride])
        return usual if len(usual) > 2 else np.unique(self.quantiles)

    @property
    def _year(self) -> float:
        return float(holds_years(plain_name(self.name), self.quantiles[0], self.quantiles[-1]))

    @property
    def moves_with_time(self) -> bool:
        return self.is_time or (bool(self._year) and not dates_a_thing(plain_name(self.name)))

    def written(self, value: float) -> str:
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"

    def describe(self) -> str:
        return self.extent
