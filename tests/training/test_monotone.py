"""`monotone` on tables that tempt a network to break it, by every route to the prediction."""

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeError
from nudgenet.estimators import NudgeClassifier

pytestmark = pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")

MONOTONE = {"size": "increasing", "age": "decreasing", "year": "increasing", "rooms": "increasing"}
QUICK = {"monotone": MONOTONE, "effort": "fast", "epochs": 12}


def contrary(n_rows=1500, seed=0):
    """Size acts in waves, and its twin against it. Year and rooms go wholly the wrong way."""
    rng = np.random.default_rng(seed)
    size, age, noise, apart = rng.normal(size=(4, n_rows))
    year, rooms, town = rng.integers([2000, 1, 0], [2020, 5, 3], (n_rows, 3)).T
    days = rng.integers(1000, size=n_rows)
    y = 2 * size + np.sin(4 * size) - 3 * apart + age * (town - 1.3) - rooms - (year - 2010) / 4
    y += days / 300 + 0.1 * noise
    return pl.DataFrame(
        {
            "size": size,
            "twin": size + 0.3 * apart,
            "age": np.where(rng.random(n_rows) < 0.1, np.nan, age),
            "year": year,
            "rooms": rooms,
            "town": np.array(["north", "south", "east"])[town],
            "date": np.datetime64("2020-01-01") + days,
            "y": y,
        }
    )


def n_violations(model, outputs=("predicted_y",), n_rows=6000):
    """With no tolerance: steps from rounding error to far beyond the range, and gaps elsewhere."""
    rng, count = np.random.default_rng(1), 0
    rows = contrary(n_rows, 1).with_columns(pl.col("date") + pl.duration(days=300))
    rows = rows.with_columns(
        pl.when(pl.lit(rng.random(n_rows) > 0.2)).then(name) for name in rows.columns
    )
    for name, direction in MONOTONE.items():
        values = contrary(n_rows, 2)[name].fill_nan(0).to_numpy() + rng.standard_cauchy(n_rows)
        steps = 10 ** rng.uniform(-8, 2, n_rows) * (1 if direction == "increasing" else -1)
        low, high = (
            model.predict(rows.with_columns(pl.Series(name, own))).select(outputs).to_numpy()
            for own in (values, values + steps)
        )
        count += np.count_nonzero(high < low)
    return count


@pytest.fixture(scope="module")
def model():
    return nudgenet.train(contrary(), "y", **QUICK)


def test_no_step_goes_the_wrong_way_though_it_does_without_the_option(model):
    assert n_violations(model) == 0
    assert model.summary.validation["y"].scores["r2"] > 0.5
    assert n_violations(nudgenet.train(contrary(), "y", **QUICK | {"monotone": None})) > 3000


@pytest.mark.parametrize(
    "options",
    [
        {"hidden": []},
        {"hidden": [1]},
        {"hidden": [17, 5, 33], "activation": "tanh", "dropout": 0.2},
        {"activation": "relu", "optimizer": "sgd"},
        {"optimizer": "adamw", "quantile": 0.8},
        {"ignore": "date"},
        {"time": "year"},
        {"time": "date", "effort": "balanced", "epochs": 4},
    ],
    ids=str,
)
def test_it_holds_under_other_options(options):
    assert n_violations(nudgenet.train(contrary(), "y", **QUICK | options)) == 0


def test_it_holds_for_amounts_classes_and_shares_together():
    y = pl.col("y")
    table = contrary().with_columns(
        y=(y / 4).exp(),
        sold=pl.when(y > 0).then(pl.lit("yes")).otherwise(pl.lit("no")),
        share=1 / (1 + (-y).exp()),
    )
    model = nudgenet.train(table, ["y", "sold", "share"], **QUICK)
    assert model.targets[0].is_multiplicative
    assert n_violations(model, ["predicted_y", "probability_sold_yes", "predicted_share"]) == 0


def test_it_is_kept_by_a_saved_model_and_a_warm_start(model, tmp_path):
    model.save(path := tmp_path / "model.nudge")
    assert n_violations(nudgenet.load(path)) == 0
    reversed_rows = contrary(seed=3).with_columns(pl.col("size") * 2, -pl.col("y"))
    further = nudgenet.train(reversed_rows, start_from=path, learning_rate=0.02, effort="fast")
    assert n_violations(further) == 0
    with pytest.raises(NudgeError, match="monotone differs"):
        nudgenet.train(reversed_rows, start_from=path, monotone={"twin": "increasing"})


def test_it_holds_for_a_streamed_file_and_the_command(run, small_memory, tmp_path):
    contrary(4000).write_csv(table := tmp_path / "table.csv")
    flags = [f"--monotone={name}={direction}" for name, direction in MONOTONE.items()]
    run("train", table, "--target=y", "--effort=fast", *flags, "-o", path := tmp_path / "m.nudge")
    assert n_violations(nudgenet.load(path)) == 0


def test_an_estimator_takes_it():
    table = contrary().drop("date")
    estimator = NudgeClassifier(**QUICK).fit(table.drop("y"), table["y"] > 0)
    assert n_violations(estimator.model_, ["probability_y_True"]) == 0


def test_a_true_monotone_effect_is_learned_with_its_bends_and_carried_on():
    rng = np.random.default_rng(0)

    def truth(a, b, c):
        return np.tanh(3 * a) * (1.5 + np.sin(2 * b)) - 2 * c

    a, b, c = rng.uniform(-2, 2, (3, 3000))
    table = {"a": a, "b": b, "c": c, "y": truth(a, b, c) + rng.normal(0, 0.05, 3000)}
    monotone = {"a": "increasing", "c": "decreasing"}
    model = nudgenet.train(table, "y", monotone=monotone, effort="fast", epochs=40)
    assert model.summary.validation["y"].scores["rmse"] < 0.12
    beyond = model.predict({"a": [1, 1], "b": [0, 0], "c": [-5, 5]})["predicted_y"]
    assert beyond.to_list() == pytest.approx(truth(1, 0, np.array([-5, 5])), abs=0.7)


def test_explanations_and_the_trace_agree_with_it(model):
    table = contrary()
    low, high = nudgenet.explain(model, table.sort("size")[[0, -1]])["y"].contributions["size"]
    assert low < 0 < high
    trace = nudgenet.trace(model, table, row=1, learning_rate=0.01)
    first, size = trace.layers[0], [each.name for each in trace.inputs].index("size, scaled")
    rising, falling, blind = (first.new_weights[unit::3, size] for unit in range(3))
    assert rising.min() >= 0 >= falling.max()
    assert not blind.any()
    assert "smelu" in str(trace)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": "increasing"}, "must name each column"),
        ({"monotone": {"size": 1}}, "'increasing' or 'decreasing', not 1"),
        ({"monotone": {"sise": "increasing"}}, "Did you mean 'size'"),
        ({"monotone": {"y": "increasing"}}, "it is a target"),
        ({"monotone": {"town": "increasing"}}, "'town' cannot be increasing: it holds text"),
        ({"monotone": {"date": "increasing"}}, "'date' cannot be increasing: it holds dates"),
        ({"ignore": "size"}, "it is ignored"),
        ({"kinds": {"rooms": "category"}}, "its kind is 'category'"),
        ({"activation": "silu"}, "Set activation to 'smelu'"),
        ({"target": "town"}, "3 classes of 'town' have no order"),
        ({"exposure": "rooms"}, "already proportional"),
    ],
)
def test_what_cannot_be_monotone_is_refused(options, message):
    with pytest.raises(NudgeError, match=message):
        nudgenet.train(contrary(100), **{"target": "y", **QUICK, **options})
