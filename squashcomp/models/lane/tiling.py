"""Which value each lane holds at each step, and moving values between a plane and that order.

Each row is cut into stretches of `steps` values, one for each lane. A *pass* takes all lanes
through a stretch each. In a wavefront lane l is l rows behind lane 0, so that it finds the stretch
on its left finished. Lanes work in groups of GROUP, and steps in *legs* that stay in the cache.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.arena import Arena, take, view
from squashcomp.compiler.jit import helper, inline, shared
from squashcomp.compiler.lanes import Lanes, at_most, load, store
from squashcomp.compiler.machine import get, put, to_int
from squashcomp.compiler.shuffles import GROUP, RAMP, transpose
from squashcomp.compiler.vectors import both, cast, keep_rolled, unsigned, where
from squashcomp.models.lane.params import Arrangement, LaneParams

MAX_LANES = 4 * GROUP
LEG = 4 * GROUP  # steps

_LONGEST_ITEM = 8


class Tiling(NamedTuple):
    rows: int
    width: int
    steps: int
    lanes: int
    groups: int
    skew: int  # rows by which a lane is behind the one before
    passes: int
    anchored: int
    starts: int  # places at which a lane begins without a past


class Items(NamedTuple):
    """A plane of integers of any type, so that one compiled kernel serves them all."""

    data: NDArray[np.uint8]  # empty for a mask that is not there
    itemsize: int
    is_signed: int


class Leg(NamedTuple):
    origins: NDArray[np.int32]  # for each lane: the plane's index of its step 0,
    limits: NDArray[np.int32]  # and how many steps of this pass lie in the plane
    values: NDArray[Any]  # by group, step and lane
    absent: NDArray[Any]  # the same, or empty
    spare: NDArray[np.uint8]  # for a vector that would overhang


def items_of(array: NDArray[Any]) -> Items:
    return Items(array.reshape(-1).view(np.uint8), array.itemsize, int(array.dtype.kind == "i"))


@shared
def tiling_of(params: LaneParams, size: int) -> Tiling:
    width = size // params.rows
    lanes = -(-width // params.steps)
    skew = 0 if params.arrangement == Arrangement.STRETCHES else 1
    anchored = 0 if params.arrangement == Arrangement.PICTURE else 1
    starts = params.rows * (1 if skew else lanes) if anchored else 1
    passes = params.rows + skew * (lanes - 1)
    groups = -(-lanes // GROUP)
    return Tiling(params.rows, width, params.steps, lanes, groups, skew, passes, anchored, starts)


@inline
def take_leg(arena: Arena, tiling: Tiling, absent: Items, integer: Any) -> Leg:
    lanes = tiling.groups * GROUP
    return Leg(
        take(arena, lanes, np.int32),
        take(arena, lanes, np.int32),
        take(arena, lanes * LEG, integer),
        take(arena, lanes * LEG if len(absent.data) else 0, integer),
        take(arena, GROUP * _LONGEST_ITEM, np.uint8),
    )


@inline
def row_of(tiling: Tiling, turn: int, lane: Any) -> Any:
    """In the pass numbered `turn`. It may lie outside the plane."""
    return turn - tiling.skew * lane


@inline
def starts_in(tiling: Tiling, turn: int) -> int:
    """How many of a pass's lanes, from the first, begin from stored numbers."""
    return (1 if tiling.skew else tiling.lanes) if tiling.anchored and turn < tiling.rows else 0


@inline
def aim_lanes(leg: Leg, tiling: Tiling, turn: int) -> None:
    for first in range(0, tiling.groups * GROUP, GROUP):
        keep_rolled()
        lanes = load(RAMP, 0, GROUP) + first
        rows, columns = row_of(tiling, turn, lanes), lanes * tiling.steps
        limits = at_most(tiling.width - columns, tiling.steps)
        store(leg.origins, first, rows * tiling.width + columns)
        store(leg.limits, first, where(unsigned(rows) < tiling.rows, limits, 0))


@inline
def leg_place(group: int, step: int) -> int:
    return (group * LEG + (step & LEG - 1)) * GROUP


@inline
def live_lanes(leg: Leg, group: int, step: int) -> Lanes:
    """Those that have a value to code. The others are *vacant*."""
    live = load(leg.limits, group * GROUP, GROUP) > step
    if len(leg.absent):
        return both(live, load(leg.absent, leg_place(group, step), GROUP) == 0)
    return live


@inline
def _vector_at(data: NDArray[np.uint8], start: int, dtype: Any, integer: Any) -> Lanes:
    return cast(load(view(data, start, GROUP, dtype), 0, GROUP), integer)


@inline
def _read(items: Items, data: NDArray[np.uint8], start: int, integer: Any) -> Lanes:
    get(data, start + GROUP * items.itemsize - 1)  # for the bounds checks, when they are on
    if items.itemsize == 8:
        return _vector_at(data, start, np.int64, integer)
    if items.itemsize == 4:
        if items.is_signed:
            return _vector_at(data, start, np.int32, integer)
        return _vector_at(data, start, np.uint32, integer)
    if items.itemsize == 2:
        if items.is_signed:
            return _vector_at(data, start, np.int16, integer)
        return _vector_at(data, start, np.uint16, integer)
    if items.is_signed:
        return _vector_at(data, start, np.int8, integer)
    return _vector_at(data, start, np.uint8, integer)


@inline
def _write(itemsize: int, data: NDArray[np.uint8], start: int, values: Lanes, centre: int) -> None:
    get(data, start + GROUP * itemsize - 1)  # for the bounds checks, when they are on
    if itemsize == 2:
        store(view(data, start, GROUP, np.int16), 0, cast(values + centre, np.int16))
    elif itemsize == 4:
        store(view(data, start, GROUP, np.int32), 0, cast(values + centre, np.int32))
    elif itemsize == 8:
        store(view(data, start, GROUP, np.int64), 0, cast(values, np.int64) + centre)
    else:
        store(view(data, start, GROUP, np.int8), 0, cast(values + centre, np.int8))


@helper
def read_leg(
    items: Items, leg: Leg, tiling: Tiling, first: int, centre: int, into: NDArray[Any]
) -> None:
    """The leg from step `first`, less the centre. Places outside the plane get anything."""
    for group in range(tiling.groups):
        for step in range(first, min(first + LEG, tiling.steps), GROUP):
            corner = leg_place(group, step)
            for lane in range(group * GROUP, min((group + 1) * GROUP, tiling.lanes)):
                keep_rolled()
                if get(leg.limits, lane) <= step:
                    continue
                data, start = items.data, (get(leg.origins, lane) + step) * items.itemsize
                if start + GROUP * items.itemsize > len(data):
                    for at in range(len(data) - start):
                        put(leg.spare, at, get(data, start + at))
                    data, start = leg.spare, 0
                values = _read(items, data, start, into.dtype) - centre
                store(into, corner + (lane & GROUP - 1) * GROUP, values)
            transpose(into, corner)


@inline
def read_mask(absent: Items, leg: Leg, tiling: Tiling, first: int) -> None:
    if len(leg.absent):
        read_leg(absent, leg, tiling, first, to_int(0), leg.absent)


@inline
def write_leg(items: Items, leg: Leg, tiling: Tiling, first: int, centre: int) -> None:
    """The inverse, from the leg's values, which it spoils."""
    for group in range(tiling.groups):
        for step in range(first, min(first + LEG, tiling.steps), GROUP):
            corner = leg_place(group, step)
            transpose(leg.values, corner)
            for lane in range(group * GROUP, min((group + 1) * GROUP, tiling.lanes)):
                keep_rolled()
                count = get(leg.limits, lane) - step
                if count <= 0:
                    continue
                values = load(leg.values, corner + (lane & GROUP - 1) * GROUP, GROUP)
                start = (get(leg.origins, lane) + step) * items.itemsize
                # A wavefront writes the rest of a row later, so a vector may run on into it.
                room = tiling.width - lane * tiling.steps - step if tiling.skew else count
                if room >= GROUP:
                    _write(items.itemsize, items.data, start, values, centre)
                else:
                    _write(items.itemsize, leg.spare, to_int(0), values, centre)
                    for at in range(count * items.itemsize):
                        keep_rolled()
                        put(items.data, start + at, get(leg.spare, at))
