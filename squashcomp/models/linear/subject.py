"""A plane as the encoder works on it: its canvas and flat stretches, and fits to them."""

import numpy as np

from squashcomp.models.canvas import (
    SPAN,
    WINDOW,
    Canvas,
    blank_canvas,
    draw,
    first_values,
    span_count,
)
from squashcomp.models.frame import Frame, Ints
from squashcomp.models.geometry import Geometry
from squashcomp.models.linear.fit import BITS_PER_TAP, blank_segments, fit_pages, score_taps
from squashcomp.models.linear.flat import find_stretches, flat_spans
from squashcomp.models.linear.gathering import CELLS, END_SPAN, FIRST_SPAN, blank_sums
from squashcomp.models.linear.predictor import (
    BY_ACTIVITY,
    FIRST_WINDOW,
    PAGE_CELLS,
    blank_predictor,
    cell_layout,
    tap_count,
)
from squashcomp.models.linear.recipe import Fit, Style
from squashcomp.models.linear.weights import blank_coordinates

_MAX_BOUND = float(1 << 61)
_STRETCH_SPANS = 64
_SHUFFLE = 7  # so that a stretch's place in its row does not follow from the row


class Subject:
    """A plane that is drawn and ready to be fitted, for styles of one centre and reach."""

    def __init__(self, rows: Ints, frame: Frame, geometry: Geometry, style: Style) -> None:
        self.geometry = geometry
        firsts = first_values(rows, frame, geometry, style.centre)
        self.canvas: Canvas = blank_canvas(rows, frame, geometry, style.centre, style.reach, firsts)
        self._row_spans = span_count(geometry.width)
        lowest, highest = draw(self.canvas) if len(style.windows) else (0.0, 0.0)
        self._bounds = int(max(lowest, -_MAX_BOUND)), int(min(highest, _MAX_BOUND))
        self.stretches = find_stretches(self.canvas)
        self._flat = flat_spans(self.stretches, geometry.rows * self._row_spans)
        flat_size = int(self.stretches[1::2].sum()) * SPAN
        self.coded_size = max(min(rows.size - flat_size, frame.count), 0)  # about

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
            self.canvas, predictor, sums, pages, max(spans * SPAN // samples, 1), gains
        )
        each = gains[FIRST_WINDOW:].reshape(-1, WINDOW).sum(axis=1) / max(seen, 1)
        each[:2] = np.inf
        useful = each > max(least_bits, WINDOW * BITS_PER_TAP / len(self.canvas.values))
        return np.compress(useful, windows, axis=0)

    def fit(self, style: Style, thinning: int) -> Fit | None:
        """Weights from one span in `thinning`, if the style has windows."""
        if not len(style.windows):
            return None
        predictor = blank_predictor(self.geometry, style.windows, style.cell_spans)
        pages = self._pages(style.cell_spans)
        sums = blank_sums(self._flat, predictor, int(pages[:, CELLS].max()))
        cells = int(pages[:, CELLS].sum())
        segments, coordinates = blank_segments(sums, cells), blank_coordinates(cells, sums.taps)
        sets = fit_pages(self.canvas, predictor, sums, pages, thinning, segments, coordinates)
        stored = segments.lengths[:sets], coordinates.scores[:sets], coordinates.changes[:sets]
        return Fit(self.canvas.firsts, *self._bounds, *stored)
