"""Links: how a head's logits, the network's raw outputs, become its predictions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nudgenet.engine.cpu.compiling import inlined
from nudgenet.engine.cpu.matrix import Matrix, across
from nudgenet.engine.cpu.vectors import Row, exp, load, store
from nudgenet.engine.layers.activations import monotone_exp

_TINY = 1e-6  # Keeps the logit of a prediction of 0 or 1 finite.


class Link(NamedTuple):
    """
    forward(logits, spare, predictions_out): compiled, on a head's own columns and one spare row
    inverse(predictions): the logits that would give them, in NumPy
    onnx: the ONNX operator that does what `forward` does
    """

    forward: Callable[[Matrix, Row, Matrix], None]
    inverse: Callable[[np.ndarray], np.ndarray]
    onnx: str


@inlined
def _identity(logits: Matrix, spare: Row, predictions_out: Matrix) -> None:
    for row in range(logits.n_rows):
        predictions_out[row][0] = logits[row][0]


@inlined
def _exponential(logits: Matrix, spare: Row, predictions_out: Matrix) -> None:
    for row in range(logits.n_rows):
        predictions_out[row][0] = monotone_exp(logits[row][0])


@inlined
def _sigmoid(logits: Matrix, spare: Row, predictions_out: Matrix) -> None:
    for row in range(logits.n_rows):
        odds = monotone_exp(logits[row][0])
        predictions_out[row][0] = odds * (1 / (1.0 + odds))


@inlined
def _softmax(logits: Matrix, spare: Row, predictions_out: Matrix) -> None:
    for row in range(logits.n_rows):
        own, largest, whole = logits[row], logits[row][0], 0.0
        for output in range(logits.n_columns):
            largest = own[output] if own[output] > largest else largest
        for outputs in across(logits):
            store(spare, outputs, exp(load(own, outputs) - largest))
        for output in range(logits.n_columns):
            whole += spare[output]
        for output in range(logits.n_columns):
            predictions_out[row][output] = spare[output] * (1 / whole)


def _log(predictions: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(predictions, _TINY))


IDENTITY = Link(_identity, np.asarray, "Identity")
EXPONENTIAL = Link(_exponential, _log, "Exp")
SIGMOID = Link(_sigmoid, lambda yes: np.log((yes + _TINY) / (1 - yes + _TINY)), "Sigmoid")
SOFTMAX = Link(_softmax, lambda shares: _log(shares) - _log(shares).mean(), "Softmax")
