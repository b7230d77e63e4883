"""One call's view of a recommender: its items and any new ones, and which may be recommended."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nudgenet.engine import Ragged, RankingNet
from nudgenet.errors import NudgeError, warn
from nudgenet.io.tables import Table, open_table
from nudgenet.parsing.cells import Categorical
from nudgenet.phrasing import count_of
from nudgenet.recommending.catalog import Catalog, item_rows
from nudgenet.recommending.histories import Histories, Rows, warn_of_blanks
from nudgenet.recommending.state import RecommenderState
from nudgenet.workers import workers_for

_USERS_AT_ONCE = 960
_MOST_REASONS = 3


class Scorer(NamedTuple):
    """`item_rows` gives each item's row in the table of candidates, or -1 if it is not one."""

    state: RecommenderState
    catalog: Catalog
    net: RankingNet
    candidates: Table | None = None
    item_rows: np.ndarray | None = None

    @classmethod
    def of(cls, state: RecommenderState, items: Any = None) -> "Scorer":
        catalog, net = state.catalog, state.net
        if items is None:
            return cls(state, catalog, net)
        table = open_table(items)
        ids, rows = item_rows(table, state.roles.item)
        found = catalog.find(Categorical(np.arange(len(ids)), ids))
        new = np.flatnonzero(found < 0)
        if len(new) and (reason := _why_undescribed(catalog, table)):
            problem = (
                f"{len(new):,} of the {count_of(len(ids), 'candidate')}, such as {ids[new[0]]!r}, "
                f"cannot be recommended: training never saw them, and {reason}."
            )
            if len(new) == len(ids):
                raise NudgeError(problem, cause="unknown candidates")
            warn(problem, cause="unknown candidates", counts_rows=True)
        elif len(new):
            found[new] = net.n_items + np.arange(len(new))
            net = net.with_items(catalog.features(table, rows[new]), state.n_likes)
            catalog = catalog.with_items([ids[index] for index in new], table, rows[new])
        row_of = np.full(net.n_items, -1)
        row_of[found[found >= 0]] = rows[found >= 0]
        return cls(state, catalog, net, table, row_of)

    @property
    def is_candidate(self) -> np.ndarray | None:
        return None if self.item_rows is None else self.item_rows >= 0

    @property
    def by_popularity(self) -> "Scorer":
        n_likes = np.pad(self.state.n_likes, (0, self.net.n_items - len(self.state.n_likes)))
        return self._replace(net=RankingNet.of_priors(n_likes))

    def histories(self, rows: Rows, users: np.ndarray, n_users: int) -> Histories:
        """Of the items that it knows. `users` numbers each row's."""
        roles, keys = self.state.roles, rows.items.keys
        items = self.catalog.find(keys)
        if rows.users:
            warn_of_blanks(roles.user, rows.users.keys)
        histories = roles.histories(rows, users, items, n_users)
        if len(unknown := keys.codes[(items < 0) & (keys.codes >= 0)]):
            n_empty = int(np.count_nonzero(histories.strengths.counts == 0))
            outcome = f" That leaves {count_of(n_empty, 'user')} with the most popular items."
            warn(
                f"Ignored {count_of(len(unknown), 'row')} of {len(items):,} whose {roles.item!r} "
                f"training never saw, such as {keys.values[unknown[0]]!r}."
                + outcome
                * bool(n_empty),
                cause="unknown items",
                column=roles.item,
                counts_rows=True,
            )
        return histories

    def best(
        self, inputs: Ragged, top: int, repeats: bool, threads: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Items and their scores, each (n_users, top). Where candidates run out, the item is -1."""

        def score(_: None, first: int) -> Sequence[np.ndarray]:
            some = inputs.take(np.arange(first, min(first + _USERS_AT_ONCE, inputs.n_rows)))
            best = self.net.best(some, top, repeats=repeats, is_candidate=self.is_candidate)
            return best.items[0], best.scores[0]

        blocks = [score(None, 0)]
        if later := range(_USERS_AT_ONCE, inputs.n_rows, _USERS_AT_ONCE):
            with workers_for(threads=threads) as workers:
                blocks += workers.map_together(score, None, later)
        items, scores = map(np.vstack, zip(*blocks, strict=True))
        return items, scores

    def reasons(self, inputs: Ragged, lists: np.ndarray) -> list[np.ndarray]:
        """For each item listed, the liked items that added most to its score."""
        reasons = []
        for user, items in enumerate(lists):
            own = slice(inputs.starts[user], inputs.starts[user + 1])
            chosen, values = inputs.columns[own], inputs.values[own]
            chosen, values = chosen[values > 0], values[values > 0]
            added = np.add(*self.net.contributions(chosen, values, items[items >= 0])).T
            most = np.argsort(-added, axis=1, kind="stable")[:, :_MOST_REASONS]
            reasons += [
                chosen[some[each[some] > 0]] for each, some in zip(added, most, strict=True)
            ]
        return reasons


def _why_undescribed(catalog: Catalog, table: Table) -> str:
    if not catalog.encoder:
        return "it had no columns of the items to learn from"
    absent = [each.name for each in catalog.encoder.columns if not table.names_like(each.name)]
    return f"their table lacks the column {absent[0]!r}" if absent else ""
