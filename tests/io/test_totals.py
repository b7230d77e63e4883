"""A row of totals is found by its arithmetic, and a row of data is never taken for one."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeWarning
from nudgenet.errors import recording_warnings
from nudgenet.io.tables import open_table

SALES = "shop,units,sales\n" + "".join(f"s{n},{n},{n * 100}.5\n" for n in range(1, 7))


@pytest.mark.parametrize(
    "footer",
    [
        ",21,2103",
        "Total sales,21,2103",
        '合計,21,"$2,103.00"',
        ",,2103",
        "Total,3.5,2103",
        ",,\nAll shops,21,2103\n,,",
        "Total,21,2103\nAverage,3.5,350.5\nUnaudited,,",
    ],
)
def test_totals_are_left_out_whatever_they_are_called(read_text, footer):
    clean = read_text(SALES)
    with pytest.warns(NudgeWarning, match="of totals or notes") as heard:
        assert read_text(SALES + footer) == clean
    assert len(heard) == 1


@pytest.mark.parametrize("last", ["Total,4,380", "Total,,380", "Total,90,9000", "big,21,9000"])
def test_a_row_that_is_no_sum_stays(read_text, last):
    assert len(read_text(SALES + last)["shop"]) == 7


def test_a_few_values_may_add_up_by_chance(read_text):
    assert read_text("a,b\n1,10\n2,20\n3,30\n")["a"] == [1, 2, 3]


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "jsonl"])
def test_only_true_totals_are_left_out_of_any_table(tmp_path, ending):
    rng, path = np.random.default_rng(0), tmp_path / f"table.{ending}"
    writer = {"xlsx": "write_excel", "jsonl": "write_ndjson"}.get(ending, f"write_{ending}")
    for n_rows in rng.integers(5, 120, 12):
        frame = pl.DataFrame(
            {
                "count": rng.integers(1, 9, n_rows),
                "claim": np.sort(rng.pareto(1, n_rows) + 1).round(2),
                "change": rng.choice([-1, 0, 1], n_rows),
                "flag": rng.integers(2, size=n_rows),
            }
        )
        getattr(frame, writer)(path)
        assert open_table(path).n_rows == n_rows
        getattr(pl.concat([frame, frame.sum()]), writer)(path)
        with pytest.warns(NudgeWarning, match="totals"):
            assert open_table(path).n_rows == n_rows


def test_totals_are_not_trained_on(shops, small_memory, tmp_path):
    table = shops().with_columns(pl.col("b", "y") + 20)
    pl.concat([table, table.select(pl.col("a", "b", "y").sum())], how="diagonal").write_csv(
        path := tmp_path / "shops.csv"
    )
    with pytest.warns(NudgeWarning, match="totals"):
        model = nudgenet.train(path, "y", effort="fast")
    assert model.evaluate(table)["y"]["rmse"] < 0.5


@pytest.mark.parametrize(
    ("form", "footer"),
    [("{},{} kg,{} zł", "Razem,3 kg,300 zł"), ("{},{},{}", ",3,300"), ("{},{},{}", "Total,3,300")],
)
def test_totals_of_gains_and_losses_or_with_units(read_text, form, footer):
    terms = [0.5] * 6 if "kg" in form else [-1, 2, -3, 4, -5, 6]
    rows = "".join(form.format(f"s{n}", x, round(100 * x)) + "\n" for n, x in enumerate(terms))
    with pytest.warns(NudgeWarning) as heard:
        assert len(read_text(f"shop,a,b\n{rows}{footer}")["a"]) == 6
    assert [each.message.cause for each in heard] == ["footer"]


@pytest.mark.parametrize(
    "load", [pd.read_csv, pl.read_csv, lambda path: pl.read_csv(path).to_dicts()]
)
def test_a_frame_is_not_trained_on_its_totals_but_keeps_them_in_predictions(save, load):
    table = load(save(SALES + "All,21,2103"))
    with pytest.warns(NudgeWarning, match="totals"):
        assert nudgenet.read(table)["units"].to_list() == [1, 2, 3, 4, 5, 6]
    with recording_warnings() as heard:
        model = nudgenet.train(table, "sales", ignore="shop", effort="fast", epochs=3)
        assert len(model.predict(table)) == 7
    assert [each.cause for each in heard].count("footer") == 1


def test_subtotals_are_left_out_but_a_brand_called_total_is_not(read_text):
    names, rows = SALES.split("\n", 1)
    report = f"{names}\n{rows}Subtotal,21,2103\n{rows}East total,21,2103\nGrand total,42,4206\n"
    with pytest.warns(NudgeWarning) as heard:
        assert read_text(report) == read_text(SALES + rows)
    assert [each.message.cause for each in heard] == ["subtotals", "footer"]
    assert len(read_text(f"{names}\n" + f"{rows}Total,9,900\n" * 3)["shop"]) == 21
