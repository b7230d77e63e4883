"""The defaults adapt to the table, and whatever the user sets is obeyed."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import RidgeCV
from threadpoolctl import threadpool_info

import nudgenet


def table_of(n_rows, answer, n_columns=3, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (n_rows, n_columns))
    return pl.DataFrame(x).with_columns(y=answer(*x.T) + rng.normal(0, noise, n_rows))


def plane(a, b, *_):
    return 3 * a - 2 * b


@pytest.mark.parametrize("n_rows", [200, 2500])
@pytest.mark.parametrize(("effort", "members"), [("fast", 3), ("balanced", 1), ("best", 5)])
def test_explicit_settings_are_obeyed(n_rows, effort, members):
    options = {"hidden": [9, 5, 3], "activation": "tanh", "epochs": 7, "members": members}
    model = nudgenet.train(table_of(n_rows, plane), "y", effort=effort, **options)
    assert len(model.members) == members
    assert min(model.shares) > 0
    assert sum(model.shares) == pytest.approx(1)
    assert {net.shape.widths[:-1] for net in model.members} == {(9, 5, 3)}
    assert {net.shape.activations[:-1] for net in model.members} == {("tanh",) * 3}
    assert {(len(own.training), len(own.validation)) for own in model.summary.history} == {(7, 7)}


@pytest.mark.parametrize("optimizer", ["whitened", "adamw", "sgd"])
def test_each_optimizer_learns_at_its_default_rate_and_not_at_a_tiny_one(optimizer):
    # Inputs of two values have no straight lines, which would be known before the first step.
    signs = table_of(1000, lambda a, b, _: plane(np.sign(a), np.sign(b)))
    table = signs.with_columns(pl.exclude("y").sign())
    options = {"optimizer": optimizer, "effort": "fast"}
    assert nudgenet.train(table, "y", **options).evaluate(table)["y"]["r2"] > 0.98
    with pytest.warns(nudgenet.NudgeWarning, match="guessing"):
        model = nudgenet.train(table, "y", learning_rate=1e-20, **options)
    assert abs(model.evaluate(table)["y"]["r2"]) < 0.01


def test_selection_finds_detail_that_a_smooth_network_misses():
    def ripple(a, b, _):
        return np.sin(120 * a) + b

    model = nudgenet.train(table_of(6000, ripple), "y")
    assert model.evaluate(table_of(2000, ripple, seed=1))["y"]["rmse"] < 0.2


def test_sixty_rows_come_close_to_ridge_regression_where_that_is_the_true_model():
    ratios = []
    for seed in range(4):
        train, test = (table_of(n, plane, 10, noise=1.0, seed=seed + n) for n in (60, 2000))
        ridge = RidgeCV(np.logspace(-2, 3, 11)).fit(train.drop("y"), train["y"])
        theirs = nudgenet.losses.mse(ridge.predict(test.drop("y")), test["y"]) ** 0.5
        model = nudgenet.train(train, "y")
        assert model.summary.validation["y"].n_rows == 60
        ratios.append(model.evaluate(test)["y"]["rmse"] / theirs)
    assert np.mean(ratios) < 1.1


@pytest.mark.parametrize("effort", ["fast", "balanced"])
def test_the_latest_rows_are_validated_on_and_then_learned(effort):
    table = table_of(3000, plane).with_columns(day=np.arange(3000) // 10)
    table = table.with_columns(y=pl.col("y") + 2 * (pl.col("day") >= 270))
    model = nudgenet.train(table, "y", time="day", effort=effort)
    assert model.summary.validation["y"].scores["rmse"] > 1.2
    assert model.evaluate(table.tail(200))["y"]["rmse"] < 0.5


@pytest.mark.filterwarnings("ignore:.*almost never predicted")
def test_a_rare_class_keeps_its_small_probability():
    rng = np.random.default_rng(0)
    a = rng.normal(size=20_000)
    table = pl.DataFrame({"a": a, "y": rng.random(len(a)) < 0.02 * (a > 1)})
    model = nudgenet.train(table, "y", effort="fast")
    assert model.predict({"a": -1.0})["probability_y_True"][0] < 0.002


def test_networks_too_large_to_hold_are_refused_before_training(base_table):
    with pytest.raises(nudgenet.NudgeError, match="the limit is 250,000,000"):
        nudgenet.train(base_table, "y", hidden=[4096] * 32)


def test_training_keeps_blas_to_one_thread_and_then_restores_it(base_table):
    def counts():
        return {own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas"}

    before, during = counts(), set()
    nudgenet.train(base_table, "y", effort="fast", progress=lambda _: during.update(counts()))
    assert (during, counts()) == ({1}, before)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda n_rows: nudgenet.train(base_table[:n_rows], "y"), (100, 600, 300)))
    assert counts() == before
