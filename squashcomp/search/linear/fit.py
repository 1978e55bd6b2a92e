"""The encoder's fit of the linear predictors: least squares over segments of cells.

Cells are merged up a binary tree wherever one set of weights is shorter, all told, than two.
"""

import math
from typing import NamedTuple

import numpy as np

from squashcomp.compiler.jit import helper, inline, kernel
from squashcomp.compiler.machine import clamp, to_int
from squashcomp.models.common.gram import best_weight, blend, clear, factorise, padded_size
from squashcomp.models.common.padded_rows import PaddedRows
from squashcomp.models.plane import Floats, Ints, Mask
from squashcomp.models.retired.linear.params import MAX_EXPONENT, first_set
from squashcomp.models.retired.linear.predictor import LATEST, LinearPredictor
from squashcomp.search.linear.gathering import CELLS, RIDGE, ROOT, Sums, gather, update_pilot

BITS_PER_TAP = 4.0  # about what a further weight costs to store

_BITS_PER_SQUARE = 0.5 / np.log(2)  # what one unit of normalised squared error costs
_MAX_RESCALE = 64.0

_STEP_IN_STANDARD_ERRORS = 3.5
_MAX_WANTED = MAX_EXPONENT - 2.0
_MAX_SCORE = 1 << 60
_TOLERATED_OCTAVES = 1.25  # a step this far off is cheaper to keep than to change
_DEAD_ZONE = 0.62  # rounding small scores to zero saves more than it loses


class Coordinates(NamedTuple):
    scores: Ints  # for each set and tap
    changes: Ints  # of the steps' exponents: column 0 for all taps, then one for each
    weights: Floats  # the encoder's latest set
    exponents: Ints


class CellRuns(NamedTuple):
    costs: Floats  # in bits, for each node of a page's tree
    split: Mask  # for each node: its children do better apart
    lengths: Ints  # in cells, for each set of weights in the plane


def blank_segments(sums: Sums, cells: int) -> CellRuns:
    nodes = len(sums.counts)
    return CellRuns(np.zeros(nodes), np.zeros(nodes, bool), np.zeros(cells, np.int64))


@inline
def _add_children(sums: Sums, node: int) -> None:
    sums.counts[node] = sums.counts[2 * node] + sums.counts[2 * node + 1]
    if sums.counts[node] > 0:
        clear(sums.grams[node])
    for child in range(2 * node, 2 * node + 2):
        if sums.counts[child] > 0:
            blend(sums.grams[node], 1.0, sums.grams[child], 1.0)


@inline
def _price(sums: Sums, node: int, thinning: int, is_leaf: bool) -> float:
    """The bits of a node under one set of weights. A leaf is scaled to noise of variance 1."""
    gram, count, taps = sums.grams[node], sums.counts[node], sums.taps
    squares = factorise(gram, taps, RIDGE, sums.factor)
    if is_leaf and count > 2 * taps:
        rescale = (count - taps) / max(squares, count / _MAX_RESCALE)
        blend(gram, rescale, gram, 0.0)
        squares *= rescale
    # A fit to a sample looks better there, and does worse on the rest, by `taps` squares each.
    optimism = 2 * taps * (thinning - 1)
    return float(_BITS_PER_SQUARE * (squares * thinning + optimism) + BITS_PER_TAP * taps)


@helper
def _choose_segments(sums: Sums, segments: CellRuns, thinning: int) -> None:
    """Price every node from the leaves up, and note which are better split."""
    leaves, costs, split = len(sums.counts) // 2, segments.costs, segments.split
    for node in range(2 * leaves - 1, 0, -1):
        left, right, is_leaf, apart = 2 * node, 2 * node + 1, node >= leaves, np.inf
        if not is_leaf:
            _add_children(sums, node)
            apart = costs[left] + costs[right]
        if sums.counts[node] == 0:
            costs[node], split[node] = 0.0, False
        elif not is_leaf and min(sums.counts[left], sums.counts[right]) == 0:
            costs[node], split[node] = apart, split[left] or split[right]
        else:
            together = _price(sums, node, thinning, is_leaf)
            costs[node], split[node] = min(together, apart), apart < together


@inline
def _segment_from(split: Mask, cell: int) -> tuple[int, int]:
    """The node that starts at a cell, and its number of cells."""
    node, cells = ROOT, len(split) // 2
    while split[node]:
        cells //= 2
        node = 2 * node + (cell // cells & 1)
    return node, cells


@kernel
def fit_pages(
    padded: PaddedRows,
    predictor: LinearPredictor,
    sums: Sums,
    pages: Ints,
    thinning: int,
    segments: CellRuns,
    coordinates: Coordinates,
) -> int:
    """Fill in the sets' coordinates and lengths. Returns the number of sets."""
    sets = to_int(0)  # for a literal, `quantise` would be compiled a second time
    for page in pages:
        update_pilot(padded, predictor, sums, page)
        gather(padded, predictor, sums, page, thinning, len(sums.counts) // 2)
        _choose_segments(sums, segments, thinning)
        cell = 0
        while cell < page[CELLS]:
            node, cells = _segment_from(segments.split, cell)
            if sums.counts[node] > 0:
                factorise(sums.grams[node], sums.taps, RIDGE, sums.factor)
                quantise(sums.factor, thinning, coordinates, sets)
                sets += 1
            segments.lengths[max(sets - 1, 0)] += min(cells, page[CELLS] - cell)
            cell += cells
    return int(max(sets, 1))


@kernel
def score_taps(
    padded: PaddedRows,
    predictor: LinearPredictor,
    sums: Sums,
    pages: Ints,
    thinning: int,
    gains: Floats,
) -> int:
    """Add up the bits that each tap saves beyond chance, given the taps before it."""
    taps, samples = sums.taps, 0
    for page in pages:
        update_pilot(padded, predictor, sums, page)
        gather(padded, predictor, sums, page, thinning, ROOT)
        count = sums.counts[ROOT]
        if count <= 2 * taps:
            continue
        squares = factorise(sums.grams[ROOT], taps, RIDGE, sums.factor) + count / _MAX_RESCALE
        for tap in range(taps - 1, -1, -1):
            wider = squares + sums.factor[tap, taps] ** 2
            gains[tap] += 0.5 * (count - tap) * np.log2(wider / squares) - _BITS_PER_SQUARE
            squares = wider
        samples += count
    return samples


def blank_coordinates(sets: int, taps: int) -> Coordinates:
    scores, changes = np.zeros((sets, taps), np.int64), np.zeros((sets, taps + 1), np.int64)
    return Coordinates(scores, changes, first_set(padded_size(taps + 1)), np.zeros(taps, np.int64))


@helper
def quantise(factor: Floats, thinning: int, coordinates: Coordinates, index: int) -> None:
    """Make set `index` from a factorised Gram matrix whose noise has unit variance.

    A step is near 3.5 standard errors, where a bit spent on precision saves a bit of residual.
    Weights are rounded from the last to the first, each making up for those before.
    """
    weights, exponents = coordinates.weights, coordinates.exponents
    taps, changes = len(exponents), coordinates.changes[index]
    step = _STEP_IN_STANDARD_ERRORS / np.sqrt(thinning)
    drift = 0.0
    for tap in range(LATEST + 1, taps):
        drift += np.log2(step / factor[tap, tap]) - exponents[tap]
    # `clamp` turns a NaN into a bound, so even a failed fit gives steps that a decoder accepts.
    changes[0] = round(clamp(drift / (taps - LATEST - 1), -_MAX_WANTED, _MAX_WANTED))
    for tap in range(taps - 1, -1, -1):
        expected = exponents[tap] + changes[0]
        wanted = clamp(np.log2(step / factor[tap, tap]), -_MAX_WANTED, _MAX_WANTED)
        move = best_weight(factor, taps, tap, weights) - weights[tap]
        moves = abs(move) * factor[tap, tap] > _DEAD_ZONE * step
        keeps = abs(wanted - expected) < _TOLERATED_OCTAVES or not moves
        exponents[tap] = expected if keeps and abs(expected) < MAX_EXPONENT else round(wanted)
        changes[tap + 1] = exponents[tap] - expected
        size = math.ldexp(1.0, exponents[tap])
        score = round(move / size) if moves and abs(move) < _MAX_SCORE * size else 0
        coordinates.scores[index, tap] = score
        weights[tap] += score * size
