"""The cycles in a column of dates: time of day, weekday and season. Dates are days since 1970."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from nudgenet.features.calendar import month_of, weekday_of

_YEAR = 365.2425

CycleName: TypeAlias = Literal["time of day", "weekday", "season"]
Series: TypeAlias = Callable[[np.ndarray], np.ndarray]


class Cycle(NamedTuple):
    period: float
    coarsest_step: float  # Monthly dates fall on every weekday, but say nothing of weekdays.
    series: dict[str, Series]
    code_of: Series  # A whole number for each part of the cycle.


def _hour_of(days: np.ndarray) -> np.ndarray:
    return (days - np.floor(days)) * 24


CYCLES: dict[CycleName, Cycle] = {
    "time of day": Cycle(1, np.inf, {"hour": _hour_of}, _hour_of),
    "weekday": Cycle(7, 27, {"weekday": weekday_of}, weekday_of),
    "season": Cycle(
        365,
        360,
        {
            "January to July": lambda days: -np.cos(days * (2 * np.pi / _YEAR)),
            "April to October": lambda days: -np.sin(days * (2 * np.pi / _YEAR)),
        },
        month_of,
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
