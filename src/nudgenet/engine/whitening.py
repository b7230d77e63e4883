"""Whitening a layer's step, so that it moves as far in its weak directions as in its strong ones.

A step M becomes left @ M @ right. The two symmetric factors are not computed by decomposition but
learned: now and then each shrinks along whichever directions still dominate the result. This is
the aim of Shampoo (Gupta et al. 2018) and Muon (Jordan et al. 2024), at three products a step.
"""

import math

from nudgenet.engine.compiling import helper
from nudgenet.engine.tile import ALONE, Matrix, multiply, transpose
from nudgenet.engine.vectors import Pointer, at, lanes, load, multiply_add, spread, store, total

_PACE = 0.2  # The most that one refinement shrinks a direction.
_FLOOR = 1e-4  # Keeps a factor from shutting any direction out for good.


@helper
def norm(matrix: Matrix, n_rows: int, n_columns: int) -> float:
    """The root of the sum of squares, never quite zero."""
    squares = spread(0, matrix.data)
    for row in range(n_rows):
        for column in range(0, n_columns, lanes(matrix.data)):
            values = load(matrix.data, row * matrix.stride + column)
            squares = multiply_add(values, values, squares)
    return math.sqrt(total(squares)) + 1e-20


@helper
def refine(factor: Matrix, size: int, whitened: Matrix, n_rows: int, spare: Pointer) -> None:
    """Even out the `size` columns of `whitened`. `spare` holds two matrices like `factor`."""
    stride = factor.stride
    gram, product = Matrix(spare, stride), Matrix(at(spare, stride * stride), stride)
    multiply(whitened, True, whitened, gram, (size, n_rows, size), ALONE, spare)
    share = _PACE / norm(gram, size, size)
    multiply(gram, False, factor, product, (size, size, size), ALONE, spare)
    for cell in range(size * stride, stride * stride):
        product.data[cell] = 0
    transpose(product, size, size, gram)

    trace = 0.0
    for diagonal in range(0, size * (stride + 1), stride + 1):
        trace += factor.data[diagonal] - share * product.data[diagonal]
    for row in range(size):
        for cell in range(row * stride, row * stride + size, lanes(spare)):
            symmetric = load(gram.data, cell) + load(product.data, cell)
            shrunk = multiply_add(symmetric, -share / 2, load(factor.data, cell))
            store(factor.data, cell, shrunk * (size / trace))
        factor.data[row * (stride + 1)] += _FLOOR
