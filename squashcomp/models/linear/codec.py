"""A plane ⇄ bytes under the quick engine, given a style."""

from dataclasses import replace

import numpy as np

from squashcomp.container.fields import FieldReader
from squashcomp.models.canvas import SPAN, Canvas, blank_canvas
from squashcomp.models.frame import Frame, Ints
from squashcomp.models.geometry import MAX_SLOTS, Geometry
from squashcomp.models.linear.loop import code_plane
from squashcomp.models.linear.predictor import Predictor, cell_layout
from squashcomp.models.linear.recipe import Fit, Style, spread_weights
from squashcomp.models.linear.spread import Spread, fresh_spread
from squashcomp.models.linear.tokens import fresh_tokens
from squashcomp.models.linear.weights import weights_from
from squashcomp.models.payload import Payload, open_payload
from squashcomp.rangecoder.compiled import Stream, writing_stream

_NEVER = np.iinfo(np.int64).max
_WORDS_EACH, _RAW_BYTES_EACH = 2, 9  # the most that a value or a stored number can take


def make_predictor(geometry: Geometry, style: Style, fit: Fit | None = None) -> Predictor:
    """Without a fit, one that has only its windows and cells."""
    weights, sets, lowest, highest = np.zeros((1, 1)), np.zeros(1, np.int64), 0, 0
    if fit and fit.lengths is not None and fit.scores is not None and fit.changes is not None:
        weights, lowest, highest = weights_from(fit.scores, fit.changes), fit.lowest, fit.highest
        sets = np.repeat(np.arange(len(weights)), fit.lengths)
    offsets = np.zeros(len(style.windows), np.int64)
    first_cells = cell_layout(geometry, style.cell_spans)[0]
    bounds = float(lowest), float(highest)
    return Predictor(style.windows, offsets, weights, sets, first_cells, style.cell_spans, *bounds)


def _run(stream: Stream, canvas: Canvas, geometry: Geometry, style: Style, fit: Fit) -> Spread:
    spread = fresh_spread(canvas, spread_weights(style.spread), style.column_memory)
    tokens = fresh_tokens(style.fold, style.kept_bits, style.trust, style.memory)
    switches = np.append(np.cumsum(fit.flat), _NEVER)
    code_plane(
        stream,
        canvas,
        make_predictor(geometry, style, fit),
        spread,
        tokens,
        switches,
        np.zeros(SPAN, np.int64),
    )
    return spread


def encode(canvas: Canvas, geometry: Geometry, style: Style, fit: Fit) -> tuple[bytes, Spread]:
    """Code a drawn canvas. Also returns the errors, from which a better style can be fitted."""
    numbers = len(canvas.values) + (MAX_SLOTS + 1) * geometry.rows + len(fit.flat) + 256
    numbers += 0 if fit.changes is None else 2 * fit.changes.size
    payload = Payload(writing_stream(_WORDS_EACH * numbers, _RAW_BYTES_EACH * numbers))
    for parameters in (
        replace(geometry, helpers=geometry.helpers[:, : style.slots].copy()),
        style,
        fit,
    ):
        parameters.write(payload.header, payload.stream)
    payload.end_parameters()
    spread = _run(payload.stream, canvas, geometry, style, fit)
    return payload.getvalue(), spread


def decode(fields: FieldReader, frame: Frame) -> Ints:
    header, stream = open_payload(fields)
    geometry = Geometry.read(header, stream, frame)
    style = Style.read(header, stream, geometry)
    fit = Fit.read(header, stream, geometry, style)
    header.finish()
    rows = np.zeros((geometry.rows, geometry.width), np.int64)
    canvas = blank_canvas(rows, frame, geometry, style.centre, style.reach, fit.firsts)
    _run(stream, canvas, geometry, style, fit)
    return geometry.restore(rows, frame.shape)
