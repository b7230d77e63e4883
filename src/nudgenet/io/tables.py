"""Anything that users call a table, behind one interface."""

import os
import sys
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nudgenet.errors import NudgeError, warn
from nudgenet.io import footer, frames
from nudgenet.io.files import RowForRow
from nudgenet.io.folders import read_path
from nudgenet.io.frames import from_pandas, from_polars, require_polars, series_of
from nudgenet.io.grid import check_width, distinct_names
from nudgenet.parsing.cells import Categorical, Cells, as_categorical, from_array, from_objects
from nudgenet.parsing.zones import Offsets
from nudgenet.phrasing import did_you_mean
from nudgenet.settings import ReadOptions

ALL_ROWS = slice(None)
_LONG = 200  # From this many rows on, a call to Polars is quicker than a loop in Python.
_MOST_KEPT = 50_000  # Rows. Training reads labels twice, and pandas is slow to number them.
_PLAIN_TYPES = {pl.Float64, pl.Float32, pl.Int64, pl.Int32, pl.String, pl.Categorical, pl.Boolean}


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold().replace("_", " ")


class Table(ABC):
    """Columns as their source holds them: a file's text is not yet parsed."""

    options = ReadOptions()
    separator: str | None = None  # Of a delimited file, whose every column is text.

    def __init__(self, names: list[str], n_rows: int) -> None:
        check_width(len(names), "The table")
        self.names, self.n_rows = names, n_rows
        self.memo: dict[Any, Any] = {}  # What reading has worked out, or said, about this table.

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    @abstractmethod
    def cells(self, name: str, rows: slice = ALL_ROWS) -> Cells: ...

    def raw(self, name: str) -> Cells | pl.Series:
        """The cells, unless they are a long column of text that Polars holds and can parse."""
        return self.cells(name)

    def is_categorical(self, name: str) -> bool:
        """Whether the column's own type says that it holds labels."""
        return False

    @abstractmethod
    def offsets(self, name: str) -> Offsets | None:
        """For a column of moments, which `cells` gives in UTC, the zones that they had."""

    @abstractmethod
    def without(self, rows: list[int]) -> "Table": ...

    def _as_polars(self) -> Iterable[pl.Series]:
        return (series_of(name, self.cells(name)) for name in self.names)

    def with_columns(
        self, columns: Mapping[str, np.ndarray], rows: np.ndarray | None = None
    ) -> Any:
        """The table's own columns followed by these, for all rows or the chosen ones."""
        require_polars()
        renamed = self._making_way_for(columns)
        own = [each.alias(renamed.get(each.name, each.name)) for each in self._as_polars()]
        joined = pl.DataFrame([*own, *self.result(columns)])
        return joined if rows is None else joined[rows]

    def result(self, columns: Mapping[str, np.ndarray]) -> Any:
        """A frame of results, a row for each of this table's, of the kind that its caller uses."""
        series = [pl.Series(name, values) for name, values in columns.items()]
        return series[0].to_frame() if len(series) == 1 else pl.DataFrame(series)

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        alike: dict[str, list[str]] = {}
        for name in self.names:
            alike.setdefault(_folded(name), []).append(name)
        return alike

    def names_like(self, name: str) -> list[str]:
        """The names that differ from this one at most in case, outer spaces, and _ for a space."""
        return self._by_folded.get(_folded(name), [])

    def find(self, name: str) -> str:
        """The table's own spelling of a column's name."""
        if name in self.places:
            return name
        alike = self.names_like(name)
        if len(alike) > 1:
            problem = f"{name!r} could mean the column {alike[0]!r} or {alike[1]!r}."
            raise NudgeError(problem, cause="ambiguous column", column=name)
        if not alike:
            problem = f"The table has no column {name!r}.{did_you_mean(name, self.names)}"
            raise NudgeError(problem, cause="no such column", column=name)
        return alike[0]

    def _making_way_for(self, columns: Mapping[str, np.ndarray]) -> dict[str, str]:
        """New names for its own columns that results would replace, such as old predictions."""
        renamed = {}
        for name in filter(self.places.__contains__, columns):
            renamed[name] = f"input_{name}"
            while renamed[name] in self.places:
                renamed[name] = f"input_{renamed[name]}"
        if renamed:
            moves = ", ".join(f"{old!r} as {new!r}" for old, new in renamed.items())
            warn(f"The table already had such results. Kept its {moves}.", cause="renamed")
        return renamed


class PolarsTable(Table):
    def __init__(self, frame: pl.DataFrame, separator: str | None = None) -> None:
        require_polars()
        super().__init__(frame.columns, frame.height)
        self.frame, self.separator = frame, separator

    @cached_property
    def columns(self) -> Mapping[str, list[Any]]:
        """For a short frame: Python's own values, of the types that need no converting."""
        return {own.name: own.to_list() for own in self.frame if type(own.dtype) in _PLAIN_TYPES}

    def cells(self, name: str, rows: slice = ALL_ROWS) -> Cells:
        series = self.frame.get_column(name)
        return from_polars(series if rows is ALL_ROWS else series[rows])

    def raw(self, name: str) -> Cells | pl.Series:
        series = self.frame.get_column(name)
        return series if series.dtype == pl.String and self.n_rows >= _LONG else self.cells(name)

    def is_categorical(self, name: str) -> bool:
        return self.frame.get_column(name).dtype in (pl.Categorical, pl.Enum)

    def offsets(self, name: str) -> Offsets | None:
        series = self.frame.get_column(name)
        if not (zone := getattr(series.dtype, "time_zone", None)):
            return None
        local = series.dt.replace_time_zone(None).to_numpy()
        return frames.offsets_of_zoned(local, series.to_numpy(), zone)

    def without(self, rows: list[int]) -> Table:
        return PolarsTable(self.frame.filter(~pl.int_range(pl.len()).is_in(rows)))

    def _as_polars(self) -> Iterable[pl.Series]:
        return self.frame


class _PandasTable(Table):
    def __init__(self, frame: Any) -> None:
        super().__init__(distinct_names(map(str, frame.columns.tolist())), len(frame))
        self.frame, self._labels = frame, dict[str, Cells]()

    @cached_property
    def _series(self) -> list[Any]:
        return [series for _, series in self.frame.items()]

    def cells(self, name: str, rows: slice = ALL_ROWS) -> Cells:
        series = self._series[self.places[name]]
        if rows is not ALL_ROWS:
            return from_pandas(series, rows)
        if (cells := self._labels.get(name)) is None:
            cells = from_pandas(series)
            if isinstance(cells, Categorical) and self.n_rows < _MOST_KEPT:
                self._labels[name] = cells
        return cells

    def is_categorical(self, name: str) -> bool:
        return self._series[self.places[name]].dtype.name == "category"

    def offsets(self, name: str) -> Offsets | None:
        series = self._series[self.places[name]]
        if series.dtype.kind != "M":
            return frames.offsets_of_objects(series.tolist())
        if not (zone := getattr(getattr(series.dtype, "pyarrow_dtype", series.dtype), "tz", None)):
            return None
        local = series.dt.tz_localize(None).to_numpy(
            "datetime64[us]", na_value=np.datetime64("NaT")
        )
        return frames.offsets_of_zoned(local, self.cells(name), zone)

    def without(self, rows: list[int]) -> Table:
        return _PandasTable(self.frame.iloc[np.delete(np.arange(self.n_rows), rows)])

    def result(self, columns: Mapping[str, np.ndarray]) -> Any:
        return sys.modules["pandas"].DataFrame(dict(columns), index=self.frame.index)

    def with_columns(
        self, columns: Mapping[str, np.ndarray], rows: np.ndarray | None = None
    ) -> Any:
        joined = self.frame.rename(columns=self._making_way_for(columns)).assign(**columns)
        return joined if rows is None else joined.iloc[rows]


class ColumnsTable(Table):
    """Columns by name, each a list, an array or `Categorical`."""

    def __init__(self, columns: Mapping[str, Any]) -> None:
        super().__init__(list(columns), len(next(iter(columns.values()), ())))
        self.columns = columns

    def cells(self, name: str, rows: slice = ALL_ROWS) -> Cells:
        values = self.columns[name] if rows is ALL_ROWS else self.columns[name][rows]
        if isinstance(values, Categorical):
            return values
        return from_array(values) if isinstance(values, np.ndarray) else from_objects(values)

    def offsets(self, name: str) -> Offsets | None:
        values = self.columns[name]
        is_naive = isinstance(values, np.ndarray) and values.dtype.kind == "M"
        return None if is_naive else frames.offsets_of_objects(values)

    def without(self, rows: list[int]) -> Table:
        kept = np.delete(np.arange(self.n_rows), rows)
        return ColumnsTable(
            {
                name: [values[row] for row in kept]
                if isinstance(values, list | tuple)
                else values[kept]
                for name, values in self.columns.items()
            }
        )


class RowTable(ColumnsTable):
    """One row, as a service would send it. Every microsecond counts here."""

    _FIRST = np.broadcast_to(np.int64(0), 1)

    def __init__(self, row: Mapping[Any, Any]) -> None:
        is_plain = type(row) is dict and {str}.issuperset(map(type, row))
        self.row = row if is_plain else {str(name): value for name, value in row.items()}
        Table.__init__(self, list(self.row), 1 if row else 0)

    @cached_property
    def columns(self) -> Mapping[str, Any]:  # type: ignore[override]
        return {name: [value] for name, value in self.row.items()}

    def raw(self, name: str) -> Cells:
        values = self.columns[name]
        kind = type(values[0])
        if kind is float:
            return np.array(values)
        return Categorical(self._FIRST, values) if kind is str else from_objects(values)


_COLUMNS = (list, tuple, range, pl.Series)


def _from_mapping(mapping: Mapping[Any, Any]) -> Table:
    """One row, unless every value is a whole column."""
    if not mapping or not all(
        isinstance(value, _COLUMNS) or getattr(value, "ndim", 0) == 1 for value in mapping.values()
    ):
        return RowTable(mapping)
    if len(lengths := {len(values) for values in mapping.values()}) > 1:
        raise NudgeError(f"The columns differ in length, from {min(lengths)} to {max(lengths)}.")
    return ColumnsTable(
        {
            str(name): values if isinstance(values, np.ndarray) else list(values)
            for name, values in mapping.items()
        }
    )


def _from_rows(rows: Sequence[Any]) -> Table | None:
    if all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return ColumnsTable({str(name): [row.get(name) for row in rows] for name in names})
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return None
    if len(lengths := set(map(len, rows))) > 1:
        raise NudgeError(f"The rows differ in length, from {min(lengths)} to {max(lengths)}.")
    return ColumnsTable({f"x{index}": each for index, each in enumerate(zip(*rows, strict=True))})


def _from_array(array: np.ndarray) -> Table | None:
    if array.dtype.names and array.ndim == 1:
        return ColumnsTable({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        return None
    if np.ma.isMaskedArray(array):
        array = np.where(np.ma.getmaskarray(array), np.array(None), array)
    return ColumnsTable({f"x{index}": each for index, each in enumerate(np.asarray(array).T)})


def _wrap(source: Any, options: ReadOptions) -> Table | None:
    if isinstance(source, Mapping):
        return _from_mapping(source)
    if isinstance(source, str | os.PathLike):
        return PolarsTable(*read_path(Path(source).expanduser(), options))
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if isinstance(source, list | tuple):
        return _from_rows(source)
    if "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
        return _PandasTable(source)
    if "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].Series):
        is_row = source.index.inferred_type == "string"
        return _PandasTable(source.to_frame().T.infer_objects()) if is_row else None
    require_polars()
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return PolarsTable(source.collect() if isinstance(source, pl.LazyFrame) else source)
    if hasattr(source, "rename_columns"):  # Arrow allows a name twice.
        source = source.rename_columns(distinct_names(source.column_names))
    if hasattr(source, "__arrow_c_stream__") and not hasattr(source, "dtype"):
        return PolarsTable(pl.DataFrame(source))
    return None


def _as_objects(cells: Cells) -> Sequence[Any]:
    """A gap is None, and a whole number an int."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind == "i":
        return cells.tolist()
    labels = as_categorical(cells)
    return labels.per_row(labels.values, None, object).tolist()


def _without_totals(table: Table) -> Table:
    """A frame that was read from a file may still have that file's totals."""
    last = (table.cells(name, slice(-footer.TAIL_ROWS, None)) for name in table.names)
    rows = footer.summary_rows(
        list(zip(*map(_as_objects, last), strict=True)),
        table.n_rows,
        lambda index: [lambda place: table.cells(table.names[place], slice(index))],
        "The table",
    )
    return table.without(rows) if rows else table


def open_table(source: Any, options: ReadOptions | None = None) -> Table:
    """A frame loses no row unless it is given `options` that are not `RowForRow`."""
    if isinstance(source, Table):
        return source
    table = _wrap(source, options or Table.options)
    if table is None:
        shape = f" of shape {source.shape}" if hasattr(source, "shape") else ""
        raise NudgeError(
            "A table is a path, a pandas, Polars or Arrow frame, a list of dicts, one dict or a "
            f"2-D array, not a {type(source).__name__}{shape}."
        )
    is_frame = not isinstance(source, str | os.PathLike | np.ndarray)
    if is_frame and options and not isinstance(options, RowForRow) and len(table.names) > 1:
        table = _without_totals(table)
    table.options = options or Table.options
    return table
