"""Vectors of conditions, and conversions between vectors of any two types."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import lower_builtin, type_callable

from squashcomp.compiler.lane_type import INDEX, LanesType, as_lanes, operands
from squashcomp.compiler.machine import call_llvm, primitive


def _define_comparison(function: Callable[..., Any], sign: str) -> None:
    def result_type(left: Any, right: Any) -> LanesType | None:
        alike = isinstance(right, types.Number) or left == right
        return (
            LanesType(types.boolean, left.count) if isinstance(left, LanesType) and alike else None
        )

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = signature.args[0]
        compare = getattr(builder, kind.pick("fcmp_ordered", "icmp_signed", "icmp_unsigned"))
        return compare(sign, *operands(context, builder, signature, args, kind))

    type_callable(function)(lambda context: result_type)
    for right in LanesType, types.Number:
        lower_builtin(function, LanesType, right)(lower)


_define_comparison(operator.lt, "<")
_define_comparison(operator.gt, ">")
_define_comparison(operator.ge, ">=")
_define_comparison(operator.eq, "==")
_define_comparison(operator.ne, "!=")


@primitive
def where(typing: Any, conditions: Any, yes: Any, no: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], args[1], as_lanes(context, builder, args[2], no, yes))

    return yes(conditions, yes, no), lower


def mask_of(builder: Any, conditions: Any) -> Any:
    return builder.bitcast(conditions, ir.IntType(conditions.type.count))


@primitive
def both(typing: Any, first: Any, second: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.and_(*args)

    return first(first, second), lower


@primitive
def any_lane(typing: Any, conditions: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = mask_of(builder, args[0])
        return builder.icmp_unsigned("!=", mask, mask.type(0))

    return types.boolean(conditions), lower


@primitive
def every_lane(typing: Any, conditions: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = mask_of(builder, args[0])
        return builder.icmp_unsigned("==", mask, mask.type(-1))

    return types.boolean(conditions), lower


def _conversion(source: Any, target: Any) -> str:
    wider = target.bitwidth > source.bitwidth
    if isinstance(source, types.Float) != isinstance(target, types.Float):
        if isinstance(source, types.Float):
            return "fptosi" if target.signed else "fptoui"
        return "sitofp" if source.signed else "uitofp"
    if target.bitwidth == source.bitwidth:
        return "bitcast"
    if isinstance(source, types.Float):
        return "fpext" if wider else "fptrunc"
    return ("sext" if source.signed else "zext") if wider else "trunc"


def _converted(lanes: Any, dtype: Any, instruction: str) -> tuple[LanesType, Callable[..., Any]]:
    kind = LanesType(dtype, lanes.count)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(args[0], context.get_value_type(kind))

    return kind, lower


@primitive
def cast(typing: Any, lanes: Any, dtype: Any) -> Any:
    """As numpy's `astype`. A float that becomes an integer must fit it."""
    kind, lower = _converted(lanes, dtype.dtype, _conversion(lanes.dtype, dtype.dtype))
    return kind(lanes, dtype), lower


@primitive
def reinterpret(typing: Any, lanes: Any, dtype: Any) -> Any:
    """As numpy's `view`, to a type of the same size."""
    kind, lower = _converted(lanes, dtype.dtype, "bitcast")
    return kind(lanes, dtype), lower


def _as_integers(signed: bool) -> Callable[..., Any]:
    def define(typing: Any, lanes: Any) -> Any:
        dtype = types.Integer.from_bitwidth(lanes.dtype.bitwidth, signed)
        kind, lower = _converted(lanes, dtype, _conversion(lanes.dtype, dtype))
        return kind(lanes), lower

    return primitive(define)


# `cast` to the integers of the same size.
signed = _as_integers(signed=True)
unsigned = _as_integers(signed=False)


@primitive
def floor(typing: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.floor.v{lanes.count}f{lanes.dtype.bitwidth}"
        return call_llvm(builder, name, args[0].type, args)

    return lanes(lanes), lower


@primitive
def bit_lengths(typing: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = lanes.dtype.bitwidth
        name = f"llvm.ctlz.v{lanes.count}i{bits}"
        zeros = call_llvm(builder, name, args[0].type, [args[0], ir.IntType(1)(0)])
        return builder.sub(zeros.type([bits] * lanes.count), zeros)

    return lanes(lanes), lower


def _slide(up: bool) -> Callable[..., Any]:
    def define(typing: Any, lanes: Any, entering: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            count, others = lanes.count, as_lanes(context, builder, args[1], lanes.dtype, lanes)
            order = [2 * count - 1, *range(count - 1)] if up else list(range(1, count + 1))
            return builder.shuffle_vector(args[0], others, ir.VectorType(INDEX, count)(order))

        return lanes(lanes, lanes.dtype), lower

    return primitive(define)


# Each lane's value moves to the next lane or to the one before, and a scalar fills the gap.
slide_up = _slide(up=True)
slide_down = _slide(up=False)


@primitive
def keep_rolled(typing: Any) -> Any:
    """No instruction, but the loops around it are not unrolled, which only slows short ones."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
        builder.call(nothing, [], attrs=("convergent", "nounwind", "readnone"))

    return types.none(), lower
