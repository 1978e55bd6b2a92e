"""The lane engine's decoder: one kernel reads the parameters, and restores the plane."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.arena import Arena, fill, open_arena, run_in_arena, shortfall, take, view
from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.lanes import Lanes, at_most, load, repeat, store
from squashcomp.compiler.machine import get, put, rarely, to_int, wrapping_add
from squashcomp.compiler.memory import scratch
from squashcomp.compiler.shuffles import GROUP, gather
from squashcomp.compiler.vectors import any_lane, cast, keep_rolled, signed, unsigned, where
from squashcomp.container.fields import FieldReader
from squashcomp.entropy.range_coder import RangeBuffer, read_buffer
from squashcomp.entropy.rans import LEAST_STATE, WORD_BITS, Words, pop_bits, pop_interval
from squashcomp.errors import require
from squashcomp.models.lane.history import (
    Cursor,
    History,
    aim_taps,
    end_step,
    extent_of,
    place_of,
    prepare_taps,
    take_history,
)
from squashcomp.models.lane.limits import is_sound
from squashcomp.models.lane.params import (
    FIELDS,
    QUAD,
    TALLIES,
    LaneLists,
    LaneParams,
    Stencils,
    code_lists,
    code_params,
    code_stencil,
    precision_of,
    take_lists,
)
from squashcomp.models.lane.predictor import (
    LanePredictor,
    begin_values,
    choose_pages,
    draw_references,
    predict,
    prepare_predictor,
    remember,
    take_predictor,
)
from squashcomp.models.lane.scale import (
    LaneScale,
    begin_sizes,
    contexts_of,
    fine_contexts,
    follow,
    prepare_scale,
    take_scale,
)
from squashcomp.models.lane.tables import fill_slots, open_slots, read_tables, take_tables
from squashcomp.models.lane.tiling import (
    LEG,
    Items,
    Leg,
    Tiling,
    aim_lanes,
    items_of,
    leg_place,
    live_lanes,
    read_mask,
    take_leg,
    tiling_of,
    write_leg,
)
from squashcomp.models.lane.tokens import join, raw_counts, token_count, unfold
from squashcomp.models.plane import Floats, Ints, PlaneSpec

NAME, USES_LINKS, WRAPS = "lane", True, True

# The types of values and of predictions, in the narrow engine and in the wide one.
PRECISIONS = (np.dtype(np.int32), np.dtype(np.float32)), (np.dtype(np.int64), np.dtype(np.float64))
NO_MASK = items_of(np.zeros(0, np.uint8))
NO_REFERENCES = np.zeros((0, 0))

_NONSENSE = -1
_MOST_WORDS_EACH_STEP = 5 * GROUP


class _Coders(NamedTuple):
    slots: NDArray[np.uint32]
    words: Words
    states: NDArray[np.uint32]
    positions: Ints  # of each group
    entries: NDArray[np.uint32]  # the slots that the lanes are in, at this step


def mask_items(spec: PlaneSpec) -> Items:
    return NO_MASK if spec.absent is None else items_of(np.ascontiguousarray(spec.absent))


def given_rows(spec: PlaneSpec) -> Floats:
    return np.array(spec.references) if spec.references else NO_REFERENCES


@inline
def _open_source(source: _Coders, tiling: Tiling, coded: NDArray[np.uint8], counts: Ints) -> bool:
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
def _find_slots(source: _Coders, params: LaneParams, group: int, contexts: Lanes) -> None:
    states, precision = signed(load(source.states, group * GROUP, GROUP)), precision_of(params)
    indices = contexts << precision | states & (1 << precision) - 1
    store(source.entries, group * GROUP, gather(source.slots, indices))


@inline
def _pop_folded(
    source: _Coders, params: LaneParams, group: int, live: Lanes, integer: Any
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
def _restore(
    params: LaneParams,
    tiling: Tiling,
    lists: LaneLists,
    source: _Coders,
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


@inline
def _accumulate(numbers: Ints) -> None:
    for index in range(1, len(numbers)):
        put(numbers, index, wrapping_add(get(numbers, index - 1), get(numbers, index)))


@kernel
def _decode(
    arena: Arena,
    buffer: RangeBuffer,
    coded: NDArray[np.uint8],
    absent: Items,
    references: Floats,
    out: Items,
    integer: Any,
    real: Any,
) -> int:
    open_arena(arena)
    tallies, size = take(arena, TALLIES, np.int64), len(out.data) // out.itemsize
    params, sound = code_params(buffer, tallies, take(arena, FIELDS, np.int64))
    if not sound:
        return _NONSENSE
    stencils = Stencils(
        take(arena, 2 * QUAD * params.quads, np.int64), take(arena, 2 * params.scale_taps, np.int64)
    )
    code_stencil(buffer, tallies, stencils.predictor)
    code_stencil(buffer, tallies, stencils.scale)
    tiling = tiling_of(params, size)
    values = extent_of(tiling, stencils.predictor, params.reference_rows, len(references), False)
    sizes = extent_of(tiling, stencils.scale, params.reference_rows, to_int(0), False)
    leg = take_leg(arena, tiling, absent, integer)
    if not is_sound(params, tiling, size, values, sizes, leg.values.itemsize):
        return _NONSENSE

    lists = take_lists(arena, params, tiling.starts, tiling.groups)
    past = take(arena, values.size if params.quads else 0, real)
    history = take_history(arena, past, values, tiling, stencils.predictor)
    predictor = take_predictor(arena, params, tiling, real)
    scale, tables = (
        take_scale(arena, params, tiling, sizes, stencils.scale),
        take_tables(arena, params),
    )
    source = _Coders(
        take(arena, (params.contexts << precision_of(params)) + GROUP, np.uint32),
        take(arena, len(coded) // 2 + _MOST_WORDS_EACH_STEP, np.uint16),
        take(arena, tiling.groups * GROUP, np.uint32),
        take(arena, tiling.groups, np.int64),
        take(arena, tiling.groups * GROUP, np.uint32),
    )
    if shortfall(arena):
        return shortfall(arena)

    code_lists(buffer, tallies, params, lists)
    _accumulate(lists.anchors)
    _accumulate(lists.levels)
    sound = read_tables(tables, params, lists, token_count(params, 8 * leg.values.itemsize))
    if not (sound and _open_source(source, tiling, coded, lists.words)):
        return _NONSENSE
    if params.quads:
        if not prepare_predictor(predictor, params, lists):
            return _NONSENSE
        draw_references(history, tiling, references)
        prepare_taps(history)
    fill_slots(source.slots, tables, params)
    prepare_scale(scale, params, lists)
    _restore(params, tiling, lists, source, scale, predictor, history, leg, absent, out)
    return 0


def decode(fields: FieldReader, spec: PlaneSpec) -> NDArray[Any]:
    length, wide = divmod(fields.uint(), 2)
    stored, coded = fields.raw(length), np.frombuffer(fields.rest().toreadonly(), np.uint8)
    itemsize = spec.dtype.itemsize
    data = scratch(spec.size * itemsize)[: spec.size * itemsize]
    given = mask_items(spec), given_rows(spec), Items(data, itemsize, 1), *PRECISIONS[wide]

    def attempt(arena: Arena) -> int:
        return _decode(arena, read_buffer(FieldReader(stored)), coded, *given)

    require(run_in_arena(attempt) == 0, "the lane engine's parameters make no sense")
    return np.ndarray(spec.shape, spec.dtype, data)


def describe(fields: FieldReader) -> int:
    return fields.uint() // 2
