"""Searches end after so many rounds, so that no result depends on the machine's speed."""

import json

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeError
from nudgenet.model.file import to_bytes
from nudgenet.runtime.runner import Runner
from nudgenet.training import tuning


@pytest.fixture
def rounds(monkeypatch):
    def allow(n_rounds):
        selections = []

        def counted(*arguments, **options):
            candidates = fit_candidates(*arguments, **options)
            selections.append(candidates)
            return candidates

        fit_candidates = tuning.fit_candidates
        has_time = property(
            lambda runner: len(selections) <= n_rounds or not runner.seconds_reserved
        )
        monkeypatch.setattr(tuning, "fit_candidates", counted)
        monkeypatch.setattr(Runner, "has_time", has_time)

    return allow


def test_the_default_stays_when_nothing_clearly_beats_it(shops, rounds):
    table = shops(2500).with_columns(y=pl.col("y") + np.random.default_rng(9).normal(0, 3, 2500))
    options = {"target": "y", "epochs": 8, "members": 5, "threads": 2}
    expected = nudgenet.train(table, **options)
    rounds(3)
    model, trials = nudgenet.tune(table, **options)
    assert to_bytes(model) == to_bytes(expected)
    assert (~trials["default"]).sum() >= 8
    assert trials["kept"].equals(trials["default"])
    assert trials["loss"].is_sorted()
    assert set(trials["epochs"]) == {8}


def test_a_trial_that_clearly_wins_takes_over(rounds):
    """So low a learning rate leaves the default well short of what other settings reach."""

    def table(seed):
        x = np.random.default_rng(seed).uniform(-1, 1, (3, 2500))
        return pl.DataFrame(
            {"a": x[0], "b": x[1], "c": x[2], "y": np.sin(5 * x[0] * x[1] + 4 * x[2])}
        )

    options = {"target": "y", "epochs": 3, "learning_rate": 0.003, "members": 5, "threads": 2}
    default = nudgenet.train(table(0), **options)
    rounds(10)
    model, trials = nudgenet.tune(table(0), **options)
    assert trials.filter("kept")["gain"].min() > 2
    assert len(model.members) == 5
    assert model.evaluate(table(1))["y"]["rmse"] < 0.9 * default.evaluate(table(1))["y"]["rmse"]


def test_the_command_saves_the_model_and_shows_the_trials(shops, run, tmp_path):
    shops(1000).write_csv(table := tmp_path / "shops.csv")
    model = tmp_path / "tuned.nudge"
    command = "tune", table, "--target", "y", "--effort", "fast", "--time-limit", 1, "-o", model
    assert "trials: " in run(*command).out
    assert {"loss", "gain", "hidden"} <= set(json.loads(run(*command, "--json").out)["trials"][0])
    assert nudgenet.load(model).summary.n_rows == 1000


@pytest.mark.parametrize("option", [{"validation": 0}, {"checkpoint": "a"}, {"start_from": "a"}])
def test_what_a_search_cannot_honour_is_refused(base_table, option):
    with pytest.raises(NudgeError, match=next(iter(option))):
        nudgenet.tune(base_table, "y", **option)
