"""Knowing when a model has gone stale: single values, whole batches, bias and coverage."""

import io
import json
import re
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import nudgenet
from nudgenet import NudgeError, NudgeWarning
from nudgenet.errors import recording_warnings

QUICK = {"effort": "fast", "epochs": 2, "members": 1}
WORDS = np.array(["garden", "garage", "quiet", "bright", "view", "small", "new", "corner"])


def sales(n_rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    area = rng.lognormal(7.5, 0.4, n_rows).round()
    return pl.DataFrame(
        {
            "sold": np.datetime64("2020-01-01") + rng.integers(365, size=n_rows),
            "area": area,
            "cellar": (area / 3).round() * (rng.random(n_rows) < 0.4),
            "rooms": rng.integers(1, 7, n_rows),
            "slope": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "town": rng.choice(["Ash", "Birch", "Cedar"], n_rows, p=[0.6, 0.3, 0.1]),
            "agent": [f"agent {each}" for each in rng.integers(900, size=n_rows)],
            "tags": ["|".join(rng.choice(WORDS, 3, replace=False)) for _ in range(n_rows)],
            "price": 100 * area + rng.normal(0, 10_000, n_rows),
        }
    )


@pytest.fixture(scope="module")
def model():
    return nudgenet.train(sales(), "price", **QUICK)


def drifted(model, table, **options):
    return nudgenet.drift(model, table, **options).filter("drifted")["column"].to_list()


def warnings_of(work, *arguments, cause):
    with recording_warnings() as found:
        work(*arguments)
    return " ".join(each.problem for each in found if each.cause == cause)


def far_values(model, table):
    return "far outside" in warnings_of(model.predict, table, cause="drift")


@pytest.mark.parametrize(
    ("name", "value", "is_far"),
    [
        ("area", 0, True),
        ("area", -999, True),
        ("area", 100, True),
        ("area", 99_999, True),
        ("area", 400, False),
        ("cellar", -999, True),
        ("cellar", 0, False),
        ("slope", -4.5, False),
        ("sold", "2021-12-01", False),
        ("sold", "2024-06-01", False),
        ("sold", "2204-06-01", True),
        ("sold", "1970-01-01", True),
    ],
)
def test_a_value_is_judged_on_its_columns_own_scale(model, name, value, is_far):
    row = sales(1, 1).with_columns(pl.col("sold").cast(str)).row(0, named=True) | {name: value}
    assert far_values(model, row) == far_values(model, pl.DataFrame([row] * 100)) == is_far


def test_an_exposure_may_be_brief_but_not_negative():
    rng = np.random.default_rng(0)
    years, x = rng.uniform(0.8, 1, 500), rng.normal(size=500)
    table = pl.DataFrame({"years": years, "x": x, "claims": rng.poisson(years * np.exp(x))})
    with recording_warnings():  # Two epochs need not beat guessing.
        model = nudgenet.train(table, "claims", loss="poisson", exposure="years", **QUICK)
    assert [far_values(model, {"years": each, "x": 0}) for each in (0.01, -0.01)] == [False, True]


@pytest.mark.parametrize(("name", "options"), [("year", {}), ("round", {"time": "round"})])
def test_a_number_that_tells_the_time_may_move_on(name, options):
    rng = np.random.default_rng(0)
    times, x = np.sort(rng.integers(2010, 2020, 400)), rng.normal(size=400)
    table = pl.DataFrame({name: times, "x": x, "y": x + times / 10})
    model = nudgenet.train(table, "y", **QUICK, **options)
    later = table.with_columns(pl.lit(2026).alias(name))
    assert not far_values(model, later)
    assert far_values(model, table.with_columns(pl.lit(20_026).alias(name)))
    assert nudgenet.drift(model, later).row(0) == (name, None, False)


@pytest.mark.parametrize("n_rows", [1, 2, 5, 20, 100, 5000])
def test_random_batches_of_any_size_have_not_drifted(model, n_rows):
    assert [drifted(model, sales(n_rows, seed)) for seed in range(1, 9)] == [[]] * 8


def test_copies_of_a_few_rows_are_no_evidence_of_drift(model):
    few = [pl.concat([sales(25, seed)] * 8) for seed in range(1, 9)]
    assert [drifted(model, each) for each in few] == [[]] * 8
    for each in few[:3]:  # Most agents really would be new to such a model.
        assert not drifted(nudgenet.train(each, "price", ignore="agent", **QUICK), sales())


def test_a_feed_that_is_stuck_on_one_row_has_drifted(model):
    assert {"area", "rooms", "tags"} <= {*drifted(model, pl.concat([sales(1, 1)] * 100))}


def test_the_training_rows_lie_at_no_distance_even_as_float32(model):
    rounded = sales().with_columns(pl.col(pl.Float64).cast(pl.Float32))
    assert nudgenet.drift(model, rounded)["distance"].max() < 0.002


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("area", pl.col("area") * 0.0929),
        ("area", pl.col("area") * 1.25),
        ("cellar", pl.col("cellar") * 0.0929),
        ("rooms", pl.lit(3)),
        ("slope", pl.col("slope") * 2.54),
        ("slope", pl.lit(None, float)),
        ("town", pl.lit("Ash")),
        ("town", pl.col("town").replace("Birch", "Beech")),
        ("agent", pl.col("agent") + "x"),
        ("tags", pl.col("tags").str.replace("garden", "yard")),
    ],
)
def test_a_change_is_found_in_its_own_column_alone(model, name, change):
    assert drifted(model, sales(600, 1).with_columns(change.alias(name))) == [name]


@pytest.mark.parametrize("seed", range(5))
def test_a_numbers_distance_is_kolmogorov_smirnovs_to_within_a_quantile(model, seed):
    factor = np.random.default_rng(seed).uniform(0.5, 2)
    batch = sales(500, seed + 1).with_columns((pl.col("area", "cellar", "rooms") * factor).round())
    distances = dict(nudgenet.drift(model, batch).select("column", "distance").rows())
    for name in ("area", "cellar", "rooms"):
        exact = stats.ks_2samp(sales()[name], batch[name]).statistic
        assert exact - 1 / 32 - 0.002 <= distances[name] <= exact + 0.001


def test_the_result_has_a_row_for_each_input_and_follows_the_tables_kind(model):
    batch = sales(300, 1).drop("price").with_columns(sold=datetime(2022, 1, 1))
    found = nudgenet.drift(model, batch.to_pandas())
    assert isinstance(found, pd.DataFrame)
    assert list(found.columns) == ["column", "distance", "drifted"]
    assert found["column"].tolist() == batch.columns
    assert found["distance"].isna().tolist() == [name == "sold" for name in batch.columns]
    assert not found["drifted"].any()


def test_dates_of_birth_are_compared_where_other_dates_move_on():
    table = sales(500).select(
        "area", "sold", "price", shipped="sold", born=pl.col("sold").reverse()
    )
    model = nudgenet.train(table, "price", **QUICK)
    assert drifted(model, table.with_columns(pl.col(pl.Date) + timedelta(400))) == ["born"]


def test_one_months_rows_have_not_drifted_in_their_month():
    table = sales().select("area", "price", SaleMonth=pl.col("sold").dt.month(), months="rooms")
    model = nudgenet.train(table, "price", **QUICK)
    assert drifted(model, table.filter(SaleMonth=3, months=1)) == ["months"]


def test_what_cannot_be_compared_is_refused(model):
    with pytest.raises(NudgeError, match="no rows"):
        nudgenet.drift(model, sales().clear())
    with pytest.raises(NudgeError, match="no column 'area'"):
        nudgenet.drift(model, sales().drop("area"))
    with pytest.raises(NudgeError, match="takes a Model, not a str"):
        nudgenet.drift("houses.nudge", sales())


@pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")
def test_a_large_file_is_judged_as_one_batch(model, small_memory, tmp_path):
    batch = sales(3000, 1).sort("area").with_columns(pl.col("cellar") * 3)
    batch.write_parquet(path := tmp_path / "batch.parquet", row_group_size=500)
    assert_frame_equal(nudgenet.drift(model, path), nudgenet.drift(model, batch))
    assert drifted(model, path) == ["cellar"]
    scores = model.evaluate(path, interval=0.8)["price"]
    assert scores == pytest.approx(model.evaluate(batch, interval=0.8)["price"])


def test_evaluate_says_how_the_batch_has_changed(model):
    later = sales(400, 1).with_columns(pl.col("sold") + timedelta(400))
    assert not warnings_of(model.evaluate, later, cause="batch drift")
    with_blank_rows = pl.concat([later, later.clear(400)])
    assert not warnings_of(model.evaluate, with_blank_rows, cause="batch drift")
    metric = later.with_columns(pl.col("area") * 0.0929)
    said = warnings_of(model.evaluate, metric, cause="batch drift")
    assert re.search(r"in 1 column: 9\d% of 'area' are below \d+, where training had 0%", said)


@pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")
def test_coverage_and_bias_are_those_of_predict(model):
    batch = sales(400, 1).with_columns(
        pl.when(pl.col("rooms") > 1).then(pl.col("price") * 1.1), pl.col("area") * 1.5
    )
    known = batch.hstack(model.predict(batch, interval=0.9)).drop_nulls("price")
    scores = model.evaluate(batch, interval=0.9)["price"]
    inside = known["price"].is_between(known["low_price"], known["high_price"])
    assert scores["coverage"] == pytest.approx(inside.mean())
    assert scores["bias"] == pytest.approx((known["predicted_price"] - known["price"]).mean())
    assert "coverage" not in model.evaluate(batch)["price"]
    with pytest.raises(NudgeError, match="interval"):
        model.evaluate(batch, interval=90)


def test_a_warm_start_pools_the_old_rows_with_the_new(model):
    larger = sales(2000, 1).with_columns(pl.col("area", "price") * 2)
    further = nudgenet.train(larger, start_from=model, epochs=1)
    both = pl.concat([sales(500, 2), sales(500, 3).with_columns(pl.col("area") * 2)])
    assert (drifted(model, both), drifted(further, both)) == (["area"], [])


def test_a_released_model_knows_of_drift():
    folder = Path(__file__).with_name("format_1")
    model, rows = nudgenet.load(folder / "films.nudge"), nudgenet.read(folder / "rows.csv")
    name = next(each.name for each in model.encoder.columns if each.kind == "number")
    changed = pl.concat([rows] * 3).with_columns(pl.col(name) * 1000 + 1000)
    assert name not in drifted(model, rows)
    assert name in drifted(model, changed)


def test_the_commands_report_drift_and_coverage(model, run, tmp_path):
    model.save(saved := tmp_path / "model.nudge")
    sales(300, 1).with_columns(pl.col("area") / 2).write_csv(path := tmp_path / "batch.csv")
    shown = run("drift", saved, path)
    assert_frame_equal(pl.read_csv(io.StringIO(shown.out)), nudgenet.drift(model, path))
    assert "1 of 8 columns drifted:" in shown.err
    assert "of 'area' are below" in shown.err
    assert json.loads(run("drift", saved, path, "--json").out)[0]["distance"] is None
    run("drift", saved, path, "-o", written := tmp_path / "drift.xlsx")
    assert nudgenet.read(written).filter("drifted")["column"].to_list() == ["area"]
    scored = run("evaluate", saved, path, "--interval", 0.9, "--json")
    with pytest.warns(NudgeWarning):
        assert json.loads(scored.out) == model.evaluate(path, interval=0.9)
    assert "As a whole" in scored.err
