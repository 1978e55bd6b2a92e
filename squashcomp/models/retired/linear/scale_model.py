"""How large the next error is likely to be: a stored, non-negative blend of nearby errors.

Four terms follow each track value by value. The rest are known before a burst starts, so they are
summed for the whole burst: a constant, this row's mean, and errors in three earlier rows and in the
column's running average. Each of those four sources counts both as it is (pixels) and in
proportion to how this row has compared with it so far (channels, counts).
"""

from typing import NamedTuple

import numpy as np

from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.lanes import Lanes, at_most, load, repeat, store, total
from squashcomp.compiler.machine import get, put
from squashcomp.compiler.memory import aligned_zeros
from squashcomp.models.common.alphabet import FLOOR
from squashcomp.models.common.padded_rows import lag_within
from squashcomp.models.plane import Ints, Singles
from squashcomp.models.retired.linear.rans import LANES
from squashcomp.models.retired.linear.tracks import BURST, Tracks

# Frozen: stored files depend on these constants.
LATEST, FAST, MEDIUM, SLOW, CONSTANT, ROW_MEAN, _FIRST_SOURCE = range(7)  # terms
ABOVE, TWO_ABOVE, THREE_ABOVE, COLUMN = range(4)  # sources; for channels, a row's reference rows
SAME, BESIDE, BEYOND = range(3)  # columns of a source: this one, the two next, the four after those
_SOURCES, _TERMS_PER_SOURCE = 4, 6
TERMS = _FIRST_SOURCE + _SOURCES * _TERMS_PER_SOURCE
MAX_COLUMN_MEMORY = 12

_FAST_RATE, _MEDIUM_RATE, _SLOW_RATE = np.float32(1 / 4), np.float32(1 / 16), np.float32(1 / 128)
_MOST_GROWTH, _LEAST_CAP = np.float32(64), np.float32(256)
_ROW_KEEP = np.float32(63 / 64)  # for each burst
_OWN_SUM, _COUNT = _SOURCES, _SOURCES + 1
_MARGIN = BURST  # on each side of a row of errors


class ScaleModel(NamedTuple):
    errors: Singles  # rows of steps of tracks, with the column averages as one more row
    weights: Singles
    sums: Singles  # along this row: of each source, of its own errors, and their number
    sources: Ints  # where each source's row starts, or −1 if it is not used
    ahead: Singles  # the blend for each place in the current burst, without the tracks' own terms
    column_memory: int  # log2 of rows


class Trail(NamedTuple):
    """Each track's last error, and averages of those before it."""

    latest: Lanes
    fast: Lanes
    medium: Lanes
    slow: Lanes


def fresh_scale_model(tracks: Tracks, weights: Singles, column_memory: int) -> ScaleModel:
    errors = aligned_zeros((tracks.rows + 1, tracks.steps * LANES + 2 * _MARGIN), np.float32)
    sums, sources = np.ones(_COUNT + 1, np.float32), np.zeros(_SOURCES, np.int64)
    return ScaleModel(errors, weights, sums, sources, np.zeros(BURST, np.float32), column_memory)


def source_term(source: int, columns: int, scaled: bool = False) -> int:
    return _FIRST_SOURCE + source * _TERMS_PER_SOURCE + 2 * columns + scaled


@inline
def row_start(scale_model: ScaleModel, row: int) -> int:
    return int(row * scale_model.errors.shape[1] + _MARGIN)


@inline
def level_trail(size: np.float32) -> Trail:
    lanes = repeat(size, LANES)
    return Trail(lanes, lanes, lanes, lanes)


@inline
def capped(trail: Trail, sizes: Lanes) -> Lanes:
    """A spike must not blind the slow averages, which take thousands of steps to forget."""
    return at_most(sizes, trail.slow * _MOST_GROWTH + _LEAST_CAP)


@inline
def follow(trail: Trail, errors: Lanes) -> Trail:
    return Trail(
        errors,
        trail.fast + (trail.latest - trail.fast) * _FAST_RATE,
        trail.medium + (trail.latest - trail.medium) * _MEDIUM_RATE,
        trail.slow + (trail.latest - trail.slow) * _SLOW_RATE,
    )


@inline
def expected_sizes(weights: Singles, trail: Trail, ahead: Lanes) -> Lanes:
    """The latest error comes last, since a decoder has to wait for it."""
    older = ahead + trail.slow * get(weights, SLOW) + trail.medium * get(weights, MEDIUM)
    return older + trail.fast * get(weights, FAST) + trail.latest * get(weights, LATEST)


@inline
def row_mean(scale_model: ScaleModel) -> np.float32:
    return np.float32(get(scale_model.sums, _OWN_SUM) / get(scale_model.sums, _COUNT))


@helper
def begin_row(scale_model: ScaleModel, tracks: Tracks, row: int, usual_size: np.float32) -> None:
    for source in range(_SOURCES):
        first, used = _FIRST_SOURCE + source * _TERMS_PER_SOURCE, False
        for term in range(first, first + _TERMS_PER_SOURCE):
            used |= get(scale_model.weights, term) > 0
        above = row - lag_within(tracks.lags, row, source + 1, row)
        start = row_start(scale_model, tracks.rows if source == COLUMN else above)
        put(scale_model.sources, source, start if used and (row > 0 or source == COLUMN) else -1)
    for at in range(_COUNT):
        put(scale_model.sums, at, usual_size + np.float32(1))
    put(scale_model.sums, _COUNT, np.float32(1))


@inline
def _weight(weights: Singles, term: int, ratio: np.float32) -> np.float32:
    return np.float32(get(weights, term) + get(weights, term + 1) * ratio)


@inline
def _either_side(errors: Singles, at: int, columns: int) -> Lanes:
    return load(errors, at - columns * LANES, BURST) + load(errors, at + columns * LANES, BURST)


@inline
def look_ahead(scale_model: ScaleModel, weights: Singles, burst: int) -> None:
    """Fill `ahead` for a burst of the current row."""
    errors, own = scale_model.errors, get(scale_model.sums, _OWN_SUM)
    blend = repeat(get(weights, CONSTANT) + get(weights, ROW_MEAN) * row_mean(scale_model), BURST)
    for source in range(_SOURCES):
        if get(scale_model.sources, source) < 0:
            continue
        at, ratio = (
            get(scale_model.sources, source) + burst * BURST,
            own / get(scale_model.sums, source),
        )
        first = _FIRST_SOURCE + source * _TERMS_PER_SOURCE
        beyond = _either_side(errors, at, 2) + _either_side(errors, at, 3)
        blend = blend + (
            load(errors, at, BURST) * _weight(weights, first + 2 * SAME, ratio)
            + _either_side(errors, at, 1) * _weight(weights, first + 2 * BESIDE, ratio)
            + beyond * _weight(weights, first + 2 * BEYOND, ratio)
        )
    store(scale_model.ahead, 0, blend)


@inline
def _add_to_sum(sums: Singles, at: int, amounts: Lanes) -> None:
    put(sums, at, get(sums, at) * _ROW_KEEP + total(amounts) + FLOOR)


@inline
def end_burst(scale_model: ScaleModel, tracks: Tracks, row: int, burst: int) -> None:
    errors, live = scale_model.errors, load(tracks.live, 0, BURST)
    latest = load(errors, row_start(scale_model, row) + burst * BURST, BURST)
    _add_to_sum(scale_model.sums, _OWN_SUM, latest * live)
    _add_to_sum(scale_model.sums, _COUNT, live)
    for source in range(_SOURCES):
        if get(scale_model.sources, source) >= 0:
            at = get(scale_model.sources, source) + burst * BURST
            earlier = load(errors, at, BURST)
            _add_to_sum(scale_model.sums, source, earlier * live)
            if source == COLUMN:
                rate = np.float32(1) / np.float32(min(row + 1, 1 << scale_model.column_memory))
                store(errors, at, earlier + (latest - earlier) * rate)


@inline
def end_row(scale_model: ScaleModel, tracks: Tracks, row: int) -> None:
    """Carry each track's ends into the margins of the tracks beside it, one lane along."""
    for start in row_start(scale_model, row), row_start(scale_model, tracks.rows):
        end = start + tracks.steps * LANES
        store(
            scale_model.errors,
            start - _MARGIN,
            load(scale_model.errors, end - _MARGIN - 1, _MARGIN),
        )
        store(scale_model.errors, end, load(scale_model.errors, start + 1, _MARGIN))
