"""What each part of the default recipe is worth: the error with that part removed.

It uses fresh splits of the scorecard's tables, and of the everyday ones that are not report-only.
"""

from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import pandas as pd

from benchmarks.contenders import ours
from benchmarks.scorecard import geometric_mean, print_table
from benchmarks.tables import FOR_TUNING, everyday_splits, scorecard_splits
from nudgenet.targets import number
from nudgenet.training import initialisation, plan
from nudgenet.training.inputs import choice

FIRST_SEED = 20
_fitted, _recipes = plan._fitted, plan._recipes


def _every_recipe(**changes):
    def changed(*given, **named):
        return replace(_fitted(*given, **named), **changes)

    return patch.object(plan, "_fitted", changed)


REMOVALS = {
    "Curves": _every_recipe(bins=0),
    "Grids": _every_recipe(has_grids=False),
    "Screening": _every_recipe(screens=False),
    "Slower steps for weak categories": patch.object(choice, "_SLOWEST", 1.0),
    "Rounds after the second": patch.dict(plan._ROUNDS, balanced=plan._ROUNDS["balanced"][:2]),
    "Selection (the first recipe alone)": patch.object(
        plan, "_recipes", lambda *given: _recipes(*given)[:1]
    ),
    "The additive recipe, on noisy tables": patch.object(plan, "ADDITIVE", plan.CAUTIOUS),
    "Close fits, where rows recur": patch.object(plan, "_RECURRING", (1, 1)),
    "Refits": patch.dict(plan._N_REFITS, balanced=0),
    "Whitening (AdamW in its place)": _every_recipe(optimizer="adamw"),
    "Each column's gain": _every_recipe(gain_rate=0.0),
    "Smoothed class targets": patch.object(initialisation, "_SMOOTHING", 0.0),
    "The Poisson loss for skewed amounts": patch.object(number, "_SKEWED", float("inf")),
}


def errors(removal, splits) -> pd.Series:
    with removal:
        own = [split.error(ours(split)(split.test)) for split in splits]
    return pd.Series(own, [split.table for split in splits]).groupby(level=0).mean()


def main() -> None:
    splits = [
        *scorecard_splits(None, FIRST_SEED, n_seeds=1),
        *everyday_splits(FOR_TUNING, FIRST_SEED),
    ]
    whole, rows = errors(nullcontext(), splits), []
    for part, removal in REMOVALS.items():
        ratios = errors(removal, splits) / whole
        worse = f"{(ratios > 1).sum()} of {(ratios != 1).sum()}"
        worst = f"{ratios.max():.2f} {ratios.idxmax()}"
        rows.append([part, f"{geometric_mean(ratios):.3f}", worse, worst])
    print_table(["Without", "Error", "Tables worse, of those changed", "Worst table"], rows)


if __name__ == "__main__":
    main()
