"""`effects`: how the prediction changes along each column, and with pairs of columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.features.columns import Column
from nudgenet.insight.dependence import Dependence, label_shares, usual_values
from nudgenet.insight.mixing import column_index
from nudgenet.insight.outcomes import Outcome, Outcomes
from nudgenet.insight.pair_effects import (
    Pair,
    PairEffect,
    checked_pairs,
    pair_dependence,
    pair_effects,
    usual_pairs,
)
from nudgenet.insight.rows import background_of, read_rows, value_at
from nudgenet.model.model import Model
from nudgenet.model.ranking import TOP
from nudgenet.parsing.cells import Cells
from nudgenet.settings import Settings, require

_ROWS_IN_ALL = 4096  # Shared among the curves, so that a wide table's take seconds.
MANY_LABELS = 1000  # Among which the report and the terminal look for the highest and the lowest.
_MANY = 500  # Past this many curves, each has a third of the points.


@dataclass(frozen=True)
class Effect:
    """The average prediction if every row had each of these values, and kept its other columns."""

    kind: str
    values: list[Any]  # Numbers or dates in order, or the commonest labels or terms. None is a gap.
    predictions: list[float]
    n_labels: int = 0  # That the column has in all, a gap included.
    average: float | None = None  # Of the labels' predictions, weighted by their training rows.


class Effects(dict[str, Effect]):
    """One target's, by column. `pairs` has those of two columns together."""

    def __init__(self) -> None:
        super().__init__()
        self.pairs: dict[Pair, PairEffect] = {}


def most_moved(
    curves: Mapping[str, Mapping[str, Effect]], outcomes: Sequence[Outcome], column: str
) -> tuple[Outcome, Effect]:
    """Of a target's classes, the one on which a column has the largest effect."""
    pairs = [(outcome, curves[outcome.name][column]) for outcome in outcomes]
    return max(pairs, key=lambda pair: float(np.ptp(pair[1].predictions)))


def _effects_of(column: Column, grid: Cells, predictions: np.ndarray) -> Iterator[Effect]:
    """One for each outcome. predictions: (n_points, n_outcomes)"""
    values, shares = [value_at(grid, point) for point in range(len(grid))], label_shares(column)
    weights = [shares[value] for value in values] if shares else None
    for own in predictions.T:
        average = float(np.average(own, weights=weights)) if shares else None
        yield Effect(column.kind, values, own.tolist(), len(shares), average)


def _curves(
    model: Model, background: Inputs, indices: Sequence[int], max_labels: int
) -> Iterator[Iterator[Effect]]:
    """For each of these columns, its effect on each outcome."""
    encoder, dependence = model.encoder, Dependence(model, background)
    # Encoding costs as much for one column as for all, so every column's grid is encoded at once.
    stride = 3 if len(indices) > _MANY else 1
    grids = [usual_values(column, max_labels, stride) for column in encoder.columns]
    points = np.arange(max((len(grids[index]) for index in indices), default=1))
    encoded = encoder.encode_cells([grid[points % len(grid)] for grid in grids], len(points))
    found = dependence.along(encoded, {index: len(grids[index]) for index in indices})
    return (_effects_of(encoder.columns[at], grids[at], found[at]) for at in indices)


def effects(
    model: Model,
    table: Any = None,
    *,
    columns: Sequence[str] | None = None,
    pairs: Iterable[Sequence[str]] | None = None,
    max_labels: int = 12,
    seed: int = 0,
    **options: Any,
) -> dict[str, Effects]:
    """Partial dependence: by target, as in `explain`, the curve of each column or of `columns`.

    A target's `.pairs` has the grid of each of `pairs`, such as `[("lat", "long")]`. By default
    those are the pairs that training found, and any latitude with its longitude, among `columns`.

    The other columns come from the table's rows or, without one, from the model's summaries.
    A category or text has its `max_labels` commonest values or terms.
    """
    require("max_labels", max_labels, TOP)
    encoder, outcomes = model.encoder, Outcomes(model)
    rng = np.random.default_rng(Settings(seed=seed).seed)
    indices = {column.name: index for index, column in enumerate(encoder.columns)}
    if columns is not None:
        indices = {name: column_index(encoder, name) for name in columns}
    wanted = checked_pairs(model, usual_pairs(model) if pairs is None else pairs)
    if pairs is None:
        wanted = {pair: own for pair, own in wanted.items() if {*own} <= {*indices.values()}}
    rows = None if table is None else read_rows(model, table, options)

    found = {outcome.name: Effects() for outcome in outcomes}
    n_rows = int(np.clip(_ROWS_IN_ALL // (len(indices) or 1), 4, 128))
    background = background_of(model, rows, n_rows, rng, options)
    curves = _curves(model, background, list(indices.values()), max_labels)
    for name, by_outcome in zip(indices, curves, strict=True):
        for own, effect in zip(found.values(), by_outcome, strict=True):
            own[name] = effect
    if wanted:
        dependence = pair_dependence(model, rows, np.random.default_rng(seed))
        for pair, places in wanted.items():
            grids = pair_effects(dependence, rows, pair, places, max_labels)
            for own, grid in zip(found.values(), grids, strict=True):
                own.pairs[pair] = grid
    return found
