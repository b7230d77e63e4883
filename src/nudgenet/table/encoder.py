"""A table's input columns, together, as the arrays that the engine takes."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from nudgenet.engine.layout import Inputs
from nudgenet.engine.scaling import Scale, Scaler
from nudgenet.table.cells import Cells
from nudgenet.table.columns import Column
from nudgenet.table.reading import read_as
from nudgenet.table.sources import Table


class Place(NamedTuple):
    """Which of the engine's numbers, positions, slots and category rows belong to one column."""

    numbers: list[int]
    positions: list[int]
    slots: range
    codes: range


class Encoder(Struct, frozen=True, dict=True):
    columns: tuple[Column, ...]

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

    def read(self, table: Table) -> list[Cells]:
        """Each column's cells, found by name and read as in training."""
        return [read_as(table, each.name, each.form, each.spelling) for each in self.columns]

    def encode_cells(self, cells: Sequence[Cells], n_rows: int) -> Inputs:
        series = np.empty((len(self.scales), n_rows))
        codes = np.empty((n_rows, self.n_slots), np.int32)
        for column, place, own in zip(self.columns, self.places, cells, strict=True):
            encoded = column.encode(own)
            for index, values in zip(place.numbers, encoded.series, strict=False):
                series[index] = values
            if encoded.codes is not None:
                shifted = np.where(encoded.codes < 0, -1, encoded.codes + place.codes.start)
                codes[:, place.slots.start : place.slots.stop] = shifted
        return Inputs(*self.scaler.apply(series), codes)

    def encode(self, table: Table) -> Inputs:
        return self.encode_cells(self.read(table), table.n_rows)
