"""Row-wise RMSprop: a row's gradient is divided by the running size of that row's gradients.

It keeps two numbers for each row, where Adam keeps two for each weight. A table too large for the
cache trains as fast as it can be read, so that is about three times as fast.
"""

import math

from nudgenet.engine.cpu.compiling import inlined
from nudgenet.engine.cpu.matrix import Matrix, across, dot_row
from nudgenet.engine.cpu.vectors import Row, load, multiply_add, store
from nudgenet.engine.optimizers.state import EPSILON

_MEMORY = 100  # Updates.


@inlined
def update(rate: float, decay: float, gradient: Matrix, state: Row, weights: Row) -> None:
    """`gradient` has one row. `state` is its count of updates, then its mean square."""
    state[0] = min(state[0] + 1, _MEMORY)
    state[1] += (dot_row(gradient, 0, gradient[0]) / gradient.n_columns - state[1]) / state[0]
    factor, kept = -rate / math.sqrt(state[1] + EPSILON**2), 1 - rate * decay
    for columns in across(gradient):
        decayed = load(weights, columns) * kept
        store(weights, columns, multiply_add(load(gradient[0], columns), factor, decayed))
