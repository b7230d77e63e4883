"""A model reads a new table as it read the one that it learned from."""

from datetime import date, time, timedelta

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeError, NudgeWarning
from nudgenet.io import partitions, parts
from nudgenet.io.tables import open_table

QUICK = {"effort": "fast", "epochs": 3}
NAMES = "day;cost;garden;lift;zip;heat"
ROW = {"day": date(2024, 2, 1), "cost": 1234, "garden": True, "lift": 1, "zip": "01067", "heat": 20}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Trained on a German export, then saved and loaded."""
    folder, rng, lines = tmp_path_factory.mktemp("german"), np.random.default_rng(0), []
    for n in range(200):
        day, cost = date(2024, 1, 1) + timedelta(n), rng.uniform(1, 3000)
        cells = [
            f"{day:%d/%m/%Y}",
            f"{cost:,.2f}".translate(str.maketrans(",.", ".,")),
            rng.choice(["yes", "no"]),
            rng.integers(2),
            rng.choice(["01067", "10115", "80331"]),
            -200 if n % 5 == 0 else rng.integers(30),
            round(cost + 10 * n),
        ]
        lines.append(";".join(map(str, cells)))
    (folder / "t.csv").write_text(f"{NAMES};y\n" + "\n".join(lines))
    nudgenet.train(folder / "t.csv", target="y", missing={"heat": -200}, **QUICK).save(folder / "m")
    return nudgenet.load(folder / "m")


@pytest.mark.parametrize(
    "text",
    [
        f"{NAMES}\n01/02/2024;1.234;yes;1;01067;20",
        f"{NAMES}\n2024-02-01;1,234.00;TRUE;yes;1067;20.0",
        f"{NAMES}\n45323;1234;1;True;1067.0;20",
        f"{NAMES}\n20240201;1 234;Y;1;01067;20",
        f"{NAMES};printed\n02/01/2024;1234;yes;1;01067;20;02/27/2024",
        f"{NAMES};rate\n1 Feb 2024;1,234;yes;1;01067;20;0.5",
        "HEAT ,Zip,lift,garden,cost, day\n20,01067,1,yes,1234,2024-02-01",
        '{"day": 1706745600000, "cost": 1234, "garden": true, "lift": 1, "zip": 1067, "heat": 20}',
    ],
)
def test_one_row_however_it_is_written(model, save, text):
    assert model.predict(save(text)).equals(model.predict(ROW))


def test_markers_are_remembered(model, save):
    gap = model.predict(ROW | {"heat": None})
    assert not gap.equals(model.predict(ROW))
    assert model.predict(ROW | {"heat": -200}).equals(gap)
    assert model.predict(ROW | {"heat": "-200,0"}).equals(gap)
    assert model.predict(ROW | {"heat": -9}, missing=-9).equals(gap)


def test_a_column_of_something_else_is_refused(model):
    with pytest.raises(NudgeError, match=r"'cost' holds 5 values .* as numbers, such as 'high'"):
        model.predict([ROW | {"cost": "high"}] * 5)
    with pytest.raises(NudgeError, match="'cost' holds 5 values"):
        model.predict([ROW | {"cost": date(2024, 1, 1)}] * 5)
    with pytest.warns(NudgeWarning, match=r"'heat' holds 1 value .* row 2"):
        model.predict([ROW, ROW | {"heat": "warm"}])


def test_an_instant_predicts_the_same_alone_or_among_other_zones(model):
    stamps = ["2024-02-01T10:00:00Z", "2024-02-01T12:00:00+02:00", "2024-02-01 10:00"]
    with pytest.warns(NudgeWarning, match="where training had times with no zone"):
        together = model.predict([ROW | {"day": stamp} for stamp in stamps])["predicted_y"]
    with pytest.warns(NudgeWarning, match="where training had times with no zone"):
        assert set(together) == {model.predict(ROW | {"day": stamps[1]}).item()}


def test_no_rows_give_no_predictions(model, save):
    assert model.predict(save(NAMES)).shape == (0, 1)


def test_columns_are_matched_by_name(base_table, save):
    model = nudgenet.train(base_table, target="y", **QUICK)
    expected = model.predict(base_table)
    assert model.predict(save(base_table.select("c", "b", "a").write_csv())).equals(expected)
    assert model.predict(base_table.with_columns(spare=pl.lit("01/02/03"))).equals(expected)
    with pytest.raises(NudgeError, match="no column 'a'"):
        model.predict(base_table.rename({"a": "z"}))
    with pytest.raises(NudgeError, match="could mean the column 'A' or 'a '"):
        model.predict(base_table.rename({"a": "A", "y": "a "}))


def test_long_identifiers_match_between_a_frame_and_a_file(save):
    ids = np.arange(200) % 4
    table = pl.DataFrame({"user_id": ids + 2**60, "x": np.sin(np.arange(200))})
    table = table.with_columns(y=pl.col("x") + ids)
    model = nudgenet.train(table, target="y", **QUICK)
    assert model.predict(save(table.write_csv())).equals(model.predict(table))


def test_an_underscore_may_become_a_space(base_table):
    assert open_table(base_table.rename({"a": "Floor Area"})).find("floor_area") == "Floor Area"


def test_names_that_differ_only_in_case_are_not_confused(base_table):
    table = base_table.rename({"b": "A"})
    model = nudgenet.train(table, target="y", **QUICK)
    with pytest.raises(NudgeError, match="no column 'A'"):
        model.predict(table.drop("A"))


def test_where_training_mixed_conventions_each_column_keeps_its_own(save):
    rows = [f"{n % 28 + 1}/03/2024,03/{n % 27 + 1}/2024,{n % 28 + n % 27}\n" for n in range(400)]
    model = nudgenet.train(save("sent,paid,y\n" + "".join(rows)), target="y", **QUICK)
    expected = model.predict({"sent": date(2024, 3, 20), "paid": date(2024, 3, 2)})
    assert model.predict({"sent": "20/03/2024", "paid": "03/02/2024"}).equals(expected)


@pytest.mark.parametrize(
    ("written", "returned"),
    [(("no", "yes"), ("no", "yes")), (("0", "1"), (0, 1)), (("0.0", "1.0"), (0, 1))],
)
def test_classes_come_back_as_written_and_match_across_tables(base_table, save, written, returned):
    is_high = pl.col("y") > 0
    text = base_table.with_columns(y=is_high.replace_strict([False, True], written)).write_csv()
    model = nudgenet.train(save(text), target="y", **QUICK)
    assert set(model.predict(base_table)["predicted_y"]) == set(returned)
    scores = model.evaluate(save(text))
    for labels in (is_high, is_high.cast(int), is_high.cast(str)):
        assert model.evaluate(base_table.with_columns(y=labels)) == scores


def test_a_column_that_went_its_own_way_in_training_does_so_again(save):
    rows = "".join(f"{1000 + 10 * n:,};{n % 7},5;{n + n % 7 * 9}\n" for n in range(100))
    own = nudgenet.train(save(f"area;rate;y\n{rows}"), target="y", decimal=".", **QUICK)
    expected = own.predict({"area": 1360, "rate": 2.5})
    assert own.predict(save("area;rate\n1,360;2,5\n")).equals(expected)


def test_a_time_of_day_is_the_same_however_it_is_saved(save):
    rows = "".join(f"{n % 24}:30,{n % 24 + n % 5}\n" for n in range(100))
    own = nudgenet.train(save(f"start,y\n{rows}"), target="y", **QUICK)
    for start in ("18:30", "18:30:00", "6:30:00 PM", time(18, 30)):
        assert own.predict({"start": start}).equals(own.predict({"start": 18.5}))


@pytest.mark.filterwarnings("ignore:.*Some rows are unlike")
@pytest.mark.parametrize("form", ["csv", "trailing commas", "xlsx", "in parts"])
def test_an_empty_row_among_others_is_predicted(run, save, workbook, monkeypatch, base_table, form):
    model = nudgenet.train(base_table, target="y", **QUICK)
    rows = [[None] * 3, [1, 0, 0], *[[None] * 3] * 30, [0, 1, 0.5]] * 20
    expected = model.predict(pl.DataFrame(rows, dict.fromkeys("abc", float), orient="row"))
    end = ",\n" if form == "trailing commas" else "\n"
    lines = (",".join("" if cell is None else str(cell) for cell in row) + end for row in rows)
    path = save("a,b,c\n" + "".join(lines) + ",,\n" * 25)
    if form == "xlsx":
        path = workbook(Sheet1=[list("abc"), *rows])
    if form == "in parts":
        monkeypatch.setattr(parts, "LARGE_BYTES", 0)
        monkeypatch.setattr(partitions, "PARTITION_BYTES", 400)
    assert model.predict(path).equals(expected)
    assert expected.to_series().is_finite().all()
    model.save(path.with_name("model.nudge"))
    assert run("predict", path.with_name("model.nudge"), path).out.count("\n") == len(rows) + 1
    why = nudgenet.explain(model, path)["y"]
    assert why.predictions == pytest.approx(expected.to_series().to_numpy())
