"""numba's type for a short vector, its operators, and what the primitives on it are built from.

Operators work lane by lane, and a scalar operand is repeated.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import lower_builtin, models, register_model, type_callable

INDEX = ir.IntType(32)


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(name=f"Lanes({dtype} x {count})")

    @property
    def is_float(self) -> bool:
        return isinstance(self.dtype, types.Float)

    def pick(self, floats: str, signed: str, unsigned: str) -> str:
        """The one of three instructions that suits these lanes."""
        return floats if self.is_float else signed if self.dtype.signed else unsigned


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: LanesType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


def shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(INDEX, len(order))(order))


def joined(builder: Any, vectors: list[Any]) -> Any:
    while len(vectors) > 1:
        count = 2 * vectors[0].type.count
        order = ir.VectorType(INDEX, count)(list(range(count)))
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [builder.shuffle_vector(left, right, order) for left, right in pairs]
    return vectors[0]


def has_feature(context: Any, name: str) -> bool:
    """Of the processor that is compiled for."""
    _, _, features = context.codegen().magic_tuple()
    return f"+{name}" in features.split(",")


def as_lanes(context: Any, builder: Any, value: Any, source: Any, kind: LanesType) -> Any:
    if isinstance(source, LanesType):
        return value
    scalar = context.cast(builder, value, source, kind.dtype)
    first = builder.insert_element(context.get_value_type(kind)(ir.Undefined), scalar, INDEX(0))
    return shuffle(builder, first, [0] * kind.count)


def operands(context: Any, builder: Any, signature: Any, args: Any, kind: LanesType) -> list[Any]:
    pairs = zip(args, signature.args, strict=True)
    return [as_lanes(context, builder, value, source, kind) for value, source in pairs]


def is_below(builder: Any, kind: LanesType, left: Any, right: Any) -> Any:
    compare = getattr(builder, kind.pick("fcmp_ordered", "icmp_signed", "icmp_unsigned"))
    return compare("<", left, right)


def _define_operator(function: Callable[..., Any], *instructions: str) -> None:
    def result_type(left: Any, right: Any) -> LanesType | None:
        kinds = {side for side in (left, right) if isinstance(side, LanesType)}
        return kinds.pop() if len(kinds) == 1 else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = signature.return_type
        instruction = getattr(builder, kind.pick(*instructions))
        return instruction(*operands(context, builder, signature, args, kind))

    type_callable(function)(lambda context: result_type)
    for sides in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(function, *sides)(lower)


_define_operator(operator.add, "fadd", "add", "add")
_define_operator(operator.sub, "fsub", "sub", "sub")
_define_operator(operator.mul, "fmul", "mul", "mul")
_define_operator(operator.truediv, "fdiv", "sdiv", "udiv")
_define_operator(operator.rshift, "", "ashr", "lshr")
_define_operator(operator.lshift, "", "shl", "shl")
_define_operator(operator.and_, "", "and_", "and_")
_define_operator(operator.or_, "", "or_", "or_")
_define_operator(operator.xor, "", "xor", "xor")
