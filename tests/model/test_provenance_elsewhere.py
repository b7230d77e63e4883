"""Provenance and validation tables, through the estimators and the ONNX export."""

import json

import onnx
import pytest

import nudgenet
from nudgenet.examples.histories import film_ratings


@pytest.mark.parametrize("kind", ["table", "recommender"])
def test_the_onnx_file_holds_the_record(shops, run, tmp_path, kind):
    if kind == "table":
        model = nudgenet.train(shops(300), "y", effort="fast", seed=5)
    else:
        model = nudgenet.train_recommender(film_ratings(), "userId", "movieId", effort="fast")
    model.save(tmp_path / "model.nudge")
    nudgenet.export(model, path := tmp_path / "model.onnx")
    [entry] = onnx.load(path).metadata_props
    expected = json.loads(run("inspect", tmp_path / "model.nudge", "--json").out)["provenance"]
    assert (entry.key, json.loads(entry.value)) == ("nudgenet", expected)
    assert json.loads(run("inspect", path, "--json").out)["provenance"] == expected
    assert model.summary.provenance.digest in run("inspect", path).out


@pytest.mark.parametrize("contents", [b"", b"a,b\n1,2\n"])
def test_another_onnx_file_is_refused(run, save, contents):
    assert "not exported by nudgenet" in run("inspect", save(contents, "other.onnx"), code=2).err


@pytest.mark.parametrize("form", ["table", "frames", "arrays"])
def test_an_estimator_takes_a_validation_table(shops, form):
    table, held = shops(500).to_pandas(), shops(200, seed=1).to_pandas()
    pairs = [(own.drop(columns="y"), own["y"]) for own in (table, held)]
    if form == "arrays":
        pairs = [(X.to_numpy(), y.to_numpy()) for X, y in pairs]
    validation = held if form == "table" else pairs[1]
    estimator = nudgenet.NudgeRegressor(effort="fast", validation=validation).fit(*pairs[0])
    summary = estimator.model_.summary
    assert (summary.n_rows, summary.validation["y"].n_rows) == (500, 200)
    assert summary.validation["y"].scores["r2"] > 0.9
    if form != "arrays":
        assert summary.provenance.matches(table)
        assert summary.provenance.matches(held, "validation")
