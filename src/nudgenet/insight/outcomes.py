"""The numbers that can be explained: a target's value, or the probability of one of its classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.model.model import Model
from nudgenet.parsing.cells import Label
from nudgenet.phrasing import may_be_year
from nudgenet.targets import Target, output_slices

_SURE = 0.001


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
        text = self.target.format_amount(value)
        has_years = not self.target.is_probability and may_be_year(self.target.guess)
        return text.replace(",", "") if has_years and abs(value) < 10_000 else text

    def headline(self, value: float) -> str:
        """An amount that stands alone. No chance is shown as a certainty."""
        if self.target.is_probability and not _SURE <= value <= 1 - _SURE:
            return f"under {_SURE:.1%}" if value < _SURE else f"over {1 - _SURE:.1%}"
        return self.amount(value)

    @property
    def resolution(self) -> float | None:
        """The value of the last digit that `amount` shows. Tiny amounts have no fixed decimals."""
        units = (10.0**-decimals for decimals in range(10))
        return next((unit for unit in units if self.amount(0.4 * unit) == self.amount(0)), None)

    def size(self, difference: float) -> str:
        return self.target.format_amount(abs(difference)).replace("%", " points")

    def change(self, value: float) -> str:
        size = self.size(value)
        return size if size == self.size(0) else ("-" if value < 0 else "+") + size


class Outcomes(list[Outcome]):
    """A model's outcomes, target by target."""

    def __init__(self, model: Model) -> None:
        super().__init__(
            Outcome(name, target, label)
            for target in model.targets
            for name, label in target.outcomes.items()
        )
        self._model, self._slices = model, output_slices(model.targets)

    def of(self, target: Target) -> list[Outcome]:
        return [outcome for outcome in self if outcome.target is target]

    def indices_of(self, target: Target) -> list[int]:
        return [index for index, outcome in enumerate(self) if outcome.target is target]

    def from_outputs(self, outputs: Sequence[np.ndarray]) -> np.ndarray:
        """Each target's outputs, to (n_rows, n_outcomes)."""
        pairs = zip(self._model.targets, outputs, strict=True)
        return np.hstack([target.outcome_values(own) for target, own in pairs])

    def from_average(self, average: np.ndarray) -> np.ndarray:
        """The members' average outputs, to (n_rows, n_outcomes)."""
        pairs = zip(self._model.targets, self._slices, strict=True)
        return self.from_outputs([target.calibrate(average[:, own]) for target, own in pairs])

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self.from_outputs(self._model.outputs(inputs))
