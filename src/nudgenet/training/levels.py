"""Setting the level of predictions where descent leaves it loose: totals, and quantiles."""

from collections.abc import Sequence

import numpy as np

from nudgenet.data.folds import Splits
from nudgenet.engine import Net, predict_together
from nudgenet.targets import output_slices
from nudgenet.targets.number import NumberTarget

_MOST_PREDICTED = 100_000  # Rows. Predictions vary far less than amounts do, so a sample serves.
_WILDEST_FACTOR = 2.0


def _has_loose_total(target: NumberTarget, actual: np.ndarray) -> bool:
    """Rare amounts make noisy steps, and Tweedie's best fit does not keep the total at all."""
    if target.loss == "poisson":
        return target.has_exposure or not target.takes_lines(actual)
    return target.loss == "tweedie"


def _total_shift(
    nets: Sequence[Net], shares: Sequence[float], splits: Splits, index: int, output: int
) -> float:
    """What to add to the logit, so that the training rows' predictions add up to their total."""
    actual, predicted, step = 0.0, 0.0, 1 + splits.n_rows // _MOST_PREDICTED
    for (inputs, targets, weights), rows in splits.whole().training:
        own = weights[:, index].astype(np.float64)
        actual += (own[rows] * targets[rows, index]).sum()
        some = rows[own[rows] > 0][::step]
        if len(some):
            outputs = predict_together(nets, shares, inputs, some)
            predicted += own[rows].sum() * np.average(outputs[:, output], weights=own[some])
    return float(np.log(np.clip(actual / predicted, 1 / _WILDEST_FACTOR, _WILDEST_FACTOR)))


def _quantile_shift(errors: np.ndarray, weights: np.ndarray, level: float) -> float:
    """Networks fit their own rows too closely, which draws a quantile towards the median.

    This puts it right on held-out rows, as far as they show more than their own noise.
    """
    if not weights.any():
        return 0.0
    off = np.average(errors <= 0, weights=weights) - level
    noise = level * (1 - level) * (weights**2).sum() / weights.sum() ** 2
    shift = np.quantile(errors, level, weights=weights, method="inverted_cdf")
    return float(shift * (1 - noise / max(off**2, noise)))


def set_levels(
    nets_out: Sequence[Net],
    shares: Sequence[float],
    splits: Splits,
    rows: np.ndarray,
    outputs_out: np.ndarray,
) -> None:
    """Move the networks' biases. `outputs_out` are what was predicted for the held-out `rows`."""
    dataset, (_, encoded, weights) = splits.dataset, splits.dataset.examples
    for index, own in enumerate(output_slices(dataset.targets)):
        if not isinstance(target := dataset.targets[index], NumberTarget):
            continue
        # The errors on the latest rows would show the trend, which the refits have learned.
        if target.quantile and not dataset.schema.settings.time:
            errors = encoded[rows, index] - outputs_out[:, own.start]
            shift = _quantile_shift(errors, weights[rows, index], target.quantile)
            outputs_out[:, own.start] += shift
        elif _has_loose_total(target, dataset.actual[:, index]):
            shift = _total_shift(nets_out, shares, splits, index, own.start)
        else:
            continue
        for net in nets_out:
            net.layers[-1].bias[own.start] += shift
