"""Which value each lane holds at each step, and moving values between a plane and that order.

Each row is cut into stretches of `steps` values, one for each lane. A *pass* takes all lanes
through a stretch each. In a wavefront lane l is l rows behind lane 0, so that it finds the stretch
on its left finished. Steps go in *legs*, which stay in the cache.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.arena import Arena, take, view
from squashcomp.compiler.jit import helper, inline, shared
from squashcomp.compiler.lanes import Lanes, at_most, load, store
from squashcomp.compiler.machine import get, put, to_int
from squashcomp.compiler.shuffles import LANES, RAMP, TILE, transpose
from squashcomp.compiler.vectors import both, cast, keep_rolled, unsigned, where
from squashcomp.models.lane.params import Arrangement, LaneParams

# Frozen: stored files depend on these constants.
LEG = 4 * TILE  # steps

_LONGEST_ITEM = 8


class Tiling(NamedTuple):
    rows: int
    width: int
    steps: int
    lanes: int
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
    limits: NDArray[np.int32]  # how many steps of this pass lie in the plane,
    rooms: NDArray[np.int32]  # and how many may be written to
    values: NDArray[Any]  # by step and lane
    absent: NDArray[Any]  # the same, or empty
    tile: NDArray[Any]  # by lane and step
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
    return Tiling(params.rows, width, params.steps, lanes, skew, passes, anchored, starts)


@inline
def take_leg(arena: Arena, absent: Items, integer: Any) -> Leg:
    return Leg(
        take(arena, LANES, np.int32),
        take(arena, LANES, np.int32),
        take(arena, LANES, np.int32),
        take(arena, LEG * LANES, integer),
        take(arena, LEG * LANES if len(absent.data) else 0, integer),
        take(arena, LANES * TILE, integer),
        take(arena, TILE * _LONGEST_ITEM, np.uint8),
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
    lanes = load(RAMP, 0, LANES)
    rows, columns = row_of(tiling, turn, lanes), lanes * tiling.steps
    rest = where(unsigned(rows) < tiling.rows, tiling.width - columns, 0)
    store(leg.origins, 0, rows * tiling.width + columns)
    store(leg.limits, 0, at_most(rest, tiling.steps))
    # A wavefront writes the rest of a row later, so a vector may run on into it.
    store(leg.rooms, 0, rest if tiling.skew else at_most(rest, tiling.steps))


@inline
def leg_place(step: int) -> int:
    return (step & LEG - 1) * LANES


@inline
def live_lanes(leg: Leg, step: int) -> Lanes:
    """Those that have a value to code. The others are *vacant*."""
    live = load(leg.limits, 0, LANES) > step
    return both(live, load(leg.absent, leg_place(step), LANES) == 0) if len(leg.absent) else live


@inline
def _read_tile(items: Items, leg: Leg, lanes: int, step: int, centre: int, dtype: Any) -> None:
    spare = view(leg.spare, 0, TILE, dtype)
    typed = view(items.data, 0, len(items.data) // spare.itemsize, dtype)
    for lane in range(lanes):
        keep_rolled()
        start = to_int(get(leg.origins, lane)) + step
        if 0 <= start <= len(typed) - TILE:
            found = load(typed, start, TILE)
        else:
            for at in range(min(get(leg.limits, lane) - step, len(typed) - start)):
                keep_rolled()
                put(spare, at, get(typed, start + at))
            found = load(spare, 0, TILE)
        store(leg.tile, lane * TILE, cast(found, leg.tile.dtype) - centre)


@inline
def _write_tile(items: Items, leg: Leg, lanes: int, step: int, centre: int, dtype: Any) -> None:
    spare = view(leg.spare, 0, TILE, dtype)
    typed = view(items.data, 0, len(items.data) // spare.itemsize, dtype)
    for lane in range(lanes):
        keep_rolled()
        start, values = (
            to_int(get(leg.origins, lane)) + step,
            cast(load(leg.tile, lane * TILE, TILE), dtype) + centre,
        )
        if get(leg.rooms, lane) >= step + TILE:
            store(typed, start, values)
        else:
            store(spare, 0, values)
            for at in range(get(leg.limits, lane) - step):
                keep_rolled()
                put(typed, start + at, get(spare, at))


@helper
def read_leg(
    items: Items, leg: Leg, tiling: Tiling, first: int, centre: int, into: NDArray[Any]
) -> None:
    """The leg from step `first`, less the centre. Places outside the plane get anything."""
    kind = -items.itemsize if items.is_signed else items.itemsize
    for step in range(first, min(first + LEG, tiling.steps), TILE):
        if kind == 1:
            _read_tile(items, leg, tiling.lanes, step, centre, np.uint8)
        elif kind == -1:
            _read_tile(items, leg, tiling.lanes, step, centre, np.int8)
        elif kind == 2:
            _read_tile(items, leg, tiling.lanes, step, centre, np.uint16)
        elif kind == -2:
            _read_tile(items, leg, tiling.lanes, step, centre, np.int16)
        elif kind == 4:
            _read_tile(items, leg, tiling.lanes, step, centre, np.uint32)
        elif kind == -4:
            _read_tile(items, leg, tiling.lanes, step, centre, np.int32)
        else:
            _read_tile(items, leg, tiling.lanes, step, centre, np.int64)
        for lane in range(0, tiling.lanes, TILE):
            keep_rolled()
            transpose(leg.tile, lane * TILE, TILE, into, leg_place(step) + lane, LANES)


@inline
def read_mask(absent: Items, leg: Leg, tiling: Tiling, first: int) -> None:
    if len(leg.absent):
        read_leg(absent, leg, tiling, first, to_int(0), leg.absent)


@inline
def write_leg(items: Items, leg: Leg, tiling: Tiling, first: int, centre: int) -> None:
    """The inverse of `read_leg`, from the leg's values."""
    for step in range(first, min(first + LEG, tiling.steps), TILE):
        for lane in range(0, tiling.lanes, TILE):
            keep_rolled()
            transpose(leg.values, leg_place(step) + lane, LANES, leg.tile, lane * TILE, TILE)
        if items.itemsize == 1:
            _write_tile(items, leg, tiling.lanes, step, centre, np.int8)
        elif items.itemsize == 2:
            _write_tile(items, leg, tiling.lanes, step, centre, np.int16)
        elif items.itemsize == 4:
            _write_tile(items, leg, tiling.lanes, step, centre, np.int32)
        else:
            _write_tile(items, leg, tiling.lanes, step, centre, np.int64)
