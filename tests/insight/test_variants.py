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
