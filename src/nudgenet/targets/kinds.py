"""The kinds of target: how cells become what the engine learns, and its outputs become answers."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, TypeAlias

import numpy as np
from msgspec import Struct, field

from nudgenet.engine import Head
from nudgenet.errors import NudgeError, warn
from nudgenet.io.columns import ColumnFormat, read_as
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Cells, Label, as_categorical
from nudgenet.parsing.matching import UNKNOWN, Matcher
from nudgenet.phrasing import count_of, readable

MAX_CLASSES = 2000


class _Target(Struct, frozen=True, dict=True, tag_field="kind"):
    """Every kind has these, and:

    heads(index), the engine's heads for it;
    actual(cells), its true values as floats (a class by its index), with NaN where unknown;
    scaled(actual), those values as the engine learns them;
    predicted(outputs), its own outputs as a value per row, or a probability per row and class;
    columns(outputs, interval), the named results;
    describe(), a few words on how it was read.
    """

    name: str
    format: ColumnFormat = field(name="spelling")

    kind: ClassVar[str]
    form: ClassVar[str] = "numbers"

    def read(self, table: Table) -> Cells:
        return read_as(table, self.name, self.form, self.format)

    def actual(self, cells: Cells) -> np.ndarray:
        values = np.asarray(cells, np.float64)
        return np.where(np.isfinite(values), values, np.nan)

    def scaled(self, actual: np.ndarray) -> np.ndarray:
        return actual


class NumberTarget(_Target, frozen=True, tag="number"):
    """The engine learns (value - center) / scale, and beside it the likely size of its error."""

    loss: str
    delta: float  # In the target's units.
    center: float
    scale: float
    average: float
    never_negative: bool
    # Quantiles, from 0 to 1, of held-out errors divided by their predicted size.
    error_ratios: tuple[float, ...] = ()
    n_calibration_rows: int = 0
    predicts_spread: bool = True

    kind = "number"

    def heads(self, index: int) -> list[Head]:
        value = Head(self.loss, index, delta=self.delta / self.scale)
        return [value, Head("spread", index)] if self.predicts_spread else [value]

    def scaled(self, actual: np.ndarray) -> np.ndarray:
        return (actual - self.center) / self.scale

    def describe(self) -> str:
        delta = f" with delta {readable(self.delta)}" if self.loss == "huber" else ""
        return f"average {readable(self.average)}, {self.loss} loss{delta}"

    def _floored(self, values: np.ndarray) -> np.ndarray:
        return np.maximum(values, 0) if self.never_negative else values

    def predicted(self, outputs: np.ndarray) -> np.ndarray:
        return self._floored(outputs[:, 0].astype(np.float64) * self.scale + self.center)

    def spread(self, outputs: np.ndarray) -> np.ndarray:
        """The likely size of each row's error, in the target's units."""
        if not self.predicts_spread:
            return np.full(len(outputs), self.scale)
        return outputs[:, 1].astype(np.float64) * self.scale

    def error_ratio(self, interval: float) -> float:
        """The conformal quantile: how many spreads either side cover this share of new rows."""
        n_rows = self.n_calibration_rows
        if interval * (n_rows + 1) > n_rows:
            raise NudgeError(
                f"{self.name!r} was checked on {n_rows:,} held-out rows, too few for an interval "
                f"of {interval:g}. Ask for a lower one, or train on more rows."
            )
        level = (np.ceil(interval * (n_rows + 1)) - 1) / max(n_rows - 1, 1)
        return float(np.interp(level, np.linspace(0, 1, len(self.error_ratios)), self.error_ratios))

    def columns(self, outputs: np.ndarray, interval: float | None) -> dict[str, np.ndarray]:
        predicted = self.predicted(outputs)
        columns = {f"predicted_{self.name}": predicted}
        if interval is not None:
            margin = self.error_ratio(interval) * self.spread(outputs)
            columns[f"low_{self.name}"] = self._floored(predicted - margin)
            columns[f"high_{self.name}"] = predicted + margin
        return columns


class ProbabilityTarget(_Target, frozen=True, tag="probability"):
    average: float

    kind = "probability"

    def heads(self, index: int) -> list[Head]:
        return [Head("logistic", index)]

    def describe(self) -> str:
        return f"average {self.average:.3f}"

    def predicted(self, outputs: np.ndarray) -> np.ndarray:
        return np.minimum(outputs[:, 0].astype(np.float64), 1)

    def columns(self, outputs: np.ndarray, interval: float | None) -> dict[str, np.ndarray]:
        return {f"predicted_{self.name}": self.predicted(outputs)}


class ClassTarget(_Target, frozen=True, tag="class"):
    """Two classes share one output: the probability of the second."""

    classes: tuple[Label, ...]
    shares: tuple[float, ...]

    kind = "class"
    form = "words"

    def heads(self, index: int) -> list[Head]:
        if len(self.classes) == 2:
            return [Head("logistic", index)]
        return [Head("softmax", index, len(self.classes))]

    def describe(self) -> str:
        if len(self.classes) > 4:
            return f"{len(self.classes):,} classes"
        shares = zip(self.classes, self.shares, strict=True)
        return ", ".join(f"{label} {share:.0%}" for label, share in shares)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.classes)

    @cached_property
    def _labels(self) -> np.ndarray:
        return np.array(self.classes)

    def index_of(self, labels: Sequence[Label]) -> list[int]:
        """Each label's class, or the number of classes for a label that training never saw."""
        found = map(self._matcher.index_of, labels)
        return [len(self.classes) if index == UNKNOWN else index for index in found]

    def actual(self, cells: Cells) -> np.ndarray:
        words = as_categorical(cells)
        return words.per_row(self.index_of(words.values), np.nan, np.float64)

    def read(self, table: Table) -> Cells:
        words = as_categorical(super().read(table))
        counts = words.counts() * np.equal(self.index_of(words.values), len(self.classes))
        if counts.any():
            warn(
                f"{count_of(counts.sum(), 'row')} had a {self.name!r} that training never saw, "
                f"such as {words.values[counts.argmax()]!r}. The model cannot get those right.",
                cause="unseen class",
                column=self.name,
                counts_rows=True,
            )
        return words

    def predicted(self, outputs: np.ndarray) -> np.ndarray:
        probabilities = outputs.astype(np.float64)
        if len(self.classes) == 2:
            second = np.minimum(probabilities, 1)
            return np.hstack([1 - second, second])
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def columns(self, outputs: np.ndarray, interval: float | None) -> dict[str, np.ndarray]:
        probabilities = self.predicted(outputs)
        columns = {f"predicted_{self.name}": self._labels[probabilities.argmax(axis=1)]}
        for label, column in zip(self.classes, probabilities.T, strict=True):
            columns[f"probability_{self.name}_{label}"] = column
        return columns


Target: TypeAlias = NumberTarget | ProbabilityTarget | ClassTarget


def heads_of(targets: Sequence[Target]) -> tuple[Head, ...]:
    return tuple(head for index, target in enumerate(targets) for head in target.heads(index))


def output_slices(targets: Sequence[Target]) -> list[slice]:
    """Which of the last layer's outputs belong to each target."""
    ends = np.cumsum([sum(head.width for head in target.heads(0)) for target in targets]).tolist()
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
