"""`explain`: how much each column adds to each prediction."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.errors import NudgeError
from nudgenet.insight.mixing import Groups, Mixer
from nudgenet.insight.outcomes import Outcomes
from nudgenet.insight.rows import background_of, read_rows
from nudgenet.insight.shapley import Background, Shapley, with_total
from nudgenet.insight.typical import calibration_weights
from nudgenet.insight.wide import WideExplainer
from nudgenet.insight.words import word_splitters
from nudgenet.model.model import Model
from nudgenet.model.ranking import TOP
from nudgenet.settings import Settings, require
from nudgenet.workers import workers_for

TYPICAL_ROWS = SAMPLES = 128
MAX_BACKGROUND = 1000
EXACT_BY_DEFAULT, MAX_EXACT, WIDE, MAX_PARTS = 8, 16, 200, 10_000

Words: TypeAlias = dict[str, list[dict[str, float]]]  # By text column, then row, then word.


@dataclass(frozen=True)
class Explanation:
    """In each row, `baseline` plus the `contributions` is the prediction."""

    baseline: float  # The average prediction: for the background, or else the training rows.
    contributions: Any  # A frame: a row per row, and a column per input column or group.
    predictions: np.ndarray
    exact: bool
    _find_words: Callable[[], Words] = field(default=dict, repr=False, compare=False)

    @property
    def words(self) -> Words:
        """For each text column and row: its contribution, split among its words, largest first."""
        return self._find_words()


class Explainer:
    """One model and one background, ready to explain any rows."""

    def __init__(
        self,
        model: Model,
        background: Any = None,
        groups: Groups | None = None,
        exact: bool | None = None,
        samples: int = SAMPLES,
        seed: int = 0,
        threads: int | None = None,
        **options: Any,
    ) -> None:
        self.outcomes, self.mixer = Outcomes(model), Mixer(model.encoder, groups)
        n_parts = self.mixer.n_parts
        self.exact = n_parts <= EXACT_BY_DEFAULT if exact is None else exact
        if n_parts > (limit := MAX_EXACT if self.exact else MAX_PARTS):
            raise NudgeError(
                f"{'Exact' if self.exact else 'Sampled'} contributions take up to {limit:,} "
                f"columns, and this model has {n_parts:,}.",
                "Join some of them with groups.",
                options={"groups": None},
                cause="too many columns",
            )
        require("samples", samples, TOP)
        self._samples, self._settings = samples, Settings(seed=seed, threads=threads)
        self._model, self._splitters = model, dict(word_splitters(model.encoder, self.mixer))
        n_rows = TYPICAL_ROWS if background is None else MAX_BACKGROUND
        rng = np.random.default_rng(self._settings.seed)
        donors = background_of(model, background, n_rows, rng, options)
        predicted, self._background = self.outcomes.predict(donors), Background.even(donors)
        self._averages = baselines = predicted.mean(axis=0)
        stored = model.summary.average_predictions
        if background is None and all(outcome.name in stored for outcome in self.outcomes):
            baselines = np.array([stored[outcome.name] for outcome in self.outcomes])
            self._background = Background(donors, calibration_weights(predicted, baselines))
            self._averages = self._background.weights @ predicted / len(predicted)
        self.baselines: list[float] = baselines.tolist()

    @property
    def has_words(self) -> bool:
        return bool(self._splitters)

    @contextmanager
    def _shapley(self) -> Iterator[Shapley]:
        with workers_for(threads=self._settings.threads) as workers:
            yield Shapley(self.outcomes.predict, len(self.outcomes), self._settings.seed, workers)

    def _from_baselines(self, values: np.ndarray) -> np.ndarray:
        """Where no fair weights bring typical rows to the average, the parts make up the rest."""
        baselines = np.array(self.baselines)
        if np.array_equal(baselines, self._averages):
            return values
        totals = values.sum(axis=1) + self._averages - baselines
        values = with_total(values, totals)
        for target in self._model.targets:
            if len(own := self.outcomes.indices_of(target)) > 1:
                # What a part gives to one class, it must still take from the others.
                values[..., own] -= values[..., own].sum(axis=2, keepdims=True) * baselines[own]
        return with_total(values, totals)  # Probabilities add up to 1 only to seven digits.

    def contributions(self, rows: Inputs) -> np.ndarray:
        """(n_rows, n_parts, n_outcomes)"""
        with self._shapley() as shapley:
            if self.mixer.n_parts > WIDE:
                wide = WideExplainer(self._model, self.mixer, self._background, self._samples)
                pairs = zip(_each_of(rows), self.outcomes.predict(rows), strict=True)
                values = np.array(
                    [wide.values(shapley, row, own - self._averages) for row, own in pairs]
                )
            else:
                n_orders = None if self.exact else self._samples
                values = shapley.values(self.mixer, rows, self._background, n_orders)
        return self._from_baselines(values)

    def words(self, rows: Inputs, contributions: np.ndarray) -> list[Words]:
        """By outcome. `contributions` are those of the rows."""
        found: list[Words] = [{part: [] for part in self._splitters} for _ in self.outcomes]
        with self._shapley() as shapley:
            for part, splitter in self._splitters.items():
                for row, total in zip(_each_of(rows), contributions[:, splitter.part], strict=True):
                    split = splitter.split(shapley, row, self._background, self._samples, total)
                    for by_part, own in zip(found, split, strict=True):
                        by_part[part].append(own)
        return found


def _each_of(rows: Inputs) -> Iterator[Inputs]:
    return (rows.take(slice(index, index + 1)) for index in range(rows.n_rows))


@dataclass
class _LaterWords:
    """Words can take longer than all the columns, so they wait until they are asked for."""

    explainer: Explainer
    rows: Inputs
    contributions: np.ndarray

    @cached_property
    def _found(self) -> list[Words]:
        return self.explainer.words(self.rows, self.contributions)

    def of(self, outcome: int) -> Words:
        return self._found[outcome]


def explain(
    model: Model,
    table: Any,
    *,
    background: Any = None,
    groups: Groups | None = None,
    exact: bool | None = None,
    samples: int = SAMPLES,
    seed: int = 0,
    threads: int | None = None,
    **options: Any,
) -> dict[str, Explanation]:
    """Shapley contributions for every row, by target, in the target's units.

    A target of two classes is explained as the probability of the second. With more, each class
    has its own entry, as `target=class`.

    Rows are compared with `background`, a table. Without one they start from the average
    prediction in training, and are compared with typical rows drawn from the model's summaries.
    `groups` joins columns, as in `{"location": ["lat", "long"]}`. Up to 8 columns the result is
    exact, and past that it follows `samples` random orders, unless `exact` says which.
    """
    rows = read_rows(model, table, options)
    explainer = Explainer(model, background, groups, exact, samples, seed, threads, **options)
    values = explainer.contributions(rows.inputs)
    predictions = explainer.outcomes.predict(rows.inputs)
    words = _LaterWords(explainer, rows.inputs, values)
    return {
        outcome.name: Explanation(
            explainer.baselines[index],
            rows.table.result(dict(zip(explainer.mixer.parts, values[..., index].T, strict=True))),
            predictions[:, index],
            explainer.exact,
            partial(words.of, index) if explainer.has_words else dict,
        )
        for index, outcome in enumerate(explainer.outcomes)
    }
