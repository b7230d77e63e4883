"""A column of text as numbers or as dates, under either of two conventions.

1,234 and 01/02/2024 can each be read in two ways. So every distinct value is read in both, and
those that make sense in only one way vote for it.
"""

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from nudgenet.parsing import dates
from nudgenet.parsing.cells import Categorical, key_of
from nudgenet.parsing.formats import ColumnFormat, Readings
from nudgenet.parsing.markers import DASHES, GAPS_AMONG_VALUES, TRUTHS, folded
from nudgenet.parsing.numbers import is_number, number_if_evident, numbers_in_bulk, read_numbers
from nudgenet.parsing.series import Text, categorical_of, computed
from nudgenet.parsing.units import SCALED, is_measure
from nudgenet.parsing.zones import Offsets

_SAMPLE_ROWS, _SAMPLE_VALUES = 256, 16
NO_FORMAT = ColumnFormat()
_NOTHING = Categorical.of([])


@dataclass(frozen=True, eq=False)
class Notation:
    form: str
    option: str  # The reading option, and the field of `ColumnFormat`, that holds the convention.
    conventions: tuple[Any, Any]
    customs: Mapping[str, Any]  # The convention that usually goes with a unit.
    remedy: str
    gap: Any
    read: Callable[[Sequence[Any], ColumnFormat], Readings]
    if_evident: Callable[[Any, ColumnFormat], np.ndarray | None]
    in_bulk: Callable[[pl.Expr, Sequence[str], Any, str], pl.Expr | None]


NUMBERS = Notation(
    "numbers",
    "decimal",
    (".", ","),
    {"$": ".", "£": ".", "₹": ".", "Rp": ",", "₫": ","},
    "Name the decimal mark with decimal='.' or decimal=',' (--decimal in the command line).",
    np.float64("nan"),
    read_numbers,
    number_if_evident,
    numbers_in_bulk,
)
DATES = Notation(
    "dates",
    "day_first",
    (False, True),
    {".": True},
    "Say which comes first with day_first=True or False (--day-first or --month-first).",
    np.datetime64("NaT", "us"),
    dates.read_dates,
    dates.date_if_evident,
    dates.dates_in_bulk,
)
NOTATIONS = {notation.form: notation for notation in (NUMBERS, DATES)}


class Votes(NamedTuple):
    """How many rows can be read only in the first way, only in the second, and in both."""

    first: float = 0
    second: float = 0
    ambiguous: float = 0

    @classmethod
    def of(cls, pairs: np.ndarray, counts: np.ndarray) -> "Votes":
        if not len(pairs):
            return cls()
        not_first, not_second = np.isnan(pairs).T
        masks = not_second > not_first, not_first > not_second, _is_ambiguous(pairs)
        return cls(*(float(counts[mask].sum()) for mask in masks))

    def plus(self, other: "Votes") -> "Votes":
        return Votes(*map(sum, zip(self, other, strict=True)))

    def winner(self, notation: Notation, beyond_doubt: bool = False) -> Any:
        """The convention of nearly all the votes. Beyond doubt, they are more than a few cells."""
        most = max(self.first, self.second)
        if most <= 0.9 * (self.first + self.second):
            return None
        if beyond_doubt and (most < 2 or 5 * most < sum(self)):
            return None
        return notation.conventions[self.second > self.first]


def _is_ambiguous(pairs: np.ndarray) -> np.ndarray:
    return (pairs[:, 0] < pairs[:, 1]) | (pairs[:, 0] > pairs[:, 1])


def sample_of(text: Text, missing: Sequence[str] = ()) -> list[Any]:
    """A few of a column's distinct values, none of them a gap."""
    if isinstance(text, Categorical):
        values = text.values
    else:
        # `drop_nulls` and `gather_every` each cost a query, which a wide table feels.
        present = text.drop_nulls() if text.has_nulls() else text
        rows = np.arange(0, len(present), len(present) // _SAMPLE_ROWS + 1)
        values = list(dict.fromkeys(present[rows].to_list()))
    return [
        value
        for value in values[:: len(values) // _SAMPLE_VALUES + 1]
        if folded(value) not in GAPS_AMONG_VALUES and str(value).strip() not in missing
    ]


def likely_notation(sample: Sequence[Any], among: Iterable[Notation]) -> Notation | None:
    """The one in which the most of the sample can be read, if that is a fair share."""
    with_digits = [value for value in sample if any(map(str.isdigit, str(value)[:20]))]
    best, most = None, max(len(sample) / 3, 1) - 0.6
    for notation in among if len(with_digits) > most else ():
        pairs, unit, in_other_unit, *_ = notation.read(with_digits, NO_FORMAT)
        # 10.03.04 and Q1 2024 are numbers only where their column does worse as dates.
        count = np.sum(~np.isnan(pairs).all(axis=1)) + len(in_other_unit)
        count -= (notation is NUMBERS and is_measure(unit)) / 2
        if count > most:
            best, most = notation, count
        if count == len(sample):
            break
    return best


@functools.lru_cache(256)
def read_markers(missing: tuple[str, ...], notation: Notation) -> list[Any]:
    """In both conventions: users type a marker as their file has it, or as Python does."""
    if notation is NUMBERS:  # The marker <5 or A1 says nothing of the number 5 or 1.
        missing = tuple(
            each for each in missing if is_number(each) or re.match(r"-?\d[^+]*$", each)
        )
    readings = np.ravel([notation.read([marker], NO_FORMAT).pairs for marker in missing])
    return list(np.unique(readings[~np.isnan(readings)]))


class Parsed:
    """Both readings of a column. Polars reads the simple cells of a long one, and Python the rest.

    rest: the cells left to Python
    readings, is_unparsed: for each distinct value of those
    """

    _zoned: pl.Series | None  # The text, if Polars read it as moments with zones.

    def __init__(
        self,
        text: Text,
        notation: Notation,
        known: ColumnFormat = NO_FORMAT,
        sample: list[Any] | None = None,
    ) -> None:
        self.text, self.notation, self.known = text, notation, known
        self.sample = sample_of(text, known.missing) if sample is None else sample
        if isinstance(text, Categorical) or not self._read_in_bulk(text):
            self.read_without_bulk()

    def _read_rest(self, rest: Categorical, known: ColumnFormat) -> None:
        values = rest.values
        if known.missing:
            values = ["" if str(value).strip() in known.missing else value for value in values]
        self.rest, self.readings = rest, self.notation.read(values, known)
        self.unit, pairs = self.readings.unit, self.readings.pairs
        self.is_unparsed = np.isnan(pairs).all(axis=1)
        for index in np.flatnonzero(self.is_unparsed).tolist():
            word = folded(values[index])
            self.is_unparsed[index] = word not in GAPS_AMONG_VALUES
            if known.dash_is_zero and word in DASHES:
                pairs[index] = 0
        self.votes = Votes.of(pairs, rest.counts())

    def read_without_bulk(self) -> None:
        self._bulk: np.ndarray | None = None
        self.bulk_convention, self._zoned, self._rest_rows = None, None, np.arange(0)
        self._read_rest(categorical_of(self.text), self.known)

    def _read_in_bulk(self, text: pl.Series) -> bool:
        """As a sample suggests. False if it suggests nothing, or if the other cells belie it."""
        notation, sample = self.notation, self.sample
        pairs, unit, *_ = notation.read(sample, self.known)
        votes = Votes.of(pairs, np.ones(len(sample)))
        convention = votes.winner(notation, beyond_doubt=votes.ambiguous > 0)
        reader = notation.in_bulk(pl.first(), sample, convention, unit) if sample else None
        if reader is None:
            return False
        bulk = computed(text, reader)
        self._bulk, self.bulk_convention = bulk.to_numpy(), convention
        self._zoned = text if getattr(bulk.dtype, "time_zone", None) else None
        self._rest_rows = np.arange(0)
        if bulk.null_count() > text.null_count():
            self._rest_rows = (bulk.is_null() & text.is_not_null()).arg_true().to_numpy()
        rest = categorical_of(text.gather(self._rest_rows)) if self._rest_rows.size else _NOTHING
        self._read_rest(rest, self.known if self.known.is_bare else replace(self.known, unit=unit))
        against = 0 if convention is None else self.votes[convention == notation.conventions[0]]
        has_other_unit = notation is NUMBERS and self.unit != unit and not self.known.is_bare
        if 20 * against > len(text) or has_other_unit:
            return False
        self.unit = unit
        if convention is not None:  # The rows that Polars read vote as the sample did.
            self.votes = self.votes.plus(Votes(*(n * bulk.count() / len(sample) for n in votes)))
        return True

    def read_leniently(self) -> None:
        """The column's kind is known, so yes may be 1, and 45322 a spreadsheet's date."""
        if not (unparsed := np.flatnonzero(self.is_unparsed)).size:
            return
        values = [self.rest.values[index] for index in unparsed]
        if self.notation is NUMBERS:
            read = np.array([TRUTHS.get(folded(value), np.nan) for value in values], np.float64)
        else:
            plain = [value if is_number(str(value)) else None for value in values]
            numbers = np.fmin(*read_numbers(plain, NO_FORMAT).pairs.T)
            read = dates.dates_from_numbers(numbers)
            self.readings.offsets[unparsed] = dates.offsets_of_numbers(numbers)
        self.readings.pairs[unparsed], self.is_unparsed[unparsed] = read[:, None], np.isnan(read)

    def is_ambiguous(self) -> np.ndarray:
        return _is_ambiguous(self.readings.pairs)

    def is_against(self, convention: Any) -> np.ndarray:
        """Which values can only be read in the other way."""
        is_gap = np.isnan(self.readings.pairs)
        return is_gap[:, int(convention == self.notation.conventions[1])] & ~is_gap.all(axis=1)

    def per_value(self, convention: Any) -> np.ndarray:
        """A value that can only be read in the other way is read in that way."""
        place = int(convention == self.notation.conventions[1])
        chosen, other = self.readings.pairs[:, place], self.readings.pairs[:, 1 - place]
        return np.where(np.isnan(chosen), other, chosen)

    def _per_row(self, per_value: np.ndarray, gap: Any, bulk: Any) -> np.ndarray:
        rest = self.rest.per_row(per_value, gap, per_value.dtype)
        if self._bulk is None or not len(rest):
            return rest if self._bulk is None else bulk
        merged = bulk.astype(rest.dtype)
        merged[self._rest_rows] = rest
        return merged

    def cells(self, convention: Any) -> np.ndarray:
        return self._per_row(self.per_value(convention), self.notation.gap, self._bulk)

    def offsets(self) -> Offsets | None:
        """Of dates, if any has a zone."""
        if self._zoned is not None:
            bulk = dates.offsets_in_bulk(self._zoned)
        elif np.isnan(self.readings.offsets).all():
            return None
        else:
            bulk = np.full(len(self.text), np.nan)
        return Offsets(self._per_row(self.readings.offsets, np.nan, bulk))

    @property
    def reading(self) -> str:
        """What its cells are read as, for a message."""
        names_unit = self.readings.in_other_unit and self.unit not in ("", SCALED)
        return f"numbers in {self.unit}" if names_unit else self.notation.form

    def unparsed_values(self) -> tuple[str, ...]:
        return tuple(key_of(self.rest.values[index]) for index in np.flatnonzero(self.is_unparsed))

    def count(self, values: Any) -> int:
        """The rows that hold some of the values of `rest`, given as a mask or as a list."""
        return int(self.rest.counts()[values].sum())

    def example(self, values: Any) -> str:
        """The first of those, and its row, for a message."""
        is_chosen = np.zeros(len(self.rest.values), bool)
        is_chosen[values] = True
        place = self.rest.per_row(is_chosen, False, bool).argmax()
        row = place if self._bulk is None else self._rest_rows[place]
        return f"{str(self.rest.values[self.rest.codes[place]])[:40]!r} in row {row + 1:,}"
