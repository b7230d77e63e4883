"""Rows after the last date, and beyond the range: predictions, intervals, and every way to ask."""

from datetime import date, timedelta

import numpy as np
import onnxruntime
import polars as pl
import pytest

import nudgenet
from nudgenet.features.calendar import CALENDARS

pytestmark = pytest.mark.filterwarnings("ignore:Some rows are unlike")
QUICK = {"members": 2}
DAY = pl.col("date").dt


def daily(n_days, seed=0, noise=3.0):
    days = pl.date_range(date(2019, 1, 1), date(2019, 1, 1) + timedelta(n_days - 1), eager=True)
    noises = np.random.default_rng(seed).normal(0, noise, n_days)
    return pl.DataFrame({"date": days, "noise": noises, "n": np.arange(n_days)})


def series(level, n_days=1250, **options):
    """`truth` is the level, an expression of the day's number `n`, and `y` has noise added."""
    return daily(n_days, **options).select("date", truth=level, y=level + pl.col("noise"))


def fit(table, n_rows, **options):
    return nudgenet.train(table.head(n_rows).drop("truth"), "y", **QUICK | options)


def predicted(model, table):
    return model.predict(table)["predicted_y"].to_numpy()


@pytest.fixture(scope="module")
def shops():
    """Four shops for 700 days, with trends of their own, a weekly rhythm and a useful price."""
    rng, frames = np.random.default_rng(0), []
    for index, slope in enumerate((-0.05, 0.0, 0.08, 0.2)):
        level = (
            200
            + slope * pl.col("n")
            + 8 * (DAY.weekday() > 5)
            + 20 * (DAY.day() == 1)
            - 5 * pl.col("price")
        )
        frame = daily(700, index).with_columns(
            price=rng.uniform(1, 5, 700), shop=pl.lit(f"shop {index}")
        )
        frames.append(frame.select("date", "shop", "price", truth=level, y=level + pl.col("noise")))
    return pl.concat(frames).sort("date")


@pytest.fixture(scope="module")
def shop_model(shops):
    return fit(shops, 2240)


@pytest.mark.parametrize(
    "level",
    [
        100 + 0.15 * pl.col("n"),
        300 - 0.15 * pl.col("n"),
        50 * (0.002 * pl.col("n")).exp(),
        100 + 0.2 * pl.col("n").clip(0, 500),
    ],
    ids=["rising", "falling", "exponential", "levelled off"],
)
def test_a_trend_goes_on_as_it_was_going(level):
    table = series(level)
    model, later = fit(table, 1000), table.tail(250)
    assert model.summary.time == "date"
    np.testing.assert_allclose(predicted(model, later), later["truth"], rtol=0.03)


def test_each_shop_keeps_its_own_trend(shops, shop_model):
    last = shops.tail(120)
    np.testing.assert_allclose(predicted(shop_model, last), last["truth"], atol=7)


@pytest.mark.parametrize(
    "is_special",
    [
        DAY.day() == 1,
        (DAY.month() == 12) & DAY.day().is_in([23, 24]),
        pl.col("date") == DAY.month_end(),
    ],
    ids=["each 1st", "23 and 24 December", "month's end"],
)
@pytest.mark.filterwarnings("ignore:.*not clearly better")  # Two days a year are too few to tell.
def test_a_day_that_stands_out_does_so_again(is_special):
    table = series(200 + 50 * is_special, 1826, noise=5)
    fifth = table.tail(365)
    own, special = (
        predicted(fit(table, 1461), fifth),
        fifth.select(is_special).to_series().to_numpy(),
    )
    assert own[special].mean() - own[~special].mean() == pytest.approx(50, abs=7)


def test_the_calendar_agrees_with_the_standard_librarys():
    for days in np.random.default_rng(0).integers(-60_000, 60_000, 300).tolist():
        day = date(1970, 1, 1) + timedelta(days)
        names = {
            name: own.name_of(key)
            for name, own in CALENDARS.items()
            if (key := int(own.key_of(np.float64(days + 0.7))))
        }
        assert names["year"] == f"{day.day} {day:%B}"
        assert names["weekday"].endswith(f"{day:%A} of {day:%B}")
        assert ("last weekday" in names) == ((day + timedelta(7)).month != day.month)
        assert (names.get("month's end") == "the month's last day") == (
            (day + timedelta(1)).day == 1
        )


@pytest.mark.parametrize(
    ("name", "values", "is_time"),
    [
        ("Year", range(1990, 2020), True),
        ("sale_year", range(1990, 2020), True),
        ("yr_built", range(1990, 2020), False),
        ("years", range(30), False),
        ("date_of_birth", [date(1990 + n, 3, 1) for n in range(30)], False),
        ("sold", [date(1990 + n, 3, 1) for n in range(30)], True),
    ],
)
def test_only_a_rows_own_time_is_taken_for_its_time(name, values, is_time):
    x = np.random.default_rng(0).normal(size=120)
    table = {name: list(values) * 4, "x": x, "y": x + np.arange(120) % 30 / 10}
    assert nudgenet.train(table, "y", effort="fast").summary.time == (name if is_time else None)
    assert nudgenet.train(table, "y", effort="fast", time=name).summary.time == name


def test_the_error_on_later_rows_is_claimed_and_intervals_widen_to_match(run, tmp_path):
    errors, claims, widths = [], [], []
    for seed in range(24):
        walk = pl.lit(pl.Series(np.random.default_rng(seed + 9).normal(size=1250).cumsum()))
        table = series(500 + walk, seed=seed, noise=1)
        model, later = fit(table, 1000, effort="fast"), table.tail(250)
        _, low, high = model.predict(later, interval=0.9)
        assert (high - low)[-1] > 1.2 * (high - low)[5]
        widths.append((high - low).gather([50, 249]))
        errors.append(model.evaluate(later)["y"]["rmse"])
        claims.append(model.summary.later["y"].scores["rmse"])
    assert np.mean(claims) == pytest.approx(np.mean(errors), rel=0.4)
    # After d days a random walk has moved by a normal of variance d, and the noise adds 1.
    np.testing.assert_allclose(np.mean(widths, axis=0), 2 * 1.645 * np.sqrt([52, 251]), rtol=0.25)
    model.save(tmp_path / "model.nudge")
    assert "on later rows" in run("inspect", tmp_path / "model.nudge").out
    nudgenet.report(model, later, tmp_path / "report.html")
    assert "later rows" in (tmp_path / "report.html").read_text("utf-8")


def test_intervals_on_a_steady_line_are_no_wider_than_they_need_be():
    covered = []
    for table in (series(100 + 0.15 * pl.col("n"), seed=seed) for seed in range(3)):
        _, low, high = fit(table, 1000).predict(later := table.tail(250), interval=0.9)
        covered.append(later["y"].is_between(low, high).mean())
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("is_relative", [False, True])
def test_a_heavy_tailed_line_stays_straight(is_relative):
    rng = np.random.default_rng(0)
    x, noise = rng.lognormal(1, 1, 2000).clip(max=99), rng.normal(size=2000)
    y = 3 * x * np.exp(0.1 * noise) if is_relative else 3 * x + noise
    model = nudgenet.train({"x": x, "other": rng.normal(size=2000), "y": y}, "y", **QUICK)
    assert predicted(model, {"x": 100, "other": 0}) == pytest.approx(300, rel=0.08)


@pytest.fixture(scope="module")
def house_model():
    rng = np.random.default_rng(0)
    size, garden, useless = rng.uniform((600, 0, 0), (3000, 100, 1), (1500, 3)).T
    price = 200 * size + 2000 * garden.clip(max=50) + rng.normal(0, 15_000, 1500)
    return nudgenet.train(
        {"size": size, "garden": garden, "useless": useless, "y": price}, "y", **QUICK
    )


HOUSE = {"size": 2000, "garden": 70, "useless": 0.5}


@pytest.mark.parametrize(
    ("change", "price"),
    [
        ({"size": 4000}, 900_000),
        ({"size": 300}, 160_000),
        ({"garden": 400}, 500_000),
        ({"useless": 1e12}, 500_000),
        ({"size": 1e300}, 1_660_000),
    ],
)
def test_beyond_the_range_lines_go_on_so_far_and_the_rest_stays_level(house_model, change, price):
    assert predicted(house_model, HOUSE | change) == pytest.approx(price, rel=0.03, abs=10_000)


def test_intervals_widen_beyond_the_range_and_with_a_filled_gap(house_model):
    def width(**change):
        _, low, high = house_model.predict(HOUSE | change, interval=0.9).row(0)
        return high - low

    assert width(size=6000) > 1.5 * width(size=3500) > 1.5 * width(size=2900)
    assert width(useless=None) < 1.1 * width()
    # With no size, the price may be any that 600 to 3,000 square feet can fetch.
    assert width(size=None) == pytest.approx(0.9 * 200 * 2400, rel=0.3)


def test_an_interval_stops_at_a_limit_that_rows_crowd_against():
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    model = nudgenet.train(
        {"x": x, "y": np.minimum(85 + 10 * x + 6 * noise, 100).round()}, "y", **QUICK
    )
    assert model.predict({"x": x}, interval=0.9)["high_y"].max() == 100


def test_small_series_are_learned_as_well_as_large_ones():
    rng, means = np.random.default_rng(0), np.geomspace(2, 20_000, 20)
    shop, weekend = rng.integers(20, size=6000), rng.random(6000) < 0.3
    truth = means[shop] * np.where(weekend, 1.3, 0.9)
    table = pl.DataFrame({"shop": shop.astype(str), "weekend": weekend, "x": rng.normal(size=6000)})
    model = nudgenet.train(
        table.with_columns(y=rng.poisson(truth * rng.lognormal(0, 0.1, 6000))), "y", **QUICK
    )
    errors = np.abs(predicted(model, table) / truth - 1)
    assert max(errors[shop < 5].mean(), errors[shop >= 15].mean()) < 0.07


def test_later_rows_are_traced_explained_saved_and_exported(shops, shop_model, tmp_path):
    rows = shops.tail(8).with_columns(price=pl.Series([None, 9.0, *[2.0] * 6]))
    whole = shop_model.predict(rows, interval=0.9)
    explained = nudgenet.explain(shop_model, rows)["y"]
    np.testing.assert_allclose(
        explained.contributions.sum_horizontal() + explained.baseline,
        whole["predicted_y"],
        rtol=1e-4,
    )

    trace = nudgenet.trace(shop_model, rows, 8)
    [step] = trace.targets
    logit = trace.layers[-1].output[0] + trace.direct.weights[0] @ trace.direct.inputs
    assert step.scaled_prediction in (
        pytest.approx(logit, rel=1e-4),
        pytest.approx(np.exp(logit), rel=1e-4),
    )
    assert "shop, own trend" in trace.direct_inputs
    assert "direct path" in str(trace)

    shop_model.save(tmp_path / "model.nudge")
    assert nudgenet.load(tmp_path / "model.nudge").predict(rows, interval=0.9).equals(whole)
    assert shop_model.predict(rows.row(1, named=True), interval=0.9).equals(whole[1])

    nudgenet.export(shop_model, tmp_path / "model.onnx", interval=0.9)
    feeds = {
        "date": rows["date"].dt.epoch("s").cast(float).to_numpy(),
        "shop": rows["shop"].to_numpy(),
        "price": rows["price"].to_numpy(),
    }
    exported = onnxruntime.InferenceSession(str(tmp_path / "model.onnx")).run(None, feeds)
    np.testing.assert_allclose(np.transpose(exported), whole, rtol=1e-4)


def test_effects_on_later_rows_are_those_of_predict(shops, shop_model):
    later = shops.tail(40)
    effect = nudgenet.effects(shop_model, later, columns=["shop"])["y"]["shop"]
    for shop, own in zip(effect.values, effect.predictions, strict=True):
        assert own == pytest.approx(
            predicted(shop_model, later.with_columns(shop=pl.lit(shop))).mean(), rel=1e-4
        )


@pytest.mark.usefixtures("small_memory")
def test_a_streamed_file_has_its_trends_too(shops, tmp_path):
    shops.head(2240).drop("truth").write_csv(tmp_path / "shops.csv")
    model, last = nudgenet.train(tmp_path / "shops.csv", "y", **QUICK), shops.tail(120)
    assert model.summary.later["y"].scores["rmse"] < 8
    np.testing.assert_allclose(predicted(model, last), last["truth"], atol=8)


def test_training_further_moves_the_last_date_on():
    table = series(100 + 0.15 * pl.col("n"), 1500)
    first, recent, later = fit(table, 1000), table[1000:1250].drop("truth"), table.tail(250)
    model = nudgenet.train(recent[::2], start_from=first, validation=recent[1::2])
    np.testing.assert_allclose(predicted(model, later), later["truth"], rtol=0.02)
    assert model.summary.validation["y"].before["rmse"] == pytest.approx(
        first.evaluate(recent[1::2])["y"]["rmse"], rel=1e-3
    )


@pytest.mark.parametrize("stray", [date(1970, 1, 1), date(2091, 4, 11)])
def test_one_stray_date_is_named_and_does_no_harm(stray):
    table = series(100 + 0.15 * pl.col("n"), 600)
    table[100, "date"] = stray
    with pytest.warns(nudgenet.NudgeWarning, match=f"such as {stray} in row 101"):
        model = fit(table, 480)
    np.testing.assert_allclose(
        predicted(model, table.tail(120)), table.tail(120)["truth"], rtol=0.02
    )


@pytest.mark.parametrize("seed", range(4))
def test_one_dear_mansion_does_not_make_price_exponential_in_size(seed):
    rng = np.random.default_rng(seed)
    size = np.append(rng.uniform(1000, 4000, 99), 8000)
    price = 200 * size * np.append(rng.lognormal(0, 0.2, 99), 4)
    model = nudgenet.train({"size": size, "y": price}, "y", effort="fast")
    # From the typical house to the mansion, price grows more slowly than size cubed.
    assert predicted(model, pl.DataFrame({"size": [2 * 8000]}))[0] < 2**3 * price.max()


def test_a_launch_is_not_taken_for_exponential_growth():
    sales = np.random.default_rng(0).poisson(20, 300) * (np.arange(300) >= 200)
    table = daily(300).select("date", truth=20, y=pl.Series(sales))
    own, _, high = fit(table, 240).predict(table[[230, 299]], interval=0.9).to_numpy().T
    np.testing.assert_allclose(own, 20, rtol=0.5)
    assert high[0] < 3 * 20


def test_a_validation_table_of_later_rows_scores_the_model_that_ships():
    table = series(100 + 0.15 * pl.col("n"), 600)
    model = fit(table, 480, validation=table.tail(120))
    claimed = model.summary.validation["y"].scores["rmse"]
    assert claimed == pytest.approx(model.evaluate(table.tail(120))["y"]["rmse"], rel=1e-4)
    assert claimed < 3.5


def test_each_of_two_inputs_that_nearly_repeat_each_other_has_its_own_line():
    a, apart, noise = np.random.default_rng(0).normal(size=(3, 1500))
    b = a + 0.14 * apart
    model = nudgenet.train({"a": a, "b": b, "y": 5 * a + 5 * b + 0.3 * noise}, "y", **QUICK)
    np.testing.assert_allclose(predicted(model, {"a": [8, 0], "b": [0, 8]}), 40, rtol=0.1)
