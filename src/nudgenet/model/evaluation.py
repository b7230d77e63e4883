"""Scoring rows as they arrive, in memory that does not grow with them."""

import numpy as np

from nudgenet.targets import Scores, Tally, Target

_BATCH = 2**18


class Scorer:
    """It tallies batches of one size, so its sums never depend on how a file was cut up."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._waiting: np.ndarray | None = None
        self._tally: Tally | None = None

    def _tally_with(self, condensed: np.ndarray) -> Tally:
        tally = self._target.tally(condensed, np.ones(condensed.shape[1]))
        return self._tally + tally if self._tally else tally

    def add(self, condensed: np.ndarray) -> None:
        """Of rows whose actual value is known, from `Target.condense`."""
        waiting = condensed if self._waiting is None else np.hstack([self._waiting, condensed])
        while waiting.shape[1] > _BATCH:
            self._tally, waiting = self._tally_with(waiting[:, :_BATCH]), waiting[:, _BATCH:]
        self._waiting = waiting

    def scores(self) -> Scores:
        if self._waiting is None or not self._waiting.size:
            return {}
        return self._tally_with(self._waiting).scores()
