"""Turning nudges into new weights: SGD, AdamW and its variants, span by span."""

import math
from typing import Any, NamedTuple

import numpy as np

from nudgenet.engine.compiling import helper, inlined
from nudgenet.engine.lookups import Lookups
from nudgenet.engine.tile import ALONE, Matrix, multiply, transpose
from nudgenet.engine.vectors import (
    Pointer,
    Vector,
    at,
    lanes,
    load,
    multiply_add,
    spread,
    sqrt,
    store,
    total,
)
from nudgenet.engine.whitening import norm, refine

# How a span is updated.
#   DENSE: every weight, at every step.
#   SPARSE: only the rows that the batch looked up, so that 100,000 categories cost no more than 10.
#   COLUMN: the rows that serve one input. Each row's step carries over to its neighbours, which
#       keeps a curve smooth, and the span learns one gain, which lets a useless input fade.
#   WHITENED: a whole layer at once; see `whitening`.
DENSE, SPARSE, COLUMN, WHITENED = range(4)

SPAN = np.dtype(
    [
        *((name, "i8") for name in ("method", "start", "n_rows", "stride", "width")),
        *((name, "f8") for name in ("rate", "decay", "carry", "gain_rate")),
        *((name, "f8") for name in ("gain", "gain_mean", "gain_square")),
        *((name, "i8") for name in ("left", "left_stride", "right")),
    ]
)

_EPSILON = 1e-8
# Adding and subtracting this rounds to zero what would otherwise decay into slow denormals.
_FLUSH = 1e-10
_SMALLEST_GAIN = 0.02
_REFINE_EVERY, _REFINE_FIRST = 4, 32  # Steps.


class ParameterGroup(NamedTuple):
    """Rows of the parameters that share a rule. `rate` and `decay` multiply the step's rate."""

    method: int
    start: int
    n_rows: int
    stride: int
    width: int
    rate: float = 1.0
    decay: float = 0.0
    carry: float = 0.0
    gain_rate: float = 0.0
    gain: float = 1.0
    gain_mean: float = 0.0
    gain_square: float = 0.0
    left: int = 0  # Where its whitening factors lie.
    left_stride: int = 0
    right: int = 0


class Optimizer(NamedTuple):
    """`gradients`, `means` and `squares` are laid out like the parameters."""

    spans: np.ndarray
    gradients: np.ndarray
    means: np.ndarray
    squares: np.ndarray
    updated_at: np.ndarray  # The last step that updated each row of the category table.
    factors: np.ndarray  # Room to refine one whitening factor, and then all of them.
    is_adam: bool
    beta1: float
    beta2: float


class _Step(NamedTuple):
    parameters: Pointer
    gradients: Pointer
    means: Pointer
    squares: Pointer
    is_adam: bool
    beta1: float
    beta2: float
    correction: float  # Undoes the moments' bias towards their starting value of zero.


@inlined
def _direction(step: _Step, cell: int, gradient: Vector) -> Vector:
    """Adam (Kingma and Ba 2015) divides the gradient's running mean by its running size."""
    if not step.is_adam:
        return gradient
    gradient = gradient + _FLUSH - _FLUSH
    mean = multiply_add(load(step.means, cell), step.beta1, gradient * (1 - step.beta1))
    fresh = multiply_add(gradient * (1 - step.beta2), gradient, _EPSILON**2 * (1 - step.beta2))
    square = multiply_add(load(step.squares, cell), step.beta2, fresh)
    store(step.means, cell, mean + _FLUSH - _FLUSH)
    store(step.squares, cell, square)
    return mean * step.correction / sqrt(square)


@helper
def _update_run(step: _Step, start: int, size: int, rate: float, kept: float) -> None:
    """Weight decay shrinks the weights directly (Loshchilov and Hutter 2019): `kept` remains."""
    for cell in range(start, start + size, lanes(step.parameters)):
        direction = _direction(step, cell, load(step.gradients, cell))
        weights = multiply_add(direction, -rate, load(step.parameters, cell) * kept)
        store(step.parameters, cell, weights)
        store(step.gradients, cell, spread(0, direction))


@helper
def _update_column(step: _Step, span: Any, rate: float, kept: float) -> None:
    """Step as if each row were `gain` times (its own weights + `carry` times the row before).

    The rows share one running size per unit, so a row with little evidence moves little.
    """
    carry, stride, beta1, beta2 = span.carry, span.stride, step.beta1, step.beta2
    zero = spread(0, step.parameters)
    size = -rate * span.rate * span.gain * math.sqrt(1 - carry**2) * step.correction
    gain_direction = step.correction * span.gain_mean / (math.sqrt(span.gain_square) + _EPSILON)
    gain = span.gain - rate * span.gain_rate * gain_direction
    gain = _SMALLEST_GAIN if gain < _SMALLEST_GAIN else gain
    kept, span.gain = kept * gain / span.gain, gain

    gain_gradients = zero
    for first in range(span.start, span.start + span.width, lanes(step.parameters)):
        carried, squares, cell = zero, zero, first + span.n_rows * stride
        while cell > first:
            cell -= stride
            gradient = load(step.gradients, cell)
            store(step.gradients, cell, zero)
            gain_gradients = multiply_add(gradient, load(step.parameters, cell), gain_gradients)
            carried = multiply_add(carried, carry, gradient)
            flushed = carried + _FLUSH - _FLUSH
            squares = multiply_add(flushed, flushed, squares)
            mean = multiply_add(load(step.means, cell), beta1, flushed * (1 - beta1))
            store(step.means, cell, mean + _FLUSH - _FLUSH)
        fresh = (squares * (1 / span.n_rows) + _EPSILON**2) * (1 - beta2)
        square = multiply_add(load(step.squares, first), beta2, fresh)
        store(step.squares, first, square)
        carried, factor = zero, size / sqrt(square)
        for _ in range(span.n_rows):
            carried = multiply_add(carried, carry, load(step.means, cell))
            weights = multiply_add(carried, factor, load(step.parameters, cell) * kept)
            store(step.parameters, cell, weights)
            cell += stride

    gain_gradient = total(gain_gradients)
    span.gain_mean += (1 - beta1) * (gain_gradient - span.gain_mean)
    span.gain_square += (1 - beta2) * (gain_gradient**2 - span.gain_square)


@helper
def _update_whitened(
    step: _Step, span: Any, rate: float, kept: float, count: int, factors: Pointer
) -> None:
    """Nesterov momentum, whitened, and scaled to the size of an orthogonal matrix."""
    n_rows, n_units, stride, start = span.n_rows, span.width, span.stride, span.start
    cells = range(start, start + n_rows * stride, lanes(factors))
    for cell in cells:
        gradient = load(step.gradients, cell)
        mean = multiply_add(load(step.means, cell), step.beta1, gradient) + _FLUSH - _FLUSH
        store(step.means, cell, mean)
        store(step.gradients, cell, multiply_add(mean, step.beta1, gradient))

    # This method keeps no squares, so their place serves as scratch.
    move, half = Matrix(at(step.gradients, start), stride), Matrix(at(step.squares, start), stride)
    left = Matrix(at(factors, span.left), span.left_stride)
    right = Matrix(at(factors, span.right), stride)
    multiply(left, False, move, half, (n_rows, n_rows, n_units), ALONE, factors)
    multiply(half, False, right, move, (n_rows, n_units, n_units), ALONE, factors)
    scale = math.sqrt(n_rows if n_rows < n_units else n_units) / norm(move, n_rows, n_units)
    size = -rate * span.rate
    for cell in cells:
        direction = load(step.gradients, cell) * scale
        store(step.gradients, cell, direction)
        weights = multiply_add(direction, size, load(step.parameters, cell) * kept)
        store(step.parameters, cell, weights)

    if count % _REFINE_EVERY == 0 or count < _REFINE_FIRST:
        refine(right, n_units, move, n_rows, factors)
        flipped = Matrix(at(factors, 2 * left.stride**2), left.stride)
        transpose(move, n_rows, n_units, flipped)
        refine(left, n_rows, flipped, n_units, factors)


@helper
def update(
    optimizer: Optimizer,
    count: int,
    rate: float,
    lookups: Lookups,
    n_rows: int,
    parameters: np.ndarray,
) -> None:
    """Take step number `count`, from 1, and clear the gradients that it used."""
    beta1, beta2 = optimizer.beta1, optimizer.beta2
    step = _Step(
        at(parameters, 0),
        at(optimizer.gradients, 0),
        at(optimizer.means, 0),
        at(optimizer.squares, 0),
        optimizer.is_adam,
        beta1,
        beta2,
        math.sqrt(1 - beta2**count) / (1 - beta1**count),
    )
    for span in optimizer.spans:
        kept = 1 - rate * span.decay
        if span.method == DENSE:
            _update_run(step, span.start, span.n_rows * span.stride, rate * span.rate, kept)
        elif span.method == COLUMN:
            _update_column(step, span, rate, kept)
        elif span.method == WHITENED:
            _update_whitened(step, span, rate, kept, count, at(optimizer.factors, 0))
        else:
            updated_at, first = at(optimizer.updated_at, 0), span.start // span.stride
            for row in range(n_rows):
                for index in range(
                    row * lookups.stride, row * lookups.stride + lookups.counts[row]
                ):
                    entry = lookups.rows[index]
                    if first <= entry < first + span.n_rows and updated_at[entry] != count:
                        updated_at[entry] = count
                        _update_run(step, entry * span.stride, span.stride, rate * span.rate, kept)
