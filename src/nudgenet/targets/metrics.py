"""How good predictions are, in the target's own units."""

from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct

from nudgenet.engine import Head, row_losses
from nudgenet.targets.kinds import ClassTarget, NumberTarget, Target

Scores: TypeAlias = dict[str, Any]
_CLEARLY = 2.0  # Standard errors.


class Validation(Struct, frozen=True, omit_defaults=True):
    """One target's scores on rows that the scoring networks never trained on."""

    n_rows: int
    scores: dict[str, Any]
    baseline: dict[str, Any]  # The scores of always guessing the average.
    beats_guessing: bool
    before: dict[str, Any] = {}  # The scores of the model that this one was trained on from.


def _mean_loss(head: Head, predicted: np.ndarray, actual: np.ndarray, weights: np.ndarray) -> float:
    rows = predicted.reshape(len(actual), -1)
    return float(row_losses([head], rows, actual[:, None], weights[:, None]).sum() / weights.sum())


def _number_scores(
    target: Target, predicted: np.ndarray, actual: np.ndarray, weights: np.ndarray
) -> Scores:
    mse = _mean_loss(Head("mse", 0), predicted, actual, weights)
    average = np.full(len(actual), np.average(actual, weights=weights))
    variance = _mean_loss(Head("mse", 0), average, actual, weights)
    delta = target.delta if isinstance(target, NumberTarget) else 1.0
    scores = {
        "rmse": mse**0.5,
        "mse": mse,
        "mae": _mean_loss(Head("mae", 0), predicted, actual, weights),
        "huber": _mean_loss(Head("huber", 0, delta=delta), predicted, actual, weights),
        "r2": 1 - mse / variance if variance else float(mse == 0),
    }
    positive = actual > 0
    if actual.min() >= 0 and positive.mean() > 0.5:
        relative = np.abs(predicted[positive] / np.maximum(actual[positive], 1e-150) - 1)
        scores["median_percent_error"] = 100 * float(np.median(relative))
    return scores


def _auc(probability: np.ndarray, is_second: np.ndarray, weights: np.ndarray) -> float:
    """The chance that a row of the second class outranks one of the first. A tie counts half."""
    _, rank = np.unique(probability, return_inverse=True)
    first, second = (np.bincount(rank, weights * own) for own in (~is_second, is_second))
    return float((second * (np.cumsum(first) - first / 2)).sum() / (first.sum() * second.sum()))


def _class_scores(
    target: ClassTarget, verdicts: np.ndarray, actual: np.ndarray, weights: np.ndarray
) -> Scores:
    n_classes, chosen, right = len(target.classes), verdicts[:, 0].astype(int), actual.astype(int)
    of_right = np.ascontiguousarray(verdicts[:, 1])
    scores: Scores = {
        "log_loss": _mean_loss(Head("softmax", 0, 1), of_right, np.zeros(len(right)), weights),
        "accuracy": float(np.average(chosen == right, weights=weights)),
    }
    if n_classes == 2 and 0 < (right == 1).sum() < len(right):
        scores["auc"] = _auc(verdicts[:, 2], right == 1, weights)
    hits = np.bincount(chosen, weights * (chosen == right), n_classes)
    for name, among in (("precision", chosen), ("recall", right)):
        totals = np.bincount(among, weights, n_classes)[:n_classes]
        shares = np.divide(hits, totals, out=np.zeros(n_classes), where=totals > 0)
        scores[name] = dict(zip(map(str, target.classes), shares.tolist(), strict=True))
    return scores


def condensed(target: Target, predicted: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """All that scores need, however many classes there are.

    For a class that is the likeliest one, and the probabilities of the actual and the second one.
    """
    if not isinstance(target, ClassTarget):
        return predicted
    with_unseen, right = np.pad(predicted, ((0, 0), (0, 1))), np.nan_to_num(actual).astype(int)
    of_right = with_unseen[np.arange(len(right)), right]
    return np.column_stack([predicted.argmax(axis=1), of_right, predicted[:, 1]])


def score(
    target: Target, predicted: np.ndarray, actual: np.ndarray, weights: np.ndarray | None = None
) -> Scores:
    """Score the rows whose actual value is known. With none, there are no scores."""
    return score_condensed(target, condensed(target, predicted, actual), actual, weights)


def score_condensed(
    target: Target, predicted: np.ndarray, actual: np.ndarray, weights: np.ndarray | None = None
) -> Scores:
    weights = np.ones(len(actual)) if weights is None else weights.astype(np.float64)
    known = ~np.isnan(actual) & (weights > 0)
    if not known.any():
        return {}
    if isinstance(target, ClassTarget):
        return _class_scores(target, predicted[known], actual[known], weights[known])
    return _number_scores(target, predicted[known], actual[known], weights[known])


def guesses(target: Target, n_rows: int) -> np.ndarray:
    """What always guessing the training average would predict."""
    if isinstance(target, ClassTarget):
        return np.tile(target.shares, (n_rows, 1))
    return np.full(n_rows, target.average)


def validate(
    target: Target, predicted: np.ndarray, actual: np.ndarray, weights: np.ndarray
) -> Validation:
    """Score held-out rows, and judge whether the model clearly beats every constant guess."""
    if isinstance(target, ClassTarget):
        totals = np.bincount(actual.astype(int), weights, len(target.classes))
        rivals = [(Head("softmax", 0, len(totals)), totals / totals.sum())]
    else:
        # Squared errors hide a gain on a skewed target, and absolute ones on a mostly zero one.
        median = np.quantile(actual, 0.5, weights=weights, method="inverted_cdf")
        rivals = [(Head("mae", 0), median), (Head("mse", 0), np.average(actual, weights=weights))]

    def clearly_beats(head: Head, guess: Any) -> bool:
        guess_losses, own_losses = (
            row_losses([head], each.reshape(len(actual), -1), actual[:, None], weights[:, None])
            for each in (np.broadcast_to(guess, predicted.shape), predicted)
        )
        gains = guess_losses - own_losses
        return bool(gains.mean() > _CLEARLY * gains.std() / len(gains) ** 0.5)

    return Validation(
        len(actual),
        score(target, predicted, actual, weights),
        score(target, guesses(target, len(actual)), actual, weights),
        any(clearly_beats(*rival) for rival in rivals),
    )
