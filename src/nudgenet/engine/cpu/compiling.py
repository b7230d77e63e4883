"""The ways in which a function is compiled."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, register_jitable

from nudgenet.engine.cpu.cache import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no reference counting. There is no fastmath: it would let
# the run that compiles round differently from the runs that load the cache.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER = {"no_cpython_wrapper": True, **_OPTIONS}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    keep_on_disk(dispatcher, function)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, register_jitable(**_HELPER)(function))


def inlined(function: Function) -> Function:
    """A helper that is part of an inner loop."""
    return cast(Function, register_jitable(forceinline=True, **_HELPER)(function))


def expanded(function: Function) -> Function:
    """A short helper that is pasted into its callers' source, which saves compile time.

    Each function that is compiled by itself has all that it calls optimised again with it.
    """
    return cast(Function, numba.njit(inline="always", **_HELPER)(function))


def switch(functions: Iterable[Callable[..., Any]]) -> Any:
    """Make `call(index, arguments)`, which is `functions[index](*arguments)` for compiled code.

    The functions are helpers that all return one type. So a table in Python can drive a kernel.
    """
    cases = list(functions)

    @intrinsic
    def call(typing: Any, index: Any, arguments: Any) -> Any:
        kinds = [typing.resolve_value_type(case) for case in cases]
        signatures = [kind.get_call_type(typing, tuple(arguments), {}) for kind in kinds]
        [returned] = {signature.return_type for signature in signatures}

        def lower(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
            chosen, operands = values[0], cgutils.unpack_tuple(builder, values[1])
            result = cgutils.alloca_once(builder, context.get_value_type(returned), zfill=True)
            for number, case in enumerate(zip(kinds, signatures, strict=True)):
                with builder.if_then(builder.icmp_signed("==", chosen, chosen.type(number))):
                    builder.store(context.get_function(*case)(builder, operands), result)
            return builder.load(result)

        return returned(types.intp, arguments), lower

    return call


def specialized(compiled: Function, *like: Any) -> Function:
    """A kernel's machine code for arguments of exactly these types, which it then takes on trust.

    Finding the types of nested tuples takes longer than a small network does to predict a row.
    """
    return cast(Function, cast(Any, compiled).compile(tuple(map(numba.typeof, like))))
