"""What the quick engine stores about a plane's prediction, and how it is stored."""

from dataclasses import dataclass

import numpy as np

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.errors import require
from squashcomp.models.canvas import NEAREST_FOR_QUAD, NEAREST_WINDOW, span_count
from squashcomp.models.frame import Ints
from squashcomp.models.gamma_code import code_list
from squashcomp.models.geometry import Geometry
from squashcomp.models.linear.predictor import BY_ACTIVITY, PAGE_CELLS, cell_layout, tap_count
from squashcomp.models.residuals.manner import Manner
from squashcomp.models.residuals.spread import rows_in_use
from squashcomp.models.stencil import reach_of, read_windows, write_windows
from squashcomp.rangecoder.compiled import Stream

MIN_CELL_SPANS, MAX_CELL_SPANS = 8, 1 << 14
# A plane may have a set of weights for every so many values, and the spare ones besides. The
# encoder's channels are twice that long, and its pictures have fewer than 32 pages.
MIN_VALUES_PER_SET, SPARE_SETS = 128, 32 * PAGE_CELLS

_BOUND_BITS = 63


@dataclass(frozen=True)
class Style:
    """The choices that carry over from a trial on part of a plane to the whole."""

    windows: Ints  # none: every value is predicted as `centre`
    centre: int
    manner: Manner
    cell_spans: int = BY_ACTIVITY  # or a power of two

    @property
    def reach(self) -> int:
        return reach_of(self.windows) if len(self.windows) else 0

    @property
    def slots(self) -> int:
        """How many of each row's helpers are looked at."""
        return max(int(self.windows[:, 0].max(initial=0)), rows_in_use(self.manner.spread))

    def write(self, out: FieldWriter, stream: Stream) -> None:
        out.sint(self.centre)
        self.manner.write(out, stream)
        write_windows(out, stream, self.windows)
        if len(self.windows):
            out.uint(self.cell_spans.bit_length())

    @classmethod
    def read(cls, fields: FieldReader, stream: Stream, geometry: Geometry) -> "Style":
        centre, manner = fields.sint(), Manner.read(fields, stream, geometry.rows * geometry.width)
        windows = read_windows(fields, stream, geometry)
        if not len(windows):
            return cls(windows, centre, manner)
        first, *others = windows.tolist()
        known = all(slot > 0 or shift <= NEAREST_FOR_QUAD for slot, shift in others)
        require(first == [0, NEAREST_WINDOW] and known, "a window is out of range")
        cell_spans = 1 << fields.uint(MAX_CELL_SPANS.bit_length(), "a segment") >> 1
        require(cell_spans == BY_ACTIVITY or cell_spans >= MIN_CELL_SPANS, "a segment is too short")
        return cls(windows, centre, manner, cell_spans)


def write_stretches(out: FieldWriter, stream: Stream, stretches: Ints) -> None:
    out.uint(len(stretches))
    if len(stretches):
        code_list(stream, stretches)


def read_stretches(fields: FieldReader, stream: Stream, geometry: Geometry) -> Ints:
    spans = geometry.rows * span_count(geometry.width)
    stretches = np.zeros(fields.uint(spans + 1, "the number of flat stretches"), np.int64)
    if len(stretches):
        code_list(stream, stretches)
        in_range = 0 <= stretches.min() <= stretches.max() <= spans and stretches.sum() <= spans
        require(in_range, "a flat stretch is out of range")
    return stretches


@dataclass(frozen=True)
class Fit:
    """The predictors that were fitted to one particular plane, under a style with windows."""

    firsts: Ints  # of each channel
    lowest: int  # of the values, from the centre
    highest: int
    lengths: Ints  # of each set of weights, in cells
    scores: Ints
    changes: Ints

    def write(self, out: FieldWriter, stream: Stream) -> None:
        out.sint(self.lowest)
        out.sint(self.highest)
        out.uint(len(self.lengths) - 1)
        code_list(stream, np.concatenate([self.firsts, self.lengths[:-1]]))
        code_list(stream, self.changes, self.changes.shape[1])
        code_list(stream, self.scores, self.scores.shape[1])

    @classmethod
    def read(cls, fields: FieldReader, stream: Stream, geometry: Geometry, style: Style) -> "Fit":
        channels = 0 if geometry.picture else geometry.rows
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
        return cls(listed[:channels], lowest, highest, lengths, scores, changes)
