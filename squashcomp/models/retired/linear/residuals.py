"""The loop that decodes a plane's residuals, a step of all tracks at a time.

A size is taken from the token alone, so the next step need not wait for raw bits. A vacant place is
coded like any other, in no bits: as zero, even where it lies in a later row or beyond the plane.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.lanes import Lanes, load, mask_below, repeat, store, where_below, with_lane
from squashcomp.compiler.machine import barrier, get, put, rarely, to_int
from squashcomp.entropy.range_coder import Coder, RangeBuffer, resume
from squashcomp.models.common.adaptive import Cdfs, code_outlier
from squashcomp.models.common.alphabet import (
    CONTEXTS,
    FLOOR,
    ROW,
    VACANT,
    Alphabet,
    code_raw_bits,
    contexts_of,
    size_of,
)
from squashcomp.models.plane import Ints
from squashcomp.models.retired.linear.rans import (
    EVERY_LANE,
    IDLE,
    LANES,
    RansBuffer,
    RansState,
    points,
    pop_intervals,
    rewind,
)
from squashcomp.models.retired.linear.scale_model import (
    ScaleModel,
    Trail,
    begin_row,
    capped,
    end_burst,
    end_row,
    expected_sizes,
    follow,
    level_trail,
    look_ahead,
    row_mean,
    row_start,
)
from squashcomp.models.retired.linear.tables import (
    Tables,
    count_entry,
    entry_at,
    interval_of,
    rebuild,
)
from squashcomp.models.retired.linear.tracks import BURST, BURST_STEPS, Tracks, in_order, mark_burst


class Work(NamedTuple):
    folded: Ints  # the residuals so far
    alphabet: Alphabet
    tables: Tables
    outliers: Cdfs
    contexts: NDArray[np.int32]  # of the current step
    points: NDArray[np.uint32]  # of the current step
    entries: NDArray[np.int32]  # of the current step


def fresh_work(folded: Ints, alphabet: Alphabet, tables: Tables, outliers: Cdfs) -> Work:
    step = np.zeros(LANES, np.int32), np.zeros(LANES, np.uint32)
    return Work(folded, alphabet, tables, outliers, *step, np.zeros(LANES, np.int32))


@inline
def _read_tokens(
    rans: RansBuffer, state: RansState, work: Work, live: Lanes, scales: Lanes
) -> tuple[RansState, Lanes, int]:
    """Decode a step's tokens. Returns their sizes, and a bit for each track with an outlier."""
    contexts = where_below(live, 1, repeat(np.int32(VACANT), LANES), contexts_of(scales))
    store(work.contexts, 0, contexts)
    store(work.points, 0, points(state))
    barrier()
    intervals, sizes = repeat(np.uint32(0), LANES), scales
    for track in range(LANES):
        entry = entry_at(
            work.tables, to_int(get(work.contexts, track)) * ROW, get(work.points, track)
        )
        put(work.entries, track, entry)
        intervals = with_lane(intervals, track, interval_of(work.tables, entry))
        sizes = with_lane(sizes, track, get(work.alphabet.sizes, entry))
    escapes = mask_below(intervals, IDLE) ^ EVERY_LANE  # only their intervals end at the top
    intervals = where_below(live, 1, repeat(np.uint32(IDLE), LANES), intervals)
    return pop_intervals(rans, state, intervals), sizes, escapes


@inline
def _read_raw_bits(coder: Coder, work: Work, first: int, apart: int) -> tuple[Coder, bool]:
    """Complete a step's residuals, and count its tokens. Returns whether any quota ran out."""
    overdrawn = 0
    for track in range(LANES):
        entry, index = to_int(get(work.entries, track)), first + track * apart
        coder, folded = code_raw_bits(coder, work.alphabet, entry, get(work.folded, index))
        put(work.folded, index, folded)
        overdrawn |= count_entry(work.tables, entry)
    return coder, overdrawn < 0


@inline
def _catch_up(
    coder: Coder, work: Work, sizes: Lanes, escapes: int, first: int, apart: int
) -> tuple[Coder, Lanes]:
    """Read a step's outliers, whose true sizes replace the escape's, and rebuild what is due."""
    for track in range(LANES):
        entry, index = to_int(get(work.entries, track)), first + track * apart
        if escapes >> track & 1:
            coder, folded = code_outlier(coder, work.outliers, get(work.folded, index))
            put(work.folded, index, folded)
            sizes = with_lane(sizes, track, size_of(work.alphabet, folded))
        if get(work.tables.unused, entry) < 0:
            rebuild(work.tables, entry // ROW)
    return coder, sizes


@inline
def _read_burst(
    coder: Coder,
    rans: RansBuffer,
    state: RansState,
    work: Work,
    tracks: Tracks,
    scale_model: ScaleModel,
    trail: Trail,
    row: int,
    burst: int,
) -> tuple[Coder, RansState, Trail]:
    look_ahead(scale_model, scale_model.weights, burst)
    for turn in range(BURST_STEPS):
        step = in_order(tracks, row, turn, BURST_STEPS)
        first = row * tracks.width + burst * BURST_STEPS + step
        live = load(tracks.live, step * LANES, LANES)
        scales = expected_sizes(
            scale_model.weights, trail, load(scale_model.ahead, step * LANES, LANES)
        )
        state, sizes, escapes = _read_tokens(rans, state, work, live, scales)
        coder, overdrawn = _read_raw_bits(coder, work, first, tracks.steps)
        if rarely(overdrawn or escapes != 0):
            coder, sizes = _catch_up(coder, work, sizes, escapes, first, tracks.steps)
        errors = where_below(live, 1, trail.medium, capped(trail, sizes))
        store(
            scale_model.errors, row_start(scale_model, row) + burst * BURST + step * LANES, errors
        )
        trail = follow(trail, errors)
    end_burst(scale_model, tracks, row, burst)
    return coder, state, trail


@kernel
def read_residuals(
    buffer: RangeBuffer,
    rans: RansBuffer,
    work: Work,
    tracks: Tracks,
    scale_model: ScaleModel,
    levels: Ints,
) -> None:
    """Tokens come from `rans`, and all else from `buffer`.

    `levels` has a typical folded residual for the first row, or for each row.
    """
    coder, state = resume(buffer), rewind(rans)
    for context in range(CONTEXTS):
        rebuild(work.tables, context)
    trail, bursts = level_trail(FLOOR), tracks.steps // BURST_STEPS
    for row in range(tracks.rows):
        usual_size = row_mean(scale_model)
        if row < len(levels):
            usual_size = size_of(work.alphabet, get(levels, row))
            trail = level_trail(usual_size)
        begin_row(scale_model, tracks, row, usual_size)
        for turn in range(bursts):
            burst = in_order(tracks, row, turn, bursts)
            if mark_burst(tracks, row, burst):
                coder, state, trail = _read_burst(
                    coder, rans, state, work, tracks, scale_model, trail, row, burst
                )
        end_row(scale_model, tracks, row)
