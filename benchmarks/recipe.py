"""What each part of the default recipe is worth: the error with that part removed.

It uses fresh splits of the scorecard's tables, and of the everyday ones that are not report-only.
"""

import itertools
import time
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
    "Refits": patch.dict(plan._N_REFITS, balanced=0),
    "Whitening (AdamW in its place)": _every_recipe(optimizer="adamw"),
    "Each column's gain": _every_recipe(gain_rate=0.0),
    "Smoothed class targets": patch.object(initialisation, "_SMOOTHING", 0.0),
    "The Poisson loss for skewed amounts": patch.object(number, "_SKEWED", float("inf")),
}


def measure(removal, splits) -> pd.DataFrame:
    """Error and seconds, by table."""
    rows = []
    with removal:
        for split in splits:
            started = time.perf_counter()
            predict = ours(split)
            seconds = time.perf_counter() - started
            rows.append((split.table, split.error(predict(split.test)), seconds))
    return pd.DataFrame(rows, columns=["table", "error", "seconds"]).groupby("table").mean()


def main() -> None:
    both = scorecard_splits(None, FIRST_SEED, n_seeds=1), everyday_splits(FOR_TUNING, FIRST_SEED)
    ours((splits := list(itertools.chain(*both)))[0])  # Compiling is not timed.
    whole, rows = measure(nullcontext(), splits), []
    for part, removal in REMOVALS.items():
        ratios = measure(removal, splits) / whole
        errors = ratios["error"]
        means = f"{geometric_mean(errors):.3f}", f"{geometric_mean(ratios['seconds']):.2f}"
        worse = f"{(errors > 1).sum()} of {(errors != 1).sum()}"
        rows.append([part, *means, worse, f"{errors.max():.2f} {errors.idxmax()}"])
    headers = ["Without", "Error", "Time", "Tables worse, of those changed", "Worst table"]
    print_table(headers, rows)


if __name__ == "__main__":
    main()
