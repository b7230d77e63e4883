"""A share or a chance to predict, from 0 to 1."""

from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from nudgenet.engine import Head
from nudgenet.errors import NudgeError
from nudgenet.io.columns import ColumnFormat
from nudgenet.parsing.cells import Cells
from nudgenet.settings import Settings
from nudgenet.targets.base import Target
from nudgenet.targets.number import out_of_reach


class ProbabilityTarget(Target, frozen=True, tag="probability"):
    average: float

    kind = "probability"

    @classmethod
    def fit(
        cls, name: str, format: ColumnFormat, cells: Cells, weights: np.ndarray, settings: Settings
    ) -> Self:
        values = np.asarray(cells, np.float64)
        if values.min() < 0 or values.max() > 1:
            raise NudgeError(
                f"The target {name!r} runs from {values.min():g} to {values.max():g}, but a "
                "probability lies between 0 and 1.",
                "Write 90% or 0.9, or make its kind 'number'.",
                options={"kinds": {name: "number"}},
                column=name,
            )
        return cls(name, format, float(np.average(values, weights=weights)))

    def refit(self, actual: np.ndarray, weights: np.ndarray) -> Self:
        if actual.min() < 0 or actual.max() > 1:
            raise out_of_reach(self.name, actual)
        return replace(self, average=float(np.average(actual, weights=weights)))

    def heads(self, index: int) -> list[Head]:
        return [Head("logistic", index)]

    def decode(self, outputs: Any) -> Any:
        return np.minimum(outputs[:, 0].astype(np.float64), 1)

    @property
    def guess(self) -> float:
        return self.average

    def describe(self) -> str:
        return f"average {self.average:.3f}"
