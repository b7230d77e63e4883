"""The train/validation split: stratified, by group, or by time.

Each row gets a sort key, and a fold is a range of keys. A table in memory is one block of rows,
and a streamed one many: the same rules split both. `training.plan` chooses the share.
"""

from collections.abc import Sequence

import numpy as np

from nudgenet.data.copies import Copies
from nudgenet.data.dataset import Dataset
from nudgenet.errors import NudgeError

_KEY_SAMPLE = 2_000_000  # Of many blocks' keys, this many find the edges of the folds.


def _stratified(strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A key from 0 to 1 for each row, such that any range is a fair sample of the strata."""
    n_rows = len(strata)
    shuffled = rng.permutation(n_rows)
    in_order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    # Multiples of the golden ratio scatter any run of neighbours evenly.
    sequence = (np.arange(n_rows) * (5**0.5 - 1) / 2 + rng.random()) % 1
    keys = np.empty(n_rows)
    keys[in_order[np.argsort(sequence)]] = np.arange(n_rows) / n_rows
    return keys


def _earliest(groups: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct groups in order, and the first time of each."""
    order = np.argsort(times)
    distinct, first = np.unique(groups[order], return_index=True)
    return distinct, times[order][first]


def _sole_rows_of_classes(dataset: Dataset, is_held: np.ndarray) -> np.ndarray:
    """The rows of any class that holding these out would leave with none to train on."""
    needed = np.zeros(dataset.n_rows, bool)
    for target, actual in zip(dataset.targets, dataset.actual.T, strict=True):
        if target.labels:
            known = ~np.isnan(actual)
            classes = actual[known].astype(int)
            needed[known] |= np.bincount(classes, ~is_held[known])[classes] == 0
    return needed


class Splitter:
    """Folds that each hold out another `share` of the rows. By time there is one: the latest."""

    def __init__(self, blocks: Sequence[Dataset], copies: Copies, share: float, seed: int) -> None:
        self._blocks, self._share, self._seed = blocks, share, seed
        self._by_group, self._by_time = (key in blocks[0].keys for key in ("group", "time"))
        self.n_folds = 1 if self._by_time or not share else int(1 / share + 1e-9)
        if self._by_group and self._by_time:
            firsts = [_earliest(each.keys["group"], each.keys["time"]) for each in blocks]
            self._groups, self._starts = _earliest(*map(np.concatenate, zip(*firsts, strict=True)))
        self.copies = copies
        self._copy_keys = _stratified(self.copies.strata, np.random.default_rng([seed, 1]))
        self._last_keys = -1, np.empty(0)

        step = 1 if len(blocks) == 1 else 1 + len(blocks) * blocks[0].n_rows // _KEY_SAMPLE
        sample = np.concatenate([self._keys(index)[::step].copy() for index in range(len(blocks))])
        self._distinct, counts = np.unique(sample, return_counts=True)
        self._shares_below = (np.cumsum(counts) - counts) / len(sample)
        if len(self._distinct) < 2 and share and (self._by_group or self._by_time):
            raise self._cannot_split()

    def _cannot_split(self) -> NudgeError:
        if self._by_group and self._by_time:
            return NudgeError(
                "Every group starts at the same time, so none is later than the rest.",
                "Use time alone to predict these groups' future, or group alone to predict new "
                "groups.",
            )
        needs = "time needs at least two different times"
        if not self._by_time:
            needs = "group needs at least two groups"
        return NudgeError(f"{needs}, so that one can be held out.")

    def _keys(self, index: int) -> np.ndarray:
        if self._last_keys[0] != index:
            self._last_keys = index, self._keys_of(self._blocks[index], self._seed + index)
        return self._last_keys[1]

    def _keys_of(self, block: Dataset, seed: int) -> np.ndarray:
        """Copies share a key, as do a group's rows. By time, a group counts from its first row."""
        rng, groups = np.random.default_rng(seed), block.keys.get("group")
        if groups is None and not self._by_time:
            sets, keys = self.copies.set_of(block), np.empty(block.n_rows)
            keys[sets < 0] = _stratified(block.strata[sets < 0], rng)
            keys[sets >= 0] = self._copy_keys[sets[sets >= 0]]
            return keys
        if groups is None:
            return -block.keys["time"]
        if not self._by_time:
            return np.where(np.isnan(groups), rng.random(block.n_rows), groups)
        starts = self._starts[np.searchsorted(self._groups, groups)]
        return -np.where(np.isnan(groups), block.keys["time"], starts)

    def is_held_out(self, fold: int, block: int = 0) -> np.ndarray:
        """For each row of the block."""
        keys, n_distinct = self._keys(block), len(self._distinct)
        if not self._share or n_distinct < 2:
            return np.zeros(len(keys), bool)
        edges = (fold % self.n_folds + np.array([0, 1])) * self._share - 1e-12
        first, stop = np.searchsorted(self._shares_below, edges)
        # However few the rows or groups, at least one is held out and at least one is left.
        first = min(first, n_distinct - 1)
        stop = np.clip(stop, first + 1, first + n_distinct - 1)
        is_held = (keys >= self._distinct[first]) | (first == 0)
        if stop < n_distinct:
            is_held &= keys < self._distinct[stop]
        if self._by_group or self._by_time:
            return is_held
        return is_held & ~_sole_rows_of_classes(self._blocks[block], is_held)
