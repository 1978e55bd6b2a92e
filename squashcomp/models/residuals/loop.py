"""The loop that codes a plane's residuals, for both directions, a step of all tracks at a time.

A size is taken from the token alone, so the next step need not wait for raw bits. Those follow after
each burst, when the tokens are also counted.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.lanes import Lanes, load, repeat, store, where_below, with_lane
from squashcomp.compiler.machine import barrier, get, put, rarely, to_int
from squashcomp.models.frame import Ints
from squashcomp.models.residuals.adaptive import Cdfs, code_outlier
from squashcomp.models.residuals.alphabet import (
    CONTEXTS,
    FLOOR,
    NO_RAW_BITS,
    ROW,
    VACANT,
    Alphabet,
    code_raw_bits,
    contexts_of,
    size_of,
    token_of,
)
from squashcomp.models.residuals.spread import (
    Spread,
    Trail,
    begin_row,
    end_burst,
    end_row,
    expected_sizes,
    follow,
    level_trail,
    look_ahead,
    row_mean,
    row_start,
)
from squashcomp.models.residuals.tables import Tables, count_entry, entry_at, interval_of, rebuild
from squashcomp.models.residuals.tracks import BURST, BURST_STEPS, Tracks, in_order, mark_burst
from squashcomp.rangecoder.compiled import Coder, Stream, decoding, resume, suspend
from squashcomp.rangecoder.interleaved import (
    IDLE,
    LANES,
    Head,
    Tape,
    code_intervals,
    points,
    rewind,
)


class Work(NamedTuple):
    folded: Ints  # the residuals, which a decoder fills in
    alphabet: Alphabet
    tables: Tables
    outliers: Cdfs
    contexts: NDArray[np.int32]  # of the current step
    points: NDArray[np.uint32]  # a decoder's, in the current step
    entries: NDArray[np.int32]  # of the current burst


def fresh_work(folded: Ints, alphabet: Alphabet, tables: Tables, outliers: Cdfs) -> Work:
    step = np.zeros(LANES, np.int32), np.zeros(LANES, np.uint32)
    return Work(folded, alphabet, tables, outliers, *step, np.zeros(BURST, np.int32))


@inline
def _find_entry(tape: Tape, work: Work, track: int, index: int) -> int:
    context = to_int(get(work.contexts, track))
    if tape.reading is not None:
        return entry_at(work.tables, context * ROW, get(work.points, track))
    residual = get(work.folded, min(index, len(work.folded) - 1))
    return context * ROW + token_of(work.alphabet, context, residual)


@inline
def _code_step(
    tape: Tape, head: Head, work: Work, tracks: Tracks, scales: Lanes, first: int, step: int
) -> tuple[Head, Lanes]:
    """Code the tokens of a step of the burst that starts at the index `first`. Returns sizes."""
    live = load(tracks.live, step * LANES, LANES)
    contexts = where_below(live, 1, repeat(np.int32(VACANT), LANES), contexts_of(scales))
    store(work.contexts, 0, contexts)
    store(work.points, 0, points(head))
    barrier()
    intervals, sizes = repeat(np.uint32(0), LANES), scales
    for track in range(LANES):
        entry = _find_entry(tape, work, track, first + track * tracks.steps + step)
        put(work.entries, track * BURST_STEPS + step, entry)
        intervals = with_lane(intervals, track, interval_of(work.tables, entry))
        sizes = with_lane(sizes, track, get(work.alphabet.sizes, entry))
    intervals = where_below(live, 1, repeat(np.uint32(IDLE), LANES), intervals)
    return code_intervals(tape, head, intervals), sizes


@inline
def _complete_burst(coder: Coder, work: Work, tracks: Tracks, first: int) -> Coder:
    """Code what the tokens leave open, and count them."""
    for track in range(tracks.count):
        for step in range(BURST_STEPS):
            entry = to_int(get(work.entries, track * BURST_STEPS + step))
            index = first + track * tracks.steps + step
            if rarely(get(work.alphabet.raw_bits, entry) == NO_RAW_BITS):
                if entry >= VACANT * ROW:
                    continue
                coder, folded = code_outlier(coder, work.outliers, get(work.folded, index))
            else:
                coder, folded = code_raw_bits(coder, work.alphabet, entry, get(work.folded, index))
            if decoding(coder):
                put(work.folded, index, folded)
            count_entry(work.tables, entry)
    return coder


@inline
def _code_tokens(
    tape: Tape,
    head: Head,
    work: Work,
    tracks: Tracks,
    spread: Spread,
    trail: Trail,
    row: int,
    burst: int,
) -> tuple[Head, Trail]:
    """Code the tokens of a burst, and note their sizes."""
    first = row * tracks.width + burst * BURST_STEPS
    for turn in range(BURST_STEPS):
        step = in_order(tracks, row, turn, BURST_STEPS)
        scales = expected_sizes(spread.weights, trail, load(spread.ahead, step * LANES, LANES))
        head, sizes = _code_step(tape, head, work, tracks, scales, first, step)
        errors = where_below(load(tracks.live, step * LANES, LANES), 1, trail.medium, sizes)
        store(spread.errors, row_start(spread, row) + burst * BURST + step * LANES, errors)
        trail = follow(trail, errors)
    return head, trail


@kernel
def code_residuals(
    stream: Stream, tape: Tape, work: Work, tracks: Tracks, spread: Spread, levels: Ints
) -> int:
    """Tokens go on the tape and all else in the stream. Returns the tape's position.

    `levels` has a typical folded residual for the first row, or for each row.
    """
    coder, head = resume(stream), rewind(tape)
    for context in range(CONTEXTS):
        rebuild(work.tables, context)
    trail, bursts = level_trail(FLOOR), tracks.steps // BURST_STEPS
    for row in range(tracks.rows):
        usual_size = row_mean(spread)
        if row < len(levels):
            usual_size = size_of(work.alphabet, get(levels, row))
            trail = level_trail(usual_size)
        begin_row(spread, tracks, row, usual_size)
        for turn in range(bursts):
            burst = in_order(tracks, row, turn, bursts)
            if mark_burst(tracks, row, burst):
                look_ahead(spread, spread.weights, burst)
                head, trail = _code_tokens(tape, head, work, tracks, spread, trail, row, burst)
                end_burst(spread, tracks, row, burst)
                coder = _complete_burst(coder, work, tracks, row * tracks.width + burst * BURST_STEPS)
        end_row(spread, tracks, row)
    suspend(coder)
    return head.position
