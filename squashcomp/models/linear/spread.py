"""How large the next error is likely to be: a stored, non-negative blend of nearby errors.

Three terms follow the row value by value. The rest are known before a span starts, so they are
summed for the whole span in vectors: a constant, two slow averages, and errors in three earlier
rows and in the column's running average. Each of those four sources counts both as it is (pixels)
and in proportion to how this row has compared with it so far (channels, counts).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.lanes import load, repeat, store, total
from squashcomp.compiler.machine import get, put
from squashcomp.models.canvas import SPAN, Canvas, row_start, slot_lag
from squashcomp.models.frame import Singles

LATEST, FAST, MEDIUM, CONSTANT, SLOW, ROW, FIRST_SOURCE = range(7)
SOURCES = 4
COLUMN = SOURCES - 1
SHAPES = 3  # the same column, the two beside it, the four beyond those
TERMS = FIRST_SOURCE + 2 * SHAPES * SOURCES
FLOOR = np.float32(1 / 1024)  # added to every error, which keeps averages clear of subnormals
MAX_COLUMN_MEMORY = 12

_FAST_RATE, _MEDIUM_RATE, _SLOW_RATE = np.float32(1 / 4), np.float32(1 / 16), np.float32(1 / 4)
_ROW_KEEP = np.float32(63 / 64)  # for each span
_OWN_SUM, _COUNT, _SLOW_MEAN = SOURCES, SOURCES + 1, SOURCES + 2


class Spread(NamedTuple):
    errors: Singles  # laid out as the canvas, with the column averages as one more row
    weights: Singles
    sums: Singles  # of each source along this row, then this row's own state
    sources: NDArray[np.int64]  # where each source's row starts, or −1 if it is not used
    ahead: Singles  # the blend for each place in the current span, without the first three terms
    column_memory: int  # log2 of rows


def fresh_spread(canvas: Canvas, weights: Singles, column_memory: int) -> Spread:
    errors = np.zeros(len(canvas.past) + canvas.stride, np.float32)
    sums = np.ones(_SLOW_MEAN + 1, np.float32)
    sources = np.zeros(SOURCES, np.int64)
    return Spread(errors, weights, sums, sources, np.zeros(SPAN, np.float32), column_memory)


def rows_in_use(weights: tuple[int, ...]) -> int:
    """The number of earlier rows up to the last that has any weight."""
    terms = range(FIRST_SOURCE, FIRST_SOURCE + 2 * SHAPES * COLUMN)
    return max(
        ((term - FIRST_SOURCE) // (2 * SHAPES) + 1 for term in terms if weights[term]), default=0
    )


@inline
def follow(
    weights: Singles, error: np.float32, fast: np.float32, medium: np.float32
) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """After an error: the first term, the next two summed, and the averages brought up to date."""
    return (
        get(weights, LATEST) * error,
        get(weights, FAST) * fast + get(weights, MEDIUM) * medium,
        fast + _FAST_RATE * (error + FLOOR - fast),
        medium + _MEDIUM_RATE * (error + FLOOR - medium),
    )


@helper
def begin_row(spread: Spread, canvas: Canvas, row: int) -> None:
    sums = spread.sums
    for source in range(SOURCES):
        first = FIRST_SOURCE + 2 * SHAPES * source
        used = False
        for term in range(first, first + 2 * SHAPES):
            used |= get(spread.weights, term) > 0
        start = row_start(canvas, canvas.rows)
        if source != COLUMN:
            start = row_start(canvas, row - slot_lag(canvas, row, source + 1)) if row > 0 else -1
        put(spread.sources, source, start if used else -1)
    prior = get(sums, _OWN_SUM) / get(sums, _COUNT) + np.float32(1)
    for at in range(_COUNT):
        put(sums, at, prior)
    put(sums, _COUNT, np.float32(1))


@helper
def look_ahead(spread: Spread, weights: Singles, column: int) -> None:
    """Fill `ahead` for the span that starts at `column`."""
    errors, sums, ahead = spread.errors, spread.sums, spread.ahead
    own = get(sums, _OWN_SUM)
    level = get(weights, CONSTANT) + get(weights, SLOW) * get(sums, _SLOW_MEAN)
    blend = repeat(level + get(weights, ROW) * own / get(sums, _COUNT), SPAN)
    for source in range(SOURCES):
        if get(spread.sources, source) < 0:
            continue
        at, term = get(spread.sources, source) + column, FIRST_SOURCE + 2 * SHAPES * source
        ratio = own / get(sums, source)
        sides = load(errors, at - 1, SPAN) + load(errors, at + 1, SPAN)
        beyond = load(errors, at - 2, SPAN) + load(errors, at + 2, SPAN)
        beyond = beyond + load(errors, at - 3, SPAN) + load(errors, at + 3, SPAN)
        blend = blend + load(errors, at, SPAN) * _weight(weights, term, ratio)
        blend = blend + sides * _weight(weights, term + 2, ratio)
        blend = blend + beyond * _weight(weights, term + 4, ratio)
    store(ahead, 0, blend)


@inline
def _weight(weights: Singles, term: int, ratio: np.float32) -> np.float32:
    return np.float32(get(weights, term) + get(weights, term + 1) * ratio)


@inline
def _add_to_sum(sums: Singles, at: int, amount: np.float32) -> None:
    put(sums, at, get(sums, at) * _ROW_KEEP + amount + FLOOR)


@helper
def end_span(spread: Spread, canvas: Canvas, row: int, column: int) -> None:
    errors, sums = spread.errors, spread.sums
    latest = load(errors, row_start(canvas, row) + column, SPAN)
    count, amount = np.float32(min(SPAN, canvas.width - column)), total(latest)
    _add_to_sum(sums, _OWN_SUM, amount)
    _add_to_sum(sums, _COUNT, count)
    slow = get(sums, _SLOW_MEAN)
    put(sums, _SLOW_MEAN, slow + _SLOW_RATE * (amount / count - slow))
    for source in range(SOURCES):
        if get(spread.sources, source) >= 0:
            at = get(spread.sources, source) + column
            earlier = load(errors, at, SPAN)
            _add_to_sum(sums, source, total(earlier))
            if source == COLUMN:
                rate = np.float32(1) / np.float32(min(row + 1, 1 << spread.column_memory))
                store(errors, at, earlier + (latest - earlier) * rate)
