"""Adam (Kingma and Ba 2015) divides the gradient's running mean by its running size.

Weight decay shrinks the weights directly (Loshchilov and Hutter 2019). Epsilon is inside the root.
"""

from typing import Any

from nudgenet.engine.cpu.compiling import inlined
from nudgenet.engine.cpu.matrix import cells
from nudgenet.engine.cpu.vectors import broadcast, load, multiply_add, sqrt, store
from nudgenet.engine.optimizers.state import EPSILON, GroupState, Step, flushed


@inlined
def update(step: Step, group: Any, own: GroupState) -> None:
    rate, kept = step.rate * group.rate, 1 - step.rate * group.decay
    beta1, beta2 = step.beta1, step.beta2
    for cell in cells(own.weights):
        gradient = flushed(load(own.gradients, cell))
        mean = multiply_add(load(own.means, cell), beta1, gradient * (1 - beta1))
        fresh = multiply_add(gradient * (1 - beta2), gradient, EPSILON**2 * (1 - beta2))
        square = multiply_add(load(own.squares, cell), beta2, fresh)
        store(own.means, cell, flushed(mean))
        store(own.squares, cell, square)
        direction = mean * step.correction / sqrt(square)
        store(own.weights, cell, multiply_add(direction, -rate, load(own.weights, cell) * kept))
        store(own.gradients, cell, broadcast(0, gradient))
