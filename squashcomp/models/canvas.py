"""The values so far as floats in padded rows, from which predictors read short windows.

A window is WINDOW neighbouring values of one row: (slot, shift) starts `shift` columns from the
current one, in the current row if `slot` is 0, and otherwise in the row that this slot names.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import helper, inline, kernel
from squashcomp.compiler.lanes import at_least, at_most, lane, load, repeat
from squashcomp.compiler.machine import get, put, wrapping_sub
from squashcomp.compiler.memory import aligned_zeros
from squashcomp.models.frame import Floats, Frame, Ints
from squashcomp.models.geometry import Geometry

WINDOW = 4
SPAN = 32  # rows are worked on in spans of so many values
NEAREST_WINDOW = -1 - WINDOW  # the latest value is a tap by itself; this window ends just before it
QUAD = 4  # values that the quick engine predicts at once
NEAREST_FOR_QUAD = 1 - WINDOW - QUAD  # this window is known for a whole quad before that starts
MAX_AHEAD = 16  # how far to the right a window may read
MIN_MARGIN = 8

_NEGLIGIBLE = 1e-9  # stand-ins would otherwise halve their way down to subnormal numbers


class Canvas(NamedTuple):
    values: Ints  # flat
    absent: NDArray[np.bool_]  # flat, or empty if none is
    past: Floats  # values minus `centre`, in rows of `stride`
    firsts: Ints  # what the margin before each row is filled with; empty for a picture
    lags: Ints
    rows: int
    width: int
    stride: int
    margin: int
    given: int
    centre: int


def span_count(width: int) -> int:
    return -(-width // SPAN)


def blank_canvas(
    values: Ints, frame: Frame, geometry: Geometry, centre: int, reach: int, firsts: Ints
) -> Canvas:
    """A canvas for `values`, on which only the given rows are drawn.

    Predictors may `reach` so many columns back. At 0 nothing will be drawn, so there is no room.
    """
    margin = -(-max(reach, MIN_MARGIN) // MIN_MARGIN) * MIN_MARGIN
    stride = margin + span_count(geometry.width) * SPAN + MAX_AHEAD
    past = aligned_zeros((geometry.given + geometry.rows if reach else 0, stride))
    for row, column in zip(past, reversed(frame.references), strict=False):
        row[margin : margin + len(column)] = column - column[0]
    absent = np.zeros(0, bool) if frame.absent is None else frame.absent
    return Canvas(
        values.reshape(-1),
        absent.reshape(-1),
        past.reshape(-1),
        firsts,
        geometry.lags,
        geometry.rows,
        geometry.width,
        stride,
        margin,
        geometry.given,
        centre,
    )


def first_values(values: Ints, frame: Frame, geometry: Geometry, centre: int) -> Ints:
    """The first value of each channel, which is stored so that predictors start near it."""
    if geometry.picture:
        return np.zeros(0, np.int64)
    if frame.absent is None:
        return values[:, 0] - np.int64(centre)
    first = geometry.arrange(frame.absent).argmin(axis=1)
    return np.asarray(values[np.arange(len(values)), first] - np.int64(centre))


@inline
def row_start(canvas: Canvas, row: int) -> int:
    return (canvas.given + row) * canvas.stride + canvas.margin


@inline
def is_absent(canvas: Canvas, index: int) -> bool:
    return bool(len(canvas.absent) > 0 and get(canvas.absent, index))


@inline
def lag_within(lags: Ints, row: int, slot: int, behind: int) -> int:
    """How many rows back a slot (from 1) looks. The row before stands in for a missing one."""
    slots = lags.shape[1]
    lag = get(lags, min(row, len(lags) - 1) * slots + slot - 1) if slot <= slots else 0
    return int(lag if 0 < lag <= behind else min(1, behind))


@inline
def slot_lag(canvas: Canvas, row: int, slot: int) -> int:
    return lag_within(canvas.lags, row, slot, canvas.given + row)


@helper
def locate_windows(canvas: Canvas, windows: Ints, row: int, offsets: Ints) -> None:
    """Where each window starts in `past`, from the current place."""
    for window in range(len(windows)):
        slot, offset = get(windows, 2 * window), get(windows, 2 * window + 1)
        if slot > 0:
            lag = slot_lag(canvas, row, slot)
            offset = offset - lag * canvas.stride if lag > 0 else NEAREST_FOR_QUAD
        put(offsets, window, offset)


@helper
def open_row(canvas: Canvas, row: int) -> None:
    """Extend the row before to the right, and fill the margin of this one."""
    past, start = canvas.past, row_start(canvas, row)
    edge = 0.0
    if row > 0:
        above = start - canvas.stride
        edge, end = get(past, above), above + canvas.width
        for at in range(end, end + MAX_AHEAD):
            put(past, at, get(past, end - 1))
    if len(canvas.firsts) > 0:
        edge = float(get(canvas.firsts, row))
    for at in range(start - canvas.margin, start):
        put(past, at, edge)


@inline
def stand_in(canvas: Canvas, row: int, at: int) -> float:
    """What predictors see in place of an absent value."""
    before = get(canvas.past, at - 1)
    if len(canvas.firsts) == 0 and row > 0:
        mean = 0.5 * (before + get(canvas.past, at - canvas.stride))
        return float(mean if abs(mean) > _NEGLIGIBLE else 0.0)
    return float(before)


@inline
def draw_stretch(canvas: Canvas, row: int, first: int, end: int) -> None:
    """Copy columns of `values` into `past`."""
    start, index = row_start(canvas, row), row * canvas.width
    for column in range(first, end):
        value = wrapping_sub(get(canvas.values, index + column), canvas.centre)
        put(canvas.past, start + column, float(value))
    if len(canvas.absent) > 0:  # apart, so that the loop above runs in vectors
        for column in range(first, end):
            if get(canvas.absent, index + column):
                put(canvas.past, start + column, stand_in(canvas, row, start + column))


@kernel
def draw(canvas: Canvas) -> tuple[float, float]:
    """Fill in all that a decoder will see, for an encoder to fit to. Returns its bounds."""
    lowest = highest = repeat(0.0, SPAN)
    for row in range(canvas.rows):
        open_row(canvas, row)
        start = row_start(canvas, row)
        for first in range(0, canvas.width, SPAN):
            draw_stretch(canvas, row, first, min(first + SPAN, canvas.width))
            drawn = load(canvas.past, start + first, SPAN)
            lowest, highest = at_most(lowest, drawn), at_least(highest, drawn)
    least = most = 0.0
    for place in range(SPAN):
        least, most = min(least, lane(lowest, place)), max(most, lane(highest, place))
    return least, most
