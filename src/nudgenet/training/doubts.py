"""Measuring how much a gap, or a value beyond the range, adds to a row's error."""

import numpy as np
from msgspec.structs import replace

from nudgenet.data.dataset import Schema
from nudgenet.engine import Net
from nudgenet.features.encoder import Encoder
from nudgenet.features.extrapolation import Doubt
from nudgenet.features.scales import RARE_GAPS
from nudgenet.parsing.cells import Categorical, Cells
from nudgenet.targets import Target, by_target

_ROWS_IN_ALL, _MOST_COLUMNS = 2048, 128
# Beyond its range, a column's effect is wrong by this share of its slope within: with a line to
# follow, and without.
_LINE_ERROR, _LEVEL_ERROR = 0.15, 0.7


def _with_gaps(cells: Cells, n_copies: int, blank: int | None) -> Cells:
    """The cells over and over, with gaps in place of copy number `blank`."""
    n_rows = len(cells)
    is_blank = np.arange(n_copies * n_rows) // n_rows == blank
    if isinstance(cells, Categorical):
        return Categorical(np.where(is_blank, -1, np.tile(cells.codes, n_copies)), cells.values)
    gap = np.datetime64("NaT", "us") if cells.dtype.kind == "M" else np.nan
    return np.where(is_blank, gap, np.tile(cells, n_copies))


def measure_doubts(net: Net, schema: Schema, targets: list[Target]) -> Encoder:
    """By blanking each column in turn. `targets` have been calibrated."""
    encoder, extra = schema.encoder, schema.encoder.extrapolation
    columns = [at for at, own in enumerate(encoder.columns) if own.scales or own.n_slots == 1]
    if not (extra.doubts and schema.sample and 0 < len(columns) <= _MOST_COLUMNS):
        return encoder
    n_copies = len(columns) + 1
    n_rows = min(len(schema.sample[0]), _ROWS_IN_ALL // n_copies)
    sample = [own[:n_rows] for own in schema.sample]
    blanks = {column: copy for copy, column in enumerate(columns, 1)}
    cells = [_with_gaps(own, n_copies, blanks.get(at)) for at, own in enumerate(sample)]
    inputs = encoder.encode_cells(cells, n_copies * n_rows)
    n_series, lined, doubts = len(encoder.scales), {line.series for line in extra.lines}, []
    for target, outputs in by_target(targets, net.predict(inputs)):
        if not target.has_intervals:
            continue
        whole, *blanked = outputs.reshape(n_copies, n_rows, -1)
        beyond, gaps = np.zeros(n_series), np.zeros(n_series + encoder.n_slots)
        for column, own in zip(columns, blanked, strict=True):
            indices, added = encoder.indices[column], target.squared_shifts(whole, own).mean()
            # Where gaps are common, the networks have learned their spread.
            at = indices.series.start if indices.series else n_series + indices.slots.start
            gaps[at] = added * (encoder.columns[column].gap_share < RARE_GAPS)
            is_time = extra.trend and extra.trend.column == column
            if indices.series and not is_time and encoder.scales[at].role != "exposure":
                values = encoder.columns[column].as_numbers(sample[column])
                variance = np.nan_to_num(values - encoder.scales[at].center).var()
                share = _LINE_ERROR if at in lined else _LEVEL_ERROR
                beyond[at] = share**2 * added / variance if variance > 1e-100 else 0
        doubts.append(Doubt(tuple(beyond.tolist()), tuple(gaps.tolist())))
    return replace(encoder, extrapolation=replace(extra, doubts=tuple(doubts)))
