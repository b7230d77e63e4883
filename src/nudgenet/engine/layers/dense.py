"""A fully connected layer: sums = inputs @ weights + bias."""

from typing import Any, NamedTuple

import numpy as np

from nudgenet.engine.cpu.compiling import expanded
from nudgenet.engine.cpu.matrix import Matrix, sum_rows
from nudgenet.engine.cpu.products import matmul, matmul_plus, matmul_times, transpose


class Dense(NamedTuple):
    """The parameters, or their gradients: arrays in Python, and matrices in compiled code."""

    weights: Any  # (n_inputs, n_units)
    bias: Any  # (n_units,)


def initialize(
    layer: Dense, fan_in: int, gain: float, bias_deviation: float, rng: np.random.Generator
) -> None:
    """Normal weights, which make sums about `gain` times the size of the inputs."""
    layer.weights[:] = rng.standard_normal(layer.weights.shape, np.float32) * (gain / fan_in**0.5)
    layer.bias[:] = rng.normal(0, bias_deviation, len(layer.bias))


def initialize_plainly(layer: Dense, activation: str, rng: np.random.Generator) -> None:
    """The textbook's way. A rectifier silences half of its inputs, so it has twice the variance."""
    variance = (2 if activation in ("relu", "silu") else 1) / len(layer.weights)
    layer.weights[:] = rng.normal(0, np.sqrt(variance), layer.weights.shape)
    layer.bias[:] = 0


@expanded
def forward(layer: Dense, inputs: Matrix, sums_out: Matrix) -> None:
    matmul_plus(inputs, layer.weights, layer.bias, sums_out)


@expanded
def backward(inputs: Matrix, grad_sums: Matrix, grad_layer_out: Dense) -> None:
    """A weight's gradient is its input times the gradient of its sum. A bias's input is 1."""
    matmul(inputs.T, grad_sums, grad_layer_out.weights)
    sum_rows(grad_sums, grad_layer_out.bias)


@expanded
def backward_to_inputs(
    layer: Dense, grad_sums: Matrix, slopes_below: Matrix, spare: Matrix, grad_below_out: Matrix
) -> None:
    """The gradient of the sums below: (grad_sums @ weights.T) * the slopes of their activation."""
    transpose(layer.weights, spare)
    matmul_times(grad_sums, spare, slopes_below, grad_below_out)
