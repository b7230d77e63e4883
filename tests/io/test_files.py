"""Files as people save them."""

import gzip
import io
import zipfile
from datetime import datetime

import polars as pl
import pytest
import xlsxwriter

import nudgenet
from nudgenet import NudgeError, NudgeWarning

CLEAN = "city,area,rooms\nZürich,36.5,1\nParis,90.25,2\nOslo,,3\nRome,12.0,4\n"
TABLE = {
    "city": ["Zürich", "Paris", "Oslo", "Rome"],
    "area": [36.5, 90.25, None, 12.0],
    "rooms": [1, 2, 3, 4],
}
NAMES, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAME_TABLE = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces before quotes": CLEAN.replace(",90.25", ', "90.25"'),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "blank lines": "\n\n" + CLEAN.replace("Oslo", "\n  \nOslo") + "\n\n",
    "title": "Flats for sale\n\n" + CLEAN,
    "padded title": "Flats,,\n,,\n" + CLEAN,
    "title with commas": "Flats, houses, plots and more\n" + GERMAN,
    "export details": "Report\nYear,2024\nBy,Sales\n\n" + CLEAN,
    "comments": "# Flats for sale\n# By city, size, rooms\n" + CLEAN,
    "group names": "Place,Size,\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "comma after rows only": NAMES + "\n" + BODY.replace("\n", ",\n"),
    "comma after names only": NAMES + ",\n" + BODY,
    "empty rows below": CLEAN + ",,\n" * 150,
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "padded cells": CLEAN.replace("Paris", " Paris ").replace("area", "area "),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "json lines": pl.DataFrame(TABLE).write_ndjson(),
    "json with NaN": pl.DataFrame(TABLE).write_ndjson().replace("null", "NaN") + " \n",
    "json array": pl.DataFrame(TABLE).write_json(),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_every_way_of_saving_gives_the_same_table(read_text, name):
    assert read_text(SAME_TABLE[name]) == TABLE


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (CLEAN + "Total,138.75,10\n", "1 row of totals or notes .* 'Total'"),
        (CLEAN + "\nSource: a survey\nDraft\n", "2 rows of totals or notes"),
        (CLEAN.replace("Oslo", ",,\nOslo"), "1 empty row .* row 3"),
        (f"{NAMES}\n,m²,count\n{BODY}", "holds units"),
        (f"{NAMES}\n----,----,-----\n{BODY}", "holds units"),
    ],
)
def test_no_row_is_left_out_in_silence(read_text, text, warning):
    with pytest.warns(NudgeWarning, match=warning):
        assert read_text(text) == TABLE


def test_names_may_start_like_a_comment(read_text):
    assert read_text("#,name\n1,Ash\n2,Elm\n") == {"#": [1, 2], "name": ["Ash", "Elm"]}
    assert read_text("# rooms,city\nn/a,Oslo\n2,Rome\n")["# rooms"] == [None, 2]


def test_rows_that_only_resemble_titles_and_notes_are_data(read_text):
    assert read_text(CLEAN + "Bern,,\n")["city"][-1] == "Bern"
    assert read_text("name,sector\nShell,oil\nTotal,oil\n")["name"] == ["Shell", "Total"]
    assert read_text(",a,b\nx,p,q\ny,r,s\n")["column_1"] == ["x", "y"]
    assert read_text("a,b,\nx,p,\ny,r,note\n")["column_3"] == [None, "note"]
    assert read_text("a,b,,\nx,1,2,3\ny,4,5,6\n")["a"] == ["x", "y"]


def test_a_file_with_no_names_is_pointed_out(read_text):
    with pytest.warns(NudgeWarning, match="taken for column names"):
        read_text("5.1,3.5,4.4,setosa\n4.9,3.0,1.4,setosa\n")


def test_single_columns(read_text):
    assert read_text("a\n1\n\n3\n") == {"a": [1, None, 3]}
    assert read_text("a\n1,5\n2,25\n") == {"a": [1.5, 2.25]}
    assert read_text("tags\nx|y\ny|z\n") == {"tags": ["x|y", "y|z"]}


def test_quotes_hold_commas_and_line_breaks(read_text):
    assert read_text('a,b\n"x, y",\n"say ""hi""\n\nbye",2\n') == {
        "a": ["x, y", 'say "hi"\n\nbye'],
        "b": [None, 2],
    }
    assert read_text('a,b\npipe 5" wide,1\nplain,2\npipe 7",3\n')["b"] == [1, 2, 3]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("x,1,2,3,4", "has 5 fields"),
        ("x,1,2,", "has 4 fields"),
        ("x,1", "has 2 fields"),
        ('"x,y",1', "has 2 fields"),
        ('"x,1,2', "opens a quote"),
    ],
)
@pytest.mark.parametrize("last", ["2", ""])
def test_a_bad_row_is_named_by_its_line(save, line, complaint, last):
    lines = ["Title", "a,b,c", '"two\nlines",1,2', *[f"x,1,{last}"] * 35, line, *['"y",3,4'] * 90]
    with pytest.raises(NudgeError, match=rf"table\.csv, line 40, {complaint}"):
        nudgenet.read(save("\n".join(lines)))


def test_a_spreadsheet_may_leave_off_empty_cells_at_the_ends_of_rows(read_text):
    assert read_text("a,b,c\n1,2,\n3,4\n") == {"a": [1, 3], "b": [2, 4], "c": [None, None]}
    with pytest.warns(NudgeWarning, match="2 rows stop after 2 fields, starting on line 3"):
        assert read_text("a,b,c\n1,2,x\n3,4\n5,6\n")["c"] == ["x", None, None]
    with pytest.raises(NudgeError, match="line 3, has 2 fields"):
        read_text("a,b,c\n1,2,\n4,\n")


def test_rows_are_never_shifted_under_a_short_header(read_text):
    with pytest.raises(NudgeError, match="line 2, has 3 fields"):
        read_text("a,b\n1,2,3\n4,5,6\n")


def test_no_column_is_lost_to_its_name(read_text):
    with pytest.warns(NudgeWarning, match="second 'a' is now 'a_3'"):
        table = read_text("a,a,a_2,*,^a.*$\n1,2,3,4,5\n")
    assert table == {"a": [1], "a_3": [2], "a_2": [3], "*": [4], "^a.*$": [5]}


@pytest.mark.parametrize(
    ("content", "name", "complaint"),
    [
        (b"", "t.csv", "is empty"),
        (b"", "t.jsonl", "is empty"),
        (b"", "t.xlsx", "is empty"),
        (b"PAR1 cut short", "t.parquet", "Cannot read"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "t.csv.gz", "Cannot read"),
        (b"PK\x03\x04 cut short", "t.xlsx", "as a workbook"),
        (b'{"a": 1}\n{"a": \n', "t.jsonl", "line 2, is not valid JSON"),
        (b'{"a": 1}\n7\n', "t.jsonl", "line 2, must hold an object"),
    ],
)
def test_a_broken_file_is_named(save, content, name, complaint):
    with pytest.raises(NudgeError, match=complaint) as error:
        nudgenet.read(save(content, name))
    assert name in str(error.value)


def test_another_encoding_can_be_named(read_text):
    assert read_text("a,b\nщи,1\n".encode("cp1251"), encoding="cp1251")["a"] == ["щи"]
    with pytest.raises(NudgeError, match="encoding 'klingon'"):
        read_text(CLEAN, encoding="klingon")


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(GERMAN.encode()))))
    assert nudgenet.read("-").to_dict(as_series=False) == TABLE


def test_a_folder_is_one_table(save, tmp_path):
    save("a,b\n1,x\n", "all [1]/year=2023/one.csv")
    save("b;a\ny;2\n", "all [1]/year=2024/two.csv")
    save("not a table", "all [1]/_log.csv")
    assert nudgenet.read(tmp_path / "all [1]").rows() == [(1, "x", 2023), (2, "y", 2024)]
    save("a\n3\n", "all [1]/year=2025/three.csv")
    with pytest.raises(NudgeError, match=r"three\.csv lacks the column 'b'"):
        nudgenet.read(tmp_path / "all [1]")


def test_a_workbook_is_read_as_its_sheet_shows_it(workbook):
    day = datetime(2024, 1, 31)
    rows = [
        [],
        [None, "Survey"],
        [None, "day", "tiny", "code", "ok", "cost"],
        [None, day, 1.25e-12, "007", True, "1.234,5"],
        [None, "1 Feb 2024", "n/a", "012", False, "2,5"],
    ]
    path = workbook(Notes=[["Read me"]], Data=rows, Other=[["z", "w"], [1, 2]])
    assert nudgenet.read(path).to_dict(as_series=False) == {
        "day": [day, datetime(2024, 2, 1)],
        "tiny": [1.25e-12, None],
        "code": ["007", "012"],
        "ok": [True, False],
        "cost": [1234.5, 2.5],
    }
    assert nudgenet.read(path, sheet="other").rows() == [(1, 2)]
    with pytest.raises(NudgeError, match=r"no sheet 'Date'.*Did you mean 'Data'"):
        nudgenet.read(path, sheet="Date")


def test_limits_on_columns_and_cells(read_text):
    with pytest.raises(NudgeError, match="more than 50,000 columns"):
        read_text(",".join(["a"] * 50_001) + "\n")
    assert len(read_text(f"a,b\n{'é' * 1_000_000},1\n")["a"][0]) == 1_000_000
    for text in (f"a,b\n{'x' * 1_000_001},1\n", f'{{"a": "{"x" * 1_000_001}"}}'):
        with pytest.raises(NudgeError, match="limit of 1,000,000 characters"):
            read_text(text)


def test_a_small_file_cannot_ask_for_a_vast_table(read_text):
    with pytest.raises(NudgeError, match="leaves out more than 50,000,000 cells"):
        read_text("".join(f'{{"k{n}": 1}}\n' for n in range(8000)))
    with pytest.raises(NudgeError, match="leaves out more than 50,000,000 cells"):
        read_text(",".join(f"k{n}" for n in range(8000)) + "\n1,2" * 8000)


def test_limits_on_workbooks(tmp_path):
    path = tmp_path / "vast.xlsx"
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "a")
        sheet.write("XFD100000", 1)
    with pytest.raises(NudgeError, match="leaves out more than 50,000,000 cells"):
        nudgenet.read(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("xl/padding.xml", "")
        archive.getinfo("xl/padding.xml").file_size = 3 * 10**9
    with pytest.raises(NudgeError, match=r"unpacks to 3\.0 GB"):
        nudgenet.read(path)
