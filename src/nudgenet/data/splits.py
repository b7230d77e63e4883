"""Which rows each network trains on, and which it holds out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from nudgenet.data.dataset import Dataset
from nudgenet.engine import Examples
from nudgenet.errors import NudgeError
from nudgenet.targets.kinds import ClassTarget


class Block(NamedTuple):
    """Some of the rows of `examples`."""

    examples: Examples
    rows: np.ndarray


class Fold(NamedTuple):
    """`training` may be any sequence, such as one that reads each block from disk when asked."""

    training: Sequence[Block]
    n_training_rows: int
    held_out: Block


class Splits(Protocol):
    """A table's folds, from memory or from disk."""

    n_rows: int
    n_folds: int

    def fold(self, index: int) -> Fold: ...

    def whole(self) -> Fold: ...

    def contents(self) -> Iterator[np.ndarray]:
        """Arrays that between them tell this table from any other."""


def _stratified_places(dataset: Dataset, rng: np.random.Generator) -> np.ndarray:
    """A place from 0 to 1 for each row, such that any stretch is a fair sample of the target."""
    n_rows = dataset.n_rows
    is_class = [isinstance(target, ClassTarget) for target in dataset.targets]
    shuffled = rng.permutation(n_rows)
    by_target = shuffled[np.argsort(dataset.actual[shuffled, np.argmax(is_class)], kind="stable")]
    # Multiples of the golden ratio spread any run of neighbours evenly.
    sequence = (np.arange(n_rows) * (5**0.5 - 1) / 2 + rng.random()) % 1
    places = np.empty(n_rows)
    places[by_target[np.argsort(sequence)]] = np.arange(n_rows) / n_rows
    return places


def _grouped_places(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise NudgeError("group needs at least two groups, so that one can be held out.")
    order = rng.permutation(len(sizes))
    places = np.empty(len(sizes))
    places[order] = (np.cumsum(sizes[order]) - sizes[order]) / len(groups)
    return places[group_of]


def _latest_first_places(times: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Rows of one instant share a place, as do a group's, which counts from its first row."""
    if times.min() == times.max():
        raise NudgeError("time needs at least two different times, so that one can be held out.")
    if groups is not None:
        starts = np.full(groups.max() + 1, np.inf)
        np.minimum.at(starts, groups, times)
        times = starts[groups]
        if times.min() == times.max():
            raise NudgeError(
                "Every group starts at the same time, so none is later than the rest. Use time "
                "alone to predict these groups' future, or group alone to predict new groups."
            )
    return np.searchsorted(np.sort(-times), -times) / len(times)


class Splitter:
    """Deals out folds that each hold out a different `share` of the rows, until they wrap round.

    With times there is one fold: the latest rows.
    """

    def __init__(self, dataset: Dataset, share: float, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self._dataset, self.n_rows = dataset, dataset.n_rows
        if dataset.times is not None:
            places = _latest_first_places(dataset.times, dataset.groups)
        elif dataset.groups is not None:
            places = _grouped_places(dataset.groups, rng)
        else:
            places = _stratified_places(dataset, rng)
        self._places, self._distinct = places, np.unique(places)
        self._share = share
        self.n_folds = 1 if dataset.times is not None or not share else int(1 / share + 1e-9)

    def contents(self) -> Iterator[np.ndarray]:
        inputs, *answers = self._dataset.examples
        return map(np.ascontiguousarray, (*inputs, *answers, self._places))

    def _fold(self, held: np.ndarray) -> Fold:
        examples, training = self._dataset.examples, np.flatnonzero(~held)
        return Fold(
            [Block(examples, training)], len(training), Block(examples, np.flatnonzero(held))
        )

    def whole(self) -> Fold:
        """All the rows, with none held out."""
        return self._fold(np.zeros(len(self._places), bool))

    def fold(self, index: int) -> Fold:
        if not self._share:
            return self.whole()
        edges = (index % self.n_folds + np.array([0, 1])) * self._share - 1e-12
        first, stop = np.searchsorted(self._distinct, edges)
        # However few the rows or groups, at least one is held out and at least one is left.
        first = min(first, len(self._distinct) - 1)
        last = np.clip(stop - 1, first, first + len(self._distinct) - 2)
        held = (self._places >= self._distinct[first]) & (self._places <= self._distinct[last])
        return self._fold(held & ~self._last_of_a_class(held))

    def _last_of_a_class(self, held: np.ndarray) -> np.ndarray:
        """The rows of any class that holding these out would leave untaught."""
        dataset, needed = self._dataset, np.zeros(len(held), bool)
        if dataset.times is not None or dataset.groups is not None:
            return needed
        for target, actual in zip(dataset.targets, dataset.actual.T, strict=True):
            if isinstance(target, ClassTarget):
                known = ~np.isnan(actual)
                classes = actual[known].astype(int)
                needed[known] |= np.bincount(classes, ~held[known])[classes] == 0
        return needed
