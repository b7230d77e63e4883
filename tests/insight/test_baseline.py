"""With no background, explanations start from the average prediction."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nudgenet

FORMAT_1 = Path(__file__).parents[1] / "model" / "format_1"


def sales(n_rows, seed=0, level=1):
    """Skewed prices, from two sizes that go together and a few very dear streets."""
    rng = np.random.default_rng(seed)
    shared, one, other, noise = rng.normal(size=(4, n_rows))
    floor, plot = np.exp(0.5 * (shared + 0.3 * one)), np.exp(0.5 * (shared + 0.3 * other))
    street = np.where(rng.random(n_rows) < 0.1, "dear", "plain")
    price = level * 100 * floor * plot * np.where(street == "dear", 3, 1) * np.exp(0.1 * noise)
    return pl.DataFrame({"floor": floor, "plot": plot, "street": street, "price": price})


def explained(model, table, **options):
    why = nudgenet.explain(model, table.head(40), **options)["price"]
    total = why.baseline + why.contributions.to_numpy().sum(axis=1)
    assert total == pytest.approx(model.predict(table.head(40))["predicted_price"], rel=1e-9)
    return why


def average_prediction(model, table):
    return model.predict(table)["predicted_price"].mean()


@pytest.mark.parametrize(("n_rows", "error"), [(800, 1e-6), (6000, 0.02)])
@pytest.mark.parametrize("loss", ["mse", "mae"])
def test_the_baseline_is_the_average_prediction(tmp_path, n_rows, error, loss):
    table = sales(n_rows).sort("street")
    nudgenet.train(table, "price", loss=loss, effort="fast").save(tmp_path / "model.nudge")
    model = nudgenet.load(tmp_path / "model.nudge")
    baseline = explained(model, table).baseline
    assert baseline == pytest.approx(average_prediction(model, table), rel=error)
    assert explained(model, table, seed=1, exact=False).baseline == baseline


def test_contributions_are_close_to_those_against_real_rows():
    table, new = sales(1000), sales(1000, seed=1).filter(pl.col("floor") < 3, pl.col("plot") < 3)
    model = nudgenet.train(table, "price", effort="fast")
    ours, real = (explained(model, new, background=each) for each in (None, table))
    error = (ours.contributions - real.contributions).to_numpy()
    assert np.sqrt(np.mean(error**2)) < 0.12 * real.contributions.to_numpy().std()


def test_typical_rows_keep_columns_together():
    """Only where the two differ does the target move, so independent draws would blow it up."""
    table = sales(2000).with_columns(price=(pl.col("floor") / pl.col("plot")).log().abs())
    model = nudgenet.train(table, "price", effort="fast")
    ours, real = (nudgenet.importance(model, each)["price"] for each in (None, table))
    assert ours["floor"] == pytest.approx(real["floor"], rel=0.15)


def test_a_streamed_table_has_its_average_too(small_memory, tmp_path):
    (table := sales(6000).sort("price")).write_csv(tmp_path / "sales.csv")
    model = nudgenet.train(tmp_path / "sales.csv", "price", effort="fast")
    assert explained(model, table).baseline == pytest.approx(table["price"].mean(), rel=0.15)


@pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")
def test_training_further_moves_the_baseline_to_the_new_rows():
    start, new = nudgenet.train(sales(600), "price", effort="fast"), sales(600, seed=1, level=2)
    model = nudgenet.train(new, start_from=start, effort="fast")
    assert explained(model, new).baseline == pytest.approx(average_prediction(model, new), rel=1e-5)


def test_classes_start_from_their_shares_and_only_trade_probability(mixed_model, mixed_table):
    whys, predicted = (
        nudgenet.explain(mixed_model, mixed_table.head(20)),
        mixed_model.predict(mixed_table),
    )
    for name, why in whys.items():
        own = predicted["probability_" + name.replace("=", "_")].to_numpy()
        assert why.baseline == pytest.approx(own.mean(), abs=1e-6)
        total = why.baseline + why.contributions.to_numpy().sum(axis=1)
        assert total == pytest.approx(own[:20], abs=1e-9)
    assert np.abs(sum(why.contributions.to_numpy() for why in whys.values())).max() < 1e-6


@pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")
def test_format_1_starts_from_its_typical_rows():
    model = nudgenet.load(FORMAT_1 / "films.nudge")
    whys = nudgenet.explain(model, FORMAT_1 / "rows.csv")
    assert whys["stars"].baseline == pytest.approx(model.target("stars").guess, rel=0.1)
    for why in whys.values():
        total = why.baseline + why.contributions.to_numpy().sum(axis=1)
        assert total == pytest.approx(why.predictions)


@pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")
def test_a_very_rare_class_has_its_average_and_adds_up():
    x = np.random.default_rng(0).normal(size=(20_000, 3))
    table = pl.DataFrame(x).with_columns(y=x[:, 0] > 3)
    model, rows = nudgenet.train(table, "y", effort="fast"), table.sort("y")[[0, -1]]
    why = nudgenet.explain(model, rows)["y"]
    assert why.baseline == pytest.approx(model.predict(table)[:, -1].mean(), rel=0.3)
    assert why.baseline + why.contributions.to_numpy().sum(axis=1) == pytest.approx(why.predictions)
    assert why.contributions.to_numpy()[1].argmax() == 0
