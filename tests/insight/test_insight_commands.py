import io
import json
import sys

import polars as pl
import pytest

import nudgenet


@pytest.fixture
def files(tmp_path, monkeypatch, film_model, film_table):
    monkeypatch.chdir(tmp_path)
    film_model.save("films.nudge")
    film_table.head(40).write_csv("films.csv")
    return "films.nudge", "films.csv"


def test_a_row_is_explained_as_in_python(run, files, film_model, film_table):
    arguments = ("explain", *files, "--row", 2, "--group", "scores=critics,audience")
    groups = {"scores": ["critics", "audience"]}
    why = nudgenet.explain(film_model, film_table[1], groups=groups)["box_office"]
    record = json.loads(run(*arguments, "--json").out)["box_office"]
    assert record["baseline"] == why.baseline
    assert record["interval"]["low"] < record["prediction"] < record["interval"]["high"]
    piped = pl.read_csv(io.StringIO(run(*arguments).out)).filter(target="box_office").to_dicts()
    for reasons in (record["reasons"], piped):
        found = {each["column"]: each["contribution"] for each in reasons}
        assert found == pytest.approx(why.contributions.row(0, named=True))


def test_the_whole_model_is_explained(run, files, film_model):
    record = json.loads(run("explain", *files, "--json").out)
    assert record["importance"] == nudgenet.importance(film_model, files[1])
    assert len(record["effects"]["liked"]["director"]["values"]) == 6
    assert pl.read_csv(io.StringIO(run("explain", *files).out)).shape == (9, 3)
    assert json.loads(run("explain", *files, "--units", "--json").out)["units"][0]["drivers"]


def test_every_rows_contributions_are_written(run, files):
    run("explain", *files, "-o", "why.csv", "--background", files[1])
    written = pl.read_csv("why.csv")
    total = written.select("^box_office_from_.*$", "baseline_box_office").sum_horizontal()
    assert total.to_numpy() == pytest.approx(written["predicted_box_office"].to_numpy())
    assert written["title"][39] == "Film 40"


def test_pages_are_written(run, files, tmp_path):
    run("report", *files)
    run("report", *files)  # It replaces its own.
    run("explain", *files, "--row", 7, "-o", "film.html", "--title", "title")
    assert "A model of liked" in (tmp_path / "films.html").read_text(encoding="utf-8")
    assert "Prediction for Film 7" in (tmp_path / "film.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["report", "-o", "keep.csv"], "keep.csv"),
        (["report", "-o", "~/keep.nudge"], "keep.nudge"),
        (["report", "-o", "notes"], "notes"),
        (["report"], "films.html"),
        (["explain", "--row", 1, "-o", "keep.csv"], "keep.csv"),
    ],
)
def test_a_page_replaces_no_other_file(run, files, tmp_path, monkeypatch, arguments, name):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / name).write_text("precious")
    run(*arguments, *files, code=2)
    assert (tmp_path / name).read_text() == "precious"


def test_a_trace_as_json_holds_every_layer(run, files, film_model):
    record = json.loads(run("trace", *files, "--row", 3, "--learning-rate", 0.005, "--json").out)
    trace = nudgenet.trace(film_model, files[1], 3, learning_rate=0.005)
    assert [layer["nudge"] for layer in record["layers"]] == [
        layer.nudge.tolist() for layer in trace.layers
    ]


def test_losses_are_compared(run, tmp_path, base_table):
    base_table.write_csv(tmp_path / "base.csv")
    arguments = ("compare-losses", tmp_path / "base.csv", "--target", "y", "--effort", "fast")
    record = json.loads(run(*arguments, "--json").out)
    assert list(record["scores"]) == ["mse", "mae", "huber"]
    assert record["verdict"] in " ".join(run(*arguments).out.split())


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["explain"], "lowest Director E, highest Director A"),
        (["explain", "--row", 1], "Row 1, Film 1: chance that liked is yes"),
        (["explain", "--units"], "excited by"),
        (["trace"], "nudge = input x delta"),
    ],
)
def test_terminal_views(run, files, monkeypatch, encoding, arguments, expected):
    class Terminal(io.TextIOWrapper):
        def isatty(self):
            return True

    terminal = Terminal(io.BytesIO(), encoding, write_through=True)
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setattr(sys, "stdout", terminal)
    run(*arguments, *files)
    shown = terminal.buffer.getvalue().decode(encoding)
    assert expected in shown
    assert "\\u" not in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", "--row", 41], "from 1 to 40"),
        (["explain", "-o", "page.html"], "nudgenet report"),
        (["explain", "--row", 1, "-o", "why.csv"], ".html page"),
        (["explain", "--row", 1, "--units"], "leave out --row"),
        (["explain", "--title", "title"], "Add --row N or --units"),
        (["explain", "--row", 1, "--title", "titel"], "Did you mean 'title'"),
        (["explain", "--interval", 0.5], "Add --row"),
        (["explain", "--row", 1, "--interval", 90], "such as 0.9"),
        (["explain", "--group", "critics"], "NAME=COLUMN"),
        (["explain", "-o", "films.csv"], "also an input"),
        (["report", "-o", "films.nudge"], "also an input"),
        (["trace", "--row", 0], "from 1 to 40"),
    ],
)
def test_mistakes_exit_with_a_remedy(run, files, arguments, message):
    assert message in run(*arguments, *files, code=2).err
