"""The losses as plain functions, in float64. They are defined, and added, in `engine.losses`."""

import numpy as np
from numpy.typing import ArrayLike

from nudgenet.engine import LOSSES, Head, row_losses
from nudgenet.errors import NudgeError
from nudgenet.settings import INTERVAL, POSITIVE, TWEEDIE_POWER, require


def _mean_loss(head: Head, predicted: ArrayLike, actual: ArrayLike) -> float:
    try:
        predictions, targets = (np.squeeze(np.asarray(each, float)) for each in (predicted, actual))
    except (TypeError, ValueError) as error:
        raise NudgeError(f"predicted and actual must hold numbers: {error}") from error
    if predictions.shape != targets.shape or not targets.size:
        raise NudgeError(
            "predicted and actual need the same shape and at least one number, "
            f"but their shapes are {predictions.shape} and {targets.shape}."
        )
    if (bad := np.flatnonzero(~(np.isfinite(predictions) & np.isfinite(targets)))).size:
        raise NudgeError(
            f"predicted and actual must be finite numbers, but number {bad[0] + 1} is not."
        )
    if LOSSES[head.loss].domain[0] == 0 and (predictions.min() <= 0 or targets.min() < 0):
        raise NudgeError(f"For {head.loss}, predicted must be above 0, and actual from 0 up.")
    column, weights = (-1, 1), np.ones((targets.size, 1))
    losses = row_losses([head], predictions.reshape(column), targets.reshape(column), weights)
    return float(losses.mean())


def mse(predicted: ArrayLike, actual: ArrayLike) -> float:
    """The mean of e², where e = predicted - actual.

    >>> mse([3, 5], [1, 5])
    2.0
    """
    return _mean_loss(Head("mse", 0), predicted, actual)


def mae(predicted: ArrayLike, actual: ArrayLike) -> float:
    """The mean of |e|.

    >>> mae([3, 5], [1, 5])
    1.0
    """
    return _mean_loss(Head("mae", 0), predicted, actual)


def huber(predicted: ArrayLike, actual: ArrayLike, *, delta: float = 1.0) -> float:
    """The mean of e²/2 where |e| <= delta, and of delta * (|e| - delta/2) beyond.

    >>> huber([3, 5], [1, 5], delta=1)
    0.75
    """
    require("delta", delta, POSITIVE)
    return _mean_loss(Head("huber", 0, delta=delta), predicted, actual)


def pinball(predicted: ArrayLike, actual: ArrayLike, *, quantile: float) -> float:
    """The quantile loss: the mean of quantile * |e| where e < 0, and (1 - quantile) * e elsewhere.

    >>> pinball([3, 5], [1, 9], quantile=0.75)
    1.75
    """
    require("quantile", quantile, INTERVAL)
    return _mean_loss(Head("quantile", 0, quantile=quantile), predicted, actual)


def poisson(predicted: ArrayLike, actual: ArrayLike) -> float:
    """The mean deviance: twice the mean of e + actual * log(actual / predicted).

    >>> poisson([3, 5], [0, 5])
    3.0
    """
    return 2 * _mean_loss(Head("poisson", 0), predicted, actual)


def tweedie(predicted: ArrayLike, actual: ArrayLike, *, power: float = 1.5) -> float:
    """The mean deviance, for amounts whose variance grows as this power of their mean.

    >>> round(tweedie([4, 9], [0, 9]), 9)
    4.0
    """
    require("power", power, TWEEDIE_POWER)
    return 2 * _mean_loss(Head("tweedie", 0, power=power), predicted, actual)
