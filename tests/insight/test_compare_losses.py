import re

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeError, NudgeWarning
from nudgenet.examples.tables import policies


def noisy_line(n_rows=2000):
    a, b, noise = np.random.default_rng(0).normal(size=(3, n_rows))
    return {"a": a, "b": b, "y": 3 * a - 2 * b + noise}


def test_slips_call_for_a_robust_loss_and_are_listed_by_their_row():
    columns = noisy_line()
    slips = np.arange(25, 2000, 50)
    columns["y"][slips] += 100 + columns["a"][slips]
    columns["y"][:7] = np.nan  # Rows that are left out must not shift the others' numbers.
    with pytest.warns(NudgeWarning, match="Left out 7 rows"):
        found = nudgenet.compare_losses(pl.DataFrame(columns), target="y", effort="fast")
    assert found.best in ("mae", "huber")
    assert "suits this table" in found.verdict
    assert found.scores[found.best]["mae"] < 0.8 * found.scores["mse"]["mae"]
    assert len(found.worst_rows) == np.ceil(found.n_rows / 100)
    assert {each.row - 1 for each in found.worst_rows} <= set(slips)
    squares = sum((each.actual - each.predictions["mse"]) ** 2 for each in found.worst_rows)
    total = found.n_rows * found.scores["mse"]["mse"]
    assert found.worst_share == pytest.approx(squares / total)


def test_on_a_clean_table_the_difference_is_noise():
    done = []
    found = nudgenet.compare_losses(
        pl.DataFrame(noisy_line()),
        "y",
        effort="fast",
        delta=1,
        progress=lambda p: done.append(p.done),
    )
    assert (found.best, found.delta) == (None, 1)
    assert "within noise" in found.verdict
    for scores in found.scores.values():
        assert abs(scores.pop("bias")) < 0.1
        assert scores == pytest.approx({"rmse": 1, "mse": 1, "mae": 0.8, "huber": 0.42}, rel=0.25)
    assert done[-1] == pytest.approx(1)


def test_a_trade_between_the_mean_and_the_median_is_stated():
    rng = np.random.default_rng(0)
    a = rng.random(4000)
    wins = 100.0 * (rng.random(4000) < 0.4 * (a > 0.5))
    table = pl.DataFrame({"a": a, "y": wins + rng.normal(size=4000)})
    found = nudgenet.compare_losses(table, target="y", effort="fast")
    assert found.scores["mse"]["rmse"] < found.scores["mae"]["rmse"]
    assert found.scores["mae"]["mae"] < found.scores["mse"]["mae"]
    assert "But if" in found.verdict


def test_no_loss_is_advised_that_the_default_beats():
    inputs = np.random.default_rng(0).normal(size=(1000, 6))
    table = pl.DataFrame(inputs).with_columns(y=np.exp(inputs.sum(axis=1)))
    done = []
    found = nudgenet.compare_losses(
        table, "y", effort="fast", progress=lambda p: done.append(p.done)
    )
    assert found.best in (None, "gamma")
    assert re.match("(The default loss, Poisson,|Gamma) suits", found.verdict)
    assert list(found.scores) == ["mse", "mae", "huber", "poisson", "gamma"]
    assert max(done) == pytest.approx(1)


def test_predicting_nothing_is_not_advised_for_amounts_that_are_mostly_zero():
    book = policies(4000).drop("claims")
    found = nudgenet.compare_losses(book, "cost", effort="fast")
    assert list(found.scores) == ["mse", "mae", "huber", "poisson", "tweedie"]
    assert found.scores["mae"]["mae"] < 0.7 * found.scores["poisson"]["mae"]
    assert found.scores["mae"]["bias"] < -0.9 * book["cost"].mean()
    assert found.best not in ("mae", "huber")


def test_with_an_exposure_only_the_losses_for_amounts_are_tried(run, tmp_path):
    policies(2000).drop("claims").write_csv(path := tmp_path / "book.csv")
    options = "--target", "cost", "--exposure", "years", "--effort", "fast"
    shown = run("compare-losses", path, *options).out
    assert re.findall(r"(\w+) says", shown) == ["Poisson", "Tweedie"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "director"}, "director"),
        ({"target": ["critics", "audience"]}, "one target at a time"),
        ({"target": "critics", "loss": "mae"}, "all that suit the target are tried"),
        ({"target": "critics", "quantile": 0.9}, "does not take quantile"),
        ({"target": "critics", "validation": 0}, "held-out rows"),
    ],
)
def test_mistakes_are_named(film_table, options, message):
    with pytest.raises(NudgeError, match=message):
        nudgenet.compare_losses(film_table, **options)
