"""Whether one set of predictions is better than another by more than luck."""

from statistics import NormalDist

import numpy as np

from nudgenet.targets.histogram import Histogram

CLEARLY = 2.0  # Standard errors.
_FALSE_RANKINGS = 0.001  # Strict, since the same rows chose the recipe and the epoch.


def paired_gain(losses: np.ndarray, rival_losses: np.ndarray) -> float:
    """How far `losses` lie below the rival's on the same rows, in standard errors.

    Pairing by row cancels what both find hard.
    """
    if not len(gains := rival_losses - losses):
        return 0.0
    return float(gains.mean() / (gains.std() / len(gains) ** 0.5 + 1e-100))


def ranks_clearly(scores: np.ndarray, is_positive: np.ndarray, n_tests: int) -> bool:
    """Whether the positive rows score higher than chance allows (the Mann-Whitney test)."""
    n_pairs = int(is_positive.sum()) * int((~is_positive).sum())
    if not n_pairs:
        return False
    auc = Histogram.of(scores, np.array([~is_positive, is_positive], float)).auc()
    standard_error = ((len(scores) + 1) / (12 * n_pairs)) ** 0.5
    return NormalDist(0.5, standard_error).cdf(auc) > 1 - _FALSE_RANKINGS / n_tests
