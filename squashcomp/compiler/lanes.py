"""Short vectors as values in compiled code.

numba vectorises long loops, but not the handful of lanes that a model touches for each value. These
map to LLVM's portable vector operations: they run on any CPU, and give the same bits on each.
The type and its arithmetic operators are in `lane_type`.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import types

from squashcomp.compiler.lane_type import (
    INDEX,
    LanesType,
    as_lanes,
    has_feature,
    is_below,
    joined,
    operands,
    shuffle,
)
from squashcomp.compiler.machine import call_llvm, element_pointer, primitive

Lanes: TypeAlias = Any  # for annotations; `LanesType` is what numba sees


def _lower_load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer = element_pointer(context, builder, signature, args, signature.return_type.count)
    return builder.load(pointer, typ=context.get_value_type(signature.return_type), align=1)


@primitive
def load(typing: Any, array: Any, start: Any, count: Any) -> Any:
    """`count` (a constant) elements of a contiguous array, from the flat index `start`."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    return LanesType(array.dtype, count.literal_value)(array, types.intp, count), _lower_load


@primitive
def load_like(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """As `load`, with as many elements as `lanes` has."""
    return LanesType(array.dtype, lanes.count)(array, types.intp, lanes), _lower_load


@primitive
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    if array.dtype != lanes.dtype:
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = element_pointer(context, builder, signature, args, lanes.count)
        builder.store(args[2], builder.bitcast(pointer, args[2].type.as_pointer()), align=1)

    return types.none(array, types.intp, lanes), lower


@primitive
def repeat(typing: Any, value: Any, count: Any) -> Any:
    """One scalar in each of `count` (a constant) lanes."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    kind = LanesType(types.unliteral(value), count.literal_value)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return as_lanes(context, builder, args[0], kind.dtype, kind)

    return kind(kind.dtype, count), lower


@primitive
def singles(typing: Any, numbers: Any) -> Any:
    """A tuple of numbers as float32 lanes."""
    kind = LanesType(types.float32, len(numbers))

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(kind)(ir.Undefined)
        for at, source in enumerate(numbers):
            number = context.cast(builder, builder.extract_value(args[0], at), source, kind.dtype)
            vector = builder.insert_element(vector, number, INDEX(at))
        return vector

    return kind(numbers), lower


@primitive
def lane(typing: Any, lanes: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return lanes.dtype(lanes, types.intp), lower


@primitive
def with_lane(typing: Any, lanes: Any, index: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.insert_element(args[0], args[2], args[1])

    return lanes(lanes, types.intp, lanes.dtype), lower


@primitive
def total(typing: Any, lanes: Any) -> Any:
    """The sum of floating-point lanes, always added by folding the vector in half."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, count = args[0], lanes.count
        while count > 1:
            count //= 2
            halves = (list(range(start, start + count)) for start in (0, count))
            vector = builder.fadd(*(shuffle(builder, vector, half) for half in halves))
        return builder.extract_element(vector, INDEX(0))

    return lanes.dtype(lanes), lower


@primitive
def running_totals(typing: Any, lanes: Any) -> Any:
    """Of integer lanes: each with the sum of all before it."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, count = args[0], lanes.count
        for distance in (1 << power for power in range(count.bit_length() - 1)):
            order = ir.VectorType(INDEX, count)(list(range(count - distance, 2 * count - distance)))
            vector = builder.add(vector, builder.shuffle_vector(vector.type(None), vector, order))
        return vector

    return lanes(lanes), lower


@primitive
def count_above(typing: Any, lanes: Any, bound: Any) -> Any:
    """For lanes that fill a multiple of 256 bits."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        own, other = operands(context, builder, signature, args, lanes)
        above = is_below(builder, lanes, other, own)
        if not has_feature(context, "avx512bw"):
            # Any order gives the count. AVX2 packs two registers into this one for free.
            order = np.arange(lanes.count).reshape(-1, 2, 128 // lanes.dtype.bitwidth)
            above = shuffle(builder, above, order.swapaxes(0, 1).ravel().tolist())
        mask = builder.bitcast(above, ir.IntType(lanes.count))
        return builder.ctpop(builder.zext(mask, ir.IntType(64)))

    return types.int64(lanes, bound), lower


@primitive
def mask_below(typing: Any, lanes: Any, bound: Any) -> Any:
    """An integer with a bit set for each lane that is below the bound, lowest lane first."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        below = is_below(builder, lanes, *operands(context, builder, signature, args, lanes))
        return builder.zext(builder.bitcast(below, ir.IntType(lanes.count)), ir.IntType(64))

    return types.int64(lanes, bound), lower


@primitive
def where_below(typing: Any, lanes: Any, bound: Any, yes: Any, no: Any) -> Any:
    """`yes` in the lanes that are below the bound, and `no` in the others."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sides = [as_lanes(context, builder, args[at], signature.args[at], lanes) for at in (0, 1)]
        others = as_lanes(context, builder, args[3], signature.args[3], yes)
        return builder.select(is_below(builder, lanes, *sides), args[2], others)

    return yes(lanes, bound, yes, no), lower


@primitive
def permute(typing: Any, lanes: Any, order: Any) -> Any:
    """`lanes[order]`, for an order that is in range."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        for at in map(INDEX, range(lanes.count)):
            chosen = builder.extract_element(args[0], builder.extract_element(args[1], at))
            vector = builder.insert_element(vector, chosen, at)
        return vector

    return lanes(lanes, order), lower


def _extremum(keep_lower: bool) -> Callable[..., Any]:
    def define(typing: Any, lanes: Any, bound: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            own, other = operands(context, builder, signature, args, lanes)
            sides = (own, other) if keep_lower else (other, own)
            return builder.select(is_below(builder, lanes, *sides), own, other)

        return lanes(lanes, bound), lower

    return primitive(define)


# Each gives the bound where a lane is NaN.
at_most = _extremum(keep_lower=True)
at_least = _extremum(keep_lower=False)


def _float_function(name: str) -> Callable[..., Any]:
    def define(typing: Any, lanes: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            full_name = f"llvm.{name}.v{lanes.count}f{lanes.dtype.bitwidth}"
            return call_llvm(builder, full_name, args[0].type, args)

        return lanes(lanes), lower

    return primitive(define)


absolute = _float_function("fabs")
square_root = _float_function("sqrt")


def _conversion(instruction: str, dtype: Any) -> Callable[..., Any]:
    def define(typing: Any, lanes: Any) -> Any:
        kind = LanesType(dtype, lanes.count)

        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(args[0], context.get_value_type(kind))

        return kind(lanes), lower

    return primitive(define)


narrowed = _conversion("fptrunc", types.float32)  # from float64
as_words = _conversion("zext", types.uint32)  # from narrower unsigned lanes
as_halves = _conversion("trunc", types.int16)  # from int32
as_floats = _conversion("sitofp", types.float32)  # from int32
truncated = _conversion("fptosi", types.int32)  # from float32 that is known to fit
as_bits = _conversion("bitcast", types.int32)  # from float32
from_bits = _conversion("bitcast", types.float32)  # from int32


# Frozen: stored files depend on these constants.
RECORD = 4  # fields in a record


def _record_pointers(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """Where the records start whose flat indices are in the lanes of args[1]."""
    starts = (builder.extract_element(args[1], INDEX(at)) for at in range(args[1].type.count))
    wide = (builder.zext(start, ir.IntType(64)) for start in starts)
    return [element_pointer(context, builder, signature, (args[0], at), RECORD) for at in wide]


@primitive
def load_records(typing: Any, array: Any, starts: Any) -> Any:
    """A record for each lane, as one vector for each field."""
    result = types.UniTuple(LanesType(array.dtype, starts.count), RECORD)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        record = context.get_value_type(LanesType(array.dtype, RECORD))
        pointers = _record_pointers(context, builder, signature, args)
        whole = joined(builder, [builder.load(at, typ=record, align=1) for at in pointers])
        orders = (range(field, RECORD * starts.count, RECORD) for field in range(RECORD))
        fields = [shuffle(builder, whole, list(order)) for order in orders]
        return context.make_tuple(builder, result, fields)

    return result(array, starts), lower


@primitive
def store_records(typing: Any, array: Any, starts: Any, fields: Any) -> Any:
    """The inverse of `load_records`. Of lanes that share a record, the last one wins."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = joined(builder, [builder.extract_value(args[2], at) for at in range(RECORD)])
        for at, pointer in enumerate(_record_pointers(context, builder, signature, args)):
            record = shuffle(builder, whole, list(range(at, RECORD * starts.count, starts.count)))
            builder.store(record, builder.bitcast(pointer, record.type.as_pointer()), align=1)

    return types.none(array, starts, fields), lower
