"""The numbers with which a network goes beyond the range of its training rows.

The hidden layers see each input held within that range. These numbers follow the scaled ones, and
all but the first of a trend's take the direct path. The arithmetic runs on ONNX tensors too.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

REACH = 2.0  # A line is carried this many times its column's range beyond it, and then holds level.
_DOUBLING = 0.05  # Of the span of times: the distance over which `log distance` first bends.


class Line(NamedTuple):
    """One series, or its logarithm, between two ends. Its number is (that - center) / divisor."""

    series: int
    low: float
    high: float
    is_log: bool
    center: float
    divisor: float


class GroupSlopes(NamedTuple):
    """How much faster than the whole table each value of a category grows, per span of time."""

    column: int
    slopes: tuple[float, ...]


class Trend(Struct, frozen=True):
    """The numbers of the table's time. Distances are in spans: from its first rows to its last."""

    column: int
    last: float
    span: float
    step: float  # The usual time between one row's and the next.
    lag: float  # How long before the last time, in spans, lie the rows that set the level after it.
    groups: tuple[GroupSlopes, ...] = ()
    history: float = 1.0  # In spans. A warm start adds to it, and keeps the span as its unit.

    def numbers(self, times: Any) -> list[Any]:
        """In the order of `TREND_NUMBERS`."""
        beyond = times - self.last
        distance = (beyond / self.span).clip(0, REACH)
        within = (beyond / self.span).clip(-self.history - REACH, 0) + 0.5
        return [(beyond / self.step).clip(0, 1), within, distance, np.log(1 + distance / _DOUBLING)]

    def times_of(self, trend: np.ndarray, distance: Any = 0.0) -> np.ndarray:
        """The inverse of `numbers`."""
        return self.last + (trend.astype(np.float64) - 0.5 + distance) * self.span


TREND_NUMBERS = ("is later", "trend", "distance", "log distance")
IS_LATER, TREND, DISTANCE, LOG_DISTANCE = range(len(TREND_NUMBERS))


class Doubt(NamedTuple):
    """A target's extra error variance, in units of its usual one. Empty until it is measured.

    beyond: for each series, per squared unit by which a value lies outside the range seen
    gaps: for each series, and then for each slot, when its value is a gap
    """

    beyond: tuple[float, ...] = ()
    gaps: tuple[float, ...] = ()


class Extrapolation(Struct, frozen=True, dict=True, omit_defaults=True):
    """Its numbers are the trend's, one for each of its groups, the lines', and the doubts'."""

    trend: Trend | None = None
    lines: tuple[Line, ...] = ()
    doubts: tuple[Doubt, ...] = ()  # One for each target that has intervals.

    @cached_property
    def group_numbers(self) -> range:
        first = len(TREND_NUMBERS) if self.trend else 0
        return range(first, first + (len(self.trend.groups) if self.trend else 0))

    @cached_property
    def line_numbers(self) -> range:
        return range(self.group_numbers.stop, self.group_numbers.stop + len(self.lines))

    @cached_property
    def doubt_numbers(self) -> range:
        return range(self.line_numbers.stop, self.line_numbers.stop + len(self.doubts))

    @property
    def n_numbers(self) -> int:
        return self.doubt_numbers.stop

    @property
    def n_direct(self) -> int:
        """How many of its numbers, the last, the hidden layers do not see."""
        return self.n_numbers - bool(self.trend)

    @cached_property
    def _lines(self) -> tuple[Any, ...]:
        series, low, high, is_log, center, divisor = map(np.array, zip(*self.lines, strict=True))
        return (
            series,
            low[None],
            high[None],
            is_log if is_log.any() else None,
            center[None],
            divisor[None],
        )

    def line_values(self, values: Any) -> Any:
        """values : (n_rows, n_series), with no gaps"""
        series, low, high, is_log, center, divisor = self._lines
        held = np.minimum(np.maximum(values[:, series], low), high)
        if is_log is not None:
            held = np.where(is_log, np.log(np.maximum(held, 1e-300)), held)
        return (held - center) / divisor

    def group_values(self, is_later: Any, distance: Any, slopes: Sequence[Any]) -> list[Any]:
        """`slopes` has each row's own, for each of the trend's groups."""
        lag = self.trend.lag if self.trend else 0
        return [own * (distance + lag * is_later) for own in slopes]

    @cached_property
    def _doubts(self) -> tuple[np.ndarray, ...]:
        return tuple(np.array(each).T for each in zip(*self.doubts, strict=True))

    @property
    def has_doubts(self) -> bool:
        return bool(self.doubts and self.doubts[0].gaps)

    def doubt_values(self, beyond: Any, gaps: Any, product: Callable[[Any, Any], Any]) -> Any:
        """The logarithm of the factor on each target's spread."""
        per_unit, per_gap = self._doubts
        added = product(gaps, per_gap)
        if beyond is not None:
            added = added + product(beyond**2, per_unit)
        return np.log(1 + added.clip(0, 1e12)) / 2

    def is_consistent(self, n_series: int, n_slots: int) -> bool:
        sizes = {tuple(map(len, doubt)) for doubt in self.doubts}
        return (
            all(0 <= line.series < n_series and line.divisor > 0 for line in self.lines)
            and (not self.trend or (self.trend.span > 0 and self.trend.step > 0))
            and (sizes <= {(0, 0)} or sizes == {(n_series, n_series + n_slots)})
        )
