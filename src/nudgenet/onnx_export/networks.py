"""The forward pass inside the graph, and the answers that it gives."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from nudgenet.engine import LOSSES, SMELU_REACH, Axis, Grid, Net
from nudgenet.model.model import Model
from nudgenet.onnx_export.preparation import Prepared
from nudgenet.targets import Target, output_slices


def _smelu(sums: Any) -> Any:
    slope = (sums * (0.5 / SMELU_REACH) + 0.5).clip(0, 1)
    return (slope * slope - 0.25) * SMELU_REACH + (sums - SMELU_REACH).apply("Relu")


_ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "identity": lambda sums: sums,
    "relu": lambda sums: sums.apply("Relu"),
    "sigmoid": lambda sums: sums.apply("Sigmoid"),
    "tanh": np.tanh,
    "silu": lambda sums: sums * sums.apply("Sigmoid"),
    "smelu": _smelu,
}


def _neighbours(axis: Axis, inputs: Prepared) -> list[tuple[Any, Any]]:
    """The points that each row falls between, and their shares. Off the grid those are zero."""
    values = (inputs.codes if axis.is_code else inputs.positions)[:, axis.source]
    place = values.astype(np.float64) * axis.stretch + axis.shift
    is_on, below = (place >= 0) & (place < axis.end), np.floor(place.clip(0, axis.end - 1e-9))
    points = [below] if axis.is_code else [below, below + 1]
    return [(point, np.where(is_on, 1 - abs(place - point), 0)) for point in points]


def _grid_terms(grid: Grid, points: np.ndarray, inputs: Prepared) -> Iterator[Any]:
    downs, acrosses = (_neighbours(axis, inputs) for axis in grid)
    table = downs[0][0].graph.tensor(points)
    for (above, down), (beside, across) in itertools.product(downs, acrosses):
        rows = (above * grid.across.n_points + beside).astype(np.int64)
        yield table[rows] * (down * across).astype(np.float32)[:, None]


def _first_layer_terms(net: Net, inputs: Prepared) -> Iterator[Any]:
    shape, n_numbers = net.shape, len(net.number_weights)
    if n_numbers:
        numbers = inputs.numbers[:, 0:n_numbers] if shape.direct.n_own else inputs.numbers
        yield numbers @ net.number_weights
    if shape.grids:
        terms = (
            term
            for grid, rows in zip(shape.grids, shape.grid_rows, strict=True)
            for term in _grid_terms(grid, net.grids[rows], inputs)
        )
        yield sum(terms) @ np.eye(shape.grid_width, shape.widths[0])
    if any(curve.n_rows for curve in shape.curves):
        # Each row of a curve's table has a share that falls from 1 to 0 over the distance of a row.
        rows = [
            (index, curve.stretch, row - curve.shift)
            for index, curve in enumerate(shape.curves)
            for row in range(curve.n_rows)
        ]
        owners, stretches, peaks = zip(*rows, strict=True)
        blends = (1 - abs(inputs.positions[:, owners] * stretches - peaks)).apply("Relu")
        yield blends @ np.vstack(net.curves)
    if inputs.codes:
        with_none = np.pad(net.embeddings, [(0, 1), (0, 0)])  # The code -1 finds the last row.
        yield inputs.codes.graph.tensor(with_none)[inputs.codes].sum(axis=1)


def _predictions(net: Net, inputs: Prepared) -> Any:
    shape, (first, *others) = net.shape, net.layers
    sums = sum(_first_layer_terms(net, inputs), first.bias)
    for activation, layer in zip(shape.activations, others, strict=False):
        sums = _ACTIVATIONS[activation](sums) @ layer.weights + layer.bias
    logits = _ACTIVATIONS[shape.activations[-1]](sums)
    if shape.direct.columns:
        logits = logits + inputs.numbers[:, shape.direct.columns] @ net.direct
    heads = zip(shape.heads, shape.head_outputs, strict=True)
    return np.hstack([logits[:, own].apply(LOSSES[head.loss].link.onnx) for head, own in heads])


def _class_columns(target: Target, outputs: Any) -> list[Any]:
    graph, probabilities = outputs.graph, target.decode(outputs)
    by_class = (probabilities[:, index] for index in range(len(target.labels)))
    return [graph.tensor(target.labels)[target.choose(probabilities)], *by_class]


def _columns(target: Target, outputs: Any, width: int, interval: float | None) -> dict[str, Any]:
    if not target.labels:
        return target.columns(outputs, interval)
    names = target.columns(np.ones((0, width)), interval)
    return dict(zip(names, _class_columns(target, outputs), strict=True))


def answers(model: Model, inputs: Prepared, interval: float | None) -> dict[str, Any]:
    """The columns of `predict`, by name."""
    members = zip(model.members, model.shares, strict=True)
    together: Any = sum(share * _predictions(net, inputs) for net, share in members)
    columns: dict[str, Any] = {}
    for target, own in zip(model.targets, output_slices(model.targets), strict=True):
        columns |= _columns(
            target, target.calibrate(together[:, own]), own.stop - own.start, interval
        )
    return columns
