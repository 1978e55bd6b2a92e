"""The encoder's fit of the linear predictors: robust least squares over segments of cells.

Each sample is divided by the local size of a pilot predictor's errors, so that spikes and loud
passages count for no more than the bits that they cost. Cells are merged up a binary tree
wherever one set of weights is shorter, all told, than two.
"""

from typing import Any, NamedTuple

import numpy as np

from squashcomp.compiler.jit import helper, inline, kernel
from squashcomp.compiler.lanes import load, store
from squashcomp.compiler.machine import get, put
from squashcomp.compiler.memory import aligned_empty, aligned_zeros
from squashcomp.models.canvas import QUAD, SPAN, WINDOW, Canvas, is_absent, row_start
from squashcomp.models.frame import Floats, Ints, Mask
from squashcomp.models.gram import add_samples, blend, clear, factorise, padded_size, solve
from squashcomp.models.linear.predictor import (
    BIAS,
    BY_ACTIVITY,
    FIRST_WINDOW,
    LATEST,
    PAGE_CELLS,
    Predictor,
    activity_cell,
    predict_quad,
    span_cell,
    tap_count,
    turn_to_row,
)
from squashcomp.models.linear.weights import Coordinates, quantise

BITS_PER_SQUARE = 0.5 / np.log(2)  # what one unit of normalised squared error costs

_ROUNDING_VARIANCE = 0.1
_RIDGE = 1e-40  # only keeps an empty regressor from dividing by zero
_ROOT: Any = np.int64(1)  # not a literal, for which `gather` would be compiled a second time
_BATCH = 32  # samples gathered before they are multiplied out
_PILOT_SAMPLES_PER_TAP = 16
_MAX_RESCALE = 64.0
_SET_BITS_PER_TAP = 4.0  # about what a further set of weights costs to store
_SCATTER = 0x9E3779B1  # picks spans irregularly, so that sampling cannot lock on to a period


class Workspace(NamedTuple):
    flat: Mask  # for each span: it is not coded
    pilot: Floats
    grams: Floats  # a heap: node n has children 2n and 2n + 1, and the cells are the leaves
    counts: Ints  # of samples, for each node
    costs: Floats  # in bits, for each node
    split: Mask
    batches: Floats  # samples waiting, for each cell
    squares: Floats  # the pilot's squared errors in one span, with a spare at each end
    factor: Floats
    taps: int


def workspace(flat: Mask, predictor: Predictor, cells: int) -> Workspace:
    taps = tap_count(len(predictor.windows))
    size, leaves = padded_size(taps + 1), 1 << (min(cells, PAGE_CELLS) - 1).bit_length()
    pilot = np.zeros(size)
    pilot[LATEST] = 1
    return Workspace(
        flat,
        pilot,
        aligned_empty((2 * leaves, size, size)),
        np.zeros(2 * leaves, np.int64),
        np.zeros(2 * leaves),
        np.zeros(2 * leaves, bool),
        aligned_zeros((leaves if predictor.cell_spans == BY_ACTIVITY else 1, _BATCH, size)),
        np.zeros(SPAN + 2),
        aligned_zeros((size, size)),
        taps,
    )


@inline
def _copy_sample(past: Floats, at: int, offsets: Ints, scale: float, out: Floats, to: int) -> None:
    put(out, to + BIAS, scale)
    put(out, to + LATEST, get(past, at - 1) * scale)
    to += FIRST_WINDOW
    for window in range(len(offsets)):
        store(out, to + window * WINDOW, load(past, at + get(offsets, window), WINDOW) * scale)
    put(out, to + len(offsets) * WINDOW, get(past, at) * scale)


@helper
def _gather_span(
    canvas: Canvas, predictor: Predictor, work: Workspace, row: int, span: int, node: int
) -> None:
    """Add a span's samples to `node`, or to the leaves from there that their activity picks."""
    past, offsets, squares = canvas.past, predictor.offsets, work.squares
    start, index = row_start(canvas, row) + span * SPAN, row * canvas.width + span * SPAN
    length, size = min(SPAN, canvas.width - span * SPAN), work.batches.shape[2]
    mean = 0.0
    for at in range(start, start + length, QUAD):
        errors = load(past, at, QUAD) - predict_quad(work.pilot, 0, offsets, past, at)
        store(squares, at - start + 1, errors * errors)
    for step in range(length):
        if is_absent(canvas, index + step):
            put(squares, step + 1, 0.0)
        mean += get(squares, step + 1)
    mean /= length
    put(squares, 0, mean)
    put(squares, length + 1, mean)

    sorting = node > 1 and predictor.cell_spans == BY_ACTIVITY
    waiting = 0
    for step in range(length):
        if is_absent(canvas, index + step):
            continue
        near = get(squares, step) + get(squares, step + 2) + 2 * get(squares, step + 1)
        scale = 1 / np.sqrt(0.5 * mean + 0.125 * near + _ROUNDING_VARIANCE)
        cell = activity_cell(predictor, past, start + (step & -QUAD)) if sorting else 0
        count = get(work.counts, node + cell)
        if count == 0:
            clear(work.grams[node + cell])
        put(work.counts, node + cell, count + 1)
        if sorting:
            waiting = count % _BATCH
        _copy_sample(
            past, start + step, offsets, scale, work.batches, (cell * _BATCH + waiting) * size
        )
        waiting += 1
        if sorting and waiting == _BATCH:
            add_samples(work.grams[node + cell], work.batches[cell], waiting)
    if not sorting and waiting > 0:
        add_samples(work.grams[node], work.batches[0], waiting)


@helper
def gather(
    canvas: Canvas, predictor: Predictor, work: Workspace, page: Ints, thinning: int, first: int
) -> None:
    """Sum one span in `thinning` of a page, into the leaves from `first`, or all into the root.

    A page is (first span, end span, first cell, cells), with spans counted through the plane.
    """
    leaves, row_spans, located = len(work.counts) // 2, -(-canvas.width // SPAN), -1
    for node in range(2 * leaves):
        put(work.counts, node, 0)
    for group in range(page[0], page[1], thinning):
        chosen = group + ((group * _SCATTER) >> 16) % min(thinning, page[1] - group)
        if get(work.flat, chosen):
            continue
        row, span = divmod(chosen, row_spans)
        if row != located:
            turn_to_row(predictor, canvas, row)
            located = row
        node = _ROOT if first == _ROOT else first + span_cell(predictor, row, span) - page[2]
        _gather_span(canvas, predictor, work, row, span, node)
    if first != _ROOT and predictor.cell_spans == BY_ACTIVITY:
        for cell in range(leaves):
            waiting = get(work.counts, leaves + cell) % _BATCH
            if waiting > 0:
                add_samples(work.grams[leaves + cell], work.batches[cell], waiting)


@helper
def update_pilot(canvas: Canvas, predictor: Predictor, work: Workspace, page: Ints) -> None:
    taps = work.taps
    thinning = max((page[1] - page[0]) * SPAN // (_PILOT_SAMPLES_PER_TAP * taps), 1)
    gather(canvas, predictor, work, page, thinning, _ROOT)
    if work.counts[1] > 2 * taps:
        factorise(work.grams[1], taps, _RIDGE, work.factor)
        solve(work.factor, taps, work.pilot)


@helper
def _choose_segments(work: Workspace, thinning: int) -> None:
    """Price every node from the leaves up, and note which are better split."""
    leaves, taps = len(work.counts) // 2, work.taps
    # A fit to a sample looks better there, and does worse on the rest, by `taps` squares each.
    optimism = 2 * taps * (thinning - 1)
    for node in range(2 * leaves - 1, 0, -1):
        gram, apart = work.grams[node], np.inf
        if node < leaves:
            work.counts[node] = work.counts[2 * node] + work.counts[2 * node + 1]
            if work.counts[node] > 0:
                clear(gram)
            apart = work.costs[2 * node] + work.costs[2 * node + 1]
            for child in range(2 * node, 2 * node + 2):
                if work.counts[child] > 0:
                    blend(gram, 1.0, work.grams[child], 1.0)
        count = work.counts[node]
        if count == 0 or (
            node < leaves and min(work.counts[2 * node], work.counts[2 * node + 1]) == 0
        ):
            work.costs[node] = apart if count > 0 else 0.0
            work.split[node] = count > 0 and (work.split[2 * node] or work.split[2 * node + 1])
            continue
        squares = factorise(gram, taps, _RIDGE, work.factor)
        if node >= leaves and count > 2 * taps:
            rescale = (count - taps) / max(squares, count / _MAX_RESCALE)
            blend(gram, rescale, gram, 0.0)
            squares *= rescale
        together = BITS_PER_SQUARE * (squares * thinning + optimism) + _SET_BITS_PER_TAP * taps
        work.costs[node], work.split[node] = min(together, apart), apart < together


@kernel
def fit_pages(
    canvas: Canvas,
    predictor: Predictor,
    work: Workspace,
    pages: Ints,
    thinning: int,
    coordinates: Coordinates,
    lengths: Ints,
) -> int:
    """Fill in the sets' coordinates and lengths in cells. Returns the number of sets."""
    leaves, taps, sets = len(work.counts) // 2, work.taps, 0
    for page in pages:
        update_pilot(canvas, predictor, work, page)
        gather(canvas, predictor, work, page, thinning, leaves)
        _choose_segments(work, thinning)
        cell = 0
        while cell < page[3]:
            node, cells = 1, leaves
            while work.split[node]:
                cells //= 2
                node = 2 * node + (cell // cells & 1)
            if work.counts[node] > 0:
                factorise(work.grams[node], taps, _RIDGE, work.factor)
                quantise(work.factor, thinning, coordinates, sets)
                sets += 1
            lengths[max(sets - 1, 0)] += min(cells, page[3] - cell)
            cell += cells
    return max(sets, 1)


@kernel
def score_taps(
    canvas: Canvas, predictor: Predictor, work: Workspace, pages: Ints, thinning: int, gains: Floats
) -> int:
    """Add up the bits that each tap saves beyond chance, given the taps before it."""
    taps, samples = work.taps, 0
    for page in pages:
        update_pilot(canvas, predictor, work, page)
        gather(canvas, predictor, work, page, thinning, _ROOT)
        count = work.counts[1]
        if count <= 2 * taps:
            continue
        squares = factorise(work.grams[1], taps, _RIDGE, work.factor) + count / _MAX_RESCALE
        for tap in range(taps - 1, -1, -1):
            wider = squares + work.factor[tap, taps] ** 2
            gains[tap] += 0.5 * (count - tap) * np.log2(wider / squares) - BITS_PER_SQUARE
            squares = wider
        samples += count
    return samples
