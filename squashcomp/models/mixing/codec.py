"""A plane ⇄ bytes under the strong engine, given a recipe."""

from dataclasses import dataclass

import numpy as np

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.errors import require
from squashcomp.models.canvas import WINDOW, Canvas, blank_canvas
from squashcomp.models.frame import Frame, Ints, Plane
from squashcomp.models.geometry import MAX_SLOTS, Geometry
from squashcomp.models.mixing.axis import Axis, make_axis
from squashcomp.models.mixing.banks import fresh_bank
from squashcomp.models.mixing.context_sets import CONTEXTS, Kind
from squashcomp.models.mixing.contexts import fresh_contexts
from squashcomp.models.mixing.filters import fresh_filter
from squashcomp.models.mixing.forecast import Forecaster
from squashcomp.models.mixing.loop import code_plane
from squashcomp.models.mixing.mixer import fresh_mixer
from squashcomp.models.mixing.network import fresh_network
from squashcomp.models.mixing.numerics import LANES
from squashcomp.models.mixing.questions import MAX_COUNT
from squashcomp.models.mixing.regression import FIRST_WINDOW, fresh_regression
from squashcomp.models.mixing.senses import fresh_senses
from squashcomp.models.mixing.settings import RATE_UNIT, Settings, read_settings, write_settings
from squashcomp.models.payload import Payload, open_payload
from squashcomp.models.stencil import reach_of, read_windows, write_windows
from squashcomp.rangecoder.compiled import Stream, is_full, writing_stream

MAX_WINDOWS = 24  # refitting takes time as the cube of their number

_MAX_STRIPS, _MIN_STRIP_SHIFT = 256, 5
_WORDS_EACH, _RAW_BYTES_EACH = 3, 9


@dataclass(frozen=True)
class Recipe:
    lowest: int
    count: int  # of integers from the lowest to the highest
    origin: int  # from the lowest
    logarithmic: bool  # for counts and categories, whose questions always start from the origin
    windows: Ints
    settings: Settings

    def write(self, out: FieldWriter, stream: Stream) -> None:
        out.sint(self.lowest)
        out.uint(self.count - 1)
        out.uint(2 * self.origin + self.logarithmic)
        write_windows(out, stream, self.windows)
        write_settings(out, self.settings)

    @classmethod
    def read(cls, fields: FieldReader, stream: Stream, geometry: Geometry) -> "Recipe":
        lowest, count = fields.sint(), fields.uint(MAX_COUNT - 1, "a plane's range") + 1
        origin, logarithmic = divmod(fields.uint(2 * count - 1, "an origin"), 2)
        windows = read_windows(fields, stream, geometry)
        require(len(windows) <= MAX_WINDOWS, "a predictor's order is out of range")
        return cls(lowest, count, origin, bool(logarithmic), windows, read_settings(fields))


def _axis(recipe: Recipe, frame: Frame) -> Axis:
    levels = None if recipe.logarithmic else frame.levels
    if levels is not None:
        require(0 <= recipe.lowest <= len(levels) - recipe.count, "a rank is out of range")
        levels = levels[recipe.lowest :][: recipe.count]
    return make_axis(recipe.count, recipe.origin, recipe.logarithmic, levels)


def _forecaster(canvas: Canvas, geometry: Geometry, recipe: Recipe, axis: Axis) -> Forecaster:
    settings, taps = recipe.settings, FIRST_WINDOW + WINDOW * len(recipe.windows)
    strip_shift = max((geometry.width // _MAX_STRIPS).bit_length(), _MIN_STRIP_SHIFT)
    strips = (geometry.width >> strip_shift) + 1
    banks = [
        fresh_bank(plan._replace(taps=min(plan.taps, taps)), strips) for plan in settings.banks
    ]
    filter_taps = 1 << settings.long_filter if settings.long_filter else 0
    long_filter = fresh_filter(filter_taps, settings.long_rate * RATE_UNIT)
    return Forecaster(
        fresh_regression(recipe.windows, banks, long_filter, axis),
        fresh_senses(canvas, geometry.picture, recipe.logarithmic),
        fresh_network(settings.network_rate * RATE_UNIT),
        np.ones(2 * LANES, np.float32),
        strip_shift,
        geometry.period,
    )


def _run(stream: Stream, integers: Ints, frame: Frame, geometry: Geometry, recipe: Recipe) -> None:
    settings, axis = recipe.settings, _axis(recipe, frame)
    reach = max(reach_of(recipe.windows), geometry.period + LANES)
    firsts = np.zeros(0 if geometry.picture else geometry.rows, np.int64)
    canvas = blank_canvas(integers, frame, geometry, 0, reach, firsts)
    kind = Kind.PICTURE if geometry.picture else Kind.COLUMN if frame.contexts else Kind.SERIES
    chosen = CONTEXTS[kind][: settings.contexts] or CONTEXTS[Kind.MEASUREMENTS]
    table_bits = min(settings.table_bits, (frame.count * len(chosen)).bit_length())
    contexts = fresh_contexts(chosen, frame.contexts, frame.count, table_bits)
    mixer = fresh_mixer(len(chosen), table_bits, settings.mixer_rate * RATE_UNIT)
    forecaster = _forecaster(canvas, geometry, recipe, axis)
    code_plane(stream, canvas, axis, forecaster, contexts, mixer, settings.halvings)


def encode(plane: Plane, geometry: Geometry, recipe: Recipe) -> bytes | None:
    """None if the mixture does so badly that its output does not fit."""
    numbers = plane.frame.size + MAX_SLOTS * geometry.rows + 256
    payload = Payload(writing_stream(_WORDS_EACH * numbers, _RAW_BYTES_EACH * numbers))
    for parameters in geometry, recipe:
        parameters.write(payload.header, payload.stream)
    payload.end_parameters()
    integers = geometry.arrange(plane.values) - recipe.lowest
    _run(payload.stream, integers, plane.frame, geometry, recipe)
    return None if is_full(payload.stream) else payload.getvalue()


def decode(fields: FieldReader, frame: Frame) -> Ints:
    header, stream = open_payload(fields)
    geometry = Geometry.read(header, stream, frame)
    recipe = Recipe.read(header, stream, geometry)
    header.finish()
    rows = np.zeros((geometry.rows, geometry.width), np.int64)
    _run(stream, rows, frame, geometry, recipe)
    rows += recipe.lowest
    return rows.reshape(frame.shape)
