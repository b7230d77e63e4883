"""Partial dependence: the average prediction when every row is given the same values."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.features.columns import CategoryColumn, Column, TextColumn
from nudgenet.features.columns.category import GAP
from nudgenet.insight.mixing import Mixer
from nudgenet.insight.outcomes import Outcomes
from nudgenet.insight.variants import Variants
from nudgenet.model.model import Model
from nudgenet.parsing.cells import Categorical, Cells
from nudgenet.workers import workers_for

_MOST_NUMBERS_AT_ONCE = 2**20


def label_shares(column: Column) -> dict[str | None, float]:
    """Of the training rows, commonest first and then a gap's. Numbers and dates have none."""
    if isinstance(column, CategoryColumn):
        counts = np.array(column.counts[GAP + 1 :])
        pairs = zip(column.values, (counts / sum(column.counts)).tolist(), strict=True)
    elif isinstance(column, TextColumn):
        pairs = zip(column.terms, column.shares, strict=True)
    else:
        return {}
    shares: dict[str | None, float] = dict(sorted(pairs, key=lambda pair: -pair[1]))
    return shares | {None: column.gap_share or 1.0} if column.gap_share or not shares else shares


def usual_values(column: Column, max_labels: int, stride: int = 1) -> Cells:
    """Where to draw a column's effect, from its summary."""
    if not (labels := list(label_shares(column))):
        return column.grid(stride)
    return Categorical.of(
        label for rank, label in enumerate(labels) if rank < max_labels or label is None
    )


class Dependence:
    """Of a model's outcomes, over the `background` rows."""

    def __init__(self, model: Model, background: Inputs) -> None:
        self.model, self._background, self._outcomes = model, background, Outcomes(model)
        self._mixer = Mixer(model.encoder)
        self._variants = Variants(model.encoder, model.members, model.shares, background)
        per_point = background.n_rows * (self._mixer.n_cells + len(self._outcomes))
        self._points_at_once = max(_MOST_NUMBERS_AT_ONCE // per_point, 1)

    def _averages(self, variants: Inputs, columns: Iterable[int]) -> np.ndarray:
        predicted = self._outcomes.from_average(self._variants.predict(variants, columns))
        return predicted.reshape(-1, self._background.n_rows, predicted.shape[1]).mean(axis=1)

    def at(self, points: Inputs, columns: Sequence[int]) -> np.ndarray:
        """With these columns taken from each of `points`. Returns (n_points, n_outcomes)."""
        is_kept, found = np.zeros((1, self._mixer.n_parts), bool), []
        is_kept[0, columns] = True
        for start in range(0, points.n_rows, self._points_at_once):
            some = points.take(slice(start, start + self._points_at_once))
            found.append(self._averages(self._mixer.mix(some, self._background, is_kept), columns))
        return np.vstack(found)

    def along(self, points: Inputs, n_points: Mapping[int, int]) -> dict[int, np.ndarray]:
        """`at`, for each column alone, and the first so many of the points."""
        n_rows, batches = self._background.n_rows, list[np.ndarray]()
        for count in set(n_points.values()):
            alike = np.sort([column for column, own in n_points.items() if own == count])
            batches += self._mixer.neighbours(alike, count * n_rows, len(self._outcomes))

        def averages(columns: np.ndarray) -> list[np.ndarray]:
            count = n_points[columns[0]]
            if len(columns) == 1:
                return [self.at(points.take(slice(count)), list(columns))]
            point, row = np.divmod(np.arange(count * n_rows), n_rows)
            swapped = self._mixer.swap(self._background.take(row), points.take(point), columns)
            return np.split(self._averages(*swapped), len(columns))

        with workers_for() as workers:
            found = chain.from_iterable(workers.executor.map(averages, batches))
            return dict(zip(chain.from_iterable(batches), found, strict=True))
