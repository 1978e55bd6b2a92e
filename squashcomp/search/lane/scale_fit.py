"""The scale's stored numbers: its level at each start, and its weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.arena import fill
from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.lanes import at_most, lane, load, repeat, store, total
from squashcomp.compiler.shuffles import LANES
from squashcomp.compiler.vectors import cast, unsigned, where
from squashcomp.models.lane.params import LaneParams
from squashcomp.models.lane.scale import codes_of, number_of, sizes_of
from squashcomp.models.lane.tiling import Tiling
from squashcomp.models.lane.tokens import tokens_of
from squashcomp.models.plane import Floats, Ints, Singles

_LEVEL_STEPS = 64  # from a start, over which its level is measured
_PRIOR_SIZE = 0.25  # added to their sum, so that a silent start is not taken for certain
_ROUNDS, _SWEEPS = 2, 24
_LEAST_EXPECTED = 1 / 64
_COUNT_LIKE = 0.5  # the variance of a size is taken as mean × (mean + this)
_OUTLIER = 8.0  # times the expected size
_HALF_A_CODE = 2 ** (1 / 8)
_NEGLIGIBLE = 0.01  # a term's share of the scale


@kernel
def find_levels(
    params: LaneParams, tiling: Tiling, folded: NDArray[Any], live: NDArray[np.uint8], levels: Ints
) -> None:
    """In octaves, for each start. One with no value near it takes the level before."""
    each, level = 1 if tiling.skew else tiling.lanes, 0
    for row in range(len(levels) // each):
        sizes = counts = repeat(np.float32(0), LANES)
        for step in range(min(_LEVEL_STEPS, tiling.steps)):
            at = (row * tiling.steps + step) * LANES
            present, tokens = (
                load(live, at, LANES) != 0,
                tokens_of(params, unsigned(load(folded, at, LANES))),
            )
            sizes = where(present, sizes + sizes_of(params, tokens), sizes)
            counts = where(present, counts + 1, counts)
        octaves = codes_of((sizes + _PRIOR_SIZE) / counts) + 2 >> 2
        for index in range(each):
            level = lane(octaves, index) if lane(counts, index) else level
            levels[row * each + index] = level


@inline
def _add_products(
    record: Singles, first: int, weights: Floats, scaled: Singles, gram: Singles
) -> None:
    """For a step of samples. `gram` holds a sum in each lane, and the sizes come last in it."""
    terms, sizes = len(weights), load(record, first, LANES)
    expected = repeat(np.float32(_LEAST_EXPECTED), LANES)
    for term in range(terms):
        expected = expected + load(record, first + (1 + term) * LANES, LANES) * weights[term]
    scales = where(sizes > 0, 1 / (expected + _COUNT_LIKE / 2), 0)
    for term in range(terms):
        store(scaled, term * LANES, load(record, first + (1 + term) * LANES, LANES) * scales)
    store(scaled, terms * LANES, at_most(sizes, expected * _OUTLIER + 1) * scales)
    for row in range(terms):
        left = load(scaled, row * LANES, LANES)
        for column in range(row, terms + 1):
            at = (row * (terms + 1) + column) * LANES
            store(gram, at, load(gram, at, LANES) + left * load(scaled, column * LANES, LANES))


@kernel
def _fit(
    record: Singles, codes: Ints, weights: Floats, scaled: Singles, lanes: Singles, gram: Floats
) -> None:
    terms = len(codes)
    for term in range(terms):
        weights[term] = number_of(codes[term]) if codes[term] else 0.0
    for _ in range(_ROUNDS):
        fill(lanes, 0, len(lanes), 0)
        for first in range(0, record.size, (terms + 1) * LANES):
            _add_products(record, first, weights, scaled, lanes)
        for row in range(terms):
            for column in range(row, terms + 1):
                sums = load(lanes, (row * (terms + 1) + column) * LANES, LANES)
                gram[row, column] = gram[column, row] = total(cast(sums, np.float64))
        for _ in range(_SWEEPS):  # non-negative least squares, one coordinate at a time
            for term in range(terms):
                slope = gram[term, terms]
                for other in range(terms):
                    slope -= gram[term, other] * weights[other]
                if gram[term, term] > 0:
                    weights[term] = max(weights[term] + slope / gram[term, term], 0.0)
    whole = 0.0
    for term in range(terms):
        whole += weights[term] * gram[term, terms]
    for term in range(terms if 0 < whole < np.inf else 0):
        # A code stands for the low end of its quarter-octave.
        code = lane(codes_of(repeat(np.float32(weights[term] * _HALF_A_CODE), 1)), 0)
        codes[term] = max(code, 1) if weights[term] * gram[term, terms] > _NEGLIGIBLE * whole else 0


def fit_weights(record: Singles, codes: Ints) -> Ints:
    """Codes for the terms that `find_entries` recorded, starting from some others."""
    codes, size = codes.copy(), len(codes) + 1
    work = np.empty((size, LANES), np.float32), np.empty(size * size * LANES, np.float32)
    _fit(record, codes, np.empty(len(codes)), *work, np.empty((size, size)))
    return codes
