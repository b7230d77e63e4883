"""Amounts and scores in words: with the target's name, its unit, and what guessing would get."""

import re

from nudgenet.insight.outcomes import Outcome
from nudgenet.parsing.units import CLOCK_UNITS, CURRENCY, POINTS, SCALED
from nudgenet.playground.messages import Answer
from nudgenet.targets import Scores, Target


def with_unit(text: str, target: Target, unit: str) -> str:
    """`text` is one of the target's amounts, or a change in it."""
    # Per cents and times of day are read as other numbers than those that were written.
    if target.is_probability or unit in ("", "%", SCALED, *CLOCK_UNITS):
        return text
    if re.fullmatch(CURRENCY, unit) and not unit.isalpha():
        digits = text.lstrip("+-")
        return text.removesuffix(digits) + unit + digits
    return f"{text}%" if unit == POINTS else f"{text} {unit}"


def amount(value: float, target: Target, unit: str) -> str:
    return with_unit(Outcome(target.name, target).amount(value), target, unit)


def score(target: Target, unit: str, scores: Scores, baseline: Scores) -> Answer | None:
    if not scores:
        return None
    if target.labels:
        measure, guess = f"accuracy on {target.name}", "the commonest"
        figures = [f"{own['accuracy']:.1%}" for own in (scores, baseline)]
    else:
        measure, guess = f"mean error in {target.name}", "the average"
        size = Outcome(target.name, target).size
        figures = [with_unit(size(own["mae"]), target, unit) for own in (scores, baseline)]
    return {"figure": figures[0], "measure": measure, "guess": guess, "baseline": figures[1]}
