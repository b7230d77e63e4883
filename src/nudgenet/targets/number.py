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
from nudgenet.settings import LOSS_OPTIONS, Settings
from nudgenet.targets.base import Target
from nudgenet.targets.limits import limits_of
from nudgenet.targets.loss_choice import asked_loss, is_for_amounts
from nudgenet.targets.loss_scores import beats_constant, with_own_scores
from nudgenet.targets.metrics import RegressionTally, Tally

_DEFAULT_DELTA = 0.25  # In robust standard deviations of the target.
_SKEWED = 1.0
_MANY_ZEROS = 0.2  # With more, a logarithm would describe little but which rows are zero.
NEGLIGIBLE_SPREAD = 1e-4  # Of the mean.
_FEWEST_TELLING = 20
_N_ERROR_RATIOS = 1001
_LEAST_OUTPUT = 1e-12  # The exponential link stops just below this, where no exposure leaves it.


def out_of_reach(name: str, actual: np.ndarray) -> NudgeError:
    return NudgeError(
        f"{name!r} now runs from {actual.min():g} to {actual.max():g}, which the model "
        "in start_from cannot predict.",
        "Train a new model.",
        column=name,
    )


class NumberTarget(Target, frozen=True, tag="number", omit_defaults=True):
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
    limits: tuple[float | None, float | None] = (None, None)  # That its values crowd against.
    quantile: float | None = None  # These two are set for their own losses alone.
    tweedie_power: float | None = None
    has_exposure: bool = False

    kind = "number"
    is_probability = False

    @classmethod
    def fit(
        cls, name: str, format: ColumnFormat, cells: Cells, weights: np.ndarray, settings: Settings
    ) -> Self:
        values, delta = np.asarray(cells, np.float64), settings.for_target("delta", name)
        loss, options = asked_loss(name, values, settings)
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
        if loss is None and never_negative and deviation:
            skew = np.average(((values - average) / deviation) ** 3, weights=weights)
            loss = "poisson" if skew > _SKEWED else None
        loss = loss or "mse"
        if is_for_amounts(loss):
            center, scale = 0.0, average
        elif loss == "quantile":
            [center] = (
                LOSSES[loss].best_constant(Head(loss, 0, **options), values, weights).tolist()
            )
        elif loss == "mse" and deviation:
            center, scale = average, deviation
        delta = float(delta or _DEFAULT_DELTA * robust)
        facts = delta, center, scale, average, never_negative
        if settings.exposure:  # A prediction that was held within limits would not be proportional.
            return cls(name, format, loss, *facts, has_exposure=True, **options)
        return cls(name, format, loss, *facts, limits=limits_of(values), **options)

    def refit(self, actual: np.ndarray, weights: np.ndarray) -> Self:
        never_negative = self.never_negative and bool(actual.min() >= 0)
        if LOSSES[self.loss].domain[0] == 0 and not never_negative:
            raise out_of_reach(self.name, actual)
        return replace(
            self,
            average=float(np.average(actual, weights=weights)),
            never_negative=never_negative,
            limits=self.limits if np.array_equal(self._limited(actual), actual) else (None, None),
            error_ratios=(),
            n_calibration_rows=0,
        )

    def fit_calibration(self, outputs: np.ndarray, actual: np.ndarray, weights: np.ndarray) -> Self:
        errors, spreads = np.abs(self.decode(outputs) - actual), self.spread(outputs)
        # Rows that are rightly certain, such as the zeros before a launch, have no telling ratio.
        is_telling = (spreads >= NEGLIGIBLE_SPREAD * spreads.mean()) | (
            errors >= NEGLIGIBLE_SPREAD * errors.mean()
        )
        is_telling |= is_telling.sum() < _FEWEST_TELLING
        ratios, weights = (errors / spreads)[is_telling], weights[is_telling]
        order = np.argsort(ratios)
        below = np.cumsum(weights[order], dtype=np.float64) - weights[order]
        levels = np.linspace(0, below[-1], min(_N_ERROR_RATIOS, len(ratios)))
        quantiles = np.interp(levels, below, ratios[order])
        return replace(self, error_ratios=tuple(quantiles.tolist()), n_calibration_rows=len(ratios))

    def for_plain_network(self) -> Self:
        return replace(self, predicts_spread=False)

    @property
    def options(self) -> dict[str, Any]:
        own = {option: getattr(self, option) for option in LOSS_OPTIONS}
        return {"kinds": self.kind, "loss": self.loss, **own}

    @property
    def is_sound(self) -> bool:
        has_ratios = bool(self.error_ratios) or self.n_calibration_rows == 0
        is_known = self.loss in LOSSES and LOSSES[self.loss].predicts == "number"
        return has_ratios and self.scale > 0 and is_known

    @property
    def scaling(self) -> tuple[float, float]:
        return self.center, self.scale

    @property
    def _head(self) -> Head:
        own = {"quantile": self.quantile, "power": self.tweedie_power}
        options: Any = {name: each for name, each in own.items() if each}
        return Head(self.loss, 0, delta=self.delta / self.scale, **options)

    def heads(self, index: int) -> list[Head]:
        value = self._head._replace(target=index)
        return [value, Head("spread", index)] if self.predicts_spread else [value]

    def _limited(self, values: Any) -> Any:
        low, high = self.limits
        if low is not None or self.never_negative:
            values = np.maximum(values, low or 0)
        return values if high is None else np.minimum(values, high)

    def decode(self, outputs: Any) -> Any:
        values = outputs[:, 0].astype(np.float64)
        if self.has_exposure:
            values = np.where(values < _LEAST_OUTPUT, 0, values)
        return self._limited(values * self.scale + self.center)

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
            columns[f"low_{self.name}"] = self._limited(predicted - margin)
            columns[f"high_{self.name}"] = self._limited(predicted + margin)
        return columns

    @property
    def is_multiplicative(self) -> bool:
        return is_for_amounts(self.loss)

    def takes_lines(self, actual: np.ndarray) -> bool:
        return not self.is_multiplicative or bool(np.mean(actual <= 0) <= _MANY_ZEROS)

    def linearised(self, actual: np.ndarray) -> tuple[np.ndarray, float]:
        if not (self.is_multiplicative and self.takes_lines(actual)):
            return self.encode(actual), self.scale
        logs = np.log(np.maximum(actual, actual[actual > 0].min() / 2))
        return logs, float(np.exp(logs.mean()))

    def shifted(self, first_output: np.ndarray, shift: np.ndarray) -> np.ndarray:
        if self.is_multiplicative:
            return first_output * np.exp(shift.clip(-30, 30))
        return first_output + shift

    def on_other_scale(self, actual: np.ndarray) -> Self | None:
        if self.is_multiplicative and self.takes_lines(actual):
            return replace(self, loss="mse", center=self.average, scale=float(actual.std()))
        if not self.is_multiplicative and actual.min() > 0:
            return replace(self, loss="poisson", center=0.0, scale=self.average)
        return None

    def for_relative_errors(self) -> Self:
        return replace(self, loss="gamma")

    def squared_shifts(self, outputs: np.ndarray, moved: np.ndarray) -> np.ndarray:
        shifts = (self.decode(moved) - self.decode(outputs)) / self.spread(outputs)
        return shifts**2 / (np.mean(np.square(self.error_ratios or 1)) + 1e-100)

    def error_ratios_of(
        self, outputs: np.ndarray, actual: np.ndarray, interval: float
    ) -> tuple[np.ndarray, float] | None:
        if not self.error_ratios:
            return None
        usual = float(np.quantile(self.error_ratios, interval)) + 1e-100
        return np.abs(self.decode(outputs) - actual) / self.spread(outputs), usual

    @property
    def guess(self) -> float:
        return self.center if self.quantile else self.average

    def tally(self, condensed: np.ndarray, weights: np.ndarray) -> Tally:
        usual, (actual, predicted) = RegressionTally.of(condensed, weights, self.delta), condensed
        return with_own_scores(usual, self._head, predicted, actual, weights)

    def beats_guessing(
        self, predicted: np.ndarray, actual: np.ndarray, weights: np.ndarray
    ) -> bool:
        answers = predicted, actual, weights
        if self.quantile:
            return beats_constant(self._head, *answers)
        return super().beats_guessing(*answers) or (
            self.is_multiplicative and beats_constant(self._head, *answers)
        )

    def describe(self) -> str:
        own = {
            "huber": f" with delta {readable(self.delta)}",
            "quantile": f" at {self.quantile}",
            "tweedie": f" with power {self.tweedie_power}",
        }
        return f"average {readable(self.average)}, {self.loss} loss{own.get(self.loss, '')}"

    def format_amount(self, value: float) -> str:
        decimals = max(0, 2 - math.floor(math.log10(self.scale)))
        return f"{value:z,.{decimals}f}" if decimals < 10 else readable(value)
