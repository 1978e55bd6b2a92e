"""The quick engine's loop, for both directions: predict, size up the error, code it."""

import numpy as np

from squashcomp.compiler.jit import helper, kernel
from squashcomp.compiler.machine import get, put, wrapping_add, wrapping_sub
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
from squashcomp.models.linear.predictor import Predictor, guess_value, span_cell
from squashcomp.models.linear.spread import FLOOR, Spread, begin_row, end_span, follow, look_ahead
from squashcomp.models.linear.tokens import Tokens, code_residual, fold, size_of, unfold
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
    stream: Stream,
    canvas: Canvas,
    predictor: Predictor,
    spread: Spread,
    tokens: Tokens,
    flat: Ints,
    folds: Ints,
) -> None:
    """An encoder's canvas is already drawn; a decoder draws as it goes.

    `flat` lists the spans at which flat stretches start and end, and then one beyond the last.
    `folds` has room for a span.
    """
    coder = resume(stream)
    values, past, errors = canvas.values, canvas.past, spread.errors
    newest = older = fast = medium = np.float32(1)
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
            if not decoding(coder):
                # In a loop of their own, an encoder's predictions overlap in the processor.
                for column in range(first, end):
                    latest = get(past, start + column - 1)
                    guess, down = guess_value(predictor, cell, past, start + column, latest)
                    offset = wrapping_sub(get(values, index + column), canvas.centre)
                    put(folds, column - first, fold(tokens, wrapping_sub(offset, guess), down))
            latest = get(past, start + first - 1)
            for column in range(first, end):
                at = start + column
                if is_absent(canvas, index + column):
                    latest = stand_in(canvas, row, at)
                    put(past, at, latest)
                    put(errors, at, medium)
                    continue
                guess, down = 0, False
                if decoding(coder):
                    guess, down = guess_value(predictor, cell, past, at, latest)
                scale = (get(spread.ahead, column - first) + older) + newest
                coder, folded = code_residual(coder, tokens, scale, get(folds, column - first))
                error = size_of(tokens, folded)
                put(errors, at, error + FLOOR)
                newest, older, fast, medium = follow(spread.weights, error, fast, medium)
                if decoding(coder):
                    offset = wrapping_add(guess, unfold(tokens, folded, down))
                    latest, held = float(offset), wrapping_add(offset, canvas.centre)
                    put(values, index + column, held)
                    put(past, at, latest)
            end_span(spread, canvas, row, first)
    suspend(coder)
