"""Counts, amounts and quantiles: their losses, their totals, and `exposure`."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import nudgenet
from nudgenet import NudgeError, NudgeWarning, losses
from nudgenet.estimators import NudgeRegressor
from nudgenet.examples.tables import policies

FAST = {"effort": "fast"}
quiet = pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")


@pytest.fixture(scope="module")
def book():
    return policies(12_000)


@pytest.fixture(scope="module")
def model(book):
    loss = {"cost": "tweedie"}
    return nudgenet.train(book, ["claims", "cost"], exposure="years", loss=loss, **FAST)


def assert_proportional(model, rows):
    """With gaps that the imputer could fill from the exposure."""
    rows = rows.head(200).with_columns(pl.when(pl.int_range(pl.len()) % 2 == 0).then("power"))
    usual = model.predict(rows).to_numpy()
    assert usual.min() > 0
    for factor in (0, 1e-4, 2, 1000):
        scaled = model.predict(rows.with_columns(pl.col("years") * factor)).to_numpy()
        np.testing.assert_allclose(scaled, factor * usual, rtol=3e-6)


@quiet
def test_predictions_are_proportional_to_the_exposure(model, book, tmp_path):
    assert [target.loss for target in model.targets] == ["poisson", "tweedie"]
    model.save(path := tmp_path / "model.nudge")
    assert_proportional(nudgenet.load(path), book)
    further = nudgenet.train(policies(3000, 1), start_from=path, **FAST)
    assert_proportional(further, book)
    with pytest.raises(NudgeError, match="exposure differs"):
        nudgenet.train(book, start_from=path, exposure="power")


@quiet
def test_a_streamed_file_and_an_estimator_take_an_exposure(run, book, small_memory, tmp_path):
    book.drop("cost").write_csv(table := tmp_path / "book.csv")
    flags = "--target=claims", "--exposure=years", "--monotone=power=increasing", "--effort=fast"
    run("train", table, *flags, "-o", path := tmp_path / "model.nudge")
    assert_proportional(streamed := nudgenet.load(path), book)
    total = streamed.predict(book)["predicted_claims"].sum()
    assert total == pytest.approx(book["claims"].sum(), rel=1e-3)
    estimator = NudgeRegressor(exposure="years", loss="tweedie", **FAST)
    assert_proportional(estimator.fit(book.drop("claims", "cost"), book["cost"]).model_, book)


@quiet
def test_a_trend_is_found_in_the_rate_and_not_in_the_exposure():
    rng, days = np.random.default_rng(0), np.arange(4000) // 4
    years = (1.2 - days / 1000) * rng.uniform(0.5, 1.5, 4000)
    table = pl.DataFrame({"date": np.datetime64("2020-01-01") + days, "years": years})
    table = table.with_columns(
        power=rng.random(4000), y=rng.poisson(100 * years * 2 ** (days / 1000))
    )
    model = nudgenet.train(table[:3200], "y", exposure="years", **FAST)
    assert_proportional(model, later := table[3200:])
    assert model.predict(later)["predicted_y"].sum() == pytest.approx(later["y"].sum(), rel=0.04)


@pytest.mark.parametrize("options", [{}, {"loss": "tweedie"}, {"exposure": "years"}], ids=str)
def test_amounts_that_are_mostly_zero_keep_their_total(book, options):
    model = nudgenet.train(book, "cost", ignore="claims", **FAST | options)
    assert model.predict(book)["predicted_cost"].sum() == pytest.approx(
        book["cost"].sum(), rel=1e-3
    )


def test_intervals_and_explanations_follow_the_exposure(model):
    rows = policies(4000, 1)
    assert model.evaluate(rows, interval=0.9)["claims"]["coverage"] == pytest.approx(0.9, abs=0.03)
    brief = rows["years"].arg_min() + 1
    assert nudgenet.explain(model, rows[brief - 1])["claims"].contributions["years"][0] < 0
    trace = nudgenet.trace(model, rows, row=brief)
    line = trace.direct_inputs.index("years, log line")
    assert trace.direct.new_weights[:, line].tolist() == [1, 1]
    assert "Tweedie loss" in str(trace)


def test_rows_with_no_exposure_are_left_out_with_a_warning(book):
    table = book.drop("cost").with_columns(book["years"].clone().scatter([3, 5], [0, None]))
    with pytest.warns(
        NudgeWarning, match="Left out 2 rows whose exposure 'years' is zero or a gap"
    ):
        model = nudgenet.train(table, "claims", exposure="years", **FAST)
    assert model.summary.n_rows == len(book) - 2


@pytest.mark.parametrize("years", [-0.01, None])
def test_predicting_for_an_unusable_exposure_warns(model, book, years):
    with pytest.warns(NudgeWarning, match="'years'"):
        predicted = model.predict(book.head(1).with_columns(years=pl.lit(years, float)))
    assert (predicted["predicted_claims"].item() > 0) == (years is None)


def test_scores_and_plain_losses_agree_with_scikit_learn(model, book):
    scores, predicted = model.evaluate(book), model.predict(book)
    claims, cost = ((predicted[f"predicted_{name}"], book[name]) for name in ("claims", "cost"))
    poisson = metrics.mean_poisson_deviance(*claims[::-1])
    tweedie = metrics.mean_tweedie_deviance(*cost[::-1], power=1.5)
    assert (scores["claims"]["deviance"], losses.poisson(*claims)) == pytest.approx([poisson] * 2)
    assert (scores["cost"]["deviance"], losses.tweedie(*cost)) == pytest.approx([tweedie] * 2)
    pinball = metrics.mean_pinball_loss(*cost[::-1], alpha=0.3)
    assert losses.pinball(*cost, quantile=0.3) == pytest.approx(pinball)


def fanning(n_rows, seed):
    """The mean never moves, so only a quantile has anything to learn."""
    rng = np.random.default_rng(seed)
    a = rng.uniform(1, 10, n_rows)
    return pl.DataFrame({"a": a, "y": a * rng.uniform(-1, 1, n_rows)})


@pytest.mark.parametrize("level", [0.1, 0.9])
def test_a_quantile_is_found_and_kept_by_a_warm_start(level):
    model = nudgenet.train(fanning(4000, 0), "y", quantile=level, **FAST)
    further = nudgenet.train(fanning(4000, 1), start_from=model, **FAST)
    for each in (model, further):
        predicted = each.predict({"a": [2, 9]})["predicted_y"].to_list()
        assert predicted == pytest.approx([2 * (2 * level - 1), 9 * (2 * level - 1)], abs=0.6)
        scores = each.evaluate(fanning(20_000, 2))["y"]
        assert scores["share_below"] == pytest.approx(level, abs=0.025)
        assert scores["pinball"] == pytest.approx(5.5 * level * (1 - level), rel=0.03)


@pytest.mark.parametrize("loss", ["poisson", "tweedie", "gamma"])
def test_a_loss_for_amounts_can_be_named(loss):
    rng = np.random.default_rng(0)
    a = rng.uniform(size=2000)
    model = nudgenet.train({"a": a, "y": rng.gamma(20, (1 + a) / 20)}, "y", loss=loss, **FAST)
    assert model.targets[0].loss == loss
    predicted = model.predict({"a": [0.1, 0.9]})["predicted_y"].to_list()
    assert predicted == pytest.approx([1.1, 1.9], rel=0.05)


@quiet
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "quantile"}, "Set quantile to a share"),
        ({"quantile": 90}, "a share between 0 and 1"),
        ({"quantile": 0.9, "loss": "mse"}, "takes no quantile"),
        ({"quantile": {"power": 0.9}}, "not a target"),
        ({"tweedie_power": 2}, "between 1 and 2"),
        ({"tweedie_power": 1.2, "loss": "poisson"}, "takes no tweedie power"),
        ({"target": "region", "quantile": 0.9}, "needs a number target"),
        ({"target": "signed", "loss": "poisson"}, "never negative"),
        ({"target": "signed", "exposure": "years"}, "never negative"),
        ({"target": "region", "exposure": "years"}, "cannot be proportional"),
        ({"exposure": "years", "loss": "mse"}, "cannot be proportional"),
        ({"exposure": "years", "quantile": 0.9}, "cannot be proportional"),
        ({"exposure": "signed"}, "a number from 0 up; row 1"),
        ({"exposure": "nothing"}, "No row has"),
        ({"exposure": "region"}, "it holds text"),
        ({"exposure": "cost"}, "it is a target"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, message):
    table = policies(300).with_columns(signed=pl.int_range(pl.len()) - 5, nothing=0)
    with pytest.raises(NudgeError, match=message):
        nudgenet.train(table, **{"target": "cost", **options})
