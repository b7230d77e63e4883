"""The cycles in a column of dates: time of day, weekday and season. Dates are days since 1970."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

_YEAR = 365.2425

CycleName: TypeAlias = Literal["time of day", "weekday", "season"]
Series: TypeAlias = Callable[[np.ndarray], np.ndarray]


class Cycle(NamedTuple):
    period: float
    coarsest_step: float  # Monthly dates fall on every weekday, but say nothing of weekdays.
    series: dict[str, Series]


def _within(days: np.ndarray, period: int) -> np.ndarray:
    """`days % period`, several times faster."""
    return days - period * np.floor(days / period)


CYCLES: dict[CycleName, Cycle] = {
    "time of day": Cycle(1, np.inf, {"hour": lambda days: _within(days, 1) * 24}),
    "weekday": Cycle(7, 27, {"weekday": lambda days: _within(np.floor(days + 3), 7)}),  # Monday: 0
    "season": Cycle(
        365,
        360,
        {
            "January to July": lambda days: -np.cos(days * (2 * np.pi / _YEAR)),
            "April to October": lambda days: -np.sin(days * (2 * np.pi / _YEAR)),
        },
    ),
}


def cycles_in(days: np.ndarray) -> tuple[CycleName, ...]:
    """Those that the dates go round at least twice. Any other could not be told from the trend."""
    distinct = np.unique(days[~np.isnan(days)])
    if len(distinct) < 2:
        return ()
    step = np.median(np.diff(distinct))
    span = distinct[-1] - distinct[0] + step
    return tuple(
        name
        for name, cycle in CYCLES.items()
        if span > 1.99 * cycle.period
        and step <= cycle.coarsest_step
        and any(np.ptp(series(distinct)) > 1e-6 for series in cycle.series.values())
    )
