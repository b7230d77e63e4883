"""Where each column's part lies in the engine's arrays."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nudgenet.engine import Scaler
from nudgenet.features.columns import Column


class ColumnIndices(NamedTuple):
    series: range  # Before scaling.
    numbers: list[int]  # Its scaled series, and then their gap flags.
    positions: list[int]  # On curves.
    slots: range
    codes: range  # Rows of the embedding table that all columns share.


def indices_of(columns: Sequence[Column], scaler: Scaler) -> Iterator[ColumnIndices]:
    series = slots = codes = range(0)
    for column in columns:
        series = range(series.stop, series.stop + len(column.scales))
        slots = range(slots.stop, slots.stop + column.n_slots)
        codes = range(codes.stop, codes.stop + len(column.code_names))
        scales = list(zip(series, column.scales, strict=True))
        flags = [scaler.flags[index] for index, scale in scales if scale.flags_gaps]
        curves = [scaler.curves[index] for index, scale in scales if scale.has_curve]
        yield ColumnIndices(series, [*series, *flags], curves, slots, codes)
