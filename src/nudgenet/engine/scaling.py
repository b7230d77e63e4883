"""Raw numbers to what the first layer takes: a scaled number, a gap flag, a place on a curve."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nudgenet.engine.compiling import kernel
from nudgenet.engine.vectors import at

SOFT_LIMIT = 3.0

_SCALE = np.dtype(
    [
        *((name, "f8") for name in ("center", "spread")),
        *((name, "i8") for name in ("flag", "curve", "first_knot", "n_knots")),
    ]
)


class Scale(NamedTuple):
    """How one series of numbers is encoded.

    Its number is z / sqrt(1 + (z / 3)²), where z = (value - center) / spread. With three or more
    `knots`, it also has a curve: the knots lie evenly from position 0 to 1, and values in
    proportion between them. A gap reads as `center`, and sets a flag if `flags_gaps`.
    """

    center: float
    spread: float
    knots: tuple[float, ...] = ()
    flags_gaps: bool = False

    @property
    def has_curve(self) -> bool:
        return len(self.knots) > 2


@kernel
def _encode(
    scales: np.ndarray,
    knots: np.ndarray,
    series: np.ndarray,
    numbers_out: np.ndarray,
    positions_out: np.ndarray,
) -> None:
    n_rows, n_numbers, n_curves = series.shape[1], numbers_out.shape[1], positions_out.shape[1]
    for start in range(0, n_rows, 256):  # Blocks of rows keep the outputs in cache.
        for index in range(len(scales)):
            scale, values = scales[index], at(series, index * n_rows)
            own, n_knots = at(knots, scale.first_knot), scale.n_knots
            for row in range(start, start + 256 if start + 256 < n_rows else n_rows):
                numbers, is_gap = at(numbers_out, row * n_numbers), not math.isfinite(values[row])
                value = scale.center if is_gap else values[row]
                z = (value - scale.center) / scale.spread
                z = 1e9 if z > 1e9 else -1e9 if z < -1e9 else z
                numbers[index] = z / math.sqrt(1 + z * z / SOFT_LIMIT**2)
                if scale.flag >= 0:
                    numbers[scale.flag] = is_gap
                if scale.curve >= 0:
                    below, size = 0, n_knots - 1
                    while size > 1:
                        half = size >> 1
                        below += half * (own[below + half] <= value)
                        size -= half
                    part = (value - own[below]) / (own[below + 1] - own[below])
                    part = 1.0 if part > 1 else part if part > 0 else 0.0
                    at(positions_out, row * n_curves)[scale.curve] = (below + part) / (n_knots - 1)


class Scaler:
    """Applies several scales in one call. Series i gives number i; the flags follow them all.

    `flags` and `curves` give each series' own number and position, or -1.
    """

    def __init__(self, scales: Sequence[Scale]) -> None:
        self.flags: list[int] = []
        self.curves: list[int] = []
        self.n_numbers, self.n_curves = len(scales), 0
        records, knots = [], list[float]()
        for scale in scales:
            self.flags.append(self.n_numbers if scale.flags_gaps else -1)
            self.curves.append(self.n_curves if scale.has_curve else -1)
            self.n_numbers += scale.flags_gaps
            self.n_curves += scale.has_curve
            places = self.flags[-1], self.curves[-1], len(knots), len(scale.knots)
            records.append((scale.center, scale.spread, *places))
            knots += scale.knots
        self._records, self._knots = np.array(records, _SCALE), np.array(knots, np.float64)

    def apply(self, series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """float64 (n_series, n_rows) in C order, to float32 numbers and positions by row."""
        numbers = np.empty((series.shape[1], self.n_numbers), np.float32)
        positions = np.empty((series.shape[1], self.n_curves), np.float32)
        _encode(self._records, self._knots, series, numbers, positions)
        return numbers, positions
