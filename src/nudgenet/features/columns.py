"""The kinds of input column: what each remembers from training, and how it encodes new cells."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct, field

from nudgenet.engine import Scale
from nudgenet.features.cycles import CYCLES, CycleName, Series, cycles_in
from nudgenet.features.scales import summarize
from nudgenet.features.terms import separator_of, terms_of
from nudgenet.io.columns import ColumnFormat
from nudgenet.parsing.cells import Categorical, Cells, as_categorical, gaps_in, key_of
from nudgenet.parsing.dates import evident_days
from nudgenet.parsing.matching import UNKNOWN, Matcher, in_use
from nudgenet.phrasing import count_of

MAX_TERMS, MAX_TERMS_PER_CELL = 20_000, 128


class Encoded(NamedTuple):
    """A float64 series for each of the column's scales, and its codes, (n_rows, n_slots)."""

    series: list[np.ndarray]
    codes: np.ndarray | None = None


class _Column(Struct, frozen=True, dict=True, tag_field="kind"):
    """Every kind has these, and:

    fit(name, cells, spelling), which learns the encoding;
    encode(cells) -> Encoded;
    sample(n_rows, rng) -> Cells, drawn from its summary;
    describe(), a few words on how it was read.
    """

    name: str
    format: ColumnFormat = field(name="spelling")
    gap_share: float  # Of the training rows.
    scales: tuple[Scale, ...]

    kind: ClassVar[str]
    form: ClassVar[str]  # What `reading` must turn its text into.

    @property
    def series_names(self) -> list[str]:
        return [self.name] * len(self.scales)

    @property
    def code_names(self) -> list[str]:
        """A name for each of its rows in the category table."""
        return []

    @property
    def n_slots(self) -> int:
        return 0

    def at_a_glance(self, value: object) -> Sequence[Any] | None:
        """One Python value's series or codes, if it needs no reading and holds no surprise."""
        return None

    def _is_usual_gap(self, value: object) -> bool:
        return self.gap_share > 0 and (value is None or (type(value) is float and value != value))


def _gap_share(cells: Cells) -> float:
    return int(np.count_nonzero(gaps_in(cells))) / len(cells)


def usual_range(quantiles: Sequence[float]) -> tuple[float, float]:
    """A value outside it is a surprise."""
    margin = (quantiles[-1] - quantiles[0]) / 2
    return quantiles[0] - margin, quantiles[-1] + margin


class NumberColumn(_Column, frozen=True, tag="number"):
    quantiles: tuple[float, ...]

    kind = "number"
    form = "numbers"

    @classmethod
    def fit(cls, name: str, cells: Cells, spelling: ColumnFormat) -> "NumberColumn":
        scale, quantiles = summarize(np.asarray(cells, np.float64))
        return cls(name, spelling, _gap_share(cells), (scale,), quantiles)

    def encode(self, cells: Cells) -> Encoded:
        return Encoded([np.asarray(cells, np.float64)])

    def at_a_glance(self, value: Any) -> Sequence[float] | None:
        if type(value) in (float, int) and self.quantiles[0] <= value <= self.quantiles[-1]:
            return None if self.format.missing else (value,)
        return (math.nan,) if self._is_usual_gap(value) else None

    def sample(self, n_rows: int, rng: np.random.Generator) -> Cells:
        return rng.choice(self.quantiles[1:-1], n_rows)

    @property
    def extent(self) -> str:
        ends = (self.quantiles[0], self.quantiles[-1])
        return " to ".join(
            f"{end:,.0f}" if 1e4 <= abs(end) < 1e15 else f"{end:.5g}" for end in ends
        )

    def describe(self) -> str:
        return self.extent


def days_of(cells: Cells) -> np.ndarray:
    return (np.asarray(cells) - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def _dates(days: np.ndarray) -> np.ndarray:
    return np.datetime64(0, "us") + (days * 86_400).astype("timedelta64[s]")


@cache
def _series_of(cycles: tuple[CycleName, ...]) -> dict[str, Series]:
    return {part: series for name in cycles for part, series in CYCLES[name].series.items()}


class DateColumn(_Column, frozen=True, tag="date"):
    """A trend, which holds level outside the dates seen, and the cycles that the data shows."""

    quantiles: tuple[float, ...]  # In days since 1970.
    cycles: tuple[CycleName, ...]

    kind = "date"
    form = "dates"

    @classmethod
    def fit(cls, name: str, cells: Cells, spelling: ColumnFormat) -> "DateColumn":
        days = days_of(cells)
        (trend, quantiles), cycles = summarize(days), cycles_in(days)
        known = days[~np.isnan(days)]  # The trend's flag speaks for every gap.
        scales = [summarize(series(known))[0] for series in _series_of(cycles).values()]
        return cls(name, spelling, _gap_share(cells), (trend, *scales), quantiles, cycles)

    @property
    def series_names(self) -> list[str]:
        return [self.name, *(f"{self.name}: {part}" for part in _series_of(self.cycles))]

    def series_of(self, days: Any) -> list[np.ndarray]:
        trend = days.clip(self.quantiles[0], self.quantiles[-1])
        return [trend, *(series(days) for series in _series_of(self.cycles).values())]

    def at_a_glance(self, value: object) -> Sequence[Any] | None:
        if type(value) is not str or self.format.missing:
            return None
        days, (low, high) = evident_days(value), usual_range(self.quantiles)
        return self.series_of(np.float64(days)) if low <= days <= high else None

    def encode(self, cells: Cells) -> Encoded:
        return Encoded(self.series_of(days_of(cells)))

    def sample(self, n_rows: int, rng: np.random.Generator) -> Cells:
        return _dates(rng.choice(self.quantiles[1:-1], n_rows))

    @property
    def extent(self) -> str:
        first, *_, last = _dates(np.array(self.quantiles)).astype("datetime64[D]")
        return f"{first} to {last}"

    def describe(self) -> str:
        return f"{self.extent}; {', '.join(('trend', *self.cycles))}"


# The first two rows of a category column's table. Its own values follow.
OTHER, GAP = 0, 1


def _recurring(counts: Counter[str]) -> list[str]:
    """Commonest first. What was seen only once could identify a row, and teaches nothing."""
    return sorted((key for key in counts if counts[key] > 1), key=lambda key: (-counts[key], key))


class CategoryColumn(_Column, frozen=True, tag="category"):
    """A value seen only once is not kept: it trains the row that new values will use."""

    values: tuple[str, ...]
    counts: tuple[int, ...]  # One per row of its table.

    kind = "category"
    form = "words"

    @classmethod
    def fit(cls, name: str, cells: Cells, spelling: ColumnFormat) -> "CategoryColumn":
        words = as_categorical(cells)
        counts = Counter[str]()
        for value, count in zip(words.values, words.counts().tolist(), strict=True):
            counts[key_of(value)] += count
        kept = _recurring(counts)
        n_other, n_gaps = sum(n for n in counts.values() if n == 1), int((words.codes < 0).sum())
        per_row = (n_other, n_gaps, *(counts[key] for key in kept))
        return cls(name, spelling, _gap_share(cells), (), tuple(kept), per_row)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.values)

    def row_of(self, value: object) -> int:
        index = self._matcher.index_of(value)
        return OTHER if index == UNKNOWN else GAP + 1 + index

    @property
    def code_names(self) -> list[str]:
        return [f"{self.name} = {value}" for value in ("(other)", "(gap)", *self.values)]

    @property
    def n_slots(self) -> int:
        return 1

    def encode(self, cells: Cells) -> Encoded:
        words = in_use(as_categorical(cells))
        rows = np.array([*map(self.row_of, words.values), GAP], np.int32)
        return Encoded([], rows[words.codes, None])

    def at_a_glance(self, value: object) -> Sequence[int] | None:
        if type(value) in ((str,) if self.format.form == "words" else (int, float)):
            index = self._matcher.exact.get(value.strip() if type(value) is str else key_of(value))
            if index is not None:
                return (GAP + 1 + index,)
        return (GAP,) if self._is_usual_gap(value) else None

    def sample(self, n_rows: int, rng: np.random.Generator) -> Cells:
        rows = rng.choice(len(self.counts), n_rows, p=np.divide(self.counts, sum(self.counts)))
        return Categorical(np.where(rows == GAP, -1, rows), ["(other)", "(gap)", *self.values])

    def describe(self) -> str:
        once = f", and {self.counts[OTHER]:,} seen only once" if self.counts[OTHER] else ""
        return count_of(len(self.values), "value") + once


class TextColumn(_Column, frozen=True, tag="text"):
    """Words or tags. Each known term in a cell adds its own learned vector."""

    separator: str  # Between tags. Empty for words.
    terms: tuple[str, ...]
    shares: tuple[float, ...]  # Of the rows that hold each term.
    most_terms: int  # In one cell. A cell with more keeps its rarest.

    kind = "text"
    form = "words"

    @classmethod
    def fit(cls, name: str, cells: Cells, spelling: ColumnFormat) -> "TextColumn":
        words = as_categorical(cells)
        texts = [str(value) for value in words.values]
        separator, counts, longest = separator_of(texts), Counter[str](), 0
        for text, count in zip(texts, words.counts().tolist(), strict=True):
            terms = terms_of(text, separator)
            counts.update(terms if count == 1 else dict.fromkeys(terms, count))
            longest = max(longest, len(terms))
        kept = _recurring(counts)[:MAX_TERMS]
        shares = tuple(counts[term] / len(words) for term in kept)
        most_terms = min(2 * longest, len(kept), MAX_TERMS_PER_CELL)
        return cls(
            name, spelling, _gap_share(cells), (), separator, tuple(kept), shares, most_terms
        )

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {term: row for row, term in enumerate(self.terms)}

    @property
    def code_names(self) -> list[str]:
        return [f"{self.name} has {term}" for term in self.terms]

    @property
    def n_slots(self) -> int:
        return self.most_terms

    def encode(self, cells: Cells) -> Encoded:
        words = in_use(as_categorical(cells))
        codes = np.full((len(words.values) + 1, self.n_slots), -1, np.int32)  # The last is a gap's.
        for own, text in zip(codes, words.values, strict=False):
            terms = terms_of(str(text), self.separator) & self._rows.keys()
            rows = sorted((self._rows[term] for term in terms), reverse=True)
            own[: len(rows)] = rows[: self.n_slots]
        return Encoded([], codes[words.codes])

    def sample(self, n_rows: int, rng: np.random.Generator) -> Cells:
        terms, shares = np.array(self.terms, object), np.array(self.shares)
        joint = self.separator or " "
        return Categorical.of(
            joint.join(terms[rng.random(len(terms)) < shares]) for _ in range(n_rows)
        )

    def describe(self) -> str:
        return count_of(len(self.terms), "tag" if self.separator else "word")


Column: TypeAlias = NumberColumn | DateColumn | CategoryColumn | TextColumn
COLUMN_KINDS: dict[str, type[Column]] = {
    kind.kind: kind for kind in (NumberColumn, DateColumn, CategoryColumn, TextColumn)
}


def is_sound(column: Column) -> bool:
    if isinstance(column, CategoryColumn):
        return not column.scales and len(column.counts) == len(column.code_names)
    if isinstance(column, TextColumn):
        n_terms = len(column.terms)
        fits = 0 <= column.most_terms <= min(n_terms, MAX_TERMS_PER_CELL)
        return fits and not column.scales and len(column.shares) == n_terms
    n_series = len(column.encode(np.empty(0, "M8[us]" if column.kind == "date" else float)).series)
    has_spread = all(scale.divisor > 0 for scale in column.scales)
    return has_spread and len(column.scales) == n_series and len(column.quantiles) > 2
