"""The model file, and a model in other threads and processes."""

import hashlib
import json
import multiprocessing
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
import safetensors
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

import nudgenet
from nudgenet import NudgeError
from nudgenet.examples.tables import FILM_TARGETS, films

seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def table():
    return films(300).with_columns(
        released=pl.Series(date(2020, 1, 1) + timedelta(3 * index) for index in range(300)),
        tags=pl.Series(f"t{index % 3}|u{index % 4}" for index in range(300)),
    )


@pytest.fixture(scope="module")
def model(table):
    return nudgenet.train(table, target=FILM_TARGETS, members=2, hidden=[16])


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "films.nudge"
    model.save(path)
    return path


def rewritten(path, change):
    """A copy whose checksum is right, after `change(schema, tensors)`."""
    with safetensors.safe_open(path, "numpy") as file:
        envelope = json.loads(file.metadata()["nudgenet"])
    schema, tensors = envelope["schema"], safetensors.numpy.load_file(path)
    change(schema, tensors)
    digest = hashlib.sha256(json.dumps(schema).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.name} {list(tensor.shape)}".encode())
        digest.update(tensor.tobytes())
    copy = path.with_name("rewritten.nudge")
    envelope["checksum"] = digest.hexdigest()
    copy.write_bytes(safetensors.numpy.save(tensors, {"nudgenet": json.dumps(envelope)}))
    return copy


def test_loaded_and_unpickled_models_are_the_same_model(model, saved, table):
    expected = model.predict(table, interval=0.8)
    untouched = nudgenet.load(rewritten(saved, lambda schema, tensors: None))
    for copy in (nudgenet.load(saved), untouched, pickle.loads(pickle.dumps(model))):
        assert copy.predict(table, interval=0.8).equals(expected)
        assert copy.summary == model.summary


def test_a_model_always_saves_to_the_same_bytes(model, saved, tmp_path):
    for _ in range(5):
        model.save(tmp_path / "again.nudge")
        assert (tmp_path / "again.nudge").read_bytes() == saved.read_bytes()


def test_the_file_holds_nothing_seen_only_once_or_left_out(base_table, tmp_path):
    table = base_table.with_columns(
        city=pl.Series(["Lonelyville", *["Oslo"] * 599]),
        notes=pl.Series(["secretword secretword|fine", *["fine|good"] * 599]),
        name=pl.Series(f"Person{index}" for index in range(600)),
        doctor=pl.Series(["Ignored", "Other"] * 300),
    )
    path = tmp_path / "private.nudge"
    nudgenet.train(table, target="y", ignore="doctor", effort="fast").save(path)
    stored = path.read_bytes()
    assert b"Oslo" in stored
    assert b"good" in stored
    assert not any(word in stored for word in (b"Lonely", b"secretword", b"Person", b"Ignored"))


@seeded
@given(st.floats(0, 1), st.integers(0, 3) | st.none(), st.binary(max_size=3))
def test_an_altered_file_predicts_the_same_or_is_refused(
    model, saved, table, place, n_removed, inserted
):
    whole = saved.read_bytes()
    start = int(place**3 * len(whole))  # Mostly in the header.
    rest = b"" if n_removed is None else whole[start + n_removed :]
    path = saved.with_name("altered.nudge")
    path.write_bytes(whole[:start] + inserted + rest)
    try:
        loaded = nudgenet.load(path)
    except NudgeError:
        return
    assert loaded.predict(table).equals(model.predict(table))


def column(schema, kind):
    return next(each for each in schema["encoder"]["columns"] if each["kind"] == kind)


@pytest.mark.parametrize(
    "change",
    [
        lambda schema, _: schema["members"].clear(),
        lambda schema, _: schema.update(members=schema["members"] * 200),
        lambda schema, _: schema["members"][0].update(share=5),
        lambda schema, _: schema["members"][0].update(activations=["gelu", "identity"]),
        lambda schema, _: schema["members"][0].update(activations=[]),
        lambda schema, _: schema["members"][0]["curves"].__setitem__(0, [1e308, 1e308]),
        lambda schema, _: schema["members"][0]["curves"].__setitem__(0, [-5, 0]),
        lambda schema, _: schema["members"][0]["curves"].pop(),
        lambda schema, _: schema["targets"].clear(),
        lambda schema, _: schema["targets"][0].update(classes=["one"], shares=[1]),
        lambda schema, _: schema["targets"][1].update(loss="softmax"),
        lambda schema, _: schema["targets"][1].update(error_ratios=[]),
        lambda schema, _: schema["encoder"]["filler"]["directions"].pop(),
        lambda schema, _: column(schema, "text").update(most_terms=10**12),
        lambda schema, _: column(schema, "category")["values"].append("one more"),
        lambda schema, _: column(schema, "date").update(cycles=[]),
        lambda schema, _: column(schema, "number")["scales"][0].__setitem__(1, 0),
        lambda _, tensors: tensors.pop("member1.layer0.bias"),
        lambda _, tensors: tensors["member0.layer0.bias"].fill(np.nan),
        lambda _, tensors: tensors.update({"member0.layer0.bias": np.zeros((10**12, 0), "f4")}),
    ],
)
def test_a_file_that_contradicts_itself_is_refused(saved, change):
    with pytest.raises(NudgeError, match=r"damaged.*\((?!its checksum)"):
        nudgenet.load(rewritten(saved, change))


def test_other_files_are_refused_in_plain_words(model, tmp_path):
    path = tmp_path / "other.nudge"
    with pytest.raises(NudgeError, match=r"Cannot read .*other\.nudge: No such file"):
        nudgenet.load(path)
    path.write_bytes(pickle.dumps(model))
    with pytest.raises(NudgeError, match="not a nudgenet model"):
        nudgenet.load(path)
    path.write_bytes(safetensors.numpy.save({}, {"nudgenet": '{"format": 99}'}))
    with pytest.raises(NudgeError, match=r"format 99.*Upgrade"):
        nudgenet.load(path)


def test_a_full_disk_keeps_the_old_file(model, tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "old.nudge"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(NudgeError, match="No space left"):
        model.save(path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_a_model_with_a_nan_is_not_saved(saved, tmp_path):
    broken = nudgenet.load(saved)
    broken.members[0].layers[0].bias[0] = np.nan
    with pytest.raises(NudgeError, match="not a finite number"):
        broken.save(tmp_path / "broken.nudge")


def test_threads_predict_what_one_thread_does(model, saved, table):
    parts = [table[start:] for start in range(0, 300, 10)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(nudgenet.load(saved).predict, parts))
    assert all(own.equals(model.predict(part)) for own, part in zip(together, parts, strict=True))


def box_office(path, table):
    return list(nudgenet.load(path).predict(table)["predicted_box_office"])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_loads_and_predicts(saved, table):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for rows in (table.row(0, named=True), table.to_dicts(), table.to_pandas()):
            assert pool.apply_async(box_office, (saved, rows)).get(30) == box_office(saved, rows)


@pytest.fixture(scope="module")
def with_grids(patchwork_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("grids") / "model.nudge"
    patchwork_model.save(path)
    return path


def test_grids_and_pairs_are_saved(patchwork, patchwork_model, with_grids):
    loaded, rows = nudgenet.load(with_grids), patchwork(200, 1)
    assert loaded.predict(rows).equals(patchwork_model.predict(rows))
    assert loaded.pairs == patchwork_model.pairs


@pytest.mark.parametrize(("field", "value"), [(0, 99), (0, -1), (4, 1e9), (4, 2.5), (4, -1)])
def test_a_grid_that_would_be_read_out_of_bounds_is_refused(with_grids, field, value):
    def change(schema, _):
        [down, _], *_ = next(each["grids"] for each in schema["members"] if "grids" in each)
        down[field] = value

    with pytest.raises(NudgeError, match=r"damaged.*\((?!its checksum)"):
        nudgenet.load(rewritten(with_grids, change))
