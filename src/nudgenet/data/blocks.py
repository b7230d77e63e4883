"""A dataset on disk, dealt into blocks that are each a fair sample of the whole table."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nudgenet.data.dataset import Dataset
from nudgenet.errors import NudgeError

BLOCK_BYTES = 16 * 2**20


class BlockStore(Sequence[Dataset]):
    """A file for each of a dataset's arrays. In each, every block has a stretch of equal length."""

    def __init__(self, folder: Path, template: Dataset, most_rows: int) -> None:
        self._folder, self.template, self.n_rows = folder, template, 0
        self._row_bytes = [each.itemsize * math.prod(each.shape[1:]) for each in template.arrays]
        self._n_bytes = most_rows * sum(self._row_bytes)
        self._n_blocks = -(-self._n_bytes // BLOCK_BYTES)
        self._capacity = -(-most_rows // self._n_blocks)
        for index in range(len(self._row_bytes)):
            (folder / str(index)).touch()

    def __len__(self) -> int:
        return min(self._n_blocks, self.n_rows)

    def _size_of(self, block: int) -> int:
        return len(range(block, self.n_rows, self._n_blocks))

    def deal(self, arrays: Sequence[np.ndarray], rng: np.random.Generator) -> None:
        """Shuffle more rows into the blocks in turn, carrying on from the last block dealt to."""
        order, n_blocks = rng.permutation(len(arrays[0])), self._n_blocks
        by_block = [
            order[(block - self.n_rows) % n_blocks :: n_blocks] for block in range(n_blocks)
        ]
        try:
            for index, (array, row_bytes) in enumerate(zip(arrays, self._row_bytes, strict=True)):
                with (self._folder / str(index)).open("r+b") as file:
                    for block, rows in enumerate(by_block):
                        file.seek((block * self._capacity + self._size_of(block)) * row_bytes)
                        file.write(array.take(rows, axis=0).tobytes())
        except OSError as error:
            raise NudgeError(
                f"Cannot keep the encoded rows in {self._folder}: {error.strerror}. They need "
                f"{self._n_bytes / 1e9:.1f} GB.",
                "Set TMPDIR to a folder with room.",
            ) from error
        self.n_rows += len(order)

    def _mapped(self, index: int, like: np.ndarray, block: int) -> np.ndarray:
        shape = self._size_of(block), *like.shape[1:]
        if not math.prod(shape):
            return np.empty(shape, like.dtype)
        offset = block * self._capacity * self._row_bytes[index]
        # Copy-on-write, since a read-only array would have the engine compiled a second time.
        return np.asarray(np.memmap(self._folder / str(index), like.dtype, "c", offset, shape))

    def __getitem__(self, block: Any) -> Any:
        block, arrays = range(len(self))[block], enumerate(self.template.arrays)
        try:
            return self.template.with_arrays(self._mapped(*each, block) for each in arrays)
        except FileNotFoundError as error:
            raise NudgeError(
                f"A worker cannot see the encoded rows in {self._folder}.",
                "Set TMPDIR to a folder that every machine can.",
            ) from error
