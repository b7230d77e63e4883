"""The vector unit of this processor, and memory laid out to suit any of them."""

import os
from typing import NamedTuple

import numpy as np
from numba.core import codegen, config
from numpy.typing import DTypeLike


class VectorUnit(NamedTuple):
    n_bytes: int
    tile_vectors: int  # Six rows of this many accumulators fit the registers, with the operands.


VECTOR_UNITS = {
    "avx512": VectorUnit(64, 4),
    "avx2": VectorUnit(32, 2),
    "neon": VectorUnit(16, 4),
    "portable": VectorUnit(16, 2),
}

# The lanes of the widest unit. Rows are padded to it, so arrays move between machines unchanged.
PAD = 16
_CACHE_LINE = 64


def _detect() -> str:
    listed = config.CPU_FEATURES
    features = (codegen.get_host_cpu_features() if listed is None else listed).split(",")
    for feature, unit in (("+avx512f", "avx512"), ("+avx2", "avx2"), ("+neon", "neon")):
        if feature in features:
            return unit
    return "portable"


VECTOR_UNIT = VECTOR_UNITS[os.environ.get("NUDGENET_VECTORS") or _detect()]


def padded(count: int) -> int:
    return -(-count // PAD) * PAD


def aligned_zeros(size: int, dtype: DTypeLike) -> np.ndarray:
    """A flat array that starts on a cache line, so that no vector straddles two."""
    spare = np.zeros(size + PAD, dtype)
    start = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[start : start + size]


def aligned(array: np.ndarray) -> np.ndarray:
    """An aligned copy of a flat array."""
    copy = aligned_zeros(array.size, array.dtype)
    copy[:] = array
    return copy
