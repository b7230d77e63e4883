"""Training a model further."""

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeError, NudgeWarning
from nudgenet.examples.tables import FILM_TARGETS, films, houses
from nudgenet.model.file import to_bytes
from nudgenet.training.plain import PlainTable


@pytest.fixture(scope="module")
def model(shops):
    return nudgenet.train(shops(3000), "y", effort="fast")


@pytest.mark.parametrize("shift", [5, -500])
def test_it_moves_to_a_new_target_whether_saved_or_not(model, shops, tmp_path, shift):
    moved, new = (shops(1000, seed).with_columns(y=pl.col("y") + shift) for seed in (1, 2))
    model.save(tmp_path / "model.nudge")
    further = nudgenet.train(moved, start_from=tmp_path / "model.nudge")
    assert further.predict(new).equals(nudgenet.train(moved, "y", start_from=model).predict(new))
    assert to_bytes(model) == (tmp_path / "model.nudge").read_bytes()
    assert further.evaluate(new)["y"]["rmse"] < 0.16
    validation = further.summary.validation["y"]
    assert validation.before["rmse"] == pytest.approx(abs(shift), rel=0.02)
    bounds = further.predict(new, interval=0.9)
    assert 0.82 < new["y"].is_between(bounds["low_y"], bounds["high_y"]).mean() < 0.97


@pytest.mark.filterwarnings("ignore:As a whole")
def test_it_learns_new_categories_beside_the_old(model, shops, tmp_path):
    def with_airport(seed):
        airport = shops(500, seed).filter(shop="north")
        airport = airport.with_columns(shop=pl.lit("airport"), y=pl.col("y") - 3)
        return pl.concat([shops(1500, seed + 10), airport])

    nudgenet.train(with_airport(1), start_from=model).save(tmp_path / "further.nudge")
    further = nudgenet.load(tmp_path / "further.nudge")
    for rows in with_airport(2).partition_by("shop"):
        assert further.evaluate(rows)["y"]["rmse"] < 0.2


def test_it_warns_of_old_categories_that_it_may_forget(model, shops):
    with pytest.warns(NudgeWarning, match=r"lack values of 'shop' that 2\d% .* such as 'west'"):
        nudgenet.train(shops(500).filter(pl.col("shop") != "west"), start_from=model)


def test_it_learns_new_tags():
    def table(*tags):
        pairs = np.random.default_rng(0).choice(tags, (1500, 2))
        y = [float(sum(map(len, set(pair)))) for pair in pairs]
        return pl.DataFrame({"tags": ["|".join(pair) for pair in pairs], "y": y})

    old = nudgenet.train(table("a", "bb", "ccc", "dddd"), "y", effort="fast", loss="mse")
    new = table("a", "bb", "ccc", "dddd", "eeeeee")
    assert nudgenet.train(new, start_from=old).evaluate(new)["y"]["rmse"] < 0.15


def test_a_few_more_rows_of_the_same_do_no_harm():
    old, new = nudgenet.train(houses(3000), "price"), houses(3000, seed=2)
    further = nudgenet.train(houses(300, seed=1), start_from=old)
    assert further.evaluate(new)["price"]["rmse"] < 1.05 * old.evaluate(new)["price"]["rmse"]


def test_every_kind_of_target_is_compared_with_before(run, tmp_path):
    old = nudgenet.train(films(300), FILM_TARGETS, ignore="title", effort="fast")
    old.save(path := tmp_path / "old.nudge")
    films(1500, seed=1).write_csv(table := tmp_path / "new.csv")
    shown = run("train", table, "--start-from", path, "-o", tmp_path / "new.nudge").out
    assert shown.count("before") == len(FILM_TARGETS)
    assert "is also an input" in run("train", table, "--start-from", path, "-o", path, code=2).err


def test_a_plain_network_can_be_trained_further(base_table):
    network = nudgenet.Network.from_weights([[[0.5, 0.1, 0.1], [0.1, -0.4, 0.2]], [[0.3, 0.3]]])
    plain = PlainTable(base_table, "y").model(network)
    validation = nudgenet.train(base_table, start_from=plain).summary.validation["y"]
    assert validation.scores["rmse"] < 0.8 * validation.before["rmse"]


@pytest.mark.parametrize(
    "option",
    [
        {"target": "a"},
        {"hidden": 5},
        {"loss": "mae"},
        {"ignore": "b"},
        {"kinds": {"a": "category"}},
    ],
)
def test_what_the_model_fixes_cannot_change(model, shops, option):
    with pytest.raises(NudgeError, match=f"{next(iter(option))} differs"):
        nudgenet.train(shops(100), start_from=model, **option)


def test_a_new_class_is_refused(shops):
    old = nudgenet.train(shops().filter(pl.col("shop") != "west"), "shop", effort="fast")
    with pytest.raises(NudgeError, match=r"'shop' is 'west' in row \d+, which is none of"):
        nudgenet.train(shops(), start_from=old)


def noisy_rows(n_rows, seed):
    *inputs, noise = np.random.default_rng(seed).normal(size=(9, n_rows))
    y = np.sin(2 * inputs[0]) * inputs[1] + 0.5 * noise
    return pl.DataFrame(dict(zip("abcdefgh", inputs, strict=True)) | {"y": y})


def test_old_rows_flatter_the_scores_unless_new_ones_are_the_validation():
    old, new, recent, later = (noisy_rows(n, seed) for seed, n in enumerate((800, 200, 800, 4000)))
    first, both = nudgenet.train(old, "y", members=2), pl.concat([old, new])
    model = nudgenet.train(both, start_from=first, validation=recent)
    claimed = model.summary.validation["y"].scores["rmse"]
    assert claimed == pytest.approx(model.evaluate(later)["y"]["rmse"], rel=0.07)
    assert not model.summary.caveats

    flattered = nudgenet.train(both, start_from=first)
    assert "flatter" in flattered.summary.caveats[0]
    assert "flatter" in flattered._repr_html_()


def test_intervals_stay_as_they_were_however_often_it_is_repeated(shops):
    model = nudgenet.train(shops(2000), "y", members=1, epochs=10)
    widths = []
    for seed in range(12):
        model = nudgenet.train(shops(2000, seed + 1), start_from=model, epochs=1)
        _, low, high = model.predict(shops(1000, seed=50), interval=0.9)
        widths.append((high - low).quantile(0.99) / (high - low).median())
    assert widths[-1] < 1.15 * widths[0]
