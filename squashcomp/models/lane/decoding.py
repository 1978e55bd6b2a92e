"""The lane engine's decoding loop."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.arena import Arena, fill, take, view
from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import Lanes, at_most, load, repeat, store
from squashcomp.compiler.machine import get, put, rarely, to_int
from squashcomp.compiler.shuffles import LANES, TILE, gather
from squashcomp.compiler.vectors import any_lane, cast, signed, unsigned, where
from squashcomp.entropy.rans import LEAST_STATE, WORD_BITS, Coders, Words, pop_bits, pop_interval
from squashcomp.models.lane.history import (
    History,
    aim_taps,
    end_step,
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
    first_means,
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

# Free: these are no part of the format.
_MOST_WORDS_EACH_STEP = 5 * LANES


class WordSource(NamedTuple):
    slots: NDArray[np.uint32]
    words: Words  # the states of the lanes in use, the words, and zeros
    states: NDArray[np.uint32]


@inline
def take_source(arena: Arena, params: LaneParams, coded: NDArray[np.uint8]) -> WordSource:
    return WordSource(
        take(arena, (params.contexts << precision_of(params)) + TILE, np.uint32),
        take(arena, max(len(coded) // 2, 2 * LANES) + _MOST_WORDS_EACH_STEP, np.uint16),
        take(arena, LANES, np.uint32),
    )


@inline
def _open_coders(source: WordSource, tiling: Tiling, coded: NDArray[np.uint8]) -> Coders:
    stored, words = view(coded, 0, len(coded) // 2, np.uint16), source.words
    for index in range(len(stored)):
        put(words, index, get(stored, index))
    fill(words, len(stored), len(words), 0)
    for lane in range(LANES):
        state = to_int(get(words, 2 * lane)) | to_int(get(words, 2 * lane + 1)) << WORD_BITS
        put(source.states, lane, max(state, LEAST_STATE))
    return load(source.states, 0, LANES), 2 * tiling.lanes


@inline
def _pop_token(
    source: WordSource, params: LaneParams, coders: Coders, live: Lanes, contexts: Lanes
) -> tuple[Coders, Lanes]:
    precision = precision_of(params)
    indices = contexts << precision | signed(coders[0]) & (1 << precision) - 1
    tokens, frequencies, offsets = open_slots(gather(source.slots, indices))
    return pop_interval(source.words, coders, live, precision, frequencies, offsets), tokens


@inline
def _pop_raw_bits(
    words: Words, coders: Coders, counts: Lanes, integer: Any
) -> tuple[Coders, Lanes]:
    taken, shift = at_most(counts, WORD_BITS), WORD_BITS
    coders, bits = pop_bits(words, coders, taken)
    raw = unsigned(cast(bits, integer))
    while rarely(any_lane(counts > shift)):
        more = at_most(counts - taken, WORD_BITS)
        coders, bits = pop_bits(words, coders, more)
        raw = raw | unsigned(cast(bits, integer)) << shift
        taken, shift = taken + more, shift + WORD_BITS
    return (coders[0], min(coders[1], len(words) - _MOST_WORDS_EACH_STEP)), raw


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
    given: tuple[NDArray[np.uint8], Items, Items],
) -> None:
    """`given` has the coded bytes, the absent places, and room for the values."""
    (coded, absent, out), integer = given, leg.values.dtype
    coders, means = _open_coders(source, tiling, coded), first_means(scale)
    for turn in range(tiling.passes):
        aim_lanes(leg, tiling, turn)
        opened, means = begin_sizes(scale, params, tiling, lists, turn, means)
        cursor = opened.cursor
        if params.quads:
            cursor = begin_values(history, params, tiling, lists.anchors, turn)
            aim_taps(history, tiling, lists.lags, cursor)
        for first in range(0, tiling.steps, LEG):
            read_mask(absent, leg, tiling, first)
            if params.quads:
                choose_pages(predictor, params, tiling, turn, first)
            for step in range(first, min(first + LEG, tiling.steps)):
                live = live_lanes(leg, step)
                contexts = contexts_of(params, fine_contexts(scale, params, means, step))
                coders, tokens = _pop_token(source, params, coders, live, contexts)
                means = follow(scale, params, opened, means, step, live, tokens)
                counts = where(live, raw_counts(params, tokens), 0)
                coders, raw = _pop_raw_bits(source.words, coders, counts, integer)
                folded = join(params, tokens, counts, raw, integer)
                if params.quads:
                    values = unfold(params, folded, predict(predictor, params, history, step))
                    remember(history, tiling, cursor, step, live, values)
                    end_step(history, tiling, lists.lags, cursor, step)
                else:
                    values = unfold(params, folded, repeat(integer.type(0), LANES))
                store(leg.values, leg_place(step), values)
                if params.scale_taps:
                    end_step(scale.sizes, tiling, lists.lags, opened.cursor, step)
            write_leg(out, leg, tiling, first, params.centre)
