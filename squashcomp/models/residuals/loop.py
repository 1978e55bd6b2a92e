"""The loop that codes a plane's residuals, for both directions, a step of all tracks at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.lanes import (
    Lanes,
    from_bits,
    lane,
    load,
    load_records,
    repeat,
    store,
    where_below,
    with_lane,
)
from squashcomp.compiler.machine import get, put, to_int
from squashcomp.models.frame import Ints
from squashcomp.models.residuals.adaptive import Cdfs, code_outlier
from squashcomp.models.residuals.alphabet import (
    CONTEXTS,
    NO_RAW_BITS,
    ROW,
    Alphabet,
    code_raw_bits,
    contexts_of,
    size_of,
    token_of,
)
from squashcomp.models.residuals.spread import (
    FLOOR,
    Spread,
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
from squashcomp.models.residuals.tables import IDLE, Tables, count_entry, rebuild, token_at
from squashcomp.models.residuals.tracks import BURST_STEPS, Tracks, in_order, mark_burst
from squashcomp.rangecoder.compiled import Coder, Stream, decoding, resume, suspend
from squashcomp.rangecoder.interleaved import LANES, Head, Tape, code_intervals, points, rewind


class Vocabulary(NamedTuple):
    """What turns residuals into tokens, and tokens into intervals."""

    alphabet: Alphabet
    tables: Tables
    outliers: Cdfs
    entries: NDArray[np.int32]  # scratch: those of the current step


@inline
def _find_entries(
    tape: Tape, head: Head, words: Vocabulary, contexts: Lanes, folded: Ints, at: int, apart: int
) -> Lanes:
    """Each track's entry. Their residuals lie `apart` from each other, from `at`."""
    entries = contexts
    for track in range(LANES):
        context = to_int(np.uint32(lane(contexts, track)))
        if tape.reading is None:
            residual = get(folded, min(at + track * apart, len(folded) - 1))
            token = token_of(words.alphabet, min(context, CONTEXTS - 1), residual)
        else:
            token = token_at(words.tables, context, lane(points(head), track))
        entries = with_lane(entries, track, context * ROW + token)
    return entries


@inline
def _complete(
    coder: Coder, words: Vocabulary, sizes: Lanes, folded: Ints, at: int, apart: int
) -> tuple[Coder, Lanes]:
    """Code what the tokens leave open, and count them. An outlier's true size replaces its token's."""
    for track in range(LANES):
        entry, index = to_int(get(words.entries, track)), at + track * apart
        if entry >= IDLE * ROW:
            continue
        if get(words.alphabet.raw_bits, entry) == NO_RAW_BITS:
            coder, residual = code_outlier(coder, words.outliers, get(folded, index))
            sizes = with_lane(sizes, track, size_of(words.alphabet, residual))
        else:
            coder, residual = code_raw_bits(coder, words.alphabet, entry, get(folded, index))
        if decoding(coder):
            put(folded, index, residual)
        count_entry(words.tables, entry)
    return coder, sizes


@kernel
def code_residuals(
    stream: Stream,
    tape: Tape,
    tracks: Tracks,
    spread: Spread,
    words: Vocabulary,
    levels: Ints,
    folded: Ints,
) -> int:
    """Tokens go on the tape and all else in the stream. Returns the tape's position.

    `levels` has a typical folded residual for the first row, or for each row.
    """
    coder, head = resume(stream), rewind(tape)
    for context in range(CONTEXTS):
        rebuild(words.tables, context)
    trail, bursts = level_trail(FLOOR), tracks.steps // BURST_STEPS
    for row in range(tracks.rows):
        usual_size = row_mean(spread)
        if row < len(levels):
            usual_size = size_of(words.alphabet, get(levels, row)) + FLOOR
            trail = level_trail(usual_size)
        begin_row(spread, tracks, row, usual_size)
        for turn in range(bursts):
            burst = in_order(tracks, row, turn, bursts)
            if not mark_burst(tracks, row, burst):
                continue
            look_ahead(spread, spread.weights, burst)
            for part in range(BURST_STEPS):
                within = in_order(tracks, row, part, BURST_STEPS)
                step, live = burst * BURST_STEPS + within, load(tracks.live, within * LANES, LANES)
                at = row * tracks.width + step
                ahead = load(spread.ahead, within * LANES, LANES)
                contexts = contexts_of(expected_sizes(spread.weights, trail, ahead))
                contexts = where_below(live, 1, repeat(np.int32(IDLE), LANES), contexts)
                entries = _find_entries(tape, head, words, contexts, folded, at, tracks.steps)
                store(words.entries, 0, entries)
                starts, frequencies, sizes, _ = load_records(words.tables.records, entries << 2)
                head = code_intervals(tape, head, starts, frequencies)
                coder, sizes = _complete(coder, words, from_bits(sizes), folded, at, tracks.steps)
                errors = where_below(live, 1, trail.medium, sizes + FLOOR)
                store(spread.errors, row_start(spread, row) + step * LANES, errors)
                trail = follow(trail, errors)
            end_burst(spread, tracks, row, burst)
        end_row(spread, tracks, row)
    suspend(coder)
    return head.position
