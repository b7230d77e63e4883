"""`effects`: how the prediction changes along each column."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nudgenet.features.columns import Column
from nudgenet.insight.dependence import Dependence, label_shares, usual_values
from nudgenet.insight.mixing import column_index
from nudgenet.insight.outcomes import Outcome, Outcomes
from nudgenet.insight.rows import background_of, value_at
from nudgenet.model.model import Model
from nudgenet.model.ranking import TOP
from nudgenet.parsing.cells import Cells
from nudgenet.settings import Settings, require
from nudgenet.workers import workers_for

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


def effects(
    model: Model,
    table: Any = None,
    *,
    columns: Sequence[str] | None = None,
    max_labels: int = 12,
    seed: int = 0,
    **options: Any,
) -> dict[str, dict[str, Effect]]:
    """Partial dependence: by target, as in `explain`, the curve of each column or of `columns`.

    The other columns come from the table's rows or, without one, from the model's summaries.
    A category or text has its `max_labels` commonest values or terms.
    """
    require("max_labels", max_labels, TOP)
    encoder, outcomes = model.encoder, Outcomes(model)
    rng = np.random.default_rng(Settings(seed=seed).seed)
    names = [column.name for column in encoder.columns] if columns is None else list(columns)
    n_rows = int(np.clip(_ROWS_IN_ALL // (len(names) or 1), 4, 128))
    dependence = Dependence(model, background_of(model, table, n_rows, rng, options))
    # Encoding costs as much for one column as for all, so every column's grid is encoded at once.
    stride = 3 if len(names) > _MANY else 1
    grids = [usual_values(column, max_labels, stride) for column in encoder.columns]
    points = np.arange(max(map(len, grids)))
    encoded = encoder.encode_cells([grid[points % len(grid)] for grid in grids], len(points))

    def averages(index: int) -> np.ndarray:
        return dependence.at(encoded.take(slice(len(grids[index]))), [index])

    indices = range(len(grids)) if columns is None else [column_index(encoder, n) for n in names]
    curves: dict[str, dict[str, Effect]] = {outcome.name: {} for outcome in outcomes}
    with workers_for() as workers:
        results = workers.executor.map(averages, indices)
        for name, index, result in zip(names, indices, results, strict=True):
            found = _effects_of(encoder.columns[index], grids[index], result)
            for outcome, effect in zip(outcomes, found, strict=True):
                curves[outcome.name][name] = effect
    return curves
