"""One of several classes to predict, with a probability for each."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from nudgenet.engine import Head
from nudgenet.errors import NudgeError, warn
from nudgenet.io.columns import ColumnFormat
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Cells, Label, as_categorical, key_of
from nudgenet.parsing.markers import TRUTHS, folded
from nudgenet.parsing.matching import UNKNOWN, Matcher
from nudgenet.phrasing import count_of, readable
from nudgenet.settings import Settings
from nudgenet.targets.base import Target
from nudgenet.targets.metrics import Classes, ClassTally, Scores, Tally, log_losses, of_actual_class
from nudgenet.targets.significance import CLEARLY, paired_gain, ranks_clearly
from nudgenet.targets.temperature import best_power, sharpened

MAX_CLASSES = 2000
_TAG_MARKS = "|;,+/& "
_MOST_RANKED = 20  # Classes whose ranking is tested.
# A class is missed if it is this rare, and less than this share of at least so many rows is found.
_RARE, _LEAST_RECALL, _FEWEST_MISSED = 0.25, 0.1, 10
_MOST_WATCHED = 10  # Among more classes, some are bound to be missed.


def _of_one_type(labels: list[Any]) -> list[Any]:
    """Predictions are one column, and a model file holds only plain values."""
    types = set(map(type, labels))
    if types in ({bool}, {str}) or (types <= {int, float} and max(map(abs, labels)) < 2**63):
        return np.array(labels).tolist() if len(types) > 1 else labels
    return [str(label) for label in labels]


def _key(label: Any, separator: str) -> str:
    """The text by which a class is matched."""
    if not separator:
        return key_of(label)
    return separator.join(sorted({tag.strip() for tag in key_of(label).split(separator)} - {""}))


def _tag_separator(labels: list[Any]) -> str:
    """The first mark round which the same tags occur in two orders."""
    for mark in _TAG_MARKS:
        joined = {key_of(label) for label in labels if isinstance(label, str) and mark in label}
        if len({_key(label, mark) for label in joined}) < len(joined):
            return mark
    return ""


class ClassTarget(Target, frozen=True, tag="class", omit_defaults=True):
    """Two classes share one output: the probability of the second."""

    classes: tuple[Label, ...]
    shares: tuple[float, ...]
    inverse_temperature: float = 1.0
    separator: str = ""  # Between the tags of a class that is a set of them, in any order.
    costs: tuple[float, ...] = ()  # Of missing each class. With none, the likeliest is predicted.

    kind = "class"
    form = "words"

    @classmethod
    def fit(
        cls, name: str, format: ColumnFormat, cells: Cells, weights: np.ndarray, settings: Settings
    ) -> Self:
        cells = as_categorical(cells)
        counts = cells.counts()
        present = [cells.values[index] for index in np.flatnonzero(counts)]
        separator = "" if settings.for_target("kinds", name) else _tag_separator(present)
        if separator:  # A set of tags keeps its commonest spelling.
            present = [cells.values[index] for index in np.argsort(-counts)[: len(present)]]
        by_key = {_key(label, separator): label for label in reversed(present)}
        labels = _of_one_type(list(by_key.values()))
        if len(labels) < 2:
            raise NudgeError(f"The target {name!r} has one class, {labels[0]!r}: nothing to learn.")
        if len(labels) > MAX_CLASSES:
            raise NudgeError(
                f"The target {name!r} has {len(labels):,} classes; the limit is {MAX_CLASSES:,}.",
                "If it holds numbers, set its kind to 'number'.",
                options={"kinds": {name: "number"}},
                column=name,
            )
        target = cls(name, format, tuple(sorted(labels)), (), separator=separator)
        totals = np.bincount(target.actual(cells).astype(int), weights, len(labels))
        target = replace(target, shares=tuple((totals / totals.sum()).tolist()))
        return target.with_costs(settings.costs)

    def _by_class(self, named: Mapping[Any, float]) -> np.ndarray:
        """A class that is not named gets 1. The last entry is for any that it lacks."""
        by_class = np.ones(len(self.classes) + 1)
        by_class[self.index_of(list(named))] = list(named.values())
        return by_class

    def with_costs(self, costs: Mapping[Any, float] | None) -> Self:
        if not costs or min(self.index_of(list(costs))) == len(self.classes):
            return self
        return replace(self, costs=tuple(self._by_class(costs)[:-1].tolist()))

    def refit(self, actual: np.ndarray, weights: np.ndarray) -> Self:
        seen = np.bincount(actual.astype(int), weights / weights.mean(), len(self.classes))
        totals = np.add(seen, self.shares)  # A class that these rows lack stays possible.
        return replace(self, shares=tuple((totals / totals.sum()).tolist()))

    def fit_calibration(self, outputs: np.ndarray, actual: np.ndarray, weights: np.ndarray) -> Self:
        return replace(self, inverse_temperature=best_power(self.decode(outputs), actual, weights))

    @property
    def is_sound(self) -> bool:
        fits = 2 <= len(self.classes) == len(self.shares) <= MAX_CLASSES
        fits = fits and len(self.costs) in (0, len(self.classes)) and min(self.costs, default=1) > 0
        return fits and 0 < self.inverse_temperature <= 10

    @property
    def labels(self) -> Sequence[Label]:
        return self.classes

    @property
    def _is_binary(self) -> bool:
        return len(self.classes) == 2

    @cached_property
    def _yes(self) -> int | None:
        """Of two classes, the one that says yes, true or 1, if just one does."""
        answers = [TRUTHS.get(folded(each)) for each in self.classes[:3]]
        return answers.index(True) if self._is_binary and answers.count(True) == 1 else None

    @property
    def positive(self) -> int:
        """Of two classes, the one that is looked for: the yes, or else the rarer."""
        return int(self.shares[1] <= self.shares[0]) if self._yes is None else self._yes

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(_key(label, self.separator) for label in self.classes)

    @cached_property
    def _label_array(self) -> np.ndarray:
        return np.array(self.classes)

    def index_of(self, labels: Sequence[Label]) -> list[int]:
        """Each label's class, or the number of classes for a label that training never saw."""
        found = (self._matcher.index_of(_key(label, self.separator)) for label in labels)
        return [len(self.classes) if index == UNKNOWN else index for index in found]

    def read(self, table: Table) -> Cells:
        cells = as_categorical(super().read(table))
        counts = cells.counts() * np.equal(self.index_of(cells.values), len(self.classes))
        if counts.any():
            warn(
                f"{count_of(counts.sum(), 'row')} had a {self.name!r} that training never saw, "
                f"such as {cells.values[counts.argmax()]!r}. The model cannot get those right.",
                cause="unseen class",
                column=self.name,
                counts_rows=True,
            )
        return cells

    def actual(self, cells: Cells) -> np.ndarray:
        cells = as_categorical(cells)
        return cells.per_row(self.index_of(cells.values), np.nan, np.float64)

    def learnable(self, actual: np.ndarray) -> np.ndarray:
        return np.where(actual < len(self.classes), actual, np.nan)

    def class_weights(self, actual: np.ndarray, class_weight: Any) -> np.ndarray:
        is_named = isinstance(class_weight, Mapping)
        by_class = self._by_class(class_weight) if is_named else 1 / np.array(self.shares)
        return by_class[actual.astype(int)]

    def heads(self, index: int) -> list[Head]:
        if self._is_binary:
            return [Head("logistic", index)]
        return [Head("softmax", index, len(self.classes))]

    def calibrate(self, outputs: Any) -> Any:
        if self.inverse_temperature == 1:
            return outputs
        probabilities = sharpened(self.decode(outputs), self.inverse_temperature)
        return probabilities[:, 1:2] if self._is_binary else probabilities

    def decode(self, outputs: Any) -> Any:
        probabilities = outputs.astype(np.float64)
        if self._is_binary:
            second = np.minimum(probabilities, 1)
            return np.hstack([1 - second, second])
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def choose(self, probabilities: Any) -> Any:
        """The cheapest: choosing a class saves its cost, as often as it comes true."""
        savings = probabilities * np.array(self.costs) if self.costs else probabilities
        return savings.argmax(axis=1)

    def _probability_column(self, index: int) -> str:
        return f"probability_{self.name}_{self.classes[index]}"

    def columns(self, outputs: Any, interval: float | None) -> dict[str, Any]:
        probabilities = self.decode(outputs)
        columns = {f"predicted_{self.name}": self._label_array[self.choose(probabilities)]}
        names = map(self._probability_column, range(len(self.classes)))
        return columns | dict(zip(names, probabilities.T, strict=True))

    def ranking_column(self, label: str) -> str:
        [index] = self.index_of([label])
        if not label and self._yes is not None:
            index = self._yes
        if index == len(self.classes):
            choices = ", ".join(f"'{self.name}={each}'" for each in self.classes[:10])
            raise NudgeError(f"Say which class is best, with by set to one of {choices}.")
        return self._probability_column(index)

    @property
    def guess(self) -> tuple[float, ...]:
        return self.shares

    def condense(self, predicted: np.ndarray, actual: np.ndarray) -> np.ndarray:
        odds = predicted[:, 1] / (predicted[:, 0] + 1e-300)
        return np.array([actual, self.choose(predicted), of_actual_class(predicted, actual), odds])

    def tally(self, condensed: np.ndarray, weights: np.ndarray) -> Tally:
        return ClassTally.of(condensed, weights, Classes(self.classes, self.costs, self.positive))

    def row_errors(self, predicted: np.ndarray, actual: np.ndarray) -> np.ndarray:
        """The probability that each row gave to wrong classes."""
        given = of_actual_class(predicted, np.nan_to_num(actual))
        return np.where(np.isnan(actual), np.nan, 1 - given)

    def beats_guessing(
        self, predicted: np.ndarray, actual: np.ndarray, weights: np.ndarray
    ) -> bool:
        totals = np.bincount(actual.astype(int), weights, len(self.classes))
        given = of_actual_class(predicted, actual), (totals / totals.sum())[actual.astype(int)]
        if paired_gain(*(log_losses(each, weights) for each in given)) > CLEARLY:
            return True
        # A rare class moves the log loss too little to show, even where it is ranked well.
        tested = [1] if self._is_binary else np.argsort(-totals)[:_MOST_RANKED].tolist()
        return any(ranks_clearly(predicted[:, own], actual == own, len(tested)) for own in tested)

    def warn_of_missed_class(self, scores: Scores, n_rows: int) -> None:
        if self.costs or len(self.classes) > _MOST_WATCHED:
            return
        by_class = zip(self.shares, self.classes, scores["recall"].values(), strict=True)
        for share, label, recall in sorted(by_class):
            if _FEWEST_MISSED / n_rows <= share < _RARE and recall < _LEAST_RECALL:
                cost = round(max(self.shares) / share)
                warn(
                    f"{label!r} is {share:.1%} of {self.name!r} and seldom the likeliest class, so "
                    f"it is almost never predicted: the model finds {recall:.0%} of its held-out "
                    "rows.",
                    f"Say what missing it costs, as in costs={ {label: cost}!r} or --costs "
                    f'"{label}={cost}". The probabilities hold either way.',
                    options={"costs": {label: cost}},
                    cause="missed class",
                    column=self.name,
                )
                return

    def describe(self) -> str:
        if len(self.classes) > 4:
            return f"{len(self.classes):,} classes" + ", with costs" * bool(self.costs)
        shares = zip(self.classes, self.shares, strict=True)
        described = ", ".join(f"{label} {share:.0%}" for label, share in shares)
        costs = ", ".join(map(readable, self.costs))
        return f"{described}; a miss costs {costs}" if costs else described

    @property
    def outcomes(self) -> dict[str, Label | None]:
        if self._is_binary:
            return {self.name: self.classes[1]}
        return {f"{self.name}={label}": label for label in self.classes}

    def outcome_values(self, outputs: np.ndarray) -> np.ndarray:
        return self.decode(outputs)[:, int(self._is_binary) :]
