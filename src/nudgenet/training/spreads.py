"""The outputs that predict the size of an error, made comparable between members.

A member learns its spreads from its training errors, whose level says how closely it fits and
little about new rows. So only their pattern is kept, and calibration finds the level.
"""

from collections.abc import Sequence

import numpy as np

from nudgenet.data.dataset import Dataset
from nudgenet.engine import Examples, Net
from nudgenet.targets import Target, heads_of
from nudgenet.targets.number import NEGLIGIBLE_SPREAD

_SAMPLE_ROWS = 512
_POWER = 1.2  # Hard rows are the most overfitted, so training errors understate them most.
_MOST_NOISE = 0.3  # The largest share of squared error that averaging is credited with removing.


def spread_outputs(targets: Sequence[Target]) -> dict[int, int]:
    """The output that holds each spread, by the index of its target. The value comes before it."""
    heads = [head for head in heads_of(targets) for _ in range(head.width)]
    return {head.target: output for output, head in enumerate(heads) if head.loss == "spread"}


def _typical(spreads: np.ndarray, axis: int) -> np.ndarray:
    """Their geometric mean, which rows with next to no error may not drag down without end."""
    floor = NEGLIGIBLE_SPREAD * spreads.mean(axis=axis, keepdims=True)
    return np.exp(np.log(np.maximum(spreads, floor)).mean(axis=axis, keepdims=True))


def normalize_spreads(net: Net, dataset: Dataset) -> None:
    """Steepen them, and set their geometric mean to 1."""
    if spreads := list(spread_outputs(dataset.targets).values()):
        sample = dataset.examples.inputs.take(slice(None, None, 1 + dataset.n_rows // _SAMPLE_ROWS))
        net.scale_output_weights(spreads, _POWER)
        net.layers[-1].bias[spreads] -= np.log(_typical(net.predict(sample)[:, spreads], 0)[0])


def denormalize_spreads(net: Net, targets: Sequence[Target], sample: Examples) -> None:
    """Undo `normalize_spreads`, so that further training finds them matching its own errors."""
    spreads = spread_outputs(targets)
    net.scale_output_weights(list(spreads.values()), 1 / _POWER)
    outputs = net.predict(sample.inputs)
    for target, spread in spreads.items():
        ratios = np.abs(outputs[:, spread - 1] - sample.targets[:, target]) / outputs[:, spread]
        if len(ratios := ratios[sample.weights[:, target] > 0]):
            net.layers[-1].bias[spread] += np.log(ratios.mean() + 1e-12)


def normalized_average(
    outputs: Sequence[np.ndarray], weights: Sequence[float], targets: Sequence[Target]
) -> np.ndarray:
    """The average of members' held-out outputs, each normalised as its network will be."""
    stacked, spreads = np.array(outputs, np.float64), list(spread_outputs(targets).values())
    if stacked.size:
        stacked[..., spreads] **= _POWER
        stacked[..., spreads] /= _typical(stacked[..., spreads], 1)
    return np.average(stacked, axis=0, weights=weights)


def noise_left(weights: Sequence[float]) -> float:
    """How much of one network's own noise stays in an average with these weights."""
    return sum(weight**2 for weight in weights) / sum(weights) ** 2


def credit_averaging(
    outputs: np.ndarray, twins_apart: np.ndarray, removed: float, held_out: Dataset
) -> None:
    """Raise the held-out spreads, which narrows the intervals that they go on to size.

    `twins_apart` is the difference between two networks of one recipe, which measures a network's
    noise. The finished model averages away the share `removed` more of it than `outputs` do.
    """
    examples = held_out.examples
    for target, spread in spread_outputs(held_out.targets).items():
        weights = examples.weights[:, target] / outputs[:, spread] ** 2
        noise = weights @ twins_apart[:, spread - 1] ** 2 / 2
        error = weights @ (outputs[:, spread - 1] - examples.targets[:, target]) ** 2
        left = np.clip(1 - removed * noise / (error + 1e-100), 1 - _MOST_NOISE, 1)
        outputs[:, spread] /= left**0.5
