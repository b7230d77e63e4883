"""What reading and encoding a CSV costs beside `polars.read_csv`, on synthetic tables."""

import sys
import tempfile
import threading
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
import psutil

import nudgenet
from nudgenet.features.inference import fit_encoder
from nudgenet.io.tables import open_table

SIZES = (100_000, 300_000, 1_000_000)


def synthetic(n_rows: int) -> pl.DataFrame:
    """Six measurements, two counts, two categories and a date."""
    rng = np.random.default_rng(0)
    names = pl.Series([f"value {index}" for index in range(12)])
    return pl.DataFrame(
        {f"x{index}": rng.normal(size=n_rows).round(5) for index in range(6)}
        | {f"n{index}": rng.integers(5000, size=n_rows) for index in range(2)}
        | {f"c{index}": names[rng.integers(12, size=n_rows)] for index in range(2)}
        | {"day": np.datetime64("2020-01-01") + rng.integers(1500, size=n_rows)}
    )


def seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=3))


def extra_memory(work: Callable[[], object]) -> int:
    """The most that this process grows by."""
    process, worker = psutil.Process(), threading.Thread(target=work)
    before = peak = process.memory_info().rss
    worker.start()
    while worker.is_alive():
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.002)
    return peak - before


def measure(path: Path) -> tuple[int, float, float, float, float]:
    first_rows = open_table(pl.read_csv(path, n_rows=10_000, infer_schema=False))
    names = first_rows.names
    fitted, _, _ = fit_encoder(first_rows, names, {}, slice(None))
    fitted.encode(first_rows)

    def encode() -> None:
        fitted.encode(open_table(path))

    def fit_and_encode() -> None:
        table = open_table(path)
        encoder, cells, _ = fit_encoder(table, names, {}, slice(None))
        encoder.encode_cells(cells, table.n_rows, threads=None)

    return (
        extra_memory(encode),
        seconds(lambda: pl.read_csv(path)),
        seconds(lambda: nudgenet.read(path)),
        seconds(encode),
        seconds(fit_and_encode),
    )


def main(sizes: list[int]) -> None:
    print(
        "| rows | file, MB | polars.read_csv, ms | nudgenet.read, ms | read and encode, ms | ratio "
        "| also fitting the encoder, ms | memory, MB |\n" + "|---" * 8 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for n_rows in sizes:
            path = Path(folder, "table.csv")
            synthetic(n_rows).write_csv(path)
            # A new process has no freed memory to hide its growth in.
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                memory, peer, read, encode, fit = fresh.submit(measure, path).result()
            print(
                f"| {n_rows:,} | {path.stat().st_size / 1e6:.0f} | {peer * 1e3:.0f} "
                f"| {read * 1e3:.0f} | {encode * 1e3:.0f} | {encode / peer:.1f} "
                f"| {fit * 1e3:.0f} | {memory / 1e6:.0f} |"
            )


if __name__ == "__main__":
    main([int(argument) for argument in sys.argv[1:]] or list(SIZES))
