"""What the words beside a number mean: a currency, a power of ten, or a unit of measure."""

import re
from functools import cache, lru_cache

from nudgenet.parsing import locales

CURRENCY = (
    r"(?:US|AU|CA|NZ|HK|[ACRS])?\$|(?:GH)?[£¥฿\u20a0-\u20bf]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|Rs\.?"
)
ROUGHLY = r"(?i:approx\.?|about|around|circa|ca\.)"
_SAME_CURRENCY = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥"}
_SAME_CURRENCY |= {"INR": "₹", "Rs": "₹", "Rs.": "₹"}
_WITH_CURRENCY = re.compile(rf"({CURRENCY})\s*(.*)|(.*?)\s*({CURRENCY})")

SCALED = "k"  # The unit of plain numbers that are written as 850k or 1.2 million.
POINTS = "percent"  # The unit of a column in which 45% and 45 are the same.
# Two fields are hours and minutes, or minutes and seconds. Either way, 18:30 is 18.5.
CLOCK_UNITS = HOURS, HOURS_WITH_SECONDS, MINUTES = ("h:mm", "h:mm:ss", "m:ss")

_POWERS = {"k": 3, "thousand": 3, "m": 6, "mm": 6, "mn": 6, "million": 6, "b": 9, "bn": 9}
_POWERS |= {"billion": 9, "trillion": 12, "l": 5, "lac": 5, "lakh": 5, "cr": 7, "crore": 7}
_CODES_OR_WORDS = {"all", "bob", "cup", "gel", "mad", "mop", "pen", "rub", "top", "try"}
_MAY_BE_UNITS = ("m", "mm", "b", "l", "L")

# Babel has the names of units, but not their sizes. Pint has both, but takes most of a second to
# load, and finds a unit in nearly any short word. The first name of each is CLDR's.
# fmt: off
_SIZES: dict[str, dict[str, float]] = {
    "mass": {
        "microgram ug mcg": 1e-6, "milligram mg": 1e-3, "gram g gm gr": 1, "kilogram kg kilo": 1e3,
        "tonne t": 1e6, "ounce oz": 28.349523125, "pound lb": 453.59237,
    },
    "length": {
        "nanometer nm": 1e-9, "micrometer um": 1e-6, "millimeter mm": 1e-3, "centimeter cm": 0.01,
        "meter m": 1, "kilometer km": 1e3, "inch in \" ''": 0.0254, "foot feet ft '": 0.3048,
        "yard yd": 0.9144, "mile mi": 1609.344,
    },
    "area": {
        "square-centimeter cm2": 1e-4, "square-meter m2 sqm sqmeter qm": 1, "hectare ha": 1e4,
        "square-kilometer km2 sqkm": 1e6, "square-foot squarefeet ft2 sqft sf": 0.09290304,
        "square-yard sqyd sqyard": 0.83612736, "acre ac": 4046.8564224,
    },
    "volume": {
        "milliliter ml cc cm3": 1e-3, "centiliter cl": 0.01, "deciliter dl": 0.1, "liter l ltr": 1,
        "cubic-meter m3": 1e3, "fluid-ounce floz": 0.0295735295625, "gallon gal": 3.785411784,
    },
    "duration": {
        "nanosecond ns": 1e-9, "microsecond us": 1e-6, "millisecond ms": 1e-3, "second s sec": 1,
        "minute min m": 60, "hour h hr": 3600, "day d": 86_400, "week wk w": 604_800,
        "month mo mth": 2_629_800, "year yr y": 31_557_600,
    },
    "digital": {
        "byte": 1, "kilobyte kb": 1e3, "megabyte mb": 1e6, "gigabyte gb": 1e9, "terabyte tb": 1e12,
        "kibibyte kib": 2**10, "mebibyte mib": 2**20, "gibibyte gib": 2**30,
    },
    "bitrate": {"kbps": 1e3, "mbps": 1e6, "gbps": 1e9},
    "speed": {"kilometer-per-hour km/h kmh kph kmph": 1, "m/s": 3.6, "mph": 1.609344},
    "power": {"watt w": 1, "kilowatt kw": 1e3, "megawatt mw": 1e6, "horsepower hp bhp": 745.69987},
    "energy": {
        "joule j": 1, "kilojoule kj": 1e3, "kilocalorie kcal": 4184, "wh": 3600,
        "kilowatt-hour kwh": 3.6e6, "mwh": 3.6e9,
    },
    "frequency": {"hertz hz": 1, "kilohertz khz": 1e3, "megahertz mhz": 1e6, "gigahertz ghz": 1e9},
    "pressure": {"pascal pa": 1, "hpa mbar": 100, "kpa": 1e3, "bar": 1e5, "psi": 6894.757},
    "electric": {"millivolt mv": 1e-3, "volt v": 1, "kv": 1e3},
    "ratio": {"%": 100, "percent pct": 1, "\N{PER MILLE SIGN}": 0.1},  # 45% is read as 0.45.
}
# fmt: on


def _stem(unit: str) -> str:
    """The same for `sq. ft.` and `sqft`, and for `Inches` and `inch`."""
    word = locales.bare(unit).replace("\N{GREEK SMALL LETTER MU}", "u").replace("-", "")
    return re.sub(r"(?<=...)[ens]+$|(?<=..)s$", "", word)


@cache
def _sizes_by_stem(translated: bool) -> dict[str, dict[str, float]]:
    sizes: dict[str, dict[str, float]] = {}
    for dimension, units in _SIZES.items():
        for english, size in units.items():
            names = english.split()
            for name in locales.unit_names(f"{dimension}-{names[0]}") if translated else names:
                sizes.setdefault(_stem(name), {}).setdefault(dimension, size)
    return sizes


def currency_codes(word: str) -> set[str]:
    """Php is PHP, but Top 10 is not in Tongan money, and a lone r or k is not a symbol."""
    key = word.rstrip(".").lower()
    is_word = key in _CODES_OR_WORDS or len(key) == 1
    return set() if is_word and word != word.upper() else locales.currencies().get(key, set())


@lru_cache(1024)
def sizes_of(unit: str) -> dict[str, float]:
    """Its size in each dimension that it could measure. Each currency is a dimension of its own."""
    if unit in CLOCK_UNITS or re.fullmatch(CURRENCY, unit):
        return {}
    if english := _sizes_by_stem(False).get(_stem(unit)):
        return english
    if len(unit) < 2 and unit.isascii():
        return {}
    money = dict.fromkeys(currency_codes(unit), 1.0)
    return money or _sizes_by_stem(True).get(_stem(unit), {})


@lru_cache(1024)
def factor(unit: str, wanted: str) -> float | None:
    """What takes a number from one unit to another. None if nothing does."""
    if unit in ("", SCALED) or _stem(unit) == _stem(wanted):
        return 1
    if (unit.lower(), wanted.lower()) == ("cr", "dr"):  # A credit, among a ledger's debits.
        return -1
    if unit in CLOCK_UNITS and wanted in CLOCK_UNITS:
        return 60 if (unit, wanted) == (HOURS_WITH_SECONDS, MINUTES) else 1
    if {unit.lower(), wanted.lower()} in ({"m", "y"}, {"m", "w"}):  # Not minutes, in 6M and 1Y.
        unit, wanted = (re.sub("[mM]", "month", each) for each in (unit, wanted))
    sizes = sizes_of(wanted) if wanted not in ("", SCALED) else {}
    shared = [dimension for dimension in sizes if dimension in sizes_of(unit)]
    return sizes_of(unit)[shared[0]] / sizes[shared[0]] if shared else None


@lru_cache(4096)
def is_measure(unit: str) -> bool:
    """Whether a unit is a word such as kg, which might as well be part of a label."""
    return unit not in ("", "%", POINTS, SCALED) and not re.fullmatch(CURRENCY, unit)


@lru_cache(4096)
def is_english(word: str) -> bool:
    """Whether it is known without a look at Babel."""
    is_power = word.lower().removesuffix("s") in _POWERS
    return is_power or not is_measure(word) or _stem(word) in _sizes_by_stem(False)


def is_familiar(unit: str) -> bool:
    """A known unit or currency. One letter is as likely the end of a code, as in 5G or 32W."""
    return not is_measure(unit) or (len(unit) > 1 and bool(sizes_of(unit)))


def _power_of(word: str, is_amount: bool) -> int:
    if word in _MAY_BE_UNITS and not is_amount:
        return 0
    key = locales.bare(word)
    if english := _POWERS.get(key) or (len(key) > 3 and _POWERS.get(key.removesuffix("s"))):
        return english
    could_be = (len(key) > 2 or not key.isascii()) and _stem(word) not in _sizes_by_stem(False)
    return locales.powers().get(key, 0) if could_be else 0


@lru_cache(4096)
def meaning_of(before: str, after: str, wanted: str) -> tuple[int, str]:
    """The power of ten and the unit, from the text around a number in a column of `wanted`."""
    if after == "%" and not before:
        return -2, "%"
    is_alike = after == wanted or (after.isupper() and len(after) == len(wanted) == 1)
    is_alike = is_alike or (after.lower(), wanted.lower()) == ("cr", "dr")  # It is not a crore.
    if is_alike and is_measure(wanted) and not before:
        return 0, after  # Such as K among kelvins, although it could be a power of ten.
    if money := _WITH_CURRENCY.fullmatch(after):
        before, after = before or money[1] or money[4], money[2] or money[3] or ""
    word, _, rest = after.partition(" ")
    is_amount = bool(before) or (wanted not in ("", "%") and not is_measure(wanted))
    power = _power_of(word, is_amount) if word else 0
    unit = f"{_SAME_CURRENCY.get(before, before)} {rest if power else after}".strip()
    return power, unit or (SCALED if power else "")


def unit_note(unit: str) -> str:
    """What to tell someone who must pass a column of this unit as bare numbers."""
    if unit in CLOCK_UNITS:
        return "1:02:30 is 62.5" if unit == MINUTES else "18:30 is 18.5"
    notes = {"": "", "%": "90% is 0.9", POINTS: "90% is 90", SCALED: "850k is 850000"}
    return notes.get(unit, f"in {unit}")
