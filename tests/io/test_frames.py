"""Tables that are already in memory."""

import os
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import nudgenet
from nudgenet import NudgeError, NudgeWarning
from nudgenet.io.tables import open_table

COLUMNS = {
    "count": [1, None, 3],
    "size": [0.5, 1.5, None],
    "ok": [True, None, False],
    "city": [None, "Oslo", "Rome"],
    "day": [datetime(2024, 1, 31), None, datetime(2024, 2, 1, 12)],
}
FRAMES = {
    "dict of lists": lambda: COLUMNS,
    "list of dicts": lambda: pl.DataFrame(COLUMNS).to_dicts(),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "lazy": lambda: pl.LazyFrame(COLUMNS),
    "arrow": lambda: pa.table(COLUMNS),
    "arrow batch": lambda: pa.record_batch(COLUMNS),
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "objects": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "nullable records": lambda: [dict(row) for _, row in FRAMES["nullable"]().iterrows()],
    "arrow-backed": lambda: pa.table(COLUMNS).to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("name", FRAMES)
def test_every_kind_of_frame_gives_the_same_table(name):
    assert nudgenet.read(FRAMES[name]()).to_dict(as_series=False) == COLUMNS


@pytest.mark.parametrize(
    "wrap",
    [
        dict,
        pd.DataFrame,
        pa.table,
        lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    ],
)
def test_rarer_types(wrap):
    noon = datetime(2024, 1, 31, 12, tzinfo=timezone(timedelta(hours=2)))
    columns = {
        "zoned": [noon, noon, None],
        "day": [date(2024, 1, 31)] * 2 + [None],
        "wait": [timedelta(minutes=1)] * 2 + [None],
        "money": [Decimal("1.50")] * 2 + [None],
        "tags": [["x", "y"]] * 2 + [None],
        "nothing": [None] * 3,
    }
    row = (datetime(2024, 1, 31, 12), datetime(2024, 1, 31), 60, 1.5, "x|y", None)
    assert nudgenet.read(wrap(columns)).rows() == [row, row, (None,) * 6]


@pytest.mark.parametrize(
    "wrap", [pl.DataFrame, pa.table, lambda columns: pd.DataFrame(columns, dtype="Int64")]
)
def test_long_integers_stay_exact_beside_a_gap(wrap):
    ids = [10**18 + 1, 10**18 + 2, None]
    assert nudgenet.read(wrap({"id": ids}))["id"].cast(pl.Int64).to_list() == ids


def test_arrays():
    mixed = np.array([[1, "x", "$2"], [None, "y", 3.5]], object)
    assert nudgenet.read(mixed).rows() == [(1, "x", 2), (None, "y", 3.5)]
    assert nudgenet.read(np.ma.masked_equal([[1, 2]], 2)).rows() == [(1, None)]
    with pytest.raises(NudgeError, match=r"not a ndarray of shape \(3,\)"):
        nudgenet.read(np.zeros(3))


def test_a_categorical_column_stays_one():
    frame = pd.DataFrame({"grade": pd.Categorical(["1", "2", None])})
    assert nudgenet.read(frame)["grade"].to_list() == ["1", "2", None]


def test_a_repeated_name_loses_no_column():
    for frame in (pd.DataFrame([[1, 2]], columns=["a", "a"]), pa.table([[1], [2]], ["a", "a"])):
        with pytest.warns(NudgeWarning, match="now 'a_2'"):
            assert nudgenet.read(frame).to_dicts() == [{"a": 1, "a_2": 2}]


@pytest.mark.parametrize("wrap", [dict, pd.DataFrame, pl.DataFrame])
def test_earlier_predictions_are_kept(wrap):
    with pytest.warns(NudgeWarning, match="'predicted_y' as 'input_predicted_y'"):
        joined = open_table(wrap({"predicted_y": [1]})).with_columns({"predicted_y": np.array([2])})
    assert nudgenet.read(joined).to_dicts() == [{"input_predicted_y": 1, "predicted_y": 2}]


def test_pandas_needs_no_pyarrow(python):
    code = """
import sys
sys.modules["pyarrow"] = None
import nudgenet, pandas
frame = pandas.DataFrame({"a": ["x", None], "b": ["$1", "$2"], "c": [1, None]}).convert_dtypes()
print(nudgenet.read(frame).rows())
"""
    assert python("-c", code).out.strip() == "[('x', 1, 1.0), (None, 2, None)]"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows cannot fork.")
def test_a_forked_worker_predicts_from_memory_and_refuses_files(python, save):
    rows = [f"{n},{'ab'[n % 2]},2024-01-{n % 28 + 1:02},{'xy'[n > 300]}\n" for n in range(600)]
    path = save("size,kind,day,y\n" + "".join(rows))
    code = f"""
import multiprocessing, nudgenet, pandas
path = {str(path)!r}
model = nudgenet.train(path, target="y", effort="fast", epochs=1)
frame = pandas.read_csv(path)
def work(table):
    try:
        return model.predict(table)["probability_y_x"][0]
    except nudgenet.NudgeError as error:
        return str(error)
tables = [frame, frame.to_dict("records"), frame.to_dict("records")[0], path]
with multiprocessing.get_context("fork").Pool(1) as pool:
    *answers, refusal = pool.map_async(work, tables).get(30)
assert answers == [work(path)] * 3 and "spawn" in refusal
"""
    python("-c", code)


def test_a_value_that_first_appears_late_is_kept():
    frame = pl.DataFrame({"kind": ["a", None, "b"] * 2000 + ["late"]})
    assert nudgenet.read(frame).equals(frame)


def test_a_row_of_a_pandas_frame_is_a_table_and_a_column_is_not():
    frame = pd.DataFrame(
        {"size": [1.5, 2.5], "city": ["Oslo", "Rome"], "day": pd.Timestamp("2024")}
    )
    assert nudgenet.read(frame.iloc[1]).equals(nudgenet.read(frame)[1])
    with pytest.raises(NudgeError, match="not a Series"):
        nudgenet.read(frame["size"])


def test_a_dict_of_polars_series_is_a_table(base_table):
    assert nudgenet.read(base_table.to_dict()).equals(base_table)
