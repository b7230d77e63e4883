"""Duplicate rows: copies of each other, which must never lie on both sides of a split.

Rows can also be alike by nature, as when the inputs are two yes-or-no columns. New rows will then
repeat old ones too, so those are split like any others.
"""

from collections.abc import Sequence

import numpy as np

from nudgenet.data.dataset import Dataset
from nudgenet.data.hashing import ALIKE, FEW_COPIES

_MANY_COPIES, _COMMON = 20, 0.02  # A set of more rows, and this share of all, is a usual case.


def _index_in(known: np.ndarray, block: Dataset) -> np.ndarray:
    """Each row's place among the `known` digests, which are in order, or -1."""
    if not len(known):
        return np.full(block.n_rows, -1)
    places = np.searchsorted(known, block.keys["digest"]).clip(max=len(known) - 1)
    return np.where(known[places] == block.keys["digest"], places, -1)


def _repeated_digests(blocks: Sequence[Dataset]) -> np.ndarray:
    if "digest" not in blocks[0].keys:
        return np.empty(0, np.uint64)
    ordered = np.concatenate([block.keys["digest"].copy() for block in blocks])
    ordered.sort()
    return np.unique(ordered[1:][ordered[1:] == ordered[:-1]])


class Copies:
    """The sets of copies among some blocks' rows. `strata` has the stratum of each set."""

    def __init__(self, blocks: Sequence[Dataset]) -> None:
        repeated = _repeated_digests(blocks)
        sizes, n_rows = np.zeros(len(repeated), int), 0
        lowest, highest = np.full((2, len(repeated)), [[np.inf], [-np.inf]])
        for block in blocks if len(repeated) else ():
            sets = _index_in(repeated, block)
            sets, strata = sets[sets >= 0], np.nan_to_num(block.strata[sets >= 0])
            np.add.at(sizes, sets, 1)
            np.minimum.at(lowest, sets, strata)
            np.maximum.at(highest, sets, strata)
            n_rows += block.n_rows
        is_unanimous = highest - lowest <= ALIKE * np.nan_to_num(blocks[0].strata).std()
        is_usual_case = sizes > max(_MANY_COPIES, _COMMON * n_rows)
        are_copies = ((sizes <= FEW_COPIES) | is_unanimous) & ~is_usual_case
        self._digests, self.strata = repeated[are_copies], lowest[are_copies]
        self.n_surplus = int((sizes[are_copies] - 1).sum())  # The rows that add nothing new.

    def set_of(self, block: Dataset) -> np.ndarray:
        """Each row's set, or -1 for a row with no copy."""
        return _index_in(self._digests, block)

    def is_among(self, sets: np.ndarray) -> np.ndarray:
        """For each set, whether it is one of these. A last False stands for no set."""
        is_in = np.zeros(len(self._digests) + 1, bool)
        is_in[sets] = True
        is_in[-1] = False
        return is_in
