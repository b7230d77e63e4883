"""One row's predictions with their reasons, largest first: what a person is shown."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nudgenet.errors import NudgeError
from nudgenet.insight.explain import Explainer
from nudgenet.insight.outcomes import Outcome
from nudgenet.insight.rows import GAP, Rows, written
from nudgenet.insight.words import ABSENT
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
    words: dict[str, dict[str, float]]  # By text column: its contribution, word by word.
    decision: str = ""  # With costs: the class that is predicted, and why, as a sentence.

    def main_reasons(self, count: int = 12, noun: str = "column") -> list[Reason]:
        """At most `count`, the last standing for all the rest. They add up as they are printed."""
        return self._rounded(_first(self.reasons, count, noun), self.baseline, self.prediction)

    def main_words(self, reason: Reason, count: int = 6) -> list[Reason]:
        """For one of the main reasons: any words that it comes from. They add up to it too."""
        words = dict(self.words.get(reason.column, {}))
        absent = words.pop(ABSENT, 0.0)
        if not words:
            return []
        shown = _first([Reason(f"“{word}”", "", own) for word, own in words.items()], count, "word")
        shown.append(Reason("usual words that it lacks", "", absent))
        return self._rounded(shown, 0, reason.contribution)

    def _rounded(self, shown: list[Reason], start: float, end: float) -> list[Reason]:
        if (unit := self.outcome.resolution) is None:
            return shown
        sizes = np.array([reason.contribution for reason in shown]) / unit
        rounded = (unit * _round_to_total(sizes, round(end / unit) - round(start / unit))).tolist()
        return [replace(own, contribution=size) for own, size in zip(shown, rounded, strict=True)]


def _first(reasons: list[Reason], count: int, noun: str) -> list[Reason]:
    if len(reasons) <= count:
        return reasons
    rest = reasons[count - 1 :]
    total = sum(reason.contribution for reason in rest)
    return [*reasons[: count - 1], Reason(count_of(len(rest), f"other {noun}"), "", total)]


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


def _decision(target: Target, outputs: np.ndarray) -> str:
    """Costs can choose a class whose chance alone would suggest another."""
    if not getattr(target, "costs", ()):
        return ""
    label = target.labels[int(target.choose(target.decode(outputs))[0])]
    return f"Given what each mistake costs, the best call is that {target.name} is {label}."


def answers_for(
    rows: Rows, index: int, explainer: Explainer, interval: float | None = None, *, gap: str = GAP
) -> list[Answer]:
    """An answer for each target. Among three classes or more, it is for the predicted one."""
    if interval is not None:
        require("interval", interval, INTERVAL)
    inputs, values = rows.inputs.take(slice(index, index + 1)), rows.values(index)
    outputs, contributions = rows.model.outputs(inputs), explainer.contributions(inputs)
    words = explainer.words(inputs, contributions)
    predictions = explainer.outcomes.from_outputs(outputs)[0].tolist()
    answers = []
    for target, own in zip(rows.model.targets, outputs, strict=True):
        indices = explainer.outcomes.indices_of(target)
        chosen = indices[int(target.choose(target.decode(own))[0]) if len(indices) > 1 else 0]
        reasons = [
            Reason(part, ", ".join(written(values[name], gap) for name in columns), contribution)
            for (part, columns), contribution in zip(
                explainer.mixer.parts.items(), contributions[0, :, chosen].tolist(), strict=True
            )
        ]
        answers.append(
            Answer(
                explainer.outcomes[chosen],
                predictions[chosen],
                _interval(target, own, interval),
                explainer.baselines[chosen],
                sorted(reasons, key=lambda reason: -abs(reason.contribution)),
                {part: own for part, [own] in words[chosen].items()},
                _decision(target, own),
            )
        )
    return answers
