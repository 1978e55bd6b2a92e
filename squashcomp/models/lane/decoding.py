"""The lane engine's decoding loop."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.arena import Arena, fill, take, view
from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import Lanes, at_most, load, repeat, store
from squashcomp.compiler.machine import get, put, rarely, to_int
from squashcomp.compiler.shuffles import GROUP, gather
from squashcomp.compiler.vectors import any_lane, cast, keep_rolled, signed, unsigned, where
from squashcomp.entropy.rans import LEAST_STATE, WORD_BITS, Words, pop_bits, pop_interval
from squashcomp.models.lane.history import (
    Cursor,
    History,
    aim_taps,
    end_step,
    place_of,
)
from squashcomp.models.lane.params import (
    LaneLists,
    LaneParams,
    precision_of,
)
from squashcomp.models.lane.predictor import (
    LanePredictor,
    begin_values,
    choose_pages,
    predict,
    remember,
)
from squashcomp.models.lane.scale import (
    LaneScale,
    begin_sizes,
    contexts_of,
    fine_contexts,
    follow,
)
from squashcomp.models.lane.tables import open_slots
from squashcomp.models.lane.tiling import (
    LEG,
    Items,
    Leg,
    Tiling,
    aim_lanes,
    leg_place,
    live_lanes,
    read_mask,
    write_leg,
)
from squashcomp.models.lane.tokens import join, raw_counts, unfold
from squashcomp.models.plane import Ints

_MOST_WORDS_EACH_STEP = 5 * GROUP


class WordSource(NamedTuple):
    slots: NDArray[np.uint32]
    words: Words
    states: NDArray[np.uint32]
    positions: Ints  # of each group
    entries: NDArray[np.uint32]  # the slots that the lanes are in, at this step


@inline
def take_source(
    arena: Arena, params: LaneParams, tiling: Tiling, coded: NDArray[np.uint8]
) -> WordSource:
    return WordSource(
        take(arena, (params.contexts << precision_of(params)) + GROUP, np.uint32),
        take(arena, len(coded) // 2 + _MOST_WORDS_EACH_STEP, np.uint16),
        take(arena, tiling.groups * GROUP, np.uint32),
        take(arena, tiling.groups, np.int64),
        take(arena, tiling.groups * GROUP, np.uint32),
    )


@inline
def open_source(source: WordSource, tiling: Tiling, coded: NDArray[np.uint8], counts: Ints) -> bool:
    """The states of the lanes in use come first, and then each group's words."""
    stored, position = view(coded, 0, len(coded) // 2, np.uint16), 2 * tiling.lanes
    if len(stored) < position:
        return False
    for index in range(len(stored)):
        put(source.words, index, get(stored, index))
    fill(source.words, len(stored), len(source.words), 0)
    for lane in range(len(source.states)):
        state = LEAST_STATE
        if lane < tiling.lanes:
            state = to_int(get(stored, 2 * lane)) | to_int(get(stored, 2 * lane + 1)) << WORD_BITS
        put(source.states, lane, max(state, LEAST_STATE))
    for group in range(tiling.groups):
        put(source.positions, group, position)
        count = get(counts, group) if group < len(counts) else 0
        if not 0 <= count <= len(stored) - position:
            return False
        position += count
    return True


@inline
def _find_slots(source: WordSource, params: LaneParams, group: int, contexts: Lanes) -> None:
    states, precision = signed(load(source.states, group * GROUP, GROUP)), precision_of(params)
    indices = contexts << precision | states & (1 << precision) - 1
    store(source.entries, group * GROUP, gather(source.slots, indices))


@inline
def _pop_folded(
    source: WordSource, params: LaneParams, group: int, live: Lanes, integer: Any
) -> tuple[Lanes, Lanes]:
    """Tokens, and their folded residuals."""
    words, precision = source.words, precision_of(params)
    tokens, frequencies, offsets = open_slots(load(source.entries, group * GROUP, GROUP))
    coders = load(source.states, group * GROUP, GROUP), get(source.positions, group)
    coders = pop_interval(words, coders, live, precision, frequencies, offsets)
    counts = where(live, raw_counts(params, tokens), 0)
    taken = at_most(counts, WORD_BITS)
    coders, bits = pop_bits(words, coders, taken)
    raw, shift = unsigned(cast(bits, integer)), WORD_BITS
    while rarely(any_lane(counts > shift)):
        more = at_most(counts - taken, WORD_BITS)
        coders, bits = pop_bits(words, coders, more)
        raw, taken, shift = (
            raw | unsigned(cast(bits, integer)) << shift,
            taken + more,
            shift + WORD_BITS,
        )
    store(source.states, group * GROUP, coders[0])
    put(source.positions, group, min(coders[1], len(words) - _MOST_WORDS_EACH_STEP))
    return tokens, join(params, tokens, counts, raw, integer)


@inline
def _add_predictions(
    params: LaneParams,
    tiling: Tiling,
    predictor: LanePredictor,
    history: History,
    leg: Leg,
    cursor: Cursor,
    step: int,
) -> None:
    """Turn a step's folded residuals into its values."""
    for group in range(tiling.groups):
        place, at = place_of(history.extent, group, step), leg_place(group, step)
        halves = predict(predictor, params, history, group, place)
        values = unfold(params, unsigned(load(leg.values, at, GROUP)), halves)
        remember(history, tiling, cursor, place, live_lanes(leg, group, step), values)
        store(leg.values, at, values)


@inline
def restore(
    params: LaneParams,
    tiling: Tiling,
    lists: LaneLists,
    source: WordSource,
    scale: LaneScale,
    predictor: LanePredictor,
    history: History,
    leg: Leg,
    absent: Items,
    out: Items,
) -> None:
    """A step is three short loops over the groups, so that a processor can overlap their waits."""
    no_prediction = repeat(leg.values.dtype.type(0), GROUP)
    for turn in range(tiling.passes):
        aim_lanes(leg, tiling, turn)
        opened = begin_sizes(scale, params, tiling, lists, turn)
        cursor = opened.cursor
        if params.quads:
            cursor = begin_values(history, params, tiling, lists.anchors, turn)
            aim_taps(history, tiling, lists.lags, cursor)
        for first in range(0, tiling.steps, LEG):
            read_mask(absent, leg, tiling, first)
            if params.quads:
                choose_pages(predictor, params, tiling, turn, first)
            for step in range(first, min(first + LEG, tiling.steps)):
                for group in range(tiling.groups):
                    keep_rolled()
                    fine = fine_contexts(scale, params, tiling, group, step)
                    _find_slots(source, params, group, contexts_of(params, fine))
                for group in range(tiling.groups):
                    live = live_lanes(leg, group, step)
                    tokens, folded = _pop_folded(source, params, group, live, leg.values.dtype)
                    follow(scale, params, tiling, opened, group, step, live, tokens)
                    numbers = (
                        signed(folded) if params.quads else unfold(params, folded, no_prediction)
                    )
                    store(leg.values, leg_place(group, step), numbers)
                if params.scale_taps:
                    end_step(scale.sizes, tiling, lists.lags, opened.cursor, step)
                if params.quads:
                    _add_predictions(params, tiling, predictor, history, leg, cursor, step)
                    end_step(history, tiling, lists.lags, cursor, step)
            write_leg(out, leg, tiling, first, params.centre)
