"""How right one target's predictions are, on a table that holds the answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nudgenet.insight.outcomes import Outcome
from nudgenet.insight.report.charts import Axis, Plot
from nudgenet.insight.rows import Rows, at_most, written
from nudgenet.targets import Scores, Target

_N_DOTS, _N_WORST, _N_CLASSES, _N_BINS = 1500, 8, 10, 10


class Confusion(NamedTuple):
    labels: list[str]
    counts: list[list[int]]  # By actual class, then by predicted class.
    n_classes: int  # One more label may follow theirs, for all the others.


@dataclass(frozen=True)
class Accuracy:
    n_rows: int
    scores: Scores
    baseline: Scores
    plot: Plot  # Predicted against actual, or calibration.
    confusion: Confusion | None
    worst_headers: list[str]
    worst_rows: list[dict[str, Any]]


def _scatter(target: Target, predicted: np.ndarray, actual: np.ndarray) -> Plot:
    shown = at_most(_N_DOTS, len(actual), np.random.default_rng(0))
    both = np.array([actual[shown], predicted[shown]])
    form, ends = "percent" if target.is_probability else "number", [both.min(), both.max()]
    axes = Axis(both, "actual", form), Axis(both, "predicted", form)
    plot = Plot(f"Predicted against actual {target.name}", *axes)
    return plot.add("dots", "cloud", *both).add("line", "guide", ends, ends)


def _calibration(probabilities: np.ndarray, actual: np.ndarray) -> Plot:
    """For two classes, the second's probability. For more, that of the likeliest."""
    is_pair = probabilities.shape[1] == 2
    claimed = np.ones(len(actual), int) if is_pair else probabilities.argmax(axis=1)
    said, came_true = probabilities[np.arange(len(actual)), claimed], claimed == actual
    bins = np.array_split(np.argsort(said), np.clip(len(actual) // 20, 1, _N_BINS))
    points = np.array([(said[own].mean(), came_true[own].mean()) for own in bins]).T
    x, y = (Axis([0, 1], title, "percent") for title in ("chance given", "how often it came true"))
    plot = Plot("Calibration", x, y).add("line", "guide", [0, 1], [0, 1])
    return plot.add("line", "first", *points).add("dots", "first", *points)


def _confusion(target: Target, probabilities: np.ndarray, actual: np.ndarray) -> Confusion:
    """The commonest classes. The rest, and any that training never saw, are counted together."""
    common = np.sort(np.argsort(-np.array(target.guess), kind="stable")[:_N_CLASSES])
    places = np.full(len(target.labels) + 1, len(common))
    places[common] = range(len(common))
    counts = np.zeros((len(common) + 1,) * 2, int)
    np.add.at(counts, (places[actual.astype(int)], places[probabilities.argmax(axis=1)]), 1)
    labels = [str(target.labels[index]) for index in common]
    labels += ["others"] * bool(counts[-1].any() or counts[:, -1].any())
    return Confusion(labels, counts[: len(labels), : len(labels)].tolist(), len(common))


def _verdicts(target: Target, predicted: Any, actual: float) -> list[str]:
    """The right answer, the prediction, and its error or its confidence."""
    if target.labels:
        labels = [*map(str, target.labels), "(a new class)"]
        return [labels[int(actual)], labels[predicted.argmax()], f"{predicted.max():.1%}"]
    outcome, error = Outcome(target.name, target), float(predicted - actual)
    return [outcome.amount(float(actual)), outcome.amount(float(predicted)), outcome.change(error)]


def accuracy_of(
    rows: Rows, target: Target, predicted: np.ndarray, columns: Sequence[str]
) -> Accuracy | None:
    """None if the table has no answer for the target. The worst rows show their `columns`."""
    actual = rows.actual(target)
    if not (known := np.flatnonzero(~np.isnan(actual))).size:
        return None
    worst = known[np.argsort(-target.row_errors(predicted, actual)[known])[:_N_WORST]]
    pair, is_class = (predicted[known], actual[known]), bool(target.labels)
    return Accuracy(
        len(known),
        target.score(predicted, actual),
        target.score(target.guesses(len(actual)), actual),
        _calibration(*pair) if is_class else _scatter(target, *pair),
        _confusion(target, *pair) if target.labels else None,
        ["actual", "predicted", "how sure" if is_class else "error", *columns],
        [
            {
                "row": index + 1,
                "name": rows.names[index],
                "cells": _verdicts(target, predicted[index], actual[index])
                + [written(value) for value in rows.values(index, columns).values()],
            }
            for index in worst.tolist()
        ],
    )
