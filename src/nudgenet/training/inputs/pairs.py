"""Which pairs of columns hold what a network has missed, and how fine a grid each needs."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nudgenet.engine import Axis, Grid
from nudgenet.features.encoder import Encoder
from nudgenet.model.summary import FoundPair
from nudgenet.training.inputs.cells import Cells, Side, exact_bins, sides_of

_RESOLUTIONS = (4, 12, 36, 108, 324)
_ALONE = 2  # The resolution at which a column's own effect is taken out first.
_MOST_CELLS, _ROWS_PER_CELL = 32_768, 2
_MOST_SIDES = 20
_MOST_PAIRS, _SHORTLIST = 4, 24
_LEAST_GAIN, _LEAST_ROWS_SAVED = (
    0.003,
    20,
)  # A pair must save this share, and this many rows' worth.


class Pair(NamedTuple):
    down: Side
    across: Side
    gain: float  # The share of the squared error that its cells' means would save.


def _by_gain(pair: Pair) -> float:
    return pair.gain


def _at_best_resolution(cells: Cells, downs: Sequence[Side], acrosses: Sequence[Side]) -> Pair:
    most = min(_MOST_CELLS, cells.n_rows // _ROWS_PER_CELL)
    pairs = [
        Pair(down, across, cells.gain(down, across))
        for down, across in dict.fromkeys(zip(downs, acrosses, strict=True))
        if down.n_bins * across.n_bins <= most
    ]
    return max(pairs, key=_by_gain, default=Pair(downs[0], acrosses[0], 0.0))


def _resolutions(encoder: Encoder, column: int) -> list[tuple[Side, ...]]:
    """Each of its sides, from coarse to fine. Categories have no order to be coarse in."""
    least = _RESOLUTIONS[_ALONE] if encoder.columns[column].n_slots else 0
    each = (sides_of(encoder, column, max(n_bins, least)) for n_bins in _RESOLUTIONS)
    return list(zip(*each, strict=True))


def find_pairs(cells: Cells, columns: Sequence[int]) -> tuple[Pair, ...]:
    """Among the first of `columns`. Each is judged on what the stronger ones before it leave."""
    sides = [own for column in columns[:_MOST_SIDES] for own in _resolutions(cells.encoder, column)]
    for own in (sides := sides[:_MOST_SIDES]):
        cells.take_out(own[_ALONE])
    pairs = [
        _at_best_resolution(cells, downs, acrosses)
        for downs, acrosses in itertools.combinations(sides, 2)
        if downs[0].column != acrosses[0].column
    ]
    return _strongest(cells, pairs)


def _strongest(cells: Cells, pairs: list[Pair]) -> tuple[Pair, ...]:
    found, least = list[Pair](), max(_LEAST_GAIN, _LEAST_ROWS_SAVED / cells.n_rows)
    while len(found) < _MOST_PAIRS:
        pairs = sorted((each for each in pairs if each.gain > least), key=_by_gain)[-_SHORTLIST:]
        if not pairs:
            break
        found.append(best := pairs.pop())
        cells.take_out(best.down, best.across)
        pairs = _measured(cells, pairs)
    return tuple(found)


def _measured(cells: Cells, pairs: Sequence[Pair]) -> list[Pair]:
    return [Pair(down, across, cells.gain(down, across)) for down, across, _ in pairs]


def strongest_pairs(cells: Cells, pairs: Sequence[Pair]) -> tuple[Pair, ...]:
    """Those that still save enough of these residuals."""
    return _strongest(cells, _measured(cells, pairs))


def finer(encoder: Encoder, pair: Pair, factor: float) -> Pair:
    """For a table with more rows than the sample that the pair was found in."""

    def side(own: Side) -> Side:
        n_bins = round(own.n_bins * (1 if own.series is None else factor))
        return own._replace(n_bins=min(n_bins, exact_bins(encoder, *own[:2]) or _RESOLUTIONS[-1]))

    return Pair(side(pair.down), side(pair.across), pair.gain)


def _axis(encoder: Encoder, side: Side, rng: np.random.Generator) -> Axis:
    """Few values get a point each. Otherwise points shift at random, so that members differ."""
    indices, trend = encoder.indices[side.column], encoder.extrapolation.trend
    if side.series is None:
        n_codes = min(side.n_bins, len(indices.codes))
        return Axis(indices.slots.start, True, 1.0, -float(indices.codes.start), float(n_codes))
    stretch, shift = float(side.n_bins), rng.random()
    if side.n_bins == exact_bins(encoder, side.column, side.series):
        stretch, shift = stretch - 1, 0.0
    # What set the last day apart says nothing of later ones, so it is off the grid.
    is_time = trend is not None and (trend.column, 0) == side[:2]
    end = stretch + shift + (-1e-4 if is_time else 1e-4)
    return Axis(encoder.scaler.curves[indices.series[side.series]], False, stretch, shift, end)


def grid_of(encoder: Encoder, pair: Pair, rng: np.random.Generator) -> Grid:
    return Grid(_axis(encoder, pair.down, rng), _axis(encoder, pair.across, rng))


def named(encoder: Encoder, pair: Pair) -> FoundPair:
    down, across = (encoder.columns[side.column] for side in (pair.down, pair.across))
    first, second = (
        column.name if side.series is None else column.series_names[side.series]
        for column, side in ((down, pair.down), (across, pair.across))
    )
    return FoundPair((down.name, across.name), (first, second))
