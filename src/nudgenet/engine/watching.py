"""One row through one plain step of gradient descent, with every number on the way kept."""

from dataclasses import dataclass

import numpy as np

from nudgenet.engine.layout import Examples
from nudgenet.engine.learner import Learner, plain_groups
from nudgenet.engine.net import Net, layers_of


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
class WatchedStep:
    predictions: np.ndarray
    losses: np.ndarray  # One per target.
    layers: list[LayerStep]
    net: Net  # After the step.


def watch_step(net: Net, example: Examples, rate: float, biases: bool = True) -> WatchedStep:
    """Step a copy of `net` on the first row of `example`.

    The first layer's inputs are given as one per row of its table, so a looked-up row shows its
    share and the others show zero: every nudge is then an input times a delta.
    """
    shape, first_row = net.shape, np.zeros(1, np.int64)
    watcher = Learner(net, [], batch_size=1, keep_all=True)  # With no spans, nothing is updated.
    losses = watcher.train(example, first_row, 0.0)
    stepper = Learner(net.copy(), plain_groups(shape, biases=biases), 1, "sgd")
    stepper.train(example, first_row, rate)

    work = watcher.work
    inputs = np.zeros(shape.curve_starts[-1] + shape.n_numbers, work.values.dtype)
    inputs[shape.curve_starts[-1] :] = example.inputs.numbers[0]
    n_looked_up = work.indices[0]
    np.add.at(inputs, work.indices[1:][:n_looked_up], work.values[work.shares :][:n_looked_up])

    layers = []
    gradients = layers_of(shape, watcher.optimizer.gradients)
    for index, (old, new) in enumerate(zip(net.layers, stepper.net.layers, strict=True)):
        sums, outputs, slopes, deltas = (
            work.values[work.layers[index][part] :][: len(old.bias)].copy()
            for part in ("sums", "outputs", "slopes", "deltas")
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
                nudge=gradients[index].weights.T.copy(),
                bias_nudge=gradients[index].bias * biases,
                new_weights=new.weights.T.copy(),
                new_bias=new.bias.copy(),
            )
        )
        inputs = outputs
    predictions = work.values[work.predictions :][: shape.widths[-1]].copy()
    return WatchedStep(predictions, losses, layers, stepper.net)
