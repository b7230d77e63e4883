"""Dropout without a random number per unit: each row reads a window of one shuffled pool."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from nudgenet.engine.cpu.compiling import inlined
from nudgenet.engine.cpu.memory import PAD
from nudgenet.engine.cpu.vectors import Row, at

_WINDOW_BITS = 11


class Masks(NamedTuple):
    pool: np.ndarray
    seed: int


def mask_pool(rate: float, width: int, dtype: DTypeLike, rng: np.random.Generator) -> np.ndarray:
    """Zeros at the given rate, and elsewhere the factor that keeps the mean at one."""
    size, n_dropped = 2**_WINDOW_BITS, int(rate * 2**_WINDOW_BITS)
    if not n_dropped:
        return keeping_all(width, dtype)
    cycle = np.full(size, size / (size - n_dropped), dtype)
    cycle[rng.choice(size, n_dropped, replace=False)] = 0
    return np.resize(cycle, size + width + PAD)


def keeping_all(width: int, dtype: DTypeLike) -> np.ndarray:
    """A pool that drops nothing."""
    return np.ones(2**_WINDOW_BITS + width + PAD, dtype)


@inlined
def draw_mask(masks: Masks, row: int) -> Row:
    """The window for this row: a multiplicative hash of the seed and the row."""
    mixed = (masks.seed * 65537 + row) * 0x2545F4914F6CDD1D
    mixed = (mixed ^ (mixed >> 29)) * 0x5851F42D4C957F2D
    return at(masks.pool, (mixed >> 40) & (2**_WINDOW_BITS - 1))
