"""Any table either trains, saves and predicts finite numbers, or raises NudgeError."""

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


@pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")
@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(jobs())
def test_any_table_trains_or_is_refused(tmp_path_factory, job):
    table, options = job
    try:
        model = nudgenet.train(table, target="y", epochs=2, members=1, hidden=[4], **options)
    except nudgenet.NudgeError:
        return
    path = tmp_path_factory.getbasetemp() / "any.nudge"
    model.save(path)
    predicted = nudgenet.load(path).predict(table)
    assert predicted.equals(model.predict(table))
    assert len(predicted) == len(table)
    assert all(np.isfinite(each.to_numpy()).all() for each in predicted if each.dtype.is_float())
