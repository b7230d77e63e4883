"""How right one target's predictions are, on a table that holds the answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nudgenet.insight.names import Names
from nudgenet.insight.outcomes import Outcome
from nudgenet.insight.report.charts import Axis, Plot
from nudgenet.insight.report.thresholds import Thresholds, thresholds_of
from nudgenet.insight.rows import Rows, at_most, written
from nudgenet.model.summary import Validation
from nudgenet.targets import Scores, Target
from nudgenet.targets.classes import ClassTarget
from nudgenet.targets.metrics import log_losses, of_actual_class

_N_DOTS, _N_WORST, _N_CLASSES, _N_BINS = 1500, 8, 10, 10

# The model's own networks saw more rows than those that were scored, and may be a little better.
_FAR, _CLEARLY = 1.18, 2.5  # A ratio of errors, and standard errors.


class Confusion(NamedTuple):
    labels: list[str]
    counts: list[list[int]]  # By actual class, then by predicted class.
    n_classes: int  # One more label may follow theirs, for all the others.


@dataclass(frozen=True)
class Accuracy:
    n_rows: int
    scores: Scores
    baseline: Scores
    standing: int  # Beside the held-out rows: 1 if far better, -1 if far worse, or else 0.
    plot: Plot  # Predicted against actual, or calibration.
    confusion: Confusion | None
    thresholds: Thresholds | None
    worst_headers: list[str]
    worst_rows: list[dict[str, Any]]


def _standing(target: Target, predicted: np.ndarray, actual: np.ndarray, held: Validation) -> int:
    """Whether these rows' average error differs from the held-out rows' by much, and not by luck.

    A few rows can all be easy, so their errors are taken to vary at least as the held-out ones do.
    """
    if target.labels:
        errors = log_losses(of_actual_class(predicted, actual), np.ones(len(actual)))
        expected = variance = held.scores["log_loss"]  # Near enough, for calibrated chances.
    else:
        errors, expected = target.row_errors(predicted, actual), held.scores["mae"]
        variance = held.scores["mse"] - expected**2
    found = float(errors.mean())
    luck = (max(variance, float(errors.var())) * (1 / len(errors) + 1 / held.n_rows)) ** 0.5
    is_far = max(found, expected) > _FAR * min(found, expected)
    return (
        int(np.sign(expected - found)) if is_far and abs(expected - found) > _CLEARLY * luck else 0
    )


def _scatter(target: Target, predicted: np.ndarray, actual: np.ndarray) -> Plot:
    shown = at_most(_N_DOTS, len(actual), np.random.default_rng(0))
    both = np.array([actual[shown], predicted[shown]])
    form, ends = "percent" if target.is_probability else "number", [both.min(), both.max()]
    axes = Axis(both, "actual", form), Axis(both, "predicted", form)
    plot = Plot(f"Predicted against actual {target.name}", *axes)
    return plot.add("dots", "cloud", *both).add("line", "guide", ends, ends)


def _calibration(target: Target, probabilities: np.ndarray, actual: np.ndarray) -> Plot:
    """For two classes, the second's probability. For more, that of the predicted class."""
    is_pair = probabilities.shape[1] == 2
    claimed = np.ones(len(actual), int) if is_pair else target.choose(probabilities)
    said, came_true = probabilities[np.arange(len(actual)), claimed], claimed == actual
    bins = np.array_split(np.argsort(said), np.clip(len(actual) // 20, 1, _N_BINS))
    points = np.array([(said[own].mean(), came_true[own].mean()) for own in bins]).T
    label = target.labels[1] if is_pair else "the predicted class"
    chance = Outcome(target.name, target, label).title
    ends = [0, min(1, 1.5 * points.max())]  # A rare class would huddle in the corner.
    x, y = (Axis(ends, title, "percent") for title in (chance, "how often it came true"))
    plot = Plot(f"Calibration of the {chance}", x, y).add("line", "guide", ends, ends)
    return plot.add("line", "first", *points).add("dots", "first", *points)


def _confusion(target: Target, probabilities: np.ndarray, actual: np.ndarray) -> Confusion:
    """The commonest classes. The rest, and any that training never saw, are counted together."""
    common = np.sort(np.argsort(-np.array(target.guess), kind="stable")[:_N_CLASSES])
    places = np.full(len(target.labels) + 1, len(common))
    places[common] = range(len(common))
    counts = np.zeros((len(common) + 1,) * 2, int)
    np.add.at(counts, (places[actual.astype(int)], places[target.choose(probabilities)]), 1)
    labels = [str(target.labels[index]) for index in common]
    labels += ["others"] * bool(counts[-1].any() or counts[:, -1].any())
    return Confusion(labels, counts[: len(labels), : len(labels)].tolist(), len(common))


def _verdicts(target: Target, predicted: Any, actual: float) -> list[str]:
    """The right answer, the prediction, and its error or its confidence."""
    outcome = Outcome(target.name, target)
    if target.labels:
        labels = [*map(str, target.labels), "(a new class)"]
        [chosen] = target.choose(predicted[None])
        return [labels[int(actual)], labels[chosen], outcome.headline(predicted[chosen])]
    error = float(predicted - actual)
    return [outcome.amount(float(actual)), outcome.amount(float(predicted)), outcome.change(error)]


def accuracy_of(
    rows: Rows, names: Names, target: Target, predicted: np.ndarray, columns: Sequence[str]
) -> Accuracy | None:
    """None if the table has no answer for the target. The worst rows show their `columns`."""
    actual = rows.actual(target)
    if not (known := np.flatnonzero(~np.isnan(actual))).size:
        return None
    worst = known[np.argsort(-target.row_errors(predicted, actual)[known])[:_N_WORST]]
    pair, is_class = (predicted[known], actual[known]), bool(target.labels)
    held_out = rows.model.summary.validation.get(target.name)
    return Accuracy(
        len(known),
        target.score(predicted, actual),
        target.score(target.guesses(len(actual)), actual),
        _standing(target, *pair, held_out) if held_out else 0,
        _calibration(target, *pair) if is_class else _scatter(target, *pair),
        _confusion(target, *pair) if target.labels else None,
        thresholds_of(target, *pair) if isinstance(target, ClassTarget) else None,
        ["actual", "predicted", "how sure" if is_class else "error", *columns],
        [
            {
                "row": index + 1,
                "name": names[index],
                "cells": _verdicts(target, predicted[index], actual[index])
                + [written(value) for value in rows.values(index, columns).values()],
            }
            for index in worst.tolist()
        ],
    )
