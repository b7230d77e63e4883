"""Held-out scores must be what new rows will see."""

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeError, NudgeWarning
from nudgenet.data.copies import Copies
from nudgenet.data.folds import CrossValidation
from nudgenet.data.preparation import prepare
from nudgenet.io.tables import open_table
from nudgenet.settings import Settings

ROW = pl.int_range(pl.len())
GUESSING = "not clearly better than guessing"


def folds_of(table, share=0.2, **options):
    """Each fold's training rows and held-out rows."""
    dataset = prepare(open_table(table), Settings(target="y", **options))
    splitter = CrossValidation(dataset, Copies([dataset]), share, 0)
    folds = map(splitter.fold, range(splitter.n_folds))
    return [(table[fold.training[0].rows], table[fold.held_out.rows]) for fold in folds]


def test_validation_is_the_share_that_a_network_holds_out(base_table, shops):
    model = nudgenet.train(shops(2400), target="y", validation=0.25, members=1)
    assert model.summary.validation["y"].n_rows == 600
    assert not nudgenet.train(base_table, target="y", validation=0, epochs=1).summary.validation


def test_folds_share_out_the_rows_and_each_class_evenly(base_table):
    table = base_table.with_columns(y=pl.Series(["a"] * 500 + ["b"] * 80 + ["c"] * 20))
    held = [held for _, held in folds_of(table)]
    assert pl.concat(held).sort("a").equals(table.sort("a"))
    for own in held:
        assert own["y"].value_counts().sort("y")["count"].to_list() == pytest.approx(
            [100, 16, 4], abs=2
        )


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_every_fold_trains_on_every_class_however_rare(base_table, share):
    table = base_table.with_columns(y=pl.Series(["a", "b"] * 297 + list("cddeee")))
    assert all(training["y"].n_unique() == 5 for training, _ in folds_of(table, share))


def test_a_class_with_one_row_is_kept(base_table):
    labels = np.where(base_table["y"] > 0, "high", "low").tolist()
    table = base_table.with_columns(y=pl.Series([*labels[:-1], "rare"]))
    assert "probability_y_rare" in nudgenet.train(table, "y", effort="fast").predict(table).columns


def test_a_sorted_file_does_as_well_as_a_shuffled_one(base_table):
    train, test = base_table[:450], base_table[450:]
    shuffled, ordered = (nudgenet.train(each, target="y") for each in (train, train.sort("y")))
    assert ordered.evaluate(test)["y"]["rmse"] < 1.3 * shuffled.evaluate(test)["y"]["rmse"]


@pytest.mark.parametrize("group", [ROW % 2, ROW % 37, ROW.sqrt().floor(), ROW.clip(0, 3)])
@pytest.mark.parametrize("time", [None, "c"])
def test_a_group_never_straddles_a_split(base_table, group, time):
    for training, held in folds_of(base_table.with_columns(site=group), group="site", time=time):
        assert min(len(training), len(held)) > 0
        assert not set(training["site"]) & set(held["site"])


def test_group_shows_that_recognising_a_patient_is_not_predicting():
    rng = np.random.default_rng(0)
    visits = rng.normal(size=(60, 6)).repeat(15, axis=0) + rng.normal(0, 0.01, (900, 6))
    table = pl.DataFrame(visits, list("abcdey")).with_columns(patient=ROW // 15)
    naive = nudgenet.train(table, target="y", ignore="patient", effort="fast")
    with pytest.warns(NudgeWarning, match=GUESSING):
        honest = nudgenet.train(table, target="y", group="patient", effort="fast")
    assert naive.summary.validation["y"].scores["r2"] > 0.8
    assert "groups the rows" in honest.summary.left_out["patient"]


def test_time_holds_out_the_latest_rows_and_never_splits_an_instant(base_table):
    day = pl.when(ROW > 5).then(pl.date(2024, 1, 1) + pl.duration(days=ROW * 7 % 50))
    [(training, held)] = folds_of(base_table.with_columns(day=day), time="day")
    assert training["day"].max() < held["day"].min()
    assert held["day"].null_count() == 0
    assert len(held) == pytest.approx(120, abs=12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "same"}, "at least two groups"),
        ({"time": "same"}, "two different times"),
        ({"time": "word"}, "dates or numbers, but 'word' holds text"),
        ({"time": "week", "group": "word"}, "Every group starts at the same time"),
        ({"group": "wrod"}, "Did you mean 'word'"),
        ({"weight": "a"}, "'a' must be a number from 0 up; row 2"),
        ({"class_weight": "balanced"}, "needs a class target"),
        ({"costs": {"odd": 2}}, "needs a class target"),
        ({"target": "word", "costs": 2}, "must name each class"),
        ({"target": "word", "costs": {"odd": 0}}, "must be a number above 0"),
        ({"target": "word", "costs": {"odds": 2}}, "No class is called 'odds'"),
        ({"target": "word", "class_weight": {"odds": 2}}, "No class is called 'odds'"),
    ],
)
def test_splits_and_weights_that_cannot_work_are_refused(base_table, options, message):
    table = base_table.with_columns(same=1, week=ROW // 2, word=pl.Series(["even", "odd"] * 300))
    with pytest.raises(NudgeError, match=message):
        nudgenet.train(table, **{"target": "y", **options})


def test_weight_says_how_much_a_row_counts(base_table):
    table = pl.concat(
        base_table.with_columns(y=pl.col("y") + shift, w=weight)
        for shift, weight in ((0, 3.0), (4, 1.0), (1000, 0.0))
    )
    model = nudgenet.train(table, target="y", weight="w", effort="fast")
    shift = (model.predict(base_table)["predicted_y"] - base_table["y"]).mean()
    assert shift == pytest.approx(1, abs=0.35)


@pytest.mark.parametrize("class_weight", ["balanced", {True: 10}])
@pytest.mark.filterwarnings("ignore:.*almost never predicted")
def test_class_weight_finds_more_of_a_rare_class(base_table, class_weight):
    table = base_table.select("a", y=pl.col("y") + 3 * pl.col("c") > 6)
    plain, weighted = (
        nudgenet.train(table, "y", class_weight=each, effort="fast").evaluate(table)["y"]["recall"]
        for each in (None, class_weight)
    )
    assert weighted["True"] > plain["True"] + 0.2


@pytest.mark.parametrize(
    ("noise", "options"),
    [
        (pl.col("c"), {}),
        (pl.col("c") > 0, {}),
        ((2 * pl.col("c")).exp(), {"loss": "mae"}),
        (pl.col("c") > 1.2, {"class_weight": "balanced"}),
    ],
)
def test_noise_is_seldom_called_better_than_guessing(noise, options):
    """A test at two standard errors is fooled about once in forty."""
    tables = np.random.default_rng(0).normal(size=(10, 600, 3))
    with pytest.warns(NudgeWarning, match=GUESSING) as caught:
        models = [
            nudgenet.train(table.select("a", "b", y=noise), "y", effort="fast", **options)
            for table in (pl.DataFrame(each, list("abc")) for each in tables)
        ]
    assert len(caught) >= len(models) - 2
