"""Single machine instructions that numba has no spelling for."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

_WORD = ir.IntType(64)
_WORD_BYTES = 8


def primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Turn a function from argument types to (signature, lowering) into a compiled operation."""
    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(definition))


def call_llvm(builder: Any, name: str, result: Any, args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def element_pointer(context: Any, builder: Any, signature: Any, args: Any, count: int) -> Any:
    """The address of args[0].flat[args[1]]. NUMBA_BOUNDSCHECK checks all `count` elements."""
    kind, start = signature.args[0], args[1]
    if kind.layout != "C":
        raise TypeError("flat indexing needs a C-contiguous array")
    array = context.make_array(kind)(context, builder, args[0])
    if context.enable_boundscheck:
        for index in start, builder.add(start, start.type(count - 1)):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.gep(array.data, [start], inbounds=True)


@primitive
def get(typing: Any, array: Any, index: Any) -> Any:
    """`array.flat[index]`, without the instructions that let a negative index wrap around."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = element_pointer(context, builder, signature, args, 1)
        return context.unpack_value(builder, array.dtype, pointer)

    return array.dtype(array, types.intp), lower


@primitive
def put(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """The assignment that matches `get`."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = element_pointer(context, builder, signature, args, 1)
        context.pack_value(builder, array.dtype, args[2], pointer)

    return types.none(array, types.intp, array.dtype), lower


@primitive
def get_word(typing: Any, data: Any, start: Any) -> Any:
    """The uint64 at `data.flat[start]`. numba runs on little-endian machines alone."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = element_pointer(context, builder, signature, args, 64 // data.dtype.bitwidth)
        return builder.load(pointer, typ=_WORD, align=1)

    return types.uint64(data, types.intp), lower


@primitive
def put_word(typing: Any, data: Any, start: Any, word: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = element_pointer(context, builder, signature, args, _WORD_BYTES)
        builder.store(args[2], builder.bitcast(pointer, _WORD.as_pointer()), align=1)

    return types.none(data, types.intp, types.uint64), lower


@primitive
def bit_length(typing: Any, value: Any) -> Any:
    """As `int.bit_length`, reading the 64 bits as unsigned."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(_WORD(64), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.int64), lower


@primitive
def set_bits(typing: Any, value: Any) -> Any:
    """As `int.bit_count`."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), lower


@primitive
def shift_down(typing: Any, value: Any, count: Any) -> Any:
    """An int64 shifted right by 0 to 63 places, with zeros coming in."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.lshr(*args)

    return types.int64(types.int64, types.int64), lower


def _wrapping(instruction: str) -> Callable[..., Any]:
    def define(typing: Any, left: Any, right: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args)

        return types.int64(types.int64, types.int64), lower

    return primitive(define)


# numba lets the optimiser assume that signed + − × never overflow. These are modulo 2⁶⁴.
wrapping_add = _wrapping("add")
wrapping_sub = _wrapping("sub")
wrapping_mul = _wrapping("mul")


@primitive
def float_bits(typing: Any, value: Any) -> Any:
    """The bits of a float32, which for positive numbers are a piecewise linear logarithm."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(32)), _WORD)

    return types.int64(types.float32), lower


@primitive
def either(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no` without a branch, for conditions that cannot be predicted."""
    kind = typing.unify_types(types.unliteral(yes), types.unliteral(no))

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return kind(types.boolean, kind, kind), lower


@primitive
def rarely(typing: Any, condition: Any) -> Any:
    """The condition, with word that the code which it guards should give way to the rest."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call_llvm(builder, "llvm.expect.i1", args[0].type, [args[0], cgutils.false_bit])

    return types.boolean(types.boolean), lower


@primitive
def barrier(typing: Any) -> Any:
    """No instruction, but what was stored before it is really loaded after it.

    That is the quick way from a vector to its scalars, which the optimiser would replace.
    """

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.fence("seq_cst", "singlethread")

    return types.none(), lower


@primitive
def opaque(typing: Any, value: Any) -> Any:
    """The same float64. The optimiser keeps its computation apart from its use."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call_llvm(builder, "llvm.arithmetic.fence.f64", args[0].type, args)

    return types.float64(types.float64), lower


@primitive
def clamp(typing: Any, value: Any, low: Any, high: Any) -> Any:
    """A float held within bounds. NaN gives `low`."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        raised = builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[0], args[1])
        return builder.select(builder.fcmp_ordered("<", raised, args[2]), raised, args[2])

    return value(value, value, value), lower


@primitive
def to_int(typing: Any, value: Any) -> Any:
    """Any number as an int64. numba's `int` keeps a narrow or unsigned type as it is."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[0], signature.args[0], types.int64)

    return types.int64(types.unliteral(value)), lower
