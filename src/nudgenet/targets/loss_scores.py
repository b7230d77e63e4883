"""The scores that go with a loss of its own kind: deviance for amounts, pinball for quantiles."""

from dataclasses import dataclass

import numpy as np

from nudgenet.engine import LOSSES, Head, row_losses
from nudgenet.targets.loss_choice import is_for_amounts
from nudgenet.targets.metrics import RegressionTally, Scores, Tally
from nudgenet.targets.significance import CLEARLY, paired_gain

_LEAST_AMOUNT = 1e-100


def _losses(
    head: Head, predicted: np.ndarray, actual: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """NaN where the loss is not defined."""
    if is_for_amounts(head.loss):
        is_defined = actual > 0 if head.loss == "gamma" else actual >= 0
        is_defined &= (predicted > 0) | (actual == 0)
        predicted = np.where(is_defined, np.maximum(predicted, _LEAST_AMOUNT), np.nan)
    return row_losses([head], predicted[:, None], actual[:, None], weights[:, None])[:, 0]


@dataclass(frozen=True)
class _AmountTally(Tally):
    usual: RegressionTally
    half_deviance: float

    def scores(self) -> Scores:
        deviance = 2 * self.half_deviance / self.usual.actual.weight
        return self.usual.scores() | ({"deviance": deviance} if np.isfinite(deviance) else {})


@dataclass(frozen=True)
class _QuantileTally(Tally):
    usual: RegressionTally
    pinball: float
    n_below: float  # Weighted. A row that equals its prediction counts.

    def scores(self) -> Scores:
        weight = self.usual.actual.weight
        own = {"pinball": self.pinball / weight, "share_below": self.n_below / weight}
        return self.usual.scores() | own


def with_own_scores(
    usual: RegressionTally,
    head: Head,
    predicted: np.ndarray,
    actual: np.ndarray,
    weights: np.ndarray,
) -> Tally:
    if not (is_for_amounts(head.loss) or head.loss == "quantile"):
        return usual
    total = float(_losses(head, predicted, actual, weights).sum())
    if head.loss == "quantile":
        return _QuantileTally(usual, total, float(weights[actual <= predicted].sum()))
    return _AmountTally(usual, total)


def beats_constant(
    head: Head, predicted: np.ndarray, actual: np.ndarray, weights: np.ndarray
) -> bool:
    """Clearly, and by the loss itself."""
    constant = np.repeat(LOSSES[head.loss].best_constant(head, actual, weights), len(actual))
    ours, theirs = (_losses(head, each, actual, weights) for each in (predicted, constant))
    return bool(np.isfinite(ours + theirs).all()) and paired_gain(ours, theirs) > CLEARLY
