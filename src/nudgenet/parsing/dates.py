"""Dates as people write them: 31/01/24, Jan 31, 2024 5:30 pm, 20240131T173000."""

import calendar
import functools
import itertools
import math
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

_LONGEST = 64
_NO_DATE = np.iinfo(np.int64).min  # NumPy's NaT.
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_SECOND, _DAY = 10**6, 86_400 * 10**6
_SPREADSHEET_EPOCH = -25_569 * _DAY
_LAST_SHORT_YEAR = 49  # 49 is 2049, and 50 is 1950.

_MONTH_NAMES = "january february march april may june july august september october november"
_MONTHS = {
    name[:length]: month
    for month, name in enumerate([*_MONTH_NAMES.split(), "december"], 1)
    for length in (3, 4, len(name))
}
_ZONES = {"": 0, "z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "est": -5, "edt": -4}
_ZONES |= {"cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:$|[T ]\d\d:)|\d{8}T\d")
_CLOCK = re.compile(
    rf"""
    (?:,?\ (?:at\ )?|(?<=\d)t) (\d\d?) (?=:|\ ?[ap]\.?m\b|\.\d\d(?:\.\d\d)?$)
    (?:[:.](\d\d))? (?:[:.](\d\d(?:[.,]\d+)?))? (?:\ ?([ap])\.?m\.?)?
    (?:\ ?({"|".join(filter(None, _ZONES))})\b)? (?:\ ?([-+])(\d\d?):?(\d\d)?)?
    """,
    re.VERBOSE,
)
_FILLER = re.compile(
    r"\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b"
    r"|(?<=\d)(?:st|nd|rd|th)\b|\bof\b"
)
_DAY_FORMS = [
    re.compile(form.replace("_", "[-/., ]*").replace("YEAR", r"(?P<year>\d{4}|\d\d)"), re.ASCII)
    for form in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<either>\d\d?)([-/])(?P<other>\d\d?)\2YEAR",
        # 1.2.10 is more likely a version.
        r"(?=\d\d\.\d\d|.*\d{4})(?P<either>\d\d?)\. ?(?P<other>\d\d?)\. ?YEAR",
        r"(?P<year>\d{4})_q(?P<quarter>[1-4])",
        r"q(?P<quarter>[1-4])_(?P<year>\d{4})",
        r"(?P<day>\d\d?)_(?P<month>[a-z]+)_YEAR",
        r"(?P<month>[a-z]+)_(?P<day>\d\d?)\b_YEAR",
        r"(?P<year>\d{4})_(?P<month>[a-z]+)_(?P<day>\d\d?)?",
        r"(?P<month>[a-z]+)_(?P<year>\d{4})",
        r"(?P<month>[a-z]{3})-(?P<year>\d\d)",  # A spreadsheet's month. Its day is 24-Jan.
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
        r"(?P<month>\d\d?)/(?P<year>(?:19|20)\d\d)",
    )
]
_DOTTED = re.compile(r"\s*\d\d?\. ?\d\d?\.")
_BULK_DAYS = {None: ["%Y-%m-%d"], False: ["%m/%d/%Y"], True: ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"]}
_BULK_TIMES = ["", " %I:%M:%S %p", " %I:%M %p"] + [
    f"{joint}%H:%M{rest}" for joint in " T" for rest in (":%S%.f", ":%S%.f%#z", "")
]


def _midnight(year: int, month: int, day: int) -> int:
    try:
        return calendar.timegm(date(year, month, day).timetuple()) * _SECOND
    except ValueError:
        return _NO_DATE


@functools.lru_cache(4096)
def _read_day(text: str) -> tuple[int, int]:
    text = _FILLER.sub("", text).strip(" ,.")
    match = next(filter(None, (form.fullmatch(text) for form in _DAY_FORMS)), None)
    if not match:
        return _NO_DATE, _NO_DATE
    parts = {
        name: int(part) if part.isdigit() else _MONTHS.get(part, 0)
        for name, part in match.groupdict("1").items()
    }
    year = parts["year"]
    if len(match["year"]) == 2:
        year += 2000 if year <= _LAST_SHORT_YEAR else 1900
    if "either" in parts:
        either, other = parts["either"], parts["other"]
        return _midnight(year, either, other), _midnight(year, other, either)
    month = 3 * parts["quarter"] - 2 if "quarter" in parts else parts["month"]
    return (_midnight(year, month, parts.get("day", 1)),) * 2


def _since_midnight(clock: re.Match[str]) -> int | None:
    hours, minutes, seconds, half, zone, sign, zone_hours, zone_minutes = clock.groups("")
    hour, minute, second = int(hours), int(minutes or 0), float(seconds.replace(",", ".") or 0)
    if hour > (12 if half else 24) or minute > 59 or second >= 61:
        return None
    if half:
        hour = hour % 12 + 12 * (half == "p")
    offset = (60 * int(zone_hours or 0) + int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    return round((60 * (60 * (hour - _ZONES[zone]) + minute - offset) + second) * _SECOND)


def _read_date(value: Any) -> tuple[int, int]:
    """Microseconds since 1970 in UTC, if the month comes first and if the day does."""
    text = str(value).strip()
    if _ISO.match(text):
        try:
            moment = datetime.fromisoformat(text)
            epoch = _EPOCH.replace(tzinfo=UTC) if moment.tzinfo else _EPOCH
            return ((moment - epoch) // _MICROSECOND,) * 2
        except ValueError:
            pass  # It may yet be a looser spelling, such as one that ends in "pm".
    if len(text) > _LONGEST:
        return _NO_DATE, _NO_DATE
    text = " ".join(text.lower().split())
    clock = _CLOCK.search(text)
    if not clock:
        return _read_day(text)
    time = _since_midnight(clock)
    month_first, day_first = (
        _NO_DATE if time is None or day == _NO_DATE else day + time
        for day in _read_day(text[: clock.start()] + text[clock.end() :])
    )
    return month_first, day_first


def evident_days(text: str) -> float:
    """Days since 1970, or NaN unless the text has exactly one reading."""
    readings = set(_read_date(text)) - {_NO_DATE}
    return readings.pop() / _DAY if len(readings) == 1 else math.nan


def read_dates(values: Sequence[Any], known_unit: str = "") -> tuple[np.ndarray, str]:
    """Both readings of each value, (n_values, 2), and "." if they are written as 31.01.2024."""
    pairs = np.array([_read_date(value) for value in values], np.int64).reshape(-1, 2)
    is_dotted = any(_DOTTED.match(str(value)) for value in values[:10])
    return pairs.view("datetime64[us]"), "." * is_dotted


def dates_from_numbers(numbers: np.ndarray) -> np.ndarray:
    """Where dates are expected, a number is told by its size. Any other is NaT."""
    numbers = numbers.astype(np.float64)
    moments = np.full(len(numbers), _NO_DATE)
    for low, high, step, epoch in (
        (2_200, 100_000, _DAY, _SPREADSHEET_EPOCH),
        (1e8, 1e11, _SECOND, 0),
        (1e11, 1e14, 1000, 0),
    ):
        within = (low <= numbers) & (numbers < high)
        moments[within] = np.round(numbers[within] * step, -3) + epoch
    for low, high, scale, new_year in ((1000, 2_200, 10_000, 101), (1e7, 3e7, 1, 0)):
        within = (low <= numbers) & (numbers < high) & (numbers == np.floor(numbers))
        days, inverse = np.unique(numbers[within] * scale + new_year, return_inverse=True)
        midnights = [
            _midnight(day // 10_000, day // 100 % 100, day % 100) for day in map(int, days)
        ]
        moments[within] = np.array(midnights, np.int64)[inverse]
    return moments.view("datetime64[us]")


def dates_in_bulk(
    text: pl.Expr, sample: Sequence[str], day_first: bool | None, unit: str
) -> pl.Expr | None:
    """Polars' much faster reading, if the sample starts with a date in one of the usual formats."""
    first = pl.Series(sample[:1])
    for day, time in itertools.product(_BULK_DAYS[day_first], _BULK_TIMES):
        if first.str.to_datetime(day + time, strict=False).count():
            read = text.str.to_datetime(day + time, time_unit="us", strict=False, cache=False)
            # Polars takes a short year as written, so those are left to `read_dates`.
            return pl.when(read.to_physical() >= _midnight(1000, 1, 1)).then(read)
    return None
