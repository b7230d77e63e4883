"""One row's predictions with their reasons, largest first: what a person is shown."""

from dataclasses import dataclass
from typing import Any

from nudgenet.errors import NudgeError
from nudgenet.insight.explain import Explainer
from nudgenet.insight.outcomes import Outcome
from nudgenet.insight.rows import Rows, written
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

    def main_reasons(self, count: int = 12) -> list[Reason]:
        """At most `count`, the last standing for all the rest, so that they still add up."""
        if len(self.reasons) <= count:
            return self.reasons
        rest = self.reasons[count - 1 :]
        total = sum(reason.contribution for reason in rest)
        return [*self.reasons[: count - 1], Reason(count_of(len(rest), "other column"), "", total)]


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
    rows: Rows, index: int, explainer: Explainer, interval: float | None = None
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
            Reason(part, ", ".join(written(values[name]) for name in columns), contribution)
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
