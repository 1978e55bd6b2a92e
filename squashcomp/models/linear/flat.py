"""Flat stretches, in which every value repeats the one before. They are listed, and not coded."""

import numpy as np

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.machine import get, put
from squashcomp.models.canvas import SPAN, Canvas, is_absent, span_count
from squashcomp.models.frame import Ints, Mask

_MIN_SPANS = 8  # shorter stretches are cheaper to code than to list


@inline
def last_present(canvas: Canvas, first: int, end: int, otherwise: int) -> int:
    """The last value that is present between two flat indices."""
    for index in range(end - 1, first - 1, -1):
        if not is_absent(canvas, index):
            return int(get(canvas.values, index))
    return otherwise


@inline
def _all_equal(canvas: Canvas, first: int, end: int, value: int) -> bool:
    for index in range(end - 1, first - 1, -1):
        if get(canvas.values, index) != value and not is_absent(canvas, index):
            return False
    return True


@kernel
def _mark_spans(canvas: Canvas, flat: Mask) -> None:
    held, span = canvas.centre, 0
    for row_end in range(canvas.width, len(canvas.values) + 1, canvas.width):
        for first in range(row_end - canvas.width, row_end, SPAN):
            end = min(first + SPAN, row_end)
            put(flat, span, _all_equal(canvas, first, end, held))
            held = last_present(canvas, first, end, held)
            span += 1


def find_stretches(canvas: Canvas) -> Ints:
    """The lengths in spans of stretches that are coded and flat in turn, without the last."""
    flat = np.empty(canvas.rows * span_count(canvas.width), bool)
    _mark_spans(canvas, flat)
    if np.count_nonzero(flat) < _MIN_SPANS:
        return np.zeros(0, np.int64)
    edges = np.flatnonzero(np.diff(flat, prepend=False, append=False)).reshape(-1, 2)
    return np.diff(edges[edges[:, 1] - edges[:, 0] >= _MIN_SPANS].reshape(-1), prepend=0)


def flat_spans(stretches: Ints, spans: int) -> Mask:
    lengths = np.append(stretches, spans - stretches.sum())
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


def skipped_places(flat: Mask, absent: Mask | None, width: int) -> Mask | None:
    """Where no residual is coded, as rows like `absent`. None if there is no such place."""
    if not flat.any():
        return absent
    places = np.repeat(flat, SPAN).reshape(-1, span_count(width) * SPAN)[:, :width]
    return places if absent is None else places | absent
