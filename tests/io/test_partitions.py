"""Large files, piece by piece."""

import gzip
import lzma
import pickle

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeError, NudgeWarning
from nudgenet.data import streaming
from nudgenet.io.partitions import partitioned, size_of
from nudgenet.io.parts import parts_of
from nudgenet.io.tables import open_table
from nudgenet.settings import ReadOptions, Settings
from nudgenet.workers import workers_for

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
        lzma.compress(TEXT.encode("utf-16")),
    ],
    ids=["utf-8", "windows", "utf-16", "gzip", "xz"],
)
def test_the_pieces_make_up_the_file(save, content):
    path = save(content)
    pieces = piece_by_piece(path)
    assert pieces.shape == (400, 3)
    assert pieces.equals(open_table(path).frame)


@pytest.mark.parametrize(("writer", "ending"), [("write_parquet", "pq"), ("write_ipc", "feather")])
def test_a_folder_of_columnar_files(tmp_path, writer, ending):
    frame = pl.DataFrame({"a": range(500), "b": 0.5})
    for year, part in ((2023, frame), (2024, frame.select("b", "a"))):
        (tmp_path / f"year={year}").mkdir()
        getattr(part, writer)(tmp_path / f"year={year}" / f"part [0].{ending}")
    assert piece_by_piece(tmp_path).equals(open_table(tmp_path).frame)


def test_a_bad_row_is_named_by_its_line_in_the_whole_file(save):
    text = TEXT.replace("\n305;plain;", "\n305;")
    line = text[: text.index("\n305;")].count("\n") + 2
    with pytest.raises(NudgeError, match=f"table.csv, line {line}, has 3 fields"):
        piece_by_piece(save(text))


@pytest.mark.parametrize("totals", ["Total;;80000;", "79800;;80.000,0;", "79800;Итого;80000;"])
def test_totals_of_the_whole_file_are_left_out_of_its_last_piece(save, totals):
    with pytest.warns(NudgeWarning, match="totals"):
        assert len(piece_by_piece(save(TEXT + totals))) == 400


def test_a_large_last_row_that_is_no_sum_stays(save):
    assert len(piece_by_piece(save(TEXT + "70000;Total;70000;"))) == 401


def test_size(save, tmp_path):
    paths = [save("a\n1\n", "one.csv"), save("a\n22\n", "two.csv")]
    assert [size_of(each) for each in (*paths, tmp_path, {"a": 1})] == [4, 5, 9, 0]


def test_a_streamed_file_tells_of_unparsed_cells_once(shops, small_memory, save):
    table = shops().with_columns(a=pl.when(pl.col("b") > 2).then(pl.lit("TBD")).otherwise("a"))
    with pytest.warns(NudgeWarning, match="'a' holds .* 'TBD'") as heard:
        nudgenet.train(save(table.write_csv()), "y", effort="fast", epochs=2)
    assert len(heard) == 1


def test_rare_values_of_a_number_target_do_not_swell_its_sample(shops, small_memory, save):
    counts = np.random.default_rng(0).pareto(1.5, 30_000).clip(0, 50).round(1) * 10
    path = save(shops(30_000).with_columns(y=counts).write_csv())
    with workers_for() as workers, parts_of(path, ReadOptions(), workers) as parts:
        sample, _ = streaming._sample(parts, Settings(target=["y"]), workers, lambda: 0)
    assert sample.frame["y"].cast(float).mean() == pytest.approx(counts.mean(), rel=0.2)


def test_the_survey_stops_when_time_is_short(small_memory, save):
    path = save("day,y\n" + "01/02/2024,1\n" * 30_000)
    n_seen = []
    for time_used in (lambda: 0, lambda: 1):
        with workers_for() as workers, parts_of(path, ReadOptions(), workers, time_used) as parts:
            n_seen.append(parts[0].survey["day", "dates"].ambiguous)
    assert n_seen[0] == 30_000
    assert n_seen[1] <= parts[0].n_rows
