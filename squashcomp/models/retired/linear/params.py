"""What the linear model stores about a plane's prediction, and how it is stored."""

from dataclasses import dataclass

import numpy as np

from squashcomp.container.fields import FieldReader
from squashcomp.entropy.range_coder import RangeBuffer
from squashcomp.errors import require
from squashcomp.models.common.gamma_code import code_list
from squashcomp.models.common.geometry import Geometry
from squashcomp.models.common.padded_rows import NEAREST_FOR_QUAD, NEAREST_WINDOW, span_count
from squashcomp.models.common.stencil import reach_of, read_windows
from squashcomp.models.plane import Floats, Ints
from squashcomp.models.retired.linear.predictor import (
    BY_ACTIVITY,
    LATEST,
    PAGE_CELLS,
    cell_layout,
    tap_count,
)
from squashcomp.models.retired.linear.residual_params import ResidualParams

# Frozen: stored files depend on these constants.
MIN_CELL_SPANS, MAX_CELL_SPANS = 8, 1 << 14
# A plane may have a set of weights for every so many values, and the spare ones besides. The
# encoder's channels were twice that long, and its pictures had fewer than 32 pages.
MIN_VALUES_PER_SET, SPARE_SETS = 128, 32 * PAGE_CELLS

_BOUND_BITS = 63
MAX_EXPONENT = 100


@dataclass(frozen=True)
class LinearParams:
    windows: Ints  # none: every value is predicted as `centre`
    centre: int
    coding: ResidualParams
    cell_spans: int = BY_ACTIVITY  # or a power of two

    @property
    def reach(self) -> int:
        return reach_of(self.windows) if len(self.windows) else 0

    @classmethod
    def read(cls, fields: FieldReader, buffer: RangeBuffer, geometry: Geometry) -> "LinearParams":
        centre, coding = (
            fields.sint(),
            ResidualParams.read(fields, buffer, geometry.rows * geometry.width),
        )
        windows = read_windows(fields, buffer, geometry)
        if not len(windows):
            return cls(windows, centre, coding)
        first, *others = windows.tolist()
        known = all(slot > 0 or shift <= NEAREST_FOR_QUAD for slot, shift in others)
        require(first == [0, NEAREST_WINDOW] and known, "a window is out of range")
        cell_spans = 1 << fields.uint(MAX_CELL_SPANS.bit_length(), "a segment") >> 1
        require(cell_spans == BY_ACTIVITY or cell_spans >= MIN_CELL_SPANS, "a segment is too short")
        return cls(windows, centre, coding, cell_spans)


def read_stretches(fields: FieldReader, buffer: RangeBuffer, geometry: Geometry) -> Ints:
    spans = geometry.rows * span_count(geometry.width)
    stretches = np.zeros(fields.uint(spans + 1, "the number of flat stretches"), np.int64)
    if len(stretches):
        code_list(buffer, stretches)
        in_range = 0 <= stretches.min() <= stretches.max() <= spans and stretches.sum() <= spans
        require(in_range, "a flat stretch is out of range")
    return stretches


@dataclass(frozen=True)
class LinearWeights:
    """The predictors that were fitted to one particular plane, under parameters with windows."""

    firsts: Ints  # of each channel
    lowest: int  # of the values, from the centre
    highest: int
    lengths: Ints  # of each set of weights, in cells
    scores: Ints
    changes: Ints

    @classmethod
    def read(
        cls, fields: FieldReader, buffer: RangeBuffer, geometry: Geometry, params: LinearParams
    ) -> "LinearWeights":
        channels = 0 if geometry.picture else geometry.rows
        lowest, highest = fields.sint(_BOUND_BITS), fields.sint(_BOUND_BITS)
        cells, taps = cell_layout(geometry, params.cell_spans)[1], tap_count(len(params.windows))
        size = geometry.rows * geometry.width
        most_sets = min(cells, size, size // MIN_VALUES_PER_SET + SPARE_SETS)
        sets = fields.uint(most_sets - 1, "the number of predictors") + 1
        listed = code_list(buffer, np.zeros(channels + sets - 1, np.int64))
        lengths = np.append(listed[channels:], cells - listed[channels:].sum())
        require(0 <= lengths.min() <= lengths.max() <= cells, "a segment is out of range")
        changes = code_list(buffer, np.zeros((sets, taps + 1), np.int64), taps + 1)
        scores = code_list(buffer, np.zeros((sets, taps), np.int64), taps)
        return cls(listed[:channels], lowest, highest, lengths, scores, changes)


def first_set(taps: int) -> Floats:
    weights = np.zeros(taps)
    weights[LATEST] = 1
    return weights


def weights_from(scores: Ints, changes: Ints) -> Floats:
    """Each weight is the previous set's plus a whole number of steps, each a power of two."""
    exponents = np.cumsum(changes[:, :1] + changes[:, 1:], axis=0)
    in_range = exponents.min() >= -MAX_EXPONENT and exponents.max() <= MAX_EXPONENT
    require(in_range, "a predictor's step is out of range")
    moves = np.ldexp(scores.astype(np.float64), exponents.astype(np.int32))
    moves[0] += first_set(scores.shape[1])
    return np.cumsum(moves, axis=0)
