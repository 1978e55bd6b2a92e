"""Summing samples of a drawn plane into Gram matrices, for least squares.

Each sample is divided by the local size of a pilot predictor's errors, so that spikes and loud
passages count for no more than the bits that they cost. Samples are taken in *runs* along a lane.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.arena import Arena, fill, take
from squashcomp.compiler.jit import helper, inline, shared
from squashcomp.compiler.lanes import lane, load, repeat, store, total
from squashcomp.compiler.machine import get, put, to_int
from squashcomp.compiler.shuffles import LANES, pick
from squashcomp.compiler.vectors import cast, keep_rolled
from squashcomp.models.common.gram import BLOCK, add_samples, clear, factorise, solve
from squashcomp.models.lane.history import Extent, lag_of, locate, start_of
from squashcomp.models.lane.params import LaneParams, weight_count
from squashcomp.models.lane.predictor import BIAS, FIRST_TAP, activity_levels, classes_of
from squashcomp.models.lane.tiling import Tiling
from squashcomp.models.plane import Floats, Ints

RUN = 16  # steps
LEVELS = 128  # of activity
RIDGE = 1e-40  # only keeps an empty regressor from dividing by zero

_BATCH = 2 * RUN  # samples that are multiplied out together
_ROUNDING_VARIANCE = 0.1
_PILOT_SAMPLES_PER_WEIGHT = 12
_SCATTER = 0x9E3779B1  # picks runs irregularly, so that sampling cannot lock on to a period


class Drawn(NamedTuple):
    tiling: Tiling
    extent: Extent
    past: NDArray[Any]
    absent: NDArray[np.uint8]  # in the plane's order, or empty
    lags: Ints


class Sums(NamedTuple):
    grams: Floats  # for each bin
    counts: Ints
    waiting: Floats  # a batch for each class
    pilot: Floats  # weights, and then −1 for the target
    factor: Floats  # room to factorise a Gram matrix
    run: Floats
    squares: Floats  # of the pilot's errors in a run, with a spare at each end
    offsets: NDArray[np.int32]
    levels: Ints  # how many samples had each level of activity
    weights: int


@inline
def take_sums(arena: Arena, params: LaneParams, bins: int, classes: int) -> Sums:
    weights = weight_count(params)
    size = weights + BLOCK & -BLOCK
    return Sums(
        take(arena, (bins, size, size), np.float64),
        take(arena, bins, np.int64),
        take(arena, (classes, _BATCH, size), np.float64),
        take(arena, size, np.float64),
        take(arena, (size, size), np.float64),
        take(arena, RUN * size, np.float64),
        take(arena, RUN + 2, np.float64),
        take(arena, size, np.int32),
        take(arena, LEVELS, np.int64),
        weights,
    )


@inline
def start_sums(sums: Sums) -> None:
    fill(sums.pilot, 0, len(sums.pilot), 0.0)
    fill(sums.levels, 0, LEVELS, 0)
    clear(sums.factor)
    sums.pilot[FIRST_TAP], sums.pilot[sums.weights] = 1, -1


@inline
def _read_run(
    drawn: Drawn, taps: Ints, sums: Sums, row: int, at_lane: int, first: int, count: int
) -> int:
    """Copy the present samples with their errors, and return their number."""
    tiling, extent, size = drawn.tiling, drawn.extent, len(sums.factor)
    cursor, slot = locate(extent, tiling, row + tiling.skew * at_lane), 0
    start = own = cursor.start
    fill(sums.offsets, 0, len(sums.offsets), own)
    for tap in range(len(taps) // 2):
        if get(taps, 2 * tap) != slot:
            slot = get(taps, 2 * tap)
            start = start_of(extent, cursor, lag_of(extent, drawn.lags, row, slot))
        put(sums.offsets, FIRST_TAP + tap, start + get(taps, 2 * tap + 1) * LANES)
    index, taken = row * tiling.width + at_lane * tiling.steps, 0
    for step in range(first, first + count):
        if len(drawn.absent) and get(drawn.absent, index + step):
            continue
        place = step * LANES + at_lane
        errors = repeat(0.0, BLOCK)
        for at in range(0, size, BLOCK):
            keep_rolled()
            inputs = cast(pick(drawn.past, place, sums.offsets, at, BLOCK), np.float64)
            store(sums.run, taken * size + at, inputs)
            errors = errors + inputs * load(sums.pilot, at, BLOCK)
        # The bias's place was filled with the target.
        error = total(errors) + (1 - get(drawn.past, own + place)) * get(sums.pilot, BIAS)
        taken += 1
        put(sums.squares, taken, error * error)
    return taken


@inline
def _activity(sums: Sums, start: int, gauge: int) -> Any:
    variation = 0.0
    for at in range(start + FIRST_TAP + 1, start + FIRST_TAP + gauge):
        variation += abs(get(sums.run, at) - get(sums.run, at - 1))
    return activity_levels(repeat(variation, 1))


@inline
def _add_run(sums: Sums, params: LaneParams, count: int, first_bin: int, classed: bool) -> None:
    size, squares, mean = len(sums.factor), sums.squares, 0.0
    for sample in range(count):
        mean += get(squares, sample + 1)
    mean /= max(count, 1)
    put(squares, 0, mean)
    put(squares, count + 1, mean)
    for sample in range(count):
        near = get(squares, sample) + get(squares, sample + 2) + 2 * get(squares, sample + 1)
        scale, chosen = 1 / np.sqrt(0.5 * mean + 0.125 * near + _ROUNDING_VARIANCE), 0
        if params.gauge:
            levels = _activity(sums, sample * size, params.gauge)
            sums.levels[min(lane(levels, 0), LEVELS - 1)] += 1
            chosen = lane(classes_of(params, levels), 0) if classed else 0
        seen = get(sums.counts, first_bin + chosen)
        put(sums.counts, first_bin + chosen, seen + 1)
        to = (chosen * _BATCH + (seen & _BATCH - 1)) * size
        for at in range(0, size, BLOCK):
            keep_rolled()
            store(sums.waiting, to + at, load(sums.run, sample * size + at, BLOCK) * scale)
        put(sums.waiting, to + BIAS, scale)
        if seen + 1 & _BATCH - 1 == 0:
            add_samples(sums.grams[first_bin + chosen], sums.waiting[chosen], to_int(_BATCH))


@shared
def run_count(tiling: Tiling) -> int:
    """In a stretch. Runs are numbered through the plane."""
    return -(-tiling.steps // RUN)


@helper
def sum_runs(
    drawn: Drawn,
    params: LaneParams,
    taps: Ints,
    sums: Sums,
    runs: tuple[int, int],
    thinning: int,
    bins: tuple[int, int],
) -> None:
    """Sum one in `thinning` of a range of runs, into one bin or into one for each class."""
    tiling, (first_bin, classes), each = drawn.tiling, bins, run_count(drawn.tiling)
    # Taps that reach before an anchor see values that never were, which would bend the fit.
    cold = min(drawn.extent.behind, (tiling.width if tiling.skew else tiling.steps) // 8)
    for chosen in range(first_bin, first_bin + classes):
        clear(sums.grams[chosen])
    fill(sums.counts, first_bin, first_bin + classes, 0)
    for some in range(runs[0], runs[1], thinning):
        chosen = some + (some * _SCATTER >> 16) % min(thinning, runs[1] - some)
        stretch, first = chosen // each, chosen % each * RUN
        row, at_lane = divmod(stretch, tiling.lanes)
        count = min(RUN, min(tiling.steps, tiling.width - at_lane * tiling.steps) - first)
        if tiling.anchored and (at_lane * tiling.steps if tiling.skew else 0) + first < cold:
            continue
        count = _read_run(drawn, taps, sums, row, at_lane, first, count)
        _add_run(sums, params, count, first_bin, classes > 1)
    for chosen in range(classes):
        rest = get(sums.counts, first_bin + chosen) & _BATCH - 1
        if rest:
            add_samples(sums.grams[first_bin + chosen], sums.waiting[chosen], rest)


@helper
def update_pilot(
    drawn: Drawn, params: LaneParams, taps: Ints, sums: Sums, runs: tuple[int, int]
) -> None:
    values = (runs[1] - runs[0]) * min(RUN, drawn.tiling.steps)
    thinning = max(values // (_PILOT_SAMPLES_PER_WEIGHT * sums.weights), 1)
    sum_runs(drawn, params, taps, sums, runs, thinning, (to_int(0), to_int(1)))
    if sums.counts[0] > 2 * sums.weights:
        factorise(sums.grams[0], sums.weights, RIDGE, sums.factor)
        sums.pilot[sums.weights] = 0
        solve(sums.factor, sums.weights, sums.pilot)
        sums.pilot[sums.weights] = -1
