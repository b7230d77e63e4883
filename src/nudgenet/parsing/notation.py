"""A column of text as numbers or as dates, under either of two conventions.

1,234 and 01/02/2024 can each be read in two ways. So every distinct value is read in both, and
those that make sense in only one way show which way the column is written.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nudgenet.parsing.cells import Categorical
from nudgenet.parsing.dates import dates_from_numbers, dates_in_bulk, read_dates
from nudgenet.parsing.markers import GAPS_AMONG_VALUES, TRUTHS, folded
from nudgenet.parsing.numbers import CLOCK_UNITS, numbers_in_bulk, read_numbers
from nudgenet.parsing.series import categorical_of, computed

_SAMPLE_ROWS, _SAMPLE_VALUES = 256, 16
_OVERWHELMING = 0.9


@dataclass(frozen=True, eq=False)
class Notation:
    form: str
    option: str  # The reading option, and the field of `ColumnFormat`, that holds the convention.
    conventions: tuple[Any, Any]
    hints: Mapping[str, Any]  # The convention that usually goes with a unit.
    remedy: str
    gap: Any
    read: Callable[[Sequence[Any], str], tuple[np.ndarray, str]]
    in_bulk: Callable[[pl.Expr, Sequence[str], Any, str], pl.Expr | None]


NUMBERS = Notation(
    "numbers",
    "decimal",
    (".", ","),
    {"$": ".", "£": "."},
    "Name the decimal mark with decimal='.' or decimal=',' (--decimal in the command line).",
    np.float64("nan"),
    read_numbers,
    numbers_in_bulk,
)
DATES = Notation(
    "dates",
    "day_first",
    (False, True),
    {".": True},
    "Say which comes first with day_first=True or False (--day-first or --month-first).",
    np.datetime64("NaT", "us"),
    read_dates,
    dates_in_bulk,
)
NOTATIONS = {notation.form: notation for notation in (NUMBERS, DATES)}


def sample_of(text: Categorical | pl.Series, missing: Sequence[str] = ()) -> list[Any]:
    """A few of a column's distinct values, none of them a gap."""
    if isinstance(text, Categorical):
        values = text.values
    else:
        present = text.drop_nulls()
        values = list(dict.fromkeys(present.gather_every(len(present) // _SAMPLE_ROWS + 1)))
    values = values[:: len(values) // _SAMPLE_VALUES + 1]
    return [
        value
        for value in values
        if folded(value) not in GAPS_AMONG_VALUES and str(value).strip() not in missing
    ]


def likely_notation(sample: Sequence[Any]) -> Notation | None:
    """The one in which a fair share of the sample can be read."""
    with_digits = [value for value in sample if any(map(str.isdigit, str(value)[:20]))]
    if not with_digits or 3 * len(with_digits) < len(sample):
        return None
    counts = {}
    for notation in NOTATIONS.values():
        readings, unit = notation.read(with_digits, "")
        # 10.03.04 is a time of day only where its column does worse as dates.
        counts[notation] = np.sum(~np.isnan(readings).all(axis=1)) - (unit in CLOCK_UNITS) / 2
        if counts[notation] == len(sample):
            break
    best = max(counts, key=counts.__getitem__)
    return best if 3 * counts[best] >= len(sample) else None


def read_if_evident(
    text: Categorical | pl.Series, notation: Notation, unit: str
) -> np.ndarray | None:
    """A lone cell with only one reading, which needs none of the slower work of `Parsed`."""
    if not isinstance(text, Categorical) or len(text) != 1 or text.codes[0] != 0:
        return None
    readings = notation.read(text.values[:1], unit)[0][0]
    first, second = readings
    return readings[:1] if first == second or (first == first and second != second) else None


@functools.lru_cache(256)
def read_markers(missing: tuple[str, ...], notation: Notation) -> list[Any]:
    """In both conventions: users type a marker as their file has it, or as Python does."""
    readings = np.ravel([notation.read([marker], "")[0] for marker in missing])
    return list(np.unique(readings[~np.isnan(readings)]))


def _votes(readings: np.ndarray) -> tuple[int, int]:
    """How many values can be read only in the first way, and how many only in the second."""
    not_first, not_second = np.isnan(readings).T
    return int(np.sum(not_second > not_first)), int(np.sum(not_first > not_second))


def _winner(votes: tuple[int, int], notation: Notation) -> Any:
    is_clear = max(votes) > _OVERWHELMING * sum(votes)
    return notation.conventions[votes.index(max(votes))] if is_clear else None


class Parsed:
    """`words` are the cells left to Python: all of them, but for those that Polars could read."""

    def __init__(
        self,
        text: Categorical | pl.Series,
        notation: Notation,
        missing: Sequence[str] = (),
        unit: str = "",
    ) -> None:
        self.notation = notation
        self._bulk: np.ndarray | None = None
        self.shown, self.unit = None, unit
        self.words = text if isinstance(text, Categorical) else self._read_bulk(text, missing)
        values = self.words.values
        self._readings, own_unit = notation.read(values, self.unit)
        self.unit = own_unit if values else self.unit
        self.is_stray = np.isnan(self._readings).all(axis=1)
        for index in np.flatnonzero(self.is_stray).tolist():
            self.is_stray[index] = folded(values[index]) not in GAPS_AMONG_VALUES
        if missing:
            is_marker = np.array([str(value).strip() in missing for value in values], bool)
            self._readings[is_marker], self.is_stray[is_marker] = notation.gap, False
        votes = _votes(self._readings)
        self.is_mixed = all(votes)
        if self.shown is None:
            self.shown = _winner(votes, notation)

    def _read_bulk(self, text: pl.Series, missing: Sequence[str]) -> Categorical:
        sample = sample_of(text, missing)
        readings, self.unit = self.notation.read(sample, self.unit)
        shown = _winner(_votes(readings), self.notation)
        reader = self.notation.in_bulk(pl.first(), sample, shown, self.unit) if sample else None
        if reader is None:
            return categorical_of(text)
        bulk = computed(text, reader)
        self._rest: np.ndarray = np.empty(0, np.int64)
        if bulk.null_count() > text.null_count():
            self._rest = (bulk.is_null() & text.is_not_null()).arg_true().to_numpy()
        rest = categorical_of(text.gather(self._rest))
        if 10 * len(rest) > len(text) and any(_votes(self.notation.read(rest.values, "")[0])):
            return categorical_of(text)  # The sample may have misled, so let every value vote.
        self._bulk, self.shown = bulk.to_numpy(), shown
        return rest

    def read_strays(self) -> None:
        """The column's kind is known, so yes may be 1, and 45322 a spreadsheet's date."""
        strays = np.flatnonzero(self.is_stray)
        values = [self.words.values[index] for index in strays]
        if self.notation is NUMBERS:
            read = np.array([TRUTHS.get(folded(value), np.nan) for value in values], np.float64)
        else:
            read = dates_from_numbers(np.fmin(*read_numbers(values)[0].T))
        self._readings[strays], self.is_stray[strays] = read[:, None], np.isnan(read)

    def ambiguous_value(self) -> Any:
        """One that the convention matters to, or None."""
        first, second = self._readings.T
        differs = (first < second) | (first > second)
        return self.words.values[differs.argmax()] if differs.any() else None

    def per_value(self, convention: Any) -> np.ndarray:
        """A value that can only be read in the other way is read in that way."""
        place = int(convention == self.notation.conventions[1])
        chosen, other = self._readings[:, place], self._readings[:, 1 - place]
        return np.where(np.isnan(chosen), other, chosen)

    def cells(self, convention: Any) -> np.ndarray:
        rest = self.words.per_row(
            self.per_value(convention), self.notation.gap, self._readings.dtype
        )
        if self._bulk is None:
            return rest
        if not len(rest):
            return self._bulk
        cells = self._bulk.astype(rest.dtype)
        cells[self._rest] = rest
        return cells

    def count_read(self) -> tuple[int, int]:
        """How many rows could be read, and how many distinct values they hold."""
        cells = self.cells(None)
        read = cells[~np.isnan(cells)]
        return len(read), len(np.unique(read[:: len(read) // 10_000 + 1]))

    def stray_rows(self) -> np.ndarray:
        rows = np.flatnonzero(self.words.per_row(self.is_stray, False, bool))
        return rows if self._bulk is None else self._rest[rows]

    def first_stray(self) -> Any:
        return self.words.values[self.is_stray.argmax()]
