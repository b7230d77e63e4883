"""The rows that each network trains on, and those that it is scored on."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from nudgenet.data.dataset import Dataset, concatenate
from nudgenet.data.splitter import Splitter
from nudgenet.engine import Examples
from nudgenet.errors import NudgeError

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

    def __init__(self, dataset: Dataset, share: float, seed: int) -> None:
        self._splitter = Splitter([dataset], share, seed)
        self.dataset, self.n_rows, self.n_folds = dataset, dataset.n_rows, self._splitter.n_folds

    def _fold(self, is_held: np.ndarray) -> Fold:
        training, held_out = (
            Block(self.dataset.examples, np.flatnonzero(rows)) for rows in (~is_held, is_held)
        )
        return Fold([training], len(training.rows), held_out)

    def fold(self, index: int) -> Fold:
        return self._fold(self._splitter.is_held_out(index))

    def whole(self) -> Fold:
        return self._fold(np.zeros(self.n_rows, bool))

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
    def from_share(cls, blocks: Sequence[Dataset], share: float, seed: int) -> "HoldOut":
        splitter, rng = Splitter(blocks, share, seed), np.random.default_rng(seed)
        held_bits = [np.packbits(splitter.is_held_out(0, index)) for index in range(len(blocks))]
        n_held = _count_bits(held_bits)
        if not n_held:  # Training still needs some rows at hand, to level its spreads on.
            return cls(blocks, blocks[0].take(np.arange(min(blocks[0].n_rows, 512))), held_bits)
        scored = []
        for block, bits in zip(blocks, held_bits, strict=True):
            rows = np.flatnonzero(np.unpackbits(bits))
            scored.append(block.take(rows[rng.random(len(rows)) < _MOST_SCORED / n_held]))
        return cls(blocks, concatenate(scored), held_bits)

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
        for dataset in itertools.chain([self.dataset], self._blocks):
            yield from map(np.ascontiguousarray, dataset.arrays)
