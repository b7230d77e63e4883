"""Deciding about rare classes: costs change the predicted class, and never a probability."""

import io
import json

import numpy as np
import onnxruntime
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics

import nudgenet
from nudgenet import NudgeClassifier, NudgeError, NudgeWarning

QUICK = {"effort": "fast", "members": 1}
COSTS = {"yes": 20, "no": 1}


def payments(n_rows=4000, seed=0, labels=("no", "yes")):
    """About 3% are fraud."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, n_rows)).round(1)
    is_fraud = rng.random(n_rows) < 1 / (1 + np.exp(4 - a))
    return pl.DataFrame({"a": a, "b": b, "y": np.array(labels)[is_fraud.astype(int)]})


def grades(n_rows=1500, seed=0):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, n_rows))
    y = np.array(["low", "mid", "top"])[np.digitize(a + noise, [0, 1.8])]
    return pl.DataFrame({"a": a, "b": b, "y": y})


NEW = payments(3000, 1)


@pytest.fixture(scope="module")
def model():
    return nudgenet.train(payments(), "y", costs=COSTS, **QUICK)


@pytest.fixture(scope="module")
def grader():
    return nudgenet.train(grades(), "y", costs={"top": 6, "mid": 2}, **QUICK)


def test_without_costs_train_says_that_the_rare_class_is_missed_and_they_mend_it(model):
    with pytest.warns(NudgeWarning, match=r"'yes' is .* almost never predicted.*costs=") as found:
        plain = nudgenet.train(payments(), "y", **QUICK)
    assert list(found[0].message.options["costs"]) == ["yes"]
    assert_frame_equal(model.predict(NEW)[:, 1:], plain.predict(NEW)[:, 1:], check_exact=True)
    assert plain.evaluate(NEW)["y"]["recall"]["yes"] < 0.1
    assert model.evaluate(NEW)["y"]["recall"]["yes"] > 0.3
    assert "cost" not in plain.evaluate(NEW)["y"]


def test_a_rare_class_that_is_found_needs_no_warning():
    table = payments().with_columns(y=pl.col("a") + pl.col("b") > 2.5)
    assert nudgenet.train(table, "y", **QUICK).evaluate(table)["y"]["recall"]["True"] > 0.5


def test_the_predicted_class_is_the_cheapest(model, grader):
    predicted = model.predict(NEW)
    assert (predicted["predicted_y"] == "yes").equals(predicted["probability_y_yes"] > 1 / 21)
    predicted, costs = grader.predict(grades(300, 1)), np.array([1, 2, 6])
    expected_costs = predicted[:, 1:].to_numpy() * costs @ (1 - np.eye(3))
    cheapest = np.array(["low", "mid", "top"])[expected_costs.argmin(axis=1)]
    assert predicted["predicted_y"].to_list() == cheapest.tolist()


def test_scores_are_of_the_cheapest_class(model):
    chosen, scores = model.predict(NEW)["predicted_y"], model.evaluate(NEW)["y"]
    missed = NEW["y"].filter(chosen != NEW["y"])
    assert scores["cost"] == pytest.approx(missed.replace_strict(COSTS).sum() / len(NEW))
    assert scores["accuracy"] == pytest.approx(1 - len(missed) / len(NEW))
    held_out = model.summary.validation["y"]
    assert held_out.scores["cost"] < held_out.baseline["cost"]


@pytest.mark.parametrize(
    ("labels", "positive"), [(("no", "yes"), "yes"), (("ok", "fraud"), "fraud"), ((1, 0), 1)]
)
def test_average_precision_is_of_the_yes_or_else_the_rarer_class(labels, positive):
    table = payments(labels=labels)  # Its rounding makes ties.
    model = nudgenet.train(table, "y", costs={labels[1]: 9}, epochs=3, **QUICK)
    pair = table["y"] == positive, model.predict(table)[f"probability_y_{positive}"]
    scores = model.evaluate(table)["y"]
    assert scores["average_precision"] == pytest.approx(metrics.average_precision_score(*pair))
    assert scores["brier"] == pytest.approx(metrics.brier_score_loss(*pair))


def test_costs_apply_to_the_targets_that_have_those_classes():
    table = grades().with_columns(up=pl.col("b") > pl.col("a"), amount=pl.col("a") + pl.col("b"))
    model = nudgenet.train(table, ["y", "up", "amount"], costs={"top": 6}, **QUICK)
    assert [name for name, own in model.evaluate(table).items() if "cost" in own] == ["y"]


@pytest.mark.parametrize("start", [False, True])
def test_costs_for_no_class_are_refused(model, start):
    with pytest.raises(NudgeError, match="No class is called 'yess'"):
        nudgenet.train(payments(), "y", costs={"yess": 2}, start_from=model if start else None)


@pytest.mark.parametrize(("costs", "threshold"), [(None, 1 / 21), ({"yes": 9}, 1 / 10)])
def test_start_from_keeps_the_costs_unless_it_is_given_new_ones(model, costs, threshold, tmp_path):
    model.save(path := tmp_path / "model.nudge")
    predicted = nudgenet.train(payments(seed=2), start_from=path, costs=costs).predict(NEW)
    assert (predicted["predicted_y"] == "yes").equals(predicted["probability_y_yes"] > threshold)


@pytest.mark.parametrize("name", ["model", "grader"])
def test_onnx_chooses_the_same_class(name, request, tmp_path):
    model, rows = request.getfixturevalue(name), NEW[:300]
    nudgenet.export(model, path := tmp_path / "model.onnx")
    feeds = {name: rows[name].to_numpy() for name in "ab"}
    [chosen] = onnxruntime.InferenceSession(path).run(["predicted_y"], feeds)
    assert chosen.tolist() == model.predict(rows)["predicted_y"].to_list()


def test_the_classifier_predicts_the_cheapest_and_knows_its_important_columns():
    table = payments(labels=(10, 9)).insert_column(0, pl.Series("same", [1] * 4000))
    X, y = table.drop("y"), table["y"].cast(str).to_numpy()  # As text, 10 sorts first.
    fitted = NudgeClassifier(costs={"9": 20}, **QUICK).fit(X, y)
    is_flagged = fitted.predict_proba(X)[:, list(fitted.classes_).index("9")] > 1 / 21
    assert fitted.predict(X).tolist() == np.where(is_flagged, "9", "10").tolist()
    same, a, b = fitted.feature_importances_
    assert (same, a + b) == (0, pytest.approx(1))
    assert a > b
    assert not hasattr(NudgeClassifier(), "feature_importances_")


def test_the_commands_take_costs_and_explain_the_predicted_class(run, tmp_path):
    grades().write_csv(table := tmp_path / "grades.csv")
    saved, flags = tmp_path / "model.nudge", ["--costs", "top=6", "--effort", "fast"]
    assert "a miss costs 1, 1, 6" in run("train", table, "--target", "y", *flags, "-o", saved).out
    predicted = pl.read_csv(io.StringIO(run("predict", saved, table).out)).with_row_index(offset=1)
    unlikely = predicted.filter(pl.col("probability_y_top") < 0.25, predicted_y="top")
    assert "y=top," in run("explain", saved, table, "--row", unlikely["index"][0]).out
    assert json.loads(run("evaluate", saved, table, "--json").out)["y"]["cost"] > 0


def test_the_report_shows_what_each_threshold_catches_and_costs(model, page, tmp_path):
    nudgenet.report(model, NEW, path := tmp_path / "report.html")
    page.goto(path.as_uri())
    said, is_fraud = model.predict(NEW)["probability_y_yes"], NEW["y"] == "yes"
    shown = {
        (cells := row.split("\t"))[0]: cells[1:]
        for row in page.locator(".thresholds tr:has(td)").all_inner_texts()
    }
    for label, threshold in (("4.76%", 1 / 21), ("2%", 0.02)):
        caught, missed, false_alarms, cost = (each.replace(",", "") for each in shown[label])
        n_missed = (is_fraud & (said <= threshold)).sum()
        n_false = (~is_fraud & (said > threshold)).sum()
        assert int(caught.split()[0]) == is_fraud.sum() - n_missed
        assert (int(missed), int(false_alarms)) == (n_missed, n_false)
        assert float(cost) == pytest.approx((20 * n_missed + n_false) / len(NEW), rel=1e-3)
