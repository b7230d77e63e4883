"""`effects`: how the prediction changes along each column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nudgenet.insight.mixing import Mixer, column_index
from nudgenet.insight.outcomes import Outcome, Outcomes
from nudgenet.insight.rows import background_of, typical_cells, value_at
from nudgenet.model.model import Model
from nudgenet.settings import Settings
from nudgenet.table.cells import Cells, Words
from nudgenet.table.columns import CategoryColumn, Column, DateColumn, TextColumn

_N_DRAWS, _MAX_WORDS = 4096, 12
_ROWS_IN_ALL = 4096  # Shared among the curves, so that a wide table's take seconds.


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


def _grid(column: Column) -> Cells:
    if isinstance(column, CategoryColumn | TextColumn):
        labels = column.values if isinstance(column, CategoryColumn) else column.terms
        gap = [None] if column.gap_share or not labels else []
        return Words.of([*labels[:_MAX_WORDS], *gap])
    if isinstance(column, DateColumn):
        return np.unique(np.asarray(column.sample(_N_DRAWS, np.random.default_rng(0))))
    # The extremes would squash the curve, unless they are all that varies, as in a rare flag.
    usual = np.unique(column.quantiles[1:-1])
    return usual if len(usual) > 2 else np.unique(column.quantiles)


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
    n_rows = int(np.clip(_ROWS_IN_ALL // (len(names) or 1), 8, 128))
    background = background_of(model, table, n_rows, rng, options)
    filler = typical_cells(model, 1, rng)
    curves: dict[str, dict[str, Effect]] = {outcome.name: {} for outcome in outcomes}
    for name in names:
        index = column_index(encoder, name)
        grid = _grid(encoder.columns[index])
        cells = [own[np.zeros(len(grid), int)] for own in filler]
        cells[index] = grid
        kept = np.arange(len(cells))[None] == index
        mixed = mixer.mix(encoder.encode_cells(cells, len(grid)), background, kept)
        averages = outcomes.predict(mixed).reshape(len(grid), background.n_rows, -1).mean(axis=1)
        values = [value_at(grid, point) for point in range(len(grid))]
        for outcome, own in zip(outcomes, averages.T, strict=True):
            curves[outcome.name][name] = Effect(encoder.columns[index].kind, values, own.tolist())
    return curves
