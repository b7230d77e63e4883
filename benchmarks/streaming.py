"""Training on a synthetic file in parts, beside training in memory: peak memory and speed.

python -m benchmarks.streaming [--rows 20000000] [--in-memory-rows 2000000] [--format csv]
"""

import argparse
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import psutil

import nudgenet
from nudgenet.io.parts import is_large
from nudgenet.io.tables import open_table
from nudgenet.io.writing import write_frames

_PIECE = 250_000  # Rows.
_NOISE = 0.5


def synthetic(n_rows: int, seed: int, days: tuple[float, float] = (0, 1)) -> pl.DataFrame:
    """30 columns: 25 numbers, 3 categories, the `day` by which the rows are sorted, and `y`."""
    rng = np.random.default_rng(seed)
    x, codes = rng.normal(size=(25, n_rows)).round(3), rng.integers(200, size=(3, n_rows))
    day, names = np.linspace(*days, n_rows), pl.Series([f"shop number {i}" for i in range(200)])
    y = x[0] * x[1] + np.sin(2 * x[2]) + x[3:9].sum(axis=0) / 3 + np.cos(codes[0]) + 4 * day
    return pl.DataFrame(
        {f"x{index}": each for index, each in enumerate(x)}
        | {f"c{index}": names[each] for index, each in enumerate(codes)}
        | {"day": (1000 * day).round(2), "y": (y + rng.normal(0, _NOISE, n_rows)).round(3)}
    )


def pieces(n_rows: int) -> Iterator[pl.DataFrame]:
    for start in range(0, n_rows, _PIECE):
        stop = min(start + _PIECE, n_rows)
        yield synthetic(stop - start, start + 1, (start / n_rows, stop / n_rows))


def with_peak(work: Callable[[], Any]) -> tuple[Any, float, int]:
    """Its result, its seconds, and the most memory that this process held."""
    process, is_done, peak = psutil.Process(), threading.Event(), 0

    def watch() -> None:
        nonlocal peak
        while not is_done.wait(0.01):
            peak = max(peak, process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    started, result = time.perf_counter(), work()
    is_done.set()
    return result, time.perf_counter() - started, peak


def train(path: Path, in_memory: bool, effort: str) -> str:
    nudgenet.train(synthetic(2000, 0), "y", effort="fast")  # So that the engine is loaded.
    reports: list[float] = []
    model, seconds, peak = with_peak(
        lambda: nudgenet.train(
            open_table(path) if in_memory else path,
            "y",
            effort=effort,
            progress=lambda _: reports.append(time.perf_counter()),
        )
    )
    model.save(path.with_suffix(".nudge"))
    n_rows, stepping = model.summary.n_rows, reports[-1] - reports[0]
    epochs = [len(each.training) for each in model.summary.history]
    rmse = model.evaluate(synthetic(100_000, 0))["y"]["rmse"]
    return (
        f"| {'in memory' if in_memory else 'in parts'} | {n_rows:,} "
        f"| {path.stat().st_size / 1e9:.2f} | {peak / 1e9:.2f} | {seconds - stepping:.1f} "
        f"| {n_rows / (seconds - stepping):,.0f} | {max(epochs)} | {stepping:.1f} "
        f"| {n_rows * sum(epochs) / stepping:,.0f} | {rmse:.4f} |"
    )


def use(path: Path, method: str) -> str:
    model = nudgenet.load(path.with_suffix(".nudge"))
    _, seconds, peak = with_peak(lambda: getattr(model, method)(path))
    return f"| {method} | {peak / 1e9:.2f} | {model.summary.n_rows / seconds:,.0f} |"


def afresh(work: Callable[..., str], *arguments: Any) -> None:
    """A new process has no freed memory to hide its growth in."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        print(fresh.submit(work, *arguments).result(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--in-memory-rows", type=int, default=2_000_000)
    parser.add_argument("--format", choices=("csv", "parquet"), default="csv")
    parser.add_argument("--effort", default="balanced")
    parser.add_argument("--train-only", action="store_true")
    options = parser.parse_args()
    print(
        "| training | rows | file, GB | peak memory, GB | reading, s | rows read a second | epochs "
        f"| stepping, s | rows stepped a second | RMSE (noise {_NOISE}) |\n" + "|---" * 10 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"table.{options.format}")
        if n_rows := min(options.rows, options.in_memory_rows):
            write_frames(pieces(n_rows), path)
            afresh(train, path, True, options.effort)
        if n_rows != options.rows:
            write_frames(pieces(options.rows), path)
        if not is_large(path):
            raise SystemExit("A file this small is not read in parts. Ask for more rows.")
        afresh(train, path, False, options.effort)
        if not options.train_only:
            print("\n| in parts | peak memory, GB | rows a second |\n|---|---|---|")
            for method in ("predict", "evaluate"):
                afresh(use, path, method)


if __name__ == "__main__":
    main()
