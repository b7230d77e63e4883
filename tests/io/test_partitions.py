"""Large files, piece by piece."""

import gzip
import pickle

import polars as pl
import pytest

from nudgenet import NudgeError, NudgeWarning
from nudgenet.io.partitions import partitioned, size_of
from nudgenet.io.tables import open_table

NOTES = ['"two\nlines; ""quoted"""', 'a 5" pipe', "", "café", "plain", "plain", "plain"]
TEXT = "Title\n\nn;note;size;\n" + "".join(f"{n};{NOTES[n % 7]};{n},5;\n" for n in range(400))


def piece_by_piece(path):
    with partitioned(path, size=700) as partitions:
        assert len(partitions) > 2
        tables = [pickle.loads(pickle.dumps(each)).open() for each in partitions]
    assert all(table.n_rows <= each.n_rows for table, each in zip(tables, partitions, strict=True))
    return pl.concat(table.frame for table in tables)


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("cp1252"),
        TEXT.replace('5"', "5").encode("utf-16"),
        gzip.compress(TEXT.strip().encode()),
    ],
    ids=["utf-8", "windows", "utf-16", "gzip"],
)
def test_the_pieces_make_up_the_file(save, content):
    path = save(content)
    pieces = piece_by_piece(path)
    assert pieces.shape == (400, 3)
    assert pieces.equals(open_table(path).frame)


def test_a_folder_of_parquet(tmp_path):
    frame = pl.DataFrame({"a": range(500), "b": 0.5})
    for year, part in ((2023, frame), (2024, frame.select("b", "a"))):
        (tmp_path / f"year={year}").mkdir()
        part.write_parquet(tmp_path / f"year={year}" / "part [0].parquet")
    assert piece_by_piece(tmp_path).equals(open_table(tmp_path).frame)


def test_a_bad_row_is_named_by_its_line_in_the_whole_file(save):
    text = TEXT.replace("\n305;plain;", "\n305;")
    line = text[: text.index("\n305;")].count("\n") + 2
    with pytest.raises(NudgeError, match=f"table.csv, line {line}, has 3 fields"):
        piece_by_piece(save(text))


def test_totals_are_left_out_of_the_last_piece(save):
    with pytest.warns(NudgeWarning, match="totals"):
        assert len(piece_by_piece(save(TEXT + "Total;;80000;\n"))) == 400


def test_size(save, tmp_path):
    paths = [save("a\n1\n", "one.csv"), save("a\n22\n", "two.csv")]
    assert [size_of(each) for each in (*paths, tmp_path, {"a": 1})] == [4, 5, 9, 0]
