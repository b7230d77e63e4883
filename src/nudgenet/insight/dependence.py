"""Partial dependence: the average prediction when every row is given the same values."""

from collections.abc import Sequence

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.features.columns import CategoryColumn, Column, TextColumn
from nudgenet.features.columns.category import GAP
from nudgenet.insight.mixing import Mixer
from nudgenet.insight.outcomes import Outcomes
from nudgenet.insight.variants import Variants
from nudgenet.model.model import Model
from nudgenet.parsing.cells import Categorical, Cells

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

    def _averages(self, points: Inputs, columns: Sequence[int]) -> np.ndarray:
        is_kept = np.zeros((1, len(self._mixer.parts)), bool)
        is_kept[0, columns] = True
        mixed = self._mixer.mix(points, self._background, is_kept)
        predicted = self._outcomes.from_average(self._variants.predict(mixed, columns))
        return predicted.reshape(points.n_rows, self._background.n_rows, -1).mean(axis=1)

    def at(self, points: Inputs, columns: Sequence[int]) -> np.ndarray:
        """With these columns taken from each of `points`. Returns (n_points, n_outcomes)."""
        starts = range(0, points.n_rows, step := self._points_at_once)
        blocks = (points.take(slice(start, start + step)) for start in starts)
        return np.vstack([self._averages(block, columns) for block in blocks])
