"""Lists, likenesses, reasons and scores. A synthetic film's genre is its id modulo 8."""

import logging

import numpy as np
import polars as pl
import pytest

from nudgenet import NudgeError, NudgeWarning

PAIR = ["userId", "movieId"]
WESTERNS = {"movieId": [8, 16, 24]}


def genres(lists):
    return (lists["movieId"] % 8).to_list()


def scores(model, history):
    return dict(model.recommend(history, top=1000).select("movieId", "score").rows())


def test_everyone_gets_unseen_items_best_first(plain, ratings):
    lists = plain.recommend(ratings.reverse(), top=7)
    assert lists.columns == [*PAIR, "score"]
    assert (
        lists["userId"].to_list() == np.repeat(ratings["userId"].unique().sort()[::-1], 7).tolist()
    )
    assert lists.join(ratings, on=PAIR).is_empty()
    assert (np.diff(lists["score"].to_numpy().reshape(-1, 7)) <= 0).all()


def test_a_list_depends_on_no_other_user_nor_on_threads(plain, ratings):
    crowd = pl.concat([ratings.with_columns(pl.col("userId") + 1000 * n) for n in range(4)])
    lists = plain.recommend(crowd, threads=2)
    assert lists.equals(plain.recommend(crowd, threads=1))
    alone = plain.recommend(ratings.filter(userId=77).drop("userId"))
    assert lists.filter(userId=3077).drop("userId").equals(alone)


@pytest.mark.parametrize("liked", [[8], [8, 16, 24]])
def test_a_newcomer_gets_their_own_taste(plain, liked):
    assert genres(plain.recommend({"movieId": liked}, top=5)).count(0) >= 4


def test_no_history_gets_the_most_popular(plain, ratings):
    counts = dict(ratings["movieId"].value_counts().rows())
    listed = plain.recommend({"movieId": []})["movieId"]
    assert [counts[each] for each in listed] == sorted(counts.values(), reverse=True)[:10]


def test_unknown_items_are_ignored_with_a_warning(plain):
    history = {"userId": ["a", "a", "b", "c"], "movieId": [8, 9999, 9999, None]}
    with pytest.warns(NudgeWarning, match="2 rows of 4.*'9999'.*leaves 2 users"):
        lists = plain.recommend(history)
    assert lists.filter(userId="a").drop("userId").equals(plain.recommend({"movieId": [8]}))
    assert lists.filter(userId="c").drop("userId").equals(plain.recommend({"movieId": []}))


def test_a_renamed_user_column_is_not_passed_over(plain, ratings):
    with pytest.warns(NudgeWarning, match="one person's. Did you mean 'user_id'"):
        plain.recommend(ratings.rename({"userId": "user_id"}))


def test_a_dislike_counts_against_its_kin(full):
    without, disliked, liked = (
        scores(full, {"movieId": [8, 1][: len(stars)], "rating": stars})
        for stars in ([5], [5, 1], [5, 5])
    )
    kin = range(9, 100, 8)
    assert all(disliked[each] < without[each] < liked[each] for each in kin)
    assert 1 not in disliked


def test_repeats_allow_what_was_liked_but_not_what_was_disliked(full):
    history = {"movieId": [8, 16, 1], "rating": [5, 5, 1]}
    listed = set(full.recommend(history, top=1000, repeats=True)["movieId"])
    assert listed == set(range(390)) - {1}


def test_the_latest_rating_holds_and_a_blank_one_does_not(full, caplog):
    history = {"movieId": [8, 1, 1, 1], "rating": [5, 1, 5, None], "timestamp": [9, 9, 2, 9]}
    with caplog.at_level(logging.INFO, "nudgenet"):
        assert scores(full, history) == scores(full, {"movieId": [8, 1], "rating": [5, 1]})
    assert "recur in 2 rows" in caplog.text


def test_plays_count_as_repeated_rows_do_and_none_is_a_dislike(train, ratings):
    plays = np.random.default_rng(0).geometric(0.3, len(ratings))
    model = train(ratings.with_columns(plays=plays), rating="plays")
    counted = scores(model, {"movieId": [8, 1, 2], "plays": [3, 1, 0]})
    assert counted == scores(model, {"movieId": [8, 1, 8, 8]})
    assert genres(model.recommend({"movieId": [8, 9], "plays": [50, 1]}, top=3)) == [0] * 3
    assert genres(model.recommend({"movieId": [8, 9], "plays": [1, 50]}, top=3)) == [1] * 3


def test_items_that_nobody_chose_are_judged_by_their_columns(full, catalog):
    """384 was in the table of items in training, and 392 is new."""
    lists = full.recommend(WESTERNS, top=2, items=catalog[380:])
    assert lists.columns == [*catalog.columns, "score"]
    assert sorted(lists["title"]) == ["Western 384", "Western 392"]
    assert genres(full.recommend({"movieId": [393]}, top=3, items=catalog)) == [1] * 3


def test_new_candidates_that_nothing_describes_are_named(plain, full, catalog):
    candidates = {"movieId": [1, 2, 5000]}
    for model, reason in ((plain, "no columns"), (full, "lacks the column 'genre'")):
        with pytest.warns(NudgeWarning, match=f"1 of the 3 candidates.*'5000'.*{reason}"):
            assert sorted(model.recommend(WESTERNS, items=candidates)["movieId"]) == [1, 2]
    with pytest.raises(NudgeError, match="cannot be recommended"):
        plain.recommend(WESTERNS, items={"movieId": [5000]})


def test_a_column_of_the_items_never_hides_the_score(plain):
    lists = plain.recommend(WESTERNS, items={"movieId": [1, 32], "score": ["low", "high"]})
    assert lists.select("movieId", "item_score").rows() == [(32, "high"), (1, "low")]


def test_the_reasons_are_the_choices_of_the_same_kind(full):
    history = {"movieId": [8, 16, 9, 17, 2], "rating": [5, 5, 5, 5, 1]}
    lists = full.recommend(history, why=True)
    assert set(genres(lists)) == {0, 1}
    for item, because, titles in lists.select("movieId", "because", "because_title").rows():
        assert because[0] % 8 == item % 8
        assert 2 not in because
        assert titles.split("; ")[0].endswith(f" {because[0]}")
    assert full.recommend({"movieId": []}, 1, why=True)["because"].to_list() == [[]]


def test_similar_items_share_a_genre(plain, full, catalog):
    like = plain.similar(11, top=5)
    assert genres(like) == [3] * 5
    assert 11 not in like["movieId"]
    assert full.similar("romance 11").equals(full.similar(11))
    assert set(full.similar(395, 3, items=catalog)["genre"]) == {"Romance"}
    with pytest.raises(NudgeError, match="Did you mean 'Romance 11'"):
        full.similar("Romanse 11")


def test_ids_come_back_as_they_were_given(train, plain, ratings, tmp_path):
    expected = plain.recommend(ratings)
    as_text = dict.fromkeys(PAIR, pl.String)
    assert plain.recommend(ratings.cast(as_text)).equals(expected.cast(as_text))
    assert plain.recommend(ratings.to_pandas()).equals(expected.to_pandas())
    ratings.write_csv(tmp_path / "ratings.csv")
    assert plain.recommend(tmp_path / "ratings.csv").equals(expected)

    codes = ratings.with_columns(pl.col(PAIR).cast(pl.String).str.zfill(5))
    codes.write_csv(tmp_path / "codes.csv")
    lists = train(tmp_path / "codes.csv").recommend(tmp_path / "codes.csv")
    assert {len(each) for name in PAIR for each in lists[name]} == {5}


def test_scores_agree_with_a_sum_by_hand(plain):
    history = {"userId": [1, 2], "movieId": [8, 9]}
    first, second = plain.recommend(history, top=3)["movieId"].to_numpy().reshape(2, 3)
    # One hit in second place of two to find, of which one is unknown. Then one hit in first place.
    later = {"userId": [1, 1, 1, 2], "movieId": [first[1], 9999, 8, second[0]]}
    found, discount = plain.evaluate(history, later, top=3), 1 / np.log2(3)
    assert found["ndcg"] == pytest.approx((discount / (1 + discount) + 1) / 2)
    assert found["recall"] == pytest.approx(0.75)
    assert found["coverage"] == len({*first, *second}) / plain.net.n_items
    assert found["popular"].keys() == {"ndcg", "recall", "coverage"}


def test_lists_beat_popularity_for_users_that_training_never_saw(full):
    from nudgenet.examples.histories import film_ratings

    others = film_ratings(seed=1).filter(pl.col("movieId") < 380)
    is_later = pl.col("timestamp") % 4 == 0
    found = full.evaluate(others.filter(~is_later), others.filter(is_later))
    assert found["ndcg"] > 2 * found["popular"]["ndcg"] > 0
    assert found["coverage"] > found["popular"]["coverage"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.recommend(WESTERNS, top=0), "top must be"),
        (lambda model: model.recommend({"film": [1]}), "no column 'movieId'"),
        (lambda model: model.recommend(WESTERNS, items={"film": [1]}), "items need their ids"),
        (lambda model: model.similar(9999), "knows no item 9999"),
        (lambda model: model.evaluate(WESTERNS, WESTERNS), "no like that is not in the history"),
        (lambda model: model.evaluate(WESTERNS, {"userId": 1, "movieId": 2}), "Only one of"),
        (lambda model: model.predict(WESTERNS), "This is a recommender"),
    ],
)
def test_mistakes_are_refused(plain, call, message):
    with pytest.raises(NudgeError, match=message):
        call(plain)


def test_a_title_is_found_as_people_say_it(train, ratings, catalog):
    titles = {8: "Godfather, The (1972)", 9: "Heat (1986)", 10: "Heat (1995)"}
    title = pl.col("movieId").replace_strict(titles, default=pl.col("title"))
    films = train(ratings, items=catalog.with_columns(title=title))
    assert films.similar("the godfather").equals(films.similar(8))
    assert films.similar("Heat (1995)").equals(films.similar(10))
    with pytest.raises(NudgeError, match="2 items have the title"):
        films.similar("Heat")
    with pytest.raises(NudgeError, match="knows no item"):
        films.similar("Godfather, The (2020)")
