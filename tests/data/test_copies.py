"""Scores stay true however rows are copied, and rows that repeat by nature are left alone."""

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeWarning


def rows(n_rows, seed):
    """`y` is `a` and as much noise, so no model can pass an R2 of 0.5."""
    *inputs, noise = np.random.default_rng(seed).normal(size=(6, n_rows)).round(4)
    return pl.DataFrame(dict(zip("abcde", inputs, strict=True)) | {"y": inputs[0] + noise})


NEW = rows(4000, 99)


def claimed_and_true(model, measure="r2", new=NEW):
    return model.summary.validation["y"].scores[measure], model.evaluate(new)["y"][measure]


def test_a_table_whose_rows_all_appear_twice_gets_true_scores_and_intervals():
    model = nudgenet.train(pl.concat([rows(500, 0)] * 2), "y")
    claimed, true = claimed_and_true(model)
    assert claimed == pytest.approx(0.48, abs=0.08)
    assert true > 0.45
    _, low, high = model.predict(NEW, interval=0.9)
    assert NEW["y"].is_between(low, high).mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("seed", range(8))
def test_whatever_share_is_copied_the_claim_stays_near_the_truth(seed):
    rng, table = np.random.default_rng(seed), rows(400, seed)
    copied = table.sample(fraction=rng.uniform(0.1, 1), seed=seed)
    table = pl.concat([table, *[copied] * rng.integers(1, 8)]).sample(
        fraction=1, shuffle=True, seed=0
    )
    claimed, true = claimed_and_true(nudgenet.train(table, "y", members=2, validation=0.4))
    assert claimed == pytest.approx(true, abs=0.17)
    assert true > 0.4


@pytest.mark.parametrize(
    "stamp",
    [
        pl.int_range(pl.len()).alias("id"),
        (pl.int_range(pl.len()) >= 500).cast(str).alias("export"),
        (pl.int_range(pl.len()).shuffle(0) * 1.5).alias("logged"),
        pl.when(pl.int_range(pl.len()) >= 500).then(pl.col("y").round(2)).otherwise("y").alias("y"),
        pl.when(pl.int_range(pl.len()) < 500).then("e").alias("e"),
    ],
    ids=["identifier", "source", "timestamp", "rounded target", "blanked column"],
)
def test_copies_that_differ_in_one_column_are_still_copies(stamp):
    table = pl.concat([rows(500, 1)] * 2).with_columns(stamp)
    assert nudgenet.train(table, "y", members=2).summary.validation["y"].scores["r2"] < 0.6


def test_an_oversampled_class_is_not_scored_on_its_own_copies():
    table = rows(1000, 2).with_columns(y=pl.int_range(1000) % 12 == 0)
    with pytest.warns(NudgeWarning, match="not clearly better"):
        model = nudgenet.train(pl.concat([table, *[table.filter("y")] * 10]), "y", members=2)
    assert model.summary.validation["y"].scores["auc"] < 0.7


def test_copies_in_two_groups_are_not_scored():
    table = pl.concat([rows(600, 3), rows(300, 4), rows(600, 3)]).with_columns(
        g=pl.int_range(1500) // 5
    )
    assert (
        nudgenet.train(table, "y", group="g", members=2).summary.validation["y"].scores["r2"] < 0.65
    )


@pytest.mark.usefixtures("small_memory")
def test_copies_share_a_fold_in_a_streamed_file(tmp_path):
    pl.concat([rows(1200, 5)] * 3).write_csv(tmp_path / "table.csv")
    claimed, true = claimed_and_true(nudgenet.train(tmp_path / "table.csv", "y", members=2))
    assert claimed == pytest.approx(true, abs=0.12)
    assert true > 0.45


@pytest.mark.parametrize("noise", [0, 0.3])
def test_two_yes_or_no_columns_repeat_by_nature(noise):
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 800)) < 0.5
    table = pl.DataFrame({"a": a, "b": b, "y": (a ^ b) + rng.normal(0, noise, 800) + 2.5})
    validation = nudgenet.train(table, "y", effort="fast").summary.validation["y"]
    assert validation.scores["rmse"] == pytest.approx(noise, abs=0.06)


def test_columns_that_all_describe_one_thing_repeat_by_nature():
    rng = np.random.default_rng(0)
    town, (effect, people, height) = rng.integers(150, size=3000), rng.normal(size=(3, 150))
    table = pl.DataFrame({"town": [f"town {each}" for each in town]}).with_columns(
        people=people[town], height=height[town], y=effect[town] + rng.normal(0, 0.5, 3000)
    )
    assert nudgenet.train(table, "y", members=2).summary.validation["y"].scores["rmse"] < 0.6


def test_a_validation_table_is_scored_and_never_trained_on(run, tmp_path):
    table, other = rows(600, 6), rows(300, 7).with_columns(y=pl.col("y") + 10)
    with pytest.warns(NudgeWarning, match="not clearly better"):
        model = nudgenet.train(table, "y", validation=other, effort="fast")
    assert (model.summary.n_rows, model.summary.validation["y"].n_rows) == (600, 300)
    assert abs(model.predict(other)["predicted_y"].mean()) < 0.5

    table.write_csv(path := tmp_path / "table.csv")
    pl.concat([table.head(50), NEW.head(400)]).write_csv(recent := tmp_path / "recent.csv")
    quick = "--effort", "fast", "-o", tmp_path / "model.nudge"
    outcome = run("train", path, "--target", "y", "--validation", recent, *quick)
    assert "on 400 held-out rows" in outcome.out
    assert "repeats 50 rows of the validation table" in " ".join(outcome.err.split())


@pytest.mark.parametrize("saved", [pl.all().round(3), pl.all().cast(pl.Float32).cast(pl.Float64)])
def test_copies_that_were_saved_less_exactly_are_still_copies(saved):
    table = rows(500, 8) * 1.2345678
    model = nudgenet.train(pl.concat([table, table.select(saved)]), "y", members=2)
    assert model.summary.validation["y"].scores["r2"] < 0.6
