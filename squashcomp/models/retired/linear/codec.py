"""Bytes → a plane under the linear model."""

import numpy as np

from squashcomp.compiler.memory import aligned_zeros
from squashcomp.container.fields import FieldReader
from squashcomp.entropy.range_coder import RangeBuffer
from squashcomp.errors import require
from squashcomp.models.common.adaptive import fresh_outliers
from squashcomp.models.common.alphabet import make_alphabet
from squashcomp.models.common.gamma_code import code_list
from squashcomp.models.common.geometry import Geometry
from squashcomp.models.common.padded_rows import blank_rows, span_count
from squashcomp.models.common.payload import open_payload
from squashcomp.models.plane import Ints, Mask, PlaneSpec
from squashcomp.models.retired.linear.params import (
    LinearParams,
    LinearWeights,
    read_stretches,
    weights_from,
)
from squashcomp.models.retired.linear.prediction import add_predictions, flat_spans, skipped_places
from squashcomp.models.retired.linear.predictor import LinearPredictor, blank_predictor
from squashcomp.models.retired.linear.rans import LANES, read_rans
from squashcomp.models.retired.linear.residual_params import ResidualParams, scale_weights
from squashcomp.models.retired.linear.residuals import fresh_work, read_residuals
from squashcomp.models.retired.linear.scale_model import fresh_scale_model
from squashcomp.models.retired.linear.tables import blank_tables
from squashcomp.models.retired.linear.tracks import cut_tracks, steps_in_row

# Frozen: stored files depend on these constants.
NAME, USES_LINKS, WRAPS = "linear", True, False
_EXACT_FLOATS = 1 << 51  # within this, adding a residual as a float gives the very same number
MAX_LEVEL_BITS = 61


def make_predictor(
    geometry: Geometry, params: LinearParams, fit: LinearWeights | None
) -> LinearPredictor:
    predictor = blank_predictor(geometry, params.windows, params.cell_spans)
    if fit is None:
        return predictor
    return predictor._replace(
        weights=weights_from(fit.scores, fit.changes),
        set_of_cell=np.repeat(np.arange(len(fit.lengths)), fit.lengths),
        lowest=float(fit.lowest),
        highest=float(fit.highest),
        wide=max(-fit.lowest, fit.highest) > _EXACT_FLOATS,
    )


def decode(fields: FieldReader, spec: PlaneSpec) -> Ints:
    header, buffer = open_payload(fields)
    geometry = Geometry.read(header, buffer, spec)
    params = LinearParams.read(header, buffer, geometry)
    stretches = read_stretches(header, buffer, geometry)
    fit = LinearWeights.read(header, buffer, geometry, params) if len(params.windows) else None

    flat = flat_spans(stretches, geometry.rows * span_count(geometry.width))
    absent = None if spec.absent is None else geometry.arrange(spec.absent)
    skipped = skipped_places(flat, absent, geometry.width)
    values = decode_residuals(header, buffer, skipped, geometry, params.coding)
    firsts = fit.firsts if fit else np.zeros(0, np.int64)
    padded = blank_rows(values, spec, geometry, params.centre, params.reach, firsts)
    predictor = make_predictor(geometry, params, fit)
    add_predictions(padded, predictor, flat, int(params.coding.fold))
    return values.reshape(spec.shape)


def blank_residuals(geometry: Geometry, coding: ResidualParams) -> Ints:
    """Flat, with room after the last row for all tracks."""
    spare = LANES * steps_in_row(geometry.width, coding.tracks)
    return aligned_zeros((geometry.rows - 1) * geometry.width + spare, np.int64)


def count_levels(geometry: Geometry) -> int:
    """Each channel has a size of its own. A picture's rows are like the ones before."""
    return 1 if geometry.picture else geometry.rows


def decode_residuals(
    header: FieldReader,
    buffer: RangeBuffer,
    skipped: Mask | None,
    geometry: Geometry,
    coding: ResidualParams,
) -> Ints:
    level_bits = code_list(buffer, np.zeros(count_levels(geometry), np.int64))
    require(0 <= level_bits.min() <= level_bits.max() <= MAX_LEVEL_BITS, "a size is out of range")
    tracks = cut_tracks(geometry, coding.tracks, skipped)
    folded = blank_residuals(geometry, coding)
    rans = read_rans(header, tracks.in_use)
    alphabet = make_alphabet(coding.fold, coding.kept_bits)
    tables = blank_tables(alphabet, coding.trust, coding.memory)
    work = fresh_work(folded, alphabet, tables, fresh_outliers())
    scale_model = fresh_scale_model(tracks, scale_weights(coding.scale_model), coding.column_memory)
    read_residuals(buffer, rans, work, tracks, scale_model, 3 << level_bits >> 2)
    return folded[: geometry.rows * geometry.width]


def describe(fields: FieldReader) -> int:
    return fields.uint()
