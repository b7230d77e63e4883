"""Made-up rows that resemble the training table, from the summaries in the model's file."""

import numpy as np

from nudgenet.features.columns import Column
from nudgenet.features.encoder import Encoder
from nudgenet.features.imputing import Imputer
from nudgenet.parsing.cells import Categorical, Cells, gaps_in

_POOL = 16  # Draws for each typical row that is kept.
# Of the weights. A gap that needs more comes from categories that go together, and closing it
# by weights alone would blame the columns that happen to vary most.
_MOST_DEVIATION = 0.15


def _even_sample(column: Column, n_rows: int, rng: np.random.Generator) -> Cells:
    """In random order, but covering the column's range evenly."""
    spare = 1 if column.kind == "text" else _POOL  # Text has no order to spread along.
    pool = column.sample(n_rows * spare, rng)
    if not isinstance(pool, Categorical):  # A sample of labels has its gaps already.
        pool[: round(column.gap_share * len(pool))] = None
    in_order = np.argsort(pool.codes if isinstance(pool, Categorical) else pool, kind="stable")
    return pool[rng.permutation(in_order[spare // 2 :: spare])]


def _correlated_draws(imputer: Imputer, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """(n_rows, n_series), from the Gaussian by which gaps are filled."""
    directions = np.array(imputer.directions)
    squares = (directions**2).sum(axis=0).clip(1e-12, 1 - 1e-6)
    # Its directions are orthogonal, and along each its variance is 1 / (1 - square), and not 1.
    stretches = ((1 - squares) ** -0.5 - 1) / squares
    noise = rng.standard_normal((n_rows, len(directions)))
    return noise + (noise @ directions * stretches) @ directions.T


def typical_cells(encoder: Encoder, n_rows: int, rng: np.random.Generator) -> list[Cells]:
    """Numbers and dates rise and fall together as in training: a Gaussian copula."""
    columns = [_even_sample(column, n_rows, rng) for column in encoder.columns]
    if encoder.imputer:
        draws = _correlated_draws(encoder.imputer, n_rows, rng)
        for cells, indices in zip(columns, encoder.indices, strict=True):
            if not isinstance(cells, Categorical):
                known = np.flatnonzero(~gaps_in(cells))
                cells[known[draws[known, indices.series.start].argsort()]] = np.sort(cells[known])
    return columns


def calibration_weights(predicted: np.ndarray, averages: np.ndarray) -> np.ndarray:
    """A weight for each row, as near to 1 as gives the predictions these averages.

    They stop short where they would be negative, or too uneven.
    """
    centred, gaps = predicted - predicted.mean(axis=0), averages - predicted.mean(axis=0)
    sizes = (centred.std(axis=0) + np.abs(gaps)).clip(1e-300)
    changes = len(predicted) * np.linalg.lstsq((centred / sizes).T, gaps / sizes, rcond=0.01)[0]
    return 1 + changes / max(1, -changes.min(), changes.std() / _MOST_DEVIATION)
