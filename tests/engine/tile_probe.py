"""Run as a script: compare the tile with NumPy at this process's vector width, and name it."""

import itertools

import numpy as np

from nudgenet.engine.compiling import kernel
from nudgenet.engine.host import VECTOR_UNIT, VECTOR_UNITS, padded
from nudgenet.engine.tile import ALONE, PLUS_ROW, TIMES_MATRIX, Matrix, multiply, transpose
from nudgenet.engine.vectors import at


@kernel
def multiply_and_flip(left, transposed, right, shape, mode, extra, out, flipped_out):
    product = Matrix(at(out, 0), out.shape[1])
    left, right = Matrix(at(left, 0), left.shape[1]), Matrix(at(right, 0), right.shape[1])
    multiply(left, transposed, right, product, shape, mode, at(extra, 0))
    transpose(product, shape[0], shape[2], Matrix(at(flipped_out, 0), flipped_out.shape[1]))


def with_padding(matrix):
    return np.pad(np.ascontiguousarray(matrix), [(0, padded(n) - n) for n in matrix.shape])


def check(shape, transposed, mode, dtype, rng):
    """Small whole numbers multiply exactly, in any order."""
    n_rows, depth, n_columns = shape
    left, right, extra = (
        rng.integers(-9, 10, size).astype(dtype)
        for size in ((n_rows, depth), (depth, n_columns), (n_rows, n_columns))
    )
    product = left @ right
    expected = {ALONE: product, PLUS_ROW: product + extra[0], TIMES_MATRIX: product * extra}[mode]
    out, flipped = with_padding(np.ones_like(product)), with_padding(np.ones_like(product.T))
    operands = with_padding(left.T if transposed else left), transposed, with_padding(right)
    multiply_and_flip(*operands, shape, mode, with_padding(extra), out, flipped)
    assert np.array_equal(out, with_padding(expected)), (shape, transposed, mode, dtype)
    assert np.array_equal(flipped, out.T), (shape, dtype)


if __name__ == "__main__":
    shapes = itertools.product((1, 3, 5, 8, 17, 65), (1, 17), (1, 3, 17, 40, 65))
    modes, rng = (ALONE, PLUS_ROW, TIMES_MATRIX), np.random.default_rng(0)
    for case in itertools.product(shapes, (False, True), modes, (np.float32, np.float64)):
        check(*case, rng)
    print(next(name for name, unit in VECTOR_UNITS.items() if unit == VECTOR_UNIT))
