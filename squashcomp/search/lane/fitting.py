"""Fitting the predictors: which taps help, which cells or classes share weights, and the weights.

Neighbouring bins of samples are merged up a binary tree wherever one set of weights is shorter, all
told, than two. A weight's step is a power of two near 3.5 standard errors, where a bit spent on
precision saves a bit of residual. So the stored integers are z-scores of the change from the set
before, mostly near zero, which is what the γ code is for.
"""

import math
from typing import NamedTuple

import numpy as np

from squashcomp.compiler.arena import Arena, fill, open_arena, shortfall, take
from squashcomp.compiler.jit import helper, inline, kernel
from squashcomp.compiler.machine import clamp, to_int
from squashcomp.models.common.gram import best_weight, blend, clear, factorise
from squashcomp.models.lane.params import LaneParams, class_count
from squashcomp.models.lane.predictor import FIRST_TAP, MAX_EXPONENT
from squashcomp.models.plane import Floats, Ints
from squashcomp.search.lane.sampling import (
    RIDGE,
    Drawn,
    Sums,
    start_sums,
    sum_runs,
    take_sums,
    update_pilot,
)

BITS_PER_WEIGHT = 4.0  # about what a further one costs to store

_BITS_PER_SQUARE = 0.5 / np.log(2)  # what one unit of normalised squared error costs
_MAX_RESCALE = 64.0
_STEP_IN_STANDARD_ERRORS = 3.5
_MAX_WANTED = MAX_EXPONENT - 2.0
_MAX_SCORE = 1 << 60
_TOLERATED_OCTAVES = 1.25  # a step this far off is cheaper to keep than to change
_DEAD_ZONE = 0.62  # rounding small scores to zero saves more than it loses


class Sets(NamedTuple):
    scores: Ints  # for each set and weight; zeros to begin with
    changes: Ints  # of the steps' exponents: column 0 for all weights, then one for each
    firsts: Ints  # the bin, counted through the plane, from which each set serves


class _Progress(NamedTuple):
    weights: Floats  # of the latest set
    exponents: Ints
    costs: Floats  # of the bins that begin a segment
    spans: Ints  # and their numbers of bins


@kernel
def score_taps(
    arena: Arena,
    drawn: Drawn,
    params: LaneParams,
    taps: Ints,
    ranges: Ints,
    thinning: int,
    gains: Floats,
    levels: Ints,
) -> int:
    """The bits that each weight saves on a sample, given those before, in some ranges of runs."""
    open_arena(arena)
    sums = take_sums(arena, params, to_int(1), to_int(1))
    if shortfall(arena):
        return shortfall(arena)
    start_sums(sums)
    weights, samples = sums.weights, 0
    for index in range(len(ranges)):
        runs = ranges[index, 0], ranges[index, 1]
        update_pilot(drawn, params, taps, sums, runs)
        sum_runs(drawn, params, taps, sums, runs, thinning, (to_int(0), to_int(1)))
        count = sums.counts[0]
        if count <= 2 * weights:
            continue
        squares = factorise(sums.grams[0], weights, RIDGE, sums.factor) + count / _MAX_RESCALE
        for weight in range(weights - 1, -1, -1):
            wider = squares + sums.factor[weight, weights] ** 2
            gains[weight] += 0.5 * (count - weight) * np.log2(wider / squares) - _BITS_PER_SQUARE
            squares = wider
        samples += count
    for weight in range(weights):
        gains[weight] /= max(samples, 1)
    for level in range(len(levels)):
        levels[level] = sums.levels[level]
    return 0


@inline
def _price(sums: Sums, squares: float, thinning: int) -> float:
    """The bits of some samples under one set, from what it leaves of their squares."""
    # A fit to a sample looks better there, and does worse on the rest, by a square a weight each.
    optimism = 2 * sums.weights * (thinning - 1)
    return float(
        _BITS_PER_SQUARE * (squares * thinning + optimism) + BITS_PER_WEIGHT * sums.weights
    )


@inline
def _leaf_price(sums: Sums, gram: Floats, count: int, thinning: int) -> float:
    """Also scales the bin to noise of variance 1."""
    if not count:
        return 0.0
    squares = factorise(gram, sums.weights, RIDGE, sums.factor)
    if count > 2 * sums.weights:
        rescale = (count - sums.weights) / max(squares, count / _MAX_RESCALE)
        blend(gram, rescale, gram, 0.0)
        squares *= rescale
    return _price(sums, squares, thinning)


@inline
def _merge_bins(sums: Sums, work: _Progress, bins: int, thinning: int, toll: float) -> None:
    """Neighbours are tried together if each is one segment. Apart they must save a toll a value."""
    grams, counts, spare, span = sums.grams, sums.counts, sums.grams[len(sums.grams) - 1], 1
    for index in range(bins):
        work.costs[index] = _leaf_price(sums, grams[index], counts[index], thinning)
        work.spans[index] = 1
    while span < bins:
        for left in range(0, bins - span, 2 * span):
            right = left + span
            if work.spans[left] < span or work.spans[right] < min(span, bins - right):
                continue
            cost = work.costs[left] + work.costs[right]
            if counts[left] and counts[right]:
                clear(spare)
                blend(spare, 1.0, grams[left], 1.0)
                blend(spare, 1.0, grams[right], 1.0)
                together = _price(
                    sums, factorise(spare, sums.weights, RIDGE, sums.factor), thinning
                )
                worthwhile = together - cost > toll * thinning * (counts[left] + counts[right])
                if worthwhile and min(counts[left], counts[right]) > 2 * sums.weights:
                    continue
                cost = together
            blend(grams[left], 1.0, grams[right], 1.0)
            work.costs[left] = cost
            work.spans[left] += work.spans[right]
            counts[left] += counts[right]
        span *= 2


@helper
def _quantise(factor: Floats, thinning: int, work: _Progress, scores: Ints, changes: Ints) -> None:
    """From the last weight to the first, each making up for the rounding of those before."""
    weights, exponents, count = work.weights, work.exponents, len(scores)
    step = _STEP_IN_STANDARD_ERRORS / np.sqrt(thinning)
    drift = 0.0
    for at in range(FIRST_TAP + 1, count):
        drift += np.log2(step / factor[at, at]) - exponents[at]
    # `clamp` turns a NaN into a bound, so even a failed fit gives steps that a decoder accepts.
    changes[0] = round(clamp(drift / (count - FIRST_TAP - 1), -_MAX_WANTED, _MAX_WANTED))
    for at in range(count - 1, -1, -1):
        expected = exponents[at] + changes[0]
        wanted = clamp(np.log2(step / factor[at, at]), -_MAX_WANTED, _MAX_WANTED)
        move = best_weight(factor, count, at, weights) - weights[at]
        moves = abs(move) * factor[at, at] > _DEAD_ZONE * step
        keeps = abs(wanted - expected) < _TOLERATED_OCTAVES or not moves
        exponents[at] = expected if keeps and abs(expected) < MAX_EXPONENT else round(wanted)
        changes[at + 1] = exponents[at] - expected
        size = math.ldexp(1.0, exponents[at])
        scores[at] = round(move / size) if moves and abs(move) < _MAX_SCORE * size else 0
        weights[at] += scores[at] * size


@kernel
def fit_sets(
    arena: Arena,
    drawn: Drawn,
    params: LaneParams,
    taps: Ints,
    edges: Ints,
    thinning: Ints,
    toll: float,
    sets: Sets,
) -> int:
    """Each row of `edges` cuts a part of the plane into bins of runs, or is one page of classes.

    Returns minus the number of sets.
    """
    open_arena(arena)
    classes = class_count(params)
    bins = (edges.shape[1] - 1) * classes
    sums = take_sums(arena, params, bins + 1, classes)
    work = _Progress(
        take(arena, len(sums.factor), np.float64),
        take(arena, sums.weights, np.int64),
        take(arena, bins, np.float64),
        take(arena, bins, np.int64),
    )
    if shortfall(arena):
        return shortfall(arena)
    start_sums(sums)
    fill(work.weights, 0, len(work.weights), 0.0)
    fill(work.exponents, 0, len(work.exponents), 0)
    work.weights[FIRST_TAP], count = 1, 0
    for part in range(len(edges)):
        update_pilot(drawn, params, taps, sums, (edges[part, 0], edges[part, -1]))
        for index in range(edges.shape[1] - 1):
            runs = edges[part, index], edges[part, index + 1]
            sum_runs(drawn, params, taps, sums, runs, thinning[part], (index, classes))
        _merge_bins(sums, work, bins, thinning[part], toll)
        index = 0
        while index < bins:
            if sums.counts[index]:
                factorise(sums.grams[index], sums.weights, RIDGE, sums.factor)
                _quantise(
                    sums.factor, thinning[part], work, sets.scores[count], sets.changes[count]
                )
                sets.firsts[count] = part * bins + index
                count += 1
            index += work.spans[index]
    return -count
