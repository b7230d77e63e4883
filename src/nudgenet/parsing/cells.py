"""One column's values, in the three forms that everything after reading works with."""

import itertools
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from numbers import Integral, Real
from types import NoneType
from typing import Any, TypeAlias

import numpy as np

Label: TypeAlias = str | bool | int | float

EXACT_UP_TO = 2**53  # A float holds every whole number up to this.
_WHOLE = re.compile(r"(-?\d+)\.0+")


@dataclass(frozen=True)
class Categorical:
    """Each distinct value once, and for each row its index among them, or -1 for a gap."""

    codes: np.ndarray
    values: list[Any]
    # What has been worked out about the values, which any choice of the rows shares.
    memo: dict[Any, Any] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(cls, values: Iterable[Any]) -> "Categorical":
        """None is a gap."""
        values = list(values)
        distinct = [value for value in dict.fromkeys(values) if value is not None]
        code_of = dict(zip([None, *distinct], itertools.count(-1)))
        return cls(np.fromiter(map(code_of.__getitem__, values), np.int64, len(values)), distinct)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray | slice) -> "Categorical":
        return Categorical(self.codes[rows], self.values, self.memo)

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def per_row(self, per_value: Any, gap: Any, dtype: Any) -> np.ndarray:
        """A result for each distinct value, given out to the rows."""
        results = np.empty(len(self.values) + 1, dtype)
        results[:-1], results[-1] = per_value, gap
        return results[self.codes]

    def renamed(self, values: list[Any]) -> "Categorical":
        """With a new value for each distinct one. Equal values merge, and None is a gap."""
        if values == self.values:
            return Categorical(self.codes, values)
        merged = Categorical.of(values)
        return Categorical(self.per_row(merged.codes, -1, np.int64), merged.values)


# Numbers are int64, or float64 with NaN for a gap. Dates are datetime64[us], with NaT: in UTC
# as a table gives them, and in local time once they are parsed.
Cells: TypeAlias = np.ndarray | Categorical


def is_dates(cells: Cells) -> bool:
    return isinstance(cells, np.ndarray) and cells.dtype.kind == "M"


def gaps_in(cells: Cells) -> np.ndarray:
    return cells.codes < 0 if isinstance(cells, Categorical) else np.isnan(cells)


def from_array(array: np.ndarray) -> Cells:
    kind = array.dtype.kind
    if kind in "iu" and array.dtype != np.uint64:
        return array.astype(np.int64, copy=False)
    if kind == "f":
        return array.astype(np.float64, copy=False)
    if kind == "M":
        return array.astype("datetime64[us]")
    if kind == "m":
        return array / np.timedelta64(1, "s")
    if kind == "b":
        return Categorical(array.astype(np.int64), [False, True])
    return (Categorical.of if kind == "U" and len(array) else from_objects)(array.tolist())


def _plain(value: Any) -> Any:
    """Any object as None, text, a bool, a number or a datetime."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, list | tuple | np.ndarray):
        return "|".join(map(str, value))
    # pandas' NA answers a comparison with itself, not with True or False.
    if value is None or (value != value) is not False:
        return None
    if isinstance(value, bool):
        return value
    if isinstance(value, Integral):
        return int(value) if -(2**63) <= int(value) < 2**63 else str(value)
    if isinstance(value, Real | Decimal):
        return float(value)
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day)
    if isinstance(value, timedelta):
        return value.total_seconds()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def from_objects(values: Iterable[Any]) -> Cells:
    """A list of tags becomes `a|b`, and a duration becomes seconds."""
    plain = [
        value
        if (kind := type(value)) is str
        or (kind in (float, int) and -9e18 < value < 9e18)  # The usual cases, kept quick.
        else _plain(value)
        for value in values
    ]
    kinds = set(map(type, plain))
    if kinds == {int, NoneType} and any(abs(value or 0) > EXACT_UP_TO for value in plain):
        return Categorical.of(plain)  # Long identifiers, which floats would round.
    if kinds <= {int, float, NoneType}:
        return np.array(plain, np.int64 if kinds == {int} else np.float64)
    if all(issubclass(kind, datetime | NoneType) for kind in kinds):
        in_utc = [x.astimezone(UTC).replace(tzinfo=None) if x and x.tzinfo else x for x in plain]
        return np.array(in_utc, "datetime64[us]")
    return Categorical.of(plain)


def as_categorical(cells: Cells) -> Categorical:
    """Treat any column as labels. A whole number is the same label whether 3 or 3.0."""
    if isinstance(cells, Categorical):
        return cells
    present = ~gaps_in(cells)
    distinct, inverse = np.unique(cells[present], return_inverse=True)
    codes = np.full(len(cells), -1)
    codes[present] = inverse
    values = distinct.astype(str).tolist() if is_dates(cells) else distinct.tolist()
    whole = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]
    return Categorical(codes, whole)


def trimmed(text: str) -> str:
    """Without outer spaces or padding, and with accents composed, as macOS may not leave them."""
    return unicodedata.normalize("NFC", text.strip().strip("\0"))


def key_of(value: Any) -> str:
    """The text by which a category or a class is matched. 3, 3.0 and "3.0" are all "3"."""
    text = trimmed(str(value))
    whole = text.endswith("0") and _WHOLE.fullmatch(text)
    return whole[1] if whole else text
