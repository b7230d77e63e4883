"""Files as people save them."""

import bz2
import gzip
import io
import json
import logging
import lzma
import sqlite3
import zipfile
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import nudgenet
from nudgenet import NudgeError, NudgeWarning
from nudgenet.io.files import sheet_names

CLEAN = "city,area,rooms\nZürich,36.5,1\nParis,90.25,2\nOslo,,3\nRome,12.0,4\n"
TABLE = {
    "city": ["Zürich", "Paris", "Oslo", "Rome"],
    "area": [36.5, 90.25, None, 12.0],
    "rooms": [1, 2, 3, 4],
}
NAMES, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
PANDAS = pd.DataFrame(TABLE)


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def open_document(text):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, line.split(',')))}</table:table-row>"
        for line in text.splitlines()
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<table:table table:name="Flats">{rows}</table:table>',
        }
    )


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
    "json in a fence": f"```json\n// Flats\n{pl.DataFrame(TABLE).write_json()}\n```\n",
    **{f"json by {way}": PANDAS.to_json(orient=way) for way in ("columns", "index", "split")},
    "json with a schema": PANDAS.to_json(orient="table", index=False),
    "json of lists": json.dumps(TABLE, indent=2),
    "json of rows": json.dumps([list(TABLE), *zip(*TABLE.values(), strict=True)]),
    "json from a service": json.dumps({"n": 4, "data": pl.DataFrame(TABLE).to_dicts()}),
    "json nested": json.dumps({"result": {"rows": pl.DataFrame(TABLE).to_dicts()}}),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", " "),
    "spaces and decimal commas": GERMAN.replace(";;", ";NA;").replace(";", " "),
    "aligned": PANDAS.to_string(index=False),
    "repeated groups": "Place,Size,Size\n" + CLEAN,
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped({"flats.csv": CLEAN, "__MACOSX/._flats.csv": "x"}),
    "feather": pl.DataFrame(TABLE).write_ipc(None).getvalue(),
    "xls": Path(__file__).with_name("flats.xls").read_bytes(),
    "ods": open_document(CLEAN),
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


@pytest.mark.parametrize(
    "rows",
    [
        ["5.1,3.5,1.4,setosa", "4.9,3.0,1.3,setosa"],
        ["Ada,Oslo,nurse,41", "Bo,Rome,cook,35", "Cy,Bern,pilot,29"],
        ["Ada,Oslo,nurse", "Bo,Rome,nurse", "Cy,Oslo,pilot"],
        ["Ada,Oslo,1984", "Bo,Rome,1990"],
        ["Ada,2024-01-31", "Bo,2024-02-15"],
    ],
)
def test_a_file_with_no_names_keeps_its_first_row(read_text, rows):
    with pytest.warns(NudgeWarning, match="no row of names"):
        table = read_text("\n".join(rows))
    assert list(map(str, table["column_1"])) == [row.split(",")[0] for row in rows]


def test_doses_may_be_names(read_text):
    assert list(read_text("drug,0.1,1,50\nA,3,4,5\nB,6,7,8\n")) == ["drug", "0.1", "1", "50"]


def test_a_table_of_sentences_is_no_prose(read_text):
    rows = (
        "It was well worth the money,We are glad to hear it\nIt broke on day one,Do send it back\n"
    )
    assert list(read_text(f"What our customers told us\n\nreview,reply\n{rows}")) == [
        "review",
        "reply",
    ]


def test_a_first_row_that_may_be_data_is_pointed_out(read_text):
    with pytest.warns(NudgeWarning, match="'ham' is also a value"):
        read_text("ham\tSee you soon\nspam\tWin a prize\nham\tRunning late\n")


@pytest.mark.parametrize(
    "names", ["land,2019,2020", "0,1,2", "name,0,1", "400,410,420", "x1,x2,x3", "spam,a,b"]
)
def test_names_may_resemble_values(read_text, names):
    assert list(read_text(f"{names}\nspam,5,7\nham,6,8\n")) == names.split(",")


@pytest.mark.parametrize("groups", [",price,price,area,area", ",price,,area,"])
def test_a_group_tells_apart_the_names_under_it(read_text, groups):
    table = read_text(f"{groups}\ncity,low,high,low,high\n" + "Oslo,1,2,3,4\n" * 3)
    assert list(table) == ["city", "price low", "price high", "area low", "area high"]


@pytest.mark.parametrize("separator", " \t,")
def test_r_starts_each_row_with_its_name(read_text, separator):
    rows = [['"car"', '"mpg"'], ['"1"', r'"Fiat \"X\" 1"', "27.3"], ['"2"', '"Volvo"', "NA"]]
    assert read_text("\n".join(map(separator.join, rows))) == {
        "column_1": [1, 2],
        "car": ['Fiat "X" 1', "Volvo"],
        "mpg": [27.3, None],
    }


def test_row_names_without_quotes_are_pointed_out(read_text):
    with pytest.warns(NudgeWarning, match="one name too few"):
        assert read_text("a\tb\nx\t1\t2\ny\t3\t4\n")["a"] == [1, 3]


def test_single_columns(read_text):
    assert read_text("a\n1\n\n3\n") == {"a": [1, None, 3]}
    assert read_text("a\n1,5\n2,25\n") == {"a": [1.5, 2.25]}
    assert read_text("full name\nAda King\nBo Diaz\n") == {"full name": ["Ada King", "Bo Diaz"]}
    assert list(read_text("net weight\n12 kg\n13 kg\n")) == ["net weight"]
    assert read_text("tags\nx|y\ny|z\n") == {"tags": ["x|y", "y|z"]}


def test_quotes_hold_commas_and_line_breaks(read_text):
    assert read_text('a,b\n"x, y",\n"say ""hi""\n\nbye",2\n') == {
        "a": ["x, y", 'say "hi"\n\nbye'],
        "b": [None, 2],
    }
    assert read_text('a;"b, c"\n' + '0;"x,\ny"\n' * 80)["b, c"] == ["x,\ny"] * 80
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
        (b"PK\x03\x04 cut short", "t.xlsx", "cut short"),
        (b'{"a": 1}\n{"a": \n', "t.jsonl", "line 2, is not valid JSON"),
        (lzma.compress(CLEAN.encode())[:-30], "t.csv.xz", "Cannot read"),
        (zipped({"xl/workbook.xml": "<"}), "t.xlsx", "as a workbook"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "t.zip", "an archive of 2 files"),
        (CLEAN.encode("utf-16-le"), "t.csv", "as UTF-16 has"),
        (b"[1, 2]", "t.json", "is JSON, but not a table"),
        (b'{"a": 1}\n7\n', "t.jsonl", "line 2, must hold an object"),
    ],
)
def test_a_broken_file_is_named(save, content, name, complaint):
    with pytest.raises(NudgeError, match=complaint) as error:
        nudgenet.read(save(content, name))
    assert name in str(error.value)


def test_what_is_no_table_is_called_so(save, tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as database:
        database.execute("create table flats (city)")
    for version in (114, 118):
        PANDAS.to_stata(tmp_path / f"{version}.dta", version=version)
    save(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "t.png")
    save(b"\xff\xd8\xff\xe0\0\x10JFIF\0\x81", "t.jpg")
    save("<!DOCTYPE html>\n<p>Not found, sorry</p>\n", "page.csv")
    save(
        "We met at noon, and then we left.\nIt rained all day.\nNo one came, or rang, or wrote.",
        "a",
    )
    save("We met at noon and then we left.\nIt rained for most of the day.\n", "b")
    for path in tmp_path.iterdir():
        with pytest.raises(NudgeError, match=r"is not a table.* Export the table as CSV"):
            nudgenet.read(path)


def test_an_encoding_that_was_assumed_is_named(read_text, caplog):
    with pytest.warns(NudgeWarning, match="taken to be Windows-1252. That gives 'öåíà'"):
        read_text("цена,b\n1,2\n".encode("cp1251"))
    with caplog.at_level(logging.INFO):
        for word in ("£12 or so", "España", "Malmö", "São Paulo"):
            assert read_text(f"a,b\n{word},1\n".encode("cp1252"))["a"] == [word]
    assert caplog.text.count("Windows-1252") == 4


def test_reading_leaves_the_csv_module_as_it_was(python, save):
    path = save(f'a,b\n5" {"x" * 200_000},1\n\ny,2\n')
    code = f"import csv, nudgenet; print(len(nudgenet.read({str(path)!r})), csv.field_size_limit())"
    assert python("-c", code).out.split() == ["2", "131072"]


def test_json_keeps_long_integers_and_lone_records(save):
    ids = nudgenet.read(save(f'[{{"id": {2**62 + 1}}}, {{"id": null}}]', "t.json"))["id"]
    assert str(ids[0]) == str(2**62 + 1)
    assert nudgenet.read(save('{"a": 1, "b": ["x", "y"]}', "t.json")).rows() == [(1, "x|y")]
    assert nudgenet.read(save('{"b": ["x", "y"]}', "t.jsonl")).rows() == [("x|y",)]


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


def test_a_folder_is_read_in_every_format_and_names_what_it_skips(save, tmp_path):
    save("a,b\n1,x\n", "1 jan.csv")
    save("a\tb\n2\ty\n", "2 feb.txt")
    save('[{"a": 3, "b": "z"}]', "3 mar.json")
    save("About these files", "README.txt")
    rows = [(1, "x"), (2, "y"), (3, "z")]
    assert nudgenet.read(tmp_path).rows() == rows
    save('{"version": 2}', "meta.json")
    save(b"\0", "old.dta")
    with pytest.warns(NudgeWarning, match=r"skipped 2 files .*: meta\.json, old\.dta"):
        assert nudgenet.read(tmp_path).rows() == rows


def test_the_sheets_of_a_workbook_can_be_listed(workbook, save):
    assert sheet_names(workbook(Notes=[], Data=[["a"]])) == ["Notes", "Data"]
    assert sheet_names(save(CLEAN)) == []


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


@pytest.mark.parametrize(
    "first", ["Ann Lee,Paris,Teacher", "ann@example.org,Paris,Teacher", "Ann Lee,Lyon,Vet"]
)
def test_a_first_row_of_text_like_the_others_is_questioned(read_text, first):
    rows = "\nBob Jones,Rome,Baker\ncy@example.org,Oslo,Nurse\nDee Ray,Bern,Pilot\n"
    with pytest.warns(NudgeWarning, match="looks like the rows below"):
        read_text(first + rows)
    for names in ("Person,Town,Job", "Full Name,Town,Job", "who,town,job"):
        assert list(read_text(names + rows)) == names.split(",")


def test_words_parted_by_spaces(read_text):
    rows = "red big round\nblue small flat\nred small round\n"
    assert read_text("colour size shape\n" + rows)["size"] == ["big", "small", "small"]
    assert list(read_text("what it is\n" + rows + "green\n")) == ["what it is"]


def test_json_as_python_writes_it(save):
    rows = [{"a": x, "b": 'NaN // "-Infinity" ```'} for x in (1.5, float("nan"), -float("inf"))]
    frame = nudgenet.read(save("\n".join(map(json.dumps, rows)), "t.jsonl"))
    assert frame.rows() == [(x, rows[0]["b"]) for x in (1.5, None, -float("inf"))]


def test_a_far_cell_is_refused_whatever_size_the_sheet_declares(workbook, tmp_path):
    with (
        zipfile.ZipFile(workbook(Sheet1=[["a", "b"], [1, 2], [3, 4]])) as honest,
        zipfile.ZipFile(path := tmp_path / "false.xlsx", "w") as false,
    ):
        for name in honest.namelist():
            false.writestr(name, honest.read(name).replace(b'r="B3"', b'r="XFD4000"'))
    with pytest.raises(NudgeError, match="stray cells"):
        nudgenet.read(path)
