"""Files that are read in parts, with the sizes shrunk so that small ones are."""

import io
import json
import tempfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nudgenet
from nudgenet import NudgeWarning
from nudgenet.data import blocks, streaming
from nudgenet.model.file import to_bytes

pytestmark = pytest.mark.usefixtures("small_memory")


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        frame.write_csv(path) if path.suffix == ".csv" else frame.write_parquet(path)
        return path

    return save


def fit(table, target="y", **options):
    return nudgenet.train(table, target, **{"effort": "fast"} | options)


def rmse(model, table):
    return model.evaluate(table)["y"]["rmse"]


@pytest.mark.parametrize(("order", "name"), [("y", "t.csv"), ("shop", "t.parquet"), ("b", "t.csv")])
def test_a_sorted_file_trains_as_well_as_a_shuffled_table(shops, saved, order, name):
    path, new = saved(shops().sort(order), name), shops(2000, seed=1)
    streamed, in_memory = ([fit(each, seed=seed) for seed in range(3)] for each in (path, shops()))
    assert (model := streamed[0]).summary.n_rows == 6000
    assert sum(rmse(own, new) for own in streamed) < 1.1 * sum(rmse(own, new) for own in in_memory)
    assert model.summary.validation["y"].scores["rmse"] == pytest.approx(rmse(model, new), rel=0.2)


def test_a_folder_trains_refits_too_and_leaves_nothing_behind(shops, saved, tmp_path, monkeypatch):
    for (shop,), rows in shops().group_by("shop"):
        saved(rows, f"folder/{shop}.parquet")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    model = fit(tmp_path / "folder", members=3)
    assert len(model.members) == 3
    assert rmse(model, shops(seed=1)) < 0.15
    assert not list(scratch.iterdir())


def test_the_model_depends_on_neither_threads_nor_the_files_name(shops, saved):
    one, other = fit(saved(shops()), threads=1), fit(saved(shops(), "other.csv"), threads=3)
    assert to_bytes(one) == to_bytes(other)


def test_classes_outside_the_sample_are_kept(shops, saved):
    labels = np.where(shops()["y"] > 2, "high", "low").astype(object)
    labels[::500] = [f"rare {index}" for index in range(12)]
    model = fit(saved(shops().with_columns(y=pl.Series(labels.tolist()))))
    assert set(model.targets[0].classes) == set(labels)


def test_weights_count_across_parts(shops, saved):
    halves = [
        shops(3000, seed).with_columns(y=pl.col("y") + shift, w=weight)
        for seed, shift, weight in ((0, 0, 9), (1, 4, 1), (2, 100, 0))
    ]
    model, new = fit(saved(pl.concat(halves)), weight="w"), shops(seed=3)
    assert model.summary.n_rows == 6000
    assert (model.predict(new)["predicted_y"] - new["y"]).mean() == pytest.approx(0.4, abs=0.15)


def test_a_group_is_held_out_from_every_part(saved):
    """`mark` tells the groups apart, and so gives y away to a split that ignores them."""
    rng = np.random.default_rng(0)
    group = rng.integers(60, size=12_000)
    path = saved(pl.DataFrame({"g": group, "mark": group, "y": rng.normal(size=60)[group]}))
    options = {"kinds": {"mark": "category"}, "validation": 0.3}
    assert fit(path, ignore="g", **options).summary.validation["y"].scores["r2"] > 0.95
    with pytest.warns(NudgeWarning, match="not clearly better"):
        assert fit(path, group="g", **options).summary.validation["y"].scores["r2"] < 0.1


def test_time_holds_out_the_latest_rows_and_then_trains_on_them(shops, saved):
    day = np.random.default_rng(0).integers(100, size=6000)
    table = shops().with_columns(day=day, y=shops()["y"] + 2 * (day >= 90))
    model = fit(saved(table), time="day", validation=0.05)
    assert model.summary.by_time
    assert model.summary.validation["y"].n_rows in {
        (day >= edge).sum() for edge in (93, 94, 95, 96)
    }
    assert rmse(model, table.filter(day >= 95)) < 0.5


def test_groups_that_start_last_are_held_out_as_they_are_in_memory(shops, saved):
    rng = np.random.default_rng(0)
    group = rng.integers(60, size=6000)
    table = shops().with_columns(g=group, day=group + 100 * rng.integers(3, size=6000))
    options = {"time": "day", "group": "g", "validation": 0.2}
    streamed, whole = (
        fit(each, **options).summary.validation["y"] for each in (saved(table), table)
    )
    assert streamed.n_rows == whole.n_rows
    assert whole.n_rows in {(group >= edge).sum() for edge in (47, 48, 49)}


def test_a_rare_class_has_its_share_of_the_held_out_rows(shops, saved, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 120_000)
    table = shops().with_columns(y=pl.col("y").rank() > 5880)
    for seed in range(3):
        validation = fit(saved(table), validation=0.25, seed=seed).summary.validation["y"]
        assert (1 - validation.baseline["accuracy"]) * validation.n_rows == pytest.approx(30, abs=3)


def test_no_rows_need_be_held_out(shops, saved):
    model = fit(saved(shops()), validation=0)
    assert not model.summary.validation
    assert rmse(model, shops(seed=1)) < 0.15


def test_rows_with_no_target_are_counted_once(shops, saved):
    table = shops().with_columns(y=pl.when(pl.int_range(6000) % 10 > 0).then("y"))
    with pytest.warns(NudgeWarning) as heard:
        assert fit(saved(table)).summary.n_rows == 5400
    assert [str(each.message) for each in heard] == [
        "Left out 600 rows with no usable value for 'y'."
    ]


def test_a_time_limit_leaves_parts_unread(shops, saved, monkeypatch):
    monkeypatch.setattr(streaming, "_SAMPLING_TIME", 0)
    with pytest.warns(NudgeWarning, match="read only 1 of the"):
        assert 0 < fit(saved(shops()), time_limit=100).summary.n_rows < 3000


def test_a_large_file_trains_a_model_further(shops, saved):
    moved = shops(seed=1).with_columns(y=pl.col("y") + 5)
    assert rmse(fit(saved(moved), start_from=fit(shops())), moved) < 0.15


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_predicting_and_scoring_in_parts_changes_nothing(shops, saved, n_classes):
    table = shops()
    if n_classes:
        table = table.with_columns(y=pl.format("class {}", (pl.col("y") / 3).floor() % n_classes))
    model, path = fit(table), saved(table)
    assert_frame_equal(model.predict(path), model.predict(table))
    assert model.evaluate(path) == model.evaluate(table)


def test_parts_warn_once_and_say_where(shops, saved):
    path = saved(shops().with_columns(shop=pl.lit("moon")))
    with pytest.warns(NudgeWarning, match=r"table.csv from line 1:.*'moon'.*other parts") as heard:
        fit(shops()).predict(path)
    assert len(heard) == 1


def test_the_command_predicts_a_large_file(shops, saved, run, tmp_path):
    model, path, model_path = fit(shops()), saved(shops()), tmp_path / "model.nudge"
    model.save(model_path)
    expected = shops().hstack(model.predict(shops(), interval=0.9))
    command = "predict", model_path, path, "--interval", 0.9
    assert_frame_equal(pl.read_csv(io.StringIO(run(*command).out)), expected)
    assert "6,000 rows" in run(*command, "-o", tmp_path / "out.csv").err
    assert_frame_equal(pl.read_csv(tmp_path / "out.csv"), expected)
    records = json.loads(run(*command, "--json").out)
    assert [each["predicted_y"] for each in records] == expected["predicted_y"].to_list()
