"""How each column's kind is inferred, and what the model then learns from it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeError, NudgeWarning

N = 400
WORDS = ["plot", "cast", "music", "long", "film", "scene", "the", "was", "and", "ending", "with"]


def reading_of(name, values, **options):
    """The column's kind, or why it was left out."""
    other, y = np.random.default_rng(1).normal(size=(2, len(values)))
    table = pl.DataFrame({name: values, "other": other, "y": y})
    model = nudgenet.train(table, target="y", epochs=1, members=1, validation=0, **options)
    kinds = {column.name: column.kind for column in model.encoder.columns}
    return kinds.get(name) or model.summary.left_out[name]


def r2(model, table):
    return model.evaluate(table)["y"]["r2"]


def repeating(n_values=20):
    return 98_000 + np.random.default_rng(0).integers(n_values, size=N)


@pytest.mark.parametrize(
    "name", ["zipcode", "Postcode", "ZIP", "userId", "movie_id", "ID_CLIENT", "area code", "store"]
)
@pytest.mark.parametrize("dtype", [int, float])
def test_whole_numbers_named_as_codes_are_categories(name, dtype):
    assert reading_of(name, repeating().astype(dtype)) == "category"


@pytest.mark.parametrize(
    "name", ["year", "paid", "acid", "lines_of_code", "users", "floor_number", "user_age", "x3"]
)
def test_other_whole_numbers_are_measurements(name):
    assert reading_of(name, repeating()) == "number"


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("Id", np.arange(N)[::-1] * 7, "identifies rows"),
        ("Unnamed: 0", np.arange(N) * 3, "numbers the rows"),
        ("instant", np.arange(1, N + 1), "numbers the rows"),
        ("title", [f"Film {index}" for index in range(N)], "identifies rows"),
        ("address", [f"{index % 50} Street{index % 390} Rd" for index in range(N)], "identifies"),
        ("country", ["NZ"] * N, "constant"),
        ("version", [2.5] * N, "constant"),
        ("notes", [None] * N, "empty"),
        ("day", np.arange(N), "number"),
        ("x0", np.arange(N, dtype=float), "number"),
        ("year", np.arange(1600, 1600 + N), "number"),
        ("income", np.arange(N) * 137 + 12_000, "number"),
        ("index", np.linspace(0.5, 9, N), "number"),
        ("director", [f"Ann Smith{index % 40}" for index in range(N)], "category"),
        ("city", [f"Town{index % 30}, TX" for index in range(N)], "category"),
    ],
)
def test_identifiers_and_constants_are_left_out_but_measurements_are_not(name, values, expected):
    assert expected in reading_of(name, values)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("zipcode", repeating(), "number"),
        ("size", repeating(), "category"),
        ("Id", np.arange(N), "number"),
        ("Id", np.arange(N), "category"),
        ("title", [f"Film {index}" for index in range(N)], "text"),
        ("title", [f"Film{index}" for index in range(N)], "text"),
        ("version", [2.5] * N, "number"),
        *(("notes", [None] * N, kind) for kind in ("number", "category", "date", "text")),
    ],
)
def test_an_explicit_kind_is_obeyed(name, values, kind):
    assert reading_of(name, values, kinds={name: kind}) == kind


def test_a_table_of_identifiers_is_refused():
    with pytest.raises(NudgeError, match=r"No column is left.*'Id'.*set its kind"):
        nudgenet.train(pl.DataFrame({"Id": range(50), "y": np.arange(50.0)}), target="y")


def test_constant_inputs_predict_the_average():
    array = np.column_stack([np.ones((10, 2)), np.arange(10.0) + 20])
    model = nudgenet.train(array, target="x2", validation=0, effort="fast")
    assert model.predict(array)["predicted_x2"].to_numpy() == pytest.approx(24.5, abs=0.5)


@pytest.mark.parametrize(
    ("step", "count", "expected"),
    [
        ("h", 30, "trend"),
        ("h", 100, "trend, time of day"),
        ("h", 400, "trend, time of day, weekday"),
        ("D", 10, "trend"),
        ("D", 600, "trend, weekday"),
        ("D", 730, "trend, weekday, season"),
        ("7D", 110, "trend, season"),
        ("MS", 20, "trend"),
        ("MS", 24, "trend, season"),
        ("YS", 30, "trend"),
    ],
)
def test_a_cycle_is_used_only_where_the_dates_go_round_it_twice(step, count, expected):
    dates = pd.date_range("2021-01-01", periods=count, freq=step)
    table = pd.DataFrame({"when": dates, "y": np.arange(count) * 2.0})
    model = nudgenet.train(table, target="y", epochs=1, members=1, validation=0)
    assert model.encoder.columns[0].describe().partition("; ")[2] == expected


def test_past_the_last_date_the_cycles_go_on_and_the_trend_holds_level():
    dates = pd.date_range("2018-01-01", "2022-12-31")
    season = 10 * np.sin(2 * np.pi * dates.day_of_year / 365)
    y = 100 + season + 8 * (dates.day_of_week >= 5) + np.arange(len(dates)) / 1000
    table = pd.DataFrame({"when": dates, "y": y})
    model = nudgenet.train(table[:-365], target="y", effort="fast")
    assert r2(model, table[-365:]) > 0.85
    with pytest.warns(NudgeWarning, match="365 values in 'when' far outside 2018-01-01 to 2021"):
        distant = model.predict(pd.DataFrame({"when": pd.date_range("2200-01-01", periods=365)}))
    assert distant["predicted_y"].between(85, 125).all()


@pytest.mark.parametrize("separator", ["|", "; ", ", "])
def test_tags_count_one_by_one_in_any_order(separator):
    rng = np.random.default_rng(0)
    worth = {"Action": 1, "Science Fiction": 2, "Comedy": -3, "Drama": 0.5, "War": 4, "Noir": -1}
    films = [rng.choice(list(worth), rng.integers(1, 4), replace=False) for _ in range(800)]
    rows = [{"genres": separator.join(tags), "y": sum(map(worth.get, tags))} for tags in films]
    model = nudgenet.train(rows, target="y", effort="fast")
    assert model.encoder.columns[0].describe() == "6 tags"
    new = [["War", "Science Fiction"], ["science fiction", "Unheard of", "WAR"]]
    first, second = model.predict([{"genres": separator.join(tags)} for tags in new])["predicted_y"]
    assert first == second == pytest.approx(6, abs=0.7)


def test_free_text_is_learned_by_its_words():
    rng = np.random.default_rng(0)
    liked = rng.random(600) < 0.5
    reviews = [
        " ".join([*rng.choice(WORDS, 7), "Superb!" if own else "dull.", f"ref{index}"])
        for index, own in enumerate(liked)
    ]
    table = pl.DataFrame({"review": reviews, "liked": liked})
    model = nudgenet.train(table, target="liked", effort="fast")
    new = [{"review": "the cast was superb"}, {"review": "A DULL plot"}]
    assert model.predict(new)["predicted_liked"].to_list() == [True, False]


def test_a_category_may_have_100_000_values():
    ids = np.tile(np.arange(100_000), 2)
    table = pl.DataFrame({"userId": ids, "y": (ids % 7).astype(float)})
    options = {"epochs": 2, "members": 1, "hidden": [16], "validation": 0}
    model = nudgenet.train(table, target="y", **options)
    assert model.encoder.columns[0].describe() == "100,000 values"
    assert r2(model, table) > 0.5


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([1, 2, 3, 4, 5], "number"),
        ([0.5, 3.0, 4.5], "number"),
        ([0, 1], "class"),
        (["low", "high", "middling"], "class"),
        ([0.1, 0.5, 0.9], "probability"),
    ],
)
def test_kinds_of_target(values, kind):
    table = pl.DataFrame({"a": np.arange(10.0 * len(values)), "y": values * 10})
    assert nudgenet.train(table, target="y", epochs=1, validation=0).targets[0].kind == kind


def test_a_target_that_was_never_negative_is_never_predicted_negative(base_table):
    table = base_table.with_columns(pl.col("y").clip(0))
    predicted = nudgenet.train(table, target="y", effort="fast").predict(table, interval=0.9)
    assert predicted["predicted_y"].min() >= 0
    assert predicted["low_y"].min() == 0


def test_too_many_classes_are_refused():
    table = pl.DataFrame({"a": np.arange(2001.0), "y": [f"c{index}" for index in range(2001)]})
    with pytest.raises(NudgeError, match="2,001 classes; the limit is 2,000"):
        nudgenet.train(table, target="y")


Y, HIGH = pl.col("y"), pl.col("y") > 1


@pytest.mark.parametrize(
    ("leak", "target"),
    [
        (Y * 1.2 + 5, Y),
        (-Y.exp(), Y),
        (Y, HIGH),
        (pl.when(HIGH).then(pl.col("c")), HIGH),
        (pl.format("{} {}", pl.col("c") > 0, HIGH), HIGH),
    ],
    ids=["copy", "curve", "threshold", "filled in afterwards", "reason"],
)
def test_a_column_that_gives_the_target_away_is_named(base_table, leak, target):
    table = base_table.with_columns(leak=leak, y=target).sort("y")
    with pytest.warns(NudgeWarning, match=r"'leak' alone gives 'y' away.*ignore=\['leak'\]"):
        nudgenet.train(table, target="y", epochs=1, members=1, validation=0)


def test_a_column_that_is_merely_strong_is_not(base_table):
    table = base_table.with_columns(strong=Y + 0.5 * pl.col("c")).sort("y")
    assert r2(nudgenet.train(table, target="y", effort="fast"), table) > 0.9
