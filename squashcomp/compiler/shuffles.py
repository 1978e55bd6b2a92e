"""Moving values between lanes and memory in an order that the data decides.

LLVM has no portable form of some of these that is also quick. They use AVX-512 or AVX2 where the
target has it, and otherwise plain IR that any back end takes. The results are the same.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from squashcomp.compiler.lane_type import INDEX, LanesType, shuffle
from squashcomp.compiler.machine import call_llvm, element_pointer, primitive
from squashcomp.compiler.vectors import mask_of

GROUP = 16  # lanes that these work on
HALF = GROUP // 2
RAMP = np.arange(GROUP, dtype=np.int32)

_LONG, _WORD = ir.IntType(64), ir.IntType(16)
# For each set of eight lanes: which of the next words each takes, and an order that puts them last.
_MASK_BITS = np.arange(1 << HALF)[:, None] >> np.arange(HALF) & 1
_ORDERS = {
    "turns": np.cumsum(_MASK_BITS, axis=1) - _MASK_BITS,
    "chosen_last": np.argsort(_MASK_BITS, axis=1, kind="stable"),
}


def _has(context: Any, feature: str) -> bool:
    _, _, features = context.codegen().magic_tuple()
    return f"+{feature}" in features.split(",")


def _halves(builder: Any, vector: Any) -> list[Any]:
    return [shuffle(builder, vector, list(range(start, start + HALF))) for start in (0, HALF)]


def _joined(builder: Any, halves: list[Any]) -> Any:
    return builder.shuffle_vector(*halves, ir.VectorType(INDEX, GROUP)(list(range(GROUP))))


def _permuted(context: Any, builder: Any, eight: Any, order: Any) -> Any:
    """`eight[order]`, for eight indices."""
    name = {"i32": "permd", "float": "permps"}.get(str(eight.type.element))
    if name and _has(context, "avx2"):
        return call_llvm(builder, f"llvm.x86.avx2.{name}", eight.type, [eight, order])
    result = eight
    for at in map(INDEX, range(HALF)):
        chosen = builder.extract_element(eight, builder.extract_element(order, at))
        result = builder.insert_element(result, chosen, at)
    return result


def _order_for(builder: Any, name: str, conditions: Any) -> Any:
    table = builder.module.globals.get(name)
    if table is None:
        contents = cgutils.make_bytearray(_ORDERS[name].astype(np.uint8).tobytes())
        table = cgutils.global_constant(builder.module, name, contents)
    row = builder.mul(builder.zext(mask_of(builder, conditions), _LONG), _LONG(HALF))
    row_type = ir.VectorType(ir.IntType(8), HALF)
    order = builder.load(builder.gep(table, [_LONG(0), row]), typ=row_type, align=1)
    return builder.zext(order, ir.VectorType(INDEX, HALF))


def _count(builder: Any, conditions: Any) -> Any:
    return builder.ctpop(builder.zext(mask_of(builder, conditions), _LONG))


def _addresses(context: Any, builder: Any, signature: Any, array: Any) -> Callable[..., Any]:
    """From a start and a count to a vector's address in the first argument."""

    def address(start: Any, count: int) -> Any:
        pointer = element_pointer(context, builder, signature, (array, start), count)
        return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, count).as_pointer())

    return address


@primitive
def take_words(typing: Any, words: Any, position: Any, takers: Any) -> Any:
    """The next uint16 for each lane that takes one, as uint32, and the position after those.

    Other lanes get anything. GROUP words from `position` must exist.
    """
    result = types.Tuple([LanesType(types.uint32, GROUP), types.intp])

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, at = _addresses(context, builder, signature, args[0]), args[1]

        def ahead(count: int) -> Any:
            loaded = builder.load(address(at, count), align=1)
            return builder.zext(loaded, ir.VectorType(INDEX, count))

        if _has(context, "avx512bw"):
            source = ahead(GROUP)
            name, operands = "llvm.x86.avx512.mask.expand.v16i32", [source.type(None), args[2]]
            taken = call_llvm(builder, name, source.type, [source, *operands])
            return context.make_tuple(
                builder, result, [taken, builder.add(at, _count(builder, args[2]))]
            )
        halves = []
        for half in _halves(builder, args[2]):
            halves.append(
                _permuted(context, builder, ahead(HALF), _order_for(builder, "turns", half))
            )
            at = builder.add(at, _count(builder, half))
        return context.make_tuple(builder, result, [_joined(builder, halves), at])

    return result(words, types.intp, takers), lower


@primitive
def give_words(typing: Any, words: Any, position: Any, lanes: Any, givers: Any) -> Any:
    """Put the givers' low 16 bits just before `position`, and return where they start.

    The rest of the GROUP words before `position` may be overwritten.
    """

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, at = _addresses(context, builder, signature, args[0]), args[1]

        def put_before(vector: Any) -> None:
            count = vector.type.count
            target = address(builder.sub(at, _LONG(count)), count)
            builder.store(builder.trunc(vector, ir.VectorType(_WORD, count)), target, align=1)

        if _has(context, "avx512bw"):
            kind, count = args[2].type, _count(builder, args[3])
            name = "llvm.x86.avx512.mask.compress.v16i32"
            first = call_llvm(builder, name, kind, [args[2], kind(None), args[3]])
            turn = builder.insert_element(kind(None), builder.trunc(count, INDEX), INDEX(0))
            order = builder.add(shuffle(builder, turn, [0] * GROUP), kind(list(range(GROUP))))
            put_before(call_llvm(builder, "llvm.x86.avx512.permvar.si.512", kind, [first, order]))
            return builder.sub(at, count)
        pairs = zip(_halves(builder, args[2]), _halves(builder, args[3]), strict=True)
        for half, chosen in reversed(list(pairs)):
            put_before(
                _permuted(context, builder, half, _order_for(builder, "chosen_last", chosen))
            )
            at = builder.sub(at, _count(builder, chosen))
        return at

    return types.intp(words, types.intp, lanes, givers), lower


@primitive
def look_up(typing: Any, array: Any, start: Any, indices: Any) -> Any:
    """`array.flat[start + indices]`, for GROUP int32 indices from 0 to 7."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _addresses(context, builder, signature, args[0])
        eight = builder.load(address(args[1], HALF), align=1)
        if array.dtype == types.float32 and _has(context, "avx512bw"):
            table = _joined(builder, [eight, eight.type(ir.Undefined)])
            return call_llvm(
                builder, "llvm.x86.avx512.permvar.sf.512", table.type, [table, args[2]]
            )
        orders = _halves(builder, args[2])
        return _joined(builder, [_permuted(context, builder, eight, order) for order in orders])

    return LanesType(array.dtype, GROUP)(array, types.intp, indices), lower


@primitive
def gather(typing: Any, array: Any, indices: Any) -> Any:
    """`array.flat[indices]`, for int32 indices that are in range."""
    kind = LanesType(array.dtype, indices.count)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        for at in range(indices.count if context.enable_boundscheck else 0):
            index = builder.sext(builder.extract_element(args[1], INDEX(at)), _LONG)
            element_pointer(context, builder, signature, (args[0], index), 1)
        data = context.make_array(array)(context, builder, args[0]).data
        addresses = builder.gep(data, [_LONG(0)])  # llvmlite takes only a scalar index at first
        addresses.indices, addresses.type = [args[1]], ir.VectorType(data.type, indices.count)
        vector = context.get_value_type(kind)
        every = ir.VectorType(ir.IntType(1), indices.count)([1] * indices.count)
        name = (
            f"llvm.masked.gather.v{indices.count}{vector.element.intrinsic_name}.v{indices.count}p0"
        )
        return call_llvm(builder, name, vector, [addresses, INDEX(1), every, vector(None)])

    return kind(array, indices), lower


@primitive
def pick(typing: Any, array: Any, start: Any, offsets: Any, first: Any, count: Any) -> Any:
    """`array.flat[start + offsets[first:][:count]]`. For offsets in memory, it beats `gather`."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    kind = LanesType(array.dtype, count.literal_value)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        listed = element_pointer(context, builder, types.none(offsets), args[2:4], kind.count)
        result = context.get_value_type(kind)(ir.Undefined)
        for at in range(kind.count):
            offset = builder.sext(builder.load(builder.gep(listed, [_LONG(at)])), _LONG)
            place = args[0], builder.add(args[1], offset)
            value = builder.load(element_pointer(context, builder, signature, place, 1))
            result = builder.insert_element(result, value, INDEX(at))
        return result

    return kind(array, types.intp, offsets, types.intp, count), lower


@primitive
def transpose(typing: Any, array: Any, start: Any) -> Any:
    """Transpose the GROUP × GROUP elements from `array.flat[start]` in place."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _addresses(context, builder, signature, args[0])
        places = [address(builder.add(args[1], _LONG(row * GROUP)), GROUP) for row in range(GROUP)]
        rows = [builder.load(place, align=1) for place in places]
        order_type = ir.VectorType(INDEX, GROUP)
        # Each round swaps one bit of the row's number with that bit of the column's.
        for bit in (1, 2, 4, 8):
            lower_order = [at - bit + GROUP if at & bit else at for at in range(GROUP)]
            upper_order = [at + GROUP if at & bit else at + bit for at in range(GROUP)]
            for row in (row for row in range(GROUP) if not row & bit):
                pair = rows[row], rows[row + bit]
                rows[row] = builder.shuffle_vector(*pair, order_type(lower_order))
                rows[row + bit] = builder.shuffle_vector(*pair, order_type(upper_order))
        for row, place in zip(rows, places, strict=True):
            builder.store(row, place, align=1)

    return types.none(array, types.intp), lower
