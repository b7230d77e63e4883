"""What each part of the default recipe is worth: the scorecard's error with that part removed.

It uses splits that played no part in choosing the recipe.
"""

from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import pandas as pd

from benchmarks.contenders import ours
from benchmarks.scorecard import geometric_mean, print_table
from benchmarks.tables import scorecard_splits
from nudgenet.targets import number
from nudgenet.training import initialisation, plan

FIRST_SEED = 20
_fitted = plan._fitted


def _every_recipe(**changes):
    return patch.object(plan, "_fitted", lambda *given: replace(_fitted(*given), **changes))


REMOVALS = {
    "Curves": _every_recipe(bins=0),
    "Selection (the detailed recipe alone)": patch.object(
        plan, "_variants", lambda *_: [(plan.DETAILED, 1.0, 1)]
    ),
    "Whitening (AdamW in its place)": _every_recipe(optimizer="adamw"),
    "Each column's gain": _every_recipe(gain_rate=0.0),
    "Smoothed class targets": patch.object(initialisation, "_SMOOTHING", 0.0),
    "The Poisson loss for skewed amounts": patch.object(number, "_SKEWED", float("inf")),
}


def errors(removal) -> pd.Series:
    with removal:
        splits = scorecard_splits(first_seed=FIRST_SEED, n_seeds=1)
        return pd.Series({split.table: split.error(ours(split)(split.test)) for split in splits})


def main() -> None:
    whole, rows = errors(nullcontext()), []
    for part, removal in REMOVALS.items():
        ratios = errors(removal) / whole
        worse = f"{(ratios > 1).sum()} of {(ratios != 1).sum()}"
        worst = f"{ratios.max():.2f} {ratios.idxmax()}"
        rows.append([part, f"{geometric_mean(ratios):.3f}", worse, worst])
    print_table(["Without", "Error", "Tables worse, of those changed", "Worst table"], rows)


if __name__ == "__main__":
    main()
