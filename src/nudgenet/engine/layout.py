"""The shape of a network, and where each of its parts lies in flat memory."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from nudgenet.engine.activations import ACTIVATIONS
from nudgenet.engine.host import PAD, aligned_zeros, padded
from nudgenet.engine.losses import Head, head_records

_CURVE = np.dtype([("first", "i8"), ("stretch", "f8"), ("shift", "f8")])
_LAYER = np.dtype(
    [
        (name, "i8")
        for name in (
            *("n_inputs", "n_units", "activation"),
            *("weights", "weight_stride", "bias"),  # Offsets into the parameters.
            *("inputs", "input_stride", "sums", "outputs", "slopes", "deltas", "stride"),
        )
    ]
)


class Inputs(NamedTuple):
    """Rows as the engine takes them, all in C order.

    numbers : float (n_rows, n_numbers), each multiplied by its own row of weights
    positions : float (n_rows, n_curves), from 0 to 1 along each curve
    codes : int32 (n_rows, n_slots), rows of the category table, or -1 for none
    """

    numbers: np.ndarray
    positions: np.ndarray
    codes: np.ndarray

    @classmethod
    def plain(cls, numbers: np.ndarray) -> "Inputs":
        nothing = (len(numbers), 0)
        return cls(numbers, np.empty(nothing, numbers.dtype), np.empty(nothing, np.int32))

    @property
    def n_rows(self) -> int:
        return len(self.numbers)

    def take(self, rows: np.ndarray | slice) -> "Inputs":
        return Inputs(*(np.ascontiguousarray(part[rows]) for part in self))


class Examples(NamedTuple):
    """Inputs with their right answers.

    targets, weights : float (n_rows, n_targets). An unknown target is 0, with a weight of 0.
    """

    inputs: Inputs
    targets: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Examples":
        return Examples(self.inputs.take(rows), self.targets[rows], self.weights[rows])


class Curve(NamedTuple):
    """A position p falls at row p * stretch + shift of the curve's own table."""

    stretch: float
    shift: float = 0.0

    @property
    def n_rows(self) -> int:
        return int(self.stretch + self.shift) + 2


class Workspace(NamedTuple):
    """Scratch memory for one batch. `layers` holds offsets into it and into the parameters."""

    layers: np.ndarray
    curves: np.ndarray
    heads: np.ndarray
    values: np.ndarray
    indices: np.ndarray
    capacity: int
    predictions: int
    shares: int
    spare: int


def _skewed(width: int, period: int) -> int:
    """A stride that is a large power of two would map a whole column onto a few cache sets."""
    return padded(width) + (PAD if padded(width) % period == 0 else 0)


@dataclass(frozen=True)
class Shape:
    """`widths` and `activations` have one entry per layer, the output layer included.

    The first layer's weights are one table: a row per code, then the curves' rows, then a row per
    number. Later layers hold a row per unit of the layer below.
    """

    n_numbers: int
    widths: tuple[int, ...]
    activations: tuple[str, ...]
    heads: tuple[Head, ...]
    curves: tuple[Curve, ...] = ()
    n_codes: int = 0
    n_slots: int = 0

    @cached_property
    def curve_starts(self) -> list[int]:
        """The first table row of each curve, and then of the numbers."""
        return np.cumsum([self.n_codes, *(curve.n_rows for curve in self.curves)]).tolist()

    @cached_property
    def blocks(self) -> list[tuple[int, int, int, int]]:
        """For each layer: the offset, rows and stride of its weights, and its bias's offset."""
        blocks, offset = [], 0
        for index, width in enumerate(self.widths):
            if index == 0:
                n_rows = n_held = self.curve_starts[-1] + self.n_numbers
                stride = padded(width)
            else:
                n_rows = self.widths[index - 1]
                n_held, stride = padded(n_rows), _skewed(width, 128)
            blocks.append((offset, n_rows, stride, offset + n_held * stride))
            offset += (n_held + 1) * stride
        return blocks

    @property
    def n_values(self) -> int:
        """The length of the flat parameters, padding included."""
        _, _, stride, bias = self.blocks[-1]
        return bias + stride

    @property
    def n_lookups(self) -> int:
        return 2 * len(self.curves) + self.n_slots

    def workspace(self, capacity: int, dtype: DTypeLike, keep_all: bool = False) -> Workspace:
        """Unless `keep_all`, outputs overwrite sums and deltas overwrite slopes, to save cache."""
        end = 0

        def reserve(size: int) -> int:
            nonlocal end
            end += padded(size)
            return end - padded(size)

        layers = []
        n_inputs, input_stride = self.n_numbers, _skewed(self.n_numbers or 1, 64)
        inputs = reserve(capacity * input_stride)
        for index, (width, activation) in enumerate(
            zip(self.widths, self.activations, strict=True)
        ):
            weights, n_rows, weight_stride, bias = self.blocks[index]
            weights += (n_rows - n_inputs) * weight_stride
            stride = _skewed(width, 64)
            sums, slopes = reserve(capacity * stride), reserve(capacity * stride)
            outputs = reserve(capacity * stride) if keep_all else sums
            is_last = index == len(self.widths) - 1
            deltas = reserve(capacity * stride) if keep_all or is_last else slopes
            layers.append(
                (
                    *(n_inputs, width, ACTIVATIONS.index(activation), weights, weight_stride, bias),
                    *(inputs, input_stride, sums, outputs, slopes, deltas, stride),
                )
            )
            n_inputs, inputs, input_stride = width, outputs, stride
        predictions = reserve(capacity * input_stride)
        shares = reserve(capacity * self.n_lookups)
        # Room for a layer's transposed weights, or for one row of predictions.
        pairs = zip(self.widths[1:], self.widths, strict=False)
        spare = reserve(max([input_stride, *(padded(n) * _skewed(m, 64) for n, m in pairs)]))
        curves = [
            (first, *curve) for first, curve in zip(self.curve_starts, self.curves, strict=False)
        ]
        return Workspace(
            np.array(layers, _LAYER),
            np.array(curves, _CURVE),
            head_records(self.heads),
            aligned_zeros(end, dtype),
            np.zeros(capacity * (self.n_lookups + 1), np.int32),
            capacity,
            predictions,
            shares,
            spare,
        )
