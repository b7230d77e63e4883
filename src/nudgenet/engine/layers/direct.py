"""A skip connection from chosen numbers straight to the outputs, added before the link.

The parameters are one matrix, (n_columns, n_outputs), and logits = outputs + inputs @ weights.
"""

from typing import NamedTuple

import numpy as np

from nudgenet.engine.cpu.compiling import expanded
from nudgenet.engine.cpu.matrix import Matrix, add_to
from nudgenet.engine.cpu.products import matmul


class Direct(NamedTuple):
    """Which columns of `Inputs.numbers` take the path. Its weights have a row for each, in order.

    learned: those whose weights are trained
    fixed: those whose weights stay as they were set, as an offset's do in a linear model
    n_own: how many of the last numbers are for this path alone, and hidden from the first layer
    """

    learned: tuple[int, ...] = ()
    fixed: tuple[int, ...] = ()
    n_own: int = 0

    @property
    def columns(self) -> list[int]:
        return [*self.learned, *self.fixed]


def initialize(weights: np.ndarray) -> None:
    """At zero, so that the path changes nothing until it has learned."""
    weights[:] = 0


@expanded
def select(columns: np.ndarray, numbers: Matrix, rows: np.ndarray, inputs_out: Matrix) -> None:
    """inputs = numbers[rows][:, columns]"""
    for index in range(len(columns)):
        for row in range(len(rows)):
            inputs_out[row][index] = numbers[rows[row]][columns[index]]


@expanded
def forward(weights: Matrix, inputs: Matrix, outputs: Matrix, logits_out: Matrix) -> None:
    matmul(inputs, weights, logits_out)
    add_to(outputs, logits_out)


@expanded
def backward(inputs: Matrix, grad_logits: Matrix, grad_weights_out: Matrix) -> None:
    """The outputs' gradient is that of the logits, unchanged."""
    matmul(inputs.T, grad_logits, grad_weights_out)
