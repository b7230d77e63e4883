"""Where to draw a pair of columns: the values along each side, and the rows in each cell."""

import itertools
from typing import NamedTuple

import numpy as np

from nudgenet.features.columns import Column
from nudgenet.insight.coordinates import coordinates
from nudgenet.insight.dependence import usual_values
from nudgenet.insight.rows import Rows
from nudgenet.model.model import Model
from nudgenet.parsing.cells import Categorical, Cells, gaps_in, is_dates

_MOST_LABELS = 24
_MOST_DISTINCT = 32  # Up to so many, as the days of a month, every value gets a cell.
_FEWEST_ROWS = 30  # Fewer say too little of where a column's values lie.
_STEPS, _MAP_STEPS = (6, 24), (12, 64)  # The fewest and the most cells along a side.
_PERIODS = np.array([7, 1], "timedelta64[D]")
_CYCLES = {"hour": (np.timedelta64(1, "h"), 24), "weekday": (np.timedelta64(1, "D"), 7)}
_MONDAY = np.datetime64("2001-01-01")
_OUTSIDE = -1


class PairGrid(NamedTuple):
    sides: list[Cells]
    kinds: tuple[str, ...]  # The column's own, a coordinate, or one of `_CYCLES`.
    n_rows: np.ndarray | None  # Of the table, in each cell.


def _known(rows: Rows | None, index: int) -> np.ndarray | None:
    """A number's or date's values in the table, in order, if there are enough to go by."""
    if rows is None or isinstance(cells := rows.cells[index], Categorical):
        return None
    known = np.sort(cells[np.isfinite(cells)])
    return known if len(known) >= _FEWEST_ROWS else None


def _steps(known: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    """Each holds an equal share of the rows, so that a skewed column fills its side."""
    n_steps = int(np.clip(np.sqrt(len(known)) / 3, *_STEPS))
    middles = (np.arange(n_steps) + 0.5) / n_steps
    if len(usual := np.unique(known[(middles * len(known)).astype(int)])) >= _STEPS[0]:
        return usual
    # One value fills most rows, as zero does in a year of renovation.
    return np.union1d(usual, distinct[(middles * len(distinct)).astype(int)])


def _in_phase(dates: np.ndarray) -> np.ndarray:
    """Whole weeks or days apart, lest a weekday's or an hour's effect pass for that of a season."""
    middle = dates[len(dates) // 2]
    for period in _PERIODS:
        if np.ptp(dates) >= _STEPS[0] * period:
            return np.unique(middle + ((dates - middle) / period).astype(int) * period)
    return dates


def _one_cycle(column: Column, kind: str) -> np.ndarray:
    """The hours of a day, or the days of a week, in the middle of the training dates."""
    usual, (step, count) = np.asarray(column.grid(1)), _CYCLES[kind]
    middle = usual[len(usual) // 2]
    return middle + (np.arange(count) - (middle - _MONDAY) // step % count) * step


def _side(column: Column, kind: str, known: np.ndarray | None, max_labels: int) -> Cells:
    if kind in _CYCLES:
        return _one_cycle(column, kind)
    if known is None:
        side = usual_values(column, min(max_labels, _MOST_LABELS))
    elif len(distinct := np.unique(known)) <= _MOST_DISTINCT:
        return distinct
    else:
        side = _steps(known, distinct)
    return _in_phase(np.asarray(side)) if is_dates(side) else side


def _extent(column: Column, known: np.ndarray | None) -> np.ndarray:
    """Without strays, such as the 0 that stands for an unknown place."""
    values = np.asarray(column.grid(1)) if known is None else known
    low, high = np.quantile(values, [0.03, 0.97])
    near = values[np.abs(values - (low + high) / 2) <= high - low] if low < high else values
    return near[[0, -1]]


def _map_sides(latitudes: np.ndarray, longitudes: np.ndarray, n_steps: int) -> list[Cells]:
    """From their extents, the centres of cells that are square on the ground."""
    degrees_per_unit = np.array([1, 1 / max(np.cos(np.radians(latitudes.mean())), 0.1)])
    spans = np.ptp([latitudes, longitudes], axis=1) / degrees_per_unit
    step = spans.max() / n_steps or 1e-3
    counts = np.maximum(np.ceil(spans / step + 1e-6), 2)
    return [
        ends.mean() + (np.arange(count) - (count - 1) / 2) * step * scale
        for ends, count, scale in zip(
            (latitudes, longitudes), counts, degrees_per_unit, strict=True
        )
    ]


def _nearest(column: Column, kind: str, side: Cells, cells: Cells) -> np.ndarray:
    centres, values = column.as_numbers(side), column.as_numbers(cells)
    is_inside = np.isfinite(values)
    if kind in _CYCLES:
        step, count = _CYCLES[kind]
        dates = np.where(is_inside, np.asarray(cells), _MONDAY)
        return np.where(is_inside, (dates - _MONDAY) // step % count, _OUTSIDE)
    if kind != column.kind:  # A map has edges.
        half = (centres[1] - centres[0]) / 2
        is_inside &= (values >= centres[0] - half) & (values <= centres[-1] + half)
    places = np.searchsorted((centres[1:] + centres[:-1]) / 2, values)
    return np.where(is_inside, places, _OUTSIDE)


def _places(rows: Rows, index: int, kind: str, side: Cells) -> list[np.ndarray]:
    """Each row's place along a side. A text has as many places as it has terms."""
    column, indices = rows.model.encoder.columns[index], rows.model.encoder.indices[index]
    if not isinstance(side, Categorical):
        return [_nearest(column, kind, side, rows.cells[index])]
    if not column.n_slots:
        return [np.zeros(rows.table.n_rows, int)]
    place_of = np.full(indices.codes.stop + 1, _OUTSIDE, np.int8)  # The last is for no code.
    codes = np.asarray(column.encode(side).codes)[:, 0]
    place_of[indices.codes.start + codes[codes >= 0]] = np.flatnonzero(codes >= 0)
    places = np.sort(place_of[rows.inputs.codes[:, indices.slots]])
    places[gaps_in(rows.cells[index]), -1] = len(side) - 1 if gaps_in(side)[-1] else _OUTSIDE
    return [own for own in places.T if (own != _OUTSIDE).any()]


def _count(
    rows: Rows, indices: list[int], kinds: tuple[str, ...], sides: list[Cells]
) -> np.ndarray:
    counts = np.zeros([len(side) + 1 for side in sides], int)  # The last of each is `_OUTSIDE`.
    places = (_places(rows, *own) for own in zip(indices, kinds, sides, strict=True))
    for cells in itertools.product(*places):
        np.add.at(counts, cells, 1)
    return counts[:-1, :-1]


def _kind_on_grid(model: Model, index: int, other: int) -> str:
    """Training may have paired a date's hour or weekday, and not its place in time."""
    encoder, column = model.encoder, model.encoder.columns[index]
    names = column.name, encoder.columns[other].name
    paired = [
        pair.series[pair.columns.index(column.name)]
        for pair in model.summary.pairs
        if pair.columns in (names, names[::-1])
    ]
    if paired and column.kind == "date":
        return next((own for own in _CYCLES if paired[0] == f"{column.name}: {own}"), "date")
    return column.kind


def pair_grid(model: Model, rows: Rows | None, indices: list[int], max_labels: int) -> PairGrid:
    columns = [model.encoder.columns[index] for index in indices]
    known = [_known(rows, index) for index in indices]
    if found := coordinates(columns):
        order = 1 if found[0][0] == columns[0].name else -1
        n_steps = _MAP_STEPS[1] / 2 if rows is None else np.sqrt(rows.table.n_rows)
        latitudes, longitudes = [*map(_extent, columns, known)][::order]
        sides = _map_sides(latitudes, longitudes, int(np.clip(n_steps, *_MAP_STEPS)) - 1)[::order]
        kinds = ("latitude", "longitude")[::order]
    else:
        kinds = _kind_on_grid(model, *indices), _kind_on_grid(model, *indices[::-1])
        sides = [_side(*own, max_labels) for own in zip(columns, kinds, known, strict=True)]
    return PairGrid(sides, kinds, None if rows is None else _count(rows, indices, kinds, sides))
