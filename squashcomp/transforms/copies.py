"""Stretches that come again exactly, in the values or in their changes: LZ77 over numbers."""

from dataclasses import dataclass, replace
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.machine import get, put
from squashcomp.errors import require
from squashcomp.models.plane import Ints, Mask, Plane, PlaneSpec
from squashcomp.transforms.base import NextPlane, Transform, bits_of

# Frozen: stored files depend on these constants.
# A copy's kind is a place among the known distances, or else says which list has its distance.
# Known are the last three, and those of two copies in the row above.
KNOWN = 5
IN_VALUES, IN_ROWS = KNOWN, KNOWN + 1

Known = tuple[int, int, int, int, int]

# Free: these are no part of the format.
_LONG = 16  # values, from which a copy goes by vectors
_FOR_KERNELS: Final = ("CONTIGUOUS", "ALIGNED", "WRITEABLE")


class Parse(NamedTuple):
    """For each copy: the fresh values before it, its length, and how far back its source is."""

    gaps: Ints
    lengths: Ints
    distances: Ints


@dataclass(frozen=True)
class Copies(Transform):
    NAME, PARTS = "copies", ("gaps", "lengths", "kinds", "distances", "rows", "")
    WRAPS = True
    count: int
    transposed: int  # the plane is read with its first axis last
    differenced: int  # what is copied is the change from the value before
    in_place: int  # fresh values keep their places in the plane, and so their neighbours

    def split(self, plane: Plane, parse: Parse) -> list[Plane]:
        spec, order = plane.spec, SeriesOrder(plane.spec, bool(self.transposed))
        kinds = np.empty(self.count, np.int64)
        _classify(parse, order.width, kinds)
        in_values, in_rows = parse.distances[kinds == IN_VALUES], parse.distances[kinds == IN_ROWS]
        sides = parse.gaps, parse.lengths, kinds, in_values, in_rows // order.width
        series, copied = order.series(plane.stored), _copied_places(parse, spec.count)
        series = changes(plane.widened(series)) if self.differenced else series
        if self.in_place:
            fresh = Plane(order.plane(series), spec.without(order.plane(copied)))
        else:
            fresh = Plane.of(plane.widened(series[~copied]))
        return [*map(Plane.of, sides), fresh]

    def join(self, spec: PlaneSpec, next_plane: NextPlane) -> NDArray[Any]:
        require(0 < self.count < spec.count, "a count of copies is out of range")
        require(not self.differenced or spec.dtype.kind == "i", "floats are differenced")
        order = SeriesOrder(spec, bool(self.transposed))
        gaps, lengths, kinds = (_list(next_plane, self.count) for _ in range(3))
        in_values, in_rows = (
            _list(next_plane, int(np.count_nonzero(kinds == kind))) for kind in (IN_VALUES, IN_ROWS)
        )
        parse = Parse(gaps, lengths, np.empty(self.count, np.int64))
        width = order.width
        copied = _resolve(parse, kinds, in_values, in_rows * width, width, spec.count)
        require(copied > 0, "a copy is out of range")
        if self.in_place:
            places = order.plane(_copied_places(parse, spec.count))
            fresh = order.series(next_plane(spec.without(places)))
        else:
            fresh = next_plane(PlaneSpec((spec.count - copied,), spec.dtype))
        values = np.empty(spec.count, spec.dtype)
        _copy(
            parse,
            bits_of(np.require(fresh, None, _FOR_KERNELS)),
            bool(self.in_place),
            bits_of(values),
        )
        return order.plane(
            np.cumsum(values, dtype=values.dtype, out=values) if self.differenced else values
        )


def _list(next_plane: NextPlane, count: int) -> Ints:
    return np.require(next_plane(PlaneSpec((count,))), None, _FOR_KERNELS)


class SeriesOrder:
    """A plane ⇄ the series of its present values in which copies are counted."""

    def __init__(self, spec: PlaneSpec, transposed: bool) -> None:
        self._transposed = transposed
        absent = None if spec.absent is None else self._turned(spec.absent)
        shape = (*spec.shape[1:], spec.shape[0]) if transposed else spec.shape
        self._spec = replace(spec, shape=shape, absent=absent)
        self.width = shape[-1] if len(shape) > 1 else 1

    def _turned(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.moveaxis(values, 0, -1) if self._transposed else values

    def series(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.ascontiguousarray(self._spec.present(self._turned(values)))

    def plane(self, series: NDArray[Any]) -> NDArray[Any]:
        values = self._spec.spread_out(series)
        return np.ascontiguousarray(np.moveaxis(values, -1, 0)) if self._transposed else values


def changes(series: Ints) -> Ints:
    return np.diff(series, prepend=0)


class Memory(NamedTuple):
    """What is kept from copy to copy."""

    recents: tuple[int, int, int]
    copies: int  # so far
    above: int  # the first of them that may still reach the row above
    before_above: int  # where the one before that ends


@inline
def first_memory(width: int) -> Memory:
    return Memory((1, width, 2 * width), 0, 0, 0)


@inline
def recall(memory: Memory, parse: Parse, at: int, width: int) -> tuple[Memory, Known]:
    """The known distances for a copy that starts here, which is never before the last one asked."""
    recents, copies, above, before = memory
    while above < copies:
        end = before + get(parse.gaps, above) + get(parse.lengths, above)
        if end > at - width:
            break
        above, before = above + 1, end
    over = get(parse.distances, above) if above < copies else width
    beside = get(parse.distances, above + 1) if above + 1 < copies else width
    known = recents[0], recents[1], recents[2], over, beside
    return Memory(recents, copies, above, before), known


@inline
def after_copy(memory: Memory, distance: int) -> Memory:
    latest, second, third = memory.recents
    if distance != latest:
        latest, second, third = distance, latest, third if distance == second else second
    return Memory((latest, second, third), memory.copies + 1, memory.above, memory.before_above)


@inline
def kind_of(known: Known, distance: int, width: int) -> int:
    for kind in range(KNOWN):
        if distance == known[kind]:
            return kind
    return IN_ROWS if width > 1 and distance % width == 0 else IN_VALUES


@kernel
def _classify(parse: Parse, width: int, kinds: Ints) -> None:
    memory, at = first_memory(width), 0
    for copy in range(len(kinds)):
        at += get(parse.gaps, copy)
        memory, known = recall(memory, parse, at, width)
        put(kinds, copy, kind_of(known, get(parse.distances, copy), width))
        memory, at = after_copy(memory, get(parse.distances, copy)), at + get(parse.lengths, copy)


@kernel
def _resolve(
    parse: Parse, kinds: Ints, in_values: Ints, in_rows: Ints, width: int, total: int
) -> int:
    """Fill in the distances, from lists that have an entry for each copy of their kind.

    Returns the values that copies cover, or 0 if one reaches outside the series. What follows
    relies on that check.
    """
    memory = first_memory(width)
    at = copied = values_read = rows_read = 0
    for copy in range(len(kinds)):
        gap, length, kind = get(parse.gaps, copy), get(parse.lengths, copy), get(kinds, copy)
        if not (0 <= gap <= total - at and 0 < length <= total - at - gap):
            return 0
        memory, known = recall(memory, parse, at + gap, width)
        if kind == IN_VALUES:
            distance, values_read = get(in_values, values_read), values_read + 1
        elif kind == IN_ROWS:
            distance, rows_read = get(in_rows, rows_read), rows_read + 1
        else:
            distance = known[kind] if 0 <= kind < KNOWN else 0
        if not 0 < distance <= at + gap:
            return 0
        put(parse.distances, copy, distance)
        memory, at, copied = after_copy(memory, distance), at + gap + length, copied + length
    return copied


def _copied_places(parse: Parse, total: int) -> Mask:
    stretches = np.stack([parse.gaps, parse.lengths], axis=1).ravel()
    stretches = np.append(stretches, total - stretches.sum())
    return np.repeat(np.arange(len(stretches)) % 2 == 1, stretches)


@inline
def _move(source: NDArray[Any], start: int, values: NDArray[Any], at: int, length: int) -> None:
    for step in range(length):
        put(values, at + step, get(source, start + step))


@kernel
def _copy(parse: Parse, fresh: NDArray[Any], in_place: bool, values: NDArray[Any]) -> None:
    at = used = 0
    for copy in range(len(parse.gaps)):
        gap = get(parse.gaps, copy)
        _move(fresh, at if in_place else used, values, at, gap)
        at, used = at + gap, used + gap
        start, end = at - get(parse.distances, copy), at + get(parse.lengths, copy)
        # A copy that overlaps its source doubles what it can take at a time.
        while end - at > max(at - start, _LONG):
            _move(values, start, values, at, at - start)
            at += at - start
        _move(values, start, values, at, end - at)
        at = end
    _move(fresh, at if in_place else used, values, at, len(values) - at)
