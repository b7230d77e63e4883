"""A ranking network being trained, and where its weights start."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nudgenet.engine.cpu.memory import aligned_matrix
from nudgenet.engine.cpu.sparse import Ragged
from nudgenet.engine.layers import companions
from nudgenet.engine.layers.dropout import mask_pool
from nudgenet.engine.ranking.batch import Batch, Choices
from nudgenet.engine.ranking.net import RankingNet, multiply, priors_of
from nudgenet.engine.ranking.step import Options, Parameters, new_workspace, train_steps
from nudgenet.engine.resumable import Resumable

_LENGTH = 0.55  # Of an embedding, at the start.
_USERS_TO_SCALE_BY = 128


class RankingRecipe(NamedTuple):
    """`width` and `window`, the most choices of a user in one step, are multiples of `PAD`."""

    width: int
    batch_size: int
    window: int
    decay: float
    dropout: float = 0.15
    hiding: float = 0.65
    embedding_dropout: float = 0.25
    companion_rate: float = 30.0


class RankingStart(NamedTuple):
    """All that the networks which learn from the same histories have in common."""

    choices: Choices
    companions: Ragged
    priors: np.ndarray
    n_likes: np.ndarray
    n_features: int
    n_sampled: int

    @classmethod
    def of(
        cls, histories: Ragged, features: Ragged, n_features: int, reach: int, n_sampled: int
    ) -> "RankingStart":
        """`histories` and `features` are as in `Choices`, and `reach` as in `companions`.

        n_sampled: the items that a step compares with, a multiple of `PAD`
        """
        n_items = features.n_rows
        n_users = np.bincount(histories.columns, minlength=n_items)
        has_embedding = n_users >= companions.FEWEST_USERS
        n_likes = np.bincount(histories.columns[histories.values > 0], minlength=n_items)
        priors = priors_of(n_likes, is_new=(n_users == 0) & (features.counts > 0))
        histories = histories.where((has_embedding | (features.counts > 0))[histories.columns])
        likes = histories.where(histories.values > 0)
        layer = _scaled(companions.initialize(likes, n_items, reach), likes)
        choices = Choices.new(histories, features, has_embedding, n_sampled)
        return cls(choices, layer, priors, n_likes, n_features, n_sampled)

    @property
    def can_learn(self) -> bool:
        return bool(self.choices.histories.counts.max(initial=0) > 1)


def _scaled(layer: Ragged, likes: Ragged) -> Ragged:
    """So that for a typical user, the most that the companions add to a logit is 1."""
    alone = replace(RankingNet.of_priors(np.zeros(layer.n_rows)), companions=layer)
    some = likes.take(np.arange(0, likes.n_rows, likes.n_rows // _USERS_TO_SCALE_BY + 1))
    most = alone.best(some, 1, repeats=True).scores
    return layer.with_values(layer.values / np.median(most[most > 0])) if most.max() > 0 else layer


def _set_lengths(table: np.ndarray, lengths: np.ndarray) -> None:
    factors = lengths / (np.sqrt(np.einsum("iu,iu->i", table, table)) + 1e-9)
    table *= factors.astype(np.float32)[:, None]


def _initialize(choices: Choices, rng: np.random.Generator, table_out: np.ndarray) -> None:
    """A sum of noise from each of an item's users, so that items chosen together start alike."""
    histories = choices.histories
    noise = rng.standard_normal((histories.n_rows, table_out.shape[1]), np.float32)
    table_out[:] = multiply(histories.transposed(len(table_out)), noise)
    _set_lengths(table_out, choices.has_embedding)
    table_out -= table_out.mean(axis=0)
    _set_lengths(table_out, choices.has_embedding * _LENGTH)


class RankingLearner(Resumable):
    """It can be pickled between any two calls, and carries on unchanged."""

    def __init__(self, start: RankingStart, recipe: RankingRecipe, seed: Sequence[int]) -> None:
        rng, n_items = np.random.default_rng(seed), len(start.priors)
        table = aligned_matrix(n_items + start.n_features, recipe.width)
        _initialize(start.choices, rng, table[:n_items])
        layer = start.companions.with_values(start.companions.values)  # A copy.
        self.parameters, self.n_steps = Parameters(table, layer, start.priors), 0
        self._optimizer = np.zeros((len(table), 2), np.float32)
        self._unit_masks = mask_pool(recipe.dropout, recipe.width, np.float32, rng)
        options = recipe.hiding, recipe.decay, recipe.embedding_dropout, recipe.companion_rate
        self._options = Options(*options, int(rng.integers(2**30)))
        self._batch = Batch.new(recipe.batch_size, len(table), start.n_sampled, recipe.window)

        n_slots = (
            start.n_sampled + min(recipe.batch_size * recipe.window, n_items) + start.n_features
        )
        self._memory, self._regions = new_workspace(
            self._batch, n_slots, start.n_sampled, recipe.width
        )

    def train(self, choices: Choices, rates: np.ndarray) -> float:
        """Take a step at each rate. Returns the sum of the losses of the users drawn."""
        loss = train_steps(
            choices,
            rates,
            self.n_steps,
            self._options,
            self._unit_masks,
            self._batch,
            self._memory,
            self._regions,
            self._optimizer,
            self.parameters,
        )
        self.n_steps += len(rates)
        return loss

    def net(self, features: Ragged) -> RankingNet:
        table, layer, priors = self.parameters
        embeddings, feature_vectors = np.split(table, [len(priors)])
        vectors = multiply(features, feature_vectors)
        vectors += embeddings
        return RankingNet(vectors, layer.with_values(layer.values), priors, feature_vectors.copy())

    def _arrays(self) -> dict[str, np.ndarray]:
        table, layer, _ = self.parameters
        return {"table": table, "companions": layer.values, "optimizer": self._optimizer}
