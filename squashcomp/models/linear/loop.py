"""The quick engine's loop, for both directions: predict, size up the error, code it."""

import numpy as np

from squashcomp.compiler.jit import helper, kernel
from squashcomp.compiler.machine import clamp, get, put, wrapping_add, wrapping_sub
from squashcomp.models.canvas import (
    SPAN,
    Canvas,
    draw_stretch,
    is_absent,
    locate_windows,
    open_row,
    row_start,
    stand_in,
)
from squashcomp.models.frame import Ints, Mask
from squashcomp.models.linear.predictor import Predictor, activity_cell, predict, span_cell
from squashcomp.models.linear.spread import FLOOR, Spread, begin_row, end_span, follow, look_ahead
from squashcomp.models.linear.tokens import Tokens, code_residual, context_of
from squashcomp.rangecoder.compiled import Stream, decoding, resume, suspend


@kernel
def find_flat_spans(canvas: Canvas, flat: Mask) -> None:
    """Mark the spans in which every value that is present repeats the one before."""
    held, span = canvas.centre, 0
    for row in range(canvas.rows):
        for column in range(0, canvas.width, SPAN):
            first = row * canvas.width + column
            changes = 0
            for index in range(first, first + min(SPAN, canvas.width - column)):
                if not is_absent(canvas, index):
                    changes |= get(canvas.values, index) ^ held
                    held = get(canvas.values, index)
            put(flat, span, changes == 0)
            span += 1


@helper
def _repeat_value(canvas: Canvas, row: int, first: int, end: int, value: int) -> None:
    for index in range(row * canvas.width + first, row * canvas.width + end):
        put(canvas.values, index, value)
    draw_stretch(canvas, row, first, end)


@kernel
def code_plane(
    stream: Stream, canvas: Canvas, predictor: Predictor, spread: Spread, tokens: Tokens, flat: Ints
) -> None:
    """An encoder's canvas is already drawn; a decoder draws as it goes.

    `flat` lists the spans at which flat stretches start and end, and then one beyond the last.
    Without windows nothing is predicted, and errors are measured in size classes.
    """
    coder = resume(stream)
    values, past, errors = canvas.values, canvas.past, spread.errors
    predicting, taps = len(predictor.offsets) > 0, predictor.weights.shape[1]
    recent = fast = medium = np.float32(1)
    held, spans_done, switches = canvas.centre, 0, 0
    for row in range(canvas.rows):
        if decoding(coder):
            open_row(canvas, row)
        locate_windows(canvas, predictor.windows, row, predictor.offsets)
        begin_row(spread, canvas, row)
        start, index = row_start(canvas, row), row * canvas.width
        for first in range(0, canvas.width, SPAN):
            end = min(first + SPAN, canvas.width)
            while spans_done >= get(flat, switches):
                switches += 1
            spans_done += 1
            if switches & 1:
                if decoding(coder):
                    _repeat_value(canvas, row, first, end, held)
                continue
            look_ahead(spread, spread.weights, first)
            cell = span_cell(predictor, row, first // SPAN)
            latest = get(past, start + first - 1)
            for column in range(first, end):
                at = start + column
                scale = recent + get(spread.ahead, column - first)
                if is_absent(canvas, index + column):
                    latest = stand_in(canvas, row, at)
                    put(past, at, latest)
                    put(errors, at, medium)
                    continue
                prediction = 0.0
                if predicting:
                    chosen = get(predictor.set_of_cell, cell + activity_cell(predictor, past, at))
                    prediction = predict(
                        predictor.weights, chosen * taps, predictor.offsets, past, at, latest
                    )
                    prediction = clamp(prediction, predictor.lowest, predictor.highest)
                rounded = np.rint(prediction)
                fraction, guess = prediction - rounded, np.int64(rounded)
                residual = 0
                if not decoding(coder):
                    held = get(values, index + column)
                    residual = wrapping_sub(wrapping_sub(held, canvas.centre), guess)
                coder, residual, size = code_residual(
                    coder, tokens, context_of(scale, fraction), fraction, residual
                )
                latest = float(wrapping_add(guess, residual))
                if decoding(coder):
                    held = wrapping_add(wrapping_add(guess, residual), canvas.centre)
                    put(values, index + column, held)
                    put(past, at, latest)
                error = np.float32(abs(latest - prediction) if predicting else size) + FLOOR
                put(errors, at, error)
                recent, fast, medium = follow(spread.weights, error, fast, medium)
            end_span(spread, canvas, row, first)
    suspend(coder)
