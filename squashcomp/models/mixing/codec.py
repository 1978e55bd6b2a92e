"""A plane ⇄ bytes under the strong engine, given a recipe."""

from dataclasses import dataclass

import numpy as np

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.errors import require
from squashcomp.models.canvas import NEAREST_WINDOW, WINDOW, blank_canvas
from squashcomp.models.frame import Frame, Ints, Plane
from squashcomp.models.geometry import MAX_SLOTS, Geometry
from squashcomp.models.mixing.axis import Axis
from squashcomp.models.mixing.banks import fresh_bank
from squashcomp.models.mixing.contexts import fresh_contexts
from squashcomp.models.mixing.counters import MAX_TABLE_BITS, MIN_TABLE_BITS
from squashcomp.models.mixing.filters import STRIDE, fresh_filter
from squashcomp.models.mixing.forecast import FIRST_WINDOW, Forecaster, scratch
from squashcomp.models.mixing.loop import code_plane
from squashcomp.models.mixing.mixer import fresh_mixer
from squashcomp.models.mixing.network import fresh_network
from squashcomp.models.mixing.numerics import LANES
from squashcomp.models.mixing.presets import CONTEXTS, Kind, bank_plans, T
from squashcomp.models.mixing.questions import EXACT, MAX_COUNT
from squashcomp.models.payload import Payload, open_payload
from squashcomp.models.stencil import read_windows, write_windows
from squashcomp.rangecoder.compiled import Stream, is_full, writing_stream

_MAX_STRIPS = 256
_MIN_STRIP_SHIFT = 5
_HALVINGS = 2
_WORDS_EACH, _RAW_BYTES_EACH = 3, 9


@dataclass(frozen=True)
class Recipe:
    lowest: int
    count: int  # of integers from the lowest to the highest
    origin: int  # from the lowest
    windows: Ints
    logarithmic: bool = False  # for counts and categories: questions start from the origin
    exact: bool = False  # model even the last bits
    light: bool = False  # one bank, eight contexts and no network
    filter_size: int = 0  # 0, or the long filter has STRIDE × 2**this taps

    def write(self, out: FieldWriter, stream: Stream) -> None:
        out.sint(self.lowest)
        out.uint(self.count - 1)
        out.uint(self.origin)
        out.uint(self.logarithmic | self.exact << 1 | self.light << 2 | self.filter_size << 3)
        write_windows(out, stream, self.windows)

    @classmethod
    def read(cls, fields: FieldReader, stream: Stream, geometry: Geometry) -> "Recipe":
        lowest, count = fields.sint(), fields.uint(MAX_COUNT - 1, "a plane's range") + 1
        origin, flags = fields.uint(count - 1, "an origin"), fields.uint(63, "a mixture's options")
        windows = read_windows(fields, stream, geometry)
        return cls(lowest, count, origin, windows, *(bool(flags & 1 << bit) for bit in range(3)), flags >> 3)


def _axis(recipe: Recipe, frame: Frame) -> tuple[Axis, float, float]:
    """The axis, and bounds on its numbers."""
    levels, below, above = np.zeros(0), float(recipe.origin), float(recipe.count - 1 - recipe.origin)
    if recipe.logarithmic:
        below, above = (4.0 * int(side).bit_length() for side in (below, above))
    elif frame.levels is not None:
        require(0 <= recipe.lowest <= len(frame.levels) - recipe.count, "a rank is out of range")
        levels = frame.levels[recipe.lowest :][: recipe.count]
        levels = levels - levels[recipe.origin]
        below, above = -levels[0], levels[-1]
    return Axis(recipe.count, recipe.origin, recipe.logarithmic, levels), -float(below), float(above)


def _run(stream: Stream, integers: Ints, frame: Frame, geometry: Geometry, recipe: Recipe) -> None:
    kind = Kind.PICTURE if geometry.picture else Kind.COLUMN if frame.contexts else Kind.SERIES
    reach = max(-int(recipe.windows[:, 1].min(initial=NEAREST_WINDOW)), geometry.period + LANES)
    firsts = np.zeros(0 if geometry.picture else geometry.rows, np.int64)
    canvas = blank_canvas(integers, frame, geometry, 0, reach, firsts)
    axis, lowest, highest = _axis(recipe, frame)
    taps = FIRST_WINDOW + WINDOW * len(recipe.windows)
    strip_shift = max((geometry.width // _MAX_STRIPS).bit_length(), T.get('strip',_MIN_STRIP_SHIFT))
    strips = (geometry.width >> strip_shift) + 1
    filtered = recipe.filter_size > 0
    forecaster = Forecaster(
        windows=recipe.windows,
        offsets=np.zeros(len(recipe.windows), np.int64),
        banks=tuple(fresh_bank(plan, strips) for plan in bank_plans(kind, taps, recipe.light)),
        long_filter=fresh_filter(filtered * STRIDE << recipe.filter_size, T.get('f1',0.004)),
        short_filter=fresh_filter(filtered * T.get('f2n',128), T.get('f2',0.002)),
        network=fresh_network(0.0 if recipe.light else T.get('nn',0.002)),
        strip_shift=strip_shift,
        column_memory=7 if recipe.logarithmic else T.get('cm',5),
        near_share=0.5 if geometry.picture else 0.0,
        lowest=lowest,
        highest=highest,
        **scratch(taps, canvas),
    )
    chosen = CONTEXTS[kind][: LANES if recipe.light or T.get('c8') else None]
    contexts = fresh_contexts(chosen, frame.contexts, frame.count)
    table_bits = min(max((frame.count * len(chosen)).bit_length(), MIN_TABLE_BITS), MAX_TABLE_BITS)
    mixer = fresh_mixer(len(chosen), table_bits, T.get('mr',0.03))
    halvings = EXACT if recipe.exact or recipe.logarithmic else T.get('h',_HALVINGS)
    code_plane(stream, canvas, axis, forecaster, contexts, mixer, geometry.period, halvings)


def encode(plane: Plane, geometry: Geometry, recipe: Recipe) -> bytes | None:
    """None if the mixture does so badly that its output does not fit."""
    numbers = plane.frame.size + MAX_SLOTS * geometry.rows + 256
    payload = Payload(writing_stream(_WORDS_EACH * numbers, _RAW_BYTES_EACH * numbers))
    geometry.write(payload.header, payload.stream)
    recipe.write(payload.header, payload.stream)
    payload.end_parameters()
    _run(payload.stream, geometry.arrange(plane.values) - recipe.lowest, plane.frame, geometry, recipe)
    return None if is_full(payload.stream) else payload.getvalue()


def decode(fields: FieldReader, frame: Frame) -> Ints:
    header, stream = open_payload(fields)
    geometry = Geometry.read(header, stream, frame)
    recipe = Recipe.read(header, stream, geometry)
    header.finish()
    rows = np.zeros((geometry.rows, geometry.width), np.int64)
    _run(stream, rows, frame, geometry, recipe)
    rows += recipe.lowest
    return geometry.restore(rows, frame.shape)
