"""A mistyped target is left out and named. A heavy tail counts in full."""

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeWarning
from nudgenet.examples.tables import houses

QUICK = {"effort": "fast"}


def mistyped(table, factor, *rows, name="price"):
    is_wrong = pl.int_range(pl.len()).is_in(rows)
    return table.with_columns(pl.col(name) * pl.when(is_wrong).then(factor).otherwise(1))


@pytest.mark.parametrize(
    ("factor", "rows"), [(1000, [17]), (100, [0]), (-1000, [299]), (1000, [3, 80])]
)
def test_the_other_rows_are_fitted_as_if_it_were_absent(factor, rows):
    table, new = houses(300), houses(500, seed=1)
    with pytest.warns(NudgeWarning, match=f"in row {rows[-1] + 1}, as mistyped"):
        model = nudgenet.train(mistyped(table, factor, *rows), "price", **QUICK)
    clean = nudgenet.train(table.filter(~pl.int_range(300).is_in(rows)), "price", **QUICK)
    assert model.targets[0].options == clean.targets[0].options
    assert model.summary.n_rows == 300 - len(rows)
    assert model.evaluate(new)["price"]["r2"] == pytest.approx(
        clean.evaluate(new)["price"]["r2"], abs=0.03
    )


@pytest.mark.usefixtures("small_memory")
def test_it_is_found_in_a_streamed_file(shops, tmp_path):
    mistyped(shops().with_columns(pl.col("y") + 50), 1000, 4321, name="y").write_csv(
        path := tmp_path / "t.csv"
    )
    with pytest.warns(NudgeWarning, match="as mistyped") as heard:
        model = nudgenet.train(path, "y", **QUICK)
    assert (len(heard), model.summary.n_rows) == (1, 5999)


@pytest.mark.filterwarnings("ignore:.*not clearly better")
def test_a_named_loss_counts_every_row():
    assert (
        nudgenet.train(mistyped(houses(300), 1000, 17), "price", loss="mae", **QUICK).summary.n_rows
        == 300
    )


@pytest.mark.filterwarnings("ignore:.*(not clearly better|away, almost exactly)")
def test_a_value_that_an_input_explains_counts():
    table = mistyped(mistyped(houses(300), 1000, 17), 1000, 17, name="size")
    assert nudgenet.train(table, "price", **QUICK).summary.n_rows == 300


@pytest.mark.filterwarnings("ignore:.*not clearly better")
@pytest.mark.parametrize("seed", range(12))
def test_a_heavy_tail_counts_in_full(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.pareto(1.1, 1000) if seed % 2 else rng.lognormal(0, 2.5, 1000)
    table = {"x": rng.normal(size=1000), "claims": 1000 * sizes * (rng.random(1000) < 0.15)}
    model = nudgenet.train(table, "claims", epochs=1, members=1)
    assert model.targets[0].guess == pytest.approx(table["claims"].mean())
