"""The Python side of fitting a plane: its canvas, flat stretches, stencil and weights."""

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
from squashcomp.models.linear.fit import fit_pages, score_taps, workspace
from squashcomp.models.linear.flat import find_stretches, flat_spans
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
_TAP_BITS = 4.0  # to store one more weight


class Subject:
    """A plane that is drawn and ready to be fitted, for styles of one centre and reach."""

    def __init__(self, rows: Ints, frame: Frame, geometry: Geometry, style: Style) -> None:
        self.geometry = geometry
        firsts = first_values(rows, frame, geometry, style.centre)
        self.canvas: Canvas = blank_canvas(rows, frame, geometry, style.centre, style.reach, firsts)
        self._row_spans = span_count(geometry.width)
        if len(style.windows):
            draw(self.canvas)
        self.stretches = find_stretches(self.canvas)
        self._flat = flat_spans(self.stretches, geometry.rows * self._row_spans)

    def _pages(self, cell_spans: int) -> Ints:
        """(first span, end span, first cell, cells) of each page."""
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

    def useful_windows(self, windows: Ints, samples: int, least_bits: float) -> Ints:
        """The first, and those that save at least `least_bits` for each value."""
        pages = self._pages(BY_ACTIVITY)
        if self.geometry.picture:
            pages = pages[-1:]  # the one that has all its neighbours
        else:
            # Short stretches, since the best weights drift, and differ between channels.
            length = min(_STRETCH_SPANS, self._row_spans)
            count = max(min(2 * samples // SPAN, len(self._flat)) // length, 1)
            along = (
                (self._row_spans - length) * (np.arange(count) * 7 % count * 2 + 1) // (2 * count)
            )
            pages = pages[len(pages) - 1 - len(pages) * np.arange(count) // count]
            pages[:, 0] += along
            pages[:, 1] = pages[:, 0] + length
        thinning = max(int((pages[:, 1] - pages[:, 0]).sum()) * SPAN // samples, 1)
        predictor = blank_predictor(self.geometry, windows, BY_ACTIVITY)
        gains = np.zeros(tap_count(len(windows)))
        work = workspace(self._flat, predictor, 1)
        seen = score_taps(self.canvas, predictor, work, pages, thinning, gains)
        each = gains[FIRST_WINDOW:].reshape(-1, WINDOW).sum(axis=1) / max(seen, 1)
        each[:2] = np.inf
        return windows[each > max(least_bits, WINDOW * _TAP_BITS / len(self.canvas.values))]

    def fit(self, style: Style, thinning: int) -> Fit | None:
        """Weights from one span in `thinning`."""
        if not len(style.windows):
            return None
        predictor = blank_predictor(self.geometry, style.windows, style.cell_spans)
        pages = self._pages(style.cell_spans)
        cells = int(pages[:, 3].sum())
        coordinates = blank_coordinates(cells, tap_count(len(style.windows)))
        lengths = np.zeros(cells, np.int64)
        work = workspace(self._flat, predictor, int(pages[:, 3].max()))
        sets = fit_pages(self.canvas, predictor, work, pages, thinning, coordinates, lengths)
        bounds = self.canvas.past.min(), self.canvas.past.max()
        lowest, highest = (int(min(max(bound, -_MAX_BOUND), _MAX_BOUND)) for bound in bounds)
        scores, changes = coordinates.scores[:sets], coordinates.changes[:sets]
        return Fit(self.canvas.firsts, lowest, highest, lengths[:sets], scores, changes)
