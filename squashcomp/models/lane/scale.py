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
from squashcomp.compiler.shuffles import LANES, RAMP
from squashcomp.compiler.vectors import cast, keep_rolled, reinterpret, signed, slide_up, where
from squashcomp.models.lane.history import (
    Cursor,
    Extent,
    History,
    aim_taps,
    fill_blank,
    locate,
    open_margin,
    prepare_taps,
    take_history,
    tap_at,
)
from squashcomp.models.lane.params import OWN_TERMS, LaneLists, LaneParams
from squashcomp.models.lane.tiling import Tiling, starts_in
from squashcomp.models.lane.tokens import side_bits
from squashcomp.models.plane import Ints, Singles

# Frozen: stored files depend on these constants.
LATEST, FAST, MEDIUM, SLOW, COLUMN = range(OWN_TERMS)
FINE_CONTEXTS = 255
MAX_CODE = 255

_FAST_RATE, _MEDIUM_RATE, _SLOW_RATE = 1 / 4, 1 / 16, 1 / 128
_FLOOR = 2.0**-8  # added to every size, which keeps the means clear of subnormals
# A spike must not blind the slow mean, which takes thousands of steps to forget.
_MOST_GROWTH, _LEAST_CAP = 64, 256
_QUARTER_OCTAVE = 21  # the bit of a float32
CODE_OF_ONE, _BITS_OF_ONE = 40, 127 << 2
_FRACTION_BITS, _EXPONENT_BIAS = 23, 127  # of a float32


class LaneScale(NamedTuple):
    weights: Singles
    sizes: History  # of earlier rows
    columns: Singles  # by step and lane
    levels: Singles  # of the lanes that start in this pass


class Means(NamedTuple):
    """The terms that each lane carries along, in registers."""

    latest: Lanes
    fast: Lanes
    medium: Lanes
    slow: Lanes


class Opened(NamedTuple):
    """A pass, for the scale."""

    cursor: Cursor
    column_rate: np.float32


@inline
def take_scale(arena: Arena, params: LaneParams, extent: Extent, taps: Ints) -> LaneScale:
    past = take(arena, extent.size if params.scale_taps else 0, np.float32)
    return LaneScale(
        take(arena, OWN_TERMS + params.scale_taps, np.float32),
        take_history(arena, past, extent, taps),
        take(arena, params.steps * LANES if params.column_memory else 0, np.float32),
        take(arena, LANES, np.float32),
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
    fill(scale.levels, 0, LANES, level)
    fill(scale.columns, 0, len(scale.columns), usual)
    fill_blank(scale.sizes, usual)
    prepare_taps(scale.sizes)


@inline
def first_means(scale: LaneScale) -> Means:
    levels = load(scale.levels, 0, LANES)
    return Means(levels, levels, levels, levels)


@inline
def _carried(mean: Lanes, scale: LaneScale, tiling: Tiling, starts: int) -> Lanes:
    """In a wavefront, a row's means go with it to the next lane. The first lane keeps its own."""
    moved = slide_up(mean, lane(mean, 0)) if tiling.skew else mean
    return where(load(RAMP, 0, LANES) < starts, load(scale.levels, 0, LANES), moved)


@inline
def begin_sizes(
    scale: LaneScale, params: LaneParams, tiling: Tiling, lists: LaneLists, turn: int, means: Means
) -> tuple[Opened, Means]:
    cursor, starts = locate(scale.sizes.extent, tiling, turn), starts_in(tiling, turn)
    for index in range(starts):
        keep_rolled()
        put(scale.levels, index, _level(lists.levels, turn * starts + index))
        if not params.relative:
            put(scale.sizes.edges, index, get(scale.levels, index))
    if params.scale_taps:
        open_margin(scale.sizes, tiling, cursor)
        aim_taps(scale.sizes, tiling, lists.lags, cursor)
    rate = np.float32(1) / np.float32(min(turn + 2, 1 << params.column_memory))
    return Opened(cursor, rate), Means(
        _carried(means.latest, scale, tiling, starts),
        _carried(means.fast, scale, tiling, starts),
        _carried(means.medium, scale, tiling, starts),
        _carried(means.slow, scale, tiling, starts),
    )


@inline
def column_term(scale: LaneScale, params: LaneParams, step: int) -> Lanes:
    if params.column_memory:
        return load(scale.columns, step * LANES, LANES)
    return repeat(np.float32(0), LANES)


@inline
def fine_contexts(scale: LaneScale, params: LaneParams, means: Means, step: int) -> Lanes:
    """The scale in quarter-octaves. The latest size comes last, since a decoder waits for it."""
    weights = scale.weights
    blend = means.slow * get(weights, SLOW)
    if params.column_memory | params.scale_taps:
        near = column_term(scale, params, step) * get(weights, COLUMN)
        for tap in range(params.scale_taps):
            keep_rolled()
            near = near + tap_at(scale.sizes, tap, step) * get(weights, OWN_TERMS + tap)
        blend = blend + (near * means.slow if params.relative else near)
    blend = blend + means.medium * get(weights, MEDIUM) + means.fast * get(weights, FAST)
    return codes_of(blend + means.latest * get(weights, LATEST))


@inline
def contexts_of(params: LaneParams, fine: Lanes) -> Lanes:
    contexts = (fine >> params.context_shift) - params.first_context
    return at_most(at_least(contexts, 0), params.contexts - 1)


@inline
def follow(
    scale: LaneScale,
    params: LaneParams,
    opened: Opened,
    means: Means,
    step: int,
    live: Lanes,
    tokens: Lanes,
) -> Means:
    """Take in a step's tokens."""
    latest, fast, medium, slow = means
    sizes = where(live, at_most(sizes_of(params, tokens), slow * _MOST_GROWTH + _LEAST_CAP), medium)
    if params.column_memory | params.scale_taps:
        noted = sizes
        if params.relative:
            keep_rolled()  # and keep this a branch, since dividing is slow
            noted = sizes / (slow + sizes * _SLOW_RATE)
        if params.column_memory:
            column = column_term(scale, params, step)
            store(
                scale.columns,
                step * LANES,
                where(live, column + (noted - column) * opened.column_rate, column),
            )
        if params.scale_taps:
            store(scale.sizes.past, opened.cursor.start + step * LANES, noted)
    return Means(
        sizes,
        fast + (latest - fast) * _FAST_RATE,
        medium + (latest - medium) * _MEDIUM_RATE,
        slow + (latest - slow) * _SLOW_RATE,
    )
