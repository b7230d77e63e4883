"""Rows as the engine takes them."""

from typing import NamedTuple

import numpy as np


class Inputs(NamedTuple):
    """All in C order.

    numbers : float (n_rows, n_numbers), each multiplied by its own row of weights
    positions : float (n_rows, n_curves), from 0 to 1 along each curve
    codes : int32 (n_rows, n_slots), rows of the embeddings, or -1 for none
    """

    numbers: np.ndarray
    positions: np.ndarray
    codes: np.ndarray

    @classmethod
    def plain(cls, numbers: np.ndarray) -> "Inputs":
        nothing = (len(numbers), 0)
        return cls(numbers, np.empty(nothing, numbers.dtype), np.empty(nothing, np.int32))

    @property
    def n_rows(self) -> int:
        return len(self.numbers)

    def take(self, rows: np.ndarray | slice) -> "Inputs":
        return Inputs(*(np.ascontiguousarray(part[rows]) for part in self))


class Examples(NamedTuple):
    """Inputs with their right answers.

    targets, weights : float (n_rows, n_targets). An unknown target is 0, with a weight of 0.
    """

    inputs: Inputs
    targets: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Examples":
        return Examples(self.inputs.take(rows), self.targets[rows], self.weights[rows])
