"""Encoded rows on disk, dealt into blocks that are each a fair sample of the whole table."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nudgenet.data.splits import Block, Fold
from nudgenet.engine import Examples, Inputs
from nudgenet.errors import NudgeError

BLOCK_BYTES = 16 * 2**20


def _arrays_of(examples: Examples, is_held: np.ndarray) -> list[np.ndarray]:
    return [*examples.inputs, examples.targets, examples.weights, is_held[:, None]]


class Store:
    """A file for each array of the examples. In each, every block has a stretch of equal length."""

    def __init__(self, folder: Path, like: Examples, most_rows: int) -> None:
        arrays = _arrays_of(like, np.empty(0, bool))
        self._layouts = [(array.dtype, array.shape[1]) for array in arrays]
        self._paths = [folder / str(index) for index in range(len(arrays))]
        self._row_bytes = [dtype.itemsize * width for dtype, width in self._layouts]
        self.n_bytes = most_rows * sum(self._row_bytes)
        self.n_blocks = -(-self.n_bytes // BLOCK_BYTES)
        self._capacity = -(-most_rows // self.n_blocks)
        self.n_rows = self.n_held = 0
        for path in self._paths:
            path.touch()

    def _size_of(self, block: int) -> int:
        return len(range(block, self.n_rows, self.n_blocks))

    def deal(self, examples: Examples, is_held: np.ndarray, rng: np.random.Generator) -> None:
        """Shuffle the rows and deal them like cards, carrying on from the last block dealt to."""
        order, n_blocks = rng.permutation(len(is_held)), self.n_blocks
        hands = [order[(block - self.n_rows) % n_blocks :: n_blocks] for block in range(n_blocks)]
        arrays = _arrays_of(examples, is_held)
        for path, array, row_bytes in zip(self._paths, arrays, self._row_bytes, strict=True):
            with path.open("r+b") as file:
                for block, hand in enumerate(hands):
                    file.seek((block * self._capacity + self._size_of(block)) * row_bytes)
                    file.write(array.take(hand, axis=0).tobytes())
        self.n_rows += len(is_held)
        self.n_held += int(is_held.sum())

    def _mapped(self, index: int, block: int) -> np.ndarray:
        (dtype, width), n_rows = self._layouts[index], self._size_of(block)
        if not n_rows * width:
            return np.empty((n_rows, width), dtype)
        offset = block * self._capacity * self._row_bytes[index]
        # Copy-on-write, since a read-only array would have the engine compiled a second time.
        return np.asarray(np.memmap(self._paths[index], dtype, "c", offset, (n_rows, width)))

    def read(self, block: int) -> list[np.ndarray]:
        try:
            return [self._mapped(index, block) for index in range(len(self._paths))]
        except FileNotFoundError as error:
            raise NudgeError(
                f"A worker cannot see the encoded rows in {self._paths[0].parent}. Set TMPDIR to "
                "a folder that every machine can."
            ) from error


class _Blocks(Sequence[Block]):
    def __init__(self, store: Store, with_held: bool) -> None:
        self._store, self._with_held = store, with_held

    def __len__(self) -> int:
        return self._store.n_blocks

    def __getitem__(self, block: Any) -> Any:
        *inputs, targets, weights, is_held = self._store.read(range(len(self))[block])
        rows = np.flatnonzero(~is_held | self._with_held)
        return Block(Examples(Inputs(*inputs), targets, weights), rows)


class StoredSplitter:
    """One fold. `judges` are some of the rows that the store marks as held out."""

    n_folds = 1

    def __init__(self, store: Store, judges: Block) -> None:
        self._store, self._judges = store, judges
        self.n_rows = store.n_rows

    def fold(self, index: int) -> Fold:
        return Fold(_Blocks(self._store, False), self.n_rows - self._store.n_held, self._judges)

    def whole(self) -> Fold:
        nobody = self._judges._replace(rows=self._judges.rows[:0])
        return Fold(_Blocks(self._store, True), self.n_rows, nobody)

    def contents(self) -> Iterator[np.ndarray]:
        for block in range(self._store.n_blocks):
            yield from self._store.read(block)
