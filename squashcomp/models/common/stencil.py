"""Stencils: the windows that a predictor reads."""

import numpy as np

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.entropy.range_coder import RangeBuffer
from squashcomp.errors import require
from squashcomp.models.common.gamma_code import code_list
from squashcomp.models.common.geometry import MAX_SLOTS, Geometry
from squashcomp.models.common.padded_rows import MAX_AHEAD, NEAREST_WINDOW, WINDOW
from squashcomp.models.plane import Ints

# Frozen: stored files depend on these constants.
MAX_WINDOWS = 32
MAX_REACH = 64  # columns back, unless there is a period

NO_WINDOWS = np.zeros((0, 2), np.int64)


def reach_of(windows: Ints) -> int:
    """How many columns back they read."""
    return -int(windows[:, 1].min(initial=NEAREST_WINDOW))


def write_windows(out: FieldWriter, buffer: RangeBuffer, windows: Ints) -> None:
    out.uint(len(windows))
    if len(windows):
        # Most windows lie just before another one, or near the current column.
        shifts = np.diff(windows[:, 1], prepend=NEAREST_WINDOW + WINDOW) + WINDOW
        code_list(buffer, np.column_stack([windows[:, 0], shifts]))


def read_windows(fields: FieldReader, buffer: RangeBuffer, geometry: Geometry) -> Ints:
    count = fields.uint(MAX_WINDOWS, "a predictor's order")
    if not count:
        return NO_WINDOWS
    windows = code_list(buffer, np.zeros((count, 2), np.int64))
    slots, shifts = windows.T
    shifts[:] = np.cumsum(shifts - WINDOW) + NEAREST_WINDOW + WINDOW
    ahead = np.where(slots == 0, NEAREST_WINDOW, MAX_AHEAD - WINDOW)
    in_reach = (shifts >= -MAX_REACH - geometry.period) & (shifts <= ahead)
    require((in_reach & (slots >= 0) & (slots <= MAX_SLOTS)).all(), "a window is out of range")
    return windows
