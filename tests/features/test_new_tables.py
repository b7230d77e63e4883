"""Predicting from a table that differs from the one trained on."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nudgenet
from nudgenet import NudgeError, NudgeWarning
from nudgenet.io.tables import open_table

ROW = pl.int_range(pl.len())


@pytest.fixture(scope="module")
def table(base_table):
    rng = np.random.default_rng(1)
    return base_table.with_columns(
        city=rng.choice(["Oslo", "Lima", "Pune"], 600),
        grade=rng.choice(["ab", "AB"], 600),
        zip=rng.choice([2134, 98001], 600),
        sold=rng.random(600) < 0.5,
    ).with_columns(pl.col("y") + 2 * (pl.col("city") == "Oslo") + (pl.col("grade") == "AB"))


@pytest.fixture(scope="module")
def model(table):
    return nudgenet.train(table, target="y", effort="fast")


def warned(model, table):
    """The predictions, which must be finite, and the text of the only warning."""
    with pytest.warns(NudgeWarning) as caught:
        predicted = model.predict(table)["predicted_y"].to_numpy()
    assert len(caught) == 1
    assert np.isfinite(predicted).all()
    return predicted, str(caught[0].message)


def spoiled(name, value, n_rows):
    return pl.when(n_rows > ROW).then(pl.lit(value)).otherwise(name).alias(name)


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.select(reversed(table.columns)),
        lambda table: table.with_columns(spare=pl.lit("x")),
        lambda table: table.drop("y"),
        lambda table: table.with_columns(y=None),
        lambda table: table.with_columns(y=pl.lit("unheard of")),
        lambda table: table.with_columns(city=" " + pl.col("city").str.to_uppercase() + " "),
        lambda table: table.with_columns(pl.col("zip").cast(float)),
        lambda table: table.with_columns(pl.col("zip").cast(float).cast(str)),
        lambda table: table.with_columns(pl.col("zip").cast(str).str.zfill(5)),
        lambda table: table.with_columns(pl.col("sold").cast(int)),
        lambda table: table.with_columns(pl.col("sold").cast(str)),
    ],
)
def test_changes_that_mean_nothing_change_nothing(model, table, change):
    assert_frame_equal(model.predict(change(table)), model.predict(table), check_exact=True)


def test_case_is_not_forgiven_where_it_tells_two_values_apart(model, table):
    lower, upper = (model.predict(table.with_columns(grade=pl.lit(each))) for each in ("ab", "AB"))
    assert (upper - lower)["predicted_y"].mean() == pytest.approx(1, abs=0.3)
    assert "such as 'Ab'" in warned(model, table.with_columns(grade=pl.lit("Ab")))[1]


def test_missing_columns_are_named_with_the_way_to_do_without(model, table):
    with pytest.raises(NudgeError, match=r"""'a'.*ignore=\['a', 'city'\], or --ignore "a" """):
        model.predict(table.rename({"a": "alpha"}).drop("city"))


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("city", "Zurich", "5 rows with a new or very rare 'city', such as 'Zurich'"),
        ("city", None, "5 gaps in 'city', where training had none"),
        ("b", None, "5 gaps in 'b', where training had none"),
        ("a", 50.0, "5 values in 'a' far outside"),
        ("a", -1e300, "5 values in 'a' far outside"),
        ("a", np.inf, "5 values in 'a' far outside"),
    ],
)
def test_a_surprise_is_counted_and_leaves_other_rows_alone(model, table, name, value, expected):
    predicted, message = warned(model, table.with_columns(spoiled(name, value, 5)))
    assert expected in message
    assert predicted[5:].tolist() == model.predict(table)["predicted_y"][5:].to_list()


def test_every_surprise_shares_one_warning(model, table):
    blank_row = [spoiled(name, None, 1) for name in table.columns]
    odd = table.with_columns(spoiled("city", "Z", 3), spoiled("a", 99.0, 4)).with_columns(blank_row)
    _, message = warned(model, odd)
    assert all(part in message for part in ("2 rows with a new", "3 values in 'a'", "1 gap in 'b'"))


@pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")
@pytest.mark.parametrize(
    "change", [{}, {"a": 1}, {"a": "0.5"}, {"b": None}, {"city": "lima"}, {"city": "Z", "zip": 1}]
)
@pytest.mark.parametrize("options", [{}, {"missing": [1, "Oslo", "Lima", "Pune"]}])
def test_one_dict_predicts_as_it_does_in_a_frame(model, table, change, options):
    rows = [row | change for row in table[:5].to_dicts()]
    alone = pl.concat(model.predict(row, **options) for row in rows)
    assert_frame_equal(alone, model.predict(pl.DataFrame(rows), **options), check_exact=True)


def test_a_surprise_in_one_dict_is_warned_of(model, table):
    _, message = warned(model, table.row(0, named=True) | {"a": 99.0, "city": "Z"})
    assert all(part in message for part in ("1 value in 'a'", "1 row with a new"))


def test_no_rows_give_no_predictions(model, table):
    assert model.predict(table.clear()).shape == (0, 1)


def related(n_columns, n_rows=1500):
    """Columns that are noisy views of two causes. The first is the sharpest view of `y`."""
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(2, n_rows))
    views = rng.normal(size=(n_columns, 2)) @ causes + 0.5 * rng.normal(size=(n_columns, n_rows))
    views[0] = causes[0] + 0.2 * rng.normal(size=n_rows)
    y = causes[0] + 0.3 * rng.normal(size=n_rows)
    return pl.DataFrame({**{f"x{index}": view for index, view in enumerate(views)}, "y": y})


@pytest.mark.parametrize(("n_columns", "n_gaps"), [(8, 0), (8, 5), (50, 0)])
def test_blank_columns_cost_little_more_than_never_having_had_them(n_columns, n_gaps):
    table, blank = related(n_columns), ["x0", "x1"]
    train, test = table[:1000].with_columns(spoiled("x0", None, n_gaps)), table[1000:]
    model = nudgenet.train(train, target="y", effort="fast")
    without = nudgenet.train(train, target="y", effort="fast", ignore=blank)
    with (
        pytest.warns(NudgeWarning, match="500 gaps in 'x0'"),
        pytest.warns(NudgeWarning, match="100% of 'x0' are gaps"),
    ):
        error = model.evaluate(test.with_columns(**dict.fromkeys(blank)))["y"]["rmse"]
    assert error < 1.15 * without.evaluate(test)["y"]["rmse"]


def test_a_row_with_gaps_predicts_the_same_alone_as_in_a_batch():
    table = related(12, 300)
    model = nudgenet.train(table, target="y", effort="fast")
    gappy = table[:24].with_columns(spoiled(f"x{index}", None, 2 * index) for index in range(12))
    together, _ = warned(model, gappy)
    assert [warned(model, row)[0][0] for row in gappy[:22].to_dicts()] == together[:22].tolist()


def test_what_a_common_gap_means_is_learned(base_table):
    is_gap = ROW % 5 == 0
    table = base_table.with_columns(c=pl.when(~is_gap).then("c"), y=pl.col("y") + 10 * is_gap)
    assert nudgenet.train(table, target="y", effort="fast").evaluate(table)["y"]["r2"] > 0.95


@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e300])
def test_infinite_inputs_are_counted_and_the_model_is_sound(base_table, value):
    with pytest.warns(NudgeWarning, match="'a' has 2 infinite.* row 1"):
        model = nudgenet.train(base_table.with_columns(spoiled("a", value, 2)), "y", effort="fast")
    assert model.evaluate(base_table)["y"]["r2"] > 0.95


def test_infinite_targets_are_counted_and_the_model_is_sound(base_table):
    with pytest.warns(NudgeWarning, match="2 rows with no usable value for 'y'"):
        model = nudgenet.train(base_table.with_columns(spoiled("y", np.inf, 2)), "y", effort="fast")
    assert model.evaluate(base_table)["y"]["r2"] > 0.95


def test_a_large_batch_gives_the_same_answers_in_bounded_memory():
    table = related(40, 500).with_columns(
        tags=pl.format("t{}|u{}", ROW % 3, ROW % 5),
        store=ROW % 9,
        note=pl.format("a b {}", ROW // 2),
    )
    model = nudgenet.train(table, "y", epochs=1, members=1, validation=0, kinds={"note": "text"})
    large = pl.concat([table] * 400, rechunk=True)
    tracemalloc.start()
    predicted = model.predict(large)["predicted_y"].to_numpy()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (predicted.reshape(400, -1) == model.predict(table)["predicted_y"].to_numpy()).all()
    assert peak < large.estimated_size() / 2


@pytest.mark.filterwarnings("ignore:Some rows are unlike")
def test_a_gap_that_is_the_product_of_other_amounts_is_filled_closely():
    price, count = np.random.default_rng(0).lognormal(size=(2, 600))
    table = pl.DataFrame({"price": price, "count": count, "takings": price * count})
    table = table.with_columns(y=pl.col("takings").sqrt() + np.resize([0, 0.5, 1], 600))
    model = nudgenet.train(table, target="y", effort="fast", epochs=1, members=1)
    whole, blanked = (
        model.encoder.encode(open_table(each)).numbers[:, 2]
        for each in (table, table.with_columns(takings=None))
    )
    assert np.abs(blanked - whole).mean() < 0.1
