"""How often `drift` and `predict` raise a false alarm, and whether they find a changed unit.

Drift is judged by a model's summaries of its columns, so one epoch of one network is enough.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

import nudgenet
from benchmarks.tables import data_file, manifest, split_rows, splits_of
from nudgenet.errors import recording_warnings
from nudgenet.io.tables import open_table
from nudgenet.phrasing import count_of

BATCH_SIZES, N_BATCHES = (1, 3, 10, 30, 100, 300), 3
AREAS = ("sqft_living", "sqft_lot", "sqft_above", "sqft_basement", "sqft_living15", "sqft_lot15")
AREA_UNITS = {"m2": 0.092903, "sq yd": 1 / 9, "acres": 1 / 43_560, "sq ft for m2": 10.7639}
UNITS = {**dict.fromkeys(AREAS, AREA_UNITS), "lat": {"radians": np.pi / 180}}
UNITS["long"] = UNITS["lat"]


def quick_model(table: pd.DataFrame, target: str) -> nudgenet.Model:
    with recording_warnings():
        return nudgenet.train(table, target, effort="fast", epochs=1, members=1, threads=1)


def splits() -> Iterator[tuple[str, nudgenet.Model, pd.DataFrame]]:
    """Each table's name, a model of its training rows, and its test rows, seed by seed."""
    for folder in ("", "everyday"):
        for name, entry in manifest(folder).items():
            if entry.get("scorecard", True):
                for split in splits_of(name, pd.read_csv(data_file(entry["file"])), entry):
                    yield name, quick_model(split.train, split.target), split.test


def drifted(model: nudgenet.Model, table: pd.DataFrame) -> list[str]:
    with recording_warnings():
        return nudgenet.drift(model, table).query("drifted")["column"].tolist()


def count_far_values(model: nudgenet.Model, table: pd.DataFrame) -> tuple[int, int]:
    """Of its numbers and dates: how many `predict` would warn of, and how many there are."""
    n_far = n_values = 0
    read = zip(model.encoder.columns, model.encoder.read(open_table(table)), strict=True)
    for column, cells in read:
        if column.scales:
            values, (low, high) = column.as_numbers(cells), column.usual_range
            n_far += np.count_nonzero((values < low) | (values > high))
            n_values += len(values)
    return n_far, n_values


def false_alarms() -> None:
    tried, flagged, values = Counter(), Counter(), np.zeros(2, int)
    for name, model, test in splits():
        batches = [("the whole test split", test)] + [
            (count_of(size, "row"), test.sample(size, random_state=seed))
            for size in BATCH_SIZES
            for seed in range(N_BATCHES * (size < len(test)))
        ]
        for kind, batch in batches:
            tried[kind] += 1
            if columns := drifted(model, batch):
                flagged[kind] += 1
                print(f"{name}, {kind}: {', '.join(columns)}")
        with recording_warnings():
            values += count_far_values(model, test)
    print("| random batch | tried | flagged |\n|---|---|---|")
    for kind, count in tried.items():
        print(f"| {kind} | {count} | {flagged[kind]} |")
    print(
        f"\npredict warns of {values[0]:,} of the {values[1]:,} numbers and dates in test rows.\n"
    )


def changed_units() -> None:
    train, test = split_rows(pd.read_csv(data_file("king_county.csv.gz")), 0)
    model = quick_model(train, "price")
    print("| rows | changes of unit | found, and no other column flagged |\n|---|---|---|")
    for size in (len(test), 300, 100, 30, 10):
        batch = test.head(size)
        found = [
            drifted(model, batch.assign(**{name: batch[name] * factor})) == [name]
            for name, units in UNITS.items()
            for factor in units.values()
        ]
        print(f"| {size:,} | {len(found)} | {sum(found)} |")


if __name__ == "__main__":
    false_alarms()
    changed_units()
