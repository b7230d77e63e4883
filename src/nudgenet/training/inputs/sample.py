"""Some of a fold's training rows, and what a prediction gets wrong about them."""

import numpy as np

from nudgenet.data.folds import Fold
from nudgenet.engine import LOSSES, Examples, Head, Inputs, row_gradients

_MOST_CELLS, _LEAST_ROWS = 4_000_000, 2_000
_WILDEST = 4.0  # In standard deviations. A few wild rows would otherwise decide every test.


def sample_of(fold: Fold) -> Examples:
    """Evenly spaced rows, from every block."""
    n_inputs = sum(part.shape[1] for part in fold.held_out.examples.inputs)
    step = -(-fold.n_training_rows // max(_MOST_CELLS // max(n_inputs, 1), _LEAST_ROWS))
    parts = [examples.take(rows[::step]) for examples, rows in fold.training]
    inputs, targets, weights = zip(*parts, strict=True)
    joined = Inputs(*map(np.concatenate, zip(*inputs, strict=True)))
    return Examples(joined, np.concatenate(targets), np.concatenate(weights))


def constant_outputs(
    heads: tuple[Head, ...], targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The best that ignore the inputs, (n_rows, n_outputs)."""
    outputs: list[np.ndarray] = []
    for head in heads:
        own = targets[:, head.target], weights[:, head.target] + 1e-20
        if head.loss == "spread":
            outputs.append(abs(own[0] - outputs[-1]).mean(keepdims=True) + 1e-6)
        else:
            outputs.append(LOSSES[head.loss].best_constant(head, *own))
    return np.tile(np.concatenate(outputs).astype(np.float32), (len(targets), 1))


def residuals_of(heads: tuple[Head, ...], outputs: np.ndarray, sample: Examples) -> np.ndarray:
    """The loss's gradient at each output, centred, (n_outputs, n_rows). It suits any loss."""
    gradients = row_gradients(heads, outputs, sample.targets, sample.weights).T.astype(float, "C")
    gradients = np.nan_to_num(gradients, nan=0, posinf=0, neginf=0)
    gradients -= gradients.mean(axis=1, keepdims=True)
    limits = _WILDEST * gradients.std(axis=1, keepdims=True)
    gradients = gradients.clip(-limits, limits)
    return gradients - gradients.mean(axis=1, keepdims=True)
