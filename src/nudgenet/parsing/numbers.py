"""Numbers as people write them: 1.234,5 and $45m, (300) and 90%, 1607 sq ft and 1h 30m.

Babel's `parse_decimal` must be told the locale, and takes no units, so the grammar is our own.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nudgenet.parsing import units
from nudgenet.parsing.formats import ColumnFormat, Readings
from nudgenet.parsing.units import CURRENCY, ROUGHLY, factor, is_english, is_familiar, is_measure

UNRECORDED = -1  # The magnitude of a column in a model of format 1.
_LONGEST = 400  # Room for any float in full.
_PLAIN = re.compile(r"-?(?:\d+|\d+\.(?:\d\d?|\d{4,})|inf|infinity)", re.ASCII | re.IGNORECASE)
_NUMBER = re.compile(
    rf"""
    (?P<bound>[<>≤≥~≈]=?|{ROUGHLY})?\ ? (?P<sign>[-+(]?)\ ?
    (?P<before>{CURRENCY}|[^\W\d_]{{1,8}}(?:\ ?[$¥]|/?[.:]?))?\ ? (?P<late_sign>[-+(]?)
    (?P<digits>[.,]?\d(?:[\d.,'\ ]*\d)?(?:\.(?!-))?) (?:[eE](?P<exponent>[-+]?\d{{1,3}}))?
    (?:[.,/]-)? (?P<or_more>\+)? (?P<early_close>\)?)\ ?
    (?P<after>
        (?:/|out\ of\ )(?:5|10|20|100)                                    # A rating
        | (?![-.:\ ]) (?:[^\d()+,;]|(?<=[^\W\d]|\^)[23]|100\ ?km){{1,24}}?  # Words, as in kWh/m2
    )?
    \ ?(?P<close>[-)]?)
    """,
    re.VERBOSE,
)
# Thousands come in threes, or in twos as in India.
_WITH_POINT = re.compile(
    r"(?:\d*|[1-9]\d{0,2}(?:(?:,\d{3})+|(?:'\d{3})+|(?: \d{3})+|(?:,\d\d)+,\d{3}))(?:\.\d*)?"
)
_SWAP_MARKS, _UNGROUPED = str.maketrans(".,", ",."), str.maketrans("", "", ", '")
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2019\u2032\u201d\u03bc\u2044", "--''\"u/")
_CLOCK = re.compile(
    r"(\d{1,5})(?::|(?<=[01]\d|2[0-3])\.(?=\d\d\.\d\d$))([0-5]\d(?:\.\d+$)??)"
    r"(?:(?::|(?<=\.\d\d)\.)([0-5]\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)?",
    re.IGNORECASE,
)
_TERM = r"(\d+(?:\.\d+)?) ?([^\W\d]+\.?|['\"]+),? ?"
_SUM = re.compile(f"(?:{_TERM}){{2,4}}")
# Other denominators are more likely ratings or dates, as in 7/10 and 3/12.
_FRACTION = re.compile(r"(?<![\d./-])(-?)(?:(\d+)[ -])?([1-9]\d?)/([2348]|16|32|64)(?![\d./])")
_VULGAR = re.compile(r"(?<=\d)(?=[¼-¾⅐-⅞])")
_REMARK = re.compile(r" ?(?:(?:±|\+/-) ?[\d.,]+|(?<=\S) \((?:est|approx|ca|prov)\w*\.?\))")
_TIMES_TEN = re.compile(r" ?[x\u00d7*] ?10\^")
_WORD = re.compile(r"[^\W\d]+")
_CODE_END = re.compile(r"\d[A-Za-z]{1,2}$")
_ZERO_AMOUNT = re.compile(rf"(?:{CURRENCY}) ?-|- ?(?:{CURRENCY})")


class Quantity(NamedTuple):
    with_point: float = math.nan  # Its value if the decimal mark is a point.
    with_comma: float = math.nan
    unit: str = ""
    is_bound: bool = False

    @property
    def size(self) -> float:
        return abs(self.with_comma if math.isnan(self.with_point) else self.with_point)


def _with_point(digits: str, sign: str, power: int) -> float:
    if not _WITH_POINT.fullmatch(digits):
        return math.nan
    return float(f"{sign}{digits.translate(_UNGROUPED)}e{power}")


def _read_amount(text: str, wanted: str) -> Quantity | None:
    if not (match := _NUMBER.fullmatch(text)):
        return None
    part = match.groupdict("")
    signs = part["sign"] + part["late_sign"] + part["early_close"] + part["close"]
    if signs not in ("", "+", "-", "()") or part["before"] == units.SCALED:
        return None
    power, unit = units.meaning_of(part["before"], part["after"].strip(), wanted)
    power, sign = power + int(part["exponent"] or 0), "-" if signs in ("-", "()") else ""
    with_point = _with_point(part["digits"], sign, power)
    with_comma = _with_point(part["digits"].translate(_SWAP_MARKS), sign, power)
    if math.isnan(with_point) and math.isnan(with_comma):
        return None
    return Quantity(with_point, with_comma, unit, bool(part["bound"] or part["or_more"]))


def _read_clock(text: str) -> Quantity | None:
    """A time of day or a duration, in the unit of its first field."""
    if not (match := _CLOCK.fullmatch(text)):
        return None
    first, second, third, half = match.groups("")
    whole = int(first) % 12 + 12 * (half.lower() == "p") if half else int(first)
    number = whole + float(second) / 60 + float(third or 0) / 3600
    return Quantity(number, number, units.HOURS_WITH_SECONDS if third else units.HOURS)


def _read_sum(text: str) -> Quantity | None:
    """Such as 1h 30m, 5'11" or 2 days 03:00:00, in its first unit."""
    if ":" in text:
        text = re.sub(r" (\d\d?):(\d\d):([\d.]+)$", r" \1h\2min\3s", text)
    if not _SUM.fullmatch(text):
        return None
    terms = re.findall(_TERM, text)
    unit = terms[0][1]
    factors = [factor(own, unit) or math.nan for _, own in terms]
    number = sum(float(digits) * each for (digits, _), each in zip(terms, factors, strict=True))
    return Quantity(number, number, unit) if factors[1] < 1 and number == number else None


def _read_plainly(text: str, wanted: str) -> Quantity | None:
    return _read_clock(text) or _read_sum(text) or _read_amount(text, wanted)


def _as_decimal(fraction: re.Match[str]) -> str:
    sign, whole, above, below = fraction.groups("")
    part = int(above) / int(below)
    return f"{sign}{int(whole or 0) + part:.12f}" if part < 1 else fraction[0]


def _read_reworded(text: str, wanted: str) -> Quantity | None:
    """Such as 1 1/2 in, 4.2 x 10^3, or 12 ± 2."""
    plain = _TIMES_TEN.sub("e", _REMARK.sub("", text))
    decimal, n_fractions = _FRACTION.subn(_as_decimal, plain)
    read = None if decimal == text else _read_plainly(decimal, wanted)
    # A fraction says nothing of the column's decimal mark.
    return read._replace(with_comma=read.with_point) if read and n_fractions else read


def _read_quantity(value: Any, wanted: str = "") -> Quantity | None:
    """`wanted` is the column's unit, which tells whether m is metres or millions."""
    if not isinstance(value, str):
        return Quantity(value, value) if isinstance(value, int | float) else None
    if _PLAIN.fullmatch(value):
        number = float(value)
        return Quantity(number, math.nan if "." in value else number)
    if len(value) > _LONGEST:
        return None
    if not value.isascii():
        value = unicodedata.normalize("NFKC", _VULGAR.sub(" ", value)).translate(_TYPOGRAPHY)
    text = " ".join(value.split())
    if text[:2] == "PT" and re.fullmatch(r"PT(?:[\d.]+[HMS])+", text):  # An ISO 8601 duration.
        text = text[2:].lower().replace("m", "min")
    elif _ZERO_AMOUNT.fullmatch(text):
        text = text.replace("-", "0")
    return _read_plainly(text, wanted) or _read_reworded(text, wanted)


def read_number(value: Any) -> Quantity:
    """One cell without its column. It is NaN unless any words in it are well-known units."""
    if isinstance(value, str) and _WORD.search(value):
        words = _WORD.findall(re.sub(CURRENCY, "", value[:_LONGEST]))
        if not all(word.lower() in ("e", "inf", "infinity") or is_english(word) for word in words):
            return Quantity()
    return _read_quantity(value) or Quantity()


def is_number(text: str) -> bool:
    """Whether it is a number or an amount of money, which no name or label would be."""
    read = read_number(text)
    return not (math.isnan(read.size) or read.is_bound or is_measure(read.unit))


def has_familiar_unit(value: Any) -> bool:
    return is_familiar((_read_quantity(value) or Quantity()).unit)


def number_if_evident(value: Any, known: ColumnFormat) -> np.ndarray | None:
    """One cell, unless it needs a convention or a conversion."""
    with_point, with_comma, unit, _ = _read_quantity(value, known.unit) or Quantity()
    is_as_trained = unit in ("", known.unit) or (known.is_bare and re.fullmatch(CURRENCY, unit))
    is_evident = with_point == with_comma or (math.isnan(with_comma) > math.isnan(with_point))
    return np.array([with_point], np.float64) if is_as_trained and is_evident else None


def _choose_unit(read: Sequence[Quantity]) -> str:
    """The commonest, unless it is a word beside a few numbers that are unlike the others."""
    counts = Counter(each.unit for each in read if each.unit)
    if not counts:
        return ""

    def sizes(*among: str) -> list[float]:
        return [each.size for each in read if each.unit in among]

    plain = units.SCALED if counts.pop(units.SCALED, 0) else ""
    if not counts or (plain and all(unit in ("m", "mm", "b", "L") for unit in counts)):
        return plain
    unit = counts.most_common(1)[0][0]
    if unit.lower() == "dr":  # Beside debits, Cr is a credit and not a crore.
        return unit
    own, bare = sizes(unit), sizes("", units.SCALED)
    if units.HOURS in counts and units.HOURS_WITH_SECONDS in counts:
        is_minutes = median(sizes(units.HOURS)) > max(sizes(units.HOURS_WITH_SECONDS))
        return units.MINUTES if is_minutes else unit
    if unit == "%" and bare and median(bare) > max(1, 10 * median(own)):
        return units.POINTS
    if is_measure(unit) and counts.total() <= len(bare):
        return unit if min(bare) <= median(own) <= max(bare) and is_familiar(unit) else plain
    return unit


def _as_bare(values: Sequence[Any], magnitude: int) -> Readings:
    """For a column that was trained with no unit. Each value is read as if it stood alone."""
    pairs, dressed, bounds, found = np.full((len(values), 2), np.nan), [], [], set()
    # Where training's numbers were in the hundreds of thousands, 1.2m is 1.2 million.
    is_large = magnitude > 5
    if magnitude == UNRECORDED:
        is_large = _choose_unit(list(filter(None, map(_read_quantity, values)))) == units.SCALED
    for index, value in enumerate(values):
        each = _read_quantity(value, units.SCALED * is_large)
        if not each or (
            is_measure(each.unit) and _CODE_END.search(value) and not units.sizes_of(each.unit)
        ):
            continue
        pairs[index] = each[:2]
        if each.unit == "%" and magnitude > 0:
            pairs[index] = [float(f"{100 * number:.14g}") for number in each[:2]]
        # Percentages that reached into the tens cannot have been fractions.
        if is_measure(each.unit) or (each.unit == "%" and magnitude != 2):
            dressed.append(index)
        bounds += [index] * each.is_bound
        found.add(each.unit)
    currencies = [unit for unit in found if re.fullmatch(CURRENCY, unit)]
    unit = currencies[0] if len(currencies) == 1 else ""  # It may tell the decimal mark.
    return Readings(pairs, unit, (), tuple(dressed), tuple(bounds))


def read_numbers(values: Sequence[Any], known: ColumnFormat) -> Readings:
    """In the known unit, or else in the one that suits them. 5 kg and 300 g are 5 and 0.3."""
    unit = known.unit
    if all(type(value) is str and _PLAIN.fullmatch(value) for value in values):  # The usual case.
        plain = [(float(value), math.nan if "." in value else float(value)) for value in values]
        return Readings(np.array(plain).reshape(-1, 2), unit)
    if known.magnitude is not None:
        return _as_bare(values, known.magnitude)
    read = {i: each for i, value in enumerate(values) if (each := _read_quantity(value, unit))}
    if not unit and (unit := _choose_unit(list(read.values()))):
        for index in [i for i, each in read.items() if each.unit not in ("", unit)]:
            read[index] = _read_quantity(values[index], unit) or read[index]
    pairs = [(math.nan, math.nan)] * len(values)
    others, converted = [], []
    for index, each in read.items():
        if (times := factor(each.unit, unit)) is None:
            others.append(index)
        elif times == 1:
            pairs[index] = each[:2]
        else:
            # Rounded, so that 900 g is the same number as 0.9 kg.
            pairs[index] = float(f"{each[0] * times:.14g}"), float(f"{each[1] * times:.14g}")
            converted.append(index)
    # A few words may be units. Many are streets, and 12A or 2nd is a label.
    are_few = len({read[index].unit for index in others}) <= 2
    in_other_unit = tuple(
        index
        for index in others
        if (are_few and not _CODE_END.search(values[index])) or is_familiar(read[index].unit)
    )
    bounds = tuple(index for index, each in read.items() if each.is_bound)
    array = np.array(pairs, np.float64).reshape(-1, 2)
    return Readings(array, unit, in_other_unit, tuple(converted), bounds)


def numbers_in_bulk(text: pl.Expr, sample: Sequence[str], mark: str | None, unit: str) -> pl.Expr:
    """Polars' much faster reading of the simpler numbers in a column. It leaves the others null."""
    if any(value != value.strip() for value in sample):
        text = text.str.strip_chars()
    if unit == "%":
        text = pl.when(text.str.ends_with("%")).then(text.str.strip_suffix("%"))
    elif unit not in ("", units.SCALED):
        text = text.str.strip_prefix(unit).str.strip_suffix(unit)
    if unit:
        text = text.str.strip_chars()
    if mark == ",":
        text = text.str.replace_all(".", "_", literal=True).str.replace(",", ".", literal=True)
    if mark and any(("." if mark == "," else ",") in value or " " in value for value in sample):
        group = "_" if mark == "," else ","
        digits = _WITH_POINT.pattern.replace("(?:,", f"(?:{group}").replace("+,", f"+{group}")
        is_grouped = text.str.contains(f"^[-+]?{digits}$")
        text = pl.when(is_grouped).then(text.str.replace_all("[_,' ]", ""))
    if unit == "%":
        if not mark:
            text = text.cast(pl.Int64, strict=False).cast(pl.String)
        return (text + "e-2").cast(pl.Float64, strict=False)
    return text.cast(pl.Float64 if mark else pl.Int64, strict=False)
