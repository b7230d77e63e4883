"""Anything that users call a table, behind one interface."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from nudgenet.errors import NudgeError, did_you_mean
from nudgenet.settings import ReadOptions
from nudgenet.table.cells import Cells, Words, from_array, from_objects
from nudgenet.table.files import read_file


class Table(ABC):
    """Columns as their source holds them: a file's text is not yet parsed."""

    names: list[str]
    n_rows: int
    options = ReadOptions()

    @abstractmethod
    def cells(self, name: str) -> Cells: ...

    @abstractmethod
    def with_columns(
        self, columns: Mapping[str, np.ndarray], rows: np.ndarray | None = None
    ) -> Any:
        """The table's own columns followed by these, for all rows or the chosen ones."""

    def result(self, columns: Mapping[str, np.ndarray]) -> Any:
        """A frame of results, a row for each of this table's, of the kind that its caller uses."""
        return pl.DataFrame(dict(columns))

    def find(self, name: str) -> str:
        """The table's own spelling of a column's name."""
        if name not in self.names:
            raise NudgeError(f"The table has no column {name!r}.{did_you_mean(name, self.names)}")
        return name


def _append(frame: pl.DataFrame, columns: Mapping[str, np.ndarray], rows: np.ndarray | None) -> Any:
    joined = frame.with_columns(pl.Series(name, values) for name, values in columns.items())
    return joined if rows is None else joined[rows]


class _PolarsTable(Table):
    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame, self.names, self.n_rows = frame, frame.columns, frame.height

    def cells(self, name: str) -> Cells:
        series = self.frame.get_column(name)
        if series.dtype.is_numeric() or series.dtype in (pl.Date, pl.Datetime):
            return from_array(series.to_numpy())
        if series.dtype == pl.Boolean:
            return Words(series.cast(pl.Int64).fill_null(-1).to_numpy(), [False, True])
        text = series.cast(pl.String)
        values = text.drop_nulls().unique(maintain_order=True)
        codes = text.cast(pl.Enum(values)).to_physical().cast(pl.Int64).fill_null(-1)
        return Words(codes.to_numpy(), values.to_list())

    def with_columns(
        self, columns: Mapping[str, np.ndarray], rows: np.ndarray | None = None
    ) -> Any:
        return _append(self.frame, columns, rows)


class _PandasTable(Table):
    def __init__(self, frame: Any) -> None:
        self.frame, self.names, self.n_rows = frame, [str(name) for name in frame], len(frame)
        self._labels = dict(zip(self.names, frame.columns, strict=True))

    def cells(self, name: str) -> Cells:
        series = self.frame[self._labels[name]]
        if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iufM":
            return from_array(series.to_numpy())
        if series.dtype.kind in "iuf":
            return series.to_numpy(np.float64, na_value=np.nan)
        codes, values = series.factorize()
        return Words(codes, values.tolist())

    def result(self, columns: Mapping[str, np.ndarray]) -> Any:
        return sys.modules["pandas"].DataFrame(dict(columns), index=self.frame.index)

    def with_columns(
        self, columns: Mapping[str, np.ndarray], rows: np.ndarray | None = None
    ) -> Any:
        joined = self.frame.assign(**columns)
        return joined if rows is None else joined.iloc[rows]


class ColumnsTable(Table):
    """Columns by name, each a list, an array or `Words`."""

    def __init__(self, columns: Mapping[str, Any]) -> None:
        self.columns, self.names = columns, list(columns)
        self.n_rows = len(columns[self.names[0]]) if columns else 0

    def cells(self, name: str) -> Cells:
        values = self.columns[name]
        if isinstance(values, Words):
            return values
        return from_array(values) if isinstance(values, np.ndarray) else from_objects(values)

    def with_columns(
        self, columns: Mapping[str, np.ndarray], rows: np.ndarray | None = None
    ) -> Any:
        return _append(pl.DataFrame(dict(self.columns), strict=False), columns, rows)


def _from_records(records: Sequence[Mapping[str, Any]]) -> Table:
    names = dict.fromkeys(name for record in records for name in record)
    return ColumnsTable({str(name): [record.get(name) for record in records] for name in names})


def _wrap(source: Any, options: ReadOptions) -> Table:
    if isinstance(source, str | os.PathLike):
        return _PolarsTable(read_file(source, options))
    if isinstance(source, pl.DataFrame):
        return _PolarsTable(source)
    if "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
        return _PandasTable(source)
    if isinstance(source, Mapping):
        return _from_records([source])
    if isinstance(source, list) and all(isinstance(record, Mapping) for record in source):
        return _from_records(source)
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return ColumnsTable({f"x{index}": column for index, column in enumerate(source.T)})
    raise NudgeError(
        "A table is a path, a pandas, Polars or Arrow frame, a list of dicts, one dict or a 2-D "
        f"array, not a {type(source).__name__}."
    )


def open_table(source: Any, options: ReadOptions | None = None) -> Table:
    if isinstance(source, Table):
        return source
    table = _wrap(source, options or Table.options)
    table.options = options or Table.options
    return table
