"""What a neuron does with its sum, and the slope that backpropagation needs from it."""

import numpy as np

from nudgenet.engine.cpu.compiling import helper, inlined
from nudgenet.engine.cpu.matrix import Matrix, across, cells
from nudgenet.engine.cpu.vectors import (
    Vector,
    broadcast,
    exp,
    load,
    multiply_add,
    store,
    where_positive,
    within,
)
from nudgenet.engine.layers.dropout import Masks, draw_mask

ACTIVATIONS = ("identity", "relu", "sigmoid", "tanh", "silu", "smelu")
IDENTITY, RELU, SIGMOID, TANH, SILU, SMELU = range(len(ACTIVATIONS))
# SmeLU (Shamir et al. 2020) is a ReLU whose corner is a parabola, this far either side of zero.
# Lowered to pass through zero, it is close to SiLU, but it never falls, even by rounding.
SMELU_REACH = 1.25


@inlined
def monotone_exp(x: Vector) -> Vector:
    """Near zero, x has finer steps than e^x, whose last digit can then fall as x rises.

    So x is first rounded to the steps of numbers near 1.
    """
    return exp(x + np.float32(1.5) - np.float32(1.5))


@inlined
def _value_and_slope(activation: int, x: Vector) -> tuple[Vector, Vector]:
    if activation == IDENTITY:
        return x, broadcast(1, x)
    if activation == RELU:
        return where_positive(x, x), where_positive(x, 1)  # No slope exists at 0; we use 0.
    if activation == SMELU:
        slope, beyond = within(multiply_add(x, 0.5 / SMELU_REACH, 0.5), 0, 1), x - SMELU_REACH
        bend = multiply_add(slope * slope, SMELU_REACH, -SMELU_REACH / 4)
        return bend + where_positive(beyond, beyond), slope
    if activation == SILU:
        logistic = 1 / (1 + exp(x * -1))
        silu = x * logistic
        return silu, multiply_add(silu, 1 - logistic, logistic)
    logistic = 1 / (1 + monotone_exp(x * (-2 if activation == TANH else -1)))
    if activation == SIGMOID:
        return logistic, logistic * (1 - logistic)
    tanh = multiply_add(logistic, 2, -1)
    return tanh, 1 - tanh * tanh


@helper
def forward(
    activation: int,
    sums: Matrix,
    masks: Masks,
    is_training: bool,
    outputs_out: Matrix,
    slopes_out: Matrix,
) -> None:
    """outputs = activation(sums). In training, also drop units out and keep each slope."""
    for row in range(sums.n_rows):
        mask = draw_mask(masks, row)
        for units in across(sums):
            value, slope = _value_and_slope(activation, load(sums[row], units))
            if is_training:
                kept = load(mask, units)
                value = value * kept
                store(slopes_out[row], units, slope * kept)
            store(outputs_out[row], units, value)


@inlined
def backward(grad_outputs: Matrix, slopes: Matrix, grad_sums_out: Matrix) -> None:
    """grad_sums = grad_outputs * slopes. For a hidden layer, `dense.backward_to_inputs` does
    this too.
    """
    for cell in cells(slopes):
        store(grad_sums_out, cell, load(grad_outputs, cell) * load(slopes, cell))
