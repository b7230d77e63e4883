"""What a neuron does with its sum, and the slope that backpropagation needs from it."""

from nudgenet.engine.compiling import helper, inlined
from nudgenet.engine.dropout import Masks, draw_mask
from nudgenet.engine.vectors import (
    Pointer,
    Vector,
    exp,
    lanes,
    load,
    multiply_add,
    spread,
    store,
    where_positive,
)

ACTIVATIONS = ("identity", "relu", "sigmoid", "tanh", "silu")
IDENTITY, RELU, SIGMOID, TANH, SILU = range(len(ACTIVATIONS))


@inlined
def _value_and_slope(activation: int, x: Vector) -> tuple[Vector, Vector]:
    if activation == IDENTITY:
        return x, spread(1, x)
    if activation == RELU:
        return where_positive(x, x), where_positive(x, 1)  # No slope exists at 0; we use 0.
    logistic = 1 / (1 + exp(x * (-2 if activation == TANH else -1)))
    if activation == SIGMOID:
        return logistic, logistic * (1 - logistic)
    if activation == TANH:
        tanh = multiply_add(logistic, 2, -1)
        return tanh, 1 - tanh * tanh
    silu = x * logistic
    return silu, multiply_add(silu, 1 - logistic, logistic)


@helper
def activate(
    activation: int,
    sums: Pointer,
    shape: tuple[int, int, int],
    masks: Masks,
    learning: bool,
    outputs_out: Pointer,
    slopes_out: Pointer,
) -> None:
    """Apply the activation to (rows, units, stride) sums, which `outputs_out` may overwrite.

    When learning, also drop units out and keep each slope.
    """
    n_rows, n_units, stride = shape
    for row in range(n_rows):
        mask = draw_mask(masks, row)
        for unit in range(0, n_units, lanes(sums)):
            cell = row * stride + unit
            value, slope = _value_and_slope(activation, load(sums, cell))
            if learning:
                kept = load(mask, unit)
                value = value * kept
                store(slopes_out, cell, slope * kept)
            store(outputs_out, cell, value)
