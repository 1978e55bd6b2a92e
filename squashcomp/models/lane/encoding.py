"""The lane engine's encoder, as passes over a plane under parameters that are already chosen.

Its arrays lie by pass, step and lane. An *entry* is a fine context × TOKENS + a token.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.arena import Arena, open_arena, shortfall
from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.lanes import Lanes, at_least, at_most, load, repeat, store
from squashcomp.compiler.machine import get, put, rarely, to_int
from squashcomp.compiler.shuffles import LANES, gather
from squashcomp.compiler.vectors import any_lane, cast, signed, unsigned, where
from squashcomp.container.fields import FieldWriter
from squashcomp.entropy.range_coder import RangeBuffer, write_buffer, writing_buffer
from squashcomp.entropy.rans import LEAST_STATE, WORD_BITS, Coders, Words, push_bits, push_interval
from squashcomp.models.common.gamma_code import MAX_WORDS_EACH
from squashcomp.models.lane.history import (
    Extent,
    aim_taps,
    close_margin,
    copy_margins,
    end_step,
    extent_of,
    locate,
    prepare_taps,
    take_history,
    tap_at,
)
from squashcomp.models.lane.params import (
    OWN_TERMS,
    TALLIES,
    TOKEN_BITS,
    TOKENS,
    LaneLists,
    LaneParams,
    Stencils,
    code_lists,
    code_params,
    code_stencil,
    precision_of,
)
from squashcomp.models.lane.predictor import (
    begin_values,
    choose_pages,
    draw_references,
    predict,
    prepare_predictor,
    remember,
    take_predictor,
)
from squashcomp.models.lane.scale import (
    COLUMN,
    FINE_CONTEXTS,
    LaneScale,
    Means,
    begin_sizes,
    column_term,
    contexts_of,
    fine_contexts,
    first_means,
    follow,
    prepare_scale,
    sizes_of,
    take_scale,
)
from squashcomp.models.lane.tables import read_tables, take_tables
from squashcomp.models.lane.tiling import (
    LEG,
    Items,
    Tiling,
    aim_lanes,
    leg_place,
    live_lanes,
    read_leg,
    read_mask,
    take_leg,
)
from squashcomp.models.lane.tokens import fold, raw_counts, side_bits, tokens_of
from squashcomp.models.plane import Floats, Ints, Singles

# Free: these are no part of the format.
VACANT = FINE_CONTEXTS  # in place of a fine context
_MOST_RAW_BITS = 64
_RAW_BYTES_EACH = 9  # the most that a stored number can take

Entries = NDArray[np.uint16]


@kernel
def draw(
    arena: Arena,
    params: LaneParams,
    tiling: Tiling,
    values: Items,
    absent: Items,
    references: Floats,
    anchors: Ints,
    extent: Extent,
    past: NDArray[Any],
    integer: Any,
) -> int:
    """Fill in every pass as a decoder will see it."""
    open_arena(arena)
    leg = take_leg(arena, absent, integer)
    history = take_history(arena, past, extent, anchors[:0])
    if shortfall(arena):
        return shortfall(arena)
    draw_references(history, tiling, references)
    for turn in range(tiling.passes):
        aim_lanes(leg, tiling, turn)
        cursor = begin_values(history, params, tiling, anchors, turn)
        for first in range(0, tiling.steps, LEG):
            read_mask(absent, leg, tiling, first)
            read_leg(values, leg, tiling, first, params.centre, leg.values)
            for step in range(first, min(first + LEG, tiling.steps)):
                found = load(leg.values, leg_place(step), LANES)
                remember(history, tiling, cursor, step, live_lanes(leg, step), found)
        close_margin(history, tiling, cursor)
    return 0


@kernel
def subtract(
    arena: Arena,
    params: LaneParams,
    tiling: Tiling,
    values: Items,
    absent: Items,
    taps: Ints,
    lists: LaneLists,
    extent: Extent,
    past: NDArray[Any],
    folded: NDArray[Any],
    live: NDArray[np.uint8],
    largest: NDArray[Any],
) -> int:
    """SignFold the residuals on a drawn history, mark live places, and note the largest."""
    open_arena(arena)
    leg = take_leg(arena, absent, folded.dtype)
    history = take_history(arena, past, extent, taps)
    predictor = take_predictor(arena, params, tiling, past.dtype)
    if shortfall(arena):
        return shortfall(arena)
    if params.quads and not prepare_predictor(predictor, params, lists):
        return -1
    prepare_taps(history)
    zeros, ones = repeat(folded.dtype.type(0), LANES), repeat(np.uint8(1), LANES)
    most = unsigned(zeros)
    for turn in range(tiling.passes):
        aim_lanes(leg, tiling, turn)
        if params.quads:
            cursor = locate(extent, tiling, turn)
            aim_taps(history, tiling, lists.lags, cursor)
            copy_margins(history, tiling, lists.lags, cursor)
        for first in range(0, tiling.steps, LEG):
            read_mask(absent, leg, tiling, first)
            read_leg(values, leg, tiling, first, params.centre, leg.values)
            if params.quads:
                choose_pages(predictor, params, tiling, turn, first)
            for step in range(first, min(first + LEG, tiling.steps)):
                halves = predict(predictor, params, history, step) if params.quads else zeros
                present, found = live_lanes(leg, step), load(leg.values, leg_place(step), LANES)
                numbers, at = (
                    where(present, fold(params, found, halves), 0),
                    (turn * tiling.steps + step) * LANES,
                )
                store(folded, at, signed(numbers))
                store(live, at, where(present, ones, 0))
                most = at_least(most, numbers)
    store(largest, 0, signed(most))
    return 0


@inline
def _record_terms(
    scale: LaneScale, params: LaneParams, means: Means, step: int, record: Singles, at: int
) -> None:
    for term in range(COLUMN):
        store(record, at + term * LANES, means[term])
    factor = means.slow if params.relative else repeat(np.float32(1), LANES)
    store(record, at + COLUMN * LANES, column_term(scale, params, step) * factor)
    for tap in range(params.scale_taps):
        store(record, at + (OWN_TERMS + tap) * LANES, tap_at(scale.sizes, tap, step) * factor)


@kernel
def find_entries(
    arena: Arena,
    params: LaneParams,
    tiling: Tiling,
    taps: Ints,
    lists: LaneLists,
    folded: NDArray[Any],
    live: NDArray[np.uint8],
    entries: Entries,
    record: Singles,
    spacing: int,
) -> int:
    """At one step in `spacing`, `record` gets the sizes, or 0, and the scale's terms."""
    open_arena(arena)
    extent = extent_of(tiling, taps, params.reference_rows, to_int(0), False)
    scale = take_scale(arena, params, extent, taps)
    if shortfall(arena):
        return shortfall(arena)
    prepare_scale(scale, params, lists)
    at, recorded, due = 0, 0, spacing // 2 * LANES if len(record) else -1
    means = first_means(scale)
    for turn in range(tiling.passes):
        opened, means = begin_sizes(scale, params, tiling, lists, turn, means)
        for step in range(tiling.steps):
            present = load(live, at, LANES) != 0
            tokens = tokens_of(params, unsigned(load(folded, at, LANES)))
            fine = at_most(
                at_least(fine_contexts(scale, params, means, step), 0), FINE_CONTEXTS - 1
            )
            store(
                entries,
                at,
                cast(unsigned(where(present, fine, VACANT)) * TOKENS + tokens, np.uint16),
            )
            if rarely(at == due):
                store(record, recorded, where(present, sizes_of(params, tokens), 0))
                _record_terms(scale, params, means, step, record, recorded + LANES)
                recorded += record.shape[1] * LANES
                due += spacing * LANES if recorded < record.size else 0
            means, at = follow(scale, params, opened, means, step, present, tokens), at + LANES
            if params.scale_taps:
                end_step(scale.sizes, tiling, lists.lags, opened.cursor, step)
    return 0


@inline
def _make_intervals(frequencies: NDArray[np.uint32]) -> None:
    """Put each token's start above its frequency."""
    for first in range(0, len(frequencies), TOKENS):
        start = 0
        for entry in range(first, first + TOKENS):
            frequency = to_int(get(frequencies, entry))
            put(frequencies, entry, start << WORD_BITS | frequency)
            start += frequency


@inline
def _push_raw_bits(
    params: LaneParams, words: Words, coders: Coders, tokens: Lanes, folded: Lanes
) -> Coders:
    counts, raw = raw_counts(params, tokens), folded >> side_bits(params)
    if rarely(any_lane(counts > WORD_BITS)):
        for shift in range(_MOST_RAW_BITS - WORD_BITS, 0, -WORD_BITS):
            if any_lane(counts > shift):
                upper = at_most(at_least(counts, shift) - shift, WORD_BITS)
                coders = push_bits(words, coders, upper, cast(raw >> shift, np.uint32))
    return push_bits(words, coders, at_most(counts, WORD_BITS), cast(raw, np.uint32))


@kernel
def push_residuals(
    arena: Arena,
    params: LaneParams,
    lists: LaneLists,
    folded: NDArray[Any],
    entries: Entries,
    words: Words,
    states: NDArray[np.uint32],
) -> int:
    """Fill `words` from the end, and leave the states. Returns minus where the words start."""
    open_arena(arena)
    tables, precision = take_tables(arena, params), precision_of(params)
    if shortfall(arena):
        return shortfall(arena)
    if not read_tables(tables, params, lists, to_int(TOKENS)):
        return 0
    _make_intervals(tables.frequencies)
    coders = repeat(np.uint32(LEAST_STATE), LANES), len(words)
    for at in range(len(folded) - LANES, -1, -LANES):
        found = cast(load(entries, at, LANES), np.uint32)
        fine, tokens = signed(found >> TOKEN_BITS), found & TOKENS - 1
        found = gather(tables.frequencies, contexts_of(params, fine) * TOKENS + signed(tokens))
        found = where(fine != VACANT, found, 1 << precision)
        coders = _push_raw_bits(params, words, coders, tokens, unsigned(load(folded, at, LANES)))
        coders = push_interval(
            words, coders, precision, found >> WORD_BITS, found & LEAST_STATE - 1
        )
    store(states, 0, coders[0])
    return -coders[1]


@kernel
def _write_parameters(
    buffer: RangeBuffer, tallies: Ints, numbers: Ints, stencils: Stencils, lists: LaneLists
) -> None:
    params, _ = code_params(buffer, tallies, numbers)
    code_stencil(buffer, tallies, stencils.predictor)
    code_stencil(buffer, tallies, stencils.scale)
    code_lists(buffer, tallies, params, lists)


def pack_parameters(wide: bool, params: LaneParams, stencils: Stencils, lists: LaneLists) -> bytes:
    """The start of a payload."""
    numbers = len(params) + sum(map(len, (*lists, *stencils)))
    buffer = writing_buffer(MAX_WORDS_EACH * numbers, _RAW_BYTES_EACH * numbers)
    copies = Stencils(*(taps.copy() for taps in stencils))  # which the kernel works in
    _write_parameters(buffer, np.empty(TALLIES, np.int64), np.array(params), copies, lists)
    stored, out = FieldWriter(), FieldWriter()
    write_buffer(stored, buffer)
    out.uint(2 * len(stored) + wide)
    return out.getvalue() + stored.getvalue()
