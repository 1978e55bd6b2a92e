"""Summing a page's samples into Gram matrices, for the encoder's least squares.

Each sample is divided by the local size of a pilot predictor's errors, so that spikes and loud
passages count for no more than the bits that they cost.
"""

from typing import Any, NamedTuple

import numpy as np

from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.lanes import load, store
from squashcomp.compiler.machine import get, put, to_int
from squashcomp.compiler.memory import aligned_empty, aligned_zeros
from squashcomp.models.common.gram import add_samples, clear, factorise, padded_size, solve
from squashcomp.models.common.padded_rows import (
    QUAD,
    SPAN,
    WINDOW,
    PaddedRows,
    is_absent,
    row_start,
)
from squashcomp.models.plane import Floats, Ints, Mask
from squashcomp.models.retired.linear.predictor import (
    BIAS,
    BY_ACTIVITY,
    FIRST_WINDOW,
    LATEST,
    PAGE_CELLS,
    LinearPredictor,
    activity_cell,
    predict_quad,
    span_cell,
    tap_count,
    turn_to_row,
)

# The fields of a page. Its spans are counted through the plane.
FIRST_SPAN, END_SPAN, FIRST_CELL, CELLS = range(4)
ROOT: Any = np.int64(1)  # not a literal, for which `gather` would be compiled a second time
RIDGE = 1e-40  # only keeps an empty regressor from dividing by zero

_ROUNDING_VARIANCE = 0.1
_BATCH = SPAN  # samples gathered before they are multiplied out
_PILOT_SAMPLES_PER_TAP = 16
_SCATTER = 0x9E3779B1  # picks spans irregularly, so that sampling cannot lock on to a period


class Sums(NamedTuple):
    flat: Mask  # for each span: it is not coded
    pilot: Floats
    grams: Floats  # a heap: node n has children 2n and 2n + 1, and the cells are the leaves
    counts: Ints  # of samples, for each node
    batches: Floats  # samples waiting: for each level of activity, or in one batch
    squares: Floats  # the pilot's squared errors in one span, with a spare at each end
    factor: Floats  # room to factorise a Gram matrix
    taps: int


def blank_sums(flat: Mask, predictor: LinearPredictor, cells: int) -> Sums:
    taps = tap_count(len(predictor.windows))
    size, leaves = padded_size(taps + 1), 1 << (min(cells, PAGE_CELLS) - 1).bit_length()
    pilot = np.zeros(size)
    pilot[LATEST] = 1
    return Sums(
        flat,
        pilot,
        aligned_empty((2 * leaves, size, size)),
        np.zeros(2 * leaves, np.int64),
        aligned_zeros((leaves if predictor.cell_spans == BY_ACTIVITY else 1, _BATCH, size)),
        np.zeros(SPAN + 2),
        aligned_zeros((size, size)),
        taps,
    )


@inline
def _square_errors(
    padded: PaddedRows, predictor: LinearPredictor, sums: Sums, row: int, span: int
) -> float:
    """Fill in `squares`, and return their mean."""
    past, squares, mean = padded.past, sums.squares, 0.0
    start, index = row_start(padded, row) + span * SPAN, row * padded.width + span * SPAN
    length = min(SPAN, padded.width - span * SPAN)
    for at in range(start, start + length, QUAD):
        errors = load(past, at, QUAD) - predict_quad(sums.pilot, 0, predictor.offsets, past, at)
        store(squares, at - start + 1, errors * errors)
    for step in range(length):
        if is_absent(padded, index + step):
            put(squares, step + 1, 0.0)
        mean += get(squares, step + 1)
    mean /= length
    put(squares, 0, mean)
    put(squares, length + 1, mean)
    return mean


@inline
def _sample_scale(squares: Floats, step: int, mean: float) -> float:
    near = get(squares, step) + get(squares, step + 2) + 2 * get(squares, step + 1)
    return float(1 / np.sqrt(0.5 * mean + 0.125 * near + _ROUNDING_VARIANCE))


@inline
def _copy_sample(past: Floats, at: int, offsets: Ints, scale: float, out: Floats, to: int) -> None:
    put(out, to + BIAS, scale)
    put(out, to + LATEST, get(past, at - 1) * scale)
    to += FIRST_WINDOW
    for window in range(len(offsets)):
        store(out, to + window * WINDOW, load(past, at + get(offsets, window), WINDOW) * scale)
    put(out, to + len(offsets) * WINDOW, get(past, at) * scale)


@inline
def _count_sample(sums: Sums, node: int) -> int:
    """Returns how many the node had before."""
    count = get(sums.counts, node)
    if count == 0:
        clear(sums.grams[node])
    put(sums.counts, node, count + 1)
    return int(count)


@helper
def _gather_span(
    padded: PaddedRows, predictor: LinearPredictor, sums: Sums, row: int, span: int, node: int
) -> None:
    """Add a span's samples to `node`, or to the leaves from there that their activity picks."""
    start, index = row_start(padded, row) + span * SPAN, row * padded.width + span * SPAN
    mean, size = _square_errors(padded, predictor, sums, row, span), sums.batches.shape[2]
    sorting = node != ROOT and predictor.cell_spans == BY_ACTIVITY
    waiting = to_int(0)  # for a literal, `add_samples` would be compiled a second time
    for step in range(min(SPAN, padded.width - span * SPAN)):
        if is_absent(padded, index + step):
            continue
        cell = activity_cell(predictor, padded.past, start + (step & -QUAD)) if sorting else 0
        earlier = _count_sample(sums, node + cell)
        if sorting:
            waiting = earlier % _BATCH
        scale, to = _sample_scale(sums.squares, step, mean), (cell * _BATCH + waiting) * size
        _copy_sample(padded.past, start + step, predictor.offsets, scale, sums.batches, to)
        waiting += 1
        if sorting and waiting == _BATCH:
            add_samples(sums.grams[node + cell], sums.batches[cell], waiting)
    if not sorting and waiting > 0:
        add_samples(sums.grams[node], sums.batches[0], waiting)


@helper
def gather(
    padded: PaddedRows,
    predictor: LinearPredictor,
    sums: Sums,
    page: Ints,
    thinning: int,
    first: int,
) -> None:
    """Sum one span in `thinning` of a page, into the leaves from `first`, or all into the ROOT."""
    leaves, row_spans, located = len(sums.counts) // 2, -(-padded.width // SPAN), -1
    for node in range(2 * leaves):
        put(sums.counts, node, 0)
    for group in range(page[FIRST_SPAN], page[END_SPAN], thinning):
        chosen = group + ((group * _SCATTER) >> 16) % min(thinning, page[END_SPAN] - group)
        if get(sums.flat, chosen):
            continue
        row, span = divmod(chosen, row_spans)
        if row != located:
            turn_to_row(predictor, padded, row)
            located = row
        cell = 0 if first == ROOT else span_cell(predictor, row, span) - page[FIRST_CELL]
        _gather_span(padded, predictor, sums, row, span, first + cell)
    if first != ROOT and predictor.cell_spans == BY_ACTIVITY:
        for cell in range(leaves):
            waiting = get(sums.counts, leaves + cell) % _BATCH
            if waiting > 0:
                add_samples(sums.grams[leaves + cell], sums.batches[cell], waiting)


@helper
def update_pilot(padded: PaddedRows, predictor: LinearPredictor, sums: Sums, page: Ints) -> None:
    values = (page[END_SPAN] - page[FIRST_SPAN]) * SPAN
    thinning = max(values // (_PILOT_SAMPLES_PER_TAP * sums.taps), 1)
    gather(padded, predictor, sums, page, thinning, ROOT)
    if sums.counts[ROOT] > 2 * sums.taps:
        factorise(sums.grams[ROOT], sums.taps, RIDGE, sums.factor)
        solve(sums.factor, sums.taps, sums.pilot)
