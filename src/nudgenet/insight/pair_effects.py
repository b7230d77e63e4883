"""How the prediction changes with two columns together."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from nudgenet.errors import NudgeError
from nudgenet.insight.coordinates import coordinates
from nudgenet.insight.dependence import Dependence, label_shares, usual_values
from nudgenet.insight.mixing import column_index
from nudgenet.insight.outcomes import Outcomes
from nudgenet.insight.pair_grid import pair_grid
from nudgenet.insight.rows import Rows, background_of, value_at
from nudgenet.model.model import Model
from nudgenet.workers import workers_for

_N_KEPT, _MOST_DRAWN, _MOST_CELLS_DRAWN = 32, 480, 200_000
_CELLS_AT_ONCE = 256

Pair: TypeAlias = tuple[str, str]


@dataclass(frozen=True)
class PairEffect:
    """The average prediction if every row had each of these pairs of values.

    `predictions[i][j]` and `n_rows[i][j]` are for `values[0][i]` with `values[1][j]`.
    """

    columns: Pair
    kinds: tuple[str, ...]  # As in an `Effect`, or `latitude`, `longitude`, `hour` or `weekday`.
    values: tuple[list[Any], ...]
    predictions: list[list[float]]  # NaN where the table has no row.
    n_rows: list[list[int]] | None  # Of the table, that are nearest to each. None without one.
    n_labels: tuple[int, ...]  # That each column has in all, a gap included.


def usual_pairs(model: Model) -> list[Pair]:
    """Those that training found, strongest first, and then any map that it did not."""
    found = list(model.pairs)
    maps = coordinates(model.encoder.columns)
    return found + [pair for pair in maps if pair not in found and pair[::-1] not in found]


def checked_pairs(model: Model, pairs: Iterable[Sequence[str]]) -> dict[Pair, list[int]]:
    """With the indices of their columns."""
    checked = {}
    for pair in [pairs] if isinstance(pairs, str) else pairs:
        if isinstance(pair, str) or not isinstance(pair, Sequence) or len(pair) != 2:
            raise NudgeError(
                f"A pair is two columns, not {pair!r}.",
                'Write pairs=[("lat", "long")].',
                options={"pairs": None},
                cause="pairs",
            )
        indices = [column_index(model.encoder, name) for name in pair]
        if indices[0] == indices[1]:
            problem = f"A pair is two different columns, not {pair[0]!r} twice."
            raise NudgeError(problem, cause="pairs", column=pair[0])
        checked[pair[0], pair[1]] = indices
    return checked


def pair_dependence(model: Model, rows: Rows | None, rng: np.random.Generator) -> Dependence:
    """A pair has many cells, so few rows must do: they are spread evenly by their predictions."""
    n_drawn = int(np.clip(_MOST_CELLS_DRAWN // len(model.encoder.columns), _N_KEPT, _MOST_DRAWN))
    drawn = background_of(model, rows, n_drawn, rng, {})
    order = np.argsort(Outcomes(model).predict(drawn)[:, 0], kind="stable")
    middles = np.array_split(order, min(_N_KEPT, len(order)))
    return Dependence(model, drawn.take(np.array([own[len(own) // 2] for own in middles])))


def pair_effects(
    dependence: Dependence, rows: Rows | None, pair: Pair, indices: list[int], max_labels: int
) -> Iterator[PairEffect]:
    """One for each outcome."""
    model, encoder = dependence.model, dependence.model.encoder
    sides, kinds, n_rows = pair_grid(model, rows, indices, max_labels)
    shape = len(sides[0]), len(sides[1])
    places = np.nonzero(np.ones(shape) if n_rows is None else n_rows)
    predictions = np.full((len(Outcomes(model)), *shape), np.nan)
    if n_cells := len(places[0]):
        # The other columns' values are never used, but the encoder needs some.
        cells = [usual_values(column, 1)[np.zeros(n_cells, int)] for column in encoder.columns]
        for index, side, place in zip(indices, sides, places, strict=True):
            cells[index] = side[place]
        points = encoder.encode_cells(cells, n_cells)
        starts = range(0, n_cells, _CELLS_AT_ONCE)
        blocks = (points.take(slice(start, start + _CELLS_AT_ONCE)) for start in starts)
        with workers_for() as workers:
            found = workers.executor.map(lambda block: dependence.at(block, indices), blocks)
            predictions[:, places[0], places[1]] = np.vstack(list(found)).T

    values = tuple([value_at(side, point) for point in range(len(side))] for side in sides)
    counts = None if n_rows is None else n_rows.tolist()
    n_labels = tuple(len(label_shares(encoder.columns[index])) for index in indices)
    return (PairEffect(pair, kinds, values, own.tolist(), counts, n_labels) for own in predictions)
