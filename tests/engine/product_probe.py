"""Run as a script: compare matrix products with NumPy at this vector width, and name it."""

import itertools

import numpy as np

from nudgenet.engine.cpu.compiling import kernel
from nudgenet.engine.cpu.host import VECTOR_UNIT, VECTOR_UNITS
from nudgenet.engine.cpu.matrix import as_matrix, columns_of, rows_of
from nudgenet.engine.cpu.memory import padded
from nudgenet.engine.cpu.products import matmul, matmul_plus, matmul_times, transpose

ALONE, PLUS_ROW, TIMES_MATRIX = range(3)


@kernel
def multiply_and_flip(left, transposed, right, shape, mode, extra, out, flipped_out):
    n_rows, depth, n_columns = shape
    whole = as_matrix(left).T if transposed else as_matrix(left)
    product = columns_of(rows_of(as_matrix(out), 0, n_rows), 0, n_columns)
    if mode == ALONE:
        matmul(columns_of(whole, 0, depth), as_matrix(right), product)
    elif mode == PLUS_ROW:
        matmul_plus(columns_of(whole, 0, depth), as_matrix(right), as_matrix(extra), product)
    else:
        matmul_times(columns_of(whole, 0, depth), as_matrix(right), as_matrix(extra), product)
    transpose(product, as_matrix(flipped_out))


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
