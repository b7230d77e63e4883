"""Scores in a target's own units, from tallies that add up, so that memory does not grow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from nudgenet.engine import Head, row_losses
from nudgenet.targets.histogram import Histogram

Scores: TypeAlias = dict[str, Any]


def _losses(head: Head, predicted: np.ndarray, actual: np.ndarray, weights: np.ndarray) -> Any:
    return row_losses([head], predicted[:, None], actual[:, None], weights[:, None])[:, 0]


def of_actual_class(probabilities: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """The probability that each row gave its own class: 0 for one that the model lacks."""
    last = probabilities.shape[1] - 1
    given = probabilities[np.arange(len(actual)), np.minimum(actual, last).astype(int)]
    return np.where(actual > last, 0, given)


def log_losses(of_actual: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return _losses(Head("softmax", 0), of_actual, np.zeros(len(of_actual)), weights)


class Tally:
    """A dataclass of sums over some rows."""

    def __add__(self: Any, other: "Tally") -> "Tally":
        sums = {name: own for name, own in vars(self).items() if name != "classes"}
        return replace(self, **{name: own + getattr(other, name) for name, own in sums.items()})

    def scores(self) -> Scores:
        raise NotImplementedError


@dataclass(frozen=True)
class _Moments:
    """A weighted mean, and the sum of squares round it, which add up without losing precision."""

    weight: float
    mean: float
    squares: float

    def __add__(self, other: "_Moments") -> "_Moments":
        weight, apart = self.weight + other.weight, other.mean - self.mean
        between = apart**2 * self.weight * other.weight / weight
        mean = self.mean + apart * other.weight / weight
        return _Moments(weight, mean, self.squares + other.squares + between)


@dataclass(frozen=True)
class RegressionTally(Tally):
    actual: _Moments
    losses: np.ndarray  # The weighted sums of MSE, MAE and Huber.
    errors: float  # The weighted sum of predicted less actual.
    signs: np.ndarray  # How many actual values are negative, zero and positive.
    relative_errors: Histogram  # Of the positive ones.

    @classmethod
    def of(cls, condensed: np.ndarray, weights: np.ndarray, delta: float) -> Self:
        actual, predicted = condensed

        def total(loss: str, guesses: np.ndarray = predicted) -> float:
            return float(_losses(Head(loss, 0, delta=delta), guesses, actual, weights).sum())

        mean, positive = float(np.average(actual, weights=weights)), actual > 0
        relative = np.abs(predicted[positive] / np.maximum(actual[positive], 1e-150) - 1)
        return cls(
            _Moments(float(weights.sum()), mean, total("mse", np.full(len(actual), mean))),
            np.array([total("mse"), total("mae"), total("huber")]),
            float((weights * (predicted - actual)).sum()),
            np.bincount(np.sign(actual).astype(int) + 1, minlength=3),
            Histogram.of(relative, np.ones((1, len(relative)))),
        )

    def scores(self) -> Scores:
        mse, mae, huber = (self.losses / self.actual.weight).tolist()
        variance = self.actual.squares / self.actual.weight
        r2 = 1 - mse / variance if variance else float(mse == 0)
        scores = {"rmse": mse**0.5, "mse": mse, "mae": mae, "huber": huber, "r2": r2}
        scores["bias"] = self.errors / self.actual.weight
        n_negative, n_zero, n_positive = self.signs
        if not n_negative and n_positive > n_zero:
            scores["median_percent_error"] = 100 * self.relative_errors.median()
        return scores


def _average_precision(odds: Histogram, positive: int) -> float:
    """The precision at each positive row, flagging all that rank as high, averaged over them."""
    by_rank = odds.weights[:, ::-1] if positive else odds.weights
    found, flagged = by_rank[positive], np.cumsum(by_rank.sum(axis=0))
    return float((found * np.cumsum(found) / flagged).sum() / found.sum())


class Classes(NamedTuple):
    labels: Sequence[Any]
    costs: Sequence[float]  # Of missing each. Empty if none were given.
    positive: int  # Of two, the one that is looked for.


@dataclass(frozen=True)
class ClassTally(Tally):
    classes: Classes
    weight: float
    log_loss: float
    squared_misses: float  # Of the probability that went to wrong classes.
    n_right: float  # Weighted, like the counts by class.
    right: np.ndarray
    chosen: np.ndarray
    actual: np.ndarray
    odds: Histogram  # For two classes: the odds given to the second, in each one's rows.

    @classmethod
    def of(cls, condensed: np.ndarray, weights: np.ndarray, classes: Classes) -> Self:
        (actual, chosen), (of_actual, odds) = condensed[:2].astype(int), condensed[2:]
        n_classes, if_right = len(classes.labels), weights * (chosen == actual)
        paired = slice(None if n_classes == 2 else 0)
        return cls(
            classes,
            float(weights.sum()),
            float(log_losses(of_actual, weights).sum()),
            float((weights * (1 - of_actual) ** 2).sum()),
            float(if_right.sum()),
            np.bincount(chosen, if_right, n_classes),
            np.bincount(chosen, weights, n_classes),
            np.bincount(actual, weights, n_classes)[:n_classes],
            Histogram.of(odds[paired], (weights * [actual != 1, actual == 1])[:, paired]),
        )

    def scores(self) -> Scores:
        scores: Scores = {
            "log_loss": self.log_loss / self.weight,
            "accuracy": self.n_right / self.weight,
        }
        labels, costs, positive = self.classes
        if self.odds.weights.any(axis=1).all():
            scores["auc"] = self.odds.auc()
            scores["average_precision"] = _average_precision(self.odds, positive)
        if len(labels) == 2:
            scores["brier"] = self.squared_misses / self.weight
        if costs:  # Missing a class that the model lacks costs 1, as any unnamed one does.
            beyond_one = (np.array(costs) - 1) @ (self.actual - self.right)
            scores["cost"] = float(self.weight - self.n_right + beyond_one) / self.weight
        for name, totals in (("precision", self.chosen), ("recall", self.actual)):
            shares = np.divide(self.right, totals, out=np.zeros(len(totals)), where=totals > 0)
            scores[name] = dict(zip(map(str, labels), shares.tolist(), strict=True))
        return scores
