"""Dates as people write them: 31/01/24, 3. März 2024, Jan 31, 2024 5:30 pm, 2024-W05.

Polars reads a column in one of the usual formats, and `datetime` reads ISO 8601. The rest is read
here, because dateutil and dateparser are a hundred times slower, and make a date of `A1` or `12`.
"""

import functools
import itertools
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from nudgenet.parsing import locales
from nudgenet.parsing.formats import ColumnFormat, Readings
from nudgenet.parsing.series import categorical_of

_LONGEST = 64
_NO_DATE = np.iinfo(np.int64).min  # NumPy's NaT.
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_SECOND, _DAY = 10**6, 86_400 * 10**6
_SPREADSHEET_EPOCH = -25_569 * _DAY
_USUAL = ColumnFormat()

# No library maps these to offsets, since many are ambiguous: IST is Indian, Irish or Israeli.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "est": -5, "edt": -4}
_ZONES |= {"cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "bst": 1, "eet": 2}
_ZONES |= {"eest": 3, "msk": 3, "sgt": 8, "hkt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11}

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:$|[T ]\d\d:)|\d{8}T\d")
_CLOCK = re.compile(
    rf"""
    (?:^|,?\ |(?<=\d)t|(?<=\d{{4}}):(?=\d\d:\d\d:)) (\d\d?)
    (?=:|h\d\d|\ ?[ap]\.?m\b|(?<!^\d)(?<!^\d\d)\.\d\d(?:\.\d\d)?$)
    (?:[:.h](\d\d))? (?:[:.](\d\d(?:[.,]\d+)?))? (?:\ ?([ap])\.?m\.?)?
    (?:\ ?({"|".join(_ZONES)}|ist)\b)? (?:\ ?([-+])(\d\d?):?(\d\d)?)? (?:\[[\w/]+\])?
    """,
    re.VERBOSE,
)
# Digits alone need a date's punctuation: 1.2.10 is more likely a version, and 3.2024 a number.
_ALL_DIGITS = re.compile(
    r"\d+([-/])\d+\1\d+|\d{4}([_:])\d\d\2\d\d|(?=\d\d\.\d\d|.*\d{4})\d+\. ?\d+\. ?\d+"
    r"|(?:19|20)\d\d[-/]\d\d|\d\d?/(?:19|20)\d\d|\d{4}[年년].+"
)
# Each number's count of digits, and a for each word. This spares most labels a look at Babel.
_OUTLINE = re.compile(r"[a12]{0,4}4[a12]{0,4}|a?(?:[12]a|a[12]|[12][12])2")
_FILLER_WORDS = "st nd rd th of at de del den le er a las alle om um uhr kl r feira \u0433 \u0440"
_FILLERS = set(map(locales.bare, [*_FILLER_WORDS.split(), *"年月日년월일"]))
# A day's fields, by its shape: Y is four digits, n is one or two, and M is a month's name. q and w
# are the letters in 2024Q1 and 2024-W05, and m that in 2024M03. Of two orders, month first leads.
_ORDERS = {"nnY": "mdy dmy", "nnn": "mdy dmy", "Ynn": "ymd", "Yn": "ym", "nY": "my"}
_ORDERS |= {"nMY": "dmy", "nMn": "dmy", "MnY": "mdy", "Mnn": "mdy", "YMn": "ymd"}
_ORDERS |= {"YM": "ym", "MY": "my", "Mn": "my", "Yqn": "y_q", "qnY": "_qy", "nqY": "q_y"}
_ORDERS |= {"Ywn": "y_w", "Ywnn": "y_wd", "wnY": "_wy", "Ymn": "y_m"}
_WEEK = re.compile(r"^(?:week|wk|kw|cw|semaine|semana)\b")

_BULK_DAYS = {None: ["%Y-%m-%d"], False: ["%m/%d/%Y"], True: ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"]}
_BULK_TIMES = ["", " %I:%M:%S %p", " %I:%M %p"] + [
    f"{joint}%H:%M{rest}" for joint in " T" for rest in (":%S%.f", ":%S%.f%#z", "")
]


def _midnight(y: int, m: int = 1, d: int = 1, q: int = 0, w: int | None = None, _: int = 0) -> int:
    try:
        day = date(y, 3 * q - 2 if q else m, d) if w is None else date.fromisocalendar(y, w, d)
    except ValueError:
        return _NO_DATE
    return (day - _EPOCH.date()).days * _DAY


def _fields(tokens: list[str], languages: tuple[str, ...]) -> list[tuple[str, int]]:
    """Each token's letter in the shape, and its number."""
    fields = []
    for place, token in enumerate(tokens):
        if token.isdecimal():
            fields.append(({1: "n", 2: "n", 4: "Y"}.get(len(token), "!"), int(token)))
        elif len(token) == 1:
            fields.append((token if token in "qwm" else "!", 0))
        # Before a whole date, mar is a Tuesday in Spanish or French.
        elif token in locales.months(languages) and (place or len(tokens) <= 3):
            fields.append(("M", locales.months(languages)[token]))
        elif token not in locales.weekdays(languages):
            fields.append(("?", 0))
    return fields


@functools.lru_cache(4096)
def _read_day(text: str, first_year: int) -> tuple[int, int]:
    text = _WEEK.sub("w", text.strip(" ,."))
    tokens = [locales.bare(each) for each in re.findall(r"\d+|[^-\d ,./'_:]+", text)]
    tokens = [token for token in tokens if token not in _FILLERS]
    outline = "".join(str(len(token)) if token.isdecimal() else "a" for token in tokens)
    if not (_OUTLINE.fullmatch(outline) or re.fullmatch(r"\D{3,5}[-']\d\d", text)):  # As is Jan-24.
        return _NO_DATE, _NO_DATE
    for languages in (locales.ENGLISH, locales.COMMON):
        fields = _fields(tokens, languages)
        shape, numbers = "".join(each[0] for each in fields), [each[1] for each in fields]
        if "?" not in shape or "!" in shape:
            break
    is_punctuated = shape.strip("Yn") or _ALL_DIGITS.fullmatch(re.sub(r"^\D+|\D+$", "", text))
    if shape not in _ORDERS or not is_punctuated:
        return _NO_DATE, _NO_DATE
    if "Y" not in shape:
        numbers[-1] = first_year + (numbers[-1] - first_year) % 100
    days = [_midnight(**dict(zip(order, numbers, strict=True))) for order in _ORDERS[shape].split()]
    return days[0], days[-1]


def _time_and_offset(clock: re.Match[str]) -> tuple[int, int | None] | None:
    """The local microseconds since midnight, and how many minutes that is ahead of UTC."""
    hours, minutes, seconds, half, zone, sign, zone_hours, zone_minutes = clock.groups("")
    hour, minute, second = int(hours), int(minutes or 0), float(seconds.replace(",", ".") or 0)
    if hour > (12 if half else 24) or minute > 59 or second >= 61:
        return None
    if half:
        hour = hour % 12 + 12 * (half == "p")
    offset = (60 * int(zone_hours or 0) + int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    local = round((3600 * hour + 60 * minute + second) * _SECOND)
    return local, 60 * _ZONES.get(zone, 0) + offset if sign or zone in _ZONES else None


def _read_date(value: Any, first_year: int) -> tuple[int, int, int | None]:
    """Microseconds since 1970 in UTC, with the month first and with the day; and any offset."""
    text = str(value).strip()
    if _ISO.match(text):
        with suppress(ValueError):  # It may yet be a looser spelling, such as one ending in "pm".
            moment = datetime.fromisoformat(text)
            ahead = moment.utcoffset()
            since = (moment - (_EPOCH if ahead is None else _UTC_EPOCH)) // _MICROSECOND
            return since, since, None if ahead is None else ahead // timedelta(minutes=1)
    if len(text) > _LONGEST:
        return _NO_DATE, _NO_DATE, None
    text = " ".join(text.lower().split())
    if not (clock := _CLOCK.search(text)):
        return *_read_day(text, first_year), None
    if not (time := _time_and_offset(clock)):
        return _NO_DATE, _NO_DATE, None
    local, offset = time
    month_first, day_first = (
        day if day == _NO_DATE else day + local - (offset or 0) * 60 * _SECOND
        for day in _read_day(text[: clock.start()] + text[clock.end() :], first_year)
    )
    return month_first, day_first, offset


def evident_days(text: str) -> float:
    """Days since 1970, or NaN unless the text has one reading whatever its column's format."""
    *readings, offset = _read_date(text, _USUAL.first_year)
    if not _ISO.match(text):
        readings += _read_date(text, _USUAL.first_year - 100)[:2]
    found: set[Any] = set(readings) - {_NO_DATE}
    return found.pop() / _DAY if len(found) == 1 and offset is None else math.nan


def date_if_evident(value: Any, known: ColumnFormat) -> np.ndarray | None:
    *readings, offset = _read_date(value, known.first_year)
    found = set(readings) - {_NO_DATE}
    is_local = offset is None or (known.zone == "UTC" and not (offset and known.offsets))
    return np.array([*found], "datetime64[us]") if len(found) == 1 and is_local else None


def read_dates(values: Sequence[Any], known: ColumnFormat) -> Readings:
    read = [_read_date(value, known.first_year) for value in values]
    pairs = np.array([each[:2] for each in read], np.int64).reshape(-1, 2).view("datetime64[us]")
    is_dotted = any(re.match(r"\s*\d\d?\. ?\d\d?\.", str(value)) for value in values[:10])
    return Readings(pairs, "." * is_dotted, offsets=np.array([each[2] for each in read], float))


def short_years(values: Sequence[Any], pairs: np.ndarray) -> np.ndarray:
    """The distinct years, as they were read, of the values that give only two digits of theirs."""
    years = np.fmin(*pairs.T).astype("datetime64[Y]")
    texts = zip(map(str, values), years.astype(str), strict=True)
    is_short = np.array([year not in text and not _ISO.match(text) for text, year in texts], bool)
    return np.unique(years[is_short & ~np.isnat(years)]).astype(np.int64) + 1970


def first_year_for(years: np.ndarray) -> int:
    """Where to start the century, so that it does not cut a run such as 38, 47 and 55 in two."""
    steps = np.diff(years, append=years[0] + 100)  # The last one crosses the usual cut.
    if steps[-1] > 2 and 2 * steps[-1] >= steps.max():
        return _USUAL.first_year
    if steps.max() <= 2:
        return 1930  # Every year is there, so follow spreadsheets.
    earliest = 1900 + years[(steps.argmax() + 1) % len(years)] % 100
    return int(earliest - min(steps.max() // 2, 10))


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


def offsets_of_numbers(numbers: np.ndarray) -> np.ndarray:
    """Seconds since 1970 are in UTC, unlike a spreadsheet's days."""
    return np.where(numbers >= 1e8, 0, np.nan)


def offsets_in_bulk(text: pl.Series) -> np.ndarray:
    """Of moments that `dates_in_bulk` read with their zones."""
    ends = categorical_of(text.str.extract(r"([Zz]|[-+]\d\d:?(?:\d\d)?)$"))
    offsets = read_dates([f"2000-01-01T00:00{end}" for end in ends.values], _USUAL).offsets
    return ends.per_row(offsets, np.nan, np.float64)


def dates_in_bulk(
    text: pl.Expr, sample: Sequence[str], day_first: bool | None, unit: str
) -> pl.Expr | None:
    """Polars' much faster reading, if the sample starts with a date in one of the usual formats."""
    first = pl.Series(sample[:1])
    for day, time in itertools.product(_BULK_DAYS[day_first], _BULK_TIMES):
        if first.str.to_datetime(day + time, strict=False).count():
            read = text.str.to_datetime(day + time, time_unit="us", strict=False, cache=False)
            # Polars takes a short year as written, so those are left to `read_dates`.
            return pl.when(read.to_physical() >= _midnight(1000)).then(read)
    return None
