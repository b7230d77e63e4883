"""A trained ranking network, which scores every item and keeps the best few."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nudgenet.engine.cpu.compiling import kernel
from nudgenet.engine.cpu.matrix import as_matrix, columns_of, rows_of
from nudgenet.engine.cpu.memory import PAD, aligned_matrix
from nudgenet.engine.cpu.products import matmul_plus
from nudgenet.engine.cpu.selection import EXCLUDED, RUN, select_best
from nudgenet.engine.cpu.sparse import Ragged, entries, row_of
from nudgenet.engine.layers import companions, embedding

_USERS_AT_ONCE = 96
_MOST_LOGITS = 2**23
_PRIOR_POWER = 0.7  # Of an item's popularity.


class Best(NamedTuple):
    """Each (n_gains, n_users, top), best first. Where candidates run out, the item is -1."""

    items: np.ndarray
    scores: np.ndarray


@kernel
def _multiply(ragged: Ragged, table: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(ragged.counts)):
        embedding.forward(as_matrix(table), row_of(ragged, row), rows_of(as_matrix(out), row, 1))


def multiply(ragged: Ragged, table: np.ndarray) -> np.ndarray:
    """ragged @ table, whose width is a multiple of `PAD`."""
    out = aligned_matrix(ragged.n_rows, table.shape[1])
    _multiply(ragged, table, out)
    return out


def priors_of(n_likes: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """Popular items start ahead. A new one is taken to be as popular as the typical item."""
    typical = np.median(n_likes[n_likes > 0]) if n_likes.any() else 0
    return (_PRIOR_POWER * np.log(np.where(is_new, typical, n_likes) + 0.5)).astype(np.float32)


@kernel
def _keep_best(
    hidden: np.ndarray,
    histories: Ragged,
    panels: np.ndarray,
    layer: Ragged,
    priors: np.ndarray,
    column_of: np.ndarray,
    gain_steps: np.ndarray,
    repeats: bool,
    spare: np.ndarray,
    items_out: np.ndarray,
    scores_out: np.ndarray,
) -> None:
    n_users, width = hidden.shape
    items, scores = as_matrix(items_out), as_matrix(scores_out)
    for first in range(0, n_users, len(spare)):
        count = min(len(spare), n_users - first)
        own, logits = rows_of(as_matrix(hidden), first, count), rows_of(as_matrix(spare), 0, count)
        for start in range(0, len(priors), RUN):
            panel = rows_of(as_matrix(panels), start // RUN * width, width)
            prior = columns_of(as_matrix(priors), start, RUN)
            matmul_plus(own, panel, prior, columns_of(logits, start, RUN))
        for user in range(first, first + count):
            row = logits[user - first]
            for index in range(len(gain_steps)):
                for entry in entries(histories, user):
                    item, value = histories.columns[entry], histories.values[entry]
                    companions.forward(layer, item, value * gain_steps[index], column_of, row)
                    if not repeats or value < 0:
                        row[item] = EXCLUDED
                out = index * n_users + user
                select_best(
                    row, len(column_of), EXCLUDED / 2, items.n_columns, scores[out], items[out]
                )


@dataclass(frozen=True)
class RankingNet:
    """logits = history @ vectors @ vectors.T + history @ companions + priors

    vectors : float32 (n_items, width), with a width that is a multiple of `PAD`
    companions : a row for each item
    priors : float32 (n_items,)
    feature_vectors : float32 (n_features, width), of which a new item's vector is made
    """

    vectors: np.ndarray
    companions: Ragged
    priors: np.ndarray
    feature_vectors: np.ndarray

    @classmethod
    def of_priors(cls, priors: np.ndarray) -> "RankingNet":
        """One that ranks by these alone."""
        vectors, layer = aligned_matrix(len(priors), PAD), Ragged.empty(len(priors))
        return cls(vectors, layer, priors.astype(np.float32), vectors[:0])

    @classmethod
    def average(cls, nets: Sequence["RankingNet"]) -> "RankingNet":
        """One network with all their hidden units, and the first one's companions and priors."""
        share = np.float32(len(nets) ** -0.5)
        vectors = np.hstack([net.vectors for net in nets])
        vectors *= share
        feature_vectors = np.hstack([net.feature_vectors for net in nets]) * share
        return replace(nets[0], vectors=vectors, feature_vectors=feature_vectors)

    def with_gain(self, gain: float) -> "RankingNet":
        """With the companions' weights multiplied."""
        return replace(self, companions=self.companions.with_values(self.companions.values * gain))

    @property
    def n_items(self) -> int:
        return len(self.vectors)

    @property
    def width(self) -> int:
        return self.vectors.shape[1]

    def is_consistent(self) -> bool:
        """Whether its sizes agree, as those in a damaged file may not. Kernels trust them."""
        layer, n_items = self.companions, len(self.vectors)
        weights = self.vectors, self.feature_vectors, self.priors, layer.values
        return (
            self.vectors.ndim == self.feature_vectors.ndim == 2
            and self.width == self.feature_vectors.shape[1] > 0 == self.width % PAD
            and self.priors.shape == layer.counts.shape == (n_items,)
            and layer.columns.shape == layer.values.shape == (layer.starts[-1],)
            and layer.counts.min(initial=0) >= 0
            and bool(np.all((layer.columns >= 0) & (layer.columns < n_items)))
            and all(each.dtype == np.float32 and np.isfinite(each).all() for each in weights)
        )

    def with_items(self, features: Ragged, n_likes: np.ndarray) -> "RankingNet":
        """With new items, which are known only by their features. `n_likes` is of its own."""
        layer, n_new = self.companions, features.n_rows
        is_new = np.pad(features.counts > 0, (self.n_items, 0))
        priors = priors_of(np.pad(n_likes, (0, n_new)), is_new)[self.n_items :]
        return RankingNet(
            np.vstack([self.vectors, multiply(features, self.feature_vectors)]),
            Ragged.of(np.pad(layer.counts, (0, n_new)), layer.columns, layer.values),
            np.concatenate([self.priors, priors]),
            self.feature_vectors,
        )

    @cached_property
    def _panels(self) -> np.ndarray:
        """vectors.T, cut into runs of items that each lie together in memory."""
        runs = np.pad(self.vectors, ((0, -self.n_items % RUN), (0, 0))).reshape(-1, RUN, self.width)
        panels = aligned_matrix(len(runs) * self.width, RUN)
        panels.reshape(-1, self.width, RUN)[:] = runs.transpose(0, 2, 1)
        return panels

    def hidden(self, histories: Ragged) -> np.ndarray:
        return multiply(histories, self.vectors)

    def best(
        self,
        histories: Ragged,
        top: int,
        *,
        repeats: bool = False,
        is_candidate: np.ndarray | None = None,
        gains: Sequence[float] = (1.0,),
    ) -> Best:
        """The best items for each history, once for each of the `gains` on the companions.

        A history's own items are left out. With `repeats`, only its dislikes are.
        """
        priors = np.full(self.n_items + -self.n_items % RUN, EXCLUDED, np.float32)
        np.copyto(priors[: self.n_items], self.priors, where=is_candidate is None or is_candidate)
        n_users, top = histories.n_rows, min(top, self.n_items)
        at_once = max(min(n_users, _USERS_AT_ONCE, _MOST_LOGITS // len(priors)), 1)
        items, scores = (np.empty((len(gains) * n_users, top), kind) for kind in ("i4", "f4"))
        _keep_best(
            self.hidden(histories),
            histories,
            self._panels,
            self.companions,
            priors,
            np.arange(self.n_items, dtype=np.int32),
            np.diff(gains, prepend=0).astype(np.float32),
            repeats,
            aligned_matrix(at_once, len(priors) + PAD),
            items,
            scores,
        )
        return Best(*(each.reshape(len(gains), n_users, top) for each in (items, scores)))

    def contributions(
        self, chosen: np.ndarray, values: np.ndarray, items: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """What each choice of one history adds to each item's logit, (n_chosen, n_items).

        First through the hidden units, then as a companion. With the priors, these are the logits.
        """
        layer, order = self.companions.take(chosen), np.argsort(items)
        is_asked = np.isin(layer.columns, items)
        places = order[np.searchsorted(items[order], layer.columns[is_asked])]
        direct = np.zeros((len(chosen), len(items)), np.float32)
        direct[layer.rows[is_asked], places] = layer.values[is_asked]
        through = np.einsum("cu,iu->ci", self.vectors[chosen], self.vectors[items])
        return through * values[:, None], direct * values[:, None]
