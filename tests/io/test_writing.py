"""Results reach their file whole, or not at all."""

from datetime import date
from pathlib import Path

import openpyxl
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeError, NudgeWarning
from nudgenet.io.writing import check_writable, write_frames, write_table

FRAME = pl.DataFrame(
    {
        "zip": ["007", "012", None],
        "*": ['a, "b"\nc', None, "é"],
        "day": [date(2024, 1, 31), date(1850, 2, 1), None],
        "y": [1 / 8, None, -2.5],
    }
)
NAMES = ["out.csv", "out.tsv.gz", "out.XLSX", "out.parquet", "out.jsonl"]
FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "@SUM(A1)", "-2+A1", " =A1"]
HARMLESS = ["-24%", "+13", "-1e-5", "-", "{=A1}", "https://example.com"]


@pytest.mark.parametrize("name", NAMES)
def test_frames_read_back_as_one(tmp_path, name):
    write_frames([FRAME, FRAME, FRAME], tmp_path / name)
    assert nudgenet.read(tmp_path / name).equals(nudgenet.read(pl.concat([FRAME] * 3)))
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", NAMES)
def test_a_failure_leaves_the_old_file(save, tmp_path, name):
    path = save("old", name)
    with pytest.raises(NudgeError, match="only some rows have the column 'y'"):
        write_frames([FRAME, FRAME.drop("y")], path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_text_stays_text_in_a_workbook(tmp_path):
    write_table(pl.DataFrame({"=name": FORMULAS + HARMLESS}), tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [cell.value for cell in cells] == ["=name", *FORMULAS, *HARMLESS]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


def test_text_stays_text_in_a_csv(tmp_path):
    with pytest.warns(NudgeWarning, match="apostrophe before 6 cells"):
        write_table(pl.DataFrame({"=name": FORMULAS + HARMLESS}), tmp_path / "out.csv")
    expected = ["'" + text for text in ("=name", *FORMULAS)] + HARMLESS
    assert (tmp_path / "out.csv").read_text().splitlines() == expected


def test_a_csv_column_becomes_numbers_only_where_nothing_is_lost(tmp_path):
    kept = {
        "zip": ["007", "1"],
        "cost": ["1.234", "5"],
        "v": ["1.1", "1.10"],
        "id": ["9" * 17, "1"],
    }
    frame = pl.DataFrame({"n": ["1", None], "x": ["1.50", "-2"], **kept})
    write_table(frame, tmp_path / "out.parquet", is_from_text=True)
    written = pl.read_parquet(tmp_path / "out.parquet").to_dict(as_series=False)
    assert written == {"n": [1, None], "x": [1.5, -2], **kept}


def test_what_a_sheet_cannot_hold_is_refused(tmp_path):
    for frame in (pl.DataFrame({"a": ["x" * 40_000]}), pl.DataFrame({"a": range(2**20)})):
        with pytest.raises(NudgeError, match="A sheet holds at most"):
            write_table(frame, tmp_path / "out.xlsx")
    with pytest.raises(NudgeError, match=r"end its name in \.csv"):
        write_table(FRAME, tmp_path / "out.xls")


def test_an_input_is_never_overwritten(save, tmp_path, monkeypatch):
    path = save("a\n1\n")
    (tmp_path / "link.csv").hardlink_to(path)
    with path.open() as piped:
        monkeypatch.setattr("sys.stdin", piped)
        for source in (path, tmp_path / "link.csv", tmp_path, "-"):
            with pytest.raises(NudgeError, match="also an input"):
                check_writable(path, [source])


def test_predict_keeps_the_input_as_typed(run, base_table, save, tmp_path):
    nudgenet.train(base_table, target="y", effort="fast", epochs=1).save(tmp_path / "m")
    path = save("code;a;b;c\n007;0,50;-1;10%\n")
    run("predict", tmp_path / "m", path, "-o", tmp_path / "out.csv")
    assert (
        (tmp_path / "out.csv").read_text().startswith('code,a,b,c,predicted_y\n007,"0,50",-1,10%,')
    )
    assert "also an input" in run("predict", tmp_path / "m", path, "-o", path, code=2).err


def test_a_tilde_does_not_hide_an_input(save, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    path = save("a\n1\n", "h.csv")
    for output, source in ((path, "~/h.csv"), (path, "~"), (Path("~/h.csv"), path)):
        with pytest.raises(NudgeError, match="also an input"):
            check_writable(output, [source])


def test_only_an_earlier_output_of_the_same_kind_is_replaced(save, tmp_path):
    for path in (save("old", "page.HTML"), tmp_path / "new.csv"):
        check_writable(path, endings=(".html",))
    with pytest.raises(NudgeError, match=r"keep\.csv already exists, and is no \.html file"):
        check_writable(save("a\n1\n", "keep.csv"), endings=(".html",))


def test_a_sheet_shows_a_last_zero(tmp_path):
    columns = {"version": ["1.10", "1.9"], "class": ["1.10", "1.10"], "price": ["1.10", "2.25"]}
    write_table(pl.DataFrame(columns), tmp_path / "out.xlsx", is_from_text=True, labels=["class"])
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]
    assert [cell.value for cell in cells] == ["1.10", "1.10", 1.1]
    assert cells[2].number_format == "0.00"


@pytest.mark.parametrize("name", NAMES)
def test_bytes_can_be_written_in_any_format(tmp_path, name):
    frame = pl.DataFrame({"raw": [b"ab", None], "inner": [[{"x": b"c"}], None], "n": [1, 2]})
    write_table(frame, tmp_path / name)
    assert nudgenet.read(tmp_path / name)["raw"].to_list() == ["ab", None]
