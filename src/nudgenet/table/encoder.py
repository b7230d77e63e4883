"""A table's input columns, together, as the arrays that the engine takes."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from nudgenet.engine.layout import Inputs
from nudgenet.engine.scaling import Scale, Scaler
from nudgenet.errors import NudgeError, did_you_mean
from nudgenet.table.cells import Cells, Words, as_words
from nudgenet.table.columns import Column, Encoded
from nudgenet.table.filling import Filler
from nudgenet.table.reading import read_as
from nudgenet.table.scales import RARE_GAPS, unscaled
from nudgenet.table.sources import Table
from nudgenet.table.surprises import warn_of_surprises

_BLOCK_CELLS = 1 << 19
_MOST_NAMED = 30


def ignoring(names: list[str]) -> str:
    """How to leave these columns out, as part of a message."""
    flags = " ".join(f'--ignore "{name}"' for name in names)
    return f"ignore={names!r}, or {flags}"


def _block_encoder(column: Column, cells: Cells) -> Callable[[slice], Encoded]:
    """Words that recur are looked up once, not once in every block."""
    if isinstance(cells, Words) and len(cells.values) * column.n_slots <= len(cells):
        distinct = Words(np.append(np.arange(len(cells.values)), -1), cells.values)
        codes = np.asarray(column.encode(distinct).codes)
        return lambda rows: Encoded([], codes.take(cells.codes[rows], axis=0))
    return lambda rows: column.encode(cells[rows])


class Place(NamedTuple):
    """Which of the engine's numbers, positions, slots and category rows belong to one column."""

    numbers: list[int]
    positions: list[int]
    slots: range
    codes: range


class Encoder(Struct, frozen=True, dict=True):
    columns: tuple[Column, ...]
    filler: Filler | None = None  # Without one, a gap reads as the median.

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
    def _first_codes(self) -> np.ndarray:
        """For each slot, where its column's rows start in the category table."""
        return np.array([place.codes.start for place in self.places for _ in place.slots], np.int32)

    @cached_property
    def _fills(self) -> np.ndarray:
        """For each series, whether its gaps are too rare for the networks to have learned them."""
        return np.array([each.gap_share < RARE_GAPS for each in self.columns for _ in each.scales])

    def read(self, table: Table) -> list[Cells]:
        """Each column's cells, found by name and read as in training."""
        cells = []
        for column in self.columns:
            if column.name not in table.places and not table.names_like(column.name):
                absent = [each.name for each in self.columns if not table.names_like(each.name)]
                raise NudgeError(
                    f"The table has no column {column.name!r}."
                    f"{did_you_mean(column.name, table.names)} To predict without it, train "
                    f"again with {ignoring(absent[:_MOST_NAMED])}."
                )
            own = read_as(table, column.name, column.form, column.spelling)
            cells.append(as_words(own) if column.form == "words" else own)
        return cells

    def _encode_each(self, cells: Sequence[Cells]) -> list[Encoded]:
        return [column.encode(own) for column, own in zip(self.columns, cells, strict=True)]

    def _gather(self, parts: list[Encoded], n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        series = [values for part in parts for values in part.series]
        codes = [np.empty((n_rows, 0), np.int32)]
        codes += [part.codes for part in parts if part.codes is not None]
        joined = np.concatenate(codes, axis=1)
        joined += (joined >= 0) * self._first_codes
        return np.array(series, np.float64).reshape(len(series), n_rows), joined

    def with_filler(self, cells: Sequence[Cells], n_rows: int) -> "Encoder":
        """The same encoder, having learned from these rows how to fill gaps."""
        if not self.scales:
            return self
        series, _ = self._gather(self._encode_each(cells), n_rows)
        numbers = self.scaler.apply(series)[0][:, : len(series)]
        return Encoder(self.columns, Filler.fit(numbers, ~np.isfinite(series).T))

    def _fill(self, filler: Filler, series: np.ndarray, inputs_out: Inputs) -> None:
        gaps = ~np.isfinite(series)
        rows = np.flatnonzero(gaps[self._fills].any(axis=0))
        if not rows.size:
            return
        own, gaps = (rows, slice(len(series))), np.ascontiguousarray(gaps.T[rows])
        guessed = unscaled(self.scales, filler.guess(inputs_out.numbers[own], gaps))
        filled = np.where(gaps & self._fills, guessed, series.T[rows])
        numbers, inputs_out.positions[rows] = self.scaler.apply(np.ascontiguousarray(filled.T))
        inputs_out.numbers[own] = numbers[:, : len(series)]  # The flags still tell of the gaps.

    def _inputs(self, parts: list[Encoded], n_rows: int) -> Inputs:
        series, codes = self._gather(parts, n_rows)
        inputs = Inputs(*self.scaler.apply(series), codes)
        if self.filler and not np.isfinite(series).all():
            self._fill(self.filler, series, inputs)
        return inputs

    def encode_cells(self, cells: Sequence[Cells], n_rows: int) -> Inputs:
        """It never warns."""
        return self._inputs(self._encode_each(cells), n_rows)

    def encode_blocks(self, cells: Sequence[Cells], n_rows: int) -> Iterator[tuple[slice, Inputs]]:
        """Some rows at a time, so that working memory does not grow with the table."""
        step = max(_BLOCK_CELLS // (len(self.scales) + self.n_slots + 1), 1024)
        if n_rows <= step:
            yield slice(None), self.encode_cells(cells, n_rows)
            return
        encoders = list(map(_block_encoder, self.columns, cells))
        for start in range(0, n_rows, step):
            rows = slice(start, min(start + step, n_rows))
            yield rows, self._inputs([encode(rows) for encode in encoders], rows.stop - start)

    def encode(self, table: Table) -> Inputs:
        """It warns, once, of whatever training never saw."""
        cells = self.read(table)
        warn_of_surprises(self.columns, cells)
        return self.encode_cells(cells, table.n_rows)
