"""Predicting the latest fifth of each table from the rest, with no option set but the target."""

import argparse
import json
import time
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

import nudgenet
from benchmarks.contenders import catboost, date_parts, lightgbm
from benchmarks.scorecard import geometric_mean, print_table
from benchmarks.tables import Split, data_file

INTERVAL = 0.9
MONTHLY = ("air_passengers", "drinks")


def later_splits(names: list[str], is_tuning: bool) -> list[tuple[Split, str]]:
    """Each with its time column. For tuning, the test rows are dropped and the rest split again."""
    splits = []
    for entry in json.loads(data_file("later", "manifest.json").read_text(encoding="utf-8")):
        if names and entry["name"] not in names:
            continue
        frame = pd.read_csv(data_file(entry["file"]))
        is_test = frame.pop("is_test") == 1
        if is_tuning:
            frame = frame[~is_test]
            times = frame[entry["time"]]
            is_test = times >= times.sort_values().iloc[len(times) * 4 // 5]
        parts = (frame[rows].reset_index(drop=True) for rows in (~is_test, is_test))
        is_number = entry["task"] == "regression"
        splits.append((Split(entry["name"], 0, entry["target"], is_number, *parts), entry["time"]))
    return splits


def for_trees(split: Split, time_column: str) -> tuple[Split, np.ndarray]:
    """With a date as its parts, and every row's time as a number."""
    frame = pd.concat([split.train, split.test], ignore_index=True)
    if not pd.api.types.is_numeric_dtype(frame[time_column]):
        dates = pd.to_datetime(frame[time_column])
        frame[time_column] = (dates - dates.min()) / pd.Timedelta(days=1)
        frame = frame.assign(**date_parts(dates))
    train, test = frame[: len(split.train)], frame[len(split.train) :]
    return replace(split, train=train, test=test), frame[time_column].to_numpy(float)


def peer_errors(split: Split, time_column: str) -> dict[str, float]:
    parted, times = for_trees(split, time_column)
    errors = {
        name: split.error(fit(parted)(parted.test))
        for name, fit in (("CatBoost", catboost), ("LightGBM", lightgbm))
    }
    if split.is_number:
        actual, n_rows = split.train[split.target].to_numpy(float), len(split.train)
        there, back = (np.log, np.exp) if actual.min() > 0 else (np.asarray, np.asarray)
        trend = back(np.polyval(np.polyfit(times[:n_rows], there(actual), 1), times))
        remove, restore = (np.divide, np.multiply) if actual.min() > 0 else (np.subtract, np.add)
        level = parted.train.assign(**{split.target: remove(actual, trend[:n_rows])})
        predicted = lightgbm(replace(parted, train=level))(parted.test)
        errors["detrended LightGBM"] = split.error(restore(predicted, trend[n_rows:]))
    if split.table in MONTHLY:
        from statsmodels.tsa.holtwinters import ExponentialSmoothing

        smoothed = ExponentialSmoothing(actual, trend="add", seasonal="mul", seasonal_periods=12)
        errors["Holt-Winters"] = split.error(smoothed.fit().forecast(len(split.test)))
    return errors


def our_results(split: Split, seed: int) -> dict[str, float]:
    started = time.perf_counter()
    model = nudgenet.train(split.train, split.target, threads=2, seed=seed)
    results = {"seconds": time.perf_counter() - started}
    later = (
        getattr(model.summary, "later", {}).get(split.target)
        or model.summary.validation[split.target]
    )
    results["claimed"] = later.scores["rmse" if split.is_number else "log_loss"]
    if not split.is_number:
        return results | {
            "error": split.error(model.predict(split.test).to_numpy()[:, 1:].astype(float))
        }
    predicted, low, high = model.predict(split.test, interval=INTERVAL).to_numpy().T
    actual = split.test[split.target].to_numpy()
    missed_by = np.maximum(low - actual, 0) + np.maximum(actual - high, 0)
    return results | {
        "error": split.error(predicted),
        "coverage": np.mean(missed_by == 0),
        "interval score": np.mean(high - low + 2 / (1 - INTERVAL) * missed_by),  # Winkler's.
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--tuning", action="store_true", help="Use no test rows.")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    nudgenet.train({"a": np.arange(50.0) % 7, "y": np.arange(50.0)}, "y")  # Loads the engine.
    results = {}
    for split, time_column in later_splits(options.tables, options.tuning):
        results[split.table] = our_results(split, options.seed)
        results[split.table] |= {} if options.no_peers else peer_errors(split, time_column)
    frame = pd.DataFrame(results).T
    rows = [
        [name, *("" if np.isnan(each) else f"{each:.5g}" for each in row)]
        for name, row in frame.iterrows()
    ]
    print_table(["Table", *frame.columns], rows)
    coverage = frame["coverage"]
    print(f"Coverage: mean {coverage.mean():.1%}, {(coverage < 0.75).sum()} under 75%")
    for name in ("error", "interval score", "seconds"):
        print(f"Geometric mean of {name}: {geometric_mean(frame[name].dropna()):.5g}")
    print(f"Claimed over real error: {geometric_mean(frame['claimed'] / frame['error']):.2f}")
    for peer in frame.columns.intersection(
        ["CatBoost", "LightGBM", "detrended LightGBM", "Holt-Winters"]
    ):
        ratios = (frame["error"] / frame[peer]).dropna()
        worst = f"{ratios.max():.2f}, {ratios.idxmax()}"
        print(f"Against {peer}: {geometric_mean(ratios):.3f}; worst {worst}")


if __name__ == "__main__":
    main()
