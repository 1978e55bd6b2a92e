"""A plane as the encoder works on it: its padded rows and flat stretches, and fits to them."""

import numpy as np

from squashcomp.compiler.jit import kernel
from squashcomp.compiler.lanes import at_least, at_most, lane, load, repeat
from squashcomp.models.common.geometry import Geometry
from squashcomp.models.common.padded_rows import (
    SPAN,
    WINDOW,
    PaddedRows,
    blank_rows,
    draw_stretch,
    open_row,
    row_start,
    span_count,
)
from squashcomp.models.plane import Ints, PlaneSpec
from squashcomp.models.retired.linear.params import LinearParams, LinearWeights
from squashcomp.models.retired.linear.prediction import flat_spans
from squashcomp.models.retired.linear.predictor import (
    BY_ACTIVITY,
    FIRST_WINDOW,
    PAGE_CELLS,
    blank_predictor,
    cell_layout,
    tap_count,
)
from squashcomp.search.linear.encoding import find_stretches
from squashcomp.search.linear.fit import (
    BITS_PER_TAP,
    blank_coordinates,
    blank_segments,
    fit_pages,
    score_taps,
)
from squashcomp.search.linear.gathering import CELLS, END_SPAN, FIRST_SPAN, blank_sums

_MAX_BOUND = float(1 << 61)
_STRETCH_SPANS = 64
_SHUFFLE = 7  # so that a stretch's place in its row does not follow from the row


def first_values(values: Ints, spec: PlaneSpec, geometry: Geometry, centre: int) -> Ints:
    """The first value of each channel, which is stored so that predictors start near it."""
    if geometry.picture:
        return np.zeros(0, np.int64)
    if spec.absent is None:
        return values[:, 0] - np.int64(centre)
    first = geometry.arrange(spec.absent).argmin(axis=1)
    return np.asarray(values[np.arange(len(values)), first] - np.int64(centre))


@kernel
def draw(padded: PaddedRows) -> tuple[float, float]:
    """Fill in all that a decoder will see, for an encoder to fit to. Returns its bounds."""
    lowest = highest = repeat(0.0, SPAN)
    for row in range(padded.rows):
        open_row(padded, row)
        start = row_start(padded, row)
        for first in range(0, padded.width, SPAN):
            draw_stretch(padded, row, first, min(first + SPAN, padded.width))
            drawn = load(padded.past, start + first, SPAN)
            lowest, highest = at_most(lowest, drawn), at_least(highest, drawn)
    least = most = 0.0
    for place in range(SPAN):
        least, most = min(least, lane(lowest, place)), max(most, lane(highest, place))
    return least, most


class Fitter:
    """A plane that is drawn and ready to be fitted, for parameters of one centre and reach."""

    def __init__(
        self, rows: Ints, spec: PlaneSpec, geometry: Geometry, params: LinearParams
    ) -> None:
        self.geometry = geometry
        firsts = first_values(rows, spec, geometry, params.centre)
        self.padded: PaddedRows = blank_rows(
            rows, spec, geometry, params.centre, params.reach, firsts
        )
        self._row_spans = span_count(geometry.width)
        lowest, highest = draw(self.padded) if len(params.windows) else (0.0, 0.0)
        self._bounds = int(max(lowest, -_MAX_BOUND)), int(min(highest, _MAX_BOUND))
        self.stretches = find_stretches(self.padded)
        self._flat = flat_spans(self.stretches, geometry.rows * self._row_spans)
        flat_size = int(self.stretches[1::2].sum()) * SPAN
        self.coded_size = max(min(rows.size - flat_size, spec.count), 0)  # about

    def _pages(self, cell_spans: int) -> Ints:
        """A row of fields for each page."""
        first_cells, cells = cell_layout(self.geometry, cell_spans)
        if cell_spans == BY_ACTIVITY:
            first_cells, rows = np.unique(first_cells, return_index=True)
            starts = rows * self._row_spans
        else:
            along = np.arange(0, self._row_spans, cell_spans * PAGE_CELLS)
            starts = (np.arange(self.geometry.rows)[:, None] * self._row_spans + along).reshape(-1)
            first_cells = (first_cells[:, None] + along // cell_spans).reshape(-1)
        ends = np.append(starts[1:], len(self._flat))
        return np.column_stack([starts, ends, first_cells, np.diff(first_cells, append=cells)])

    def _pages_to_score(self, samples: int) -> Ints:
        pages = self._pages(BY_ACTIVITY)
        if self.geometry.picture:
            return pages[-1:]  # the one that has all its neighbours
        # Short stretches, since the best weights drift, and differ between channels.
        length = min(_STRETCH_SPANS, self._row_spans)
        count = max(min(2 * samples // SPAN, len(self._flat)) // length, 1)
        turns = np.arange(count)
        pages = pages[len(pages) - 1 - len(pages) * turns // count]
        places = 2 * (turns * _SHUFFLE % count) + 1
        pages[:, FIRST_SPAN] += (self._row_spans - length) * places // (2 * count)
        pages[:, END_SPAN] = pages[:, FIRST_SPAN] + length
        return pages

    def useful_windows(self, windows: Ints, samples: int, least_bits: float) -> Ints:
        """The first two, and those that save at least `least_bits` for each value."""
        pages = self._pages_to_score(samples)
        spans = int((pages[:, END_SPAN] - pages[:, FIRST_SPAN]).sum())
        predictor = blank_predictor(self.geometry, windows, BY_ACTIVITY)
        sums, gains = blank_sums(self._flat, predictor, 1), np.zeros(tap_count(len(windows)))
        seen = score_taps(
            self.padded, predictor, sums, pages, max(spans * SPAN // samples, 1), gains
        )
        each = gains[FIRST_WINDOW:].reshape(-1, WINDOW).sum(axis=1) / max(seen, 1)
        each[:2] = np.inf
        useful = each > max(least_bits, WINDOW * BITS_PER_TAP / len(self.padded.values))
        return np.compress(useful, windows, axis=0)

    def fit(self, params: LinearParams, thinning: int) -> LinearWeights | None:
        """Weights from one span in `thinning`, if the style has windows."""
        if not len(params.windows):
            return None
        predictor = blank_predictor(self.geometry, params.windows, params.cell_spans)
        pages = self._pages(params.cell_spans)
        sums = blank_sums(self._flat, predictor, int(pages[:, CELLS].max()))
        cells = int(pages[:, CELLS].sum())
        segments, coordinates = blank_segments(sums, cells), blank_coordinates(cells, sums.taps)
        sets = fit_pages(self.padded, predictor, sums, pages, thinning, segments, coordinates)
        stored = segments.lengths[:sets], coordinates.scores[:sets], coordinates.changes[:sets]
        return LinearWeights(self.padded.firsts, *self._bounds, *stored)
