"""Which numbers act in a straight line up to an end of their range, and may be carried past it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nudgenet.features.extrapolation import REACH, Line
from nudgenet.targets.significance import paired_gain

_STRETCHES = (0.9, 0.75, 0.5, 0.25, 0.0)  # Each runs from this quantile to the end.
_FEWEST_VALUES, _FEWEST_ROWS, _MOST_LAST_ROWS = 3, 6, 20
_CLEAR, _AGREES = 3.0, 2.5  # Standard errors.
_EXPONENTIAL_FIT = 0.8  # Of the squared error that a power leaves.
_DOMINANT = 0.25  # Of the response's variance.
_NEARLY = 0.2  # Slopes that differ by this share are the same line.
_MONOTONE_SHARE = 0.2


class Slope(NamedTuple):
    value: float
    standard_error: float
    squared_residuals: np.ndarray

    @property
    def squares(self) -> float:
        return float(self.squared_residuals.sum())


def fit_slope(x: np.ndarray, y: np.ndarray) -> Slope:
    x, y = x - x.mean(), y - y.mean()
    moment = (x * x).sum() + 1e-300
    value = (x * y).sum() / moment
    squared = (y - value * x) ** 2
    return Slope(float(value), float(np.sqrt(squared.sum() / max(len(x) - 2, 1) / moment)), squared)


def _falls_short(x: np.ndarray, y: np.ndarray, start: float, slope: float) -> bool:
    """Whether the very last rows, too few to bend a slope, lie flatter than its line."""
    errors = (y - slope * x)[x >= start] * np.sign(slope)
    counts = np.arange(1, min(len(errors) // 3, _MOST_LAST_ROWS) + 1)
    shortfalls = np.median(errors) - np.cumsum(errors[::-1][: len(counts)]) / counts
    rises = abs(slope) * (np.cumsum(x[::-1][: len(counts)]) / counts - start)
    is_clear = shortfalls > _CLEAR * errors.std() / counts**0.5
    return bool(np.any(is_clear & (shortfalls > _NEARLY * rises)))


def _straight_stretch(x: np.ndarray, y: np.ndarray) -> tuple[float, float] | None:
    """Where the longest straight stretch that ends at the highest `x` begins, and its slope.

    `x` is in order. There is none unless the outer slopes are clear and agree.
    """
    fits: list[tuple[float, Slope]] = []
    for first in dict.fromkeys(np.searchsorted(x, x[(np.array(_STRETCHES) * len(x)).astype(int)])):
        if (
            len(x) - first < _FEWEST_ROWS
            or np.count_nonzero(np.diff(x[first:])) + 1 < _FEWEST_VALUES
        ):
            continue
        slope = fit_slope(x[first:], y[first:])
        if any(
            abs(outer.value - slope.value)
            > max(_AGREES * outer.standard_error, _NEARLY * abs(slope.value))
            for _, outer in fits
        ):
            break
        fits.append((x[first], slope))
    is_clear = [abs(slope.value) > _CLEAR * slope.standard_error for _, slope in fits[:-1]]
    if not any(is_clear[:3]) or _falls_short(x, y, fits[0][0], fits[-1][1].value):
        return None
    return fits[-1][0], fits[-1][1].value


def _line(
    series: int, values: np.ndarray, low: float, high: float, is_log: bool, slope: float
) -> tuple[Line, float]:
    held = np.log(values.clip(low, high)) if is_log else values.clip(low, high)
    center, divisor = float(held.mean()), float(held.std()) or 1.0
    return Line(series, float(low), float(high), is_log, center, divisor), slope * divisor


def _is_exponential(straight: Slope, power: Slope | None, explained: float) -> bool:
    """On a multiplicative scale a straight line is exponential growth, which needs clear evidence.

    Among few rows, one far out can make it fit better than a power by luck: hence the paired test.
    """
    return explained > _DOMINANT and (
        power is None
        or (
            straight.squares <= _EXPONENTIAL_FIT * power.squares
            and paired_gain(straight.squared_residuals, power.squared_residuals) > _AGREES
        )
    )


def find_lines(
    series: int, values: np.ndarray, partial: np.ndarray, variance: float, is_multiplicative: bool
) -> Iterator[tuple[Line, float]]:
    """One line for the whole range, or one for each end that is straight, each with its weight.

    `variance` is that of the whole response, of which `partial` is this series' part and the noise.
    """
    order = np.argsort(values)
    x, y = values[order], partial[order]
    reach, is_log = REACH * (x[-1] - x[0]), False
    low, high = x[0] - reach, x[-1] + reach
    straight, power = fit_slope(x, y), fit_slope(np.log(x), y) if x[0] > 0 else None
    if is_multiplicative:
        explained = (y.var() - straight.squares / len(y)) / variance
        is_straight = _is_exponential(straight, power, explained)
    else:
        is_straight = power is None or straight.squares <= power.squares
    if not is_straight:
        if power is None:
            return
        x, low, is_log = np.log(x), max(low, x[0] / 10), True
    undo = np.exp if is_log else float
    upper, lower = _straight_stretch(x, y), _straight_stretch(-x[::-1], y[::-1])
    if upper and lower and upper[0] == x[0] and -lower[0] == x[-1]:
        yield _line(series, values, low, high, is_log, upper[1])
        return
    start, stop = upper[0] if upper else np.inf, -lower[0] if lower else -np.inf
    if start < stop:  # They overlap, and so share the middle.
        start = stop = (start + stop) / 2
    if upper:
        yield _line(series, values, undo(start), high, is_log, upper[1])
    if lower:
        yield _line(series, values, low, undo(stop), is_log, -lower[1])


def eased_within(
    lines: Iterable[tuple[Line, float]], bounds: Sequence[float]
) -> Iterator[tuple[Line, float]]:
    """The same lines beyond a monotone series' range, with only part of their slope inside it.

    The hidden layers can add to such a slope but never take from it, and it varies between rows.
    """
    first, last = bounds
    for line, weight in lines:
        yield line, _MONOTONE_SHARE * weight
        for low, high, edge in ((line.low, first, first), (last, line.high, last)):
            if low < high:
                center = float(np.log(edge)) if line.is_log else edge
                yield (
                    line._replace(low=low, high=high, center=center),
                    (1 - _MONOTONE_SHARE) * weight,
                )
