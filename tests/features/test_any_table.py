"""Any table trains, saves and predicts finite numbers. Only a faulty one may be refused."""

from contextlib import suppress
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nudgenet

CELLS = [
    st.floats(),
    st.floats(0, 1),
    st.sampled_from([0.0, 5e-324, 1e-300, 1.0, 1e99, -1e99]),
    st.integers(-2, 3),
    st.integers(-(2**63), 2**63 - 1),
    st.booleans(),
    st.text(max_size=6),
    st.sampled_from(["a", "A", " a", "a|b", "|", "", "1", "1.0", "2020-01-01", "one two three"]),
    st.datetimes(datetime(1, 1, 2), datetime(9999, 12, 30)),
    st.dates(),
]
NAMES = ["a", "id", "zip", "index", "*", "predicted_y"]


@st.composite
def jobs(draw):
    n_rows = draw(st.sampled_from([0, 1, 2, 3, 8, 30]))
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=3, unique=True))
    columns = {}
    for name in [*names, "y"]:
        cells = draw(st.sampled_from(CELLS))
        cells = st.none() | cells if draw(st.booleans()) else cells
        columns[name] = draw(st.lists(cells, min_size=n_rows, max_size=n_rows))
    name = st.sampled_from(names)
    kind = st.sampled_from(["number", "category", "date", "text"])
    options = st.one_of(
        st.sampled_from([{}, {"kinds": {"y": "class"}}]),
        st.fixed_dictionaries({"kinds": st.dictionaries(name, kind)}),
        st.dictionaries(st.sampled_from(["group", "time", "weight"]), name, max_size=2),
        st.sampled_from([{"loss": "huber"}, {"class_weight": "balanced"}, {"validation": 0.9}]),
    )
    return pl.DataFrame(columns), draw(options)


def check_training(table, path, **options):
    model = nudgenet.train(table, target="y", epochs=2, members=1, hidden=[4], **options)
    model.save(path)
    predicted = nudgenet.load(path).predict(table)
    assert predicted.equals(model.predict(table))
    assert len(predicted) == len(table)
    assert all(np.isfinite(each.to_numpy()).all() for each in predicted if each.dtype.is_float())


@pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")
def test_any_table_trains_or_is_refused(tmp_path):
    trained = []

    @settings(max_examples=200, derandomize=True, deadline=None, database=None)
    @given(jobs())
    def attempt(job):
        table, options = job
        with suppress(nudgenet.NudgeError):
            check_training(table, tmp_path / "any.nudge", **options)
            trained.append(job)

    attempt()
    assert len(trained) >= 10


@pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(NAMES), st.sampled_from(CELLS), st.data())
def test_no_other_column_stops_a_sound_table_from_training(tmp_path_factory, name, cells, data):
    values = data.draw(st.lists(st.none() | cells, min_size=12, max_size=12))
    x, y = np.random.default_rng(0).normal(size=(2, 12))
    table = pl.DataFrame({name: values, "x": x, "y": y})
    check_training(table, tmp_path_factory.getbasetemp() / "sound.nudge")
