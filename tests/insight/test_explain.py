from itertools import permutations

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nudgenet
from nudgenet import NudgeError, NudgeWarning


def terms(table):
    a, b, shop = (table[name].to_numpy() for name in ("a", "b", "shop"))
    return np.column_stack([3 * a, 2 * b**2, 0 * a, 1.5 * (shop == "north")])


@pytest.mark.parametrize("exact", [True, False])
def test_contributions_recover_the_terms_of_an_additive_table(
    additive_model, additive_table, exact
):
    rows, background = additive_table.head(30), additive_table.tail(100)
    why = nudgenet.explain(additive_model, rows, background=background, exact=exact)["y"]
    assert why.contributions.columns == ["a", "b", "c", "shop"]
    expected = terms(rows) - terms(background).mean(axis=0)
    assert why.contributions.to_numpy() == pytest.approx(expected, abs=0.1)


def test_the_model_file_alone_is_enough(additive_model, additive_table, tmp_path):
    additive_model.save(tmp_path / "model.nudge")
    rows = additive_table.head(30)
    why = nudgenet.explain(nudgenet.load(tmp_path / "model.nudge"), rows.drop("y"))["y"]
    expected = terms(rows) - terms(additive_table).mean(axis=0)
    assert why.contributions.to_numpy() == pytest.approx(expected, abs=0.15)
    assert why.baseline == pytest.approx(additive_table["y"].mean(), abs=0.1)


def test_exact_values_follow_the_definition(film_model, film_table):
    row, background = film_table.row(0, named=True), film_table.tail(7)
    names = ["critics", "audience", "director"]

    def worth(joined):
        mixed = background.with_columns(**{name: pl.lit(row[name]) for name in joined})
        return film_model.predict(mixed)["predicted_box_office"].mean()

    expected = dict.fromkeys(names, 0.0)
    for order in permutations(names):
        for turn, name in enumerate(order):
            expected[name] += (worth(order[: turn + 1]) - worth(order[:turn])) / 6
    why = nudgenet.explain(film_model, row, background=background)["box_office"]
    assert why.exact
    assert why.contributions.row(0, named=True) == pytest.approx(expected)


@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 890), st.booleans(), st.integers(1, 40), st.integers(1, 9))
def test_contributions_add_up(mixed_model, mixed_table, start, exact, samples, n_background):
    rows, background = mixed_table.slice(start, 3), mixed_table.head(n_background)
    whys = nudgenet.explain(mixed_model, rows, background=background, exact=exact, samples=samples)
    assert list(whys) == ["grade=low", "grade=middle", "grade=top"]
    for name, why in whys.items():
        column = "probability_" + name.replace("=", "_")
        total = why.baseline + why.contributions.to_numpy().sum(axis=1)
        assert total == pytest.approx(mixed_model.predict(rows)[column].to_numpy(), abs=1e-9)
        assert why.baseline == pytest.approx(mixed_model.predict(background)[column].mean())


def test_sampling_is_seeded_and_closes_in_on_the_exact_values(mixed_model, mixed_table):
    def values(rows=slice(5), **options):
        whys = nudgenet.explain(
            mixed_model, mixed_table[rows], background=mixed_table.tail(20), **options
        )
        return whys["grade=top"].contributions.to_numpy()

    exact, sampled = values(), values(exact=False)
    assert np.array_equal(sampled, values(exact=False, threads=1))
    assert not np.array_equal(sampled, values(exact=False, seed=1))
    assert values(slice(3, 4), exact=False)[0] == pytest.approx(sampled[3], abs=1e-12)
    errors = [np.abs(values(exact=False, samples=n) - exact).mean() for n in (20, 2000)]
    assert errors[1] < min(errors[0] / 3, 0.002)


def test_a_group_counts_as_one_column(additive_model, additive_table):
    rows, groups = additive_table.head(5), {"both": ["a", "shop"]}
    apart = nudgenet.explain(additive_model, rows)["y"].contributions
    joined = nudgenet.explain(additive_model, rows, groups=groups)["y"].contributions
    assert joined.columns == ["both", "b", "c"]
    assert joined["both"].to_numpy() == pytest.approx(apart["a"] + apart["shop"], abs=0.02)


def test_pandas_rows_keep_their_index(film_model, film_table):
    rows = film_table.to_pandas().iloc[[9, 4]]
    why = nudgenet.explain(film_model, rows)["liked"]
    assert why.contributions.index.tolist() == [9, 4]
    assert why.predictions == pytest.approx(film_model.predict(rows)["probability_liked_yes"])


def test_a_new_category_warns_as_it_does_in_predict(film_model):
    with pytest.warns(NudgeWarning, match="director"):
        nudgenet.explain(film_model, {"critics": 50, "audience": 50, "director": "Nobody"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": {"scores": ["critic"]}}, "Did you mean 'critics'"),
        ({"groups": {"one": ["critics"], "two": ["critics"]}}, "in both"),
        ({"groups": {"director": ["critics"]}}, "name of a column outside"),
        ({"samples": 0}, "samples must be"),
        ({"seed": -1}, "seed must be"),
        ({"backdrop": None}, "no option 'backdrop'"),
    ],
)
def test_mistakes_are_named(film_model, film_table, options, message):
    with pytest.raises(NudgeError, match=message):
        nudgenet.explain(film_model, film_table.head(1), **options)


def test_many_columns_are_sampled_and_cannot_be_exact():
    inputs = np.random.default_rng(0).normal(size=(400, 20))
    table = pl.DataFrame(inputs).with_columns(y=inputs[:, :4].sum(axis=1))
    model = nudgenet.train(table, target="y", effort="fast")
    assert not nudgenet.explain(model, table.head(1))["y"].exact
    with pytest.raises(NudgeError, match="up to 16 columns"):
        nudgenet.explain(model, table.head(1), exact=True)


@pytest.mark.parametrize("has_table", [True, False])
def test_importance_is_the_average_change(additive_model, additive_table, has_table):
    sizes = nudgenet.importance(additive_model, additive_table if has_table else None)["y"]
    # The mean distance between two draws of each term.
    assert sizes == pytest.approx({"a": 2, "shop": 0.75, "b": 2 / 3, "c": 0}, abs=0.1)
    assert list(sizes.values()) == sorted(sizes.values(), reverse=True)


def test_effects_draw_each_term(additive_model):
    curves = nudgenet.effects(additive_model)["y"]
    for name, term in {"a": lambda a: 3 * a, "b": lambda b: 2 * b**2, "c": lambda c: 0 * c}.items():
        assert np.ptp(curves[name].predictions - term(np.array(curves[name].values))) < 0.15
    shops = dict(zip(curves["shop"].values, curves["shop"].predictions, strict=True))
    assert shops["north"] - shops["south"] == pytest.approx(1.5, abs=0.1)


def test_effects_of_tags_and_dates(mixed_model, mixed_table):
    curves = nudgenet.effects(mixed_model, mixed_table, columns=["tags", "sold"])["grade=top"]
    assert curves["tags"].values[np.argmax(curves["tags"].predictions)] == "p"
    assert curves["sold"].values == sorted(curves["sold"].values)
    assert curves["sold"].predictions[-1] > curves["sold"].predictions[0]


def test_the_effect_of_a_rare_flag_has_both_values(base_table):
    table = base_table.with_columns(flag=(pl.col("c") > 2.2).cast(int))
    model = nudgenet.train(table, target="y", kinds={"flag": "number"}, effort="fast")
    assert nudgenet.effects(model)["y"]["flag"].values == [0, 1]


def test_importance_needs_no_more_than_one_row(additive_model, additive_table):
    sizes = nudgenet.importance(additive_model, additive_table.head(1))["y"]
    assert sizes["a"] > 1 > 10 * sizes["c"]


def test_importance_finds_the_two_columns_that_matter_among_hundreds():
    x = np.random.default_rng(0).normal(size=(2000, 300))
    table = pl.DataFrame(x).with_columns(y=3 * x[:, 250] - 2 * x[:, 7])
    sizes = nudgenet.importance(nudgenet.train(table, "y", effort="fast"), table)["y"]
    assert list(sizes)[:2] == ["column_250", "column_7"]
    assert len(sizes) == 300


def test_more_than_a_thousand_columns_are_explained():
    x = np.random.default_rng(0).normal(size=(800, 1100))
    table = pl.DataFrame(x).with_columns(y=3 * x[:, 1050] - 2 * x[:, 7])
    model = nudgenet.train(table, "y", effort="fast", members=1, hidden=[16], epochs=8)
    rows = table.filter(pl.col("column_1050") > 1.5, pl.col("column_7") > 1).head(2)
    why = nudgenet.explain(model, rows)["y"]
    values = why.contributions.to_numpy()
    assert why.baseline + values.sum(axis=1) == pytest.approx(why.predictions, abs=1e-9)
    assert (values.argmax(axis=1).tolist(), values.argmin(axis=1).tolist()) == ([1050] * 2, [7] * 2)
    alone = nudgenet.explain(model, rows[1], threads=1)["y"]
    assert np.array_equal(alone.contributions.to_numpy()[0], values[1])


def test_the_method_for_wide_tables_agrees_with_the_one_for_narrow(monkeypatch):
    rng = np.random.default_rng(0)
    x, shop = rng.normal(size=(3000, 120)), rng.choice(["north", "south"], 3000)
    score = x[:, :6].sum(axis=1) + 2 * x[:, 100] * (shop == "north")
    table = pl.DataFrame(x).with_columns(shop=shop, y=score, up=score > 1)
    model = nudgenet.train(table, ["y", "up"], effort="fast")
    options = {"background": table.tail(64), "groups": {"pair": ["column_2", "column_110"]}}
    narrow = nudgenet.explain(model, table.head(3), samples=512, **options)
    monkeypatch.setattr("nudgenet.insight.explain.WIDE", 100)
    for name, why in nudgenet.explain(model, table.head(3), samples=512, **options).items():
        expected = narrow[name].contributions.to_numpy()
        error = why.contributions.to_numpy() - expected
        assert np.linalg.norm(error) < 0.15 * np.linalg.norm(expected)
