"""Saving, exporting and the commands."""

import io
import json

import numpy as np
import onnxruntime
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeError
from nudgenet.model.file import opened, packed


@pytest.fixture
def saved(full, tmp_path):
    full.save(tmp_path / "films.nudge")
    return tmp_path / "films.nudge"


def test_a_saved_recommender_gives_the_same_lists(full, saved, ratings, catalog):
    loaded, options = nudgenet.load(saved), {"items": catalog, "why": True}
    assert loaded.recommend(ratings, **options).equals(full.recommend(ratings, **options))
    assert loaded.summary == full.summary


def test_the_file_holds_no_user_and_no_history(train, ratings, tmp_path):
    secret = pl.DataFrame({"userId": 9999, "movieId": [7003, 7001, 7002, 8]})
    history = pl.concat([secret, ratings.select(secret.columns)], how="vertical_relaxed")
    model = train(history.with_columns(userId=pl.format("person-{}", "userId")))
    model.save(tmp_path / "films.nudge")
    assert b"person-" not in (tmp_path / "films.nudge").read_bytes()
    theirs = [model.catalog.ids.index(each) for each in ("7001", "7002", "7003")]
    assert theirs == sorted(theirs)
    assert not model.net.vectors[theirs].any()
    assert not model.net.companions.counts[theirs].any()
    assert not np.isin(theirs, model.net.companions.columns).any()


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("vectors", lambda values: values[:-1]),
        ("vectors", lambda values: values[:, :-1]),
        ("vectors", lambda values: values * np.float32("nan")),
        ("feature_vectors", lambda values: values[1:]),
        ("priors", lambda values: values[1:]),
        ("likes", lambda values: -values),
        ("companions.counts", lambda values: values + 1),
        ("companions.items", lambda values: values + 1000),
        ("companions.weights", lambda values: values[1:]),
    ],
)
def test_a_file_whose_sizes_disagree_is_refused(saved, name, damage):
    with opened(saved, "recommender") as (_, schema, tensors):
        content = packed(schema, tensors | {name: damage(tensors[name])}, "recommender")
    saved.write_bytes(content)
    with pytest.raises(NudgeError, match="is damaged"):
        nudgenet.load(saved)


@pytest.mark.filterwarnings("ignore:Ignored")
@pytest.mark.parametrize("kind", ["plain", "ratings", "counts"])
def test_onnx_gives_the_same_list(kind, plain, full, train, ratings, tmp_path):
    model = plain if kind == "plain" else full
    if kind == "counts":
        model = train(ratings, rating="rating", time="timestamp", kinds={"rating": "count"})
    model = nudgenet.Recommender(
        **{**{n: getattr(model, n) for n in model.__match_args__}, "recency": 0.5}
    )
    feeds = nudgenet.export(model, tmp_path / "films.onnx", top=20)
    session, rng = onnxruntime.InferenceSession(tmp_path / "films.onnx"), np.random.default_rng(0)
    for length in (1, 2, 7, 60):
        history = {
            "movieId": rng.choice([*map(str, range(30)), "unknown", ""], length).astype(object),
            "rating": rng.choice([0, 1, 2, 3, 4, 5, np.nan], length),
            "timestamp": rng.choice([1, 2, 3, 4, np.nan], length),
        }
        items, scores = session.run(None, {name: history[name] for name in feeds})
        expected = model.recommend(history, top=20)
        assert scores == pytest.approx(expected["score"].to_numpy(), abs=1e-4)
        assert items.tolist() == expected["movieId"].cast(pl.String).to_list()


def test_the_commands_from_training_to_export(run, ratings, catalog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    is_later = pl.col("timestamp") % 4 == 0
    ratings.filter(~is_later).write_csv("ratings.csv")
    ratings.filter(is_later).write_csv("later.csv")
    catalog.write_csv("films.csv")
    pl.DataFrame({"movieId": [8, 16]}).write_csv("mine.csv")
    roles = ["--user", "userId", "--item", "movieId", "--rating", "rating", "--items", "films.csv"]
    trained = run("train-recommender", "ratings.csv", *roles).out
    assert "most popular" in trained
    assert run("inspect", "ratings.nudge").out == trained
    assert json.loads(run("inspect", "ratings.nudge", "--json").out)["n_items"] == 400

    lists = pl.read_csv(io.StringIO(run("recommend", "ratings.nudge", "mine.csv", "--why").out))
    assert lists.columns == ["movieId", "title", "score", "because"]
    assert lists["title"][0].startswith("Western")
    assert set(lists["because"][0].split("; ")) == {"Western 8", "Western 16"}
    run("recommend", "ratings.nudge", "ratings.csv", "--items", "films.csv", "-o", "all.parquet")
    assert pl.read_parquet("all.parquet").columns == ["userId", *catalog.columns, "score"]
    like = json.loads(run("similar", "ratings.nudge", "11", "--top", "3", "--json").out)
    assert [each["movieId"] % 8 for each in like] == [3] * 3
    found = run("evaluate-recommender", "ratings.nudge", "ratings.csv", "later.csv", "--json").out
    assert json.loads(found)["ndcg"] > json.loads(found)["popular"]["ndcg"]

    assert "Western 8, is hidden" in run("trace", "ratings.nudge", "mine.csv").out
    assert json.loads(run("trace", "ratings.nudge", "mine.csv", "--json").out)["row"] == 1
    assert "Western" in run("explain", "ratings.nudge", "mine.csv", "--units").out.split("Taste")[1]
    assert "one person's history" in run("export", "ratings.nudge").err
    assert (
        "is also an input"
        in run("recommend", "ratings.nudge", "mine.csv", "-o", "mine.csv", code=2).err
    )


def test_a_command_refuses_the_other_kind_of_model(run, saved, base_table, tmp_path):
    table, model = tmp_path / "table.csv", tmp_path / "table.nudge"
    base_table.write_csv(table)
    nudgenet.train(base_table, "y", effort="fast").save(model)
    assert "not a recommender" in run("recommend", model, table, code=2).err
    for command in ("predict", "rank", "evaluate"):
        assert "This is a recommender" in run(command, saved, table, code=2).err
    with pytest.raises(NudgeError, match="holds a recommender"):
        nudgenet.train(base_table, "y", start_from=saved)
