"""A plane → bytes under the linear model, given its parameters."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.lanes import (
    Lanes,
    as_halves,
    as_unsigned,
    at_least,
    at_most,
    load,
    mask_below,
    permute,
    store,
    truncated,
    unsigned_floats,
    where_below,
)
from squashcomp.compiler.machine import (
    barrier,
    get,
    put,
    set_bits,
    to_int,
    wrapping_add,
    wrapping_sub,
)
from squashcomp.compiler.memory import aligned_copy, aligned_empty
from squashcomp.container.fields import FieldWriter
from squashcomp.entropy.range_coder import writing_buffer
from squashcomp.models.common.alphabet import fold, is_flipped, negated_if
from squashcomp.models.common.gamma_code import code_list
from squashcomp.models.common.geometry import MAX_SLOTS, Geometry
from squashcomp.models.common.padded_rows import (
    QUAD,
    SPAN,
    PaddedRows,
    is_absent,
    row_start,
    span_count,
)
from squashcomp.models.common.payload import Payload
from squashcomp.models.plane import Floats, Ints, Mask
from squashcomp.models.retired.linear.codec import (
    MAX_LEVEL_BITS,
    blank_residuals,
    count_levels,
    make_predictor,
    run_residuals,
)
from squashcomp.models.retired.linear.params import LinearParams, LinearWeights, write_stretches
from squashcomp.models.retired.linear.prediction import flat_spans, last_present, skipped_places
from squashcomp.models.retired.linear.predictor import (
    LinearPredictor,
    first_weight,
    predict_quad,
    span_cell,
    turn_to_row,
)
from squashcomp.models.retired.linear.rans import (
    EVERY_LANE,
    LANES,
    LEAST_STATE,
    MASK_BITS,
    PRECISION,
    TOTAL,
    WORD_BITS,
    RansBuffer,
    split_intervals,
    writing_rans,
)
from squashcomp.models.retired.linear.residual_params import ResidualParams
from squashcomp.models.retired.linear.scale_model import ScaleModel
from squashcomp.models.retired.linear.tracks import Tracks, cut_tracks

_WORDS_EACH, _RAW_BYTES_EACH = 2, 9  # the most that a value or a stored number can take
_NUMBERS_EACH_ROW, _OTHER_NUMBERS = MAX_SLOTS + 2, 256  # that are stored

_MIN_SPANS = 8  # shorter stretches are cheaper to code than to list

_LEVEL_SAMPLE, _LEAST_SAMPLE = 64, 2048  # values for each level, and in all
_ROUND_UP = 0.9  # a mean of logarithms understates, but all zeros should give zero
_JUST_UNDER_ONE = np.float32(1 - 2.0**-20)  # by more than the rounding errors
_CHOSEN_LAST = aligned_copy(np.argsort(MASK_BITS, axis=1, kind="stable").astype(np.uint32))


class Record(NamedTuple):
    """The errors of a run, from which a better scale model can be fitted."""

    tracks: Tracks
    scale_model: ScaleModel


def encode_with(
    padded: PaddedRows,
    geometry: Geometry,
    stretches: Ints,
    params: LinearParams,
    fit: LinearWeights | None,
) -> tuple[bytes, Record]:
    """Code drawn rows. A choice without windows has no fit."""
    numbers = len(padded.values) + _NUMBERS_EACH_ROW * geometry.rows + len(stretches)
    numbers += _OTHER_NUMBERS + (2 * fit.changes.size if fit else 0)
    payload = Payload(writing_buffer(_WORDS_EACH * numbers, _RAW_BYTES_EACH * numbers))
    out = payload.header, payload.buffer
    replace(geometry, reference_rows=geometry.reference_rows[:, : params.slots].copy()).write(*out)
    params.write(*out)
    write_stretches(*out, stretches)
    if fit:
        fit.write(*out)

    flat = flat_spans(stretches, geometry.rows * span_count(geometry.width))
    folded = blank_residuals(geometry, params.coding)
    predictor = make_predictor(geometry, params, fit)
    subtract_predictions(padded, predictor, flat, int(params.coding.fold), folded, np.zeros(SPAN))
    absent = padded.absent.reshape(geometry.rows, -1) if len(padded.absent) else None
    skipped = skipped_places(flat, absent, geometry.width)
    record = encode_residuals(payload, folded, skipped, geometry, params.coding)
    return payload.getvalue(), record


@inline
def _all_equal(padded: PaddedRows, first: int, end: int, value: int) -> bool:
    for index in range(end - 1, first - 1, -1):
        if get(padded.values, index) != value and not is_absent(padded, index):
            return False
    return True


@kernel
def _mark_spans(padded: PaddedRows, flat: Mask) -> None:
    held, span = padded.centre, 0
    for row_end in range(padded.width, len(padded.values) + 1, padded.width):
        for first in range(row_end - padded.width, row_end, SPAN):
            end = min(first + SPAN, row_end)
            put(flat, span, _all_equal(padded, first, end, held))
            held = last_present(padded, first, end, held)
            span += 1


def find_stretches(padded: PaddedRows) -> Ints:
    """The lengths in spans of stretches that are coded and flat in turn, without the last."""
    flat = np.empty(padded.rows * span_count(padded.width), bool)
    _mark_spans(padded, flat)
    if np.count_nonzero(flat) < _MIN_SPANS:
        return np.zeros(0, np.int64)
    edges = np.flatnonzero(np.diff(flat, prepend=False, append=False)).reshape(-1, 2)
    return np.diff(edges[edges[:, 1] - edges[:, 0] >= _MIN_SPANS].reshape(-1), prepend=0)


@inline
def _predict_span(
    padded: PaddedRows, predictor: LinearPredictor, row: int, span: int, exact: Floats
) -> None:
    start, cell = row_start(padded, row) + span * SPAN, span_cell(predictor, row, span)
    for step in range(0, SPAN, QUAD):
        first = first_weight(predictor, cell, padded.past, start + step)
        quad = predict_quad(predictor.weights, first, predictor.offsets, padded.past, start + step)
        store(exact, step, at_most(at_least(quad, predictor.lowest), predictor.highest))


@kernel
def subtract_predictions(
    padded: PaddedRows,
    predictor: LinearPredictor,
    flat: Mask,
    kind: int,
    folded: Ints,
    exact: Floats,
) -> None:
    """For drawn rows. `flat` marks spans to pass over, and `exact` is a span of zeros."""
    row_spans = len(flat) // padded.rows
    for row in range(padded.rows):
        turn_to_row(predictor, padded, row)
        for span in range(row_spans):
            if get(flat, row * row_spans + span):
                continue
            if len(predictor.windows) > 0:
                _predict_span(padded, predictor, row, span, exact)
            index = row * padded.width + span * SPAN
            for step in range(min(SPAN, padded.width - span * SPAN)):
                rounded = np.rint(get(exact, step))
                guess = wrapping_add(to_int(rounded), padded.centre)
                residual = wrapping_sub(get(padded.values, index + step), guess)
                flipped = is_flipped(kind, get(exact, step) > rounded)
                put(folded, index + step, fold(kind, negated_if(flipped, residual)))


def _level_bits(folded: Ints, skipped: Mask | None, count: int) -> Ints:
    """The usual bit length of the residuals, in each of so many equal parts."""
    sample = np.s_[:, :: len(folded) // max(count * _LEVEL_SAMPLE, _LEAST_SAMPLE) | 1]
    lengths = np.frexp(folded.view(np.uint64).reshape(count, -1)[sample])[1]
    coded = np.ones_like(lengths) if skipped is None else ~skipped.reshape(count, -1)[sample]
    means = (lengths * coded).sum(axis=1) / np.maximum(coded.sum(axis=1), 1)
    return np.asarray(np.minimum(means + _ROUND_UP, MAX_LEVEL_BITS), np.int64)


def encode_residuals(
    payload: Payload, folded: Ints, skipped: Mask | None, geometry: Geometry, coding: ResidualParams
) -> Record:
    """This ends the payload's parameters. `folded` was `blank_residuals`."""
    level_bits = code_list(
        payload.buffer,
        _level_bits(folded[: geometry.rows * geometry.width], skipped, count_levels(geometry)),
    )
    payload.end_parameters()
    tracks = cut_tracks(geometry, coding.tracks, skipped)
    rans = writing_rans(tracks.rows * tracks.steps)
    end, scale_model = run_residuals(payload.buffer, rans, tracks, coding, level_bits, folded)
    write_rans(payload.header, rans, end, tracks.in_use)
    return Record(tracks, scale_model)


@inline
def _quotients(states: Lanes, frequencies: Lanes) -> Lanes:
    """For quotients under 2**17. Vectors divide only as floats, which may come out one too low."""
    inverses = _JUST_UNDER_ONE / unsigned_floats(frequencies)
    rough = as_unsigned(truncated(unsigned_floats(states) * inverses))
    return where_below(states - rough * frequencies, frequencies, rough, rough + 1)


@kernel
def _code_backwards(
    rans: RansBuffer, end: int, words: NDArray[np.int16], orders: NDArray[np.uint32]
) -> int:
    """Fill `words` from the end, and return where they start. The states are left in `rans`."""
    states, position = load(rans.states, 0, LANES), len(words)
    for step in range(end - LANES, -1, -LANES):
        starts, frequencies = split_intervals(load(rans.intervals, step, LANES))
        quota = states >> (2 * WORD_BITS - PRECISION)
        full = mask_below(quota, frequencies) ^ EVERY_LANE
        order = load(orders, full * LANES, LANES)
        barrier()  # or the permutation is taken apart into scalar loads
        store(words, position - LANES, as_halves(permute(states, order)))
        position -= set_bits(full)
        states = where_below(quota, frequencies, states, states >> WORD_BITS)
        states = states + starts + _quotients(states, frequencies) * (TOTAL - frequencies)
    store(rans.states, 0, states)
    return position


def write_rans(out: FieldWriter, rans: RansBuffer, end: int, lanes: int) -> None:
    """Code what an encoder noted up to the position `end`. Further lanes must have been idle."""
    words = aligned_empty(end + LANES, np.int16)
    first = _code_backwards(rans, end, words, _CHOSEN_LAST)
    for state in rans.states[:lanes].tolist():
        out.uint(state - LEAST_STATE)
    out.raw(words[first:].data)
