"""The bounds on a network's weights that keep the promises of `monotone` and `exposure`.

Each hidden unit rises with the monotone columns, falls with them, or is blind to them. A weight
from a monotone column, or from a unit that is not blind, may only have the sign that agrees with
the unit that it feeds. No activation ever falls, so the output must rise. Rising and falling units
between them bend a prediction either way, and blind ones let the other columns act freely.
"""

import numpy as np

from nudgenet.engine import Bounds, Net, Shape
from nudgenet.features.encoder import Encoder

_UNIT_DIRECTIONS = (1, -1, 0)  # Over and over, along each hidden layer.
_FREE = np.nan  # In place of a sign. It stays so when it is multiplied.


def activation_for(encoder: Encoder, usual: str) -> str:
    """SiLU dips before it rises, so its nearest monotone relative stands in."""
    is_monotone = any(scale.direction for scale in encoder.scales)
    return "smelu" if usual == "silu" and is_monotone else usual


def _output_directions(shape: Shape) -> np.ndarray:
    return np.array([_FREE if head.loss == "spread" else 1 for head in shape.heads])


def _limit(
    bounds: Bounds, parameter: str, rows: int | slice | np.ndarray, signs: np.ndarray
) -> None:
    lowest, highest = (each.named_parameters()[parameter] for each in bounds)
    lowest[rows], highest[rows] = np.where(signs >= 0, 0, -np.inf), np.where(signs <= 0, 0, np.inf)


def _keep_monotone(bounds: Bounds, encoder: Encoder) -> None:
    shape = bounds.lowest.shape
    units = [np.resize(_UNIT_DIRECTIONS, width) for width in shape.widths[:-1]]
    units.append(_output_directions(shape))
    directions = {at: own.direction for at, own in enumerate(encoder.scales) if own.direction}
    for series, direction in directions.items():
        _limit(bounds, "dense0.weights", series, direction * units[0])
        if (curve := f"curve{encoder.scaler.curves[series]}") in shape.regions():
            _limit(bounds, curve, slice(None), direction * units[0])
    for index, below in enumerate(units[:-1], 1):
        _limit(
            bounds, f"dense{index}.weights", below != 0, np.outer(below[below != 0], units[index])
        )
    for row, line in enumerate(encoder.extrapolation.lines):
        if line.series in directions:
            _limit(bounds, "direct", row, directions[line.series] * units[-1])


def _keep_proportional(bounds: Bounds, encoder: Encoder, line: int) -> None:
    """The hidden layers are blind to an exposure, and its logarithm is added to each logit."""
    series, is_value = (
        encoder.extrapolation.lines[line].series,
        _output_directions(bounds.lowest.shape) == 1,
    )
    for each in bounds:
        each.number_weights[series], each.direct[line, is_value] = 0, 1


def bounds_for(net: Net, encoder: Encoder) -> Bounds | None:
    if not any(scale.role for scale in encoder.scales):
        return None
    bounds = Bounds.unlimited(net)
    if any(scale.direction for scale in encoder.scales):
        _keep_monotone(bounds, encoder)
    if (line := encoder.extra.exposure_line) is not None:
        _keep_proportional(bounds, encoder, line)
    return bounds


def start_within(bounds: Bounds, net_out: Net) -> None:
    """For a new network, whose curves are flat."""
    lowest, highest = (each.parameters for each in bounds)
    net_out.parameters[:] = net_out.parameters.clip(lowest, highest)
