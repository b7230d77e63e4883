"""A number to predict, with an interval round it."""

import math
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from nudgenet.engine import LOSSES, Head
from nudgenet.errors import NudgeError
from nudgenet.features.inference import LARGEST
from nudgenet.io.columns import ColumnFormat
from nudgenet.parsing.cells import Cells
from nudgenet.phrasing import readable
from nudgenet.settings import Settings
from nudgenet.targets.base import Target
from nudgenet.targets.metrics import RegressionTally, Tally

_DEFAULT_DELTA = 0.25  # In robust standard deviations of the target.
_SKEWED = 1.0
_N_ERROR_RATIOS = 1001


def out_of_reach(name: str, actual: np.ndarray) -> NudgeError:
    return NudgeError(
        f"{name!r} now runs from {actual.min():g} to {actual.max():g}, which the model "
        "in start_from cannot predict.",
        "Train a new model.",
        column=name,
    )


class NumberTarget(Target, frozen=True, tag="number"):
    """Beside its value, a second output learns its spread: the likely size of a row's error."""

    loss: str
    delta: float  # In the target's units.
    center: float
    scale: float
    average: float
    never_negative: bool
    # Quantiles, from 0 to 1, of held-out errors divided by their spreads.
    error_ratios: tuple[float, ...] = ()
    n_calibration_rows: int = 0
    predicts_spread: bool = True

    kind = "number"
    is_probability = False

    @classmethod
    def fit(
        cls, name: str, format: ColumnFormat, cells: Cells, weights: np.ndarray, settings: Settings
    ) -> Self:
        values, delta = np.asarray(cells, np.float64), settings.for_target("delta", name)
        loss = settings.for_target("loss", name) or ("huber" if delta else None)
        if (largest := np.abs(values).max()) > LARGEST:
            raise NudgeError(f"The target {name!r} holds {largest:g}, too large to learn.")
        average = float(np.average(values, weights=weights))
        deviation = float(np.average((values - average) ** 2, weights=weights)) ** 0.5
        median = float(np.median(values))
        distances = np.abs(values - median)[values != median]
        robust = (
            1.4826 * float(np.median(distances)) if distances.size else abs(median) * 1e-6 or 1.0
        )
        never_negative = bool(values.min() >= 0)

        center, scale = median, robust
        if loss not in ("mae", "huber") and deviation:
            center, scale = average, deviation
            skew = np.average(((values - average) / deviation) ** 3, weights=weights)
            if loss is None and never_negative and skew > _SKEWED:
                loss, center, scale = "poisson", 0.0, average
        delta = float(delta or _DEFAULT_DELTA * robust)
        return cls(name, format, loss or "mse", delta, center, scale, average, never_negative)

    def refit(self, actual: np.ndarray, weights: np.ndarray) -> Self:
        never_negative = self.never_negative and bool(actual.min() >= 0)
        if LOSSES[self.loss].domain[0] == 0 and not never_negative:
            raise out_of_reach(self.name, actual)
        return replace(
            self,
            average=float(np.average(actual, weights=weights)),
            never_negative=never_negative,
            error_ratios=(),
            n_calibration_rows=0,
        )

    def fit_calibration(self, outputs: np.ndarray, actual: np.ndarray, weights: np.ndarray) -> Self:
        ratios = np.abs(self.decode(outputs) - actual) / self.spread(outputs)
        order = np.argsort(ratios)
        below = np.cumsum(weights[order], dtype=np.float64) - weights[order]
        levels = np.linspace(0, below[-1], min(_N_ERROR_RATIOS, len(ratios)))
        quantiles = np.interp(levels, below, ratios[order])
        return replace(self, error_ratios=tuple(quantiles.tolist()), n_calibration_rows=len(ratios))

    def for_plain_network(self) -> Self:
        return replace(self, predicts_spread=False)

    @property
    def options(self) -> dict[str, Any]:
        return {"kinds": self.kind, "loss": self.loss, "delta": self.delta}

    @property
    def is_sound(self) -> bool:
        has_ratios = bool(self.error_ratios) or self.n_calibration_rows == 0
        is_known = self.loss in LOSSES and LOSSES[self.loss].predicts == "number"
        return has_ratios and self.scale > 0 and is_known

    @property
    def scaling(self) -> tuple[float, float]:
        return self.center, self.scale

    def heads(self, index: int) -> list[Head]:
        value = Head(self.loss, index, delta=self.delta / self.scale)
        return [value, Head("spread", index)] if self.predicts_spread else [value]

    def _floored(self, values: Any) -> Any:
        return np.maximum(values, 0) if self.never_negative else values

    def decode(self, outputs: Any) -> Any:
        return self._floored(outputs[:, 0].astype(np.float64) * self.scale + self.center)

    def spread(self, outputs: Any) -> Any:
        """In the target's units."""
        if not self.predicts_spread:
            return np.full(len(outputs), self.scale)
        return outputs[:, 1].astype(np.float64) * self.scale

    def error_ratio(self, interval: float) -> float:
        """The conformal quantile: how many spreads either side cover this share of new rows."""
        n_rows = self.n_calibration_rows
        if interval * (n_rows + 1) > n_rows:
            raise NudgeError(
                f"{self.name!r} was checked on {n_rows:,} held-out rows, too few for an interval "
                f"of {interval:g}.",
                "Ask for a lower one, or train on more rows.",
                column=self.name,
            )
        level = (np.ceil(interval * (n_rows + 1)) - 1) / max(n_rows - 1, 1)
        return float(np.interp(level, np.linspace(0, 1, len(self.error_ratios)), self.error_ratios))

    @property
    def has_intervals(self) -> bool:
        return True

    def columns(self, outputs: Any, interval: float | None) -> dict[str, Any]:
        predicted = self.decode(outputs)
        columns = {f"predicted_{self.name}": predicted}
        if interval is not None:
            margin = self.error_ratio(interval) * self.spread(outputs)
            columns[f"low_{self.name}"] = self._floored(predicted - margin)
            columns[f"high_{self.name}"] = predicted + margin
        return columns

    @property
    def guess(self) -> float:
        return self.average

    def tally(self, condensed: np.ndarray, weights: np.ndarray) -> Tally:
        return RegressionTally.of(condensed, weights, self.delta)

    def describe(self) -> str:
        delta = f" with delta {readable(self.delta)}" if self.loss == "huber" else ""
        return f"average {readable(self.average)}, {self.loss} loss{delta}"

    def format_amount(self, value: float) -> str:
        decimals = max(0, 2 - math.floor(math.log10(self.scale)))
        return f"{value:z,.{decimals}f}" if decimals < 10 else readable(value)
