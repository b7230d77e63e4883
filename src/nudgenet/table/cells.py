"""One column's values, in the three forms that everything after reading works with."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

Label: TypeAlias = str | bool | int | float


@dataclass(frozen=True)
class Words:
    """Each distinct value once, and for each row its index among them, or -1 for a gap."""

    codes: np.ndarray
    values: list[Any]

    @classmethod
    def of(cls, values: Iterable[Any]) -> "Words":
        index: dict[Any, int] = {}
        codes = [-1 if _is_gap(value) else index.setdefault(value, len(index)) for value in values]
        return cls(np.array(codes, np.int64), list(index))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray | slice) -> "Words":
        return Words(self.codes[rows], self.values)

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def spread(self, per_value: Any, gap: Any, dtype: Any) -> np.ndarray:
        """A result for each distinct value, given out to the rows."""
        return np.append(np.array(per_value, dtype), np.array(gap, dtype))[self.codes]


# Numbers are int64, or float64 with NaN for a gap. Dates are datetime64[us], in UTC, with NaT.
Cells: TypeAlias = np.ndarray | Words


def _is_gap(value: Any) -> bool:
    return value is None or value != value


def is_dates(cells: Cells) -> bool:
    return isinstance(cells, np.ndarray) and cells.dtype.kind == "M"


def gaps_in(cells: Cells) -> np.ndarray:
    return cells.codes < 0 if isinstance(cells, Words) else np.isnan(cells)


def from_array(array: np.ndarray) -> Cells:
    if array.dtype.kind in "iu":
        return array.astype(np.int64, copy=False)
    if array.dtype.kind == "f":
        return array.astype(np.float64, copy=False)
    if array.dtype.kind == "M":
        return array.astype("datetime64[us]")
    return from_objects(array.tolist())


def from_objects(values: list[Any]) -> Cells:
    present = [value for value in values if not _is_gap(value)]
    if all(isinstance(value, Real) and not isinstance(value, bool) for value in present):
        return from_array(np.array(values, None if len(present) == len(values) else np.float64))
    if all(isinstance(value, date) for value in present):
        return np.array(values, "datetime64[us]")
    return Words.of(values)


def as_words(cells: Cells) -> Words:
    """Treat any column as labels. A whole number is the same label whether 3 or 3.0."""
    if isinstance(cells, Words):
        return cells
    present = ~gaps_in(cells)
    distinct, inverse = np.unique(cells[present], return_inverse=True)
    codes = np.full(len(cells), -1)
    codes[present] = inverse
    values = distinct.astype(str).tolist() if is_dates(cells) else distinct.tolist()
    whole = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]
    return Words(codes, whole)


def key_of(value: Any) -> str:
    """The text by which a category or a class is matched."""
    return str(value).strip()
