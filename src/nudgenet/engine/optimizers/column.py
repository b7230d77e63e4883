"""Adam for the rows of weights that serve one input column: a number, a curve or a category.

It steps as if each row were `gain` times (its own weights + `carry` times the row before). Carrying
keeps a curve smooth, and the gain, which is learned, lets a useless input fade. The rows share one
running size per unit, so a row with little evidence moves little.
"""

import math
from typing import Any

from nudgenet.engine.cpu.compiling import inlined
from nudgenet.engine.cpu.matrix import across
from nudgenet.engine.cpu.vectors import broadcast, load, multiply_add, sqrt, store, total
from nudgenet.engine.optimizers.state import EPSILON, GroupState, Step, flushed

_SMALLEST_GAIN = 0.02


@inlined
def update(step: Step, group: Any, own: GroupState) -> None:
    carry, n_rows, beta1, beta2 = group.carry, own.weights.n_rows, step.beta1, step.beta2
    size = -step.rate * group.rate * group.gain * math.sqrt(1 - carry**2) * step.correction
    gain_direction = step.correction * group.gain_mean / (math.sqrt(group.gain_square) + EPSILON)
    gain = group.gain - step.rate * group.gain_rate * gain_direction
    gain = _SMALLEST_GAIN if gain < _SMALLEST_GAIN else gain
    kept, group.gain = (1 - step.rate * group.decay) * gain / group.gain, gain

    gain_gradients = zero = broadcast(0, own.weights)
    for units in across(own.weights):
        carried, squares = zero, zero
        for row in range(n_rows - 1, -1, -1):
            gradient = load(own.gradients[row], units)
            store(own.gradients[row], units, zero)
            gain_gradients = multiply_add(gradient, load(own.weights[row], units), gain_gradients)
            carried = multiply_add(carried, carry, gradient)
            gradient = flushed(carried)
            squares = multiply_add(gradient, gradient, squares)
            mean = multiply_add(load(own.means[row], units), beta1, gradient * (1 - beta1))
            store(own.means[row], units, flushed(mean))
        fresh = (squares * (1 / n_rows) + EPSILON**2) * (1 - beta2)
        square = multiply_add(load(own.squares[0], units), beta2, fresh)
        store(own.squares[0], units, square)
        carried, factor = zero, size / sqrt(square)
        for row in range(n_rows):
            carried = multiply_add(carried, carry, load(own.means[row], units))
            weights = multiply_add(carried, factor, load(own.weights[row], units) * kept)
            store(own.weights[row], units, weights)

    gain_gradient = total(gain_gradients)
    group.gain_mean += (1 - beta1) * (gain_gradient - group.gain_mean)
    group.gain_square += (1 - beta2) * (gain_gradient**2 - group.gain_square)
