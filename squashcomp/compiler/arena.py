"""Working arrays that a kernel cuts from one buffer, so that Python need not make each.

A kernel takes its arrays and then asks `shortfall`. If that is not 0 it must touch none of them,
and returns it, to be called again with a larger buffer.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline
from squashcomp.compiler.machine import get_word, primitive, put_word, to_int
from squashcomp.compiler.memory import scratch

Arena = NDArray[np.uint8]  # its first word is the number of bytes in use

_CACHE_LINE = 64
_FIRST_TRY = 120_000  # bytes; the allocator serves so few without asking the system


def run_in_arena(kernel: Callable[..., int], *args: Any, extra: int = 0) -> int:
    """Call a kernel whose first argument is an arena. Returns its result, which is not positive.

    `extra` is a guess at the bytes that grow with the job, to save a second call.
    """
    size = _FIRST_TRY + extra
    while (result := kernel(scratch(size), *args)) > 0:
        size += result + _CACHE_LINE
    return result


def _array_at(context: Any, builder: Any, kind: Any, address: Any, shape: list[Any]) -> Any:
    array = context.make_array(kind)(context, builder)
    strides = [context.get_constant(types.intp, kind.dtype.bitwidth // 8)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    first = builder.bitcast(address, array.data.type)
    populate_array(array, first, shape, strides, strides[-1], meminfo=None)
    return array


@primitive
def view(typing: Any, data: Any, start: Any, count: Any, dtype: Any) -> Any:
    """`count` items from byte `start` of an array of bytes, unchecked."""
    kind = types.Array(dtype.dtype, 1, "C")

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(data)(context, builder, args[0]).data, [args[1]])
        return _array_at(context, builder, kind, address, [args[2]])._getvalue()

    return kind(data, types.intp, types.intp, dtype), lower


@primitive
def take(typing: Any, arena: Any, shape: Any, dtype: Any) -> Any:
    """An aligned array with any contents."""
    is_tuple = isinstance(shape, types.BaseTuple)
    kind = types.Array(dtype.dtype, len(shape) if is_tuple else 1, "C")

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data, long = context.make_array(arena)(context, builder, args[0]).data, ir.IntType(64)
        start = builder.load(data, typ=long, align=1)
        lengths = cgutils.unpack_tuple(builder, args[1]) if is_tuple else [args[1]]
        array = _array_at(context, builder, kind, builder.gep(data, [start]), lengths)
        size = builder.add(builder.mul(array.nitems, array.itemsize), long(_CACHE_LINE - 1))
        end = builder.add(start, builder.and_(size, long(-_CACHE_LINE)))
        builder.store(end, builder.bitcast(data, long.as_pointer()), align=1)
        return array._getvalue()

    return kind(
        arena, types.UniTuple(types.intp, kind.ndim) if is_tuple else types.intp, dtype
    ), lower


@inline
def open_arena(arena: Arena) -> None:
    put_word(arena, 0, _CACHE_LINE + (-to_int(arena.ctypes.data) & _CACHE_LINE - 1))


@inline
def shortfall(arena: Arena) -> int:
    return int(max(to_int(get_word(arena, 0)) - len(arena), 0))


@inline
def fill(array: NDArray[Any], first: int, end: int, value: Any) -> None:
    for index in range(first, end):
        array[np.uint64(index)] = value
