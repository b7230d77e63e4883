"""One row's predictions with their reasons, largest first: what a person is shown."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nudgenet.errors import NudgeError
from nudgenet.insight.explain import Explainer
from nudgenet.insight.outcomes import Outcome
from nudgenet.insight.rows import GAP, Rows, written
from nudgenet.phrasing import count_of
from nudgenet.settings import INTERVAL, require
from nudgenet.targets import Target

DEFAULT_INTERVAL = 0.9


@dataclass(frozen=True)
class Reason:
    column: str  # Or a group of them.
    value: str
    contribution: float


@dataclass(frozen=True)
class Interval:
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    prediction: float
    interval: Interval | None
    baseline: float
    reasons: list[Reason]

    def main_reasons(self, count: int = 12, noun: str = "column") -> list[Reason]:
        """At most `count`, the last standing for all the rest. They add up as they are printed."""
        shown = self.reasons
        if len(shown) > count:
            rest = shown[count - 1 :]
            total = sum(reason.contribution for reason in rest)
            shown = [*shown[: count - 1], Reason(count_of(len(rest), f"other {noun}"), "", total)]
        sizes = np.array([reason.contribution for reason in shown])
        unit = self.outcome.resolution
        if unit is None:
            return shown
        start, end = (round(level / unit) for level in (self.baseline, self.prediction))
        rounded = (unit * _round_to_total(sizes / unit, end - start)).tolist()
        return [replace(own, contribution=size) for own, size in zip(shown, rounded, strict=True)]


def _round_to_total(values: np.ndarray, total: int) -> np.ndarray:
    """Whole numbers with this sum. Those that rounding moved furthest make up the difference."""
    whole = values.round()
    short = round(total - whole.sum())
    # A column that does nothing is not blamed for the rounding.
    order = np.argsort(np.sign(short) * (whole - values))
    order = order[values[order] != 0] if values.any() else order
    each, n_more = divmod(abs(short), len(order))
    whole[order] += np.sign(short) * (each + (np.arange(len(order)) < n_more))
    return whole


def _interval(target: Target, outputs: Any, share: float | None) -> Interval | None:
    """Too few held-out rows are an error only if the user asked for an interval."""
    if not target.has_intervals:
        return None
    try:
        _, low, high = target.columns(outputs, share or DEFAULT_INTERVAL).values()
    except NudgeError:
        if share:
            raise
        return None
    return Interval(share or DEFAULT_INTERVAL, float(low[0]), float(high[0]))


def answers_for(
    rows: Rows, index: int, explainer: Explainer, interval: float | None = None, *, gap: str = GAP
) -> list[Answer]:
    """An answer for each target. Among three classes or more, it is for the likeliest."""
    if interval is not None:
        require("interval", interval, INTERVAL)
    inputs, values = rows.inputs.take(slice(index, index + 1)), rows.values(index)
    outputs, contributions = rows.model.outputs(inputs), explainer.contributions(inputs)[0]
    predictions = explainer.outcomes.from_outputs(outputs)[0].tolist()
    answers = []
    for target, own in zip(rows.model.targets, outputs, strict=True):
        chosen = max(explainer.outcomes.indices_of(target), key=predictions.__getitem__)
        reasons = [
            Reason(part, ", ".join(written(values[name], gap) for name in columns), contribution)
            for (part, columns), contribution in zip(
                explainer.mixer.parts.items(), contributions[:, chosen].tolist(), strict=True
            )
        ]
        answers.append(
            Answer(
                explainer.outcomes[chosen],
                predictions[chosen],
                _interval(target, own, interval),
                explainer.baselines[chosen],
                sorted(reasons, key=lambda reason: -abs(reason.contribution)),
            )
        )
    return answers
