"""Ranking, and leaving out what has been seen."""

import logging

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeError, NudgeWarning
from nudgenet.examples.tables import FILM_TARGETS, films

CATALOGUE = films(40, seed=1).drop(FILM_TARGETS)


@pytest.fixture(scope="module")
def model():
    return nudgenet.train(films(), target=FILM_TARGETS, effort="fast")


def left_out(model, catalogue, **options):
    """The places in the catalogue of the rows that ranking drops."""
    kept = model.rank(catalogue.with_row_index("place"), **options)["place"]
    return sorted(set(range(len(catalogue))) - set(kept))


@pytest.mark.parametrize(
    ("by", "column"),
    [
        (None, "probability_liked_yes"),
        ("liked", "probability_liked_yes"),
        ("Liked=NO", "probability_liked_no"),
        ("box_office", "predicted_box_office"),
        ("oscar_odds", "predicted_oscar_odds"),
    ],
)
def test_the_best_come_first_with_their_own_columns(model, by, column):
    expected = CATALOGUE.hstack(model.predict(CATALOGUE)).sort(column, descending=True)
    assert model.rank(CATALOGUE, by=by, top=5).equals(expected[:5])


def test_pandas_candidates_keep_their_index(model):
    ranked = model.rank(CATALOGUE.to_pandas().set_index("title"), top=3)
    assert ranked.index.tolist() == model.rank(CATALOGUE, top=3)["title"].to_list()


@pytest.mark.parametrize(("yes", "no"), [(True, False), (1, 0), ("Y", "N"), ("Yes", "No")])
def test_best_means_yes(base_table, yes, no):
    table = base_table.with_columns(y=np.where(base_table["y"] > 0, yes, no))
    assert nudgenet.train(table, "y", effort="fast").rank(table, top=5)["y"].to_list() == [yes] * 5


def test_other_classes_must_be_named(base_table):
    table = base_table.with_columns(y=np.where(base_table["y"] > 0, "fresh", "rotten"))
    model = nudgenet.train(table, target="y", effort="fast")
    with pytest.raises(NudgeError, match="'y=fresh', 'y=rotten'"):
        model.rank(table)
    assert set(model.rank(table, by="y=rotten", top=5)["y"]) == {"rotten"}


def test_keys_match_however_they_were_typed_and_are_counted(model, caplog):
    seen = [{"title": " film 2"}, {"title": "FILM 5"}, {"title": "Unlisted"}, {"title": None}]
    with caplog.at_level(logging.INFO, "nudgenet"):
        assert left_out(model, CATALOGUE, exclude=seen, key="title") == [1, 4]
    assert "2 of 4 rows to exclude matched" in caplog.text


def test_a_key_of_several_columns_tells_a_remake_from_its_original(model, tmp_path):
    catalogue = CATALOGUE[:5].with_columns(
        title=pl.Series(["Dune", "Dune", "1917", "Heat", None]),
        year=pl.Series([1984, 2021, 2019, None, None]),
    )
    seen = tmp_path / "seen.csv"
    seen.write_text("year,title,stars\n2021.0,Dune,4\n2019.0,1917,5\n,Heat,3\n,,1\n1984.0,Heat,2\n")
    assert left_out(model, catalogue, exclude=seen, key=["title", "year"]) == [1, 2, 3]


def test_keys_that_match_nothing_are_warned_of(model):
    with pytest.warns(NudgeWarning, match="0 of 1 row to exclude matched"):
        assert left_out(model, CATALOGUE, exclude={"title": "Film 2 (1999)"}, key="title") == []


def test_excluding_everything_leaves_nothing(model):
    assert model.rank(CATALOGUE, exclude=CATALOGUE, key="title", per="director", top=2).is_empty()


@pytest.mark.parametrize("key", ["title", ["user", "title"]])
def test_each_user_gets_the_best_that_they_have_not_seen(model, key):
    candidates = pl.DataFrame({"user": range(300)}).join(CATALOGUE, how="cross")
    candidates = candidates.sample(fraction=1, shuffle=True, seed=0)
    seen = candidates[:4000].select("user", "title")
    unseen = model.rank(candidates.join(seen, on=["user", "title"], how="anti"))
    expected = unseen.group_by("user").head(3).sort("user", maintain_order=True)
    assert model.rank(candidates, top=3, exclude=seen, key=key, per="user").equals(expected)


def test_a_list_that_names_no_user_is_excluded_for_all(model):
    candidates = pl.DataFrame({"user": ["a", "b"]}).join(CATALOGUE[:3], how="cross")
    options = {"exclude": {"title": "Film 1"}, "key": "title", "per": "user"}
    assert left_out(model, candidates, **options) == [0, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "takings"}, "Cannot rank by 'takings'"),
        ({"by": "box_office=high"}, "has no classes"),
        ({"top": -1}, "top must be a whole number"),
        ({"exclude": CATALOGUE}, "both exclude.*and key"),
        ({"key": "title"}, "both exclude.*and key"),
        ({"exclude": {"name": "Film 1"}, "key": "title"}, "rows to exclude.*no column 'title'"),
        ({"per": "user"}, "no column 'user'"),
    ],
)
def test_mistakes_are_refused(model, options, message):
    with pytest.raises(NudgeError, match=message):
        model.rank(CATALOGUE, **options)


def test_ranking_by_a_guess_is_warned_of(base_table):
    with pytest.warns(NudgeWarning, match="'c' is not clearly better"):
        model = nudgenet.train(base_table, target=["y", "c"], effort="fast")
    assert len(model.rank(base_table, by="y", top=1)) == 1
    with pytest.warns(NudgeWarning, match="'c' is not clearly better"):
        model.rank(base_table, by="c")


@pytest.mark.filterwarnings("ignore:.*new or very rare")
def test_a_candidate_seen_twice_does_not_top_the_list_by_luck():
    rng = np.random.default_rng(0)
    quality, counts = rng.normal(0, 0.5, 640), np.repeat([80, 2], [40, 600])
    quality[:5] = 1
    films = np.arange(640).repeat(counts)
    names = np.char.add("f", np.arange(640).astype(str))
    stars = quality[films] + rng.normal(size=len(films))
    model = nudgenet.train({"film": names[films], "y": stars}, "y", epochs=30, validation=0)
    candidates = pl.DataFrame({"film": names, "count": counts})
    by_prediction = candidates.hstack(model.predict(candidates)).top_k(5, by="predicted_y")
    ranked = model.rank(candidates)
    n_lucky = [(each["count"][:5] == 2).sum() for each in (by_prediction, ranked)]
    assert n_lucky[1] < n_lucky[0]
    assert ranked.filter(count=80)["predicted_y"].is_sorted(descending=True)
