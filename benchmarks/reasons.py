"""Explanations with no background, beside those against real rows. Name tables to choose them."""

import sys

import numpy as np

import nudgenet
from benchmarks.tables import Split, scorecard_splits

N_COMPARED, N_SEEDS = 150, 3
TABLES = ["king_county", "miami_housing", "cpu_act", "adult", "credit_g", "satimage", "letter"]


def table_row(split: Split) -> str:
    """The truth is against 1,000 real rows. Among classes, each row's likeliest is explained."""
    model = nudgenet.train(split.train, target=split.target, effort="fast")
    rows = split.test.head(N_COMPARED)

    def contributions(**options: object) -> np.ndarray:
        whys = nudgenet.explain(model, rows, **options).values()
        likeliest = np.argmax([why.predictions for why in whys], axis=0)
        return np.array([why.contributions for why in whys])[likeliest, np.arange(len(rows))]

    def against_truth(values: list[np.ndarray]) -> str:
        differs = np.mean(np.abs(values).argmax(axis=2) != np.abs(truth).argmax(axis=1))
        return f"{differs:.1%} | {np.sqrt(np.mean((values - truth) ** 2) / np.mean(truth**2)):.0%}"

    truth, seeds = contributions(background=split.train), range(1, N_SEEDS + 1)
    typical = [contributions(seed=seed) for seed in seeds]
    real = [contributions(background=split.train.sample(128, random_state=seed)) for seed in seeds]
    baselines = [why.baseline for why in nudgenet.explain(model, rows.head(1)).values()]
    averages = model.predict(split.train).iloc[:, -len(baselines) :].mean().to_numpy()
    miss = np.abs(baselines - averages).sum() / averages.sum()
    return f"| {split.table} | {miss:.1%} | {against_truth(typical)} | {against_truth(real)} |"


def main(names: list[str]) -> None:
    print(
        "| Table | Baseline's error | Top reason differs | RMS error "
        "| With 128 real rows: top reason differs | RMS error |\n|---|---|---|---|---|---|"
    )
    for split in scorecard_splits(names, n_seeds=1):
        print(table_row(split), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or TABLES)
