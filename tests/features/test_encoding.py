"""However a row reaches the encoder, and whoever encodes it, the result is the same."""

import os
import warnings

import numpy as np
import polars as pl
import pytest

import nudgenet


def synthetic(n_rows):
    rng = np.random.default_rng(0)
    days = np.datetime64("2020-01-01") + rng.integers(1500, size=n_rows)
    frame = pl.DataFrame(
        {f"x{index}": rng.normal(size=n_rows) for index in range(20)}
        | {"kind": rng.choice(["a", "b"], n_rows), "day": days, "y": rng.normal(size=n_rows)}
    )
    return frame.with_columns(
        pl.when(pl.col("x2") < 2).then("x0"),
        pl.when(pl.col("x3") < 1).then(pl.col("x1", "kind")),
        pl.col("day").dt.to_string("%d/%m/%Y"),
    ).with_columns(y=pl.col("y") + 9 * pl.col("x4") + 9 * pl.col("x5"))


def test_threads_change_nothing():
    frame = synthetic(40_000)
    alone, shared = (
        nudgenet.train(frame, target="y", effort="fast", epochs=1, threads=count).predict(frame)
        for count in (1, 3)
    )
    assert alone.equals(shared)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows cannot fork.")
def test_a_forked_child_encodes_on_threads_too(python):
    code = """
import multiprocessing, numpy, nudgenet
rows = numpy.random.default_rng(0).normal(size=(30_000, 20))
rows[:, 0] += rows[:, 1]
def work():
    return nudgenet.train(rows, target="x0", effort="fast", epochs=1, threads=2).predict(rows)[0, 0]
expected = work()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(work).get(30) == expected
"""
    python("-c", code)


def test_one_dict_gives_a_frames_answer_and_warning():
    frame = synthetic(400)
    model = nudgenet.train(frame, target="y", effort="fast", epochs=20)
    first = frame.drop_nulls().row(0, named=True)
    changes = [{"day": day} for day in ("2024-06-30T18:00", "2099-01-01", "12/25/2021", None)]
    changes += [{"kind": " a "}, {"kind": float("nan")}, {"x1": float("nan")}, {"x9": None}]
    for row in [*frame.head(40).to_dicts(), *(first | change for change in changes)]:
        answers, n_warnings = [], []
        for table in (row, [row, row], [row] * 65):
            with warnings.catch_warnings(record=True, action="always") as caught:
                answers.append(model.predict(table)[0, 0])
            n_warnings.append(len(caught))
        assert answers[0] == answers[1] == answers[2]
        assert n_warnings[0] == n_warnings[1]
        assert n_warnings[0] == n_warnings[2] or any(v is None or v != v for v in row.values())
