"""A plane ⇄ bytes under the quick engine, given a style."""

from dataclasses import replace

import numpy as np

from squashcomp.container.fields import FieldReader
from squashcomp.models.canvas import SPAN, Canvas, blank_canvas, span_count
from squashcomp.models.frame import Frame, Ints
from squashcomp.models.geometry import MAX_SLOTS, Geometry
from squashcomp.models.linear.flat import flat_spans, skipped_places
from squashcomp.models.linear.prediction import add_predictions, subtract_predictions
from squashcomp.models.linear.predictor import Predictor, blank_predictor
from squashcomp.models.linear.recipe import Fit, Style, read_stretches, write_stretches
from squashcomp.models.linear.weights import weights_from
from squashcomp.models.payload import Payload, open_payload
from squashcomp.models.residuals import codec as residuals
from squashcomp.rangecoder.compiled import writing_stream

_EXACT_FLOATS = 1 << 51  # within this, adding a residual as a float gives the very same number
_WORDS_EACH, _RAW_BYTES_EACH = 2, 9  # the most that a value or a stored number can take
_NUMBERS_EACH_ROW, _OTHER_NUMBERS = MAX_SLOTS + 2, 256  # that are stored


def _predictor(geometry: Geometry, style: Style, fit: Fit | None) -> Predictor:
    predictor = blank_predictor(geometry, style.windows, style.cell_spans)
    if fit is None:
        return predictor
    return predictor._replace(
        weights=weights_from(fit.scores, fit.changes),
        set_of_cell=np.repeat(np.arange(len(fit.lengths)), fit.lengths),
        lowest=float(fit.lowest),
        highest=float(fit.highest),
        wide=max(-fit.lowest, fit.highest) > _EXACT_FLOATS,
    )


def encode(
    canvas: Canvas, geometry: Geometry, stretches: Ints, style: Style, fit: Fit | None
) -> tuple[bytes, residuals.Record]:
    """Code a drawn canvas. A style without windows has no fit."""
    numbers = len(canvas.values) + _NUMBERS_EACH_ROW * geometry.rows + len(stretches)
    numbers += _OTHER_NUMBERS + (2 * fit.changes.size if fit else 0)
    payload = Payload(writing_stream(_WORDS_EACH * numbers, _RAW_BYTES_EACH * numbers))
    out = payload.header, payload.stream
    replace(geometry, helpers=geometry.helpers[:, : style.slots].copy()).write(*out)
    style.write(*out)
    write_stretches(*out, stretches)
    if fit:
        fit.write(*out)

    flat = flat_spans(stretches, geometry.rows * span_count(geometry.width))
    folded = residuals.blank_residuals(geometry, style.manner)
    predictor = _predictor(geometry, style, fit)
    subtract_predictions(canvas, predictor, flat, int(style.manner.fold), folded, np.zeros(SPAN))
    absent = canvas.absent.reshape(geometry.rows, -1) if len(canvas.absent) else None
    skipped = skipped_places(flat, absent, geometry.width)
    record = residuals.encode(payload, folded, skipped, geometry, style.manner)
    return payload.getvalue(), record


def decode(fields: FieldReader, frame: Frame) -> Ints:
    header, stream = open_payload(fields)
    geometry = Geometry.read(header, stream, frame)
    style = Style.read(header, stream, geometry)
    stretches = read_stretches(header, stream, geometry)
    fit = Fit.read(header, stream, geometry, style) if len(style.windows) else None

    flat = flat_spans(stretches, geometry.rows * span_count(geometry.width))
    absent = None if frame.absent is None else geometry.arrange(frame.absent)
    skipped = skipped_places(flat, absent, geometry.width)
    values = residuals.decode(header, stream, skipped, geometry, style.manner)
    firsts = fit.firsts if fit else np.zeros(0, np.int64)
    canvas = blank_canvas(values, frame, geometry, style.centre, style.reach, firsts)
    predictor = _predictor(geometry, style, fit)
    add_predictions(canvas, predictor, flat, int(style.manner.fold))
    return values.reshape(frame.shape)
