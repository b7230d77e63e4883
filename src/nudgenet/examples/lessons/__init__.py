"""A short course. Every number in it is computed by the engine, when the lesson is asked for."""

import inspect
from collections.abc import Callable

from nudgenet.errors import NudgeError
from nudgenet.examples.lessons import generalising, judging, learning, predicting
from nudgenet.examples.lessons.records import Lesson
from nudgenet.phrasing import did_you_mean

# A lesson's docstring is its line in the contents, and its parameters are what a learner may set.
LESSONS: dict[str, Callable[..., Lesson]] = {
    "weight": predicting.one_weight,
    "layer": predicting.many_weights,
    "activation": predicting.activations,
    "loss": judging.loss,
    "outlier": judging.outlier,
    "descent": learning.descent,
    "backpropagation": learning.backpropagation,
    "overfitting": generalising.overfitting,
}
_LARGEST = 1e12


def numbers_of(name: str) -> list[str]:
    """Which of input, weight, target and rate a learner may set."""
    return list(inspect.signature(LESSONS[name]).parameters)


def lesson(name: str, **numbers: float) -> Lesson:
    """Work through a lesson, with any numbers of your own."""
    if name not in LESSONS:
        hint = did_you_mean(name, LESSONS) or f" The lessons are: {', '.join(LESSONS)}."
        raise NudgeError(f"There is no lesson {name!r}.{hint}")
    for role, number in numbers.items():
        if role not in numbers_of(name):
            takes = ", ".join(numbers_of(name))
            raise NudgeError(f"The lesson {name!r} has no {role} to set. It takes: {takes}.")
        if not abs(number) <= _LARGEST:
            raise NudgeError(f"{role} must be from {-_LARGEST:g} to {_LARGEST:g}, not {number:g}.")
    return LESSONS[name](**numbers)
