"""Training on histories as they come, under the same runtime as tables."""

import time
import warnings

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeError, NudgeWarning
from nudgenet.runtime import budget


def assert_same(model, other):
    assert model.catalog.ids == other.catalog.ids
    assert np.array_equal(model.net.vectors, other.net.vectors)
    assert np.array_equal(model.net.companions.values, other.net.companions.values)


def test_training_reports_held_out_scores_beside_popularity(full):
    held = full.summary.validation
    assert full.summary.by_time
    assert held.beats_popularity
    assert 1 > held.scores["ndcg"] > 2 * held.popular["ndcg"] > 0


def test_the_model_depends_on_the_seed_alone(train, plain, ratings, tmp_path, monkeypatch):
    ratings.sample(fraction=1, shuffle=True, seed=0).write_csv(tmp_path / "shuffled.csv")
    monkeypatch.setattr(budget, "_SLICE", 1e7)
    assert_same(train(tmp_path / "shuffled.csv", threads=1), plain)
    assert not np.array_equal(train(ratings, seed=1).net.vectors, plain.net.vectors)


def test_choices_at_random_are_warned_of_even_if_repeated(train):
    users, items = np.random.default_rng(0).integers(300, size=(2, 4000))
    with pytest.warns(NudgeWarning, match="not clearly better than the most popular"):
        train({"userId": np.tile(users, 3), "movieId": np.tile(items, 3)})


def test_where_tastes_change_the_latest_choices_count_most(train):
    rng = np.random.default_rng(0)
    genres = rng.integers(8, size=(500, 2)).repeat(12, axis=1)
    history = {
        "userId": np.arange(500).repeat(24),
        "movieId": (genres + 8 * rng.integers(30, size=genres.shape)).ravel(),
        "day": np.tile(np.datetime64("2024-01-01") + np.arange(24), 500),
    }
    model = train(history, time="day")
    days = [f"2025-03-{day:02}" for day in range(13, 21)]
    for order, genre in ((1, 1), (-1, 0)):
        mine = {"movieId": [0, 8, 16, 24, 1, 9, 17, 25], "day": days[::order]}
        assert set(model.recommend(mine, top=5)["movieId"] % 8) == {genre}


@pytest.mark.parametrize(
    ("values", "kind", "middle"),
    [
        ([1, 2, 3, 4, 4, 5, 5], "rating", 3),
        ([1, 3, 4, 5] * 400 + [99], "rating", 3),
        ([10, 60, 80, 100], "rating", 50.5),
        ([4, 4, 4, 4, 5], "rating", 3),
        ([-1, 1, 1], "rating", 0),
        ([0, 0, 0, 0, 1], "rating", 0.5),
        (["yes", "yes", "no"], "rating", 0.5),
        ([True, True, False], "rating", 0.5),
        ([1, 1, 1, 1, 2, 3, 5], "count", None),
        ([3, 40, 120, 300, 11000], "count", None),
        ([1], "count", None),
    ],
    ids=lambda value: str(value)[:24],
)
@pytest.mark.filterwarnings("ignore:.*most popular")
def test_ratings_are_told_from_counts(train, ratings, values, kind, middle):
    history = ratings[:2000].with_columns(rating=np.resize(values, 2000))
    feedback = train(history, rating="rating").roles.feedback
    assert feedback.kind == kind
    assert kind == "count" or feedback.middle == middle


def test_a_quantity_is_a_count_and_its_zeros_are_named(train, ratings):
    history = ratings.with_columns(orderQty=pl.col("rating") - 1)
    with pytest.warns(NudgeWarning, match="where the count 'orderQty' is 0"):
        assert train(history, rating="orderQty").summary.n_choices < len(history)
    assert train(history, rating="orderQty", missing={"orderQty": 0}).summary.n_choices == len(
        history
    )


def test_the_kind_of_rating_can_be_set(train, ratings):
    assert train(ratings, rating="rating", kinds={"rating": "count"}).roles.feedback.kind == "count"


@pytest.mark.parametrize("seed", range(25))
def test_any_small_history_gives_sound_lists(train, seed):
    rng = np.random.default_rng(seed)
    n_rows, n_users, n_items = rng.choice([1, 2, 5, 40, 700], 3)
    history = pl.DataFrame(
        {
            "userId": rng.integers(n_users, size=n_rows),
            "movieId": rng.integers(n_items, size=n_rows),
            "rating": np.append(5, rng.integers(1, 6, n_rows - 1)),
            "when": np.append(9, rng.integers(3, size=n_rows - 1)),
        }
    )
    options = {"rating": "rating"} if seed % 2 else {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NudgeWarning)
        model = train(history, time="when" if seed % 4 else None, **options)
    lists = model.recommend(history, top=3, why=True)
    n_known = history["movieId"].n_unique()
    n_unseen = n_known - history.group_by("userId").agg(pl.n_unique("movieId"))["movieId"]
    assert len(lists) == n_unseen.clip(upper_bound=3).sum()
    assert lists["score"].is_finite().all()
    assert lists.join(history, on=["userId", "movieId"]).is_empty()


def test_blank_and_undescribed_rows_are_counted(train, ratings, catalog):
    history = ratings.with_columns(pl.when(pl.row_index() > 2).then("userId"))
    with pytest.warns(NudgeWarning) as caught:
        train(history, items=pl.concat([catalog[5:], catalog[-2:]]))
    found = {each.message.cause: each.message.problem for each in caught}
    assert "3 rows" in found.pop("blank id")
    assert "lacks 5 of" in found.pop("undescribed items")
    assert "2 rows" in found.pop("repeated item")
    assert not found


def test_stopping_keeps_what_there_is(train, ratings, stop_at, short_slices):
    for share in (0.3, 0.6):
        model = train(ratings, effort="balanced", progress=stop_at(share))
        assert model.summary.validation.beats_popularity
        assert set(model.recommend({"movieId": [8, 16, 24]}, top=3)["movieId"] % 8) == {0}


def test_progress_rises_to_the_end(train, ratings):
    seen = []
    train(ratings, effort="balanced", progress=seen.append)
    done = [each.done for each in seen]
    assert done == sorted(done)
    assert done[-1] == pytest.approx(1)
    assert seen[-1].training_loss < np.log(400)


def test_a_time_limit_cuts_training_short(train, plain, ratings):
    def dawdle(progress):
        seen.append(progress)
        time.sleep(0.2)

    seen = []
    model = train(ratings, effort="best", time_limit=0.7, progress=dawdle, threads=1)
    assert len(seen) < 10
    assert len(model.recommend({"movieId": [8]})) == 10


def test_a_checkpoint_resumes_to_the_same_model(
    train, plain, ratings, stop_at, short_slices, tmp_path
):
    path, seen = tmp_path / "run.checkpoint", []
    train(ratings, checkpoint=path, progress=stop_at(0.6))
    assert_same(train(ratings, checkpoint=path, progress=seen.append), plain)
    assert seen[0].done > 0.6
    assert not path.exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"item": None}, "Name both user and item, among 'userId'"),
        ({"item": "movie"}, "Did you mean 'movieId'"),
        ({"item": "userId"}, "'userId' has two roles"),
        ({"rating": "words"}, "neither ratings, nor counts"),
        ({"time": "words"}, "dates or numbers"),
        ({"items": {"movieId": ["x", "y"], "year": [1, 2]}}, "None of the history's items"),
        ({"ignore": "year"}, "there is no table of them"),
        ({"epochs": 3}, "no option 'epochs'"),
    ],
)
def test_mistakes_are_refused(ratings, options, message):
    history = ratings.with_columns(words=np.resize(["good", "bad", "dull"], len(ratings)))
    with pytest.raises(NudgeError, match=message):
        nudgenet.train_recommender(history, **{"user": "userId", "item": "movieId"} | options)


def test_training_a_table_of_ratings_points_here(ratings):
    with pytest.warns(NudgeWarning) as caught:
        nudgenet.train(ratings, "rating", ignore="timestamp", effort="fast", epochs=1)
    [hint] = [each.message for each in caught if each.message.cause == "histories"]
    assert "train_recommender(table, user='userId', item='movieId')" in hint.remedy
