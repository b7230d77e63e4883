"""A table's input columns, together, as the arrays that the engine takes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct, field
from numpy.typing import ArrayLike

from nudgenet.engine import Inputs, Scale, Scaler
from nudgenet.errors import NudgeError
from nudgenet.features.columns import Column, Encoded, is_sound
from nudgenet.features.drift import warn_of_drift
from nudgenet.features.imputing import Imputer
from nudgenet.features.scales import RARE_GAPS
from nudgenet.io.columns import read_as
from nudgenet.io.tables import ColumnsTable, Table
from nudgenet.parsing.cells import Categorical, Cells, as_categorical
from nudgenet.phrasing import did_you_mean
from nudgenet.workers import workers_for

_BLOCK_CELLS = 1 << 18
_MOST_NAMED = 30


def ignoring(names: list[str]) -> str:
    """How to leave these columns out, as part of a message."""
    flags = " ".join(f'--ignore "{name}"' for name in names)
    return f"ignore={names!r}, or {flags}"


class Place(NamedTuple):
    """Which of the engine's numbers, positions, slots and category rows belong to one column."""

    numbers: list[int]
    positions: list[int]
    slots: range
    codes: range


_BlockEncoder: TypeAlias = Callable[[slice], Encoded]


def _block_encoder(column: Column, place: Place, cells: Cells) -> _BlockEncoder:
    """Its codes are rows of the whole category table. Words that recur are looked up once."""
    first = np.int32(place.codes.start)

    def encode(some: Cells) -> Encoded:
        series, codes = column.encode(some)
        return Encoded(series, codes if codes is None else codes + (codes >= 0) * first)

    if isinstance(cells, Categorical) and len(cells.values) * column.n_slots <= len(cells):
        distinct = Categorical(np.append(np.arange(len(cells.values)), -1), cells.values)
        known = np.asarray(encode(distinct).codes)
        return lambda rows: Encoded([], known.take(cells.codes[rows], axis=0))
    return lambda rows: encode(cells[rows])


class Encoder(Struct, frozen=True, dict=True):
    columns: tuple[Column, ...]
    # Without one, a gap reads as the median.
    imputer: Imputer | None = field(default=None, name="filler")

    @cached_property
    def scales(self) -> list[Scale]:
        return [scale for column in self.columns for scale in column.scales]

    @cached_property
    def scaler(self) -> Scaler:
        return Scaler(self.scales)

    @cached_property
    def places(self) -> list[Place]:
        places = []
        series = slots = codes = range(0)
        for column in self.columns:
            series = range(series.stop, series.stop + len(column.scales))
            slots = range(slots.stop, slots.stop + column.n_slots)
            codes = range(codes.stop, codes.stop + len(column.code_names))
            flags = [self.scaler.flags[i] for i in series if self.scales[i].flags_gaps]
            curves = [self.scaler.curves[i] for i in series if self.scales[i].has_curve]
            places.append(Place([*series, *flags], curves, slots, codes))
        return places

    @property
    def n_slots(self) -> int:
        return self.places[-1].slots.stop if self.places else 0

    @property
    def n_codes(self) -> int:
        return self.places[-1].codes.stop if self.places else 0

    @cached_property
    def fills(self) -> np.ndarray:
        """For each series, whether its gaps are too rare for the networks to have learned them."""
        return np.array([each.gap_share < RARE_GAPS for each in self.columns for _ in each.scales])

    def check(self) -> None:
        """Raise ValueError if it was loaded from a file whose sizes disagree."""
        for column in self.columns:
            if not is_sound(column):
                raise ValueError(f"its input {column.name!r} is inconsistent")
        if imputer := self.imputer:
            fits = len(imputer.summaries) == len(imputer.directions) == len(self.scales)
            fits = fits and len(set(map(len, imputer.directions))) == 1
            if not (fits and all(each[1] > 0 for each in imputer.summaries)):
                raise ValueError("it cannot fill its gaps")

    def _read(self, table: Table, column: Column) -> Cells:
        if column.name not in table.places and not table.names_like(column.name):
            absent = [each.name for each in self.columns if not table.names_like(each.name)]
            raise NudgeError(
                f"The table has no column {column.name!r}.{did_you_mean(column.name, table.names)} "
                f"To predict without it, train again with {ignoring(absent[:_MOST_NAMED])}."
            )
        cells = read_as(table, column.name, column.form, column.format)
        return as_categorical(cells) if column.form == "words" else cells

    def read(self, table: Table) -> list[Cells]:
        """Each column's cells, found by name and read as in training."""
        return [self._read(table, column) for column in self.columns]

    def with_imputer(self, cells: Sequence[Cells]) -> "Encoder":
        """The same encoder, having learned from these rows how to fill gaps."""
        if not self.scales:
            return self
        pairs = zip(self.columns, cells, strict=True)
        parts = [column.encode(own) for column, own in pairs if column.scales]
        series = np.array([values for part in parts for values in part.series])
        return Encoder(self.columns, Imputer.fit(self.scales, series.T))

    def _fill(self, imputer: Imputer, series: np.ndarray, inputs_out: Inputs) -> None:
        gaps = ~np.isfinite(series)
        rows = np.flatnonzero(gaps[self.fills].any(axis=0))
        if not rows.size:
            return
        values, gaps = np.ascontiguousarray(series.T[rows]), np.ascontiguousarray(gaps.T[rows])
        filled = np.where(gaps & self.fills, imputer.guess(self.scales, values, gaps), values)
        numbers, inputs_out.positions[rows] = self.scaler.apply(np.ascontiguousarray(filled.T))
        own = slice(len(series))  # The flags after them still tell of the gaps.
        inputs_out.numbers[rows, own] = numbers[:, own]

    def _empty(self, n_rows: int) -> Inputs:
        return Inputs(*self.scaler.empty(n_rows), np.empty((n_rows, self.n_slots), np.int32))

    def _write_series(self, listed: Sequence[ArrayLike], inputs_out: Inputs) -> None:
        series = np.array(listed, np.float64).reshape(len(listed), inputs_out.n_rows)
        self.scaler.write(series, inputs_out.numbers, inputs_out.positions)
        if self.imputer and not np.isfinite(series).all():
            self._fill(self.imputer, series, inputs_out)

    def _write(self, encoders: Sequence[_BlockEncoder], rows: slice, inputs_out: Inputs) -> None:
        parts = [encode(rows) for encode in encoders]
        for part, place in zip(parts, self.places, strict=True):
            if place.slots:
                inputs_out.codes[:, place.slots.start : place.slots.stop] = part.codes
        self._write_series([values for part in parts for values in part.series], inputs_out)

    def _blocks(self, n_rows: int) -> list[slice]:
        step = max(_BLOCK_CELLS // (len(self.scales) + self.n_slots + 1), 1024)
        return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows or 1, step)]

    def encode_cells(self, cells: Sequence[Cells], n_rows: int, threads: int | None = 1) -> Inputs:
        """It never warns. With `threads` None, a long table is shared among all the cores."""
        inputs, blocks = self._empty(n_rows), self._blocks(n_rows)
        encoders = list(map(_block_encoder, self.columns, self.places, cells))

        def write(rows: slice) -> None:
            self._write(encoders, rows, inputs.take(rows))  # A run of whole rows is a view.

        if threads == 1 or len(blocks) == 1:
            list(map(write, blocks))
        else:
            # A pool that outlived the call would have no threads in a forked child.
            with workers_for(threads=threads) as workers:
                list(workers.executor.map(write, blocks))
        return inputs

    def encode_blocks(self, cells: Sequence[Cells], n_rows: int) -> Iterator[tuple[slice, Inputs]]:
        """Some rows at a time, so that working memory does not grow with the table."""
        encoders = list(map(_block_encoder, self.columns, self.places, cells))
        for rows in self._blocks(n_rows):
            inputs = self._empty(rows.stop - rows.start)
            self._write(encoders, rows, inputs)
            yield rows, inputs

    def _encode_row(self, table: ColumnsTable) -> Inputs:
        """Arrays cost microseconds each, so only the values that need reading become cells."""
        series: list[float] = []
        codes: list[Any] = []
        columns, cells = [], []
        for column, place in zip(self.columns, self.places, strict=True):
            values = table.columns.get(column.name)
            encoded = column.at_a_glance(values[0]) if type(values) is list else None
            if encoded is None:
                columns.append(column)
                cells.append(self._read(table, column))
                own = column.encode(cells[-1])
                encoded = np.ravel(own.series if own.codes is None else own.codes).tolist()
            if column.scales:
                series += encoded
            else:
                for code in encoded:
                    codes.append(code if code < 0 else place.codes.start + code)
        warn_of_drift(columns, cells)
        inputs = Inputs(*self.scaler.empty(1), np.array([codes], np.int32))
        self._write_series(series, inputs)
        return inputs

    def _read_and_warn(self, table: Table) -> list[Cells]:
        cells = self.read(table)
        warn_of_drift(self.columns, cells)
        return cells

    def encode(self, table: Table) -> Inputs:
        """It warns, once, of whatever training never saw."""
        return self.encode_cells(self._read_and_warn(table), table.n_rows, threads=None)

    def encode_table(self, table: Table) -> Iterable[tuple[slice, Inputs]]:
        """`encode`, in blocks."""
        if table.n_rows == 1 and isinstance(table, ColumnsTable) and table.options.missing is None:
            return [(slice(None), self._encode_row(table))]
        return self.encode_blocks(self._read_and_warn(table), table.n_rows)
