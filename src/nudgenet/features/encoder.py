"""A table's input columns, together, as the arrays that the engine takes."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TypeAlias

import msgspec
import numpy as np

from nudgenet.engine import Axis, Inputs, Scale, Scaler
from nudgenet.errors import NudgeError
from nudgenet.features.bulk import BulkEncoder, suits_bulk
from nudgenet.features.columns import Column, Encoded
from nudgenet.features.distribution import copy_rate
from nudgenet.features.drift import warn_of_drift
from nudgenet.features.extra_numbers import ExtraNumbers
from nudgenet.features.extrapolation import Extrapolation
from nudgenet.features.imputing import Imputer
from nudgenet.features.indices import ColumnIndices, indices_of
from nudgenet.features.scales import RARE_GAPS
from nudgenet.io.columns import read_as
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Categorical, Cells, as_categorical
from nudgenet.phrasing import did_you_mean
from nudgenet.workers import workers_for

LARGEST_DESCRIPTION = 45_000_000  # Bytes of JSON that a model file has room for.
_BLOCK_CELLS, _FEWEST_BLOCK_ROWS = 1 << 18, 1024
_MOST_NAMED = 30

# Given some rows of the table, it writes one column's part of their series and codes.
_Writer: TypeAlias = Callable[[slice, np.ndarray, np.ndarray], None]


def ignoring(names: list[str]) -> str:
    """How to leave these columns out, as part of a message."""
    flags = " ".join(f'--ignore "{name}"' for name in names)
    return f"ignore={names!r}, or {flags}"


def _writer(column: Column, indices: ColumnIndices, cells: Cells) -> _Writer:
    def encode(some: Cells) -> Encoded:
        series, codes = column.encode(some)
        if codes is not None:
            codes = codes + (codes >= 0) * np.int32(indices.codes.start)
        return Encoded(series, codes)

    def write(rows: slice, series_out: np.ndarray, codes_out: np.ndarray) -> None:
        series, codes = encode(cells[rows])
        for index, values in zip(indices.series, series, strict=True):
            series_out[index] = values
        if indices.slots:
            codes_out[:, slots] = codes

    def look_up(rows: slice, series_out: np.ndarray, codes_out: np.ndarray) -> None:
        codes_out[:, slots] = known.take(distinct[rows], axis=0)

    slots = slice(indices.slots.start, indices.slots.stop)
    if not (isinstance(cells, Categorical) and len(cells.values) * column.n_slots < len(cells)):
        return write
    # Values that recur are encoded once, and not once in every block.
    each_once = Categorical(np.append(np.arange(len(cells.values)), -1), cells.values)
    known, distinct = np.asarray(encode(each_once).codes), cells.codes
    return look_up


def _read(table: Table, column: Column, columns: Sequence[Column]) -> Cells:
    if column.name not in table.places and not table.names_like(column.name):
        absent = [each.name for each in columns if not table.names_like(each.name)]
        raise NudgeError(
            f"The table has no column {column.name!r}.{did_you_mean(column.name, table.names)}",
            f"To predict without it, train again with {ignoring(absent[:_MOST_NAMED])}.",
            options={"ignore": absent},
            cause="missing column",
            column=column.name,
        )
    cells = read_as(table, column.name, column.form, column.format)
    return as_categorical(cells) if column.form == "words" else cells


class Encoder(msgspec.Struct, frozen=True, dict=True):
    columns: tuple[Column, ...]
    # Without one, a gap reads as the median.
    imputer: Imputer | None = msgspec.field(default=None, name="filler")
    extrapolation: Extrapolation = msgspec.field(default_factory=Extrapolation)
    copy_rate: float = 0.0  # Among the training rows.

    @cached_property
    def scales(self) -> list[Scale]:
        return [scale for column in self.columns for scale in column.scales]

    @cached_property
    def scaler(self) -> Scaler:
        return Scaler(self.scales)

    @cached_property
    def indices(self) -> list[ColumnIndices]:
        return list(indices_of(self.columns, self.scaler))

    @cached_property
    def n_numbers(self) -> int:
        return self.scaler.n_numbers + self.extrapolation.n_numbers

    @cached_property
    def n_slots(self) -> int:
        return sum(column.n_slots for column in self.columns)

    @property
    def n_codes(self) -> int:
        return self.indices[-1].codes.stop if self.columns else 0

    @cached_property
    def is_imputed(self) -> np.ndarray:
        """For each series, whether its gaps are too rare for the networks to have learned them."""
        return np.array([each.gap_share < RARE_GAPS for each in self.columns for _ in each.scales])

    @cached_property
    def _bulk(self) -> BulkEncoder:
        return BulkEncoder(self.columns, self.indices)

    def column_of(self, axis: Axis) -> Column:
        """The one that a grid's axis reads."""
        sources = (own.slots if axis.is_code else own.positions for own in self.indices)
        return self.columns[[axis.source in own for own in sources].index(True)]

    def stored_values(self) -> dict[str, str]:
        """The columns whose own values a model file holds, each with a few words on which."""
        return {each.name: values for each in self.columns if (values := each.stored_values())}

    def check(self) -> None:
        """Raise ValueError if it was loaded from a file whose sizes disagree."""
        for column in self.columns:
            if not column.is_consistent():
                raise ValueError(f"its input {column.name!r} is inconsistent")
        if not 0 <= self.copy_rate <= 1:
            raise ValueError("its share of copies is no share")
        if self.imputer and not self.imputer.is_consistent(len(self.scales)):
            raise ValueError("it cannot fill its gaps")
        trend, fits = (
            self.extrapolation.trend,
            self.extrapolation.is_consistent(len(self.scales), self.n_slots),
        )
        if trend:
            fits = fits and bool(self.columns[trend.column].scales)
            fits = fits and all(
                len(own.slopes) <= len(self.indices[own.column].codes) for own in trend.groups
            )
        if not fits:
            raise ValueError("its lines do not match its inputs")

    def _small_enough(self) -> "Encoder":
        """Refused now, and not when the trained model is saved."""
        if (size := len(msgspec.json.encode(self))) <= LARGEST_DESCRIPTION:
            return self
        sizes = {column.name: len(msgspec.json.encode(column)) for column in self.columns}
        name = max(sizes, key=sizes.__getitem__)
        problem = (
            f"The columns' categories, words and quantiles take {size / 1e6:,.1f} MB, and a model "
            f"file holds {LARGEST_DESCRIPTION / 1e6:g}."
        )
        if sizes[name] < size - LARGEST_DESCRIPTION:
            remedy = "Leave some columns out, with ignore."
            raise NudgeError(problem, remedy, options={"ignore": None}, cause="model size")
        raise NudgeError(
            f"{problem} {name!r} takes {sizes[name] / 1e6:,.1f}.",
            f"Shorten its values, or train with {ignoring([name])}.",
            options={"ignore": [name]},
            cause="model size",
            column=name,
        )

    def with_imputer(self, cells: Sequence[Cells]) -> "Encoder":
        """The finished encoder, having learned from these rows how to fill gaps."""
        pairs = zip(self.columns, cells, strict=True)
        series = [each for column, own in pairs if column.scales for each in column.encode(own)[0]]
        imputer = Imputer.fit(self.scales, np.array(series).T) if series else None
        columns = list(self.columns)
        if trend := self.extrapolation.trend:
            columns[trend.column] = msgspec.structs.replace(columns[trend.column], is_time=True)
        finished = msgspec.structs.replace(self, columns=tuple(columns), imputer=imputer)
        return msgspec.structs.replace(
            finished, copy_rate=finished.copy_rate_of(cells)
        )._small_enough()

    def copy_rate_of(self, cells: Sequence[Cells]) -> float:
        """Rows that differ only in their time count as copies."""
        pairs = zip(self.columns, cells, strict=True)
        return copy_rate(own for column, own in pairs if not column.moves_with_time)

    def widened(self, cells: Sequence[Cells]) -> "Encoder":
        """With ranges that take in these rows, of which it was fitted to a sample."""
        pairs = zip(self.columns, cells, strict=True)
        return Encoder(tuple(each.extended(own) if each.scales else each for each, own in pairs))

    def extended(self, cells: Sequence[Cells], n_rows_before: int) -> "Encoder":
        """For a warm start: with these rows' new categories and terms after each column's own."""
        pairs = zip(self.columns, cells, strict=True)
        columns = tuple(each.extended(own).pooled(own, n_rows_before) for each, own in pairs)
        return msgspec.structs.replace(self, columns=columns)._small_enough()

    def read(self, table: Table) -> list[Cells]:
        """Each column's cells, found by name and read as in training."""
        return [_read(table, column, self.columns) for column in self.columns]

    def _impute(
        self, imputer: Imputer, gaps: np.ndarray, series: np.ndarray, inputs_out: Inputs
    ) -> None:
        """It fills `series` too."""
        rows = np.flatnonzero(gaps[self.is_imputed].any(axis=0))
        if not rows.size:
            return
        values, gaps = np.ascontiguousarray(series.T[rows]), np.ascontiguousarray(gaps.T[rows])
        filled = np.where(gaps & self.is_imputed, imputer.guess(self.scales, values, gaps), values)
        numbers, inputs_out.positions[rows] = self.scaler.apply(np.ascontiguousarray(filled.T))
        own = slice(len(series))  # The flags after them still tell of the gaps.
        inputs_out.numbers[rows, own] = numbers[:, own]
        series[:, rows] = filled.T

    @cached_property
    def extra(self) -> ExtraNumbers:
        return ExtraNumbers(self.extrapolation, self.columns, self.indices, self.scaler.n_numbers)

    def _empty(self, n_rows: int) -> Inputs:
        return Inputs(
            *self.scaler.empty(n_rows, self.extrapolation.n_numbers),
            np.empty((n_rows, self.n_slots), np.int32),
        )

    def _write(
        self, writers: Sequence[_Writer], rows: slice, inputs_out: Inputs, with_doubts: bool = True
    ) -> Inputs:
        series, extra = np.empty((len(self.scales), rows.stop - rows.start)), self.extrapolation
        for write in writers:
            write(rows, series, inputs_out.codes)
        self.scaler.write(series, inputs_out.numbers, inputs_out.positions)
        if np.count_nonzero(is_known := np.isfinite(series)) < series.size:
            if self.imputer:
                self._impute(self.imputer, ~is_known, series, inputs_out)
            series = np.where(np.isfinite(series), series, [[each.center] for each in self.scales])
        if extra.n_numbers:
            at = self.scaler.n_numbers
            for block in self.extra.values(series.T, inputs_out.codes):
                inputs_out.numbers[:, at : (at := at + block.shape[1])] = block
            inputs_out.numbers[:, at:] = (
                self.extra.doubts(series.T, ~is_known.T, inputs_out.codes)
                if with_doubts and extra.has_doubts
                else 0
            )
        return inputs_out

    def _blocks(self, n_rows: int) -> list[slice]:
        if n_rows <= _FEWEST_BLOCK_ROWS:
            return [slice(0, n_rows)]
        step = max(_BLOCK_CELLS // (len(self.scales) + self.n_slots + 1), _FEWEST_BLOCK_ROWS)
        return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]

    def _write_all(self, writers: Sequence[_Writer], n_rows: int, threads: int | None) -> Inputs:
        inputs, blocks = self._empty(n_rows), self._blocks(n_rows)

        def write(rows: slice) -> None:
            self._write(writers, rows, inputs.take(rows))  # A run of whole rows is a view.

        if threads == 1 or len(blocks) == 1:
            list(map(write, blocks))
        else:
            # A pool that outlived the call would have no threads in a forked child.
            with workers_for(threads=threads) as workers:
                list(workers.executor.map(write, blocks))
        return inputs

    def _checked_writers(self, chosen: Sequence[int], cells: Sequence[Cells]) -> list[_Writer]:
        columns, indices = [self.columns[at] for at in chosen], [self.indices[at] for at in chosen]
        warn_of_drift(columns, cells)
        return list(map(_writer, columns, indices, cells))

    def _writers(self, table: Table, cells: Sequence[Cells] | None = None) -> list[_Writer]:
        """Reads the table, unless its `cells` are given, and warns once of its drift."""
        writers: list[_Writer] = []
        left: Sequence[int] = range(len(self.columns))
        if cells is not None:
            return self._checked_writers(left, cells)
        if suits_bulk(table) and (bulk := self._bulk.read(table)):
            values, left = bulk
            writers.append(lambda rows, *outs: self._bulk.write(values[:, rows], *outs))
        if left:
            cells = [_read(table, self.columns[at], self.columns) for at in left]
            writers += self._checked_writers(left, cells)
        return writers

    def encode_cells(self, cells: Sequence[Cells], n_rows: int, threads: int | None = 1) -> Inputs:
        """It never warns. With `threads` None, a long table is shared among all the cores."""
        writers = list(map(_writer, self.columns, self.indices, cells))
        return self._write_all(writers, n_rows, threads)

    def encode_row(self, table: Table, with_doubts: bool) -> Inputs:
        """`encode`, for a table of one row, without the cost of cutting it into blocks."""
        return self._write(self._writers(table), slice(0, 1), self._empty(1), with_doubts)

    def encode(self, table: Table) -> Inputs:
        """It warns, once, of whatever training never saw."""
        return self._write_all(self._writers(table), table.n_rows, threads=None)

    def encode_in_blocks(
        self, table: Table, with_doubts: bool = True, cells: Sequence[Cells] | None = None
    ) -> Iterator[tuple[slice, Inputs]]:
        """`encode`, some rows at a time, so that working memory does not grow with the table.

        Doubts bear only on intervals. `cells` are the table's, if it has been read already.
        """
        writers = self._writers(table, cells)
        return (
            (rows, self._write(writers, rows, self._empty(rows.stop - rows.start), with_doubts))
            for rows in self._blocks(table.n_rows)
        )
