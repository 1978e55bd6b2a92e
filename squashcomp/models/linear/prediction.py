"""A plane's values ⇄ their folded residuals under a predictor."""

import numpy as np

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.lanes import at_least, at_most, lane, store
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
    wrapping_sub,
)
from squashcomp.models.canvas import (
    QUAD,
    SPAN,
    Canvas,
    draw_stretch,
    is_absent,
    open_row,
    row_start,
    stand_in,
)
from squashcomp.models.frame import Floats, Ints, Mask
from squashcomp.models.linear.flat import last_present
from squashcomp.models.linear.predictor import (
    Predictor,
    far_part,
    first_weight,
    predict_quad,
    span_cell,
    turn_to_row,
    with_recent,
)
from squashcomp.models.residuals.alphabet import fold, is_flipped, negated_if, unfold


@inline
def _predict_span(canvas: Canvas, predictor: Predictor, row: int, span: int, exact: Floats) -> None:
    start, cell = row_start(canvas, row) + span * SPAN, span_cell(predictor, row, span)
    for step in range(0, SPAN, QUAD):
        first = first_weight(predictor, cell, canvas.past, start + step)
        quad = predict_quad(predictor.weights, first, predictor.offsets, canvas.past, start + step)
        store(exact, step, at_most(at_least(quad, predictor.lowest), predictor.highest))


@kernel
def subtract_predictions(
    canvas: Canvas, predictor: Predictor, flat: Mask, kind: int, folded: Ints, exact: Floats
) -> None:
    """For a drawn canvas. `flat` marks spans to pass over, and `exact` is a span of zeros."""
    row_spans = len(flat) // canvas.rows
    for row in range(canvas.rows):
        turn_to_row(predictor, canvas, row)
        for span in range(row_spans):
            if get(flat, row * row_spans + span):
                continue
            if len(predictor.windows) > 0:
                _predict_span(canvas, predictor, row, span, exact)
            index = row * canvas.width + span * SPAN
            for step in range(min(SPAN, canvas.width - span * SPAN)):
                rounded = np.rint(get(exact, step))
                guess = wrapping_add(to_int(rounded), canvas.centre)
                residual = wrapping_sub(get(canvas.values, index + step), guess)
                flipped = is_flipped(kind, get(exact, step) > rounded)
                put(folded, index + step, fold(kind, negated_if(flipped, residual)))


@inline
def _restored(predictor: Predictor, kind: int, exact: float, folded: int) -> tuple[int, float]:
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
def _restore_span(canvas: Canvas, predictor: Predictor, kind: int, row: int, span: int) -> None:
    past, weights, cell = canvas.past, predictor.weights, span_cell(predictor, row, span)
    start, index = row_start(canvas, row) + span * SPAN, row * canvas.width + span * SPAN
    recent = (
        get(past, start - 5),
        get(past, start - 4),
        get(past, start - 3),
        get(past, start - 2),
        get(past, start - 1),
    )
    length = min(SPAN, canvas.width - span * SPAN)
    for quad in range(0, length, QUAD):
        first = first_weight(predictor, cell, past, start + quad)
        far = far_part(weights, first, predictor.offsets, past, start + quad)
        for place in range(QUAD):
            step = quad + place
            if rarely(step >= length):
                return
            if rarely(is_absent(canvas, index + step)):
                number = stand_in(canvas, row, start + step)
            else:
                exact = with_recent(lane(far, place), weights, first, recent)
                value, number = _restored(predictor, kind, exact, get(canvas.values, index + step))
                put(canvas.values, index + step, wrapping_add(value, canvas.centre))
            put(past, start + step, number)
            recent = (recent[1], recent[2], recent[3], recent[4], number)


@inline
def _unfold_values(canvas: Canvas, kind: int, first: int, end: int) -> None:
    for index in range(first, end):
        offset = unfold(kind, get(canvas.values, index))
        put(canvas.values, index, wrapping_add(offset, canvas.centre))


@kernel
def add_predictions(canvas: Canvas, predictor: Predictor, flat: Mask, kind: int) -> None:
    """The inverse, in place of the canvas's values, drawing as it goes."""
    row_spans, predicting = len(flat) // canvas.rows, len(predictor.windows) > 0
    held = canvas.centre
    for row in range(canvas.rows):
        if predicting:
            open_row(canvas, row)
            turn_to_row(predictor, canvas, row)
        for span in range(row_spans):
            column, length = span * SPAN, min(SPAN, canvas.width - span * SPAN)
            first = row * canvas.width + column
            if get(flat, row * row_spans + span):
                for index in range(first, first + length):
                    put(canvas.values, index, held)
                if predicting:
                    draw_stretch(canvas, row, column, column + length)
            elif predicting:
                _restore_span(canvas, predictor, kind, row, span)
            else:
                _unfold_values(canvas, kind, first, first + length)
            held = last_present(canvas, first, first + length, held)
