"""Encoding many columns of a short table as one array.

Reading a column costs microseconds however short it is, which is most of the time that a few rows
take. So the values that need no parsing and show no drift are taken together. A column that holds
any other is left to be read, checked and encoded by itself, as those of a long table are.
"""

import math
from collections.abc import Sequence
from itertools import chain, repeat
from types import NoneType
from typing import Any, TypeAlias, TypeGuard

import numpy as np

from nudgenet.features.columns import Column
from nudgenet.features.drift import most_usual_gaps
from nudgenet.features.indices import ColumnIndices
from nudgenet.io.tables import ColumnsTable, PolarsTable, RowTable, Table

_MOST_ROWS = 64
_SEQUENCES = {list, tuple, np.ndarray}
_NUMBERS = {float, int, NoneType, np.float64, np.float32, np.int64}
_UNREAD = math.inf  # It lies outside every usual range.

_InMemory: TypeAlias = ColumnsTable | PolarsTable


def suits_bulk(table: Table) -> TypeGuard[_InMemory]:
    """Whether it is short, holds typed values, and has no option that overrules them."""
    is_plain = table.options.missing is None and table.options.day_first is None
    is_typed = isinstance(table, _InMemory) and table.separator is None
    return is_plain and is_typed and 0 < table.n_rows <= _MOST_ROWS


def _index(places: list[int]) -> slice | np.ndarray:
    """Of places in rising order. A slice is several times quicker to assign to."""
    is_run = places and places[-1] - places[0] == len(places) - 1
    return slice(places[0], places[-1] + 1) if is_run else np.array(places, int)


class BulkEncoder:
    def __init__(self, columns: Sequence[Column], indices: Sequence[ColumnIndices]) -> None:
        shortcuts = {at: own for at, column in enumerate(columns) if (own := column.shortcut())}
        expanded = [at for at, own in shortcuts.items() if own.expand]
        coded = [at for at in shortcuts if indices[at].slots]
        plain = [at for at, own in shortcuts.items() if not own.lookup]
        order = [*plain, *coded, *expanded]  # Of the array's rows.
        self._order, self._others = np.array(order, int), sorted({*range(len(columns))} - {*order})
        self._names = [columns[at].name for at in order]
        self._n_plain, self._coded = len(plain), slice(len(plain), len(plain) + len(coded))
        self._lookups: list[Any] = [shortcuts[at].lookup for at in (*coded, *expanded)]
        self._expansions: list[tuple[int, slice, Any]] = [
            (row, slice(indices[at].series.start, indices[at].series.stop), shortcuts[at].expand)
            for row, at in enumerate(expanded, self._coded.stop)
        ]
        self._series = _index([indices[at].series.start for at in plain])
        self._slots = _index([indices[at].slots.start for at in coded])
        self._first_codes = np.array([indices[at].codes.start for at in coded], float)[:, None]
        facts = [(*shortcuts[at].usual_range, shortcuts[at].gap) for at in order]
        self._low, self._high, self._gap = np.reshape(facts, (-1, 3)).T[:, :, None].copy()
        self._gap_shares = np.array([columns[at].gap_share for at in order])

    def _values(self, table: _InMemory) -> list[Any]:
        """Column after column."""
        if isinstance(table, RowTable):
            return list(map(table.row.get, self._names, repeat(_UNREAD)))
        columns: list[Any] = list(map(table.columns.get, self._names))
        if not _SEQUENCES.issuperset(map(type, columns)):
            unread = [_UNREAD] * table.n_rows
            columns = [own if type(own) in _SEQUENCES else unread for own in columns]
        return list(chain.from_iterable(columns))

    def _gather(self, table: _InMemory) -> np.ndarray:
        """(n_columns, n_rows), with NaN for a gap."""
        n_rows, given, lookups = table.n_rows, self._values(table), self._lookups
        values, labels = given[: self._n_plain * n_rows], given[self._n_plain * n_rows :]
        if not _NUMBERS.issuperset(map(type, values)):
            values = [value if type(value) in _NUMBERS else _UNREAD for value in values]
        if n_rows > 1:
            lookups = [lookup for lookup in lookups for _ in range(n_rows)]
        values += [
            None if label is None else lookup(label, _UNREAD)
            for lookup, label in zip(lookups, labels, strict=True)
        ]
        return np.array(values, np.float64).reshape(-1, n_rows)

    def read(self, table: _InMemory) -> tuple[np.ndarray, list[int]] | None:
        """An array for `write`, and the columns that it does not cover."""
        try:
            values = self._gather(table)
        except (TypeError, OverflowError):  # A list is no key, and 10**400 is no float.
            return None
        is_usual = (self._low <= values) & (values <= self._high)
        if np.count_nonzero(is_usual) == values.size:
            return values, self._others
        gaps = np.isnan(values)
        is_left = gaps.sum(axis=1) > most_usual_gaps(self._gap_shares, table.n_rows)
        is_left |= ~(is_usual | gaps).all(axis=1)
        left = sorted([*self._others, *self._order[is_left].tolist()])
        return np.where(is_usual, values, self._gap), left

    def write(self, values: np.ndarray, series_out: np.ndarray, codes_out: np.ndarray) -> None:
        """series_out : float64 (n_series, n_rows); codes_out : int32 (n_rows, n_slots)"""
        series_out[self._series] = values[: self._n_plain]
        if len(self._first_codes):
            codes_out.T[self._slots] = values[self._coded] + self._first_codes
        for row, series, expand in self._expansions:
            # One row's value becomes a scalar, on which arithmetic is several times quicker.
            series_out[series].T[:] = np.array(expand(values[row].squeeze()[()])).T
