"""Average precision on a synthetic rule of thresholds, the kind of table that favours trees.

Of 16 normal columns, four matter. The class is positive with chance 0.9 where
`(x0 > 1.2 and x1 < -1) or (x2 > 1.5 and x3 > 0.8)`, and 0.003 elsewhere.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from benchmarks.contenders import CONTENDERS
from benchmarks.scorecard import TITLES, print_table
from benchmarks.tables import Split

N_COLUMNS, N_TEST_ROWS = 16, 50_000


def true_chance(frame: pd.DataFrame) -> np.ndarray:
    holds = frame.eval("(x0 > 1.2 and x1 < -1) or (x2 > 1.5 and x3 > 0.8)")
    return np.where(holds, 0.9, 0.003)


def draw(n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
    frame = pd.DataFrame(rng.standard_normal((n_rows, N_COLUMNS))).add_prefix("x")
    return frame.assign(y=(rng.random(n_rows) < true_chance(frame)).astype(int))


def precisions(contenders: list[str], n_rows: int, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    split = Split("sharp rule", seed, "y", False, draw(n_rows, rng), draw(N_TEST_ROWS, rng))
    chances = {
        TITLES.get(name, name): CONTENDERS[name](split)(split.test)[:, 1] for name in contenders
    }
    # Average precision treats tied rows more harshly than rows in a random order.
    chances["the rule itself"] = true_chance(split.test) + 1e-6 * rng.random(N_TEST_ROWS)
    return {name: average_precision_score(split.test["y"], own) for name, own in chances.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = ["fast", "balanced", "catboost"]
    parser.add_argument("--run", nargs="+", choices=list(CONTENDERS), default=usual)
    parser.add_argument("--rows", type=int, default=4000, help="to train on")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    options = parser.parse_args()

    scores = pd.DataFrame([precisions(options.run, options.rows, seed) for seed in options.seeds])
    rows = [
        [name, *map("{:.3f}".format, (own.mean(), own.min(), own.max()))]
        for name, own in scores.items()
    ]
    print_table(["Average precision", f"Mean of {len(scores)} tables", "Lowest", "Highest"], rows)


if __name__ == "__main__":
    main()
