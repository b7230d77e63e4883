"""The ONNX file, run by onnxruntime, against `predict`."""

import json
import re
import sys
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest

import nudgenet
from nudgenet.engine import ACTIVATIONS, Curve, Net

pytestmark = pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")

TAGS = ["Action", "Comedy", "Drama", "Sci-Fi", "War"]
WORDS = "the a quiet loud bright dark flat house near park road Straße with garden view".split()  # noqa: SIM905
TARGETS = ["price", "sold", "grade", "rooms", "share"]


def synthetic(n_rows, seed):
    rng = np.random.default_rng(seed)
    common = rng.normal(size=n_rows)
    numbers = {f"x{index}": common + rng.normal(size=n_rows) for index in range(11)}
    towns, days = rng.integers(4, size=n_rows), rng.uniform(0, 1500, n_rows)
    price = np.exp(common + towns / 3 + np.sin(days / 58) / 3) * 1e5
    return pl.DataFrame(
        numbers
        | {
            "gappy": np.where(rng.random(n_rows) < 0.2, np.nan, common**2),
            "flag": rng.integers(2, size=n_rows),
            "town": np.array(["North", "south", "Zürich", "東 京"])[towns],
            "zipcode": 98000 + towns,
            "garden": common > 0.3,
            "listed": np.datetime64("1968-01-01", "ms") + (days * 86_400).astype("m8[s]"),
            "genres": ["|".join(rng.choice(TAGS, 2)) for _ in towns],
            "notes": [" ".join(rng.choice(WORDS, 6)) for _ in towns],
            "price": price,
            "sold": price > 2e5,
            "grade": np.array(["low", "mid", "très haut"])[np.digitize(price, [1e5, 3e5])],
            "rooms": np.digitize(common, [-1, 0, 1]),
            "share": 1 / (1 + np.exp(common)),
        }
    )


def with_gaps(frame, seed=0):
    """From none in the first row to nothing else in the last."""
    rng, shares = np.random.default_rng(seed), np.linspace(0, 1, len(frame))
    return frame.select(
        pl.when(pl.Series(rng.random(len(frame)) > shares)).then(name) for name in frame.columns
    )


def as_fed(series, note):
    """Follows the export's own message."""
    if "2-D" in note:
        pattern = r"[^|]+" if "tags" in note else r"\w+"
        rows = [re.findall(pattern, (text or "").casefold()) for text in series]
        return np.array([row + [""] * (max(map(len, rows)) - len(row)) for row in rows], object)
    if "strings" in note:
        return series.cast(pl.String).fill_null("").to_numpy()
    return (series.dt.epoch("ms") / 1000 if "1970" in note else series).cast(pl.Float64).to_numpy()


@pytest.fixture
def check(tmp_path):
    def check_against_predict(model, frame, **options):
        path = tmp_path / "model.onnx"
        feeds = nudgenet.export(model, path, **options)
        onnx.checker.check_model(path, full_check=True)
        session = onnxruntime.InferenceSession(path)
        assert [each.name for each in session.get_inputs()] == list(feeds)
        pairs = zip(model.encoder.columns, feeds.items(), strict=True)
        fed = {name: as_fed(frame[column.name], note) for column, (name, note) in pairs}
        expected = model.predict(frame, **options)
        assert [each.name for each in session.get_outputs()] == expected.columns
        for own, series in zip(session.run(None, fed), expected, strict=True):
            if series.dtype.is_float():
                deviation = 1e5 if "price" in series.name else 1
                np.testing.assert_allclose(own, series, rtol=0, atol=1e-4 * deviation)
            else:
                assert own.tolist() == series.to_list()
        return feeds

    return check_against_predict


@pytest.fixture(scope="module")
def model():
    kinds = {"rooms": "class", "share": "probability"}
    return nudgenet.train(synthetic(800, 0), target=TARGETS, kinds=kinds, members=2, epochs=8)


def test_every_kind_of_column_and_target_agrees(model, check):
    assert {each.kind for each in model.encoder.columns} == {"number", "category", "date", "text"}
    check(model, synthetic(200, 1), interval=0.8)


@pytest.mark.parametrize("rows", [slice(None), slice(-1, None)], ids=["some", "all"])
def test_gaps_agree(model, check, rows):
    check(model, with_gaps(synthetic(300, 1))[rows])


def test_what_training_never_saw_agrees(model, check):
    new = synthetic(6, 1).with_columns(
        town=pl.Series(["Nowhere", "NORTH", " South  ", "zürich ", "N/A", " "]),
        zipcode=pl.Series([1.0, 98001, 98002, None, 98003, 5]),
        garden=pl.Series(["yes", "No", "TRUE", "0", "maybe", None]),
        x0=pl.Series([1e300, -1e300, np.inf, -np.inf, 50, 0]),
        listed=pl.col("listed").dt.offset_by("70y"),
        notes=pl.Series([" ".join(WORDS * 2), "unheard of", "park park", "STRASSE", "", "!"]),
    )
    check(model, new)


def test_members_may_differ_in_shape_and_share(model, check):
    rng, shape = np.random.default_rng(0), model.members[0].shape
    nets = []
    for depth, activation in enumerate(ACTIVATIONS):
        own = replace(
            shape,
            widths=(7 + depth,) * depth + shape.widths[-1:],
            activations=(activation,) * depth + ("identity",),
            curves=(Curve(3.0 * depth, 0.4),) * model.encoder.scaler.n_curves * (depth % 2),
        )
        nets.append(Net(own))
        for weights, bias in nets[-1].layers:
            weights[:], bias[:] = rng.normal(0, 0.2, weights.shape), rng.normal(size=bias.shape)
    shares = rng.dirichlet(np.ones(len(nets)))
    mixed = nudgenet.Model(model.encoder, model.targets, nets, shares, model.summary)
    check(mixed, with_gaps(synthetic(100, 1)))


@pytest.mark.parametrize("name", ["x0", "flag", "town", "listed", "genres"])
def test_a_lone_column_agrees(check, name):
    lone = nudgenet.train(synthetic(200, 0)[name, "price"], target="price", effort="fast", epochs=3)
    check(lone, with_gaps(synthetic(50, 1)))


def test_declared_markers_are_gaps(check):
    frame = synthetic(300, 0)["x0", "x1", "town", "listed", "price"]
    missing = {"x0": -200, "town": "TBD", "listed": "1969-01-01"}
    marked = nudgenet.train(frame, target="price", missing=missing, effort="fast", epochs=3)
    check(marked, frame.with_columns(x0=-200, town=pl.lit("TBD"), listed=pl.datetime(1969, 1, 1)))


def test_awkward_names_are_kept_unless_onnx_forbids_them(check):
    names = ["_0", "__1", "a b/c:0", "面積", "", "predicted_price", "input_", "X", "x", "rows"]
    frame = synthetic(200, 0).rename({f"x{index}": name for index, name in enumerate(names)})
    frame = frame.drop(frame.columns[len(names) : frame.columns.index("price")], *TARGETS[1:])
    feeds = check(nudgenet.train(frame, target="price", effort="fast", epochs=3), frame)
    names[4:6] = "input_input_", "input_predicted_price"
    assert list(feeds) == names
    assert "'predicted_price'" in feeds["input_predicted_price"]


def test_the_command_says_what_to_feed(model, run, tmp_path):
    model.save(saved := tmp_path / "houses.nudge")
    message = " ".join(run("export", saved).err.split())
    assert "seconds since 1970-01-01 UTC, with NaN for a gap: 'listed'" in message
    feeds = json.loads(run("export", saved, "-o", tmp_path / "again.onnx", "--json").out)
    assert 'split at "|"' in feeds["genres"]
    assert (tmp_path / "houses.onnx").read_bytes() == (tmp_path / "again.onnx").read_bytes()
    assert "also an input" in run("export", saved, "-o", saved, code=2).err


def test_mistakes_are_explained(model, tmp_path, monkeypatch):
    path = tmp_path / "model.onnx"
    with pytest.raises(nudgenet.NudgeError, match="not a str"):
        nudgenet.export("houses.nudge", path)
    with pytest.raises(nudgenet.NudgeError, match="interval"):
        nudgenet.export(model, path, interval=90)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(nudgenet.NudgeError, match=r"\[onnx\]"):
        nudgenet.export(model, path)
    assert not path.exists()


def test_controls_hold_in_the_graph(check):
    frame = synthetic(400, 0).drop(*TARGETS[1:]).with_columns(pl.col("x0").exp())
    options = {"monotone": {"x1": "increasing", "gappy": "decreasing"}, "exposure": "x0"}
    model = nudgenet.train(frame, "price", loss="tweedie", effort="fast", **options)
    row = pl.int_range(pl.len())
    check(model, frame.with_columns(pl.col("x0") * (row % 3), pl.when(row % 2 == 0).then("x2")))


def test_grids_agree_on_and_off_their_points(patchwork, patchwork_model, check):
    rows = patchwork(300, 1).drop("y")
    beyond = rows.with_columns(pl.col("east") * 3 - 1, pl.col("town").replace("t3", "new"))
    check(patchwork_model, pl.concat([rows, with_gaps(beyond)]), interval=0.8)
