"""Raw numbers to what the first layer takes: a scaled number, a gap flag, a place on a curve."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nudgenet.engine.cpu.compiling import inlined, kernel
from nudgenet.engine.cpu.matrix import as_matrix, rows_of
from nudgenet.engine.cpu.vectors import at, clip

SOFT_LIMIT = 3.0
_BLOCK = 256

_SCALE = np.dtype(
    [
        *((name, "f8") for name in ("center", "divisor", "low", "high")),
        *((name, "i8") for name in ("flag", "curve", "first_knot", "n_knots")),
    ]
)


class Scale(NamedTuple):
    """How one series of numbers is encoded.

    Its number is `soft_clip((value - center) / divisor)`. With three or more
    `knots`, it also has a curve: the knots lie evenly from position 0 to 1, and values in
    proportion between them. A gap reads as `center`, and sets a flag if `flags_gaps`.
    A value is first held within the two `bounds`, if there are any.
    """

    center: float
    divisor: float
    knots: tuple[float, ...] = ()
    flags_gaps: bool = False
    bounds: tuple[float, ...] = ()

    @property
    def ends(self) -> tuple[float, ...]:
        return self.bounds or (-math.inf, math.inf)

    @property
    def has_curve(self) -> bool:
        return len(self.knots) > 2


@inlined
def soft_clip(z: Any) -> Any:
    """z / sqrt(1 + (z / 3)²): nearly z near zero, and never beyond 3 either way.

    It also runs outside compiled code, on NumPy arrays and ONNX tensors. NaN stays NaN.
    """
    z = clip(z, 1e9)  # So that its square is finite.
    return z / np.sqrt(1 + z * z * (1 / SOFT_LIMIT**2))


@kernel
def _encode(
    scales: np.ndarray,
    knots: np.ndarray,
    series: np.ndarray,
    spare_values: np.ndarray,
    spare_places: np.ndarray,
    numbers_out: np.ndarray,
    positions_out: np.ndarray,
) -> None:
    n_rows = series.shape[1]
    values, scaled, below = at(spare_values, 0), at(spare_values, _BLOCK), at(spare_places, 0)
    for start in range(0, n_rows, _BLOCK):  # Blocks of rows keep the outputs in cache.
        count = _BLOCK if start + _BLOCK < n_rows else n_rows - start
        numbers = rows_of(as_matrix(numbers_out), start, count)
        positions = rows_of(as_matrix(positions_out), start, count)
        for index in range(len(scales)):
            scale, raw = scales[index], at(as_matrix(series)[index], start)
            center, divisor, flag, curve = scale.center, scale.divisor, scale.flag, scale.curve
            least, most = scale.low, scale.high
            for row in range(count):  # On adjacent values alone, so that it is vectorised.
                value = raw[row] if abs(raw[row]) < math.inf else center
                value = least if value < least else most if value > most else value
                values[row], scaled[row] = value, soft_clip((value - center) / divisor)
            for row in range(count):
                numbers[row][index], below[row] = scaled[row], 0
            for row in range(count if flag >= 0 else 0):
                numbers[row][flag] = not abs(raw[row]) < math.inf
            if curve < 0:
                continue
            # The rows' binary searches take each step together, so that none waits for memory.
            own, n_steps = at(knots, scale.first_knot), scale.n_knots - 1
            size = n_steps
            while size > 1:
                half = size >> 1
                for row in range(count):
                    below[row] += half * (own[below[row] + half] <= values[row])
                size -= half
            for row in range(count):
                low, high = own[below[row]], own[below[row] + 1]
                part = (values[row] - low) / (high - low)
                part = part if part > 0 else 0.0
                part = part if part < 1 else 1.0
                positions[row][curve] = (below[row] + part) * (1 / n_steps)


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
            records.append((scale.center, scale.divisor, *scale.ends, *places))
            knots += scale.knots
        self._records, self._knots = np.array(records, _SCALE), np.array(knots, np.float64)

    def empty(self, n_rows: int, n_more: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Room for the numbers, and for `n_more` after them, and for the positions."""
        numbers = np.empty((n_rows, self.n_numbers + n_more), np.float32)
        return numbers, np.empty((n_rows, self.n_curves), np.float32)

    def write(self, series: np.ndarray, numbers_out: np.ndarray, positions_out: np.ndarray) -> None:
        """float64 (n_series, n_rows) in C order, to float32 numbers and positions by row."""
        spare = np.empty(2 * _BLOCK), np.empty(_BLOCK, np.int64)
        _encode(self._records, self._knots, series, *spare, numbers_out, positions_out)

    def apply(self, series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        results = self.empty(series.shape[1])
        self.write(series, *results)
        return results
