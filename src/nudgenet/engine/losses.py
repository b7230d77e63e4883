"""The table of losses. A new loss is its formula and a line of `LOSSES`, both in this file.

A formula takes a prediction and its target. It returns the loss, and the loss's gradient with
respect to the logit: the output before the link.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nudgenet.engine.cpu.compiling import inlined
from nudgenet.engine.cpu.vectors import Row
from nudgenet.engine.links import EXPONENTIAL, IDENTITY, SIGMOID, SOFTMAX, Link

_SMALLEST_PROBABILITY = 1e-7
SPREAD_WEIGHT = 0.03  # The spread head rides along: it should barely steer the layers it shares.
_WILDEST = 4.0  # In spreads. So that one wild row does not widen every interval.


class Head(NamedTuple):
    """One loss on `width` outputs, against column `target` of the targets.

    The fields after `width` are the losses' options, which reach a formula by the same names.
    delta: the error at which Huber turns linear
    smoothing: the share of a class target that the gradient shares evenly among all classes
    power: Tweedie's variance grows as this power of the mean. Above 1, and below 2.
    quantile: the share of targets that the quantile loss leaves below its prediction
    """

    loss: str
    target: int
    width: int = 1
    delta: float = 1.0
    smoothing: float = 0.0
    power: float = 1.5
    quantile: float = 0.5


class Loss(NamedTuple):
    """
    predicts: a "number", a "probability", a "class", or the "spread" of the head just before
    domain: the lowest and highest target that it takes. A class is given by its index.
    best_constant(head, targets, weights): the best predictions that ignore the inputs, (width,)
    loss_and_gradient(head, predicted, target, weight, share, grad_out): compiled. It returns a
        row's loss, and writes the gradient of the head's logits times `weight` and `share`.
    gradient_scale: that gradient is the slope of this multiple of the loss
    """

    predicts: str
    link: Link
    domain: tuple[float, float]
    best_constant: Callable[[Head, np.ndarray, np.ndarray], np.ndarray]
    loss_and_gradient: Callable[..., float]
    gradient_scale: float = 1.0


def _of_one_output(formula: Callable[[Any, float, float], tuple[float, float]]) -> Any:
    """Make a `loss_and_gradient` of a formula."""
    compiled = inlined(formula)

    def loss_and_gradient(
        head: Any, predicted: Row, target: float, weight: float, share: float, grad_out: Row
    ) -> float:
        loss, gradient = compiled(head, predicted[0], target)
        grad_out[0] = np.float64(gradient) * weight * share
        return np.float64(loss)

    loss_and_gradient.__qualname__ += formula.__name__  # It names the machine code.
    return inlined(loss_and_gradient)


@inlined
def _log(probability: float) -> float:
    return math.log(_SMALLEST_PROBABILITY if probability < _SMALLEST_PROBABILITY else probability)


@_of_one_output
def _mse(head: Any, predicted: float, target: float) -> tuple[float, float]:
    """The gradient is that of half the squared error, as in the textbooks."""
    error = predicted - target
    return error * error, error


@_of_one_output
def _mae(head: Any, predicted: float, target: float) -> tuple[float, float]:
    error = predicted - target
    return abs(error), 1.0 if error > 0 else -1.0 if error < 0 else 0.0


@_of_one_output
def _huber(head: Any, predicted: float, target: float) -> tuple[float, float]:
    error = predicted - target
    capped = math.copysign(head.delta, error) if abs(error) > head.delta else error
    return capped * (error - capped / 2), capped


@_of_one_output
def _quantile(head: Any, predicted: float, target: float) -> tuple[float, float]:
    """The pinball loss: too low costs `quantile` per unit, and too high the rest of 1."""
    error = predicted - target
    slope = 1 - head.quantile if error > 0 else -head.quantile if error < 0 else 0.0
    return slope * error, slope


@_of_one_output
def _poisson(head: Any, predicted: float, target: float) -> tuple[float, float]:
    """Half the deviance. For amounts whose errors grow with their size."""
    error = predicted - target
    return error + target * _log(target / predicted), error


@_of_one_output
def _tweedie(head: Any, predicted: float, target: float) -> tuple[float, float]:
    """Half the deviance. For sums of a random number of amounts, which are often zero."""
    below, above = 1 - head.power, 2 - head.power
    factor = math.exp(below * math.log(predicted))
    least = math.exp(above * math.log(target)) / (below * above) if target > 0 else 0.0
    return least + factor * (predicted / above - target / below), factor * (predicted - target)


@_of_one_output
def _gamma(head: Any, predicted: float, target: float) -> tuple[float, float]:
    """Half the deviance. It counts an error as a share of the prediction, small or large."""
    ratio = target / predicted
    return ratio - 1 - (_log(ratio) if target > 0 else -1 - math.log(predicted)), 1 - ratio


@_of_one_output
def _logistic(head: Any, predicted: float, target: float) -> tuple[float, float]:
    """Binary cross-entropy."""
    loss = -target * _log(predicted) - (1 - target) * _log(1.0 - predicted)
    return loss, predicted - target + head.smoothing * (target - 0.5)


@inlined
def _softmax(
    head: Any, predicted: Row, target: float, weight: float, share: float, grad_out: Row
) -> float:
    """Cross-entropy."""
    floor = head.smoothing / head.width
    for output in range(head.width):
        grad_out[output] = (predicted[output] - floor) * (weight * share)
    grad_out[int(target)] -= (1 - head.smoothing) * weight * share
    return -_log(predicted[int(target)])


@inlined
def _spread(
    head: Any, predicted: Row, target: float, weight: float, share: float, grad_out: Row
) -> float:
    """The scale of a Laplace distribution of the errors of the head before. It reports no loss."""
    ratio = abs(predicted[-1] - target) / predicted[0]
    grad_out[0] = SPREAD_WEIGHT * (1 - (_WILDEST if ratio > _WILDEST else ratio)) * weight * share
    return 0.0


def _mean(head: Head, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.average(targets, weights=weights, keepdims=True)


def _median(head: Head, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.quantile(targets, [0.5], weights=weights, method="inverted_cdf")


def _chosen_quantile(head: Head, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.quantile(targets, [head.quantile], weights=weights, method="inverted_cdf")


def _huber_center(head: Head, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """By iteratively reweighted least squares."""
    center = _median(head, targets, weights)
    for _ in range(50):
        center = _mean(head, targets, weights / np.maximum(abs(targets - center), head.delta))
    return center


def _class_shares(head: Head, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.bincount(targets.astype(int), weights, head.width) / weights.sum()


def _typical_size(head: Head, errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Given that the head before predicts zero, so that the targets are its errors."""
    size = _mean(head, abs(errors), weights)
    for _ in range(50):
        size = _mean(head, np.minimum(abs(errors), _WILDEST * size), weights)
    return size


_ANY, _FROM_ZERO = (-math.inf, math.inf), (0, math.inf)

LOSSES = {
    "mse": Loss("number", IDENTITY, _ANY, _mean, _mse, gradient_scale=0.5),
    "mae": Loss("number", IDENTITY, _ANY, _median, _mae),
    "huber": Loss("number", IDENTITY, _ANY, _huber_center, _huber),
    "quantile": Loss("number", IDENTITY, _ANY, _chosen_quantile, _quantile),
    "poisson": Loss("number", EXPONENTIAL, _FROM_ZERO, _mean, _poisson),
    "tweedie": Loss("number", EXPONENTIAL, _FROM_ZERO, _mean, _tweedie),
    "gamma": Loss("number", EXPONENTIAL, _FROM_ZERO, _mean, _gamma),
    "spread": Loss("spread", EXPONENTIAL, _ANY, _typical_size, _spread),
    "logistic": Loss("probability", SIGMOID, (0, 1), _mean, _logistic),
    "softmax": Loss("class", SOFTMAX, _FROM_ZERO, _class_shares, _softmax),
}
