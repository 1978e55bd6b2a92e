"""Stored linear predictors, with weights of its own for each lane.

A stretch is cut into *cells*, and a run of cells in the plane's order is a *page*. A page has one
set of weights, or one for each class of local activity, which parts edges from smooth areas and
heartbeats from the calm between them.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.arena import Arena, fill, take
from squashcomp.compiler.jit import helper, inline, shared
from squashcomp.compiler.lanes import Lanes, absolute, at_least, at_most, load, repeat, store
from squashcomp.compiler.machine import get, put, to_int, wrapping_add
from squashcomp.compiler.shuffles import LANES, look_up
from squashcomp.compiler.vectors import (
    cast,
    every_lane,
    floor,
    keep_rolled,
    reinterpret,
    signed,
    where,
)
from squashcomp.models.lane.history import (
    Cursor,
    History,
    fill_blank,
    locate,
    open_margin,
    start_of,
    tap_at,
)
from squashcomp.models.lane.params import (
    CLASSES,
    QUAD,
    LaneLists,
    LaneParams,
    class_count,
    weight_count,
)
from squashcomp.models.lane.tiling import LEG, Tiling, row_of, starts_in
from squashcomp.models.plane import Floats, Ints

# Frozen: stored files depend on these constants.
BIAS, FIRST_TAP = 0, 1  # in a set of weights. Before the first set, the first tap's weight is 1.
MAX_EXPONENT = 100  # of a weight's step

_ACTIVITY_SHIFT = 22  # leaves a float32's exponent and one bit
_LEAST_ACTIVITY = 127 << 1
# Smaller weights and references count as zero, so that no product or sum is subnormal.
_LEAST_WEIGHT, _LEAST_REFERENCE = 2.0**-60, 2.0**-30
_REFERENCE_BITS = 30  # to which references are scaled


class LanePredictor(NamedTuple):
    sets: NDArray[Any]  # by page, weight and class
    page_of_cell: NDArray[np.int32]
    pages: NDArray[np.int32]  # of each lane, just now
    page_range: NDArray[np.int32]  # the first and the last of those
    weights: NDArray[Any]  # by weight and lane, where there are no classes
    running: Floats  # the latest set, while they are read
    exponents: Ints
    cell_steps: int
    cells: int  # in a stretch


@shared
def cell_steps(params: LaneParams) -> int:
    return params.cell_legs * LEG if params.cell_legs else params.steps


@shared
def stretch_cells(params: LaneParams) -> int:
    return -(-params.steps // cell_steps(params))


@inline
def take_predictor(arena: Arena, params: LaneParams, tiling: Tiling, real: Any) -> LanePredictor:
    weights = weight_count(params)
    cells = tiling.rows * tiling.lanes * stretch_cells(params) if params.extra_pages else 0
    return LanePredictor(
        take(arena, (params.extra_pages + 1) * weights * class_count(params), real),
        take(arena, cells, np.int32),
        take(arena, LANES, np.int32),
        take(arena, 2, np.int32),
        take(arena, LANES * weights, real),
        take(arena, weights, np.float64),
        take(arena, weights, np.int64),
        cell_steps(params),
        stretch_cells(params),
    )


@inline
def _read_sets(predictor: LanePredictor, params: LaneParams, lists: LaneLists) -> bool:
    """Each weight is the last set's plus a whole number of steps, and a step is a power of two."""
    running, exponents = predictor.running, predictor.exponents
    weights, classes = weight_count(params), class_count(params)
    fill(running, 0, weights, 0.0)
    fill(exponents, 0, weights, 0)
    put(running, FIRST_TAP, 1.0)
    for index in range((params.extra_pages + 1) * classes):
        page, changes = index // classes, index * (weights + 1)
        for weight in range(weights):
            change = wrapping_add(
                get(lists.changes, changes), get(lists.changes, changes + 1 + weight)
            )
            exponent = wrapping_add(get(exponents, weight), change)
            if not -MAX_EXPONENT <= exponent <= MAX_EXPONENT:
                return False
            put(exponents, weight, exponent)
            score = get(lists.scores, index * weights + weight)
            value = get(running, weight) + (math.ldexp(float(score), exponent) if score else 0.0)
            put(running, weight, value)
            at = (page * weights + weight) * classes + index - page * classes
            put(predictor.sets, at, value if abs(value) >= _LEAST_WEIGHT else 0.0)
    return True


@helper
def prepare_predictor(predictor: LanePredictor, params: LaneParams, lists: LaneLists) -> bool:
    """False if the lists make no sense."""
    fill(predictor.pages, 0, len(predictor.pages), -1)
    fill(predictor.page_range, 0, 2, -1)
    fill(predictor.weights, 0, len(predictor.weights), 0)
    cell, cells = 0, len(predictor.page_of_cell)
    for page in range(params.extra_pages):
        count = get(lists.page_cells, page)
        if not 0 < count < cells - cell:
            return False
        fill(predictor.page_of_cell, cell, cell + count, page)
        cell += count
    fill(predictor.page_of_cell, cell, cells, params.extra_pages)
    return _read_sets(predictor, params, lists)


@inline
def _page_at(predictor: LanePredictor, tiling: Tiling, row: int, lane: int, cell: int) -> int:
    """A row outside the plane counts as the nearest."""
    at = (min(max(row, 0), tiling.rows - 1) * tiling.lanes + lane) * predictor.cells + cell
    return int(to_int(get(predictor.page_of_cell, at)) if len(predictor.page_of_cell) else 0)


@helper
def _turn_pages(
    predictor: LanePredictor, params: LaneParams, tiling: Tiling, turn: int, cell: int
) -> None:
    weights, least, most = weight_count(params), params.extra_pages, 0
    for lane in range(tiling.lanes):
        page = _page_at(predictor, tiling, row_of(tiling, turn, lane), lane, cell)
        if page != get(predictor.pages, lane) and not params.gauge:
            for weight in range(weights):
                put(
                    predictor.weights,
                    weight * LANES + lane,
                    get(predictor.sets, page * weights + weight),
                )
        put(predictor.pages, lane, page)
        least, most = min(least, page), max(most, page)
    put(predictor.page_range, 0, least)
    put(predictor.page_range, 1, most)


@inline
def choose_pages(
    predictor: LanePredictor, params: LaneParams, tiling: Tiling, turn: int, step: int
) -> None:
    """At the start of each leg."""
    cell, within = divmod(step, predictor.cell_steps) if step else (0, 0)
    if within == 0:
        first = _page_at(predictor, tiling, row_of(tiling, turn, tiling.lanes - 1), 0, cell)
        last = _page_at(predictor, tiling, turn, tiling.lanes - 1, cell)
        if not first == last == get(predictor.page_range, 0) == get(predictor.page_range, 1):
            _turn_pages(predictor, params, tiling, turn, cell)


@inline
def activity_levels(variation: Lanes) -> Lanes:
    """In half-octaves."""
    bits = reinterpret(cast(variation, np.float32) + 1, np.int32)
    return (bits >> _ACTIVITY_SHIFT) - _LEAST_ACTIVITY


@inline
def classes_of(params: LaneParams, levels: Lanes) -> Lanes:
    return at_most(at_least(levels - params.class_floor >> params.class_shift, 0), CLASSES - 1)


@inline
def _variation(history: History, gauge: int, step: int) -> Lanes:
    later = tap_at(history, gauge - 1, step)
    variation = repeat(history.past.dtype.type(0), LANES)
    for tap in range(gauge - 2, -1, -1):
        keep_rolled()
        earlier = tap_at(history, tap, step)
        variation, later = variation + absolute(earlier - later), earlier
    return variation


@inline
def _weight(weights: NDArray[Any], index: int, classes: Lanes | None) -> Lanes:
    if classes is None:
        return load(weights, index * LANES, LANES)
    return look_up(weights, index * CLASSES, classes)


@inline
def _weighted_sum(
    weights: NDArray[Any], first: int, classes: Lanes | None, history: History, step: int
) -> Lanes:
    """The first taps come last, since a decoder has to wait for them."""
    sums = _weight(weights, first + BIAS, classes)
    for tap in range((len(history.taps) >> 1) - QUAD, -1, -QUAD):
        keep_rolled()
        at = first + FIRST_TAP + tap
        near = _weight(weights, at, classes) * tap_at(history, tap, step)
        near = near + _weight(weights, at + 1, classes) * tap_at(history, tap + 1, step)
        far = _weight(weights, at + 2, classes) * tap_at(history, tap + 2, step)
        far = far + _weight(weights, at + 3, classes) * tap_at(history, tap + 3, step)
        sums = sums + (near + far)
    return sums


@inline
def predict(predictor: LanePredictor, params: LaneParams, history: History, step: int) -> Lanes:
    """In whole halves, rounded down."""
    weights = weight_count(params)
    if params.gauge:
        exact = _variation(history, params.gauge, step)
        classes = classes_of(params, activity_levels(exact))
        pages = load(predictor.pages, 0, LANES)
        first, last = get(predictor.page_range, 0), get(predictor.page_range, 1)
        for page in range(first, last + 1):
            sums = _weighted_sum(predictor.sets, page * weights, classes, history, step)
            exact = where(pages == page, sums, exact)
    else:
        exact = _weighted_sum(predictor.weights, to_int(0), None, history, step)
    bounded = at_most(at_least(exact, -params.below), params.above)
    return signed(floor(bounded + bounded))


@inline
def remember(
    history: History, tiling: Tiling, cursor: Cursor, step: int, live: Lanes, values: Lanes
) -> None:
    """Note a step's values. Vacant places take after their neighbours."""
    past, place = history.past, step * LANES
    numbers = cast(values, past.dtype)
    if not every_lane(live):
        stand_ins = load(past, cursor.start + place - LANES, LANES)
        if not tiling.anchored:
            stand_ins = floor((stand_ins + load(past, cursor.before + place, LANES)) * 0.5)
        numbers = where(live, numbers, stand_ins)
    store(past, cursor.start + place, numbers)


@inline
def begin_values(
    history: History, params: LaneParams, tiling: Tiling, anchors: Ints, turn: int
) -> Cursor:
    """Open a pass from its anchors, which have been summed."""
    cursor, each = locate(history.extent, tiling, turn), starts_in(tiling, turn)
    for lane in range(each):
        keep_rolled()
        put(history.edges, lane, get(anchors, turn * each + lane) << params.anchor_shift)
    open_margin(history, tiling, cursor)
    return cursor


@helper
def draw_references(history: History, tiling: Tiling, references: Floats) -> None:
    """Before the first pass. Each is taken from its first value, and scaled by a power of two."""
    past, extent = history.past, history.extent
    fill_blank(history, np.float32(0))
    for index in range(min(extent.given, extent.depth - 1)):
        column, largest = references[index], 0.0
        for value in column:
            largest = max(largest, abs(value - column[0]))
        factor = math.ldexp(1.0, _REFERENCE_BITS - math.frexp(largest)[1])
        start = start_of(extent, locate(extent, tiling, 0), 1 + index)
        for lane in range(LANES):
            for step in range(-extent.behind, tiling.steps + extent.ahead):
                at = min(max(lane * tiling.steps + max(step, -1), 0), len(column) - 1)
                number = (get(column, at) - column[0]) * factor
                put(
                    past,
                    start + step * LANES + lane,
                    number if abs(number) >= _LEAST_REFERENCE else 0.0,
                )
