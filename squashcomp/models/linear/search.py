"""The encoder's search for a style: real trial encodings of a crop, then the whole plane."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from squashcomp.container.fields import FieldReader
from squashcomp.models.arrangement import choose_geometry, crop, plain_geometry
from squashcomp.models.effort import Effort
from squashcomp.models.frame import Ints, Plane, middle
from squashcomp.models.geometry import Geometry
from squashcomp.models.linear import codec
from squashcomp.models.linear.fitting import Subject
from squashcomp.models.linear.predictor import BY_ACTIVITY
from squashcomp.models.linear.recipe import Fit, Style
from squashcomp.models.residuals.alphabet import NEVER_SHIFT, Fold
from squashcomp.models.residuals.codec import Record
from squashcomp.models.residuals.manner import (
    COUNT_SPREAD,
    PICTURE_SPREAD,
    SERIES_SPREAD,
    Manner,
    spread_codes,
)
from squashcomp.models.residuals.spread_fit import fit_spread
from squashcomp.models.stencil import MAX_WINDOWS, NO_WINDOWS, candidate_windows
from squashcomp.rangecoder.interleaved import LANES

_MIN_TUNED = 3 << 14  # below this, tuning takes longer than all the rest
_CROP_SHARE, _MIN_CROP, _MAX_CROP = 24, 1 << 13, 1 << 16
_CLOSE_BITS = 0.35  # by the rough estimate, within which predicting and not are both tried
_CLUSTERED = 128  # the widest interquartile range that tokens resolve without a prediction
_ACTIVITY_MARGIN = 0.99  # a crop understates what segments in time gain on the whole
_ENOUGH_PIXELS = 1 << 18  # for a picture's weights, before thinning
_LEAST_PIXELS = 1 << 13
_LEAST_SAMPLES = 2048  # of a channel
_MANY_WINDOWS = 8
_VALUES_PER_TRACK = 4096  # which pay for the few bytes that a track wastes


class _Search(NamedTuple):
    thinning: int  # one span in so many is fitted to
    cell_spans: int
    least_window_bits: float  # that a window must save on each value
    candidates: int  # windows that are scored
    scoring: int  # on one value in so many
    tuned: bool  # by trials of the segments, the spread and the fold


_QUICK = _Search(16, 256, 0.012, 16, 256, tuned=False)
_MODEST = _Search(4, 64, 0.008, 10, 32, tuned=False)
_CAREFUL = _Search(3, 32, 0.003, MAX_WINDOWS, 64, tuned=True)
_FULL = _Search(1, 32, 0.003, MAX_WINDOWS, 32, tuned=True)


def _search(effort: Effort, size: int) -> _Search:
    if effort == Effort.DEFAULT:
        return _CAREFUL if size >= _MIN_TUNED else _MODEST
    return _FULL if effort == Effort.MAX else _QUICK


@dataclass(frozen=True)
class Trial:
    subject: Subject
    style: Style
    fit: Fit | None
    payload: bytes
    record: Record

    @classmethod
    def run(cls, subject: Subject, style: Style, fit: Fit | None) -> "Trial":
        encoded = codec.encode(subject.canvas, subject.geometry, subject.stretches, style, fit)
        return cls(subject, style, fit, *encoded)

    def cost(self, share: float) -> float:
        """For a crop that is this share of its plane, and so bears only that of the parameters."""
        return len(self.payload) - (1 - share) * FieldReader(self.payload).uint()

    def restyled(self, share: float, **changes: Any) -> "Trial":
        """The better of this and a trial with the same weights and changes to its manner."""
        manner = replace(self.style.manner, **changes)
        other = Trial.run(self.subject, replace(self.style, manner=manner), self.fit)
        return other if other.cost(share) < self.cost(share) else self


def _fitted(subject: Subject, style: Style, search: _Search) -> Trial:
    size, thinning = len(subject.canvas.values), search.thinning
    if subject.geometry.picture:
        thinning = max(
            size * thinning // _ENOUGH_PIXELS,
            min(2 * thinning // 3 + (not search.tuned), size // _LEAST_PIXELS),
        )
    else:
        thinning = min(thinning, subject.geometry.width // _LEAST_SAMPLES)
    return Trial.run(subject, style, subject.fit(style, max(thinning, 1)))


def _tracks(plane: Plane) -> int:
    return min(max(plane.frame.count // _VALUES_PER_TRACK, 1), LANES)


def _predicting_style(plane: Plane, geometry: Geometry, centre: int) -> Style:
    """With every window that might help."""
    manner = Manner(_tracks(plane), spread=PICTURE_SPREAD if geometry.picture else SERIES_SPREAD)
    return Style(candidate_windows(geometry), centre, manner)


def _pruned(subject: Subject, style: Style, search: _Search) -> Style:
    geometry, size = subject.geometry, len(subject.canvas.values)
    samples = min(max(size // search.scoring, 4096 if search.tuned else 768), 1 << 14)
    likeliest = style.windows[: search.candidates]
    windows = subject.useful_windows(likeliest, samples, search.least_window_bits)
    # More weights need longer cells to pay for themselves, and take longer to solve for.
    cell_spans = search.cell_spans * (2 if len(windows) > _MANY_WINDOWS else 1)
    return replace(
        style, windows=windows, cell_spans=BY_ACTIVITY if geometry.picture else cell_spans
    )


def _direct_style(plane: Plane, geometry: Geometry, sample: Ints) -> Style:
    """For values that cluster at one place, whatever came before: counts, delays, ranks."""
    distinct, counts = np.unique(sample, return_counts=True)
    mode, lowest = int(distinct[counts.argmax()]), int(plane.present.min())
    one_sided = mode - lowest <= 2
    manner = Manner(
        _tracks(plane),
        fold=Fold.UNSIGNED if one_sided else Fold.SIGNED,
        kept_bits=NEVER_SHIFT,
        trust=3,
        column_memory=7,
        spread=SERIES_SPREAD if geometry.rows == 1 else COUNT_SPREAD,
    )
    return Style(NO_WINDOWS, lowest if one_sided else mode, manner)


def prediction_gain(plane: Plane) -> float:
    """Roughly the bits saved on each value by coding changes. For white noise it is about −0.4."""
    sample = plane.sample(2048).astype(np.float64)
    level = np.log2(1 + np.abs(sample - middle(sample)))
    change = np.log2(1 + np.abs(sample[1:] - sample[:-1]))
    return float(level.mean() - change.mean()) if len(change) else 0.0


def _tuned(subject: Subject, style: Style, search: _Search, share: float) -> Trial:
    best, geometry = _fitted(subject, style, search), subject.geometry
    if len(style.windows) and not geometry.picture and geometry.rows <= 3:
        other = _fitted(subject, replace(style, cell_spans=BY_ACTIVITY), search)
        margin = _ACTIVITY_MARGIN if share < 1 else 1
        best = other if other.cost(share) < margin * best.cost(share) else best
    samples = min(len(subject.canvas.values) // 2 + 1, 1 << 13)
    best = best.restyled(share, spread=spread_codes(fit_spread(best.record, samples)))
    return best.restyled(share, fold=Fold.SIGNED) if style.manner.fold == Fold.MIRRORED else best


def _approaches(plane: Plane, sample: Ints, given: int, effort: Effort) -> tuple[bool, bool]:
    """Whether to try coding the values directly, and whether to try predicting them."""
    lower, upper = sample[[len(sample) // 4, len(sample) * 3 // 4]].tolist()
    if upper - lower >= _CLUSTERED:
        return False, True
    gain = prediction_gain(plane)
    if effort >= Effort.DEFAULT:
        return gain < _CLOSE_BITS, True
    direct = gain < -0.05 and not given
    return direct, not direct


def encode(plane: Plane, effort: Effort) -> Trial:
    """The shortest encoding that this effort finds. The plane has at least two present values."""
    frame, search = plane.frame, _search(effort, plane.frame.size)
    thorough = search.tuned
    geometry = plain_geometry(frame)
    rows = geometry.arrange(plane.values)
    geometry = choose_geometry(rows, geometry, thorough, cycles=effort >= Effort.DEFAULT)
    along = Plane.of(rows) if frame.absent is None else plane
    sample = np.sort(along.sample(2048))
    direct, predicting = _approaches(along, sample, geometry.given, effort)

    styles, drawn = [_direct_style(plane, geometry, sample)] if direct else [], None
    if predicting:
        style = _predicting_style(plane, geometry, int(sample[len(sample) // 2]))
        drawn = Subject(rows, frame, geometry, style)
        styles.append(_pruned(drawn, style, search))
    style = styles[0]
    if thorough or len(styles) > 1:
        least = _MIN_CROP if thorough else _MIN_CROP // 4
        part, part_geometry = crop(
            plane, geometry, min(max(frame.size // _CROP_SHARE, least), _MAX_CROP)
        )
        part_rows, share = part_geometry.arrange(part.values), part.frame.size / frame.size
        subjects = [(Subject(part_rows, part.frame, part_geometry, each), each) for each in styles]
        trials = [
            _tuned(*pair, search, share) if thorough else _fitted(*pair, search)
            for pair in subjects
        ]
        best = min(trials, key=lambda trial: trial.cost(share))
        if part is plane:
            return best
        style = best.style
    if drawn is None or not len(style.windows):
        drawn = Subject(rows, frame, geometry, style)
    return _fitted(drawn, style, search)
