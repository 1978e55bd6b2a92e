"""Moving values between lanes and memory in an order that the data decides.

LLVM has no portable form of some of these that is also quick. They use AVX-512 or AVX2 where the
target has it, and otherwise plain IR that any back end takes. The results are the same.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from squashcomp.compiler.lane_type import INDEX, LanesType, has_feature, joined, shuffle
from squashcomp.compiler.machine import call_llvm, element_pointer, primitive
from squashcomp.compiler.vectors import mask_of

# Frozen: stored files depend on these constants.
LANES = 32  # that these work on

# Free: these are no part of the format.
TILE = 16  # the side of a square that is transposed in registers
RAMP = np.arange(LANES, dtype=np.int32)
_EIGHT, _SIXTEEN = 8, 16  # lanes of 32 bits in a register
_LONG, _WORD = ir.IntType(64), ir.IntType(16)
# For each set of eight lanes: which of the next words each takes, and an order that puts them last.
_MASK_BITS = np.arange(1 << _EIGHT)[:, None] >> np.arange(_EIGHT) & 1
_ORDERS = {
    "turns": np.cumsum(_MASK_BITS, axis=1) - _MASK_BITS,
    "chosen_last": np.argsort(_MASK_BITS, axis=1, kind="stable"),
}


def _parts(builder: Any, vector: Any, count: int) -> list[Any]:
    starts = range(0, vector.type.count, count)
    return [shuffle(builder, vector, list(range(start, start + count))) for start in starts]


def _register_lanes(context: Any) -> int:
    return _SIXTEEN if has_feature(context, "avx512bw") else _EIGHT


def _permuted(context: Any, builder: Any, eight: Any, order: Any) -> Any:
    """`eight[order]`, for eight indices."""
    name = {"i32": "permd", "float": "permps"}.get(str(eight.type.element))
    if name and has_feature(context, "avx2"):
        return call_llvm(builder, f"llvm.x86.avx2.{name}", eight.type, [eight, order])
    result = eight
    for at in map(INDEX, range(_EIGHT)):
        chosen = builder.extract_element(eight, builder.extract_element(order, at))
        result = builder.insert_element(result, chosen, at)
    return result


def _order_for(builder: Any, name: str, conditions: Any) -> Any:
    table = builder.module.globals.get(name)
    if table is None:
        contents = cgutils.make_bytearray(_ORDERS[name].astype(np.uint8).tobytes())
        table = cgutils.global_constant(builder.module, name, contents)
    row = builder.mul(builder.zext(mask_of(builder, conditions), _LONG), _LONG(_EIGHT))
    row_type = ir.VectorType(ir.IntType(8), _EIGHT)
    order = builder.load(builder.gep(table, [_LONG(0), row]), typ=row_type, align=1)
    return builder.zext(order, ir.VectorType(INDEX, _EIGHT))


def _count(builder: Any, conditions: Any) -> Any:
    return builder.ctpop(builder.zext(mask_of(builder, conditions), _LONG))


def _addresses(context: Any, builder: Any, signature: Any, array: Any) -> Callable[..., Any]:
    """From a start and a count to a vector's address in the first argument."""

    def address(start: Any, count: int) -> Any:
        pointer = element_pointer(context, builder, signature, (array, start), count)
        return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, count).as_pointer())

    return address


def _expanded(context: Any, builder: Any, vector: Any, chosen: Any) -> Any:
    """The first lanes of a register, dealt out to the chosen ones."""
    if vector.type.count == _EIGHT:
        return _permuted(context, builder, vector, _order_for(builder, "turns", chosen))
    operands = [vector, vector.type(None), chosen]
    return call_llvm(builder, "llvm.x86.avx512.mask.expand.v16i32", vector.type, operands)


def _chosen_last(context: Any, builder: Any, vector: Any, chosen: Any) -> Any:
    kind = vector.type
    if kind.count == _EIGHT:
        return _permuted(context, builder, vector, _order_for(builder, "chosen_last", chosen))
    first = call_llvm(
        builder, "llvm.x86.avx512.mask.compress.v16i32", kind, [vector, kind(None), chosen]
    )
    turn = builder.insert_element(
        kind(None), builder.trunc(_count(builder, chosen), INDEX), INDEX(0)
    )
    order = builder.add(shuffle(builder, turn, [0] * _SIXTEEN), kind(list(range(_SIXTEEN))))
    return call_llvm(builder, "llvm.x86.avx512.permvar.si.512", kind, [first, order])


@primitive
def take_words(typing: Any, words: Any, position: Any, takers: Any) -> Any:
    """The next uint16 for each lane that takes one, as uint32, and the position after those.

    Other lanes get anything. LANES words from `position` must exist.
    """
    result = types.Tuple([LanesType(types.uint32, LANES), types.intp])

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, at = _addresses(context, builder, signature, args[0]), args[1]
        count, parts = _register_lanes(context), []
        for chosen in _parts(builder, args[2], count):
            ahead = builder.zext(
                builder.load(address(at, count), align=1), ir.VectorType(INDEX, count)
            )
            parts.append(_expanded(context, builder, ahead, chosen))
            at = builder.add(at, _count(builder, chosen))
        return context.make_tuple(builder, result, [joined(builder, parts), at])

    return result(words, types.intp, takers), lower


@primitive
def give_words(typing: Any, words: Any, position: Any, lanes: Any, givers: Any) -> Any:
    """Put the givers' low 16 bits just before `position`, and return where they start.

    The rest of the LANES words before `position` may be overwritten.
    """

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, at = _addresses(context, builder, signature, args[0]), args[1]
        count = _register_lanes(context)
        pairs = zip(_parts(builder, args[2], count), _parts(builder, args[3], count), strict=True)
        for part, chosen in reversed(list(pairs)):
            low = builder.trunc(
                _chosen_last(context, builder, part, chosen), ir.VectorType(_WORD, count)
            )
            builder.store(low, address(builder.sub(at, _LONG(count)), count), align=1)
            at = builder.sub(at, _count(builder, chosen))
        return at

    return types.intp(words, types.intp, lanes, givers), lower


@primitive
def look_up(typing: Any, array: Any, start: Any, indices: Any) -> Any:
    """`array.flat[start + indices]`, for int32 indices from 0 to 7."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        eight = builder.load(
            _addresses(context, builder, signature, args[0])(args[1], _EIGHT), align=1
        )
        if array.dtype == types.float32 and _register_lanes(context) == _SIXTEEN:
            table, name = (
                joined(builder, [eight, eight.type(ir.Undefined)]),
                "llvm.x86.avx512.permvar.sf.512",
            )
            parts = [
                call_llvm(builder, name, table.type, [table, order])
                for order in _parts(builder, args[2], _SIXTEEN)
            ]
        else:
            parts = [
                _permuted(context, builder, eight, order)
                for order in _parts(builder, args[2], _EIGHT)
            ]
        return joined(builder, parts)

    return LanesType(array.dtype, indices.count)(array, types.intp, indices), lower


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
def transpose(
    typing: Any, source: Any, start: Any, stride: Any, target: Any, to: Any, target_stride: Any
) -> Any:
    """Copy a square of TILE rows into columns. Each array has a flat start, and a row's stride."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def places(kind: Any, array: Any, first: Any, apart: Any) -> list[Any]:
            address = _addresses(context, builder, types.none(kind), array)
            return [
                address(builder.add(first, builder.mul(apart, _LONG(row))), TILE)
                for row in range(TILE)
            ]

        rows = [builder.load(place, align=1) for place in places(source, *args[:3])]
        order = ir.VectorType(INDEX, TILE)
        for bit in (1, 2, 4, 8):  # swap this bit of the row's number with that of the column's
            lower_order = order([at - bit + TILE if at & bit else at for at in range(TILE)])
            upper_order = order([at + TILE if at & bit else at + bit for at in range(TILE)])
            for row in (row for row in range(TILE) if not row & bit):
                pair = rows[row], rows[row + bit]
                rows[row] = builder.shuffle_vector(*pair, lower_order)
                rows[row + bit] = builder.shuffle_vector(*pair, upper_order)
        for row, place in zip(rows, places(target, *args[3:]), strict=True):
            builder.store(row, place, align=1)

    return types.none(source, types.intp, types.intp, target, types.intp, types.intp), lower
