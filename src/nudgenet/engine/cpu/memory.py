"""Matrices laid out in one flat array, so as to suit any processor's vectors and cache."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

# The lanes of the widest unit. Rows are padded to it, so arrays move between machines unchanged.
PAD = 16
_CACHE_LINE = 64


def padded(count: int) -> int:
    return -(-count // PAD) * PAD


def aligned_zeros(size: int, dtype: DTypeLike) -> np.ndarray:
    """A flat array that starts on a cache line, so that no vector straddles two."""
    spare = np.zeros(size + PAD, dtype)
    start = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[start : start + size]


def aligned_matrix(n_rows: int, n_columns: int) -> np.ndarray:
    """Of float32 zeros. Kernels read it a vector at a time if `PAD` divides its width."""
    return aligned_zeros(n_rows * n_columns, np.float32).reshape(n_rows, n_columns)


def aligned(array: np.ndarray) -> np.ndarray:
    """An aligned copy of a flat array."""
    copy = aligned_zeros(array.size, array.dtype)
    copy[:] = array
    return copy


class Region(NamedTuple):
    """Where a matrix lies in a flat array. Python views it with `of`, and kernels with `view`."""

    start: int = 0
    stride: int = 0
    n_rows: int = 0
    n_columns: int = 0

    @property
    def size(self) -> int:
        """With the padding of its rows."""
        return self.n_rows * self.stride

    def rows(self, rows: range) -> "Region":
        if not (0 <= rows.start <= rows.stop <= self.n_rows and rows.step == 1):
            raise IndexError(f"{rows} is not a run of rows among {self.n_rows}")
        return Region(self.start + rows.start * self.stride, self.stride, len(rows), self.n_columns)

    def of(self, flat: np.ndarray) -> np.ndarray:
        whole = flat[self.start : self.start + self.size].reshape(self.n_rows, self.stride)
        return whole[:, : self.n_columns]


REGION = np.dtype([(name, "i8") for name in Region._fields])


class Arena:
    """Hands out regions one after another. `size` is then the length of the array to hold them."""

    def __init__(self) -> None:
        self.size = 0

    def _reserve(
        self, n_rows: int, n_columns: int, *, skew: int = 0, transposable: bool = False
    ) -> Region:
        """A stride that is a multiple of `skew` is lengthened, since a large power of two would map
        a whole column onto a few cache sets. Transposing moves whole squares, so it pads both ways.
        """
        stride = padded(n_columns)
        stride += PAD if skew and stride % skew == 0 else 0
        region = Region(self.size, stride, n_rows, n_columns)
        self.size += (padded(n_rows) if transposable else n_rows) * stride
        return region

    def table(self, n_rows: int, n_columns: int) -> Region:
        """For rows that are read one at a time."""
        return self._reserve(n_rows, n_columns)

    def weights(self, n_rows: int, n_columns: int) -> Region:
        """For the right side of a product, as it is or transposed."""
        return self._reserve(n_rows, n_columns, skew=128, transposable=True)

    def bias(self, weights: Region) -> Region:
        """One more row like those of `weights`."""
        region = Region(self.size, weights.stride, 1, weights.n_columns)
        self.size += region.size
        return region

    def batch(self, n_rows: int, n_columns: int) -> Region:
        """For either side of a product, with a row per example."""
        return self._reserve(n_rows, n_columns, skew=64)

    def shared(self, sizes: Sequence[tuple[int, int]]) -> list[Region]:
        """Room to transpose matrices to these sizes, one at a time, all in the same memory."""
        start, end, regions = self.size, self.size, []
        for size in sizes:
            self.size = start
            regions.append(self._reserve(*size, skew=64, transposable=True))
            end = max(end, self.size)
        self.size = end
        return regions
