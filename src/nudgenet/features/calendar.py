"""Particular days, such as each 1st or 24 December. Dates are days since 1970.

It is plain arithmetic, so that it runs on ONNX tensors too.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_ORDINALS = "first second third fourth fifth"
_LAST_DAYS = (
    "the month's last day but two",
    "the month's last day but one",
    "the month's last day",
)
_DAYS_FROM_YEAR_ZERO = 719_468  # From 1 March of that year, so that a leap day ends its year.

CalendarName: TypeAlias = Literal["month", "month's end", "year", "weekday", "last weekday"]


def _month_and_day(days: Any) -> tuple[Any, Any]:
    """The month from 0, and the day from 1. The calendar repeats every 146,097 days."""
    floor, day = np.floor, np.floor(days) + _DAYS_FROM_YEAR_ZERO
    day = day - 146_097 * floor(day / 146_097)
    year = floor((day - floor(day / 1460) + floor(day / 36_524) - floor(day / 146_096)) / 365)
    day = day - (365 * year + floor(year / 4) - floor(year / 100))
    from_march = floor((5 * day + 2) / 153)
    month = from_march + 2 - 12 * floor((from_march + 2) / 12)
    return month, day - floor((153 * from_march + 2) / 5) + 1


def month_of(days: Any) -> Any:
    return _month_and_day(days)[0]


def weekday_of(days: Any) -> Any:
    """Monday is 0."""
    from_monday = np.floor(days + 3)
    return from_monday - 7 * np.floor(from_monday / 7)  # Several times faster than `%`.


def _near_months_end(days: Any) -> Any:
    soon = _month_and_day(days + len(_LAST_DAYS))[1]
    return np.where(soon < len(_LAST_DAYS) + 1, soon, 0.0)


def _day_of_year(days: Any) -> Any:
    month, day = _month_and_day(days)
    return 100 * month + day


def _nth_weekday(days: Any) -> Any:
    month, day = _month_and_day(days)
    return 100 * month + 10 * np.floor((day - 1) / 7) + weekday_of(days) + 1


def _last_weekday(days: Any) -> Any:
    is_last = _month_and_day(days + 7)[1] < 8
    return np.where(is_last, 100 * month_of(days) + weekday_of(days) + 1, 0.0)


def _weekday_name(key: int, which: str) -> str:
    return f"the {which} {_WEEKDAYS.split()[key % 10 - 1]} of {_MONTHS.split()[key // 100]}"


class Calendar(NamedTuple):
    key_of: Callable[[Any], Any]  # The same number on each day that recurs. 0 is no such day.
    name_of: Callable[[int], str]


CALENDARS: dict[CalendarName, Calendar] = {
    "month": Calendar(lambda days: _month_and_day(days)[1], lambda key: f"day {key} of the month"),
    "month's end": Calendar(_near_months_end, lambda key: _LAST_DAYS[key - 1]),
    "year": Calendar(_day_of_year, lambda key: f"{key % 100} {_MONTHS.split()[key // 100]}"),
    "weekday": Calendar(
        _nth_weekday, lambda key: _weekday_name(key, _ORDINALS.split()[key % 100 // 10])
    ),
    "last weekday": Calendar(_last_weekday, lambda key: _weekday_name(key, "last")),
}


class SpecialDay(NamedTuple):
    calendar: CalendarName
    key: int

    @property
    def name(self) -> str:
        return CALENDARS[self.calendar].name_of(self.key)


def flags_of(special_days: Sequence[SpecialDay], days: Any) -> list[Any]:
    """For each special day, 1 where a date is one and 0 where it is not."""
    calendars = dict.fromkeys(each.calendar for each in special_days)
    keys = {name: CALENDARS[name].key_of(days) for name in calendars}
    return [(keys[calendar] == key).astype(np.float64) for calendar, key in special_days]
