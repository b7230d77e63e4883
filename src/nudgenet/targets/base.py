"""What every kind of target can do. Code outside this package needs to know no more."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from msgspec import Struct, field

from nudgenet.engine import Head
from nudgenet.errors import NudgeError
from nudgenet.io.columns import ColumnFormat, read_as
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Cells, Label
from nudgenet.settings import Settings
from nudgenet.targets.metrics import RegressionTally, Scores, Tally
from nudgenet.targets.significance import CLEARLY, paired_gain


class Target(Struct, frozen=True, dict=True, tag_field="kind"):
    """A column to predict. The defaults here suit a target with one value in each row.

    actual: its true values as floats, in its own units or as a class's index. NaN is unknown.
    outputs: what the engine predicts for it, (n_rows, n_outputs)
    predicted: a value for each row, or a probability for each row and class
    """

    name: str
    format: ColumnFormat = field(name="spelling")

    kind: ClassVar[str]
    form: ClassVar[str] = "numbers"  # What its text is read as.
    is_probability: ClassVar[bool] = True  # Whether what it predicts lies from 0 to 1.

    # Fitting.

    @classmethod
    def fit(
        cls, name: str, format: ColumnFormat, cells: Cells, weights: np.ndarray, settings: Settings
    ) -> Self:
        """From the rows where it is known."""
        raise NotImplementedError

    def refit(self, actual: np.ndarray, weights: np.ndarray) -> Self:
        """For a warm start: the same encoding, with the average of these known rows."""
        raise NotImplementedError

    def fit_calibration(self, outputs: np.ndarray, actual: np.ndarray, weights: np.ndarray) -> Self:
        """From held-out rows."""
        return self

    def with_costs(self, costs: Mapping[Any, float] | None) -> Self:
        """With what missing each class costs, if the option of that name names any of its own."""
        return self

    def for_plain_network(self) -> Self:
        """With no output but those that predict it."""
        return self

    @property
    def options(self) -> dict[str, Any]:
        """The options of training that it fixes, with their values."""
        return {"kinds": self.kind}

    @property
    def is_sound(self) -> bool:
        """Whether its fields agree, as those of a damaged file may not."""
        return True

    # From a table to the engine.

    @property
    def labels(self) -> Sequence[Label]:
        """Its classes, if it has any."""
        return ()

    def read(self, table: Table) -> Cells:
        return read_as(table, self.name, self.form, self.format)

    def actual(self, cells: Cells) -> np.ndarray:
        values = np.asarray(cells, np.float64)
        return np.where(np.isfinite(values), values, np.nan)

    def learnable(self, actual: np.ndarray) -> np.ndarray:
        """With NaN too for any value that it has no output for."""
        return actual

    def class_weights(self, actual: np.ndarray, class_weight: Any) -> np.ndarray | float:
        """How much each of these known rows counts, under the option of that name."""
        return 1.0

    @property
    def scaling(self) -> tuple[float, float]:
        """The center and scale: the engine learns (actual - center) / scale."""
        return 0.0, 1.0

    def encode(self, actual: np.ndarray) -> np.ndarray:
        center, scale = self.scaling
        return (actual - center) / scale

    def heads(self, index: int) -> list[Head]:
        """Its outputs and their losses, as target number `index` of a network."""
        raise NotImplementedError

    # From the engine to answers. These run on ONNX tensors too.

    def calibrate(self, outputs: Any) -> Any:
        """The members' average outputs, corrected as held-out rows showed."""
        return outputs

    def decode(self, outputs: Any) -> Any:
        raise NotImplementedError

    def choose(self, probabilities: Any) -> Any:
        """For a target with classes: the index of each row's predicted class."""
        raise NotImplementedError

    @property
    def has_intervals(self) -> bool:
        return False

    def columns(self, outputs: Any, interval: float | None) -> dict[str, Any]:
        """The named results of `predict`."""
        return {f"predicted_{self.name}": self.decode(outputs)}

    def ranking_column(self, label: str) -> str:
        """The one of those to rank by. `label` is empty, or what follows `=` in `by`."""
        if label:
            raise NudgeError(f"{self.name!r} has no classes.", f"Set by to {self.name!r} alone.")
        return f"predicted_{self.name}"

    # Straight lines. They act on its first output's logit.

    @property
    def is_multiplicative(self) -> bool:
        """Whether a step in the logit multiplies the prediction."""
        return False

    def takes_lines(self, actual: np.ndarray) -> bool:
        """Whether `linearised` is exact enough for a number's line to be carried on by it."""
        return False

    def linearised(self, actual: np.ndarray) -> tuple[np.ndarray, float]:
        """Known values on the logit's scale, roughly, and what one step there is in their units."""
        variance = max(actual.mean() * (1 - actual.mean()), 1e-6)
        return actual / variance, variance

    def shifted(self, first_output: np.ndarray, shift: np.ndarray) -> np.ndarray:
        """What adding to the logit would make of it."""
        odds = first_output * np.exp(shift.clip(-30, 30))
        return odds / (odds + 1 - first_output)

    def on_other_scale(self, actual: np.ndarray) -> Self | None:
        """Learned by its logarithm, or not, whichever it now is not. None if it has no other."""
        return None

    def for_relative_errors(self) -> Self:
        """With a loss that gives small values their due, if it is multiplicative."""
        return self

    def squared_shifts(self, outputs: np.ndarray, moved: np.ndarray) -> np.ndarray:
        """For a target with intervals: how far predictions moved, in usual squared errors."""
        raise NotImplementedError

    def error_ratios_of(
        self, outputs: np.ndarray, actual: np.ndarray, interval: float
    ) -> tuple[np.ndarray, float] | None:
        """These rows' errors over their spreads, and the ratio that sizes this interval, if any."""
        return None

    # Scoring.

    @property
    def guess(self) -> Any:
        """The prediction of a model that knows only the training average."""
        raise NotImplementedError

    def guesses(self, n_rows: int) -> np.ndarray:
        return np.full((n_rows, *np.shape(self.guess)), self.guess)

    def condense(self, predicted: np.ndarray, actual: np.ndarray) -> np.ndarray:
        """The few numbers of each row that `tally` needs, however many classes there are."""
        return np.array([actual, predicted])

    def tally(self, condensed: np.ndarray, weights: np.ndarray) -> Tally:
        """Of rows whose actual value is known. Tallies of several batches add up."""
        return RegressionTally.of(condensed, weights, delta=1.0)

    def score(
        self, predicted: np.ndarray, actual: np.ndarray, weights: np.ndarray | None = None
    ) -> Scores:
        """Of the rows whose actual value is known. With none, there are no scores."""
        weights = np.ones(len(actual)) if weights is None else weights.astype(np.float64)
        if not (known := ~np.isnan(actual) & (weights > 0)).any():
            return {}
        return self.tally(self.condense(predicted[known], actual[known]), weights[known]).scores()

    def row_errors(self, predicted: np.ndarray, actual: np.ndarray) -> np.ndarray:
        """How wrong each row is, or NaN where that is unknown."""
        return np.abs(predicted - actual)

    def beats_guessing(
        self, predicted: np.ndarray, actual: np.ndarray, weights: np.ndarray
    ) -> bool:
        """Whether these known rows show it to be clearly better than the best constant."""
        # Squared errors hide a gain on a skewed target, and absolute ones on a mostly zero one.
        median = np.quantile(actual, 0.5, weights=weights, method="inverted_cdf")
        constants = {1: median, 2: np.average(actual, weights=weights)}
        return any(
            paired_gain(*(weights * np.abs(each - actual) ** power for each in (predicted, guess)))
            > CLEARLY
            for power, guess in constants.items()
        )

    def warn_of_missed_class(self, scores: Scores, n_rows: int) -> None:
        """If these held-out scores show that a rare class is almost never predicted."""

    # Describing.

    def describe(self) -> str:
        """A few words on how it was read."""
        raise NotImplementedError

    def format_amount(self, value: float) -> str:
        """A prediction, to a precision at which a column of them lines up."""
        return f"{value:.1%}"

    @property
    def outcomes(self) -> dict[str, Label | None]:
        """The predicted numbers worth explaining, by name, each with its class if it has one."""
        return {self.name: None}

    def outcome_values(self, outputs: np.ndarray) -> np.ndarray:
        """(n_rows, n_outcomes)"""
        return self.decode(outputs)[:, None]


def heads_of(targets: Sequence[Target]) -> tuple[Head, ...]:
    return tuple(head for index, target in enumerate(targets) for head in target.heads(index))


def output_slices(targets: Sequence[Target]) -> list[slice]:
    """Which of a network's outputs belong to each target."""
    ends = np.cumsum([sum(head.width for head in target.heads(0)) for target in targets]).tolist()
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def by_target(targets: Sequence[Target], outputs: Any) -> Iterator[tuple[Target, Any]]:
    """Each target, with its own columns of a network's outputs."""
    return zip(targets, (outputs[:, own] for own in output_slices(targets)), strict=True)
