"""What every rule is handed: `rule(step, group, own)`.

A rule that serves embeddings or curves must clear `own.gradients`, since those layers add to it.
"""

from typing import NamedTuple

import numpy as np

from nudgenet.engine.cpu.compiling import inlined
from nudgenet.engine.cpu.matrix import Matrix
from nudgenet.engine.cpu.vectors import Vector

EPSILON = 1e-8
_FLUSH = 1e-10


class Step(NamedTuple):
    number: int  # From 1.
    rate: float
    beta1: float
    beta2: float
    correction: float  # Undoes the moments' bias towards their starting value of zero.
    factors: np.ndarray  # See `whitened`.


class GroupState(NamedTuple):
    """One group's weights, and what the optimiser keeps for each, all laid out alike."""

    weights: Matrix
    gradients: Matrix
    means: Matrix
    squares: Matrix


@inlined
def flushed(values: Vector) -> Vector:
    """Rounds to zero what would otherwise decay into slow denormals."""
    return values + _FLUSH - _FLUSH
