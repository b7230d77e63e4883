"""Pieces of a model's networks, as networks that the engine can run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nudgenet.engine import Axis, Direct, Grid, Head, Net, Shape
from nudgenet.insight.rows import position_of
from nudgenet.model.model import Model


class Places(NamedTuple):
    """Some of a network's inputs: their indices in `Inputs`, and their rows of the embeddings."""

    numbers: np.ndarray
    positions: np.ndarray
    slots: np.ndarray
    codes: np.ndarray

    def first_numbers(self, shape: Shape) -> np.ndarray:
        """Those that this shape's first layer takes."""
        return self.numbers[self.numbers < len(shape.number_rows)]

    def renumbered(self, axis: Axis) -> Axis:
        """A grid's axis, for a network that has only these inputs."""
        if not axis.is_code:
            return axis._replace(source=int(np.searchsorted(self.positions, axis.source)))
        first_code = round(-axis.shift)
        shift = -float(np.searchsorted(self.codes, first_code))
        return axis._replace(source=int(np.searchsorted(self.slots, axis.source)), shift=shift)


def member_index(model: Model, member: int | None) -> int:
    """The member that a user counts from 1, or else the one with the largest share."""
    if member is None:
        return int(np.argmax(model.shares))
    return position_of("member", member, len(model.members), "the model's networks")


def _ending_at(
    net: Net, layer: int, units: np.ndarray, heads: Sequence[Head], is_direct: bool
) -> Net:
    """`units` are in any order."""
    grids = net.grids
    if layer == 0 and net.shape.grids:
        grids = np.pad(grids, ((0, 0), (0, net.shape.widths[0] - grids.shape[1])))[:, units]
    shape = replace(
        net.shape,
        widths=(*net.shape.widths[:layer], len(units)),
        activations=net.shape.activations[: layer + 1],
        heads=tuple(heads),
        grid_width=grids.shape[1],
        direct=net.shape.direct if is_direct else Direct(n_own=net.shape.direct.n_own),
    )
    *below, last = net.layers[: layer + 1]
    layers = [*below, (last.weights[:, units], last.bias[units])]
    direct = net.direct[:, units] if is_direct else None
    return net.rebuilt(shape, layers=layers, direct=direct, grids=grids)


def up_to(net: Net, layer: int, units: np.ndarray | None = None) -> Net:
    """A network that predicts the outputs of one hidden layer, or of some of its units."""
    units = np.arange(net.shape.widths[layer]) if units is None else units
    return _ending_at(net, layer, units, [Head("mse", 0)] * len(units), is_direct=False)


def first_sums(net: Net) -> Net:
    """A network that predicts the first layer's sums, before their activation."""
    first = up_to(net, 0)
    return first.rebuilt(replace(first.shape, activations=("identity",)))


def narrowed(net: Net, kept: Places) -> Net:
    """The network with only some inputs, which are given in order, and its codes renumbered.

    They must include those of its grids.

    Its numbers are: what the other inputs add to the first layer's sums; those of `kept` that the
    first layer takes; and then the direct ones.
    """
    shape, (first, *later) = net.shape, net.layers
    width, n_direct = shape.widths[0], len(shape.direct.columns)
    numbers, positions = (
        kept.first_numbers(shape),
        kept.positions[kept.positions < len(shape.curves)],
    )
    curves = [first.weights[shape.curve_rows[index]] for index in positions]
    table = [net.embeddings[kept.codes], *curves, np.eye(width), net.number_weights[numbers]]
    n_numbers = width + len(numbers) + n_direct
    narrow = replace(
        shape,
        n_numbers=n_numbers,
        curves=tuple(shape.curves[index] for index in positions),
        n_codes=len(kept.codes),
        n_slots=len(kept.slots),
        grids=tuple(Grid(*map(kept.renumbered, grid)) for grid in shape.grids),
        direct=Direct(tuple(range(n_numbers - n_direct, n_numbers)), n_own=n_direct),
    )
    return net.rebuilt(narrow, layers=[(np.vstack(table), first.bias), *later])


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
