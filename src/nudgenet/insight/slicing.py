"""Pieces of a model's networks, as networks that the engine can run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nudgenet.engine import Direct, Head, Net, Shape
from nudgenet.insight.rows import position_of
from nudgenet.model.model import Model


def member_index(model: Model, member: int | None) -> int:
    """The member that a user counts from 1, or else the one with the largest share."""
    if member is None:
        return int(np.argmax(model.shares))
    return position_of("member", member, len(model.members), "the model's networks")


def _ending_at(
    net: Net, layer: int, units: np.ndarray, heads: Sequence[Head], is_direct: bool
) -> Net:
    shape = replace(
        net.shape,
        widths=(*net.shape.widths[:layer], len(units)),
        activations=net.shape.activations[: layer + 1],
        heads=tuple(heads),
        direct=net.shape.direct if is_direct else Direct(n_own=net.shape.direct.n_own),
    )
    *below, last = net.layers[: layer + 1]
    layers = [*below, (last.weights[:, units], last.bias[units])]
    return Net.from_layers(shape, layers, direct=net.direct[:, units] if is_direct else None)


def up_to(net: Net, layer: int, units: np.ndarray | None = None) -> Net:
    """A network that predicts the outputs of one hidden layer, or of some of its units."""
    units = np.arange(net.shape.widths[layer]) if units is None else units
    return _ending_at(net, layer, units, [Head("mse", 0)] * len(units), is_direct=False)


def above(net: Net, layer: int) -> Net:
    """The rest of the network. Its numbers are a hidden layer's outputs, then any direct ones."""
    shape, rest = net.shape, slice(layer + 1, None)
    width, n_direct = shape.widths[layer], len(shape.direct.columns)
    direct = Direct(tuple(range(width, width + n_direct)), n_own=n_direct)
    upper = Shape(
        width + n_direct, shape.widths[rest], shape.activations[rest], shape.heads, direct=direct
    )
    return Net.from_layers(upper, net.layers[rest], direct=net.direct)


def without_spreads(net: Net) -> Net:
    """The same predictions, without the outputs that serve only to size intervals."""
    heads = net.shape.heads
    is_kept = np.repeat([head.loss != "spread" for head in heads], [head.width for head in heads])
    kept_heads = [head for head in heads if head.loss != "spread"]
    return _ending_at(net, len(net.layers) - 1, np.flatnonzero(is_kept), kept_heads, is_direct=True)
