import numpy as np
import polars as pl
import pytest

import nudgenet


@pytest.fixture(scope="module")
def wide_table():
    """Every kind of column, with gaps, a trend and a pair that acts together, among 110 others."""
    rng, n_rows = np.random.default_rng(0), 600
    x, days = rng.uniform(-1, 1, (n_rows, 110)), rng.integers(0, 1500, n_rows)
    shop = rng.choice(["north", "south", "east"], n_rows)
    tags = ["|".join(rng.choice(list("pqrstuv"), rng.integers(1, 4), replace=False)) for _ in x]
    y = 3 * x[:, 0] + 4 * x[:, 1] * x[:, 70] + (shop == "north") * days / 500 + days / 300
    return pl.DataFrame(x).select(
        pl.Series("colour", rng.choice(["red", "blue"], n_rows)),
        pl.all(),
        size=pl.Series(np.where(x[:, 2] > 0.7, np.nan, x[:, 3])).fill_nan(None),
        sold=np.datetime64("2020-01-01") + days,
        shop=shop,
        tags=pl.Series(tags),
        y=y + ["p" in own for own in tags],
        high=y > 3,
    )


@pytest.mark.parametrize("options", [{}, {"hidden": []}, {"effort": "balanced", "epochs": 3}])
@pytest.mark.filterwarnings("ignore:.*not clearly better")
def test_a_wide_tables_effects_are_averages_of_its_predictions(wide_table, options):
    options = {"effort": "fast", "kinds": {"tags": "text"}} | options
    model, rows = nudgenet.train(wide_table, ["y", "high"], **options), wide_table.head(20)
    columns = ["column_0", "column_1", "column_70", "size", "sold", "shop", "tags"]
    curves = nudgenet.effects(model, rows, columns=columns)
    for target, output in (("y", "predicted_y"), ("high", "probability_high_True")):
        for name, curve in curves[target].items():
            changed = rows.with_columns(pl.lit(curve.values[1]).alias(name))
            expected = model.predict(changed)[output].mean()
            assert curve.predictions[1] == pytest.approx(expected, abs=1e-4), name


def test_so_are_the_effects_of_columns_on_a_grid():
    rng = np.random.default_rng(0)
    x, shops = rng.uniform(-1, 1, (4000, 105)), rng.integers(0, 12, 4000)
    y = 2 * x[:, 70] + shops / 3 + np.sin(3 * x[:, 70] + shops) + rng.normal(0, 0.1, 4000)
    table = pl.DataFrame(x).select(
        pl.Series("colour", rng.choice(["red", "blue"], 4000)),
        pl.all(),
        shop=pl.Series(np.char.add("s", shops.astype(str))),
        y=pl.Series(y),
    )
    model, rows = nudgenet.train(table, "y"), table.head(20)
    assert {"column_70", "shop"} in map(set, model.pairs)
    for name, curve in nudgenet.effects(model, rows, columns=["column_70", "shop"])["y"].items():
        changed = rows.with_columns(pl.lit(curve.values[1]).alias(name))
        expected = model.predict(changed)["predicted_y"].mean()
        assert curve.predictions[1] == pytest.approx(expected, abs=1e-4)
