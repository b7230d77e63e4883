import io
import json
import re
import sys

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeError


@pytest.fixture(scope="module")
def homes():
    """Dearest in the north-east, with a lake in the middle. At 60°N, the land is square."""
    rng = np.random.default_rng(0)
    north, east = rng.uniform(-1, 1, (2, 4000))
    kind = rng.choice(["flat", "house", "barn"], 4000)
    price = 10 + 5 * (north > 0) * (east > 0) + (kind == "house") + rng.normal(0, 0.1, 4000)
    table = pl.DataFrame(
        {"siteLng": -20 + 2 * east, "kind, of home": kind, "siteLat": 60 + north, "price": price}
    )
    return table.filter(np.hypot(north, east) > 0.3)


@pytest.fixture(scope="module")
def home_model(homes):
    return nudgenet.train(homes, "price", effort="fast")


@pytest.fixture
def files(tmp_path, monkeypatch, home_model, homes):
    monkeypatch.chdir(tmp_path)
    home_model.save("homes.nudge")
    homes.write_csv("homes.csv")
    return "homes.nudge", "homes.csv"


MAP = ("siteLat", "siteLng")
WITH_LABELS = ("kind, of home", "siteLat")


def test_a_pairs_effect_is_the_average_of_its_predictions(mixed_model, mixed_table):
    rows = mixed_table.head(32)
    pairs = [("size", "colour"), ("sold", "tags"), ("colour", "sold")]
    found = nudgenet.effects(mixed_model, rows, pairs=pairs)["grade=top"]
    assert list(found) == ["size", "sold", "tags", "colour"]
    assert list(found.pairs) == pairs
    for pair, effect in found.pairs.items():
        assert (np.isnan(effect.predictions) == (np.array(effect.n_rows) == 0)).all()
        for cell in np.argwhere(effect.n_rows)[::7]:
            chosen = zip(pair, effect.values, cell, strict=True)
            changed = rows.with_columns(**{name: pl.lit(own[at]) for name, own, at in chosen})
            expected = mixed_model.predict(changed)["probability_grade_top"].mean()
            assert effect.predictions[cell[0]][cell[1]] == pytest.approx(expected, abs=1e-5)


def test_rows_are_counted_under_each_of_their_terms(mixed_model, mixed_table):
    found = nudgenet.effects(mixed_model, mixed_table, pairs=[("tags", "colour"), ("size", "sold")])
    labels, numbers = found["grade=top"].pairs.values()
    for tag, counts in zip(labels.values[0], labels.n_rows, strict=True):
        tagged = mixed_table.filter(pl.col("tags").str.contains(tag))
        assert counts == [(tagged["colour"] == colour).sum() for colour in labels.values[1]]
    assert np.sum(numbers.n_rows) == mixed_table["size"].count()
    assert not (np.diff(np.array(numbers.values[1], "datetime64[D]")).astype(int) % 7).any()


def test_a_map_comes_unasked_and_is_blank_where_there_are_no_rows(home_model, homes):
    strayed = homes.vstack(homes[0].with_columns(siteLat=0.0, siteLng=0.0))
    with pytest.warns(nudgenet.NudgeWarning, match="far outside"):
        pairs = nudgenet.effects(home_model, strayed)["price"].pairs
    effect = pairs.get(MAP) or pairs[MAP[::-1]]
    assert sorted(effect.kinds) == ["latitude", "longitude"]
    assert np.sum(effect.n_rows) == len(homes)
    grid, middle = np.array(effect.predictions), len(effect.predictions) // 2
    assert grid.shape[0] == pytest.approx(grid.shape[1], abs=1)
    assert np.isnan(grid[middle - 3 : middle + 3, middle - 3 : middle + 3]).all()
    assert np.nanmean(grid[-9:, -9:]) - np.nanmean(grid[:9, -9:]) == pytest.approx(5, abs=0.5)


def test_without_a_table_every_cell_is_drawn(home_model):
    found = nudgenet.effects(home_model, pairs=[MAP, WITH_LABELS])["price"].pairs
    for effect in found.values():
        assert effect.n_rows is None
        assert np.isfinite(effect.predictions).all()
    assert nudgenet.effects(home_model, columns=["siteLat"])["price"].pairs == {}


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (MAP, "two columns, not 'siteLat'"),
        ("siteLat", "two columns, not 'siteLat'"),
        ([[*MAP, "price"]], "two columns"),
        ([("siteLat", "siteLat")], "twice"),
        ([("siteLat", "siteLong")], "Did you mean 'siteLng'"),
    ],
)
def test_a_bad_pair_is_refused(home_model, pairs, message):
    with pytest.raises(NudgeError, match=message):
        nudgenet.effects(home_model, pairs=pairs)


def test_the_report_paints_a_map_with_north_up_and_true_proportions(page, show, home_model, homes):
    text = show(nudgenet.report, home_model, homes, pairs=[MAP[::-1], WITH_LABELS])
    assert re.search(r"highest 1[56]\.\d+, at 60\.\d+°N and 1[89]\.\d+°W", text)
    assert "kind, of home house flat barn" in text or "kind, of home house barn flat" in text
    drawn = page.locator(".map > svg")
    drawn.scroll_into_view_if_needed()
    box = drawn.bounding_box()
    assert box["width"] == pytest.approx(box["height"], rel=0.05)

    def red_at(across, down):
        """Of the commonest shade near there. Darker is higher, and blank is None."""
        points = [
            [box["x"] + box["width"] * across + step, box["y"] + box["height"] * down]
            for step in range(-15, 16, 3)
        ]
        find = "all => all.map(at => document.elementFromPoint(...at).getAttribute('fill'))"
        fills = [fill for fill in page.evaluate(find, points) if fill]
        return int(max(fills, key=fills.count)[1:3], 16) if fills else None

    assert red_at(0.5, 0.5) is None
    assert red_at(0.85, 0.15) < 60 < 150 < min(red_at(0.15, 0.15), red_at(0.85, 0.85))


@pytest.mark.parametrize("n_rows", [1, 2, 40, 900])
def test_every_kind_of_pair_is_drawn(run, monkeypatch, tmp_path, mixed_model, mixed_table, n_rows):
    monkeypatch.chdir(tmp_path)
    mixed_model.save("model.nudge")
    mixed_table.drop_nulls().head(n_rows).write_csv("table.csv")
    names = mixed_table.columns[:-1]
    pairs = [f"--pair={a},{b}" for a in names for b in names if a < b]
    run("report", "model.nudge", "table.csv", *pairs)
    assert (tmp_path / "model.html").read_text("utf-8").count('class="heatmap"') == 6
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert run("explain", "model.nudge", "table.csv", *pairs).out.count("chance that grade") == 6


def test_a_pair_that_no_row_has_is_left_out(tmp_path, mixed_model, mixed_table):
    table = mixed_table.filter(pl.col("size").is_null())
    with pytest.warns(nudgenet.NudgeWarning, match="gaps"):
        nudgenet.report(mixed_model, table, tmp_path / "page.html", pairs=[("size", "sold")])
    assert "Two columns" not in (tmp_path / "page.html").read_text("utf-8")


def test_the_command_gives_a_pair_as_in_python(run, files, home_model, homes):
    effect = nudgenet.effects(home_model, homes, pairs=[WITH_LABELS])["price"].pairs[WITH_LABELS]
    arguments = ("explain", *files, "--pair", '"kind, of home", siteLat')
    (record,) = json.loads(run(*arguments, "--json").out)["pairs"]["price"]
    assert record["predictions"] == effect.predictions
    piped = pl.read_csv(io.StringIO(run(*arguments).out))
    assert piped["prediction"].to_list() == np.ravel(effect.predictions).tolist()
    assert piped["n_rows"].sum() == len(homes)
    whole = json.loads(run("explain", *files, "--json").out)
    assert sorted(MAP) in [sorted(each["columns"]) for each in whole["pairs"]["price"]]


def test_the_terminal_shows_the_map(run, files, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    plain = re.sub(r"\x1b\[\d+m", "", run("explain", *files).out)
    shown = plain.partition("price: siteLat by siteLng\n")[2].splitlines()
    assert "°N" in shown[0]
    assert shown[2].rstrip().endswith("█")
    assert "█" not in shown[2][:30] + shown[25]


@pytest.mark.parametrize(("cycle", "count", "peak"), [("weekday", 7, 5), ("hour", 24, 17)])
def test_a_pair_that_training_found_is_drawn_along_its_cycle(tmp_path, cycle, count, peak):
    """Each shop has its own level at each weekday or hour."""
    rng = np.random.default_rng(0)
    hours, shops = rng.integers(0, 24 * 200, 8000), rng.integers(0, 20, 8000)
    levels, places = rng.normal(size=(count, 20)), hours // (1 if cycle == "hour" else 24) % count
    levels[peak, 3] = 6
    table = pl.DataFrame(
        {
            "when": np.datetime64("2024-01-01T00:00:00.000") + hours.astype("timedelta64[h]"),
            "shop": np.char.add("shop ", shops.astype(str)),
            "sales": levels[places, shops] + rng.normal(0, 0.2, 8000),
        }
    )
    model = nudgenet.train(table, "sales")
    assert model.pairs[0] == ("when", "shop")
    effect = nudgenet.effects(model, table, max_labels=20)["sales"].pairs["when", "shop"]
    assert effect.kinds == (cycle, "category")
    assert np.sum(effect.n_rows, axis=1).tolist() == np.bincount(places).tolist()
    order = [int(label.removeprefix("shop ")) for label in effect.values[1]]
    assert np.nanmean(np.abs(effect.predictions - levels[:, order])) < 0.25
    nudgenet.report(model, table, tmp_path / "page.html")
    when = "Sat" if cycle == "weekday" else "17:"
    assert f"at shop shop 3 and when {when}" in (tmp_path / "page.html").read_text("utf-8")
