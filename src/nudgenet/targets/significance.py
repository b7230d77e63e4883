"""Whether one set of predictions is better than another by more than luck."""

import numpy as np

CLEARLY = 2.0  # Standard errors.


def paired_gain(losses: np.ndarray, rival_losses: np.ndarray) -> float:
    """How far `losses` lie below the rival's on the same rows, in standard errors.

    Pairing by row cancels what both find hard.
    """
    if not len(gains := rival_losses - losses):
        return 0.0
    return float(gains.mean() / (gains.std() / len(gains) ** 0.5 + 1e-100))
