"""How a default fit's time depends on threads and rows, and how much of it is preparation."""

import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

import nudgenet
from benchmarks.scorecard import print_table
from benchmarks.tables import scorecard_splits
from nudgenet.data.preparation import prepare
from nudgenet.io.tables import open_table
from nudgenet.settings import Settings

TABLES = ["phoneme", "satimage", "melbourne_housing", "king_county", "adult"]


def seconds(run: Callable[[], object]) -> float:
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def synthetic(n_rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n_rows, 20))
    y = x[:, 0] * x[:, 1] + np.sin(3 * x[:, 2]) + np.abs(x[:, 3]) + rng.normal(0, 0.3, n_rows)
    return pl.DataFrame(x).with_columns(y=y)


def main() -> None:
    warnings.simplefilter("ignore", nudgenet.NudgeWarning)
    nudgenet.train(synthetic(1000), "y", effort="fast")
    rows = []
    for split in scorecard_splits(TABLES):
        kinds = {split.target: "number" if split.is_number else "class"}
        options = {"target": split.target, "kinds": kinds}
        one, two = (
            seconds(partial(nudgenet.train, split.train, threads=n, **options)) for n in (1, 2)
        )
        preparing = seconds(partial(prepare, open_table(split.train), Settings(**options)))
        cells = f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}", f"{preparing / two:.1%}"
        rows.append([split.table, *cells])
    print_table(["Table", "1 thread, s", "2 threads, s", "Speed-up", "Preparation"], rows)

    rows = []
    for n_rows in (50_000, 500_000):
        taken = seconds(partial(nudgenet.train, synthetic(n_rows), "y"))
        rows.append([f"{n_rows:,}", f"{taken:.1f}", f"{taken / n_rows * 1e6:.0f}"])
    print_table(["Synthetic rows, 20 columns", "Seconds", "Microseconds a row"], rows)


if __name__ == "__main__":
    main()
