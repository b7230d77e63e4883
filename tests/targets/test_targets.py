"""Targets of every kind, their scores and their uncertainty."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

import nudgenet
from nudgenet import NudgeError, NudgeWarning
from nudgenet.examples.tables import FILM_TARGETS, films, houses

ROW = pl.int_range(pl.len())


@pytest.fixture(scope="module")
def film_model():
    return nudgenet.train(films(), target=FILM_TARGETS, effort="fast")


def assert_learned_films(model):
    scores = model.evaluate(films(seed=1))
    assert scores["liked"]["accuracy"] > 0.85
    assert scores["box_office"]["r2"] > 0.8
    assert scores["oscar_odds"]["r2"] > 0.8


def test_one_model_learns_targets_of_mixed_kinds_and_scales(film_model):
    assert_learned_films(film_model)
    assert film_model.predict(films(5)).columns == [
        *("predicted_liked", "probability_liked_no", "probability_liked_yes"),
        *("predicted_box_office", "predicted_oscar_odds"),
    ]


def test_a_row_that_lacks_some_targets_teaches_the_others():
    one_each = [pl.when(index == ROW % 3).then(name) for index, name in enumerate(FILM_TARGETS)]
    model = nudgenet.train(films(1800).with_columns(one_each), FILM_TARGETS, effort="fast")
    assert model.summary.n_rows == 1800
    assert_learned_films(model)


def test_evaluate_scores_the_targets_that_the_table_has(film_model):
    partial = films(50).drop("liked").with_columns(oscar_odds=None)
    assert list(film_model.evaluate(partial)) == ["box_office"]
    with pytest.raises(NudgeError, match="no column 'liked'"):
        film_model.evaluate(films(50).drop(FILM_TARGETS))
    with pytest.raises(NudgeError, match="No row has a value"):
        film_model.evaluate(partial.drop("box_office"))


@pytest.mark.parametrize("loss", ["huber", "mae"])
def test_a_few_wildly_mistyped_targets_leave_the_rest_intact(loss):
    clean = houses(1500)
    mistyped = clean.with_columns(
        pl.col("price") * pl.when(ROW % 50 == 0).then(10_000).otherwise(1)
    )
    errors = [
        nudgenet.train(each, "price", loss=loss, effort="fast").evaluate(houses(seed=1))["price"]
        for each in (clean, mistyped)
    ]
    assert errors[1]["mae"] < 1.1 * errors[0]["mae"]


def test_number_scores_match_scikit_learn():
    model, test = nudgenet.train(houses(), "price", delta=25_000, effort="fast"), houses(300, 1)
    actual, predicted = test["price"].to_numpy(), model.predict(test)["predicted_price"].to_numpy()
    errors = np.abs(predicted - actual)
    assert model.evaluate(test)["price"] == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(actual, predicted),
            "mse": metrics.mean_squared_error(actual, predicted),
            "mae": metrics.mean_absolute_error(actual, predicted),
            "r2": metrics.r2_score(actual, predicted),
            "huber": np.where(errors < 25_000, errors**2 / 2, 25_000 * (errors - 12_500)).mean(),
            "bias": np.mean(predicted - actual),
            "median_percent_error": 100 * np.median(errors / actual),
        }
    )


@pytest.mark.parametrize("classes", [["high", "low"], ["a", "b", "c"]])
@pytest.mark.filterwarnings("ignore:.*almost never predicted")
def test_class_scores_match_scikit_learn(base_table, classes):
    noisy = (base_table["y"] + 2 * base_table["c"]).to_numpy()
    labels = np.array(classes)[np.digitize(noisy, [0, 2][: len(classes) - 1])]
    table = base_table.select(pl.col("a", "b").round(), y=labels)  # Rounding makes ties.
    model = nudgenet.train(table, target="y", effort="fast")
    result, scores = model.predict(table), model.evaluate(table)["y"]
    chosen, probabilities = result["predicted_y"].to_numpy(), result[:, 1:].to_numpy()
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(labels, probabilities))
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(labels, chosen))
    for name, peer in (("precision", metrics.precision_score), ("recall", metrics.recall_score)):
        expected = peer(labels, chosen, average=None, zero_division=0)
        assert scores[name] == pytest.approx(dict(zip(classes, expected, strict=True)))
    if len(classes) == 2:
        assert scores["auc"] == pytest.approx(metrics.roc_auc_score(labels, probabilities[:, 1]))


def test_evaluate_forgives_a_label_its_case_and_counts_a_new_one_wrong(film_model):
    table = films(100, seed=1)
    shouted = table.with_columns(pl.col("liked").str.to_uppercase())
    assert film_model.evaluate(shouted) == film_model.evaluate(table)
    with pytest.warns(NudgeWarning, match="100 rows.*'liked'.*'maybe'"):
        scores = film_model.evaluate(table.with_columns(liked=pl.lit("maybe")))
    assert scores["liked"]["accuracy"] == 0


@pytest.mark.parametrize("labels", [("high", "low"), (True, False), (7, -1), (1.5, -1.0)])
def test_labels_come_back_as_written(base_table, labels):
    table = base_table.with_columns(y=np.where(base_table["y"] > 0, *labels))
    model = nudgenet.train(table, target="y", kinds={"y": "class"}, effort="fast")
    predicted = model.predict(table)["predicted_y"]
    assert predicted.dtype == table["y"].dtype
    assert (predicted == table["y"]).mean() > 0.9


@pytest.mark.parametrize("labels", [("$5", "$10"), ("10%", "25%"), ("007", "010")])
def test_labels_that_look_like_amounts_come_back_as_written(base_table, labels):
    table = base_table.with_columns(y=np.where(base_table["y"] > 0, *labels))
    model = nudgenet.train(table, target="y", kinds={"y": "class"}, effort="fast")
    assert set(model.predict(table)["predicted_y"]) == set(labels)


def test_nullable_types_predict_as_plain_ones_do(base_table):
    plain = base_table.to_pandas().assign(
        count=np.tile([1, 2, 3, np.nan], 150),
        flag=pd.Series([True, False, None] * 200, dtype=object),
        word=["x", "y", None, "x", "y"] * 120,
    )
    expected = nudgenet.train(plain, target="y", effort="fast").predict(plain)
    for backend in ("numpy_nullable", "pyarrow"):
        nullable = plain.convert_dtypes(dtype_backend=backend)
        assert nudgenet.train(nullable, "y", effort="fast").predict(nullable).equals(expected)


@pytest.mark.parametrize(("n_rows", "batch_size"), [(100, 1024), (97, 32)])
def test_a_table_smaller_than_its_batches_still_trains(base_table, n_rows, batch_size):
    model = nudgenet.train(base_table[:n_rows], "y", batch_size=batch_size, validation=0)
    assert model.summary.n_rows == n_rows
    assert model.evaluate(base_table[:n_rows])["y"]["r2"] > 0.8


def test_diverging_stops_and_names_the_learning_rate(base_table):
    with pytest.raises(NudgeError, match=r"diverged.*learning.rate"):
        nudgenet.train(base_table, "y", optimizer="sgd", batch_size=1, learning_rate=1e4)


def fanned(n_rows, seed):
    """The noise is five times larger where `wild` is true."""
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=(2, n_rows))
    wild = rng.random(n_rows) < 0.5
    return pl.DataFrame({"x": x, "wild": wild, "y": 3 * x + noise * np.where(wild, 1.5, 0.3)})


def test_intervals_cover_their_share_and_widen_where_the_model_is_less_sure():
    model, test = nudgenet.train(fanned(5000, 0), target="y", effort="fast"), fanned(4000, 1)
    for interval in (0.5, 0.9):
        result = test.hstack(model.predict(test, interval=interval)).with_columns(
            covered=pl.col("y").is_between("low_y", "high_y"),
            width=pl.col("high_y") - pl.col("low_y"),
        )
        calm, wild = result.group_by("wild").mean().sort("wild").to_dicts()
        assert result["covered"].mean() == pytest.approx(interval, abs=0.04)
        assert wild["width"] > 3 * calm["width"]


def test_an_interval_that_cannot_be_given_is_refused(base_table):
    model = nudgenet.train(base_table, target="y", effort="fast")
    with pytest.raises(NudgeError, match="between 0 and 1"):
        model.predict(base_table, interval=90)
    with pytest.raises(NudgeError, match=r"too few for an interval of 0\.9999"):
        model.predict(base_table, interval=0.9999)
    classes = nudgenet.train(films(), target="liked", effort="fast")
    with pytest.raises(NudgeError, match="needs a number target"):
        classes.predict(films(), interval=0.9)


def test_class_probabilities_are_calibrated():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(24_000, 6))
    table = pl.DataFrame(x).with_columns(y=rng.logistic(size=len(x)) < 2 * x[:, 0] - x[:, 1] - 1)
    model, test = nudgenet.train(table[:4000], target="y", effort="fast"), table[4000:]
    said, happened = model.predict(test)["probability_y_True"].to_numpy(), test["y"].to_numpy()
    for band in np.split(np.argsort(said), 5):
        assert said[band].mean() == pytest.approx(happened[band].mean(), abs=0.05)


def test_a_target_of_names_is_refused_unless_it_is_called_a_class(base_table):
    table = base_table.with_columns(y="item " + ROW.cast(pl.String))
    with pytest.raises(NudgeError, match="600 different values in 600 rows"):
        nudgenet.train(table, target="y")
    model = nudgenet.train(table, target="y", kinds={"y": "class"}, effort="fast", epochs=1)
    assert len(model.target("y").classes) == 600  # And no column is said to give it away.


def test_classes_that_differ_only_in_case_are_pointed_out(base_table):
    labels = np.where(base_table["y"] > 0, np.resize(["High", "high"], 600), "low")
    with pytest.warns(NudgeWarning, match="both 'High' and 'high'"):
        nudgenet.train(base_table.with_columns(y=labels), target="y", effort="fast")


def test_a_target_of_tiny_amounts_is_no_probability(base_table):
    table = base_table.with_columns(y=(pl.col("y") + 20) * 1e-12)
    assert nudgenet.train(table, target="y", effort="fast").evaluate(table)["y"]["r2"] > 0.95
