"""The kinds of input column: what each remembers from training, and how it encodes new cells."""

from functools import cached_property
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct

from nudgenet.engine.scaling import Scale
from nudgenet.errors import count_of
from nudgenet.table.cells import Cells, Words, as_words, key_of
from nudgenet.table.reading import Spelling
from nudgenet.table.scales import fit_scale, quantiles_of

_N_QUANTILES = 33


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
    spelling: Spelling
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


def _summary(values: np.ndarray) -> tuple[float, ...]:
    return tuple(quantiles_of(np.sort(values[np.isfinite(values)]), _N_QUANTILES).tolist())


class NumberColumn(_Column, frozen=True, tag="number"):
    quantiles: tuple[float, ...]

    kind = "number"
    form = "numbers"

    @classmethod
    def fit(cls, name: str, cells: Cells, spelling: Spelling) -> "NumberColumn":
        values = np.asarray(cells, np.float64)
        return cls(name, spelling, (fit_scale(values),), _summary(values))

    def encode(self, cells: Cells) -> Encoded:
        return Encoded([np.asarray(cells, np.float64)])

    def sample(self, n_rows: int, rng: np.random.Generator) -> Cells:
        return rng.choice(self.quantiles[1:-1], n_rows)

    def describe(self) -> str:
        return f"{self.quantiles[0]:,.6g} to {self.quantiles[-1]:,.6g}"


def _days(cells: Cells) -> np.ndarray:
    return (np.asarray(cells) - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def _dates(days: np.ndarray) -> np.ndarray:
    return np.datetime64(0, "us") + (days * 86_400).astype("timedelta64[s]")


class DateColumn(_Column, frozen=True, tag="date"):
    quantiles: tuple[float, ...]  # In days since 1970.

    kind = "date"
    form = "dates"

    @classmethod
    def fit(cls, name: str, cells: Cells, spelling: Spelling) -> "DateColumn":
        return cls(name, spelling, (fit_scale(_days(cells)),), _summary(_days(cells)))

    def encode(self, cells: Cells) -> Encoded:
        return Encoded([np.clip(_days(cells), self.quantiles[0], self.quantiles[-1])])

    def sample(self, n_rows: int, rng: np.random.Generator) -> Cells:
        return _dates(rng.choice(self.quantiles[1:-1], n_rows))

    def describe(self) -> str:
        first, *_, last = _dates(np.array(self.quantiles)).astype("datetime64[D]")
        return f"{first} to {last}"


# The first two rows of a category column's table. Its own values follow.
OTHER, GAP = 0, 1


class CategoryColumn(_Column, frozen=True, tag="category"):
    """A value seen only once is not kept: it trains the row that new values will use."""

    values: tuple[str, ...]
    counts: tuple[int, ...]  # One per row of its table.

    kind = "category"
    form = "words"

    @classmethod
    def fit(cls, name: str, cells: Cells, spelling: Spelling) -> "CategoryColumn":
        words = as_words(cells)
        counts: dict[str, int] = {}
        for value, count in zip(words.values, words.counts().tolist(), strict=True):
            counts[key_of(value)] = counts.get(key_of(value), 0) + count
        kept = sorted((key for key in counts if counts[key] > 1), key=lambda k: (-counts[k], k))
        n_other, n_gaps = sum(n for n in counts.values() if n == 1), int((words.codes < 0).sum())
        return cls(name, spelling, (), tuple(kept), (n_other, n_gaps, *(counts[k] for k in kept)))

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {value: row for row, value in enumerate(self.values, GAP + 1)}

    @property
    def code_names(self) -> list[str]:
        return [f"{self.name} = {value}" for value in ("(other)", "(gap)", *self.values)]

    @property
    def n_slots(self) -> int:
        return 1

    def encode(self, cells: Cells) -> Encoded:
        words = as_words(cells)
        rows = [self._rows.get(key_of(value), OTHER) for value in words.values]
        return Encoded([], words.spread(rows, GAP, np.int32)[:, None])

    def sample(self, n_rows: int, rng: np.random.Generator) -> Cells:
        rows = rng.choice(len(self.counts), n_rows, p=np.divide(self.counts, sum(self.counts)))
        return Words(np.where(rows == GAP, -1, rows), ["(other)", "(gap)", *self.values])

    def describe(self) -> str:
        return count_of(len(self.values), "value")


Column: TypeAlias = NumberColumn | DateColumn | CategoryColumn
COLUMN_KINDS: dict[str, type[Column]] = {
    kind.kind: kind for kind in (NumberColumn, DateColumn, CategoryColumn)
}
