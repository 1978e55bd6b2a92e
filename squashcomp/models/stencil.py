"""Stencils: the windows that a predictor reads."""

import numpy as np

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.errors import require
from squashcomp.models.canvas import MAX_AHEAD, NEAREST_WINDOW, WINDOW
from squashcomp.models.frame import Ints
from squashcomp.models.gamma_code import code_list
from squashcomp.models.geometry import MAX_SLOTS, Geometry
from squashcomp.rangecoder.compiled import Stream

MAX_WINDOWS = 32
MAX_REACH = 64  # columns back, unless there is a period

NO_WINDOWS = np.zeros((0, 2), np.int64)


def own_windows(count: int, skip: int = 0) -> list[tuple[int, int]]:
    return [(0, NEAREST_WINDOW - WINDOW * window) for window in range(skip, count)]


def reach_of(windows: Ints) -> int:
    """How many columns back they read."""
    return -int(windows[:, 1].min(initial=NEAREST_WINDOW))


def candidate_windows(geometry: Geometry) -> Ints:
    """Windows that may help, the likeliest first."""
    slots = geometry.lags.shape[1]
    if geometry.picture and len(geometry.shape) == 2:
        windows = [*own_windows(1), (1, -1), (1, -5), (2, -2), (3, -2), (1, 3), (2, 2), (2, -6)]
        windows += [(4, -2), (3, 2), (3, -6), *own_windows(4, 1)]
    elif geometry.picture:
        windows = [*own_windows(1), (1, -1), (3, -2), (2, -2), (4, -1), (5, -1), (1, -5)]
        windows += [(slot, -1) for slot in range(6, slots + 1)] + [(1, 3), (3, 2), (2, 2)]
    else:
        windows = own_windows(2)
        if geometry.period > 2 * WINDOW + 2:
            windows += [(0, -geometry.period - 2)]
        windows += [(slot, shift) for slot in range(1, slots + 1) for shift in (-2, -6)]
        windows += [(slot, 2) for slot in range(1, min(slots, 2) + 1)] + own_windows(4, 2)
        windows += [(1, -10), (1, 6), (1, -14)][: 3 * slots] + own_windows(8, 4)
    return np.array(windows, np.int64)


def write_windows(out: FieldWriter, stream: Stream, windows: Ints) -> None:
    out.uint(len(windows))
    if len(windows):
        # Most windows lie just before another one, or near the current column.
        shifts = np.diff(windows[:, 1], prepend=NEAREST_WINDOW + WINDOW) + WINDOW
        code_list(stream, np.column_stack([windows[:, 0], shifts]))


def read_windows(fields: FieldReader, stream: Stream, geometry: Geometry) -> Ints:
    count = fields.uint(MAX_WINDOWS, "a predictor's order")
    if not count:
        return NO_WINDOWS
    windows = code_list(stream, np.zeros((count, 2), np.int64))
    slots, shifts = windows.T
    shifts[:] = np.cumsum(shifts - WINDOW) + NEAREST_WINDOW + WINDOW
    ahead = np.where(slots == 0, NEAREST_WINDOW, MAX_AHEAD - WINDOW)
    in_reach = (shifts >= -MAX_REACH - geometry.period) & (shifts <= ahead)
    require((in_reach & (slots >= 0) & (slots <= MAX_SLOTS)).all(), "a window is out of range")
    return windows
