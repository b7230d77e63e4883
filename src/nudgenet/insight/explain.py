"""`explain`: how much each column adds to each prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.errors import NudgeError
from nudgenet.insight.mixing import Groups, Mixer
from nudgenet.insight.outcomes import Outcomes
from nudgenet.insight.rows import background_of, read_rows
from nudgenet.insight.shapley import exact_plans, sampled_plans, shapley_values
from nudgenet.model.model import Model
from nudgenet.model.ranking import TOP
from nudgenet.settings import Settings, require
from nudgenet.workers import workers_for

TYPICAL_ROWS = SAMPLES = 128
MAX_BACKGROUND = 1000
EXACT_BY_DEFAULT, MAX_EXACT, MAX_PARTS = 8, 16, 1000


@dataclass(frozen=True)
class Explanation:
    """In each row, `baseline` plus the `contributions` is the prediction."""

    baseline: float  # The average prediction for the background.
    contributions: Any  # A frame: a row per row, and a column per input column or group.
    predictions: np.ndarray
    exact: bool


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
        n_parts = len(self.mixer.parts)
        self.exact = n_parts <= EXACT_BY_DEFAULT if exact is None else exact
        if n_parts > (limit := MAX_EXACT if self.exact else MAX_PARTS):
            raise NudgeError(
                f"{'Exact' if self.exact else 'Sampled'} contributions take up to {limit:,} "
                f"columns, and this model has {n_parts:,}.",
                "Join some of them with groups.",
            )
        require("samples", samples, TOP)
        self._samples, self._settings = samples, Settings(seed=seed, threads=threads)
        n_rows = TYPICAL_ROWS if background is None else MAX_BACKGROUND
        rng = np.random.default_rng(self._settings.seed)
        self._background = background_of(model, background, n_rows, rng, options)
        self.baselines: list[float] = self.outcomes.predict(self._background).mean(axis=0).tolist()

    def contributions(self, rows: Inputs) -> np.ndarray:
        """(n_rows, n_parts, n_outcomes)"""
        n_cells = self.mixer.n_cells + len(self.outcomes)
        sizes = len(self.mixer.parts), self._background.n_rows, n_cells
        rng = np.random.default_rng(self._settings.seed)
        plans = exact_plans(*sizes) if self.exact else sampled_plans(*sizes, self._samples, rng)
        with workers_for(threads=self._settings.threads) as workers:
            predict, executor = self.outcomes.predict, workers.executor
            return shapley_values(predict, self.mixer, rows, self._background, plans, executor)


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

    Rows are compared with `background`, a table, or else with typical rows drawn from the model's
    summaries. `groups` joins columns, as in `{"location": ["lat", "long"]}`. Up to 8 columns the
    result is exact, and past that it follows `samples` random orders, unless `exact` says which.
    """
    rows = read_rows(model, table, options)
    explainer = Explainer(model, background, groups, exact, samples, seed, threads, **options)
    values = explainer.contributions(rows.inputs)
    predictions = explainer.outcomes.predict(rows.inputs)
    return {
        outcome.name: Explanation(
            explainer.baselines[index],
            rows.table.result(dict(zip(explainer.mixer.parts, values[..., index].T, strict=True))),
            predictions[:, index],
            explainer.exact,
        )
        for index, outcome in enumerate(explainer.outcomes)
    }
