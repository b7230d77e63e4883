"""train, inspect, predict, rank and evaluate, as typed."""

import io
import json

import polars as pl
import pytest

import nudgenet
from nudgenet.examples.tables import films, houses


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, house_model):
    monkeypatch.chdir(tmp_path)
    house_model.save("houses.nudge")
    houses(20, seed=1).with_row_index("lot", 1).write_csv("new.csv")


@pytest.fixture(scope="module")
def house_model():
    return nudgenet.train(houses(), target="price", effort="fast")


def frame_of(outcome):
    return pl.read_csv(io.StringIO(outcome.out))


def test_train_tells_how_it_read_each_column_and_inspect_tells_the_same(run):
    films().write_csv("films.csv")
    options = ["--target", "liked", "--target", "box_office", "--ignore", "oscar_odds"]
    trained = run("train", "films.csv", *options, "--effort", "fast")
    lines = [" ".join(line.split()) for line in trained.out.splitlines()]
    assert "director category 6 values" in lines
    assert "oscar_odds left out you asked to ignore it" in lines
    assert "title left out its values hardly ever repeat, so it identifies rows" in lines
    assert "score model guessing the average" in lines
    assert "class precision recall" in lines
    assert "--time" not in trained.out
    assert run("inspect", "films.nudge").out == trained.out
    record = json.loads(run("inspect", "films.nudge", "--json").out)
    assert record["targets"] == {"liked": "class", "box_office": "number"}


def test_train_says_which_column_it_took_for_the_time(run):
    sold = pl.date(2024, 1, 1) + pl.duration(days=pl.int_range(pl.len()) // 4)
    houses(800).with_columns(sold=sold).write_csv("dated.csv")
    command = ["train", "dated.csv", "--target", "price", "--effort", "fast"]
    shown = run(*command).out
    assert "sold is the rows' time" in shown
    assert "on later rows" in shown
    assert "on the latest" not in shown
    by_time = run(*command, "--time", "sold").out
    assert "on the latest" in by_time
    assert "--time" not in by_time


def test_the_output_path_is_checked_before_the_table_is_read(run):
    failed = run("train", "absent.csv", "--target", "price", "-o", "nowhere/x.nudge", code=2)
    assert "Cannot write" in failed.err


def test_inspect_shows_how_a_table_would_be_read(run):
    kinds = dict(frame_of(run("inspect", "new.csv")).select("column", "kind").rows())
    assert (kinds["size"], kinds["location"]) == ("number", "category")


def test_predict_prints_the_input_and_then_what_python_predicts(run, house_model):
    printed = frame_of(run("predict", "houses.nudge", "new.csv", "--interval", 0.9))
    assert printed.equals(
        pl.read_csv("new.csv").hstack(house_model.predict("new.csv", interval=0.9))
    )


def test_a_surprise_is_one_line_of_warning_beside_clean_results(run):
    houses(3).with_columns(location=pl.lit("moon")).write_csv("odd.csv")
    outcome = run("predict", "houses.nudge", "odd.csv")
    assert len(frame_of(outcome)) == 3
    assert outcome.err.startswith("Warning: ")
    assert outcome.err.count("\n") == 1


def test_rank_excludes_and_ranks_within_groups(run, house_model):
    best = house_model.rank("new.csv", top=1)
    best.write_csv("seen.csv")
    options = ["--exclude", "seen.csv", "--key", "lot", "--key", "size", "--per", "location"]
    outcome = run("rank", "houses.nudge", "new.csv", "--top", 1, *options)
    ranked = frame_of(outcome)
    assert sorted(ranked["location"]) == ["countryside", "downtown", "lakeside", "suburb"]
    assert int(best["lot"][0]) not in ranked["lot"]
    assert "1 of 1 row to exclude matched" in outcome.err
    refused = run("rank", "houses.nudge", "new.csv", *options, "-o", "seen.csv", code=2)
    assert "also an input" in refused.err


def test_evaluate_prints_what_python_scores(run, house_model):
    expected = house_model.evaluate("new.csv")
    assert json.loads(run("evaluate", "houses.nudge", "new.csv", "--json").out) == expected
    printed = frame_of(run("evaluate", "houses.nudge", "new.csv"))
    assert dict(printed.select("score", "value").rows()) == expected["price"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train new.csv", "Name the target"),
        ("train new.csv --target prize", "Did you mean 'price'"),
        ("predict new.csv houses.nudge", "not a nudgenet model"),
        ("predict absent.nudge new.csv", "Cannot read absent.nudge"),
        ("rank houses.nudge new.csv --by size", "Cannot rank by 'size'"),
    ],
)
def test_a_mistake_exits_with_2_and_a_sentence(run, command, message):
    assert message in run(*command.split(), code=2).err
