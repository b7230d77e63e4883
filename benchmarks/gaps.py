"""Test RMSE with some columns left blank, divided by that of a model trained without them."""

import warnings

import numpy as np
import pandas as pd

import nudgenet
from benchmarks.tables import DATA, manifest, split_rows

OPENING = ["TheatersOpenWeek", "OpeningWeekend", "BOAvgOpenWeekend", "OpenProfit"]
CASES = (
    ("movies_hollywood", "WorldGross", OPENING),
    ("movies_hollywood", "WorldGross", OPENING[:3]),
    ("concrete", "strength", ["cement"]),
    ("power_plant", "PE", ["AT"]),
    ("king_county", "price", ["sqft_living", "grade"]),
    ("king_county", "price", ["zipcode"]),
)
MOST_ROWS = 3000


def ratio(frame: pd.DataFrame, target: str, blank: list[str], seed: int) -> float:
    train, test = split_rows(frame, seed)
    blanked = test.assign(**dict.fromkeys(blank, np.nan))
    whole, without = (
        nudgenet.train(train[:MOST_ROWS], target=target, ignore=ignore, seed=seed).evaluate(blanked)
        for ignore in ([], blank)
    )
    return whole[target]["rmse"] / without[target]["rmse"]


def main() -> None:
    warnings.simplefilter("ignore", nudgenet.NudgeWarning)
    print("| table | left blank | ratio, for each of three splits | mean |\n|---|---|---|---|")
    for name, target, blank in CASES:
        frame = pd.read_csv(DATA / manifest()[name]["file"]).dropna(subset=target)
        ratios = [ratio(frame, target, blank, seed) for seed in range(3)]
        listed = ", ".join(f"{each:.2f}" for each in ratios)
        print(f"| {name} | {', '.join(blank)} | {listed} | {np.mean(ratios):.2f} |")


if __name__ == "__main__":
    main()
