"""Pieces of a model's networks, as networks that the engine can run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nudgenet.engine import Head, Net, Shape
from nudgenet.insight.rows import position_of
from nudgenet.model.model import Model


def member_index(model: Model, member: int | None) -> int:
    """The member that a user counts from 1, or else the one with the largest share."""
    if member is None:
        return int(np.argmax(model.shares))
    return position_of("member", member, len(model.members), "the model's networks")


def _ending_at(net: Net, layer: int, units: np.ndarray, heads: Sequence[Head]) -> Net:
    shape = replace(
        net.shape,
        widths=(*net.shape.widths[:layer], len(units)),
        activations=net.shape.activations[: layer + 1],
        heads=tuple(heads),
    )
    *below, last = net.layers[: layer + 1]
    return Net.from_layers(shape, [*below, (last.weights[:, units], last.bias[units])])


def up_to(net: Net, layer: int, units: np.ndarray | None = None) -> Net:
    """A network that predicts the outputs of one hidden layer, or of some of its units."""
    units = np.arange(net.shape.widths[layer]) if units is None else units
    return _ending_at(net, layer, units, [Head("mse", 0)] * len(units))


def above(net: Net, layer: int) -> Net:
    """The rest of the network, which takes one hidden layer's outputs as its numbers."""
    shape, rest = net.shape, slice(layer + 1, None)
    upper = Shape(shape.widths[layer], shape.widths[rest], shape.activations[rest], shape.heads)
    return Net.from_layers(upper, net.layers[rest])


def without_spreads(net: Net) -> Net:
    """The same predictions, without the outputs that serve only to size intervals."""
    heads = net.shape.heads
    is_kept = np.repeat([head.loss != "spread" for head in heads], [head.width for head in heads])
    kept_heads = [head for head in heads if head.loss != "spread"]
    return _ending_at(net, len(net.layers) - 1, np.flatnonzero(is_kept), kept_heads)
