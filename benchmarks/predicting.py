"""What preparing a table and predicting cost, beside the bare forward pass, on synthetic tables."""

import timeit
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

import nudgenet
from nudgenet.data.preparation import prepare
from nudgenet.io.tables import open_table
from nudgenet.settings import Settings

SIZES = ((10_000, 5), (10_000, 20), (300_000, 20), (2_000, 2_000))


def synthetic(n_rows: int, n_columns: int) -> pl.DataFrame:
    """Every fifth column is a category."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(n_columns, n_rows))
    names = pl.Series([f"value {index}" for index in range(12)])
    columns = {
        f"x{index}": names[rng.integers(12, size=n_rows)] if index % 5 == 4 else values
        for index, values in enumerate(numbers)
    }
    return pl.DataFrame({**columns, "y": numbers[:3].sum(axis=0)})


def seconds(work: Callable[[], object]) -> float:
    """The best of as many runs as fit in about half a second."""
    once = timeit.timeit(work, number=1)
    return min([once, *timeit.repeat(work, number=1, repeat=min(int(0.5 / once), 2000))])


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> None:
    warnings.simplefilter("ignore", nudgenet.NudgeWarning)
    print(
        "| rows x columns | prepare, ms | predict, ms | forward pass, ms | ratio "
        "| NumPy's peak, MB | one dict, microseconds |\n|---|---|---|---|---|---|---|"
    )
    for n_rows, n_columns in SIZES:
        frame = synthetic(n_rows, n_columns)
        model = nudgenet.train(frame.head(10_000), target="y", epochs=1)
        table, predict = open_table(frame), partial(model.predict, frame)
        preparing = seconds(partial(prepare, table, Settings(target="y")))
        whole, bare = seconds(predict), seconds(partial(model.outputs, model.encoder.encode(table)))
        one_row = seconds(partial(model.predict, frame.row(0, named=True)))
        print(
            f"| {n_rows:,} x {n_columns:,} | {preparing * 1e3:,.1f} | {whole * 1e3:,.1f} "
            f"| {bare * 1e3:,.1f} | {whole / bare:.2f} | {peak_bytes(predict) / 1e6:,.0f} "
            f"| {one_row * 1e6:,.0f} |"
        )


if __name__ == "__main__":
    main()
