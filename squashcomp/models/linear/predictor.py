"""The stored linear predictors, and which of them serves each place.

A plane is cut into *cells*, and a run of neighbouring cells shares one set of weights. Cells are
stretches of a channel, or else levels of local activity, which part edges from smooth areas and
heartbeats from the calm between them. Cells that may share weights form a *page*.
"""

import math
from typing import NamedTuple

import numpy as np

from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import absolute, load, total
from squashcomp.compiler.machine import clamp, float_bits, get, to_int
from squashcomp.models.canvas import WINDOW, span_count
from squashcomp.models.frame import Floats, Ints
from squashcomp.models.geometry import Geometry

PAGE_CELLS = 64
BY_ACTIVITY = 0  # in place of a cell's length
BIAS, LATEST, FIRST_WINDOW = range(3)  # the order of a set's weights

_SEPARATE_SLICES = 4  # so few are colours or components, which differ from each other
_ACTIVITY_SHIFT = 22  # leaves a float32's exponent and one bit
_QUIETEST = 127 << 1


class Predictor(NamedTuple):
    windows: Ints  # (slot, shift) each, an even number
    offsets: Ints  # scratch: where the windows start, in the current row
    weights: Floats  # a set in each row
    set_of_cell: Ints
    first_cells: Ints  # of each row
    cell_spans: int  # or BY_ACTIVITY
    lowest: float  # bounds of a prediction
    highest: float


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
def span_cell(predictor: Predictor, row: int, span: int) -> int:
    along = 0 if predictor.cell_spans == BY_ACTIVITY else span // predictor.cell_spans
    return int(get(predictor.first_cells, row) + along)


@inline
def activity_cell(predictor: Predictor, past: Floats, at: int) -> int:
    """Half-octaves of how much the first two windows vary. The latest value is not needed."""
    if predictor.cell_spans != BY_ACTIVITY:
        return 0
    anchor = get(past, at - 2)
    first = absolute(load(past, at + get(predictor.offsets, 0), WINDOW) - anchor)
    second = absolute(load(past, at + get(predictor.offsets, 1), WINDOW) - anchor)
    level = (float_bits(np.float32(total(first + second) + 1.0)) >> _ACTIVITY_SHIFT) - _QUIETEST
    return int(min(max(level, 0), PAGE_CELLS - 1))


@inline
def predict(
    weights: Floats, first: int, offsets: Ints, past: Floats, at: int, latest: float
) -> float:
    """Apply the set of weights that starts at the flat index `first`."""
    taps = first + FIRST_WINDOW
    even = load(weights, taps, WINDOW) * load(past, at + get(offsets, 0), WINDOW)
    odd = load(weights, taps + WINDOW, WINDOW) * load(past, at + get(offsets, 1), WINDOW)
    for pair in range(1, len(offsets) >> 1):
        taps += 2 * WINDOW
        even = even + load(weights, taps, WINDOW) * load(past, at + get(offsets, 2 * pair), WINDOW)
        far = load(past, at + get(offsets, 2 * pair + 1), WINDOW)
        odd = odd + load(weights, taps + WINDOW, WINDOW) * far
    older = total(even + odd) + get(weights, first + BIAS)
    return float(older + get(weights, first + LATEST) * latest)


@inline
def guess_value(
    predictor: Predictor, cell: int, past: Floats, at: int, latest: float
) -> tuple[int, bool]:
    """The rounded prediction (0 without windows), and whether it was rounded down."""
    if len(predictor.offsets) == 0:
        return 0, False
    chosen = get(predictor.set_of_cell, cell + activity_cell(predictor, past, at))
    first = chosen * predictor.weights.shape[1]
    exact = predict(predictor.weights, first, predictor.offsets, past, at, latest)
    exact = clamp(exact, predictor.lowest, predictor.highest)
    rounded = np.rint(exact)
    return int(to_int(rounded)), bool(exact > rounded)
