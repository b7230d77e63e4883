"""Temperature scaling (Guo et al. 2017): one power that makes probabilities come true."""

from typing import Any

import numpy as np

_FLOOR = 1e-12
_PRIOR_ROWS = 10.0  # How hard the power is pulled towards 1, which matters when rows are few.


def sharpened(probabilities: Any, power: float) -> Any:
    """What multiplying their log-odds by `power` would make of them."""
    raised = np.maximum(probabilities, _FLOOR) ** power
    return raised / raised.sum(axis=1, keepdims=True)


def best_power(probabilities: np.ndarray, actual: np.ndarray, weights: np.ndarray) -> float:
    """The power with the lowest log loss, by Newton's method."""
    logs = np.log(np.maximum(probabilities, _FLOOR))
    of_actual, power = logs[np.arange(len(logs)), actual.astype(int)], 1.0
    for _ in range(4):
        current = sharpened(probabilities, power)
        mean = (current * logs).sum(axis=1)
        slope = weights @ (mean - of_actual) + _PRIOR_ROWS * (power - 1)
        curvature = weights @ ((current * logs**2).sum(axis=1) - mean**2) + _PRIOR_ROWS
        power = float(np.clip(power - slope / curvature, max(power / 2, 0.2), 3))
    return power
