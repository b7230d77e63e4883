"""How good lists are, measured by what their users went on to choose."""

from typing import NamedTuple

import numpy as np

from nudgenet.engine import Ragged
from nudgenet.targets.significance import CLEARLY, paired_gain


class ListMetrics(NamedTuple):
    """`ndcg` and `recall` are for each user. `n_listed` counts the distinct items in the lists."""

    ndcg: np.ndarray
    recall: np.ndarray
    n_listed: int

    def clearly_beats(self, rival: "ListMetrics") -> bool:
        return len(self.ndcg) > 1 and paired_gain(-self.ndcg, -rival.ndcg) > CLEARLY

    def scores(self, n_candidates: int) -> dict[str, float]:
        means = {"ndcg": float(self.ndcg.mean()), "recall": float(self.recall.mean())}
        return means | {"coverage": self.n_listed / n_candidates}


def are_among(users: np.ndarray, items: np.ndarray, chosen: Ragged) -> np.ndarray:
    """Whether each user's row of `chosen` holds the item. An item of -1 is in none."""
    known = np.sort(chosen.rows << 32 | chosen.columns)
    pairs = users.astype(np.int64) << 32 | items
    return np.append(known, -2)[np.searchsorted(known, pairs)] == pairs


def list_metrics(lists: np.ndarray, relevant: Ragged, top: int) -> ListMetrics:
    """`lists` has a row for each user, and each user has at least one relevant item."""
    hits = are_among(np.arange(len(lists))[:, None], lists, relevant)
    n_ideal = np.minimum(relevant.counts, top)
    discounts = 1 / np.log2(np.arange(max(n_ideal.max(), lists.shape[1])) + 2)
    ndcg = (hits * discounts[: lists.shape[1]]).sum(axis=1) / np.cumsum(discounts)[n_ideal - 1]
    n_listed = np.count_nonzero(np.bincount(lists[lists >= 0]))
    return ListMetrics(ndcg, hits.sum(axis=1) / relevant.counts, int(n_listed))
