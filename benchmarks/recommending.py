"""Top-ten lists on public histories, beside ALS, EASE and the most popular items.

Name some of the parts to run only those: scorecard, scale, newcomers, new-items, liked, rank.
Default ALS is `implicit`'s, run here. Its time is the least of three fits, on one thread or two,
since a second does not always help it. The scorecard's peers have their recorded scores.
"""

import resource
import sys
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

import nudgenet
from benchmarks.tables import data_file

SCORECARD = ("movielens", "lastfm", "citeulike")
THREADS, TOP, PAIR = 2, 10, ["user", "item"]
train = partial(nudgenet.train_recommender, user="user", item="item", threads=THREADS)


def read(name: str) -> pl.DataFrame:
    return pl.read_csv(data_file("histories", f"{name}.csv.gz"))


@cache
def split(name: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    rows = read(name)
    return rows.filter(is_test=0).drop("is_test"), rows.filter(is_test=1).drop("is_test")


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def ndcg(lists: pl.DataFrame, test: pl.DataFrame) -> float:
    """Written apart from `Recommender.evaluate`, and the same for every contender."""
    discounts = 1 / np.log2(np.arange(TOP) + 2)
    places = lists.select(*PAIR, place=pl.int_range(pl.len()).over("user"))
    hits = places.join(test, on=PAIR, how="semi").join(test.group_by("user").len(), on="user")
    ideals = np.cumsum(discounts)[hits["len"].clip(upper_bound=TOP).to_numpy() - 1]
    return float((discounts[hits["place"]] / ideals).sum() / test["user"].n_unique())


def matrix(rows: pl.DataFrame, n_items: int) -> tuple[np.ndarray, sparse.csr_matrix]:
    users, numbers = np.unique(rows["user"], return_inverse=True)
    ones = np.ones(len(rows), np.float32)
    return users, sparse.csr_matrix((ones, (numbers, rows["item"])), (len(users), n_items))


class Als:
    """Default ALS, over the items that it was trained on."""

    def __init__(self, rows: pl.DataFrame, threads: int = THREADS) -> None:
        self.items = np.unique(rows["item"])
        choices = self._matrix(rows)[1]
        self.model = AlternatingLeastSquares(num_threads=threads, random_state=0)
        self.seconds = timed(lambda: self.model.fit(choices, show_progress=False))[1]

    def _matrix(self, rows: pl.DataFrame) -> tuple[np.ndarray, sparse.csr_matrix]:
        known = rows.filter(np.isin(rows["item"], self.items))
        numbered = known.with_columns(item=np.searchsorted(self.items, known["item"]))
        return matrix(numbered, len(self.items))

    def recommend(self, rows: pl.DataFrame, are_new: bool = False) -> pl.DataFrame:
        users, choices = self._matrix(rows)
        best = self.model.recommend(np.arange(len(users)), choices, TOP, recalculate_user=are_new)[
            0
        ]
        return pl.DataFrame({"user": users.repeat(TOP), "item": self.items[best.ravel()]})


def popular(trained_on: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    ranked = trained_on.group_by("item").len().sort("len", "item", descending=[True, False])
    lists = []
    for (user,), own in rows.group_by("user"):
        unseen = np.setdiff1d(ranked["item"][: len(own) + TOP], own["item"], assume_unique=True)
        lists += [(user, item) for item in unseen[:TOP].tolist()]
    return pl.DataFrame(lists, PAIR, orient="row")


def show(*cells: Any) -> None:
    print(
        "|", " | ".join(f"{x:.4g}" if isinstance(x, float) else x for x in cells), "|", flush=True
    )


def heading(title: str, *headers: str) -> None:
    print(f"\n{title}\n\n| {' | '.join(headers)} |\n" + "|---" * len(headers) + "|")


def scorecard() -> None:
    recorded = pl.read_csv(data_file("histories", "peer_scores.csv")).pivot(
        "peer", index="table", values="ndcg"
    )
    peers = ["popular", "als", "als_tuned", "ease_tuned"]
    heading("NDCG@10", "table", *peers, "fast", "balanced", "ALS, s", "fast, s", "balanced, s")
    figures = []
    for name in SCORECARD:
        rows, test = (each.select(PAIR) for each in split(name))
        own = recorded.filter(table=name).select(peers).row(0)
        fast, fast_seconds = min(
            (timed(partial(train, rows, effort="fast")) for _ in range(3)), key=lambda run: run[1]
        )
        balanced, seconds = timed(partial(train, rows))
        scores = [ndcg(model.recommend(rows), test) for model in (fast, balanced)]
        als_seconds = min(Als(rows, threads).seconds for threads in (1, THREADS, THREADS))
        figures.append([*own, *scores, als_seconds, fast_seconds, seconds])
        show(name, *figures[-1])
    means = np.exp(np.log(figures).mean(axis=0))
    show("geometric mean", *means)
    _, _, als, ease, fast, balanced, als_seconds, fast_seconds, seconds = means
    print(f"\nfast: {fast / als:.3f} of tuned ALS, in {fast_seconds / als_seconds:.2f} ALS fits")
    print(f"balanced: {balanced / ease:.3f} of tuned EASE, in {seconds / als_seconds:.2f} ALS fits")


def scale() -> None:
    rows, test = split("books")
    model, fitting = timed(partial(train, rows))
    lists, listing = timed(partial(model.recommend, rows, threads=THREADS))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e6
    )
    recorded = pl.read_csv(data_file("histories", "peer_scores.csv")).filter(table="books")
    peers = dict(recorded.select("peer", "ndcg").rows())
    heading("books", "popular", "ALS", "nudgenet", "fit, s", "all lists, s", "peak memory, GB")
    show(peers["popular"], peers["als"], ndcg(lists, test), fitting, listing, peak)

    rows = read("citeulike").filter(pl.col("item") < 10_000)
    model, mine = train(rows), {"item": rows["item"][:50].to_list()}
    seconds = np.median([timed(partial(model.recommend, mine))[1] for _ in range(300)])
    print(f"\nOne list from 50 choices, at {model.net.n_items:,} items: {1000 * seconds:.2f} ms")


def newcomers() -> None:
    title = "A fifth of the users are left out of training, and give 15 items. The rest are hits."
    heading(title, "table", "popular", "ALS", "nudgenet")
    for name in SCORECARD:
        rows = read(name).select(PAIR).sample(fraction=1, shuffle=True, seed=0)
        is_new, place = pl.col("user") % 5 == 0, pl.int_range(pl.len()).over("user")
        known, new = rows.filter(~is_new), rows.filter(is_new & (pl.len().over("user") > 15))
        given, test = new.filter(place < 15), new.filter(place >= 15)
        contenders = popular(known, given), Als(known).recommend(given, are_new=True)
        show(name, *(ndcg(lists, test) for lists in (*contenders, train(known).recommend(given))))


def new_items() -> None:
    is_new, items = pl.col("item") % 5 == 0, read("citeulike_items")
    rows, test = split("citeulike")
    known, chosen = rows.filter(~is_new), read("citeulike").filter(is_new)
    model, peers = (
        train(known, items=items.filter(~is_new)),
        (popular(known, known), Als(known).recommend(known)),
    )
    title = "citeulike, with a fifth of its items left out of training and known by their tags"
    heading(title, "candidates", "hits", "popular", "ALS", "nudgenet")
    lists = (*peers, model.recommend(known, items=items))
    show("all", "test rows", *(ndcg(each, test) for each in lists))
    show("all", "every choice of a new item", *(ndcg(each, chosen) for each in lists))
    lists = (*peers, model.recommend(known, items=items.filter(is_new)))
    show("new", "every choice of a new item", *(ndcg(each, chosen) for each in lists))


def liked() -> None:
    rows, test = split("movielens")
    test, items = test.filter(pl.col("rating") >= 4), read("movielens_items")
    models = train(rows), train(rows, rating="rating"), train(rows, rating="rating", items=items)
    lists = popular(rows, rows), Als(rows).recommend(rows), *(x.recommend(rows) for x in models)
    headers = "popular", "ALS", "nudgenet", "with ratings", "with ratings and items"
    heading("MovieLens, counting only test ratings of 4 or more", *headers)
    show(*(ndcg(each, test) for each in lists))


def rank() -> None:
    (rows, test), films = split("movielens"), read("movielens_items").drop("title")
    kinds = dict.fromkeys(PAIR, "category")
    model = nudgenet.train(rows.drop("time").join(films, on="item"), "rating", kinds=kinds)
    users = rows.select("user").unique().sort("user")[::5]
    candidates = users.join(films, how="cross").join(rows, on=PAIR, how="anti")
    predicted = candidates.hstack(model.predict(candidates))
    plain = predicted.sort("predicted_rating", descending=True).group_by("user").head(TOP)
    known = rows.group_by("item").len().filter(pl.col("len") > 10)
    heading("Ranking MovieLens by predicted rating", "order", "with 10 ratings or fewer", "NDCG@10")
    for name, lists in (("predict", plain), ("rank", model.rank(candidates, top=TOP, per="user"))):
        share = len(lists.join(known, on="item", how="anti")) / len(lists)
        show(name, f"{share:.0%}", ndcg(lists, test.join(users, on="user")))


def main() -> None:
    warnings.simplefilter("ignore", nudgenet.NudgeWarning)  # Some test items are new.
    threadpool_limits(1, "blas")
    train(split("lastfm")[0], effort="fast")  # Loads the compiled engine.
    parts = scale, scorecard, newcomers, new_items, liked, rank
    for part in parts:
        if part.__name__.replace("_", "-") in sys.argv[1:] or not sys.argv[1:]:
            part()


if __name__ == "__main__":
    main()
