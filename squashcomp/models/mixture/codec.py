"""A plane ⇄ bytes under the mixture, given parameters."""

from dataclasses import dataclass

import numpy as np

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.entropy.range_coder import RangeBuffer, is_full, writing_buffer
from squashcomp.errors import require
from squashcomp.models.common.geometry import MAX_SLOTS, Geometry
from squashcomp.models.common.padded_rows import WINDOW, PaddedRows, blank_rows
from squashcomp.models.common.payload import Payload, open_payload
from squashcomp.models.common.stencil import reach_of, read_windows, write_windows
from squashcomp.models.mixture.axis import Axis, make_axis
from squashcomp.models.mixture.banks import fresh_bank
from squashcomp.models.mixture.context_sets import CONTEXTS, ContextSet
from squashcomp.models.mixture.contexts import fresh_contexts
from squashcomp.models.mixture.error_features import fresh_error_features
from squashcomp.models.mixture.filters import fresh_filter
from squashcomp.models.mixture.forecast import Forecaster
from squashcomp.models.mixture.loop import code_plane
from squashcomp.models.mixture.mixer import fresh_mixer
from squashcomp.models.mixture.network import fresh_network
from squashcomp.models.mixture.numerics import LANES
from squashcomp.models.mixture.questions import MAX_COUNT
from squashcomp.models.mixture.regression import FIRST_WINDOW, fresh_regression
from squashcomp.models.mixture.settings import RATE_UNIT, Settings, read_settings, write_settings
from squashcomp.models.plane import Ints, Plane, PlaneSpec

# Frozen: stored files depend on these constants.
NAME, USES_LINKS, WRAPS = "mixture", True, False
MAX_WINDOWS = 24  # refitting takes time as the cube of their number

_MAX_STRIPS, _MIN_STRIP_SHIFT = 256, 5

# Free: these are no part of the format.
_WORDS_EACH, _RAW_BYTES_EACH = 3, 9


@dataclass(frozen=True)
class MixtureParams:
    lowest: int
    count: int  # of integers from the lowest to the highest
    origin: int  # from the lowest
    logarithmic: bool  # for counts and categories, whose questions always start from the origin
    windows: Ints
    settings: Settings

    def write(self, out: FieldWriter, buffer: RangeBuffer) -> None:
        out.sint(self.lowest)
        out.uint(self.count - 1)
        out.uint(2 * self.origin + self.logarithmic)
        write_windows(out, buffer, self.windows)
        write_settings(out, self.settings)

    @classmethod
    def read(cls, fields: FieldReader, buffer: RangeBuffer, geometry: Geometry) -> "MixtureParams":
        lowest, count = fields.sint(), fields.uint(MAX_COUNT - 1, "a plane's range") + 1
        origin, logarithmic = divmod(fields.uint(2 * count - 1, "an origin"), 2)
        windows = read_windows(fields, buffer, geometry)
        require(len(windows) <= MAX_WINDOWS, "a predictor's order is out of range")
        return cls(lowest, count, origin, bool(logarithmic), windows, read_settings(fields))


def _axis(params: MixtureParams, spec: PlaneSpec) -> Axis:
    levels = None if params.logarithmic else spec.levels
    if levels is not None:
        require(0 <= params.lowest <= len(levels) - params.count, "a rank is out of range")
        levels = levels[params.lowest :][: params.count]
    return make_axis(params.count, params.origin, params.logarithmic, levels)


def _forecaster(
    padded: PaddedRows, geometry: Geometry, params: MixtureParams, axis: Axis
) -> Forecaster:
    settings, taps = params.settings, FIRST_WINDOW + WINDOW * len(params.windows)
    strip_shift = max((geometry.width // _MAX_STRIPS).bit_length(), _MIN_STRIP_SHIFT)
    strips = (geometry.width >> strip_shift) + 1
    banks = [
        fresh_bank(plan._replace(taps=min(plan.taps, taps)), strips) for plan in settings.banks
    ]
    filter_taps = 1 << settings.long_filter if settings.long_filter else 0
    long_filter = fresh_filter(filter_taps, settings.long_rate * RATE_UNIT)
    return Forecaster(
        fresh_regression(params.windows, banks, long_filter, axis),
        fresh_error_features(padded, geometry.picture, params.logarithmic),
        fresh_network(settings.network_rate * RATE_UNIT),
        np.ones(2 * LANES, np.float32),
        strip_shift,
        geometry.period,
    )


def _run(
    buffer: RangeBuffer, integers: Ints, spec: PlaneSpec, geometry: Geometry, params: MixtureParams
) -> None:
    settings, axis = params.settings, _axis(params, spec)
    reach = max(reach_of(params.windows), geometry.period + LANES)
    firsts = np.zeros(0 if geometry.picture else geometry.rows, np.int64)
    padded = blank_rows(integers, spec, geometry, 0, reach, firsts)
    kind = (
        ContextSet.PICTURE
        if geometry.picture
        else ContextSet.COLUMN
        if spec.contexts
        else ContextSet.SERIES
    )
    chosen = CONTEXTS[kind][: settings.contexts] or CONTEXTS[ContextSet.MEASUREMENTS]
    table_bits = min(settings.table_bits, (spec.count * len(chosen)).bit_length())
    contexts = fresh_contexts(chosen, spec.contexts, spec.count, table_bits)
    mixer = fresh_mixer(len(chosen), table_bits, settings.mixer_rate * RATE_UNIT)
    forecaster = _forecaster(padded, geometry, params, axis)
    code_plane(buffer, padded, axis, forecaster, contexts, mixer, settings.halvings)


def encode(plane: Plane, geometry: Geometry, params: MixtureParams) -> bytes | None:
    """None if the mixture does so badly that its output does not fit."""
    numbers = plane.spec.size + MAX_SLOTS * geometry.rows + 256
    payload = Payload(writing_buffer(_WORDS_EACH * numbers, _RAW_BYTES_EACH * numbers))
    for parameters in geometry, params:
        parameters.write(payload.header, payload.buffer)
    payload.end_parameters()
    integers = geometry.arrange(plane.values) - params.lowest
    _run(payload.buffer, integers, plane.spec, geometry, params)
    return None if is_full(payload.buffer) else payload.getvalue()


def decode(fields: FieldReader, spec: PlaneSpec) -> Ints:
    header, buffer = open_payload(fields)
    geometry = Geometry.read(header, buffer, spec)
    params = MixtureParams.read(header, buffer, geometry)
    header.finish()
    rows = np.zeros((geometry.rows, geometry.width), np.int64)
    _run(buffer, rows, spec, geometry, params)
    rows += params.lowest
    return rows.reshape(spec.shape)


def describe(fields: FieldReader) -> int:
    return fields.uint()
