"""Turning nudges into new weights: SGD and AdamW, span by span of the parameters."""

import math
from typing import Any, NamedTuple

import numpy as np

from nudgenet.engine.compiling import helper, inlined
from nudgenet.engine.lookups import Lookups
from nudgenet.engine.tile import ALONE, Matrix, multiply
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

# How a span is updated.
#   DENSE: every weight, at every step.
#   SPARSE: only the rows that the batch looked up, so that 100,000 categories cost no more than 10.
#   COLUMN: the rows that serve one input. Each row's step carries over to its neighbours, which
#       keeps a curve smooth, and the span learns one gain, which lets a useless input fade.
DENSE, SPARSE, COLUMN, ORTHOGONAL = range(4)

SPAN = np.dtype(
    [
        *((name, "i8") for name in ("method", "start", "n_rows", "stride", "width")),
        *((name, "f8") for name in ("rate", "decay", "carry", "gain_rate")),
        *((name, "f8") for name in ("gain", "gain_mean", "gain_square")),
    ]
)

_EPSILON = 1e-8
# Adding and subtracting this rounds to zero what would otherwise decay into slow denormals.
_FLUSH = 1e-10


class Span(NamedTuple):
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


class Optimizer(NamedTuple):
    """`gradients`, `means` and `squares` are laid out like the parameters."""

    spans: np.ndarray
    gradients: np.ndarray
    means: np.ndarray
    squares: np.ndarray
    updated_at: np.ndarray  # The last step that updated each row of the category table.
    is_adam: bool
    beta1: float
    beta2: float
    spare: np.ndarray
    coefs: np.ndarray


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
    """Step as if each row were `gain` times (a weight of its own + `carry` times the row before)."""
    width, carry, stride = lanes(step.parameters), span.carry, span.stride
    zero = spread(0, step.parameters)
    first, last = span.start, span.start + (span.n_rows - 1) * stride
    gain_gradients = zero
    for unit in range(0, span.width, width):
        carried = zero
        for cell in range(last + unit, first - 1, -stride):
            gradient = load(step.gradients, cell)
            gain_gradients = multiply_add(gradient, load(step.parameters, cell), gain_gradients)
            carried = multiply_add(carried, carry, gradient + _FLUSH - _FLUSH)
            store(step.gradients, cell, _direction(step, cell, carried))

    gain_gradient = total(gain_gradients)
    span.gain_mean += (1 - step.beta1) * (gain_gradient - span.gain_mean)
    span.gain_square += (1 - step.beta2) * (gain_gradient**2 - span.gain_square)
    gain_direction = step.correction * span.gain_mean / (math.sqrt(span.gain_square) + _EPSILON)
    gain = span.gain - rate * span.gain_rate * gain_direction
    gain = 0.02 if gain < 0.02 else gain
    kept *= gain / span.gain
    span.gain = gain

    size = -rate * span.rate * gain * math.sqrt(1 - carry**2)
    for unit in range(0, span.width, width):
        carried = zero
        for cell in range(first + unit, last + stride, stride):
            carried = multiply_add(carried, carry, load(step.gradients, cell))
            store(
                step.parameters,
                cell,
                multiply_add(carried, size, load(step.parameters, cell) * kept),
            )
            store(step.gradients, cell, zero)


@helper
def _update_orthogonal(
    step: _Step, span: Any, rate: float, kept: float, spare: Pointer, coefs: np.ndarray
) -> None:
    width, stride, n, m = lanes(spare), span.stride, span.n_rows, span.width
    size = n * stride
    x = Matrix(at(step.gradients, span.start), stride)
    y = Matrix(at(step.squares, span.start), stride)
    gram, poly = Matrix(spare, stride), Matrix(at(spare, m * stride), stride)
    means = at(step.means, span.start)
    beta = coefs[0]
    squares = spread(0, spare)
    for cell in range(0, size, width):
        gradient = load(x.data, cell)
        mean = multiply_add(load(means, cell), beta, gradient) + _FLUSH - _FLUSH
        store(means, cell, mean)
        ahead = multiply_add(mean, beta, gradient)
        store(x.data, cell, ahead)
        squares = multiply_add(ahead, ahead, squares)
    scale = 1 / (math.sqrt(total(squares)) + 1e-12)
    for cell in range(0, size, width):
        store(x.data, cell, load(x.data, cell) * scale)
    for i in range(1, len(coefs), 3):
        a, b, c = coefs[i], coefs[i + 1], coefs[i + 2]
        multiply(x, True, x, gram, (m, n, m), ALONE, spare)
        multiply(gram, False, gram, poly, (m, m, m), ALONE, spare)
        for row in range(m):
            for cell in range(row * stride, row * stride + m, width):
                store(
                    poly.data,
                    cell,
                    multiply_add(load(poly.data, cell), c, load(gram.data, cell) * b),
                )
            poly.data[row * stride + row] += a
        multiply(x, False, poly, y, (n, m, m), ALONE, spare)
        x, y = y, x
    weights = at(step.parameters, span.start)
    for cell in range(0, size, width):
        store(
            weights,
            cell,
            multiply_add(load(x.data, cell), -rate * span.rate, load(weights, cell) * kept),
        )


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
        elif span.method == ORTHOGONAL:
            _update_orthogonal(step, span, rate, kept, at(optimizer.spare, 0), optimizer.coefs)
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
