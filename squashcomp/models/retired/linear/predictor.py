"""The stored linear predictors, and which of them serves each place.

A plane is cut into *cells*, and a run of neighbouring cells shares one set of weights. Cells are
stretches of a channel, or else levels of local activity, which part edges from smooth areas and
heartbeats from the calm between them. Cells that may share weights form a *page*.

Values are predicted a *quad* at a time. Every window but the first lies far enough back to be known
for the whole quad, so a decoder goes value by value only through the five latest.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import Lanes, absolute, load, repeat, total
from squashcomp.compiler.machine import float_bits, get
from squashcomp.models.common.geometry import Geometry
from squashcomp.models.common.padded_rows import (
    QUAD,
    WINDOW,
    PaddedRows,
    locate_windows,
    span_count,
)
from squashcomp.models.plane import Floats, Ints

# Frozen: stored files depend on these constants.
PAGE_CELLS = 64
BY_ACTIVITY = 0  # in place of a cell's length
BIAS, LATEST, FIRST_WINDOW = range(3)  # the order of a set's weights

_SEPARATE_SLICES = 4  # so few are colours or components, which differ from each other
_ACTIVITY_SHIFT = 22  # leaves a float32's exponent and one bit
_QUIETEST = 127 << 1
# The two windows whose variation is the activity. Those of a picture do not wait for its own row.
_PICTURE_GAUGES = np.array([(1, 0), (2, 1)], np.int64)
_CHANNEL_GAUGES = np.array([(0, -4), (0, -7)], np.int64)

Recent = tuple[float, float, float, float, float]  # the five latest values, oldest first


class LinearPredictor(NamedTuple):
    windows: Ints  # (slot, shift) each
    offsets: Ints  # scratch: where the windows start, in the current row
    gauges: Ints
    gauge_offsets: Ints
    weights: Floats  # a set in each row
    set_of_cell: Ints
    first_cells: Ints  # of each row
    cell_spans: int  # or BY_ACTIVITY
    lowest: float  # bounds of a prediction
    highest: float
    wide: bool  # the values may be too large to add exactly as floats


def blank_predictor(geometry: Geometry, windows: Ints, cell_spans: int) -> LinearPredictor:
    """One that has its windows and cells, and no weights yet."""
    gauges = _PICTURE_GAUGES if geometry.picture else _CHANNEL_GAUGES
    first_cells, _ = cell_layout(geometry, cell_spans)
    return LinearPredictor(
        windows=windows,
        offsets=np.zeros(len(windows), np.int64),
        gauges=gauges,
        gauge_offsets=np.zeros(len(gauges), np.int64),
        weights=np.zeros((0, 0)),
        set_of_cell=np.zeros(0, np.int64),
        first_cells=first_cells,
        cell_spans=cell_spans,
        lowest=0.0,
        highest=0.0,
        wide=False,
    )


def tap_count(windows: int) -> int:
    return FIRST_WINDOW + WINDOW * windows


def cell_layout(geometry: Geometry, cell_spans: int) -> tuple[Ints, int]:
    """The first cell of each row, and the number of cells."""
    rows = np.arange(geometry.rows, dtype=np.int64)
    if cell_spans != BY_ACTIVITY:
        each = -(-span_count(geometry.width) // cell_spans)
        return rows * each, geometry.rows * each
    pages = rows
    if geometry.picture:
        # The first slice along each axis has none before it, so it needs weights of its own.
        pages = np.zeros_like(rows)
        for axis in range(len(geometry.shape) - 2):
            few = axis == 0 and geometry.shape[0] <= _SEPARATE_SLICES
            slices = rows // math.prod(geometry.shape[axis + 1 : -1])
            pages += slices if few else slices > 0
    return pages * PAGE_CELLS, (int(pages[-1]) + 1) * PAGE_CELLS


@inline
def turn_to_row(predictor: LinearPredictor, padded: PaddedRows, row: int) -> None:
    locate_windows(padded, predictor.windows, row, predictor.offsets)
    locate_windows(padded, predictor.gauges, row, predictor.gauge_offsets)


@inline
def span_cell(predictor: LinearPredictor, row: int, span: int) -> int:
    along = 0 if predictor.cell_spans == BY_ACTIVITY else span // predictor.cell_spans
    return int(get(predictor.first_cells, row) + along)


@inline
def activity_cell(predictor: LinearPredictor, past: Floats, at: int) -> int:
    """For the quad from `at`: half-octaves of how much the gauges vary, along and between them."""
    if predictor.cell_spans != BY_ACTIVITY:
        return 0
    nearer = load(past, at + get(predictor.gauge_offsets, 0), WINDOW)
    along = nearer - load(past, at + get(predictor.gauge_offsets, 0) - 1, WINDOW)
    between = nearer - load(past, at + get(predictor.gauge_offsets, 1), WINDOW)
    activity = np.float32(total(absolute(along) + absolute(between)) + 1.0)
    return int(min(max((float_bits(activity) >> _ACTIVITY_SHIFT) - _QUIETEST, 0), PAGE_CELLS - 1))


@inline
def first_weight(predictor: LinearPredictor, cell: int, past: Floats, at: int) -> int:
    """The flat index of the set of weights for the quad from `at`, in the span of this cell."""
    chosen = get(predictor.set_of_cell, cell + activity_cell(predictor, past, at))
    return int(chosen * predictor.weights.shape[1])


@inline
def _tap(weights: Floats, tap: int, past: Floats, at: int) -> Lanes:
    return load(past, at, QUAD) * get(weights, tap)


@inline
def far_part(weights: Floats, first: int, offsets: Ints, past: Floats, at: int) -> Lanes:
    """What the bias and all windows but the first add to the predictions of a quad."""
    sums = repeat(get(weights, first + BIAS), QUAD)
    for window in range(len(offsets) - 1, 0, -1):  # the nearest last: a decoder waits for it
        tap, start = first + FIRST_WINDOW + window * WINDOW, at + get(offsets, window)
        left = _tap(weights, tap, past, start) + _tap(weights, tap + 1, past, start + 1)
        right = _tap(weights, tap + 2, past, start + 2) + _tap(weights, tap + 3, past, start + 3)
        sums = sums + (left + right)
    return sums


@inline
def with_recent(far: float, weights: Floats, first: int, recent: Recent) -> Any:
    """Complete a prediction. The latest value comes last."""
    tap = first + FIRST_WINDOW
    older = recent[0] * get(weights, tap) + recent[1] * get(weights, tap + 1)
    older = older + recent[2] * get(weights, tap + 2) + far + recent[3] * get(weights, tap + 3)
    return older + recent[4] * get(weights, first + LATEST)
