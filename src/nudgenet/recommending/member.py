"""The fit loop of one ranking network."""

from dataclasses import replace
from typing import Self

import numpy as np

from nudgenet.engine import RankingLearner, RankingNet, RankingStart
from nudgenet.recommending.plan import Recipe
from nudgenet.runtime.schedule import Schedule

_LOOKUP_COST = 20  # Of fetching and updating a weight, in multiply-adds.
# Of taste over popularity. Lists score as well, and a short history's is less of a hit parade.
_EMPHASIS = 1.3


class Member:
    """A `runtime.Task`, whose data is a `RankingStart`. Its rows are the users that it draws."""

    def __init__(
        self, recipe: Recipe, start: RankingStart, seed: tuple[int, ...], n_lists: int = 0
    ) -> None:
        """`n_lists` will be made with it once it is trained, which a time limit must allow for."""
        network, choices = recipe.network, start.choices
        n_rows = recipe.n_steps * network.batch_size * start.can_learn
        self.schedule = Schedule(network.batch_size, recipe.learning_rate, n_rows, max(n_rows, 1))
        n_items = np.minimum(choices.histories.counts, network.window).mean()
        n_lookups = (n_items + start.n_sampled / network.batch_size) * (
            1 + choices.features.counts.mean()
        )
        self.cost_per_row = float(network.width * (3 * start.n_sampled + _LOOKUP_COST * n_lookups))
        self.latest_losses: tuple[float | None, None] = None, None
        self.recipe, self._seed, self._n_lists = recipe, seed, n_lists
        self._learner: RankingLearner | None = None

    def _started(self, start: RankingStart) -> RankingLearner:
        """On first use, so that workers set the first weights side by side."""
        self._learner = self._learner or RankingLearner(start, self.recipe.network, self._seed)
        return self._learner

    def advance(self, start: RankingStart, n_steps: int) -> Self:
        schedule = self.schedule
        rates = schedule.rates(min(n_steps * schedule.batch_size, schedule.rows_to_go))
        if n_rows := len(rates) * schedule.batch_size:
            self.latest_losses = self._started(start).train(start.choices, rates) / n_rows, None
        schedule.rows_done += n_rows
        return self

    def net(self, start: RankingStart) -> RankingNet:
        net = self._started(start).net(start.choices.features)
        return replace(
            net, vectors=net.vectors * _EMPHASIS, feature_vectors=net.feature_vectors * _EMPHASIS
        )

    @property
    def is_finished(self) -> bool:
        return self.schedule.rows_to_go <= 0 or not self.schedule.rows_scheduled

    def validation_cost(self, start: RankingStart) -> float:
        return self._n_lists * len(start.priors) * self.recipe.network.width

    def state(self) -> dict[str, np.ndarray]:
        return self._learner.state_dict() if self._learner else {}

    def restore(self, state: dict[str, np.ndarray], start: RankingStart) -> None:
        learner = self._started(start)
        learner.load_state_dict(state)
        self.schedule.rows_done = learner.n_steps * self.schedule.batch_size
