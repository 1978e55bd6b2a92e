"""Short vectors as values in compiled code.

numba vectorises long loops, but not the handful of lanes that a model touches for each value. These
map to LLVM's portable vector operations: they run on any CPU, and give the same bits on each.
Operators work lane by lane, and a scalar operand is repeated.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import types
from numba.extending import lower_builtin, models, register_model, type_callable

from squashcomp.compiler.machine import call_llvm, element_pointer, primitive

Lanes: TypeAlias = Any  # for annotations; `LanesType` is what numba sees

_INDEX = ir.IntType(32)


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(name=f"Lanes({dtype} x {count})")

    @property
    def is_float(self) -> bool:
        return isinstance(self.dtype, types.Float)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: LanesType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(order))(order))


def _as_lanes(context: Any, builder: Any, value: Any, source: Any, kind: LanesType) -> Any:
    if isinstance(source, LanesType):
        return value
    scalar = context.cast(builder, value, source, kind.dtype)
    first = builder.insert_element(context.get_value_type(kind)(ir.Undefined), scalar, _INDEX(0))
    return _shuffle(builder, first, [0] * kind.count)


def _operands(context: Any, builder: Any, signature: Any, args: Any, kind: LanesType) -> list[Any]:
    pairs = zip(args, signature.args, strict=True)
    return [_as_lanes(context, builder, value, source, kind) for value, source in pairs]


def _is_below(builder: Any, kind: LanesType, left: Any, right: Any) -> Any:
    return (builder.fcmp_ordered if kind.is_float else builder.icmp_signed)("<", left, right)


def _define_operator(function: Callable[..., Any], on_floats: str, on_integers: str) -> None:
    def result_type(left: Any, right: Any) -> LanesType | None:
        kinds = {side for side in (left, right) if isinstance(side, LanesType)}
        return kinds.pop() if len(kinds) == 1 else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = signature.return_type
        instruction = getattr(builder, on_floats if kind.is_float else on_integers)
        return instruction(*_operands(context, builder, signature, args, kind))

    type_callable(function)(lambda context: result_type)
    for sides in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(function, *sides)(lower)


_define_operator(operator.add, "fadd", "add")
_define_operator(operator.sub, "fsub", "sub")
_define_operator(operator.mul, "fmul", "mul")
_define_operator(operator.truediv, "fdiv", "sdiv")
_define_operator(operator.rshift, "", "ashr")
_define_operator(operator.and_, "", "and_")


@primitive
def load(typing: Any, array: Any, start: Any, count: Any) -> Any:
    """`count` (a constant) elements of a contiguous array, from the flat index `start`."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    kind = LanesType(array.dtype, count.literal_value)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = element_pointer(context, builder, signature, args, kind.count)
        return builder.load(pointer, typ=context.get_value_type(kind), align=1)

    return kind(array, types.intp, count), lower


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
        return _as_lanes(context, builder, args[0], kind.dtype, kind)

    return kind(kind.dtype, count), lower


@primitive
def lane(typing: Any, lanes: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return lanes.dtype(lanes, types.intp), lower


@primitive
def total(typing: Any, lanes: Any) -> Any:
    """The sum of floating-point lanes, always added by folding the vector in half."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, count = args[0], lanes.count
        while count > 1:
            count //= 2
            halves = (list(range(start, start + count)) for start in (0, count))
            vector = builder.fadd(*(_shuffle(builder, vector, half) for half in halves))
        return builder.extract_element(vector, _INDEX(0))

    return lanes.dtype(lanes), lower


@primitive
def count_below(typing: Any, lanes: Any, bound: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        below = _is_below(builder, lanes, *_operands(context, builder, signature, args, lanes))
        mask = builder.bitcast(below, ir.IntType(lanes.count))
        return builder.ctpop(builder.zext(mask, ir.IntType(64)))

    return types.int64(lanes, bound), lower


def _extremum(keep_lower: bool) -> Callable[..., Any]:
    def define(typing: Any, lanes: Any, bound: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            own, other = _operands(context, builder, signature, args, lanes)
            sides = (own, other) if keep_lower else (other, own)
            return builder.select(_is_below(builder, lanes, *sides), own, other)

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
as_floats = _conversion("sitofp", types.float32)  # from int32
as_bits = _conversion("bitcast", types.int32)  # from float32
from_bits = _conversion("bitcast", types.float32)  # from int32
