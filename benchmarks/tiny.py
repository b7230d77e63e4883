"""Error on 60, 150 and 500 training rows, beside a cross-validated ridge or logistic regression."""

import sys
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.contenders import fit, ours, standard_preparation
from benchmarks.scorecard import geometric_mean, print_table
from benchmarks.tables import Split, scorecard_splits

SIZES = (60, 150, 500)


def linear(split: Split):
    from sklearn.linear_model import LogisticRegressionCV, RidgeCV
    from sklearn.model_selection import KFold, StratifiedKFold
    from sklearn.pipeline import make_pipeline

    if split.is_number:
        estimator = RidgeCV(np.logspace(-3, 4, 22))
    else:
        is_plentiful = split.train[split.target].value_counts().min() >= 5
        folds = (StratifiedKFold if is_plentiful else KFold)(5, shuffle=True, random_state=0)
        estimator = LogisticRegressionCV(cv=folds, scoring="neg_log_loss", max_iter=300)
    with warnings.catch_warnings(action="ignore"):
        return fit(split, make_pipeline(standard_preparation(split), estimator))


def samples(n_rows: int, first_seed: int):
    """The first rows of each split's shuffled training rows, and the test rows of their classes."""
    for split in scorecard_splits(first_seed=first_seed):
        train, test = split.train.head(n_rows), split.test
        if not split.is_number:
            test = test[test[split.target].isin(train[split.target])]
        yield replace(split, train=train, test=test)


def main() -> None:
    first_seed, rows = int(sys.argv[1]) if sys.argv[1:] else 0, []
    for n_rows in SIZES:
        errors = pd.DataFrame(
            [split.table, *(split.error(make(split)(split.test)) for make in (ours, linear))]
            for split in samples(n_rows, first_seed)
        )
        means = errors.groupby(0).mean()
        ratios = means[1] / means[2]
        won, worst = (
            f"{(ratios < 1).sum()} of {len(ratios)}",
            f"{ratios.max():.2f} {ratios.idxmax()}",
        )
        rows.append([str(n_rows), f"{geometric_mean(ratios):.3f}", won, worst])
    print_table(["Rows", "Error against the linear model", "Tables won", "Worst table"], rows)


if __name__ == "__main__":
    main()
