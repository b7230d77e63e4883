"""Heads: how the last layer's outputs become predictions, and what each mistake costs.

A head is the run of outputs that serves one target. For every loss but MAE and Huber, the delta
that it passes back is simply prediction minus target.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nudgenet.engine.compiling import helper, inlined, kernel
from nudgenet.engine.tile import Matrix
from nudgenet.engine.vectors import Pointer, at, exp, lanes, load, store

LOSSES = ("mse", "mae", "huber", "poisson", "spread", "logistic", "softmax")
MSE, MAE, HUBER, POISSON, SPREAD, LOGISTIC, SOFTMAX = range(len(LOSSES))

_SMALLEST_PROBABILITY = 1e-7
# The spread head rides along: it should barely steer the layers that it shares.
SPREAD_WEIGHT = 0.03

_HEAD = np.dtype(
    [
        *((name, "i8") for name in ("loss", "target", "first", "width")),
        *((name, "f8") for name in ("delta", "smoothing")),
    ]
)


class Head(NamedTuple):
    """One loss on `width` outputs, judged against column `target` of the targets.

    mse, mae, huber: the output is the prediction. `delta` is where Huber turns linear.
    poisson: the prediction is e^output, for amounts whose errors grow with their size.
    spread: e^output is the size of the error made by the head just before it.
    logistic: the probability of yes, against a target from 0 to 1.
    softmax: one probability per class, against the index of the right class.

    `smoothing` is the share of a class target that the deltas spread evenly over all classes.
    """

    loss: str
    target: int
    width: int = 1
    delta: float = 1.0
    smoothing: float = 0.0


def head_records(heads: Sequence[Head]) -> np.ndarray:
    firsts = np.cumsum([0, *(head.width for head in heads)])
    records = [
        (LOSSES.index(head.loss), head.target, first, head.width, head.delta, head.smoothing)
        for head, first in zip(heads, firsts, strict=False)
    ]
    return np.array(records, _HEAD)


@helper
def to_predictions(
    heads: np.ndarray, outputs: Matrix, n_rows: int, spare: Pointer, predictions_out: Pointer
) -> None:
    """`predictions_out` is laid out like `outputs`. `spare` holds one padded row."""
    for head in heads:
        for row in range(n_rows):
            raw = at(outputs.data, row * outputs.stride + head.first)
            predicted = at(predictions_out, row * outputs.stride + head.first)
            if head.loss <= HUBER:
                predicted[0] = raw[0]
                continue
            largest = 0.0
            if head.loss == SOFTMAX:
                largest = raw[0]
                for output in range(head.width):
                    largest = raw[output] if raw[output] > largest else largest
            for output in range(0, head.width, lanes(raw)):
                store(spare, output, exp(load(raw, output) - largest))
            whole = 0.0 if head.loss == SOFTMAX else 1.0
            if head.loss >= LOGISTIC:
                for output in range(head.width):
                    whole += spare[output]
            for output in range(head.width):
                predicted[output] = spare[output] * (1 / whole)


@inlined
def _log(probability: float) -> float:
    return math.log(_SMALLEST_PROBABILITY if probability < _SMALLEST_PROBABILITY else probability)


@inlined
def _loss_and_delta(head: Any, predicted: Pointer, target: float) -> tuple[float, float]:
    """MSE's delta is the slope of half the squared error, as in the textbooks."""
    error = predicted[0] - target
    if head.loss == MSE:
        return error * error, error
    if head.loss == MAE:
        return abs(error), 1.0 if error > 0 else -1.0 if error < 0 else 0.0
    if head.loss == HUBER:
        capped = math.copysign(head.delta, error) if abs(error) > head.delta else error
        return capped * (error - capped / 2), capped
    if head.loss == POISSON:
        return error + target * _log(target / predicted[0]), error
    if head.loss == SPREAD:
        # Relative to the spread, and capped, so that one wild row does not widen every interval.
        ratio = abs(predicted[-1] - target) / predicted[0]
        return 0.0, SPREAD_WEIGHT * (1 - (4.0 if ratio > 4 else ratio))
    if head.loss == LOGISTIC:
        loss = -target * _log(predicted[0]) - (1 - target) * _log(1.0 - predicted[0])
        return loss, error + head.smoothing * (target - 0.5)
    return -_log(predicted[int(target)]), 0.0


@helper
def judge(
    heads: np.ndarray,
    predicted: Pointer,
    targets: Pointer,
    weights: Pointer,
    share: float,
    losses_out: Pointer,
    deltas_out: Pointer,
) -> None:
    """Add one row's weighted loss to each target's total, and write its deltas times `share`."""
    for head in heads:
        weight, target = weights[head.target], targets[head.target]
        own, deltas = at(predicted, head.first), at(deltas_out, head.first)
        loss, delta = _loss_and_delta(head, own, target)
        losses_out[head.target] += weight * loss
        if head.loss == SOFTMAX:
            floor = head.smoothing / head.width
            for output in range(head.width):
                deltas[output] = (own[output] - floor) * (weight * share)
            deltas[int(target)] -= (1 - head.smoothing) * weight * share
        else:
            deltas[0] = delta * weight * share


@kernel
def _add_losses(
    heads: np.ndarray,
    predictions: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    spare: np.ndarray,
    losses_out: np.ndarray,
) -> None:
    n_rows, n_targets = targets.shape
    for row in range(n_rows):
        predicted, cell = at(predictions, row * predictions.shape[1]), row * n_targets
        losses = at(losses_out, cell)
        judge(heads, predicted, at(targets, cell), at(weights, cell), 1.0, losses, at(spare, 0))


def row_losses(
    heads: Sequence[Head], predictions: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The weighted loss of each row and target, in float64.

    predictions : (n_rows, n_outputs); targets, weights : (n_rows, n_targets)
    """
    arrays = [
        np.require(array, predictions.dtype, ["C", "W"])
        for array in (predictions, targets, weights)
    ]
    losses = np.zeros(targets.shape)
    spare = np.empty(predictions.shape[1], predictions.dtype)
    _add_losses(head_records(heads), arrays[0], arrays[1], arrays[2], spare, losses)
    return losses
