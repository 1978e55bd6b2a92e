"""A plane's rows cut into up to eight tracks, which are coded side by side in a vector's lanes.

A *step* is one value of each track, and a *burst* is four steps. In a picture every other row runs
backwards, so that each track goes on just below where it stopped.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import as_floats, mask_below, repeat, store, with_lane
from squashcomp.compiler.machine import get
from squashcomp.models.common.geometry import Geometry
from squashcomp.models.plane import Ints, Mask, Singles
from squashcomp.models.retired.linear.rans import EVERY_LANE, LANES

# Frozen: stored files depend on these constants.
BURST_STEPS = 4  # the marks of one track in a burst are read as one word
BURST = BURST_STEPS * LANES

_LONG_TRACK = 256
_CACHE_LINE_VALUES = 8


class Tracks(NamedTuple):
    # For each row, or one for all: a byte for each place, 1 where there is a residual to code.
    marks: NDArray[np.int32]
    live: Singles  # scratch: the marks of the current burst, step by step
    lags: Ints
    rows: int
    width: int
    in_use: int  # of the lanes
    steps: int  # in a row
    snaking: bool


def steps_in_row(width: int, most_tracks: int) -> int:
    steps = -(-width // (most_tracks * BURST_STEPS)) * BURST_STEPS
    # Long tracks that lay a power of two apart would evict each other from the cache.
    return steps | _CACHE_LINE_VALUES if steps >= _LONG_TRACK else steps


def cut_tracks(geometry: Geometry, most: int, skipped: Mask | None) -> Tracks:
    """At most so many tracks. `skipped` is arranged as rows."""
    steps = steps_in_row(geometry.width, most)
    marks = np.zeros((1 if skipped is None else geometry.rows, LANES * steps), bool)
    marks[:, : geometry.width] = True if skipped is None else ~skipped
    live = np.zeros(BURST, np.float32)
    sizes = geometry.rows, geometry.width, -(-geometry.width // steps), steps
    return Tracks(marks.view(np.int32), live, geometry.lags, *sizes, geometry.picture)


@inline
def in_order(tracks: Tracks, row: int, turn: int, count: int) -> int:
    """Which of `count` bursts, or steps of a burst, has this turn."""
    return count - 1 - turn if tracks.snaking and row & 1 else turn


@inline
def mark_burst(tracks: Tracks, row: int, burst: int) -> bool:
    """Fill in `live`, and say whether any place is."""
    bursts = tracks.steps // BURST_STEPS
    first = min(row, len(tracks.marks) - 1) * LANES * bursts + burst
    words = repeat(np.int32(0), LANES)
    for track in range(LANES):
        words = with_lane(words, track, get(tracks.marks, first + track * bursts))
    for step in range(BURST_STEPS):
        store(tracks.live, step * LANES, as_floats(words >> 8 * step & 1))
    return bool(mask_below(words, 1) != EVERY_LANE)
