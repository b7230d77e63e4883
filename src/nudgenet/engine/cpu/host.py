"""The vector unit of this processor."""

import os
from typing import NamedTuple

from numba.core import codegen, config


class VectorUnit(NamedTuple):
    n_bytes: int
    tile_vectors: int  # Six rows of this many accumulators fit the registers, with the operands.


VECTOR_UNITS = {
    "avx512": VectorUnit(64, 4),
    "avx2": VectorUnit(32, 2),
    "neon": VectorUnit(16, 4),
    "portable": VectorUnit(16, 2),
}


def _detect() -> str:
    listed = config.CPU_FEATURES
    features = (codegen.get_host_cpu_features() if listed is None else listed).split(",")
    for feature, unit in (("+avx512f", "avx512"), ("+avx2", "avx2"), ("+neon", "neon")):
        if feature in features:
            return unit
    return "portable"


VECTOR_UNIT = VECTOR_UNITS[os.environ.get("NUDGENET_VECTORS") or _detect()]
