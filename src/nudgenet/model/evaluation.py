"""Scoring rows as they arrive, in memory that does not grow with them."""

from typing import NamedTuple, Self

import numpy as np

from nudgenet.targets import Scores, Tally, Target

_BATCH = 2**18


class Condensed(NamedTuple):
    """All that scoring needs of some rows, of those whose actual value is known."""

    rows: np.ndarray  # From `Target.condense`.
    n_covered: int | None  # How many lie within their intervals, if they have any.

    @classmethod
    def of(
        cls, target: Target, outputs: np.ndarray, actual: np.ndarray, interval: float | None
    ) -> Self:
        known, n_covered = ~np.isnan(actual), None
        outputs, actual = outputs[known], actual[known]
        if interval is not None and target.has_intervals:
            columns = target.columns(outputs, interval)
            low, high = columns[f"low_{target.name}"], columns[f"high_{target.name}"]
            n_covered = int(np.count_nonzero((low <= actual) & (actual <= high)))
        return cls(target.condense(target.decode(outputs), actual), n_covered)


class Scorer:
    """It tallies batches of one size, so its sums never depend on how a file was cut up."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._waiting: np.ndarray | None = None
        self._tally: Tally | None = None
        self._n_rows = 0
        self._n_covered: int | None = None

    def _tally_with(self, condensed: np.ndarray) -> Tally:
        tally = self._target.tally(condensed, np.ones(condensed.shape[1]))
        return self._tally + tally if self._tally else tally

    def add(self, condensed: Condensed) -> None:
        rows, n_covered = condensed
        self._n_rows += rows.shape[1]
        if n_covered is not None:
            self._n_covered = (self._n_covered or 0) + n_covered
        waiting = rows if self._waiting is None else np.hstack([self._waiting, rows])
        while waiting.shape[1] > _BATCH:
            self._tally, waiting = self._tally_with(waiting[:, :_BATCH]), waiting[:, _BATCH:]
        self._waiting = waiting

    def scores(self) -> Scores:
        if self._waiting is None or not self._waiting.size:
            return {}
        scores = self._tally_with(self._waiting).scores()
        if self._n_covered is not None:
            scores["coverage"] = self._n_covered / self._n_rows
        return scores
