"""A column of dates: their place in time, their cycles, and any days that stand out."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from nudgenet.engine import Scale
from nudgenet.features.calendar import SpecialDay, flags_of
from nudgenet.features.columns.base import Encoded, Shortcut, gap_share_of
from nudgenet.features.columns.quantiles import QuantileColumn
from nudgenet.features.cycles import CYCLES, CycleName, Series, cycles_in
from nudgenet.features.identifiers import plain_name
from nudgenet.features.scales import summarize
from nudgenet.features.time_names import dates_a_thing
from nudgenet.io.columns import ColumnFormat
from nudgenet.parsing.cells import Cells, is_dates
from nudgenet.parsing.dates import evident_days

_EPOCH, _DAY = np.datetime64(0, "us"), np.timedelta64(1, "D")
_N_GRID_DRAWS, _MOST_NAMED = 4096, 3


def days_of(cells: Cells) -> np.ndarray:
    return (np.asarray(cells) - _EPOCH) / _DAY


def _dates(days: np.ndarray) -> np.ndarray:
    return _EPOCH + (days * 86_400).astype("timedelta64[s]")


def _days_if_evident(value: Any, otherwise: float) -> float:
    days = evident_days(value) if type(value) is str else math.nan
    return otherwise if math.isnan(days) else days


@cache
def _cycle_series(cycles: tuple[CycleName, ...]) -> dict[str, Series]:
    return {part: series for name in cycles for part, series in CYCLES[name].series.items()}


class DateColumn(QuantileColumn, frozen=True, tag="date"):
    """Its quantiles are in days since 1970."""

    cycles: tuple[CycleName, ...]
    special_days: tuple[SpecialDay, ...] = ()
    is_time: bool = False  # Whether it is the one whose trend the model carries on.

    kind = "date"
    form = "dates"

    @classmethod
    def suits(cls, name: str, cells: Cells) -> bool:
        return is_dates(cells)

    @classmethod
    def fit(cls, name: str, cells: Cells, column_format: ColumnFormat) -> Self:
        days = days_of(cells)
        (trend, quantiles), cycles = summarize(days), cycles_in(days)
        known = days[~np.isnan(days)]  # The trend's flag speaks for every gap.
        scales = [
            summarize(series(known))[0]._replace(bounds=())
            for series in _cycle_series(cycles).values()
        ]
        return cls(name, column_format, gap_share_of(cells), (trend, *scales), quantiles, cycles)

    def as_numbers(self, cells: Cells) -> np.ndarray:
        return days_of(cells)

    def series_of(self, days: Any) -> list[np.ndarray]:
        """It runs on ONNX tensors too."""
        cycles = (series(days) for series in _cycle_series(self.cycles).values())
        return [days, *cycles, *flags_of(self.special_days, days)]

    def with_special_days(self, days: Sequence[SpecialDay]) -> Self:
        flags = (Scale(0.0, 1.0),) * len(days)
        return replace(
            self, scales=self.scales + flags, special_days=self.special_days + tuple(days)
        )

    def cycle_codes(self, times: np.ndarray) -> list[np.ndarray]:
        return [CYCLES[name].code_of(times).astype(int) for name in self.cycles]

    def encode(self, cells: Cells) -> Encoded:
        return Encoded(self.series_of(days_of(cells)))

    def shortcut(self) -> Shortcut | None:
        if self.format.missing:
            return None
        return Shortcut(self.usual_range, _days_if_evident, self.series_of)

    def is_consistent(self) -> bool:
        return len(self.scales) == len(self.series_names) and super().is_consistent()

    def sample(self, n_rows: int, rng: np.random.Generator) -> Cells:
        return _dates(rng.choice(self.quantiles[1:-1], n_rows))

    def grid(self, stride: int) -> Cells:
        return np.unique(np.asarray(self.sample(_N_GRID_DRAWS, np.random.default_rng(0))))

    @property
    def series_names(self) -> list[str]:
        parts = [*_cycle_series(self.cycles), *(day.name for day in self.special_days)]
        return [self.name, *(f"{self.name}: {part}" for part in parts)]

    @property
    def _year(self) -> float:
        return 365.25

    @property
    def moves_with_time(self) -> bool:
        return self.is_time or not dates_a_thing(plain_name(self.name))

    def written(self, value: float) -> str:
        return str(_dates(np.array(value)).astype("datetime64[D]"))

    def describe(self) -> str:
        days = [day.name for day in self.special_days]
        days[_MOST_NAMED:] = [f"{len(days) - _MOST_NAMED} more days"] * (len(days) > _MOST_NAMED)
        return f"{self.extent}; {', '.join(('trend', *self.cycles, *days))}"
