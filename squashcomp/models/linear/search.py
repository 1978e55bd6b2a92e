"""The encoder's search for a style: real trial encodings of a crop, then the whole plane."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from squashcomp.container.fields import FieldReader
from squashcomp.models.arrangement import choose_geometry, crop, plain_geometry
from squashcomp.models.effort import Effort
from squashcomp.models.frame import Ints, Plane, middle
from squashcomp.models.geometry import Geometry
from squashcomp.models.linear import codec
from squashcomp.models.linear.fitting import Subject
from squashcomp.models.linear.predictor import BY_ACTIVITY
from squashcomp.models.linear.recipe import (
    COUNT_SPREAD,
    PICTURE_SPREAD,
    SERIES_SPREAD,
    Fit,
    Style,
    spread_codes,
)
from squashcomp.models.linear.spread import Spread
from squashcomp.models.linear.spread_fit import fit_spread
from squashcomp.models.linear.tokens import NEVER_SHIFT, Fold
from squashcomp.models.stencil import NO_WINDOWS, candidate_windows

MIN_TRIAL = 1 << 12  # values; fewer cannot pay for a search, in bytes or in time

_CROP_SHARE, _MAX_CROP = 24, 1 << 16
_CLOSE_BITS = 0.35  # by the rough estimate, within which predicting and not are both tried
_FIT_THINNING = {Effort.PROBE: 2, Effort.FAST: 16, Effort.DEFAULT: 3, Effort.TABLE: 1}
_ACTIVITY_MARGIN = 0.99  # a crop understates what segments in time gain on the whole
_ENOUGH_SAMPLES = 1 << 18  # for weights chosen by activity, before thinning
_LEAST_SAMPLES = 2048  # of a channel
_LEAST_WINDOW_BITS = 0.003
_LEAST_WINDOW_BITS_FAST = 0.012


@dataclass(frozen=True)
class Trial:
    subject: Subject
    style: Style
    fit: Fit
    payload: bytes
    spread: Spread

    @classmethod
    def run(cls, subject: Subject, style: Style, fit: Fit) -> "Trial":
        return cls(subject, style, fit, *codec.encode(subject.canvas, subject.geometry, style, fit))

    def cost(self, share: float) -> float:
        """For a crop that is this share of its plane, and so bears only that of the parameters."""
        return len(self.payload) - (1 - share) * FieldReader(self.payload).uint()

    def restyled(self, share: float, **changes: Any) -> "Trial":
        """The better of this and a trial with the same weights and other settings."""
        other = Trial.run(self.subject, replace(self.style, **changes), self.fit)
        return other if other.cost(share) < self.cost(share) else self


def _thinning(subject: Subject, style: Style, effort: Effort) -> int:
    size, thinning = len(subject.canvas.values), _FIT_THINNING[effort]
    if subject.geometry.picture:
        return max(size * thinning // _ENOUGH_SAMPLES, min(thinning * 2 // 3, size // (4 * MIN_TRIAL)), 1)
    return max(min(thinning, subject.geometry.width // _LEAST_SAMPLES), 1)


def _fitted(subject: Subject, style: Style, effort: Effort) -> Trial:
    return Trial.run(subject, style, subject.fit(style, _thinning(subject, style, effort)))


def _predicting_style(geometry: Geometry, centre: int, effort: Effort) -> Style:
    windows = candidate_windows(geometry)
    if geometry.picture:
        return Style(windows, centre, BY_ACTIVITY, spread=PICTURE_SPREAD)
    return Style(windows, centre, 32 if effort >= Effort.DEFAULT else 256)


def _direct_style(plane: Plane, geometry: Geometry, sample: Ints) -> Style:
    """For values that cluster at one place, whatever came before: counts, delays, ranks."""
    distinct, counts = np.unique(sample, return_counts=True)
    mode, lowest = int(distinct[counts.argmax()]), int(plane.present.min())
    one_sided = mode - lowest <= 2
    return Style(
        NO_WINDOWS,
        lowest if one_sided else mode,
        fold=Fold.UNSIGNED if one_sided else Fold.SIGNED,
        kept_bits=NEVER_SHIFT,
        trust=3,
        column_memory=7,
        spread=SERIES_SPREAD if geometry.rows == 1 else COUNT_SPREAD,
    )


def prediction_gain(plane: Plane) -> float:
    """Roughly the bits saved on each value by coding changes. For white noise it is about −0.4."""
    sample = plane.sample(2048).astype(np.float64)
    level = np.log2(1 + np.abs(sample - middle(sample)))
    change = np.log2(1 + np.abs(sample[1:] - sample[:-1]))
    return float(level.mean() - change.mean()) if len(change) else 0.0


def _tune(subject: Subject, style: Style, effort: Effort, share: float) -> Trial:
    best = _fitted(subject, style, effort)
    if len(style.windows) and not subject.geometry.picture and subject.geometry.rows <= 3:
        other = _fitted(subject, replace(style, cell_spans=BY_ACTIVITY), effort)
        best = other if other.cost(share) < (_ACTIVITY_MARGIN if share < 1 else 1) * best.cost(share) else best
    samples = min(len(subject.canvas.values) // 2, 1 << 13)
    best = best.restyled(share, spread=spread_codes(fit_spread(subject.canvas, best.spread, samples)))
    return best.restyled(share, fold=Fold.SIGNED) if style.fold == Fold.MIRRORED else best


def encode(plane: Plane, effort: Effort) -> Trial:
    """The shortest encoding that this effort finds. The plane has at least two present values."""
    frame, size = plane.frame, plane.frame.size
    thorough = effort >= Effort.DEFAULT and size >= MIN_TRIAL
    geometry = plain_geometry(frame)
    rows = geometry.arrange(plane.values)
    geometry = choose_geometry(rows, geometry, thorough)
    part, part_geometry = crop(plane, geometry, min(max(size // _CROP_SHARE, 2 * MIN_TRIAL), _MAX_CROP))
    part_rows = part_geometry.arrange(part.values)
    along = Plane(part_rows, replace(part.frame, absent=None)) if frame.absent is None else plane
    sample = np.sort(along.sample(2048))
    centre = int(sample[len(sample) // 2])

    # Without prediction the tokens resolve only small values, unless most are one and the same.
    quartiles = sample[[len(sample) // 4, len(sample) * 3 // 4]].tolist()
    clustered = quartiles[1] - quartiles[0] < 128
    gain = prediction_gain(along) if clustered else np.inf
    helped = geometry.given > 0
    styles, subjects = [], {}
    if gain < (_CLOSE_BITS if thorough else -0.05) and (thorough or not helped):
        styles.append(_direct_style(plane, geometry, sample))
    if not styles or thorough:
        style = _predicting_style(geometry, centre, effort)
        subjects[True] = whole = Subject(rows, frame, geometry, style)
        if effort == Effort.PROBE or size < MIN_TRIAL // 16:
            windows = style.windows[: 4 if geometry.rows + geometry.given > 1 else 2]
        else:
            least = _LEAST_WINDOW_BITS if effort >= Effort.DEFAULT else _LEAST_WINDOW_BITS_FAST
            samples = min(max(size // 64, 4096) if thorough else max(size // 256, 1024), 1 << 14)
            windows = whole.useful_windows(style, samples, least)
        # More weights need longer cells to pay for themselves, and take longer to solve for.
        cell_spans = style.cell_spans * (2 if len(windows) > 8 else 1)
        styles.append(replace(style, windows=windows, cell_spans=cell_spans))

    style = styles[0]
    if thorough:
        share = part.frame.size / size
        trials = [_tune(Subject(part_rows, part.frame, part_geometry, s), s, effort, share) for s in styles]
        best = min(trials, key=lambda trial: trial.cost(share))
        if part is plane:
            return best
        style = best.style
    whole = subjects.get(len(style.windows) > 0) or Subject(rows, frame, geometry, style)
    return _fitted(whole, style, effort)
