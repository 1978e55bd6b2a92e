"""How large the next residual is likely to be, which picks the table that codes it.

The scale is a stored, non-negative blend of the lane's last size, three running means of its
sizes, the column's running mean, and sizes at a few taps in earlier rows.
"""

from typing import NamedTuple

import numpy as np

from squashcomp.compiler.arena import Arena, fill, take
from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.lanes import Lanes, at_least, at_most, lane, load, repeat, store
from squashcomp.compiler.machine import get, put
from squashcomp.compiler.shuffles import GROUP
from squashcomp.compiler.vectors import cast, keep_rolled, reinterpret, signed, slide_up, where
from squashcomp.models.lane.history import (
    Cursor,
    Extent,
    History,
    aim_taps,
    fill_blank,
    locate,
    open_margin,
    place_of,
    prepare_taps,
    take_history,
    tap_at,
)
from squashcomp.models.lane.params import OWN_TERMS, LaneLists, LaneParams
from squashcomp.models.lane.tiling import Tiling, starts_in
from squashcomp.models.lane.tokens import side_bits
from squashcomp.models.plane import Ints, Singles

LATEST, FAST, MEDIUM, SLOW, COLUMN = range(OWN_TERMS)
FINE_CONTEXTS = 255
MAX_CODE = 255

_TRAIL = 4  # the terms that each lane carries along
_FAST_RATE, _MEDIUM_RATE, _SLOW_RATE = 1 / 4, 1 / 16, 1 / 128
_FLOOR = 2.0**-8  # added to every size, which keeps the means clear of subnormals
# A spike must not blind the slow mean, which takes thousands of steps to forget.
_MOST_GROWTH, _LEAST_CAP = 64, 256
_QUARTER_OCTAVE = 21  # the bit of a float32
CODE_OF_ONE, _BITS_OF_ONE = 40, 127 << 2
_FRACTION_BITS, _EXPONENT_BIAS = 23, 127  # of a float32


class LaneScale(NamedTuple):
    weights: Singles
    trails: Singles  # by group, term and lane
    sizes: History  # of earlier rows
    columns: Singles  # by step, group and lane


class Opened(NamedTuple):
    """A pass, for the scale."""

    cursor: Cursor
    column_rate: np.float32


@inline
def take_scale(
    arena: Arena, params: LaneParams, tiling: Tiling, extent: Extent, taps: Ints
) -> LaneScale:
    lanes = tiling.groups * GROUP
    past = take(arena, extent.size if params.scale_taps else 0, np.float32)
    return LaneScale(
        take(arena, OWN_TERMS + params.scale_taps, np.float32),
        take(arena, _TRAIL * lanes, np.float32),
        take_history(arena, past, extent, tiling, taps),
        take(arena, tiling.steps * lanes if params.column_memory else 0, np.float32),
    )


@inline
def codes_of(numbers: Lanes) -> Lanes:
    """Positive float32s in quarter-octaves."""
    return (reinterpret(numbers, np.int32) >> _QUARTER_OCTAVE) - (_BITS_OF_ONE - CODE_OF_ONE)


@inline
def number_of(code: int) -> np.float32:
    """The least that has this code, which is held within range."""
    bits = min(max(code, 0), MAX_CODE) + _BITS_OF_ONE - CODE_OF_ONE << _QUARTER_OCTAVE
    return np.float32(lane(reinterpret(repeat(np.int32(bits), 1), np.float32), 0))


@inline
def sizes_of(params: LaneParams, tokens: Lanes) -> Lanes:
    """About the folded residuals, or else the tokens' own numbers, which tames heavy tails.

    A size needs no raw bits, so the next context need not wait for them.
    """
    if params.logarithmic:
        return cast(signed(tokens), np.float32) + _FLOOR
    kept = params.mantissa + side_bits(params)
    bits = (tokens << _FRACTION_BITS - kept) + (_EXPONENT_BIAS + kept << _FRACTION_BITS)
    grown = reinterpret(bits, np.float32)  # 2**kept at token 0, doubling every 2**kept tokens
    return at_most(grown * 0.5, grown - (np.float32(1 << kept) - np.float32(_FLOOR)))


@inline
def _level(levels: Ints, start: int) -> np.float32:
    """A start's stored size. Those are in octaves, and have been summed."""
    return number_of(min(max(get(levels, start), 0), MAX_CODE) << 2)


@helper
def prepare_scale(scale: LaneScale, params: LaneParams, lists: LaneLists) -> None:
    for term in range(len(scale.weights)):
        code = get(lists.scale_weights, term)
        put(scale.weights, term, number_of(code) if code > 0 else 0)
    level = _level(lists.levels, 0)
    usual = np.float32(1) if params.relative else level
    fill(scale.trails, 0, len(scale.trails), level)
    fill(scale.columns, 0, len(scale.columns), usual)
    fill_blank(scale.sizes, usual)
    prepare_taps(scale.sizes)


@inline
def _term_place(group: int, term: int) -> int:
    return (group * _TRAIL + term) * GROUP


@inline
def _hand_on(trails: Singles, groups: int) -> None:
    """In a wavefront, a row's means go with it to the next lane. The first lane keeps its own."""
    for term in range(_TRAIL):
        entering = get(trails, _term_place(0, term))
        for group in range(groups):
            keep_rolled()
            means = load(trails, _term_place(group, term), GROUP)
            store(trails, _term_place(group, term), slide_up(means, entering))
            entering = lane(means, GROUP - 1)


@inline
def begin_sizes(
    scale: LaneScale, params: LaneParams, tiling: Tiling, lists: LaneLists, turn: int
) -> Opened:
    cursor, each = locate(scale.sizes.extent, tiling, turn), starts_in(tiling, turn)
    if tiling.skew:
        _hand_on(scale.trails, tiling.groups)
    for index in range(each):
        keep_rolled()
        level = _level(lists.levels, turn * each + index)
        for term in range(_TRAIL):
            put(scale.trails, _term_place(index // GROUP, term) + (index & GROUP - 1), level)
        if not params.relative:
            put(scale.sizes.edges, index, level)
    if params.scale_taps:
        open_margin(scale.sizes, tiling, cursor)
        aim_taps(scale.sizes, tiling, lists.lags, cursor)
    return Opened(cursor, np.float32(1) / np.float32(min(turn + 2, 1 << params.column_memory)))


@inline
def own_term(scale: LaneScale, group: int, term: int) -> Lanes:
    return load(scale.trails, _term_place(group, term), GROUP)


@inline
def _column_place(tiling: Tiling, group: int, step: int) -> int:
    return (step * tiling.groups + group) * GROUP


@inline
def column_term(
    scale: LaneScale, params: LaneParams, tiling: Tiling, group: int, step: int
) -> Lanes:
    if params.column_memory:
        return load(scale.columns, _column_place(tiling, group, step), GROUP)
    return repeat(np.float32(0), GROUP)


@inline
def fine_contexts(
    scale: LaneScale, params: LaneParams, tiling: Tiling, group: int, step: int
) -> Lanes:
    """The scale in quarter-octaves. The latest size comes last, since a decoder waits for it."""
    weights, slow = scale.weights, own_term(scale, group, SLOW)
    blend = slow * get(weights, SLOW)
    if params.column_memory | params.scale_taps:
        near = column_term(scale, params, tiling, group, step) * get(weights, COLUMN)
        place = place_of(scale.sizes.extent, group, step)
        for tap in range(params.scale_taps):
            keep_rolled()
            near = near + tap_at(scale.sizes, tap, place) * get(weights, OWN_TERMS + tap)
        blend = blend + (near * slow if params.relative else near)
    blend = blend + own_term(scale, group, MEDIUM) * get(weights, MEDIUM)
    blend = blend + own_term(scale, group, FAST) * get(weights, FAST)
    return codes_of(blend + own_term(scale, group, LATEST) * get(weights, LATEST))


@inline
def contexts_of(params: LaneParams, fine: Lanes) -> Lanes:
    contexts = (fine >> params.context_shift) - params.first_context
    return at_most(at_least(contexts, 0), params.contexts - 1)


@inline
def follow(
    scale: LaneScale,
    params: LaneParams,
    tiling: Tiling,
    opened: Opened,
    group: int,
    step: int,
    live: Lanes,
    tokens: Lanes,
) -> None:
    """Take in a step's tokens."""
    latest, fast = own_term(scale, group, LATEST), own_term(scale, group, FAST)
    medium, slow = own_term(scale, group, MEDIUM), own_term(scale, group, SLOW)
    sizes = where(live, at_most(sizes_of(params, tokens), slow * _MOST_GROWTH + _LEAST_CAP), medium)
    store(scale.trails, _term_place(group, LATEST), sizes)
    store(scale.trails, _term_place(group, FAST), fast + (latest - fast) * _FAST_RATE)
    store(scale.trails, _term_place(group, MEDIUM), medium + (latest - medium) * _MEDIUM_RATE)
    store(scale.trails, _term_place(group, SLOW), slow + (latest - slow) * _SLOW_RATE)
    if params.relative:
        sizes = sizes / (slow + sizes * _SLOW_RATE)
    if params.column_memory:
        means = column_term(scale, params, tiling, group, step)
        moved = where(live, means + (sizes - means) * opened.column_rate, means)
        store(scale.columns, _column_place(tiling, group, step), moved)
    if params.scale_taps:
        store(
            scale.sizes.past, opened.cursor.start + place_of(scale.sizes.extent, group, step), sizes
        )
