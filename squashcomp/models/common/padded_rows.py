"""The values so far as floats in padded rows, from which predictors read short windows.

A window is WINDOW neighbouring values of one row: (slot, shift) starts `shift` columns from the
current one, in the current row if `slot` is 0, and otherwise in the row that this slot names.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.machine import get, put, wrapping_sub
from squashcomp.compiler.memory import aligned_zeros
from squashcomp.models.common.geometry import Geometry
from squashcomp.models.plane import Floats, Ints, PlaneSpec

# Frozen: stored files depend on these constants.
WINDOW = 4
SPAN = 32  # rows are worked on in spans of so many values
NEAREST_WINDOW = -1 - WINDOW  # the latest value is a tap by itself; this window ends just before it
QUAD = 4  # values that the linear model predicts at once
NEAREST_FOR_QUAD = 1 - WINDOW - QUAD  # this window is known for a whole quad before that starts
MAX_AHEAD = 16  # how far to the right a window may read
MIN_MARGIN = 8

_NEGLIGIBLE = 1e-9  # stand-ins would otherwise halve their way down to subnormal numbers


class PaddedRows(NamedTuple):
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


def blank_rows(
    values: Ints, spec: PlaneSpec, geometry: Geometry, centre: int, reach: int, firsts: Ints
) -> PaddedRows:
    """Padded rows for `values`, on which only the given rows are drawn.

    Predictors may `reach` so many columns back. At 0 nothing will be drawn, so there is no room.
    """
    margin = -(-max(reach, MIN_MARGIN) // MIN_MARGIN) * MIN_MARGIN
    stride = margin + span_count(geometry.width) * SPAN + MAX_AHEAD
    past = aligned_zeros((geometry.given + geometry.rows if reach else 0, stride))
    for row, column in zip(past, reversed(spec.references), strict=False):
        row[margin : margin + len(column)] = column - column[0]
    absent = np.zeros(0, bool) if spec.absent is None else spec.absent
    return PaddedRows(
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


@inline
def row_start(padded: PaddedRows, row: int) -> int:
    return (padded.given + row) * padded.stride + padded.margin


@inline
def is_absent(padded: PaddedRows, index: int) -> bool:
    return bool(len(padded.absent) > 0 and get(padded.absent, index))


@inline
def lag_within(lags: Ints, row: int, slot: int, behind: int) -> int:
    """How many rows back a slot (from 1) looks. The row before stands in for a missing one."""
    slots = lags.shape[1]
    lag = get(lags, min(row, len(lags) - 1) * slots + slot - 1) if slot <= slots else 0
    return int(lag if 0 < lag <= behind else min(1, behind))


@inline
def slot_lag(padded: PaddedRows, row: int, slot: int) -> int:
    return lag_within(padded.lags, row, slot, padded.given + row)


@helper
def locate_windows(padded: PaddedRows, windows: Ints, row: int, offsets: Ints) -> None:
    """Where each window starts in `past`, from the current place."""
    for window in range(len(windows)):
        slot, offset = get(windows, 2 * window), get(windows, 2 * window + 1)
        if slot > 0:
            lag = slot_lag(padded, row, slot)
            offset = offset - lag * padded.stride if lag > 0 else NEAREST_FOR_QUAD
        put(offsets, window, offset)


@helper
def open_row(padded: PaddedRows, row: int) -> None:
    """Extend the row before to the right, and fill the margin of this one."""
    past, start = padded.past, row_start(padded, row)
    edge = 0.0
    if row > 0:
        above = start - padded.stride
        edge, end = get(past, above), above + padded.width
        for at in range(end, end + MAX_AHEAD):
            put(past, at, get(past, end - 1))
    if len(padded.firsts) > 0:
        edge = float(get(padded.firsts, row))
    for at in range(start - padded.margin, start):
        put(past, at, edge)


@inline
def stand_in(padded: PaddedRows, row: int, at: int) -> float:
    """What predictors see in place of an absent value."""
    before = get(padded.past, at - 1)
    if len(padded.firsts) == 0 and row > 0:
        mean = 0.5 * (before + get(padded.past, at - padded.stride))
        return float(mean if abs(mean) > _NEGLIGIBLE else 0.0)
    return float(before)


@inline
def draw_stretch(padded: PaddedRows, row: int, first: int, end: int) -> None:
    """Copy columns of `values` into `past`."""
    start, index = row_start(padded, row), row * padded.width
    for column in range(first, end):
        value = wrapping_sub(get(padded.values, index + column), padded.centre)
        put(padded.past, start + column, float(value))
    if len(padded.absent) > 0:  # apart, so that the loop above runs in vectors
        for column in range(first, end):
            if get(padded.absent, index + column):
                put(padded.past, start + column, stand_in(padded, row, start + column))
