"""Plain gradient descent, with weight decay."""

from typing import Any

from nudgenet.engine.cpu.compiling import inlined
from nudgenet.engine.cpu.matrix import cells
from nudgenet.engine.cpu.vectors import broadcast, load, multiply_add, store
from nudgenet.engine.optimizers.state import GroupState, Step


@inlined
def update(step: Step, group: Any, own: GroupState) -> None:
    rate, kept = step.rate * group.rate, 1 - step.rate * group.decay
    for cell in cells(own.weights):
        gradient = load(own.gradients, cell)
        store(own.weights, cell, multiply_add(gradient, -rate, load(own.weights, cell) * kept))
        store(own.gradients, cell, broadcast(0, gradient))
