"""Explicit SIMD for Numba: a vector type with arithmetic, and raw pointers to load it from.

Kernels written with these are generic over float32 and float64, and over the host's vector width.
A plain number that meets a vector is broadcast over its lanes, in the vector's own precision.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.misc import CPointer
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    register_model,
    type_callable,
)

from nudgenet.engine.cpu.host import VECTOR_UNIT

# These exist only inside compiled code, where Numba checks them.
Vector: TypeAlias = Any
Row: TypeAlias = Any  # A pointer: `row[i]` is a number, and `load(row, i)` the vector from there.


class VectorType(types.Type):
    def __init__(self, dtype: types.Float, n_vectors: int = 1) -> None:
        self.dtype = dtype
        self.lanes = n_vectors * VECTOR_UNIT.n_bytes * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype}x{self.lanes})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def emit_broadcast(builder: ir.IRBuilder, number: ir.Value, vector: ir.VectorType) -> ir.Value:
    first = builder.insert_element(vector(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def emit_address(context: Any, builder: ir.IRBuilder, kind: Any, memory: Any, offset: Any) -> Any:
    """Of an element of a row, a contiguous array, or a matrix, whose first member is its data."""
    if isinstance(kind, types.Array):
        memory = context.make_array(kind)(context, builder, memory).data
    elif not isinstance(kind, CPointer):
        memory = builder.extract_value(memory, 0)
    return builder.gep(memory, [offset])


def emit_load(builder: ir.IRBuilder, pointer: ir.Value, vector: ir.VectorType) -> ir.Value:
    return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=4)


def emit_store(builder: ir.IRBuilder, pointer: ir.Value, value: ir.Value) -> None:
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=4)


def emit_call(builder: ir.IRBuilder, name: str, *operands: ir.Value) -> ir.Value:
    vector = operands[0].type
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(vector, [vector] * len(operands)),
        f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}",
    )
    return builder.call(function, operands)


def _lanewise(emit: Callable[..., ir.Value]) -> Callable[..., ir.Value]:
    """Lower an operation whose operands are vectors or plain numbers."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        result = signature.return_type
        vector = context.get_value_type(result)
        operands = [
            value
            if isinstance(kind, VectorType)
            else emit_broadcast(builder, context.cast(builder, value, kind, result.dtype), vector)
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return emit(builder, *operands)

    return lower


def _vector_among(*kinds: types.Type) -> VectorType | None:
    return next((kind for kind in kinds if isinstance(kind, VectorType)), None)


def _define_operator(operation: Any, emit: Callable[..., ir.Value]) -> None:
    type_callable(operation)(lambda context: lambda left, right: _vector_among(left, right))
    for pair in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
        lower_builtin(operation, *pair)(_lanewise(emit))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


@intrinsic
def at(typing: Any, memory: Any, offset: Any) -> Any:
    """The row that begins `offset` elements into this memory."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return emit_address(context, builder, memory, *values)

    return CPointer(memory.dtype)(memory, types.intp), lower


@intrinsic
def lanes(typing: Any, memory: Any) -> Any:
    """How many of this memory's elements one vector holds."""
    count = VectorType(memory.dtype).lanes
    return types.intp(memory), lambda context, *_: context.get_constant(types.intp, count)


def loader(n_vectors: int) -> Any:
    """Make `load(memory, offset)` for a value that spans several registers."""

    @intrinsic
    def load(typing: Any, memory: Any, offset: Any) -> Any:
        vector = VectorType(memory.dtype, n_vectors)

        def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
            address = emit_address(context, builder, memory, *values)
            return emit_load(builder, address, context.get_value_type(vector))

        return vector(memory, types.intp), lower

    return load


load = loader(1)


@intrinsic
def store(typing: Any, memory: Any, offset: Any, vector: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        emit_store(builder, emit_address(context, builder, memory, *values[:2]), values[2])

    return types.void(memory, types.intp, vector), lower


@intrinsic
def prefetch(typing: Any, pointer: Any) -> Any:
    """Start bringing this memory into the cache, without waiting for it."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        hints = [ir.IntType(32)(hint) for hint in (0, 2, 1)]  # To read, soon, as data.
        operands = [builder.bitcast(values[0], cgutils.voidptr_t), *hints]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), operands
        )

    return types.void(pointer), lower


@intrinsic
def broadcast(typing: Any, number: Any, like: Any) -> Any:
    """A vector of `number`, in the precision of the vector or memory `like`."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        value = context.cast(builder, values[0], number, like.dtype)
        return emit_broadcast(builder, value, context.get_value_type(signature.return_type))

    return VectorType(like.dtype)(number, like), lower


@intrinsic
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend, in one instruction where the processor has it."""
    result: Any = _vector_among(left, right, addend)
    return result(left, right, addend), _lanewise(
        lambda builder, *operands: emit_call(builder, "fmuladd", *operands)
    )


@intrinsic
def sqrt(typing: Any, vector: Any) -> Any:
    return vector(vector), _lanewise(lambda builder, value: emit_call(builder, "sqrt", value))


@intrinsic
def where_positive(typing: Any, vector: Any, chosen: Any) -> Any:
    """`chosen` in the lanes where `vector` is above zero, and zero in the others."""

    def emit(builder: ir.IRBuilder, value: ir.Value, then: ir.Value) -> ir.Value:
        zero = value.type(None)
        return builder.select(builder.fcmp_ordered(">", value, zero), then, zero)

    return vector(vector, chosen), _lanewise(emit)


@intrinsic
def within(typing: Any, vector: Any, lowest: Any, highest: Any) -> Any:
    """Each lane, held between two bounds."""

    def emit(builder: ir.IRBuilder, value: ir.Value, low: ir.Value, high: ir.Value) -> ir.Value:
        value = builder.select(builder.fcmp_ordered("<", value, low), low, value)
        return builder.select(builder.fcmp_ordered(">", value, high), high, value)

    return vector(vector, lowest, highest), _lanewise(emit)


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        result = context.get_constant(vector.dtype, 0)
        for lane in range(vector.lanes):
            result = builder.fadd(result, builder.extract_element(values[0], ir.IntType(32)(lane)))
        return result

    return vector.dtype(vector), lower


@intrinsic
def exp(typing: Any, power: Any) -> Any:
    """e^x of a vector or a number, as 2^n times a Taylor series.

    The C library's does not vectorise. The exponent is clamped, so that results and their products
    neither overflow nor go denormal.
    """
    vector = _vector_among(power) or VectorType(power)
    bits = vector.dtype.bitwidth
    limit, degree, mantissa_bits, bias = (30, 6, 23, 127) if bits == 32 else (300, 13, 52, 1023)

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        def constant(number: float) -> ir.Value:
            return x.type([float(number)] * vector.lanes)

        for beyond, bound in ((">", constant(limit)), ("<", constant(-limit))):
            x = builder.select(builder.fcmp_ordered(beyond, x, bound), bound, x)
        # Adding this rounds to a whole number, and leaves 2^n's exponent field in the low bits.
        rounder = constant(1.5 * 2**mantissa_bits + bias)
        rounded = emit_call(builder, "fmuladd", x, constant(1 / math.log(2)), rounder)
        n = builder.fsub(rounded, rounder)
        rest = emit_call(builder, "fmuladd", n, constant(-math.log(2)), x)
        series = constant(1 / math.factorial(degree))
        for term in reversed(range(degree)):
            series = emit_call(builder, "fmuladd", series, rest, constant(1 / math.factorial(term)))
        integers = ir.VectorType(ir.IntType(bits), vector.lanes)
        shift = integers([mantissa_bits] * vector.lanes)
        two_to_n = builder.shl(builder.bitcast(rounded, integers), shift)
        return builder.fmul(series, builder.bitcast(two_to_n, x.type))

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        result = _lanewise(emit)(context, builder, vector(power), values)
        return result if power == vector else builder.extract_element(result, ir.IntType(32)(0))

    return power(power), lower


def clip(values: Any, limit: float) -> Any:
    """Within `limit` of zero: a number in compiled code, and elsewhere anything with a `clip`."""
    return values.clip(-limit, limit)


@overload(clip, inline="always")
def _clip_number(values: Any, limit: Any) -> Any:
    def clip_number(values: Any, limit: Any) -> Any:
        below = limit if values > limit else values
        return -limit if below < -limit else below

    return clip_number
