"""Matrix products, from a tile of accumulators that stays in the vector registers.

Every output is summed in the same order whichever tile computes it, so a row's result does not
depend on its neighbours. Operands are not packed: `memory` skews strides to keep them in cache.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from nudgenet.engine.cpu.compiling import expanded, helper
from nudgenet.engine.cpu.host import VECTOR_UNIT
from nudgenet.engine.cpu.matrix import Matrix
from nudgenet.engine.cpu.vectors import (
    VectorType,
    at,
    emit_broadcast,
    emit_call,
    emit_load,
    emit_store,
    lanes,
)

# What `_multiply` does with its `extra` operand.
_ALONE, _PLUS_ROW, _TIMES_MATRIX = range(3)

_TILE_ROWS = (6, 4, 1)
_TILE_VECTORS = tuple(count for count in (4, 2, 1) if count <= VECTOR_UNIT.tile_vectors)
_WIDEST = VECTOR_UNIT.tile_vectors


def _emit_tile(
    builder: ir.IRBuilder, vector: ir.VectorType, n_rows: int, n_vectors: int, operands: Any
) -> None:
    depth, left, left_row, left_step, right, right_row, out, out_row, mode, extra = operands
    integer = depth.type
    cells = [(row, column) for row in range(n_rows) for column in range(n_vectors)]

    def address(start: ir.Value, row: ir.Value, stride: ir.Value, column: int = 0) -> ir.Value:
        offset = builder.add(builder.mul(row, stride), integer(column * vector.count))
        return builder.gep(start, [offset])

    sums = {cell: cgutils.alloca_once_value(builder, vector(None)) for cell in cells}
    with builder.if_then(builder.icmp_signed("==", mode, integer(_PLUS_ROW))):
        for row, column in cells:
            start = emit_load(builder, address(extra, integer(0), out_row, column), vector)
            builder.store(start, sums[row, column])

    with cgutils.for_range(builder, depth) as loop:
        factors = [
            emit_load(builder, address(right, loop.index, right_row, column), vector)
            for column in range(n_vectors)
        ]
        for row in range(n_rows):
            left_start = address(left, integer(row), left_row)
            number = builder.load(address(left_start, loop.index, left_step))
            repeated = emit_broadcast(builder, number, vector)
            for column, factor in enumerate(factors):
                so_far = builder.load(sums[row, column])
                builder.store(
                    emit_call(builder, "fmuladd", repeated, factor, so_far), sums[row, column]
                )

    with builder.if_then(builder.icmp_signed("==", mode, integer(_TIMES_MATRIX))):
        for row, column in cells:
            factor = emit_load(builder, address(extra, integer(row), out_row, column), vector)
            builder.store(builder.fmul(builder.load(sums[row, column]), factor), sums[row, column])
    for row, column in cells:
        emit_store(
            builder, address(out, integer(row), out_row, column), builder.load(sums[row, column])
        )


@intrinsic
def _tile(typing: Any, n_rows: Any, n_vectors: Any, operands: Any) -> Any:
    """Run the tile of this shape."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        vector = context.get_value_type(VectorType(operands[1].dtype))
        unpacked = cgutils.unpack_tuple(builder, values[2])
        integer = values[0].type
        for rows in _TILE_ROWS:
            with builder.if_then(builder.icmp_signed("==", values[0], integer(rows))):
                for vectors in _TILE_VECTORS:
                    with builder.if_then(builder.icmp_signed("==", values[1], integer(vectors))):
                        _emit_tile(builder, vector, rows, vectors, unpacked)

    return types.void(types.intp, types.intp, operands), lower


@helper
def _multiply(left: Matrix, right: Matrix, mode: int, extra: Matrix, out: Matrix) -> None:
    width = lanes(out)
    column, n_vectors = 0, _WIDEST
    while column < out.n_columns:
        while column + (n_vectors - 1) * width >= out.n_columns:
            n_vectors //= 2
        row = 0
        while row < out.n_rows:
            rest = out.n_rows - row
            tile_rows = 1 if rest < 4 else 4 if rest < 6 or rest == 8 else 6
            corner = row * out.stride + column
            operands = (
                left.n_columns,
                left[row],
                left.stride,
                left.step,
                at(right, column),
                right.stride,
                at(out, corner),
                out.stride,
                mode,
                at(extra, column if mode == _PLUS_ROW else corner),
            )
            _tile(tile_rows, n_vectors, operands)
            row += tile_rows
        column += n_vectors * width


@expanded
def matmul(left: Matrix, right: Matrix, out: Matrix) -> None:
    """out = left @ right. Here and below, `left` may be a `.T`."""
    _multiply(left, right, _ALONE, out, out)


@expanded
def matmul_plus(left: Matrix, right: Matrix, row: Matrix, out: Matrix) -> None:
    """out = left @ right + row"""
    _multiply(left, right, _PLUS_ROW, row, out)


@expanded
def matmul_times(left: Matrix, right: Matrix, factors: Matrix, out: Matrix) -> None:
    """out = (left @ right) * factors, which is laid out like `out` and may be `out`."""
    _multiply(left, right, _TIMES_MATRIX, factors, out)


@intrinsic
def _transpose_square(typing: Any, source: Any, source_row: Any, out: Any, out_row: Any) -> Any:
    """Transpose lanes x lanes elements in registers, by swapping ever smaller sub-squares."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        vector = context.get_value_type(VectorType(source.dtype))
        size = vector.count

        def rows_of(start: ir.Value, stride: ir.Value) -> list[ir.Value]:
            return [builder.gep(start, [builder.mul(stride, stride.type(i))]) for i in range(size)]

        def pick(upper: ir.Value, lower: ir.Value, chosen: list[int]) -> ir.Value:
            return builder.shuffle_vector(upper, lower, ir.VectorType(ir.IntType(32), size)(chosen))

        rows = [emit_load(builder, address, vector) for address in rows_of(*values[:2])]
        half = size // 2
        while half:
            left_halves = [size + lane - half if lane & half else lane for lane in range(size)]
            right_halves = [lane + half for lane in left_halves]
            rows = [
                pick(rows[i & ~half], rows[i | half], right_halves if i & half else left_halves)
                for i in range(size)
            ]
            half //= 2
        for address, row in zip(rows_of(*values[2:]), rows, strict=True):
            emit_store(builder, address, row)

    return types.void(source, types.intp, out, types.intp), lower


@helper
def transpose(source: Matrix, out: Matrix) -> None:
    """Both matrices must be padded to whole vectors in both directions."""
    for row in range(0, source.n_rows, lanes(out)):
        for column in range(0, source.n_columns, lanes(out)):
            square, flipped = at(source[row], column), at(out[column], row)
            _transpose_square(square, source.stride, flipped, out.stride)
