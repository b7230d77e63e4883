"""The public benchmark tables, their splits and their error measure."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(os.environ.get("NUDGENET_DATA", Path(__file__).parents[2] / "shared" / "data"))


@dataclass(frozen=True)
class Split:
    table: str
    seed: int
    target: str
    is_number: bool
    train: pd.DataFrame
    test: pd.DataFrame

    @property
    def inputs(self) -> list[str]:
        return [name for name in self.train.columns if name != self.target]

    @property
    def classes(self) -> np.ndarray:
        return np.unique(self.train[self.target].to_numpy())

    def error(self, predicted: np.ndarray) -> float:
        """RMSE, or the log-loss of probabilities given in the order of `classes`."""
        actual = self.test[self.target].to_numpy()
        if self.is_number:
            return float(np.sqrt(np.mean((predicted.ravel() - actual) ** 2)))
        of_actual = (predicted * (actual[:, None] == self.classes)).sum(axis=1)
        return float(-np.log(np.maximum(of_actual, 1e-7)).mean())


def manifest() -> dict[str, dict]:
    """Every table's entry, smallest table first."""
    entries = json.loads((DATA / "manifest.json").read_text(encoding="utf-8"))
    return {entry["name"]: entry for entry in sorted(entries, key=lambda entry: entry["rows"])}


def split_rows(frame: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    order = np.random.default_rng(seed).permutation(len(frame))
    test, train = np.split(order, [len(frame) // 5])
    return frame.iloc[train].reset_index(drop=True), frame.iloc[test].reset_index(drop=True)


def scorecard_splits(
    names: list[str] | None = None, first_seed: int = 0, n_seeds: int = 3
) -> Iterator[Split]:
    """Tables of 5,000 rows or more get one seed."""
    for name, entry in manifest().items():
        if name in names if names else entry["scorecard"]:
            frame = pd.read_csv(DATA / entry["file"])
            for seed in range(first_seed, first_seed + (n_seeds if len(frame) < 5000 else 1)):
                is_number = entry["task"] == "regression"
                yield Split(name, seed, entry["target"], is_number, *split_rows(frame, seed))
