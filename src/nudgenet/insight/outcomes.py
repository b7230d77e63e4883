"""The numbers that can be explained: a target's value, or the probability of one of its classes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.model.model import Model
from nudgenet.parsing.cells import Label
from nudgenet.phrasing import readable
from nudgenet.targets.kinds import ClassTarget, NumberTarget, Target


class Outcome(NamedTuple):
    """`name` is the target's, or `target=class` where there are three classes or more."""

    name: str
    target: Target
    label: Label | None = None

    @property
    def title(self) -> str:
        return (
            self.name if self.label is None else f"chance that {self.target.name} is {self.label}"
        )

    def amount(self, value: float) -> str:
        """To a precision that suits the target, so that a column of amounts lines up."""
        if not isinstance(self.target, NumberTarget):
            return f"{value:.1%}"
        decimals = max(0, 2 - math.floor(math.log10(self.target.scale)))
        return f"{value:z,.{decimals}f}" if decimals < 10 else readable(value)

    def size(self, difference: float) -> str:
        return self.amount(abs(difference)).replace("%", " points")

    def change(self, value: float) -> str:
        size = self.size(value)
        return size if size == self.size(0) else ("-" if value < 0 else "+") + size


def _outcomes_of(target: Target) -> list[Outcome]:
    if not isinstance(target, ClassTarget):
        return [Outcome(target.name, target)]
    if len(target.classes) == 2:
        return [Outcome(target.name, target, target.classes[1])]
    return [Outcome(f"{target.name}={label}", target, label) for label in target.classes]


class Outcomes(list[Outcome]):
    """A model's outcomes, target by target."""

    def __init__(self, model: Model) -> None:
        super().__init__(outcome for target in model.targets for outcome in _outcomes_of(target))
        self._model = model

    def of(self, target: Target) -> list[Outcome]:
        return [outcome for outcome in self if outcome.target is target]

    def indices_of(self, target: Target) -> list[int]:
        return [index for index, outcome in enumerate(self) if outcome.target is target]

    def from_outputs(self, outputs: Sequence[np.ndarray]) -> np.ndarray:
        """Each target's outputs, to (n_rows, n_outcomes)."""
        pairs = zip(self._model.targets, outputs, strict=True)
        predicted = [target.predicted(own) for target, own in pairs]
        return np.column_stack([own[:, 1] if own.shape[1:] == (2,) else own for own in predicted])

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self.from_outputs(self._model.outputs(inputs))
