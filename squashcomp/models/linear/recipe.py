"""Everything that the quick engine stores about a plane, and how it is stored."""

import functools
from dataclasses import dataclass

import numpy as np

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.errors import require
from squashcomp.models.canvas import span_count
from squashcomp.models.frame import Floats, Ints, Singles
from squashcomp.models.gamma_code import code_list
from squashcomp.models.geometry import Geometry
from squashcomp.models.linear.predictor import PAGE_CELLS, cell_layout, tap_count
from squashcomp.models.linear.spread import (
    FAST,
    LATEST,
    MAX_COLUMN_MEMORY,
    MEDIUM,
    ROW,
    SLOW,
    TERMS,
    rows_in_use,
)
from squashcomp.models.linear.tokens import MAX_MEMORY, Fold
from squashcomp.models.stencil import reach_of, read_windows, write_windows
from squashcomp.rangecoder.compiled import Stream

MIN_CELL_SPANS = 8
# A plane may have a set of weights for every so many values, and the spare ones besides. The
# encoder's channels are twice that long, and its pictures have fewer than 32 pages.
MIN_VALUES_PER_SET, SPARE_SETS = 128, 32 * PAGE_CELLS

# A weight's code counts quarter-octaves from 1, and 0 is no weight.
_MAX_SPREAD_CODE = 255
_LEAST_CODE = -63
_CODE_SHIFT = 21
_BITS_OF_ONE = 127 << 2
_BOUND_BITS = 63


def spread_codes(weights: Floats) -> tuple[int, ...]:
    bits = weights.astype(np.float32).view(np.int32)
    codes = ((bits + (1 << _CODE_SHIFT - 1)) >> _CODE_SHIFT) - _BITS_OF_ONE
    codes = np.minimum(codes + (codes >= 0), _MAX_SPREAD_CODE)
    return tuple(np.where(codes < _LEAST_CODE, 0, codes).tolist())


@functools.lru_cache(maxsize=8)
def spread_weights(codes: tuple[int, ...]) -> Singles:
    array = np.array(codes, np.int32)
    bits = (array - (array > 0) + _BITS_OF_ONE) << _CODE_SHIFT
    return np.where(array != 0, bits, 0).astype(np.int32).view(np.float32)


def _blend(codes: dict[int, int]) -> tuple[int, ...]:
    return tuple(codes.get(term, 0) for term in range(TERMS))


# Blends that serve well without a fit, and cost nothing to store.
SERIES_SPREAD = _blend({LATEST: -14, FAST: -11, MEDIUM: -4, SLOW: -11, ROW: -17})
PICTURE_SPREAD = _blend(
    {LATEST: -12, FAST: -12, MEDIUM: -14, ROW: -16, 6: -13, 8: -16, 10: -21, 12: -16, 14: -20}
)
COUNT_SPREAD = _blend(
    {LATEST: -18, FAST: -14, MEDIUM: -10, ROW: -18, 6: -12, 8: -18, 10: -22, 12: -14, 25: -9}
)
_PRESETS = (SERIES_SPREAD, PICTURE_SPREAD, COUNT_SPREAD)


@dataclass(frozen=True)
class Style:
    """The choices that carry over from a trial on part of a plane to the whole."""

    windows: Ints  # none: every value is predicted as `centre`
    centre: int
    cell_spans: int = 32
    fold: Fold = Fold.MIRRORED
    kept_bits: int = 2
    trust: int = 7
    memory: int = 11
    column_memory: int = 4
    spread: tuple[int, ...] = SERIES_SPREAD

    @property
    def reach(self) -> int:
        return reach_of(self.windows)

    @property
    def slots(self) -> int:
        """How many of each row's helpers are looked at."""
        return max(int(self.windows[:, 0].max(initial=0)), rows_in_use(self.spread))

    def write(self, out: FieldWriter, stream: Stream) -> None:
        out.sint(self.centre)
        preset = _PRESETS.index(self.spread) if self.spread in _PRESETS else len(_PRESETS)
        nibbles = (
            self.fold | preset << 2,
            self.kept_bits,
            self.trust,
            self.memory,
            self.column_memory,
        )
        packed = sum(nibble << 4 * place for place, nibble in enumerate(nibbles))
        out.raw((packed | self.cell_spans.bit_length() << 20).to_bytes(3, "little"))
        write_windows(out, stream, self.windows)
        if preset == len(_PRESETS):
            code_list(stream, np.array(self.spread))

    @classmethod
    def read(cls, fields: FieldReader, stream: Stream, geometry: Geometry) -> "Style":
        centre = fields.sint()
        packed = int.from_bytes(fields.raw(3), "little")
        first, kept_bits, trust, memory, column_memory, cell_bits = (
            packed >> 4 * place & 15 for place in range(6)
        )
        fold, preset, cell_spans = first & 3, first >> 2, 1 << cell_bits >> 1
        require(fold <= max(Fold), "an unknown style of coding")
        require(trust >= 1 and 1 <= memory <= MAX_MEMORY, "a learning rate is out of range")
        require(column_memory <= MAX_COLUMN_MEMORY, "a learning rate is out of range")
        require(cell_spans == 0 or cell_spans >= MIN_CELL_SPANS, "a segment is too short")
        windows = read_windows(fields, stream, geometry)
        if preset == len(_PRESETS):
            spread = tuple(code_list(stream, np.zeros(TERMS, np.int64)).tolist())
            in_range = min(spread) >= _LEAST_CODE and max(spread) <= _MAX_SPREAD_CODE
            require(in_range, "a weight is out of range")
        else:
            spread = _PRESETS[preset]
        return cls(
            windows, centre, cell_spans, Fold(fold), kept_bits, trust, memory, column_memory, spread
        )


@dataclass(frozen=True)
class Fit:
    """What was fitted to one particular plane."""

    flat: Ints  # lengths in spans of stretches that are coded and flat in turn
    firsts: Ints
    lowest: int = 0  # of the values, from the centre
    highest: int = 0
    lengths: Ints | None = None  # of each set of weights, in cells
    scores: Ints | None = None
    changes: Ints | None = None

    def write(self, out: FieldWriter, stream: Stream) -> None:
        out.uint(len(self.flat))
        if len(self.flat):
            code_list(stream, self.flat)
        if self.lengths is None or self.scores is None or self.changes is None:
            return
        out.sint(self.lowest)
        out.sint(self.highest)
        out.uint(len(self.lengths) - 1)
        code_list(stream, np.concatenate([self.firsts, self.lengths[:-1]]))
        code_list(stream, self.changes, self.changes.shape[1])
        code_list(stream, self.scores, self.scores.shape[1])

    @classmethod
    def read(cls, fields: FieldReader, stream: Stream, geometry: Geometry, style: Style) -> "Fit":
        spans = geometry.rows * span_count(geometry.width)
        flat = np.zeros(fields.uint(spans + 1, "the number of flat stretches"), np.int64)
        if len(flat):
            code_list(stream, flat)
            require(0 <= flat.min() <= flat.max() <= spans, "a flat stretch is out of range")
        channels = 0 if geometry.picture else geometry.rows
        if not len(style.windows):
            return cls(flat, np.zeros(channels, np.int64))
        lowest, highest = fields.sint(_BOUND_BITS), fields.sint(_BOUND_BITS)
        cells, taps = cell_layout(geometry, style.cell_spans)[1], tap_count(len(style.windows))
        size = geometry.rows * geometry.width
        most_sets = min(cells, size, size // MIN_VALUES_PER_SET + SPARE_SETS)
        sets = fields.uint(most_sets - 1, "the number of predictors") + 1
        listed = code_list(stream, np.zeros(channels + sets - 1, np.int64))
        lengths = np.append(listed[channels:], cells - listed[channels:].sum())
        require(0 <= lengths.min() <= lengths.max() <= cells, "a segment is out of range")
        changes = code_list(stream, np.zeros((sets, taps + 1), np.int64), taps + 1)
        scores = code_list(stream, np.zeros((sets, taps), np.int64), taps)
        return cls(flat, listed[:channels], lowest, highest, lengths, scores, changes)
