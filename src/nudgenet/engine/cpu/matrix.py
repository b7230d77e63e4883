"""A matrix for compiled code, which lets layers and optimisers be written without strides.

matrix.n_rows, matrix.n_columns
matrix[row][column]                                   one number
for columns in across(matrix): load(matrix[row], columns)   a row, a vector at a time
for cell in cells(matrix): load(matrix, cell)               all of it, a vector at a time
matrix.T                                              the transpose, as a product's left side

Nothing is checked. A region's rows are padded to whole vectors, and zero weights keep the padding
out of every result. Matrices that share a loop over `cells` must be laid out alike.
"""

import math
import operator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.misc import CPointer
from numba.extending import (
    intrinsic,
    lower_builtin,
    make_attribute_wrapper,
    models,
    overload_attribute,
    register_model,
    type_callable,
)

from nudgenet.engine.cpu.compiling import helper, inlined
from nudgenet.engine.cpu.memory import Region
from nudgenet.engine.cpu.vectors import (
    Row,
    at,
    broadcast,
    emit_address,
    lanes,
    load,
    multiply_add,
    prefetch,
    store,
    total,
)

Matrix: TypeAlias = Any

_SIZES = ("stride", "step", "n_rows", "n_columns")  # `step` is from one column to the next.
_ONE = cgutils.intp_t(1)


class _MatrixType(types.Type):
    def __init__(self, dtype: types.Number) -> None:
        self.dtype = dtype
        super().__init__(f"Matrix({dtype})")


@register_model(_MatrixType)
class _MatrixModel(models.StructModel):
    def __init__(self, manager: Any, matrix: _MatrixType) -> None:
        members = [("data", CPointer(matrix.dtype)), *((name, types.intp) for name in _SIZES)]
        super().__init__(manager, matrix, members)


for _name in _SIZES:
    make_attribute_wrapper(_MatrixType, _name, _name)


def _members(builder: ir.IRBuilder, matrix: ir.Value) -> list[ir.Value]:
    return cgutils.unpack_tuple(builder, matrix, 1 + len(_SIZES))


@type_callable(operator.getitem)
def _type_row(context: Any) -> Any:
    return lambda matrix, row: CPointer(matrix.dtype) if isinstance(matrix, _MatrixType) else None


@lower_builtin(operator.getitem, _MatrixType, types.Integer)
def _lower_row(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    data, stride, *_ = _members(builder, values[0])
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(data, [builder.mul(row, stride)])


@intrinsic
def view(typing: Any, flat: Any, region: Any) -> Any:
    """The matrix that a `REGION` record marks out in a flat array."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        record = builder.bitcast(values[1], _ONE.type.as_pointer())
        start, stride, *shape = (
            builder.load(cgutils.gep(builder, record, field))
            for field in range(len(Region._fields))
        )
        data = emit_address(context, builder, flat, values[0], start)
        return cgutils.make_anonymous_struct(builder, [data, stride, _ONE, *shape])

    return _MatrixType(flat.dtype)(flat, region), lower


@intrinsic
def as_matrix(typing: Any, array: Any) -> Any:
    """An array in C order: 2-D, or one row. Without padding, it is read a number at a time."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        own = context.make_array(array)(context, builder, values[0])
        shape = [_ONE, *cgutils.unpack_tuple(builder, own.shape)][-2:]
        return cgutils.make_anonymous_struct(builder, [own.data, shape[1], _ONE, *shape])

    return _MatrixType(array.dtype)(array), lower


def _slicer(axis: int) -> Any:
    @intrinsic
    def take(typing: Any, matrix: Any, first: Any, count: Any) -> Any:
        def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
            data, *sizes = _members(builder, values[0])
            data, sizes[2 + axis] = (
                builder.gep(data, [builder.mul(values[1], sizes[axis])]),
                values[2],
            )
            return cgutils.make_anonymous_struct(builder, [data, *sizes])

        return matrix(matrix, types.intp, types.intp), lower

    return take


rows_of, columns_of = _slicer(0), _slicer(1)  # Each takes (matrix, first, count).


@intrinsic
def _flipped(typing: Any, matrix: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        data, stride, step, n_rows, n_columns = _members(builder, values[0])
        return cgutils.make_anonymous_struct(builder, [data, step, stride, n_columns, n_rows])

    return matrix(matrix), lower


@overload_attribute(_MatrixType, "T", jit_options={"forceinline": True})
def _transposed(matrix: Any) -> Any:
    def get(matrix: Any) -> Any:
        return _flipped(matrix)

    return get


@inlined
def across(matrix: Matrix) -> range:
    return range(0, matrix.n_columns, lanes(matrix))


@inlined
def cells(matrix: Matrix) -> range:
    return range(0, matrix.n_rows * matrix.stride, lanes(matrix))


@inlined
def add_to(addend: Matrix, out: Matrix) -> None:
    for cell in cells(out):
        store(out, cell, load(out, cell) + load(addend, cell))


@inlined
def fill(number: float, out: Matrix) -> None:
    for row in range(out.n_rows):
        for columns in across(out):
            store(out[row], columns, broadcast(number, out))


@inlined
def add_row(source: Matrix, row: int, factor: float, row_out: Row) -> None:
    for columns in across(source):
        added = multiply_add(load(source[row], columns), factor, load(row_out, columns))
        store(row_out, columns, added)


@inlined
def dot_row(source: Matrix, row: int, other: Row) -> float:
    products = broadcast(0, source)
    for columns in across(source):
        products = multiply_add(load(source[row], columns), load(other, columns), products)
    return total(products)


@inlined
def sum_rows(matrix: Matrix, row_out: Matrix) -> None:
    """Four rows at a time, so that no addition waits for the one before."""
    stride = matrix.stride
    for columns in across(matrix):
        sums = broadcast(0, matrix)
        for row in range(0, matrix.n_rows - 3, 4):
            first = at(matrix[row], columns)
            upper = load(first, 0) + load(first, stride)
            sums = sums + (upper + (load(first, 2 * stride) + load(first, 3 * stride)))
        for row in range(matrix.n_rows & ~3, matrix.n_rows):
            sums = sums + load(matrix[row], columns)
        store(row_out, columns, sums)


@helper
def norm(matrix: Matrix) -> float:
    """The root of the sum of squares, never quite zero."""
    squares = broadcast(0, matrix)
    for row in range(matrix.n_rows):
        for columns in across(matrix):
            values = load(matrix[row], columns)
            squares = multiply_add(values, values, squares)
    return math.sqrt(total(squares)) + 1e-20


@inlined
def gather_rows(source: Matrix, rows: np.ndarray, out: Matrix) -> None:
    """out = source[rows, :out.n_columns], in one precision. `source` need not be padded."""
    last = out.n_columns - lanes(out)
    for column in range(out.n_columns if last < 0 else 0):
        for row in range(out.n_rows):
            out[row][column] = source[rows[row]][column]
    for column in range(0, 0 if last < 0 else out.n_columns, lanes(out)):
        start = column if column < last else last  # The last vector overlaps the one before.
        for row in range(out.n_rows):
            store(out[row], start, load(source[rows[row]], start))


@inlined
def prefetch_row(array: np.ndarray, row: int) -> None:
    for column in range(0, array.shape[1], 16):
        prefetch(at(array, row * array.shape[1] + column))
