"""Holding choices out, and choosing by them: a candidate, the companions' gain and the recency."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nudgenet.engine import Ragged, RankingNet
from nudgenet.recommending.histories import Histories
from nudgenet.recommending.metrics import ListMetrics, list_metrics

TOP = 10
_HELD_OUT_SHARE, _MOST_LATEST = 0.2, 10  # Of a user's choices.
_GAINS = (0.0, 1.0, 1.7, 3.0, 5.0, 8.0, 14.0)
_RECENCIES = (0.0, 0.1, 1.0)


class HeldOut(NamedTuple):
    """Some users' histories without their held-out choices, and the likes among those."""

    histories: Histories
    relevant: Ragged

    @property
    def recencies(self) -> tuple[float, ...]:
        """Those to try."""
        return _RECENCIES[:1] if self.histories.ages is None else _RECENCIES

    @property
    def n_lists(self) -> int:
        return self.relevant.n_rows * len(self.recencies)


class Tuning(NamedTuple):
    gain: float = 3.0
    recency: float = 0.0
    metrics: ListMetrics | None = None

    @property
    def ndcg(self) -> float:
        return float(self.metrics.ndcg.mean()) if self.metrics else 0.0


def hold_out(
    histories: Histories, n_users: int, rng: np.random.Generator
) -> tuple[Histories, HeldOut | None]:
    """The histories to train on, and the ends of some users': shuffled, or else the latest."""
    ragged, rows = histories.strengths, histories.strengths.rows
    n_held = np.zeros(ragged.n_rows, int)
    chosen = rng.permutation(np.flatnonzero(ragged.counts > 1))[:n_users]
    n_held[chosen] = np.maximum(np.round(ragged.counts[chosen] * _HELD_OUT_SHARE), 1)
    if histories.ages is not None:
        n_held = np.minimum(n_held, _MOST_LATEST)
    is_held = np.arange(len(rows)) >= (ragged.starts[1:] - n_held)[rows]
    relevant = ragged.where(is_held & (ragged.values > 0))
    if not len(users := np.flatnonzero(relevant.counts)):
        return histories, None
    rest = histories.where(~is_held)
    return rest, HeldOut(rest.take(users), relevant.take(users))


def tune(held_out: HeldOut | None, net: RankingNet) -> Tuning:
    """The gain and the recency at which this network's lists are best."""
    if held_out is None:
        return Tuning()
    histories, relevant = held_out
    tried = []
    for recency in held_out.recencies:
        lists = net.best(histories.inputs(recency), TOP, gains=_GAINS).items
        tried += [
            Tuning(gain, recency, list_metrics(own, relevant, TOP))
            for gain, own in zip(_GAINS, lists, strict=True)
        ]
    return max(tried, key=lambda tuning: tuning.ndcg)


def contenders(tunings: Sequence[Tuning]) -> list[int]:
    """The best, and the next best unless it is clearly worse. Two that tie do better together."""
    best, *others = sorted(range(len(tunings)), key=lambda at: -tunings[at].ndcg)
    if others and (first := tunings[best].metrics) and (second := tunings[others[0]].metrics):
        return [best] if first.clearly_beats(second) else [best, others[0]]
    return [best]


def popularity_metrics(held_out: HeldOut, n_likes: np.ndarray) -> ListMetrics:
    lists = RankingNet.of_priors(n_likes).best(held_out.histories.inputs(), TOP).items[0]
    return list_metrics(lists, held_out.relevant, TOP)
