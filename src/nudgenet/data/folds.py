"""The rows that each network trains on, and those that it is scored on, as `splitter` chose."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from nudgenet.data.copies import Copies
from nudgenet.data.dataset import Dataset, concatenate
from nudgenet.data.splitter import Splitter
from nudgenet.engine import Examples
from nudgenet.errors import NudgeError, warn
from nudgenet.phrasing import count_of

_MOST_SCORED = 50_000  # Of a streamed table's held-out rows, since they stay in memory.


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
    n_rows: int  # That training may use.
    n_folds: int
    dataset: Dataset  # The one in which every fold's held-out rows lie.

    def fold(self, index: int) -> Fold: ...

    def whole(self) -> Fold:
        """Every row that training may use, with none held out."""

    def contents(self) -> Iterator[np.ndarray]:
        """Arrays that between them tell this table from any other."""


class CrossValidation:
    """The folds of a dataset in memory."""

    def __init__(self, dataset: Dataset, copies: Copies, share: float, seed: int) -> None:
        self._splitter = Splitter([dataset], copies, share, seed)
        self.dataset, self.n_rows, self.n_folds = dataset, dataset.n_rows, self._splitter.n_folds
        self._sets = copies.set_of(dataset)

    def _fold(self, is_held: np.ndarray) -> Fold:
        """A copy in another group, or at another time, may be trained on. Its row is not scored."""
        copies, examples = self._splitter.copies, self.dataset.examples
        is_seen = copies.is_among(self._sets[~is_held])[self._sets]
        training, scored = np.flatnonzero(~is_held), np.flatnonzero(is_held & ~is_seen)
        return Fold([Block(examples, training)], len(training), Block(examples, scored))

    def fold(self, index: int) -> Fold:
        return self._fold(self._splitter.is_held_out(index))

    def whole(self) -> Fold:
        rows, examples = np.arange(self.n_rows), self.dataset.examples
        return Fold([Block(examples, rows)], self.n_rows, Block(examples, rows[:0]))

    def contents(self) -> Iterator[np.ndarray]:
        return map(np.ascontiguousarray, self.dataset.arrays)


def _count_bits(arrays: Sequence[np.ndarray]) -> int:
    return sum(int(np.bitwise_count(bits).sum()) for bits in arrays)


class _Blocks(Sequence[Block]):
    """Each dataset without its held-out rows, which take one bit each to remember."""

    def __init__(self, datasets: Sequence[Dataset], held_bits: Sequence[np.ndarray] = ()) -> None:
        self._datasets, self._held_bits = datasets, held_bits

    def __len__(self) -> int:
        return len(self._datasets)

    def __getitem__(self, index: Any) -> Any:
        dataset = self._datasets[index]
        if not self._held_bits:
            return Block(dataset.examples, np.arange(dataset.n_rows))
        is_held = np.unpackbits(self._held_bits[index], count=dataset.n_rows)
        return Block(dataset.examples, np.flatnonzero(is_held == 0))


class _Chain(Sequence[Dataset]):
    """Blocks and one more, without opening them all at once."""

    def __init__(self, blocks: Sequence[Dataset], last: Dataset) -> None:
        self._blocks, self._last = blocks, last

    def __len__(self) -> int:
        return len(self._blocks) + 1

    def __getitem__(self, index: Any) -> Any:
        return self._last if index == len(self._blocks) else self._blocks[index]


def _unseen(dataset: Dataset, copies: Copies, is_trained_on: Any) -> Dataset:
    """Without the rows that have a copy among the training rows."""
    if not len(rows := np.flatnonzero(~is_trained_on[copies.set_of(dataset)])):
        raise NudgeError(
            "No held-out row is left to score: each is unlabelled, or is trained on too."
        )
    return dataset.take(rows)


class HoldOut:
    """One fold of blocks that may lie on disk. It is scored on a dataset of its own."""

    n_folds = 1

    def __init__(
        self, blocks: Sequence[Dataset], scored: Dataset, held_bits: Sequence[np.ndarray] = ()
    ) -> None:
        self._blocks, self._held_bits, self.dataset = blocks, held_bits, scored
        self.n_rows = sum(block.n_rows for block in blocks)
        self._n_held = _count_bits(held_bits)
        if self._n_held == self.n_rows:
            raise NudgeError("The rows that were read are all held out.", "Raise time_limit.")

    @classmethod
    def from_share(
        cls, blocks: Sequence[Dataset], copies: Copies, share: float, seed: int
    ) -> "HoldOut":
        splitter, rng = Splitter(blocks, copies, share, seed), np.random.default_rng(seed)
        held_bits = [np.packbits(splitter.is_held_out(0, index)) for index in range(len(blocks))]
        n_held = _count_bits(held_bits)
        if not n_held:  # Training still needs some rows at hand, to normalise its spreads on.
            return cls(blocks, blocks[0].take(np.arange(min(blocks[0].n_rows, 512))), held_bits)
        scored, is_trained_on = [], np.array(False)
        for block, bits in zip(blocks, held_bits, strict=True):
            is_held = np.unpackbits(bits, count=block.n_rows) > 0
            is_trained_on = is_trained_on | copies.is_among(copies.set_of(block)[~is_held])
            rows = np.flatnonzero(is_held)
            scored.append(block.take(rows[rng.random(len(rows)) < _MOST_SCORED / n_held]))
        return cls(blocks, _unseen(concatenate(scored), copies, is_trained_on), held_bits)

    @classmethod
    def from_table(cls, blocks: Sequence[Dataset], validation: Dataset) -> "HoldOut":
        """Every row of the blocks is trained on, and none of `validation`."""
        copies, is_trained_on = Copies(_Chain(blocks, validation)), np.array(False)
        for block in blocks:
            is_trained_on = is_trained_on | copies.is_among(copies.set_of(block))
        unseen = _unseen(validation, copies, is_trained_on)
        if n_seen := validation.n_rows - unseen.n_rows:
            rows = count_of(n_seen, "row")
            warn(
                f"The training table repeats {rows} of the validation table. Those are not scored."
            )
        return cls(blocks, unseen)

    def _scored(self, n_rows: int) -> Block:
        return Block(self.dataset.examples, np.arange(n_rows))

    def fold(self, index: int) -> Fold:
        if self._held_bits and not self._n_held:
            return self.whole()
        training = _Blocks(self._blocks, self._held_bits)
        return Fold(training, self.n_rows - self._n_held, self._scored(self.dataset.n_rows))

    def whole(self) -> Fold:
        return Fold(_Blocks(self._blocks), self.n_rows, self._scored(0))

    def contents(self) -> Iterator[np.ndarray]:
        for dataset in _Chain(self._blocks, self.dataset):
            yield from map(np.ascontiguousarray, dataset.arrays)
