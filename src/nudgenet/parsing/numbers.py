"""Numbers as people write them: 1.234,5 and $45m, (300) and 90%."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

_LONGEST = 400  # Room for any float in full.
_CURRENCY = r"(?:US|AU|CA|NZ|HK|[ACRS])?\$|[€£¥₹₩₽₺₪₫฿]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR"
_SAME_UNIT = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_POWERS = {"k": 3, "thousand": 3, "m": 6, "mm": 6, "mn": 6, "million": 6}
_POWERS |= {"b": 9, "bn": 9, "billion": 9, "trillion": 12}
_NUMBER = re.compile(
    rf"""
    (?P<bracket>\()? (?P<sign>[-+])? \s* (?P<before>{_CURRENCY})? \s* (?P<late_sign>[-+(])?
    (?P<digits>[.,]?\d(?:[\d.,'\ ]*\d)?\.?) (?:[eE](?P<exponent>[-+]?\d{{1,3}}))?
    \s? (?P<word>%|°[CF]?|[A-Za-z]{{1,12}}(?:/[a-z]{{1,4}})?(?:(?<=[mt])[23]|\.)?)??
    \s? (?P<after>{_CURRENCY})? (?P<close>[-)])?
    """,
    re.VERBOSE | re.ASCII,
)
_PLAIN = re.compile(r"-?(?:\d+|\d+\.(?:\d\d?|\d{4,})|inf|infinity)", re.ASCII | re.IGNORECASE)
# Thousands come in threes, or in twos as in India.
_WITH_POINT = re.compile(
    r"(?:\d*|[1-9]\d{0,2}(?:(?:,\d{3})+|(?:'\d{3})+|(?: \d{3})+|(?:,\d\d)+,\d{3}))(?:\.\d*)?"
)
_SWAP_MARKS = str.maketrans(".,", ",.")
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}μ", "--'u")
_CLOCK = re.compile(
    r"\s*([01]?\d|2[0-3])(?::|(?<=\d\d)\.(?=\d\d\.\d\d$))([0-5]\d)"
    r"(?:[:.]([0-5]\d(?:\.\d+)?))?\s*(?:([ap])\.?m\.?\s*)?",
    re.IGNORECASE,
)
# Two units, because 3:45 beside 1:02:03 may well be minutes and seconds.
CLOCK_UNITS = ("h:mm", "h:mm:ss")
_NO_NUMBER = (math.nan, math.nan, "")


def _with_point(digits: str, sign: str, power: int) -> float:
    if not _WITH_POINT.fullmatch(digits):
        return math.nan
    return float(f"{sign}{digits.replace(',', '').replace(' ', '').replace(chr(39), '')}e{power}")


def _read_clock(hour: str, minute: str, second: str, half: str) -> tuple[float, float, str]:
    """A time of day, in hours since midnight."""
    whole = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    hours = whole + int(minute) / 60 + float(second or 0) / 3600
    return hours, hours, CLOCK_UNITS[bool(second)]


def read_number(value: Any, m_is_million: bool = False) -> tuple[float, float, str]:
    """The value if its decimal mark is a point, its value if that is a comma, and its unit."""
    if not isinstance(value, str):
        return (value, value, "") if isinstance(value, int | float) else _NO_NUMBER
    if _PLAIN.fullmatch(value):
        number = float(value)
        return number, math.nan if "." in value else number, ""
    if clock := _CLOCK.fullmatch(value):
        return _read_clock(*clock.groups(""))
    if not value.isascii():
        value = unicodedata.normalize("NFKC", value).translate(_TYPOGRAPHY)
    match = _NUMBER.fullmatch(value.strip()) if len(value) <= _LONGEST else None
    if not match:
        return _NO_NUMBER
    bracket, sign, before, late_sign, digits, exponent, word, after, close = match.groups("")
    signs = bracket + sign + late_sign + close
    if signs not in ("", "+", "-", "()"):
        return _NO_NUMBER
    power, unit = int(exponent or 0), before or after
    if word == "%":
        power, unit = power - 2, "%"
    elif word.lower() in _POWERS and (
        unit or word not in ("m", "mm", "b") or (word == "m" and m_is_million)
    ):
        power, unit = power + _POWERS[word.lower()], unit or "k"
    elif word and unit:
        return _NO_NUMBER
    unit, sign = unit or word, "-" if signs in ("-", "()") else ""
    return (
        _with_point(digits, sign, power),
        _with_point(digits.translate(_SWAP_MARKS), sign, power),
        _SAME_UNIT.get(unit, unit),
    )


def is_number(text: str) -> bool:
    with_point, with_comma, unit = read_number(text)
    return not (is_measure(unit) or (math.isnan(with_point) and math.isnan(with_comma)))


def is_measure(unit: str) -> bool:
    """Whether a unit is a word such as kg, which might as well be part of a label."""
    return unit not in ("", "%", "k") and not re.fullmatch(_CURRENCY, unit)


def read_numbers(values: Sequence[Any], known_unit: str = "") -> tuple[np.ndarray, str]:
    """Both readings of each value, (n_values, 2), and the column's unit.

    A value in another unit is no number: 5 kg and 300 g must not become 5 and 300.
    """
    read = [read_number(value, known_unit == "k") for value in values]
    units = Counter(unit for _, _, unit in read if unit)
    if "k" in units and "m" in units and not known_unit:
        return read_numbers(values, "k")
    if known_unit in CLOCK_UNITS and units.keys() & CLOCK_UNITS:
        known_unit = ""  # A spreadsheet may have added the seconds, or dropped them.
    unit = known_unit
    if units and not known_unit:
        commonest, count = units.most_common(1)[0]
        unit = "" if is_measure(commonest) and 2 * count <= len(values) else commonest
    pairs = [each[:2] if each[2] in ("", "k", unit) else _NO_NUMBER[:2] for each in read]
    return np.array(pairs, np.float64).reshape(-1, 2), unit


def numbers_in_bulk(text: pl.Expr, sample: Sequence[str], mark: str | None, unit: str) -> pl.Expr:
    """Polars' much faster reading of the simpler numbers in a column. It leaves the others null."""
    if any(value != value.strip() for value in sample):
        text = text.str.strip_chars()
    if mark == ",":
        text = text.str.replace_all(".", "_", literal=True).str.replace(",", ".", literal=True)
    group = "_" if mark == "," else ","
    if unit or any(("." if mark == "," else ",") in value or " " in value for value in sample):
        digits = _WITH_POINT.pattern.replace("(?:,", f"(?:{group}").replace("+,", f"+{group}")
        symbol = re.escape(unit if re.fullmatch(_CURRENCY, unit) else "")
        before, after = ("", "%") if unit == "%" else (f"(?:{symbol})?",) * 2
        form = rf"^[-+]?{before}{digits if mark else '[0-9]+'}\s?{after}$"
        text = pl.when(text.str.contains(form)).then(text.str.replace_all(r"[^-.\d]", ""))
    if unit == "%":
        return (text + "e-2").cast(pl.Float64, strict=False)
    return text.cast(pl.Float64 if mark else pl.Int64, strict=False)
