"""Columns cut into bins, and the residuals that those bins are asked to explain."""

from typing import NamedTuple

import numpy as np

from nudgenet.engine import Inputs, leave_one_out_saving
from nudgenet.features.encoder import Encoder

_PRIOR_ROWS = 12.0
_MOST_EXACT_KNOTS = 200  # With more, a column's knots are its quantiles and not its values.


class Side(NamedTuple):
    """A column's commonest categories, or one of its series, in so many bins."""

    column: int
    series: int | None
    n_bins: int


def exact_bins(encoder: Encoder, column: int, series: int | None) -> int | None:
    """How many would give each value its own, unless that is very many."""
    if series is None:
        return len(encoder.indices[column].codes)
    n_knots = len(encoder.columns[column].scales[series].knots)
    return n_knots if n_knots < _MOST_EXACT_KNOTS else None


def sides_of(encoder: Encoder, column: int, n_bins: int) -> list[Side]:
    """One for a category, and one for each series that has a curve."""
    own = encoder.columns[column]
    parts: list[int | None] = [at for at, scale in enumerate(own.scales) if scale.has_curve]
    parts += [None] * (own.unknown_code is not None)
    return [
        Side(column, at, min(n_bins, exact_bins(encoder, column, at) or n_bins)) for at in parts
    ]


class Cells:
    """Some rows, and the two largest of their residuals, (n_outputs, n_rows)."""

    def __init__(self, encoder: Encoder, inputs: Inputs, residuals: np.ndarray) -> None:
        self.encoder, self._inputs, self._bins = encoder, inputs, dict[Side, np.ndarray]()
        largest = residuals[np.argsort(-residuals.var(axis=1))[:2]]
        self._residuals = np.zeros((2, inputs.n_rows))
        self._residuals[: len(largest)], self._n_outputs = largest, len(largest)
        self._squares = float(np.square(largest).sum())
        self.n_rows = inputs.n_rows

    def _bins_of(self, side: Side) -> np.ndarray:
        """Categories beyond the commonest share the last."""
        if side not in self._bins:
            indices = self.encoder.indices[side.column]
            if side.series is None:
                codes = self._inputs.codes[:, indices.slots.start] - indices.codes.start
                bins = np.minimum(codes, side.n_bins - 1)
            else:
                curve = self.encoder.scaler.curves[indices.series[side.series]]
                bins = self._inputs.positions[:, curve] * (side.n_bins - 1e-3)
            self._bins[side] = bins.astype(np.int32)
        return self._bins[side]

    def gain(self, down: Side, across: Side | None = None) -> float:
        """The share of the squared error that the means of these cells would save on new rows."""
        others = self._bins_of(across) if across else np.zeros(self.n_rows, np.int32)
        shape = down.n_bins, across.n_bins if across else 1
        saved = leave_one_out_saving(self._bins_of(down), others, shape, self._residuals)
        return saved / (self._squares + 1e-100)

    def take_out(self, down: Side, across: Side | None = None) -> None:
        """Subtract the cells' means. Each row's is of the others, so that no noise is taken out."""
        cells = self._bins_of(down).astype(np.intp)
        if across:
            cells = cells * across.n_bins + self._bins_of(across)
        divisors = np.bincount(cells)[cells] + (_PRIOR_ROWS - 1)
        for own in self._residuals[: self._n_outputs]:
            own -= (np.bincount(cells, own)[cells] - own) / divisors
        self._squares = float(np.einsum("on,on", self._residuals, self._residuals))
