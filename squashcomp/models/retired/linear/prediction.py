"""Folded residuals → a plane's values under a predictor.

In a flat stretch every value repeats the one before. Those are listed, and not coded.
"""

import numpy as np

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.lanes import lane
from squashcomp.compiler.machine import (
    barrier,
    clamp,
    either,
    get,
    opaque,
    put,
    rarely,
    to_int,
    wrapping_add,
)
from squashcomp.models.common.alphabet import is_flipped, negated_if, unfold
from squashcomp.models.common.padded_rows import (
    QUAD,
    SPAN,
    PaddedRows,
    draw_stretch,
    is_absent,
    open_row,
    row_start,
    span_count,
    stand_in,
)
from squashcomp.models.plane import Ints, Mask
from squashcomp.models.retired.linear.predictor import (
    LinearPredictor,
    far_part,
    first_weight,
    span_cell,
    turn_to_row,
    with_recent,
)


@inline
def last_present(padded: PaddedRows, first: int, end: int, otherwise: int) -> int:
    """The last value that is present between two flat indices."""
    for index in range(end - 1, first - 1, -1):
        if not is_absent(padded, index):
            return int(get(padded.values, index))
    return otherwise


def flat_spans(stretches: Ints, spans: int) -> Mask:
    lengths = np.append(stretches, spans - stretches.sum())
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


def skipped_places(flat: Mask, absent: Mask | None, width: int) -> Mask | None:
    """Where no residual is coded, as rows like `absent`. None if there is no such place."""
    if not flat.any():
        return absent
    places = np.repeat(flat, SPAN).reshape(-1, span_count(width) * SPAN)[:, :width]
    return places if absent is None else places | absent


@inline
def _restored(
    predictor: LinearPredictor, kind: int, exact: float, folded: int
) -> tuple[int, float]:
    """A value from the centre, as an integer and as a float."""
    if rarely(not predictor.lowest <= exact <= predictor.highest):
        barrier()  # keeps this a branch, for which the next prediction need not wait
        exact = clamp(exact, predictor.lowest, predictor.highest)
    rounded, residual = np.rint(exact), unfold(kind, folded)
    flipped = is_flipped(kind, exact > rounded)
    value = wrapping_add(to_int(rounded), negated_if(flipped, residual))
    if rarely(predictor.wide):
        return value, float(value)
    # The next prediction waits for this, and converting there and back takes twice as long.
    if_down = opaque(rounded + float(negated_if(is_flipped(kind, True), residual)))
    return value, either(exact > rounded, if_down, opaque(rounded + float(residual)))


@inline
def _restore_span(
    padded: PaddedRows, predictor: LinearPredictor, kind: int, row: int, span: int
) -> None:
    past, weights, cell = padded.past, predictor.weights, span_cell(predictor, row, span)
    start, index = row_start(padded, row) + span * SPAN, row * padded.width + span * SPAN
    recent = (
        get(past, start - 5),
        get(past, start - 4),
        get(past, start - 3),
        get(past, start - 2),
        get(past, start - 1),
    )
    length = min(SPAN, padded.width - span * SPAN)
    for quad in range(0, length, QUAD):
        first = first_weight(predictor, cell, past, start + quad)
        far = far_part(weights, first, predictor.offsets, past, start + quad)
        for place in range(QUAD):
            step = quad + place
            if rarely(step >= length):
                return
            if rarely(is_absent(padded, index + step)):
                number = stand_in(padded, row, start + step)
            else:
                exact = with_recent(lane(far, place), weights, first, recent)
                value, number = _restored(predictor, kind, exact, get(padded.values, index + step))
                put(padded.values, index + step, wrapping_add(value, padded.centre))
            put(past, start + step, number)
            recent = (recent[1], recent[2], recent[3], recent[4], number)


@inline
def _unfold_values(padded: PaddedRows, kind: int, first: int, end: int) -> None:
    for index in range(first, end):
        offset = unfold(kind, get(padded.values, index))
        put(padded.values, index, wrapping_add(offset, padded.centre))


@kernel
def add_predictions(padded: PaddedRows, predictor: LinearPredictor, flat: Mask, kind: int) -> None:
    """Replace the folded residuals in the padded rows with values, drawing as it goes."""
    row_spans, predicting = len(flat) // padded.rows, len(predictor.windows) > 0
    held = padded.centre
    for row in range(padded.rows):
        if predicting:
            open_row(padded, row)
            turn_to_row(predictor, padded, row)
        for span in range(row_spans):
            column, length = span * SPAN, min(SPAN, padded.width - span * SPAN)
            first = row * padded.width + column
            if get(flat, row * row_spans + span):
                for index in range(first, first + length):
                    put(padded.values, index, held)
                if predicting:
                    draw_stretch(padded, row, column, column + length)
            elif predicting:
                _restore_span(padded, predictor, kind, row, span)
            else:
                _unfold_values(padded, kind, first, first + length)
            held = last_present(padded, first, first + length, held)
