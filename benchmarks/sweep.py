"""Seconds for each feature through each interface, on synthetic tables of awkward shapes."""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import nudgenet
from benchmarks.scorecard import print_table

# Rows, columns, and classes (none for a number).
SHAPES = [(100, 5, 0), (1_000_000, 5, 2), (2_000, 2_000, 0), (20_000, 20, 500)]


def synthetic(n_rows: int, n_columns: int, n_classes: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n_rows, n_columns)).round(4)
    y = x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(0, 0.3, n_rows)
    if n_classes:
        y = (x[:, :5] @ rng.standard_normal((5, n_classes))).argmax(axis=1)
    return pl.DataFrame(x).with_columns(y=np.char.add("c", y.astype(str)) if n_classes else y)


def features(table: pl.DataFrame, folder: Path) -> dict[str, Callable[[], object]]:
    """In order: later ones use the model that the first trains."""
    csv, saved, held = folder / "table.csv", folder / "table.nudge", {}
    table.write_csv(csv)
    x, y, one = table.drop("y").to_numpy(), table["y"].to_numpy(), table.head(1)
    is_class = table["y"].dtype == pl.String
    estimator = (nudgenet.NudgeClassifier if is_class else nudgenet.NudgeRegressor)(effort="fast")
    by = f"y={y[0]}" if is_class else "y"

    def command(*words: object) -> Callable[[], object]:
        line = [sys.executable, "-m", "nudgenet", *map(str, words)]
        return lambda: subprocess.run(line, check=True, capture_output=True)

    return {
        "`train`": lambda: held.update(model=nudgenet.train(table, "y")),
        "`train`, fast": lambda: nudgenet.train(table, "y", effort="fast"),
        "`predict`": lambda: held["model"].predict(table),
        "`evaluate`": lambda: held["model"].evaluate(table),
        "`rank`": lambda: held["model"].rank(table, by=by, top=10),
        "`save`, `load`": lambda: (held["model"].save(saved), nudgenet.load(saved)),
        "`explain`, one row": lambda: nudgenet.explain(held["model"], one),
        "`trace`": lambda: nudgenet.trace(held["model"], one),
        "`importance`": lambda: nudgenet.importance(held["model"], table),
        "`effects`": lambda: nudgenet.effects(held["model"]),
        "`hidden_units`": lambda: nudgenet.hidden_units(held["model"], table),
        "`report`": lambda: nudgenet.report(held["model"], table, folder / "report.html"),
        "`export`": lambda: nudgenet.export(held["model"], folder / "table.onnx"),
        "Estimator `fit`, fast": lambda: estimator.fit(x, y),
        "Estimator `predict`": lambda: estimator.predict(x),
        "`nudgenet inspect`": command("inspect", csv),
        "`nudgenet train`, fast": command(
            "train", csv, "--target", "y", "--effort", "fast", "-o", folder / "fast.nudge"
        ),
        "`nudgenet predict`": command("predict", saved, csv, "-o", folder / "out.csv"),
    }


def timed(run: Callable[[], object]) -> str:
    started = time.perf_counter()
    try:
        run()
    except nudgenet.NudgeError:
        return "refused"
    return f"{time.perf_counter() - started:.2f}"


def main() -> None:
    warnings.simplefilter("ignore", nudgenet.NudgeWarning)
    shapes = [SHAPES[int(index)] for index in sys.argv[1:]] or SHAPES
    columns = []
    for shape in [SHAPES[0], *shapes]:  # The first pass pays for the imports.
        with tempfile.TemporaryDirectory() as folder:
            own = features(synthetic(*shape), Path(folder))
            columns.append([timed(run) for run in own.values()])
    headers = [f"{n:,} x {m:,}" + (f", {k} classes" if k else "") for n, m, k in shapes]
    print_table(["Seconds", *headers], [list(row) for row in zip(own, *columns[1:], strict=True)])


if __name__ == "__main__":
    main()
