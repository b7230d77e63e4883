"""Seconds for each feature through each interface, on synthetic inputs of awkward shapes."""

import argparse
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
from nudgenet.examples.histories import film_catalog, film_ratings

Features = dict[str, Callable[[], object]]  # In order: later ones use what earlier ones made.


def command(*words: object) -> Callable[[], object]:
    line = [sys.executable, "-m", "nudgenet", *map(str, words)]
    return lambda: subprocess.run(line, check=True, capture_output=True)


def synthetic(n_rows: int, n_columns: int, n_classes: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n_rows, n_columns)).round(4)
    y = x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(0, 0.3, n_rows)
    if n_classes:
        y = (x[:, :5] @ rng.standard_normal((5, n_classes))).argmax(axis=1)
    return pl.DataFrame(x).with_columns(y=np.char.add("c", y.astype(str)) if n_classes else y)


def shape_features(folder: Path, n_rows: int, n_columns: int, n_classes: int = 0) -> Features:
    table = synthetic(n_rows, n_columns, n_classes)
    csv, saved, held = folder / "table.csv", folder / "table.nudge", {}
    table.write_csv(csv)
    x, y, one = table.drop("y").to_numpy(), table["y"].to_numpy(), table.head(1)
    estimator = (nudgenet.NudgeClassifier if n_classes else nudgenet.NudgeRegressor)(effort="fast")
    by, pairs = f"y={y[0]}" if n_classes else "y", [table.columns[1:3]]
    return {
        "`train`": lambda: held.update(model=nudgenet.train(table, "y")),
        "`train`, fast": lambda: nudgenet.train(table, "y", effort="fast"),
        "`predict`": lambda: held["model"].predict(table),
        "`predict`, one row": lambda: held["model"].predict(one),
        "`evaluate`": lambda: held["model"].evaluate(table),
        "`rank`": lambda: held["model"].rank(table, by=by, top=10),
        "`drift`": lambda: nudgenet.drift(held["model"], table),
        "`save`, `load`": lambda: (held["model"].save(saved), nudgenet.load(saved)),
        "`explain`, one row": lambda: nudgenet.explain(held["model"], one),
        "`row_report`": lambda: nudgenet.row_report(held["model"], one, folder / "row.html"),
        "`trace`": lambda: nudgenet.trace(held["model"], one),
        "`importance`": lambda: nudgenet.importance(held["model"], table),
        "`effects`": lambda: nudgenet.effects(held["model"]),
        "`effects`, a pair": lambda: nudgenet.effects(
            held["model"], table, columns=[], pairs=pairs
        ),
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


def policies(n_rows: int) -> pl.DataFrame:
    """A column of every kind, and claims that depend on the place, the size and a word."""
    rng = np.random.default_rng(0)
    north, east, size = rng.uniform(0, 1, (3, n_rows))
    words, years = rng.zipf(1.3, (n_rows, 12)) % 5000, rng.uniform(0.1, 2, n_rows)
    rate = np.exp(size + (north > 0.5) * (east > 0.5) + (words == 7).any(axis=1) / 2 - 1)
    return pl.DataFrame(
        {
            "lat": 47 + north,
            "long": east - 122,
            "size": size,
            "years": years,
            "sold": np.datetime64("2020-01-01") + rng.integers(0, 1500, n_rows),
            "agent": np.char.add("a", rng.integers(0, n_rows // 100, n_rows).astype(str)),
            "note": [" ".join(f"w{word}" for word in own) for own in words.tolist()],
            "claims": rng.poisson(rate * years),
        }
    )


def control_features(folder: Path, n_rows: int) -> Features:
    table, held = policies(n_rows), {}
    one, classes = table.head(1), table.with_columns(claims=pl.col("claims") > 1)
    past, recent = table.head(n_rows * 4 // 5), table.tail(n_rows // 5)

    def fast(rows: pl.DataFrame = table, **options: object) -> Callable[[], object]:
        return lambda: nudgenet.train(rows, "claims", effort="fast", **options)

    return {
        "`train`": lambda: held.update(model=nudgenet.train(table, "claims")),
        "`train`, fast": fast(),
        "Fast, `monotone`": fast(monotone={"size": "increasing"}),
        "Fast, `exposure`": fast(loss="poisson", exposure="years"),
        "Fast, Tweedie": fast(loss="tweedie"),
        "Fast, `quantile`": fast(loss="quantile", quantile=0.9),
        "Fast, `costs`": fast(classes, costs={True: 20, False: 1}),
        "Fast, `time`": fast(time="sold"),
        "Fast, a `validation` table": fast(past, validation=recent),
        "`start_from`": lambda: nudgenet.train(recent, "claims", start_from=held["model"]),
        "`predict`, with intervals": lambda: held["model"].predict(table, interval=0.9),
        "`evaluate`, with intervals": lambda: held["model"].evaluate(table, interval=0.9),
        "`drift`": lambda: nudgenet.drift(held["model"], table),
        "`explain`, one row": lambda: nudgenet.explain(held["model"], one),
        "`explain`, 20 rows": lambda: nudgenet.explain(held["model"], table.head(20)),
        "`row_report`": lambda: nudgenet.row_report(held["model"], one, folder / "row.html"),
        "`effects`, with a map": lambda: nudgenet.effects(held["model"], table),
        "`report`": lambda: nudgenet.report(held["model"], table, folder / "report.html"),
        "`export`": lambda: nudgenet.export(held["model"], folder / "policies.onnx"),
    }


def search_features(folder: Path, n_rows: int) -> Features:
    table = synthetic(n_rows, 10, 0)
    return {
        "`compare_losses`": lambda: nudgenet.compare_losses(table, "y"),
        "`tune`, given 3 s": lambda: nudgenet.tune(table, "y", time_limit=3),
    }


def recommender_features(folder: Path, n_users: int, n_items: int) -> Features:
    history, items, held = film_ratings(n_users, n_items), film_catalog(n_items), {}
    csv, saved, mine = folder / "history.csv", folder / "films.nudge", history.filter(userId=1)
    history.write_csv(csv)
    roles = {"user": "userId", "item": "movieId", "rating": "rating", "time": "timestamp"}
    return {
        "`train_recommender`": lambda: held.update(
            model=nudgenet.train_recommender(history, items=items, **roles)
        ),
        "The same, fast": lambda: nudgenet.train_recommender(history, effort="fast", **roles),
        "`recommend`, every user": lambda: held["model"].recommend(history),
        "The same, with `why`": lambda: held["model"].recommend(history, why=True),
        "`recommend`, one user": lambda: held["model"].recommend(mine),
        "The same, with `items`": lambda: held["model"].recommend(mine, items=items),
        "`similar`": lambda: held["model"].similar(1),
        "`evaluate`": lambda: held["model"].evaluate(history[::2], history[1::2]),
        "`hidden_units`": lambda: nudgenet.hidden_units(held["model"]),
        "`trace`": lambda: nudgenet.trace(held["model"], mine, 1),
        "`save`, `load`": lambda: (held["model"].save(saved), nudgenet.load(saved)),
        "`export`": lambda: nudgenet.export(held["model"], folder / "films.onnx"),
        "`nudgenet recommend`": command("recommend", saved, csv, "-o", folder / "out.csv"),
    }


# For each part: what its sizes count, its features, and those sizes, the smallest first.
PARTS: dict[str, tuple[str, Callable[..., Features], list[tuple[int, ...]]]] = {
    "shapes": (
        "rows x columns x classes",
        shape_features,
        [(100, 5), (1_000_000, 5, 2), (2_000, 2_000), (20_000, 20, 500)],
    ),
    "controls": ("rows with a place, a date and text", control_features, [(500,), (20_000,)]),
    "searches": ("rows", search_features, [(200,), (5_000,)]),
    "recommender": ("users x items", recommender_features, [(200, 100), (5_000, 5_000)]),
}


def timed(features: Callable[..., Features], size: tuple[int, ...]) -> dict[str, str]:
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, run in features(Path(folder), *size).items():
            started = time.perf_counter()
            try:
                run()
                seconds[name] = f"{time.perf_counter() - started:.3f}"
            except nudgenet.NudgeError as error:
                seconds[name] = "refused"
                print(f"{name}: {error}", file=sys.stderr)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--sizes", nargs="+", type=int, help="by their places, from 0")
    options = parser.parse_args()
    warnings.simplefilter("ignore", nudgenet.NudgeWarning)
    for counted, features, sizes in map(PARTS.get, options.parts):
        names = timed(features, sizes[0])  # The first pass pays for the imports.
        sizes = [size for at, size in enumerate(sizes) if at in (options.sizes or [at])]
        columns = [timed(features, size) for size in sizes]
        headers = [" x ".join(f"{count:,}" for count in size) for size in sizes]
        rows = [[name, *(column[name] for column in columns)] for name in names]
        print_table([f"Seconds, by {counted}", *headers], rows)


if __name__ == "__main__":
    main()
