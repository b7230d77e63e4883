"""The order of rows in an epoch: the blocks shuffled, and then the rows of each."""

import json
from collections.abc import Sequence

import numpy as np

from nudgenet.data.folds import Block


class Sampler:
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._blocks_left: list[int] = []  # Of this epoch. The last is the one in hand.
        self._rows_left = np.empty(0, np.int64)  # Of that block.

    @property
    def is_between_epochs(self) -> bool:
        return not self._blocks_left

    def take(self, blocks: Sequence[Block], n_rows: int) -> Block:
        """The next rows: fewer than `n_rows` where a block ends."""
        if not self._blocks_left:
            self._blocks_left = self._rng.permutation(len(blocks)).tolist()
        block = blocks[self._blocks_left[-1]]
        if not len(self._rows_left):
            self._rows_left = self._rng.permutation(block.rows)
        rows, self._rows_left = self._rows_left[:n_rows], self._rows_left[n_rows:]
        if not len(self._rows_left):
            self._blocks_left.pop()
        return block._replace(rows=rows)

    def state(self) -> dict[str, np.ndarray]:
        return {
            "rng": np.frombuffer(json.dumps(self._rng.bit_generator.state).encode(), np.uint8),
            "blocks_left": np.array(self._blocks_left, np.int64),
            "rows_left": self._rows_left,
        }

    def restore(self, state: dict[str, np.ndarray], blocks: Sequence[Block]) -> None:
        self._rng.bit_generator.state = json.loads(bytes(state["rng"]))
        self._blocks_left = [range(len(blocks))[index] for index in state["blocks_left"]]
        self._rows_left = state["rows_left"].astype(np.int64).ravel()
        if (
            len(self._rows_left)
            and not np.isin(self._rows_left, blocks[self._blocks_left[-1]].rows).all()
        ):
            raise ValueError("it names rows that the table lacks")
