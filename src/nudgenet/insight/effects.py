"""`effects`: how the prediction changes along each column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nudgenet.insight.mixing import Mixer, column_index
from nudgenet.insight.outcomes import Outcome, Outcomes
from nudgenet.insight.rows import background_of, value_at
from nudgenet.model.model import Model
from nudgenet.settings import Settings
from nudgenet.workers import workers_for

_ROWS_IN_ALL = 4096  # Shared among the curves, so that a wide table's take seconds.
_MANY = 500  # Past this many curves, each has a third of the points.


@dataclass(frozen=True)
class Effect:
    """The average prediction if every row had each of these values, and kept its other columns."""

    kind: str
    values: list[Any]  # Numbers or dates in order, or the commonest labels or terms. None is a gap.
    predictions: list[float]


def most_moved(
    curves: Mapping[str, Mapping[str, Effect]], outcomes: Sequence[Outcome], column: str
) -> tuple[Outcome, Effect]:
    """Of a target's classes, the one on which a column has the largest effect."""
    pairs = [(outcome, curves[outcome.name][column]) for outcome in outcomes]
    return max(pairs, key=lambda pair: float(np.ptp(pair[1].predictions)))


def effects(
    model: Model,
    table: Any = None,
    *,
    columns: Sequence[str] | None = None,
    seed: int = 0,
    **options: Any,
) -> dict[str, dict[str, Effect]]:
    """Partial dependence: by target, as in `explain`, the curve of each column or of `columns`.

    The other columns come from the table's rows or, without one, from the model's summaries.
    """
    encoder, outcomes, mixer = model.encoder, Outcomes(model), Mixer(model.encoder)
    rng = np.random.default_rng(Settings(seed=seed).seed)
    names = list(mixer.parts if columns is None else columns)
    n_rows = int(np.clip(_ROWS_IN_ALL // (len(names) or 1), 4, 128))
    background = background_of(model, table, n_rows, rng, options)
    # Encoding costs as much for one column as for all, so every column's grid is encoded at once.
    grids = [column.grid(3 if len(names) > _MANY else 1) for column in encoder.columns]
    points = np.arange(max(map(len, grids)))
    encoded = encoder.encode_cells([grid[points % len(grid)] for grid in grids], len(points))

    def averages(index: int) -> np.ndarray:
        n_points, kept = len(grids[index]), np.arange(len(grids))[None] == index
        mixed = mixer.mix(encoded.take(slice(n_points)), background, kept)
        return outcomes.predict(mixed).reshape(n_points, background.n_rows, -1).mean(axis=1)

    indices = range(len(grids)) if columns is None else [column_index(encoder, n) for n in names]
    curves: dict[str, dict[str, Effect]] = {outcome.name: {} for outcome in outcomes}
    with workers_for() as workers:
        results = workers.executor.map(averages, indices)
        for name, index, result in zip(names, indices, results, strict=True):
            values = [value_at(grids[index], point) for point in range(len(result))]
            kind = encoder.columns[index].kind
            for outcome, own in zip(outcomes, result.T, strict=True):
                curves[outcome.name][name] = Effect(kind, values, own.tolist())
    return curves
