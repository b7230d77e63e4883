"""The trained recommender that users hold."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from nudgenet.errors import NudgeError
from nudgenet.io.tables import open_table
from nudgenet.model.model import Model
from nudgenet.model.ranking import TOP
from nudgenet.parsing.cells import Categorical
from nudgenet.parsing.matching import Matcher
from nudgenet.phrasing import count_of
from nudgenet.recommending import file
from nudgenet.recommending.frames import frame_of, is_pandas, own_columns
from nudgenet.recommending.histories import Rows
from nudgenet.recommending.ids import as_given
from nudgenet.recommending.metrics import are_among, list_metrics
from nudgenet.recommending.scorer import Scorer
from nudgenet.recommending.state import RecommenderState
from nudgenet.settings import Settings, read_options, require

_DOUBT = 5  # A likeness counts for half if so few users liked the item.


class _NotAModel(NudgeError, AttributeError):
    pass


def _users(rows: Rows) -> Categorical:
    """In the order in which they first appear."""
    if rows.users is None:
        return Categorical(np.zeros(len(rows.items.keys), int), [""])
    keys = rows.users.keys
    codes, firsts = np.unique(keys.codes, return_index=True)
    order = codes[np.argsort(firsts)]
    order, places = order[order >= 0], np.full(len(keys.values), -1)
    places[order] = np.arange(len(order))
    return Categorical(
        keys.per_row(places, -1, int), [keys.values[code] for code in order.tolist()]
    )


def _check(top: int, threads: int | None = None) -> None:
    require("top", top, TOP)
    if threads is not None:
        Settings(threads=threads)


class Recommender(RecommenderState):
    """A network from a person's history to what they will choose next.

    It never changes after training, and may be used from several threads at once.
    """

    def read(self, history: Any, scorer: Scorer, **options: Any) -> tuple[Rows, Categorical, Any]:
        """A history table's rows, its users, and their histories as the network takes them."""
        rows = self.roles.read(open_table(history, read_options(options)))
        users = _users(rows)
        return (
            rows,
            users,
            scorer.histories(rows, users.codes, len(users.values)).inputs(self.recency),
        )

    def recommend(
        self,
        history: Any,
        top: int = 10,
        *,
        items: Any = None,
        why: bool = False,
        repeats: bool = False,
        threads: int | None = None,
        **options: Any,
    ) -> Any:
        """The `top` items for each user in `history`, best first: user, item and `score`.

        With no user column, the rows are one person's. What a user has chosen is left out, unless
        `repeats`. `items` is a table of the candidates, whose columns are added. `why` adds
        `because`: the ids of the user's choices that did most for each.
        """
        _check(top, threads)
        scorer = Scorer.of(self, items)
        rows, users, inputs = self.read(history, scorer, **options)
        lists, scores = scorer.best(inputs, top, repeats, threads)
        is_listed, ids = lists >= 0, scorer.catalog.as_given(rows.items.is_text)
        before, after = {}, dict[str, Any](score=scores[is_listed])
        if rows.users:
            everyone = as_given(users.values, rows.users.is_text)
            before[self.roles.user] = np.repeat(everyone, is_listed.sum(axis=1))
        before[self.roles.item] = ids[lists[is_listed]]
        if why:
            reasons, catalog = scorer.reasons(inputs, lists), scorer.catalog
            after["because"] = [ids[each].tolist() for each in reasons]
            if catalog.title:
                names = ["; ".join(map(catalog.name_of, each.tolist())) for each in reasons]
                after[f"because_{catalog.title}"] = names
        return self._frame(scorer, lists[is_listed], before, after, is_pandas(history))

    def similar(self, item: Any, top: int = 10, *, items: Any = None) -> Any:
        """The items most like this one, given by id or title: item and `score`, up to 1.

        `items` is a table of the candidates, whose columns are added.
        """
        _check(top)
        scorer = Scorer.of(self, items)
        index, vectors = scorer.catalog.find_one(item), scorer.net.vectors
        lengths = np.sqrt(np.einsum("iu,iu->i", vectors, vectors))
        if not lengths[index]:
            raise NudgeError(
                f"Too few users chose {item!r} to tell what it is like.",
                "Train with items, so that its own columns can tell.",
                options={"items": None},
                cause="rare item",
            )
        cosines = np.einsum("iu,u->i", vectors, vectors[index]) / (lengths * lengths[index] + 1e-20)
        n_likes = np.pad(self.n_likes, (0, len(vectors) - len(self.n_likes))) + np.float32(1)
        scores = (cosines * n_likes / (n_likes + _DOUBT)).astype(np.float32)
        is_offered = (lengths > 0) & (scorer.is_candidate is None or scorer.is_candidate)
        is_offered[index] = False
        offered = np.flatnonzero(is_offered)
        best = offered[np.argsort(-scores[offered], kind="stable")[:top]]
        ids = scorer.catalog.as_given(isinstance(item, str) and item == scorer.catalog.ids[index])
        columns = {self.roles.item: ids[best]}, {"score": scores[best]}
        return self._frame(scorer, best, *columns, is_pandas(items))

    def _frame(
        self, scorer: Scorer, listed: np.ndarray, before: dict, after: dict, as_pandas: bool
    ) -> Any:
        own = {}
        if scorer.candidates is not None and scorer.item_rows is not None:
            rows, taken = scorer.item_rows[listed], {*before, *after}
            own = own_columns(scorer.candidates, rows, self.roles.item, taken)
        after = {f"{name}_" if name in before else name: each for name, each in after.items()}
        return frame_of(before | own | after, as_pandas)

    def evaluate(
        self,
        history: Any,
        later: Any = None,
        top: int = 10,
        *,
        items: Any = None,
        repeats: bool = False,
        threads: int | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        """Score the lists for `history` by what the same users liked in `later`.

        Returns `ndcg`, `recall` and `coverage`, and under `popular` the same for the most popular
        items. A liked item that could not have been recommended counts as a miss.
        """
        _check(top, threads)
        if later is None:
            raise NudgeError(
                "This is a recommender, which is scored on a history and what was chosen next.",
                "Give later as well, or use nudgenet evaluate-recommender.",
                cause="no later choices",
            )
        scorer, reading = Scorer.of(self, items), read_options(options)
        before, after = (self.roles.read(open_table(each, reading)) for each in (history, later))
        if (before.users is None) != (after.users is None):
            problem = f"Only one of the two tables has the column {self.roles.user!r}."
            raise NudgeError(problem, cause="no user column", column=self.roles.user)
        users, earlier = _users(after), _users(before)
        numbers = earlier.per_row([*map(Matcher(users.values).index_of, earlier.values)], -1, int)
        inputs = scorer.histories(before, numbers, len(users.values)).inputs(self.recency)

        keys = after.items.keys
        found = scorer.catalog.find(keys)
        found = np.where((found < 0) & (keys.codes >= 0), scorer.net.n_items + keys.codes, found)
        liked = self.roles.histories(after, users.codes, found, len(users.values)).likes
        if not repeats:
            liked = liked.where(~are_among(liked.rows, liked.columns, inputs))
        if not len(scored := np.flatnonzero(liked.counts)):
            problem = "The later table holds no like that is not in the history already."
            raise NudgeError(problem, cause="nothing to score")
        inputs, liked, offered = inputs.take(scored), liked.take(scored), scorer.is_candidate
        n_candidates = scorer.net.n_items if offered is None else max(int(offered.sum()), 1)
        ours, popular = (
            list_metrics(each.best(inputs, top, repeats, threads)[0], liked, top).scores(
                n_candidates
            )
            for each in (scorer, scorer.by_popularity)
        )
        return {**ours, "popular": popular}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file. If the write fails, the file that was there is untouched."""
        file.save(self, path)

    def __repr__(self) -> str:
        items, units = count_of(self.net.n_items, "item"), count_of(self.net.width, "hidden unit")
        return f"<Recommender: {items} ({self.roles.item}), {units}>"

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """So that whatever takes a table's model refuses this clearly."""
            if name.startswith("_") or not (hasattr(Model, name) or name in Model.__match_args__):
                raise AttributeError(f"'Recommender' object has no attribute {name!r}")
            raise _NotAModel(
                "This is a recommender, and that needs a model of a table.",
                "Use recommend or similar with it, or make a model with train.",
                cause="not a model",
            )
