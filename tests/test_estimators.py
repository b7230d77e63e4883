import pickle
import sys
import threading
from dataclasses import fields

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import nudgenet
from nudgenet import NudgeClassifier, NudgeError, NudgeRegressor
from nudgenet.examples.tables import houses
from nudgenet.settings import Settings

QUICK = {"effort": "fast", "hidden": (16,), "members": 1}
# Repeating a row changes the batches and the held-out rows, so it is not the same as weighting it.
EXPECTED_FAILURES = {"check_sample_weight_equivalence_on_dense_data": "Training is stochastic."}


@pytest.fixture(scope="module")
def X(base_table):
    return base_table.drop("y").to_numpy()


@pytest.fixture(scope="module")
def y(base_table):
    return base_table["y"].to_numpy()


@pytest.fixture(scope="module")
def table():
    return houses(500).with_columns(
        pl.when(pl.int_range(500) % period > 0).then(name)
        for name, period in (("bedrooms", 7), ("location", 50))
    )


@pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")  # Its targets are often noise.
@pytest.mark.parametrize("kind", [NudgeRegressor, NudgeClassifier])
def test_passes_scikit_learns_own_checks(kind):
    estimator = kind(effort="fast")
    results = check_estimator(
        estimator, expected_failed_checks=EXPECTED_FAILURES, on_fail=None, on_skip=None
    )
    failed = {
        each["check_name"]: each["exception"] for each in results if each["status"] == "failed"
    }
    assert not failed
    check_dataframe_column_names_consistency(kind.__name__, estimator)


@pytest.mark.parametrize("kind", [NudgeRegressor, NudgeClassifier])
def test_every_training_option_is_a_documented_parameter(kind):
    parameters = kind().get_params()
    for option in fields(Settings):
        name = {"seed": "random_state", "threads": "n_jobs"}.get(option.name, option.name)
        assert parameters[name] == option.default
        assert f"{name}\n    {option.metadata['help']}" in kind.__doc__


def test_gives_the_same_model_as_train(base_table, X, y):
    fitted = NudgeRegressor(**QUICK, loss="mae", random_state=3, n_jobs=-1).fit(X, y)
    model = nudgenet.train(base_table, "y", **QUICK, loss="mae", seed=3)
    assert fitted.predict(X).tolist() == model.predict(base_table)["predicted_y"].to_list()


@pytest.mark.parametrize("convert", [pl.DataFrame, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow])
def test_learns_from_a_raw_frame_with_text_and_gaps(table, convert):
    inputs, prices = convert(table.drop("price")), convert(table.select("price"))
    fitted = NudgeRegressor(effort="fast").fit(inputs, prices)
    assert fitted.score(inputs, table["price"]) > 0.9
    assert list(fitted.feature_names_in_) == ["size", "bedrooms", "location"]
    assert fitted.model_.evaluate(table)["price"]["r2"] > 0.9


def test_reads_every_kind_of_column_as_train_does():
    rng = np.random.default_rng(0)
    code, day, amount = rng.integers(1, 12, (3, 400))
    inputs = pd.DataFrame(
        {
            "code": pd.Categorical(code),
            "typed": [f"{each:02}/03/2024" for each in day],
            "stamp": pd.to_datetime(day, unit="D", utc=True),
            "amount": [f"{each},5" for each in amount],
            "level": np.where(amount == 1, -200, code),
            "flag": pd.array(day > 5, "boolean"),
        }
    )
    y = code % 2 + day / 5 + amount / 5
    options = {**QUICK, "day_first": True, "decimal": ",", "missing": -200}
    fitted = NudgeRegressor(**options).fit(inputs, y)
    model = nudgenet.train(inputs.assign(y=y), "y", **options)
    assert np.array_equal(fitted.predict(inputs), model.predict(inputs)["predicted_y"])


def test_rows_of_numbers_text_and_gaps_keep_their_types(table):
    inputs = table.drop("price")
    from_rows = NudgeRegressor(**QUICK).fit(inputs.rows(), table["price"])
    from_frame = NudgeRegressor(**QUICK).fit(inputs, table["price"])
    assert np.array_equal(from_rows.predict(inputs.rows()), from_frame.predict(inputs))


def test_columns_follow_scikit_learns_rule(base_table, X):
    inputs = base_table.drop("y").to_pandas()
    fitted = NudgeRegressor(**QUICK).fit(inputs, base_table["y"])
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(inputs[["c", "b", "a"]])
    with pytest.warns(UserWarning, match="feature names"):
        assert np.array_equal(fitted.predict(X), fitted.predict(inputs))


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("convert", [pl.DataFrame, pl.DataFrame.to_arrow])
def test_reordered_columns_are_never_matched_by_position(base_table, convert):
    fitted = NudgeRegressor(**QUICK).fit(convert(base_table.drop("y")), base_table["y"])
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(convert(base_table.select("c", "b", "a")))


def test_one_job_predicts_on_one_thread(X, y, monkeypatch):
    fitted, started = NudgeRegressor(**QUICK, n_jobs=1).fit(X, y), []
    start = threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda own: (started.append(own), start(own)))
    alone = fitted.predict(many := np.tile(X, (100, 1)))
    assert not started
    assert np.array_equal(fitted.set_params(n_jobs=2).predict(many), alone)
    assert started


def test_a_one_column_target_gives_the_same_values_in_any_form(X, y):
    flat, *others = (
        NudgeRegressor(**QUICK).fit(X, each).predict(X)
        for each in (y, y[:, None], pd.DataFrame({"price": y}), pa.table({"price": y}), list(y))
    )
    assert flat.shape == y.shape
    assert all(np.array_equal(flat, other) for other in others)


def test_an_input_may_share_the_targets_name(X, y):
    inputs = pd.DataFrame(X, columns=["y", "sample_weight", "y_"])
    fitted = NudgeRegressor(**QUICK).fit(inputs, y, sample_weight=np.ones(len(y)))
    assert fitted.score(inputs, y) > 0.95


def test_the_estimator_decides_the_targets_kind(X, y):
    regressor = NudgeRegressor(**QUICK).fit(X, y > 0)
    classifier = NudgeClassifier(**QUICK).fit(X, np.digitize(y, [-2, 2]) * 10.0)
    assert regressor.model_.targets[0].kind == "number"
    assert set(classifier.predict(X)) == {0.0, 10.0, 20.0}


def test_several_numbers_with_some_unknown(X, y):
    both = np.column_stack([y, 1e6 * (X[:, 1] + X[:, 2])])
    partly = np.where(np.arange(len(y))[:, None] % 3 == [0, 1], np.nan, both)
    fitted = NudgeRegressor(effort="fast", target=["near", "far"], loss={"far": "mae"})
    assert fitted.fit(X, partly).score(X, both) > 0.9
    assert fitted.model_.target("far").loss == "mae"


def test_several_classes(X, y):
    labels = np.column_stack([np.where(y > 0, "high", "low"), np.array(list("pqr"))[X.argmax(1)]])
    fitted = NudgeClassifier(effort="fast").fit(X, labels)
    assert [list(each) for each in fitted.classes_] == [["high", "low"], ["p", "q", "r"]]
    assert [each.shape for each in fitted.predict_proba(X)] == [(600, 2), (600, 3)]
    assert (fitted.predict(X) == labels).mean() > 0.9


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [10, 9, -1],
        ["10", "9", "-1"],
        ["None", "Some", "All"],
        ["yes", "no", "true"],
    ],
    ids=str,
)
def test_each_label_is_a_class_of_its_own(X, labels):
    actual = np.array(labels)[X[:, : len(labels)].argmax(axis=1)]
    fitted = NudgeClassifier(effort="fast").fit(X, actual)
    assert fitted.predict(X).dtype == actual.dtype
    assert fitted.score(X, actual) > 0.9
    assert np.allclose(fitted.predict_proba(X).sum(axis=1), 1)


def test_labels_that_would_merge_are_refused(X):
    with pytest.raises(NudgeError, match="' a' reads as another label"):
        NudgeClassifier(**QUICK).fit(X, np.array(["a", " a", "b"])[X.argmax(axis=1)])


def test_weights_decide_between_rows_that_disagree(X, y):
    twice, weights = np.vstack([X, X]), np.repeat([9, 1], len(y))
    regressor = NudgeRegressor(effort="fast").fit(twice, np.r_[y, y + 10], weights)
    assert np.mean(regressor.predict(X) - y) == pytest.approx(1, abs=0.4)
    classifier = NudgeClassifier(effort="fast").fit(twice, np.r_[y > 0, y <= 0], weights)
    assert classifier.predict_proba(X)[y > 2, 1].mean() == pytest.approx(0.9, abs=0.06)


def test_a_class_that_weighs_nothing_is_never_predicted(X):
    labels = X.argmax(axis=1)
    fitted = NudgeClassifier(**QUICK).fit(X, labels, sample_weight=labels != 1)
    assert fitted.predict_proba(X).max(axis=0).round().tolist() == [1, 0, 1]


@pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")  # Too few rows to prove any skill.
def test_trains_on_ten_rows(X, y):
    assert NudgeRegressor().fit(X[:10], y[:10]).score(X[:10], y[:10]) > 0.5
    assert NudgeClassifier().fit(X[:10], y[:10] > 0).score(X[:10], y[:10] > 0) >= 0.8


def test_works_in_a_pipeline_a_search_and_a_pickle(X, y):
    pipeline = make_pipeline(StandardScaler(), NudgeRegressor(**QUICK))
    search = GridSearchCV(pipeline, {"nudgeregressor__hidden": [(8,), (16, 16)]}, cv=2).fit(X, y)
    assert search.best_score_ > 0.9
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))
    assert np.array_equal(clone(search.best_estimator_).fit(X, y).predict(X), search.predict(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dropout": 2}, "dropout must be"),
        ({"kinds": "category"}, "kinds must name each column"),
        ({"target": ["one", "two"]}, "the 1 column of y"),
        ({"weight": "x2"}, "not both"),
    ],
)
def test_mistakes_are_explained(X, y, options, message):
    with pytest.raises(NudgeError, match=message):
        NudgeRegressor(**options).fit(X, y, sample_weight=np.ones(len(y)))


def test_without_scikit_learn_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    monkeypatch.delitem(sys.modules, "nudgenet.estimators")
    with pytest.raises(NudgeError, match=r'pip install "\.\[sklearn\]"'):
        nudgenet.NudgeRegressor()
