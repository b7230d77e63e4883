"""One row through one plain step of gradient descent, with every number on the way kept."""

from dataclasses import dataclass

import numpy as np

from nudgenet.engine.cpu.memory import Region
from nudgenet.engine.inputs import Examples
from nudgenet.engine.layers.dense import Dense
from nudgenet.engine.learner import Bounds, Learner
from nudgenet.engine.net import Net
from nudgenet.engine.optimizers.update import plain_groups
from nudgenet.engine.workspace import Workspace


@dataclass(frozen=True)
class LayerStep:
    """One layer's part in a step. Matrices have a row per neuron and a column per input."""

    inputs: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    sum: np.ndarray  # Inputs times weights, plus the bias.
    activation: str
    output: np.ndarray
    slope: np.ndarray
    delta: np.ndarray  # What the neuron was passed back, times its slope.
    nudge: np.ndarray
    bias_nudge: np.ndarray
    new_weights: np.ndarray
    new_bias: np.ndarray


@dataclass(frozen=True)
class DirectStep:
    """The direct path's part in a step. Matrices have a row per output and a column per input."""

    inputs: np.ndarray
    weights: np.ndarray
    sum: np.ndarray  # What it adds to the last layer's output, before the link.
    delta: np.ndarray
    nudge: np.ndarray  # Zero for a fixed weight.
    new_weights: np.ndarray


@dataclass(frozen=True)
class TracedStep:
    predictions: np.ndarray
    losses: np.ndarray  # One per target.
    layers: list[LayerStep]
    direct: DirectStep | None
    net: Net  # After the step.


def _first_row(memory: np.ndarray, region: np.void) -> np.ndarray:
    return Region(*region.item()).of(memory)[0].copy()


def _in_full(work: Workspace, sparse: np.void, width: int) -> np.ndarray:
    """The first row of a sparse matrix, with its zeros."""
    row, used = np.zeros(width, work.values.dtype), _first_row(work.indices, sparse["counts"])[0]
    columns = _first_row(work.indices, sparse["columns"])[:used]
    np.add.at(row, columns, _first_row(work.values, sparse["values"])[:used])
    return row


def _layers_with_grids(net: Net) -> list[Dense]:
    """The grids' points follow the first layer's table, with zeros for units that they miss."""
    first, *later = net.layers
    points = np.pad(net.grids, [(0, 0), (0, net.shape.widths[0] - net.shape.grid_width)])
    return [first._replace(weights=np.vstack([first.weights, points])), *later]


def _direct_step(work: Workspace, old: Net, gradients: Net, new: Net) -> DirectStep:
    inputs, logits, delta = (
        _first_row(work.values, work.ends[0][part])
        for part in ("direct_inputs", "logits", "grad_logits")
    )
    added = logits - _first_row(work.values, work.layers[-1]["outputs"])
    nudge = gradients.direct.T.copy()
    nudge[:, len(old.shape.direct.learned) :] = 0
    return DirectStep(inputs, old.direct.T.copy(), added, delta, nudge, new.direct.T.copy())


def trace_step(
    net: Net, example: Examples, rate: float, biases: bool = True, bounds: Bounds | None = None
) -> TracedStep:
    """Step a copy of `net` on the first row of `example`.

    The first layer's inputs are given as one per row of its table, so a looked-up row shows its
    share and the others show zero: every nudge is then an input times a delta, or zero where it
    would push a weight out of `bounds`.
    """
    shape, first_row = net.shape, np.zeros(1, np.int64)
    # With no groups, nothing is updated.
    recorder = Learner(net.copy(), [], batch_size=1, keep_all=True, bounds=bounds)
    losses = recorder.train(example, first_row, 0.0)
    after = net.copy()
    groups = plain_groups(shape, "sgd", biases=biases)
    Learner(after, groups, 1, bounds=bounds).train(example, first_row, rate)

    work, gradients, layers = recorder.work, recorder.gradients(), []
    inputs = np.concatenate(
        [
            _in_full(work, work.ends[0]["one_hot"], shape.n_codes),
            _in_full(work, work.ends[0]["blends"], shape.layout.curves.n_rows),
            _first_row(work.values, work.layers[0]["inputs"]),
            _in_full(work, work.ends[0]["grid_blends"], len(net.grids)),
        ]
    )
    versions = zip(*map(_layers_with_grids, (net, gradients, after)), strict=True)
    for index, (old, gradient, new) in enumerate(versions):
        sums, outputs, slopes, deltas = (
            _first_row(work.values, work.layers[index][part])
            for part in ("sums", "outputs", "slopes", "grad_sums")
        )
        layers.append(
            LayerStep(
                inputs=inputs,
                weights=old.weights.T.copy(),
                bias=old.bias.copy(),
                sum=sums,
                activation=shape.activations[index],
                output=outputs,
                slope=slopes,
                delta=deltas,
                nudge=gradient.weights.T.copy(),
                bias_nudge=gradient.bias * biases,
                new_weights=new.weights.T.copy(),
                new_bias=new.bias.copy(),
            )
        )
        inputs = outputs
    predictions = _first_row(work.values, work.ends[0]["predictions"])
    direct = _direct_step(work, net, gradients, after) if shape.direct.columns else None
    return TracedStep(predictions, losses, layers, direct, after)
