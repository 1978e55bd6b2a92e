"""The recent passes as floats, in which every tap is one aligned vector.

A pass is a *block*: its steps between two margins, which hold what lies beside each
lane's stretch. Blocks are reused in a ring. After the ring come a blank block, for rows that do not
exist, and in a wavefront one for each reference row, since each lane's row then has its own.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.arena import Arena, fill, take
from squashcomp.compiler.jit import helper, inline, kernel
from squashcomp.compiler.lanes import Lanes, load, store
from squashcomp.compiler.machine import get, put, rarely, to_int
from squashcomp.compiler.shuffles import LANES, RAMP, gather
from squashcomp.compiler.vectors import keep_rolled, slide_down, slide_up, where
from squashcomp.models.lane.params import MAX_AHEAD, MAX_BEHIND, MAX_COUNT, MAX_REFERENCE_LAG
from squashcomp.models.lane.tiling import Tiling, row_of
from squashcomp.models.plane import Ints

# Frozen: stored files depend on these constants.
_NO_ROW = 2 * MAX_COUNT  # a lag that leads before any plane


class Extent(NamedTuple):
    behind: int  # steps in the left margin
    ahead: int  # and in the right one
    depth: int  # blocks in the ring
    given: int  # rows of references, which stand before the first
    reference_rows: int  # slots that each row names for itself
    copies: int  # blocks for them
    block_stride: int
    size: int


class History(NamedTuple):
    past: NDArray[Any]
    extent: Extent
    taps: Ints
    lags: NDArray[np.int32]  # of each tap in this pass, padded to whole vectors
    shifts: NDArray[np.int32]  # the same, as distances in `past`
    offsets: NDArray[np.int32]  # the same: where it lies at step 0
    sources: NDArray[np.int32]  # where each lane finds a reference row
    edges: NDArray[Any]  # what stands left of each lane that has no past


class Cursor(NamedTuple):
    """A pass's place in a history."""

    turn: int  # its number
    ring: int  # its block
    start: int  # of that block's step 0
    before: int  # the same, for the pass before in a wavefront


@inline
def extent_of(tiling: Tiling, taps: Ints, reference_rows: int, given: int, whole: bool) -> Extent:
    """What a stencil needs, for every pass if `whole`. Its size is −1 if a tap is out of range."""
    behind, ahead, slots, sound = 1, 0, 0, True
    for tap in range(0, len(taps), 2):
        slot, shift = get(taps, tap), get(taps, tap + 1)
        sound &= 0 <= slot <= (reference_rows or MAX_COUNT)
        sound &= -MAX_BEHIND <= shift <= (MAX_AHEAD if slot else -1)
        behind, ahead, slots = max(behind, -shift), max(ahead, shift), max(slots, slot)
    sound &= ahead << tiling.skew <= tiling.steps
    lag = max(MAX_REFERENCE_LAG if reference_rows and slots else slots, tiling.skew)
    depth = tiling.passes + given if whole else min(lag, tiling.passes + given - 1) + 1
    copies = slots if reference_rows and tiling.skew else 0
    block_stride = (behind + tiling.steps + ahead) * LANES
    has_blank = tiling.skew or slots
    size = (depth + (1 if has_blank else 0) + copies) * block_stride if sound else -1
    return Extent(behind, ahead, depth, given, reference_rows, copies, block_stride, size)


@kernel
def whole_extent(tiling: Tiling, taps: Ints, reference_rows: int, given: int) -> Extent:
    return extent_of(tiling, taps, reference_rows, given, True)


@inline
def take_history(arena: Arena, past: NDArray[Any], extent: Extent, taps: Ints) -> History:
    padded = len(taps) // 2 + LANES - 1 & -LANES
    return History(
        past,
        extent,
        taps,
        take(arena, padded, np.int32),
        take(arena, padded, np.int32),
        take(arena, padded, np.int32),
        take(arena, LANES, np.int32),
        take(arena, LANES, past.dtype),
    )


@inline
def _block_start(extent: Extent, block: Any) -> Any:
    return block * extent.block_stride + extent.behind * LANES


@helper
def prepare_taps(history: History) -> None:
    for tap in range(len(history.taps) // 2):
        put(history.lags, tap, get(history.taps, 2 * tap))
        put(history.shifts, tap, get(history.taps, 2 * tap + 1) * LANES)


@helper
def fill_blank(history: History, value: np.float32) -> None:
    """Also the edges."""
    extent = history.extent
    first = extent.depth * extent.block_stride
    fill(history.past, first, min(first + extent.block_stride, len(history.past)), value)
    fill(history.edges, 0, len(history.edges), value)


@inline
def start_of(extent: Extent, cursor: Cursor, lag: int) -> int:
    """Where step 0 lies, so many passes back."""
    block = cursor.ring - lag + (extent.depth if lag > cursor.ring else 0)
    return int(_block_start(extent, block if lag <= cursor.turn + extent.given else extent.depth))


@inline
def locate(extent: Extent, tiling: Tiling, turn: int) -> Cursor:
    ring = turn + extent.given
    ring = ring if ring < extent.depth else to_int(np.uint32(ring) % np.uint32(extent.depth))
    cursor = Cursor(turn, ring, _block_start(extent, ring), 0)
    return Cursor(turn, ring, cursor.start, start_of(extent, cursor, tiling.skew))


@inline
def lag_of(extent: Extent, reference_rows: Ints, row: int, slot: int) -> int:
    """How many rows back a row's slot looks."""
    if not (extent.reference_rows and slot):
        return slot
    lag = get(reference_rows, row * extent.reference_rows + slot - 1)
    return int(lag if 0 < lag <= min(row, MAX_REFERENCE_LAG) else _NO_ROW)


@helper
def _copy_reference_rows(
    history: History, tiling: Tiling, reference_rows: Ints, cursor: Cursor, first: int, end: int
) -> None:
    extent = history.extent
    for slot in range(1, extent.copies + 1):
        for lane in range(LANES):
            row = row_of(tiling, cursor.turn, lane)
            lag = lag_of(extent, reference_rows, row, slot) if 0 <= row < tiling.rows else _NO_ROW
            put(history.sources, lane, start_of(extent, cursor, lag) + lane)
        copy, sources = _block_start(extent, extent.depth + slot), load(history.sources, 0, LANES)
        for at in range(first * LANES, end * LANES, LANES):
            keep_rolled()
            store(history.past, copy + at, gather(history.past, sources + at))


@inline
def aim_taps(history: History, tiling: Tiling, reference_rows: Ints, cursor: Cursor) -> None:
    """Find a pass's taps. This is `start_of`, for a vector of them."""
    extent = history.extent
    if extent.copies:
        _copy_reference_rows(history, tiling, reference_rows, cursor, -extent.behind, tiling.steps)
    elif extent.reference_rows and not tiling.skew:
        for tap in range(len(history.taps) // 2):
            put(
                history.lags,
                tap,
                lag_of(extent, reference_rows, cursor.turn, get(history.taps, 2 * tap)),
            )
    for first in range(0, len(history.lags), LANES):
        keep_rolled()
        lags = load(history.lags, first, LANES)
        blocks = where(lags > cursor.ring, cursor.ring + extent.depth - lags, cursor.ring - lags)
        blocks = where(lags < cursor.turn + extent.given + 1, blocks, extent.depth)
        if extent.copies:
            blocks = where(lags > 0, lags + extent.depth, blocks)
        store(
            history.offsets,
            first,
            _block_start(extent, blocks) + load(history.shifts, first, LANES),
        )


@inline
def open_margin(history: History, tiling: Tiling, cursor: Cursor) -> None:
    """Fill the left margin: from the edges, or in a wavefront from the lane before."""
    past, margin = history.past, load(history.edges, 0, LANES)
    entering = get(history.edges, 0) if tiling.anchored else get(past, cursor.before)
    for at in range(-history.extent.behind * LANES, 0, LANES):
        keep_rolled()
        if tiling.skew:
            margin = slide_up(
                load(past, cursor.before + tiling.steps * LANES + at, LANES), entering
            )
        store(past, cursor.start + at, margin)


@inline
def close_margin(history: History, tiling: Tiling, cursor: Cursor) -> None:
    """Fill the right margin that this pass supplies: its own, or in a wavefront the last pass's."""
    past, end = history.past, cursor.before + tiling.steps * LANES
    inner = load(RAMP, 0, LANES) < tiling.lanes - 1
    for at in range(0, history.extent.ahead * LANES if cursor.turn >= tiling.skew else 0, LANES):
        keep_rolled()
        further = slide_down(load(past, cursor.start + at, LANES), 0)
        store(past, end + at, where(inner, further, load(past, end - LANES, LANES)))


@inline
def copy_margins(history: History, tiling: Tiling, reference_rows: Ints, cursor: Cursor) -> None:
    """Once the right margin is closed: complete the reference rows' copies."""
    if history.extent.copies:
        end = tiling.steps + history.extent.ahead
        _copy_reference_rows(history, tiling, reference_rows, cursor, tiling.steps, end)


@inline
def end_step(
    history: History, tiling: Tiling, reference_rows: Ints, cursor: Cursor, step: int
) -> None:
    if rarely(step + 1 == (history.extent.ahead if tiling.skew else tiling.steps)):
        close_margin(history, tiling, cursor)
        copy_margins(history, tiling, reference_rows, cursor)


@inline
def tap_at(history: History, tap: int, step: int) -> Lanes:
    return load(history.past, to_int(get(history.offsets, tap)) + step * LANES, LANES)
