"""Raw numbers to what the first layer takes: a scaled number, a gap flag, a place on a curve."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from nudgenet.engine.cpu.compiling import inlined, kernel
from nudgenet.engine.cpu.matrix import as_matrix, rows_of
from nudgenet.engine.cpu.vectors import at, clip

SOFT_LIMIT = 3.0
_BLOCK = 256

Role: TypeAlias = Literal["", "increasing", "decreasing", "exposure"]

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
    A `role` is a promise about how predictions follow the series.
    """

    center: float
    divisor: float
    knots: tuple[float, ...] = ()
    flags_gaps: bool = False
    bounds: tuple[float, ...] = ()
    role: Role = ""

    @property
    def direction(self) -> int:
        return {"increasing": 1, "decreasing": -1}.get(self.role, 0)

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


@inlined
def _held(raw: float, center: float, least: float, most: float) -> float:
    value = raw if abs(raw) < math.inf else center
    return least if value < least else most if value > most else value


@inlined
def _position(knots: Any, n_steps: int, below: int, value: float) -> float:
    """On a curve, given the last of its knots that is not above the value."""
    low, high = knots[below], knots[below + 1]
    part = (value - low) / (high - low)
    part = part if part > 0 else 0.0
    part = part if part < 1 else 1.0
    return (below + part) * (1 / n_steps)


@inlined
def _encode_row(
    scales: np.ndarray,
    knots: np.ndarray,
    raw: Any,
    values: Any,
    spare_places: np.ndarray,
    numbers_out: Any,
    positions_out: Any,
) -> None:
    """With no other rows, it is the series' searches that take each step together."""
    indices, below, sizes = (
        at(spare_places, 0),
        at(spare_places, _BLOCK),
        at(spare_places, 2 * _BLOCK),
    )
    for start in range(0, len(scales), _BLOCK):
        count = longest = 0
        for index in range(start, min(start + _BLOCK, len(scales))):
            scale = scales[index]
            value = _held(raw[index], scale.center, scale.low, scale.high)
            numbers_out[index] = soft_clip((value - scale.center) / scale.divisor)
            if scale.flag >= 0:
                numbers_out[scale.flag] = not abs(raw[index]) < math.inf
            if scale.curve >= 0:
                indices[count], values[count] = index, value
                below[count], sizes[count] = scale.first_knot, scale.n_knots - 1
                count, longest = count + 1, max(longest, scale.n_knots - 1)
        while longest > 1:
            for curve in range(count):
                half = sizes[curve] >> 1
                below[curve] += half * (knots[below[curve] + half] <= values[curve])
                sizes[curve] -= half
            longest -= longest >> 1
        for curve in range(count):
            scale = scales[indices[curve]]
            own, found = at(knots, scale.first_knot), below[curve] - scale.first_knot
            positions_out[scale.curve] = _position(own, scale.n_knots - 1, found, values[curve])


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
    if n_rows == 1:
        own_numbers, own_positions = at(numbers_out, 0), at(positions_out, 0)
        _encode_row(scales, knots, at(series, 0), values, spare_places, own_numbers, own_positions)
        return
    for start in range(0, n_rows, _BLOCK):  # Blocks of rows keep the outputs in cache.
        count = _BLOCK if start + _BLOCK < n_rows else n_rows - start
        numbers = rows_of(as_matrix(numbers_out), start, count)
        positions = rows_of(as_matrix(positions_out), start, count)
        for index in range(len(scales)):
            scale, raw = scales[index], at(as_matrix(series)[index], start)
            center, divisor, flag, curve = scale.center, scale.divisor, scale.flag, scale.curve
            least, most = scale.low, scale.high
            for row in range(count):  # On adjacent values alone, so that it is vectorised.
                value = _held(raw[row], center, least, most)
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
                positions[row][curve] = _position(own, n_steps, below[row], values[row])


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
        spare = np.empty(2 * _BLOCK), np.empty(3 * _BLOCK, np.int64)
        _encode(self._records, self._knots, series, *spare, numbers_out, positions_out)

    def apply(self, series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        results = self.empty(series.shape[1])
        self.write(series, *results)
        return results
