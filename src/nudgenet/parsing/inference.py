"""Deciding in training whether a column's text is numbers, dates or labels, and in what format."""

import math
import re
from collections.abc import Iterator
from datetime import date
from typing import Any

import numpy as np
from msgspec.structs import replace

from nudgenet.parsing import units
from nudgenet.parsing.cells import Categorical
from nudgenet.parsing.dates import first_year_for, short_years
from nudgenet.parsing.formats import ColumnFormat
from nudgenet.parsing.labels import is_codes
from nudgenet.parsing.notation import DATES, NOTATIONS, NUMBERS, Parsed, likely_notation
from nudgenet.parsing.series import Text
from nudgenet.phrasing import count_of

_FEW_VALUES = 10  # So few distinct numbers may as well be labels.
_MANY_VALUES, _FEW_WORDS = 50, 3  # So many numbers outweigh so few words, in however many rows.
_MAY_BE_KELVINS = r"(?:[2-9]\d\d|\d{4})(?:\.\d+)?K"
# An amount in brackets, or padded on both sides.
_ACCOUNTING = re.compile(r"\D*\(\D{0,4}[\d.,' ]+\D{0,4}\)\D*|\s.{0,30}\d(?:[.,]\d\d|,\d{3})\D*\s")
# What is plainly a date or an amount, though it cannot be read: 17 tháng 3, 2022, or $40k - $60k.
_DAY, _YEAR, _WORD = r"(?:[0-2]?\d|3[01])", r"(?:19|20)\d\d", r"[^\d ]{1,14}"
_AMOUNT = rf"(?:{units.CURRENCY})? ?\d[\d.,]*"
_RESEMBLANCES = {
    "dates": rf"(?:{_WORD} )?{_DAY}\.? (?:{_WORD} ){{1,3}}(?:\d\d?,? )?{_YEAR}\b.{{0,20}}"
    rf"|{_YEAR}\.? (?:{_WORD} ){{1,2}}{_DAY}(?: ?\D{{1,3}})?"
    rf"|(?:{_YEAR}[-/.]\d\d[-/.]\d\d|\d\d[-/.]\d\d[-/.]{_YEAR})[ T]\d\d?:\d\d ?\S{{1,34}}(?: \S+)?",
    "numbers": rf"(?=.*(?:{units.CURRENCY}))"
    rf"{_AMOUNT}\D? ?(?:-|\N{{EN DASH}}|to) ?{_AMOUNT}\D{{0,16}}"
    r"|\d+(?:\.\d+)? ?[a-z]{2,5} \d+(?:\.\d+)? ?[a-z]{2,5}|\d+° ?\d+['\u2032].{0,12}",
}


def parse_if_likely(text: Text, sample: list[Any], declared: ColumnFormat) -> Parsed | None:
    """A sample spares most columns of labels the work."""
    if not any(re.search(r"\d|inf", str(value)[:20]) for value in sample):
        return None
    among = (each for each in NOTATIONS.values() if not is_codes(text, sample, each.form))
    notation = likely_notation(sample, among)
    return Parsed(text, notation, declared, sample) if notation else None


def _count_read(parsed: Parsed) -> tuple[int, int]:
    """How many rows could be read, and how many distinct values they hold."""
    cells = parsed.cells(None)
    read = cells[~np.isnan(cells)]
    return len(read), len(np.unique(read[:: len(read) // 10_000 + 1]))


def is_convincing(parsed: Parsed) -> bool:
    """Whether it holds values, perhaps with some words among them, rather than labels."""
    is_measure = parsed.notation is NUMBERS and units.is_measure(parsed.unit)
    if not (is_measure or parsed.readings.bounds or parsed.is_unparsed.any()):
        return True
    n_unparsed, (n_read, n_distinct) = parsed.count(parsed.is_unparsed), _count_read(parsed)
    if n_distinct <= _FEW_VALUES:
        if parsed.readings.bounds or n_unparsed > min(n_read / 4, max(2, n_read / 100)):
            return False
        is_converted = bool(parsed.readings.converted)
        return not is_measure or (
            n_distinct > 2 and (is_converted or units.is_familiar(parsed.unit))
        )
    # Words such as "on request" leave the numbers what they are. Codes among them do not.
    unparsed = parsed.unparsed_values()
    if len(unparsed) <= _FEW_WORDS:
        return n_unparsed <= n_read or n_distinct > _MANY_VALUES
    are_words = not any(re.search(r"\d", each) for each in unparsed)
    return n_unparsed <= (n_read if are_words else n_read / 5)


def is_mostly_values(parsed: Parsed) -> bool:
    """Whether it would be a surprise to have it taken for labels."""
    n_read, n_distinct = _count_read(parsed)
    n_other = parsed.count(list(parsed.readings.in_other_unit))
    n_words = parsed.count(parsed.is_unparsed) - n_other
    if n_distinct <= _FEW_VALUES or n_read + n_other <= n_words:
        return False
    return parsed.notation is DATES or n_other > 0 or units.is_familiar(parsed.unit)


def resemblance(labels: Categorical, sample: list[Any]) -> str:
    """The form that a column of many labels seems to be meant as, if any."""
    for form, pattern in _RESEMBLANCES.items() if len(labels.values) > _MANY_VALUES else ():
        alike = [each for each in sample if re.fullmatch(pattern, str(each).strip()[:100])]
        if len(alike) > 0.7 * len(sample):
            return form
    return ""


def magnitude_of(numbers: Any) -> int:
    """The power of ten that the larger numbers do not pass. It tells what 45% or 2m would mean."""
    sizes = np.abs(numbers[:: len(numbers) // 2000 + 1])
    sizes = np.sort(sizes[np.isfinite(sizes) & (sizes > 0)])
    return max(math.ceil(math.log10(sizes[len(sizes) * 9 // 10])), 0) if len(sizes) else 0


def _all_match(pattern: str, parsed: Parsed) -> bool:
    return all(re.fullmatch(pattern, str(value).strip()) for value in parsed.sample)


def refined(parsed: Parsed) -> Parsed:
    """Read again if the whole column shows another century, kelvins, or dashes that are zeros."""
    known, values = parsed.known, parsed.rest.values
    if parsed.notation is DATES:
        if (years := short_years(values, parsed.readings.pairs)).size:
            known = replace(known, first_year=first_year_for(years))
    elif parsed.unit == units.SCALED and _all_match(r".+\sK", parsed):
        known = replace(known, unit="K")
    elif any(_ACCOUNTING.fullmatch(str(v)) for v in parsed.sample + values[:1000]):
        known = replace(known, dash_is_zero=not np.any(parsed.cells(None) == 0))
    return parsed if known == parsed.known else Parsed(parsed.text, parsed.notation, known)


def guesses(parsed: Parsed) -> Iterator[tuple[str, str, str]]:
    """Where the text has a second sensible reading: the cause, what was done, and the remedy."""
    values, pairs = parsed.rest.values, parsed.readings.pairs
    if parsed.notation is DATES:
        years, now = short_years(values, pairs), date.today().year
        # Birthdays and maturities look alike.
        if years.size and (years[-1] > now + 10 or (years[0] <= now - 100 and years[-1] < 1970)):
            found = f"has years of two digits, which were read as {years[0]} to {years[-1]}."
            yield "century", found, "If that is the wrong century, write the years in full."
        return
    if bounds := list(parsed.readings.bounds):
        found = (
            f"holds {count_of(parsed.count(bounds), 'limit')}, such as {parsed.example(bounds)}."
        )
        remedy = "To use other values, write those, or declare the limits with missing."
        yield "limits", f"{found} Each counts as the number that it names.", remedy
    if parsed.unit == "K":
        yield "unit", "has its K read as kelvins, so 300 K is 300.", "For thousands, write 300k."
    elif parsed.unit == units.SCALED and _all_match(_MAY_BE_KELVINS, parsed):
        yield "unit", "has its K read as thousands, so 300K is 300,000.", "For kelvins, drop the K."
