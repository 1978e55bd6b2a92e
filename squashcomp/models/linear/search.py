"""The encoder's search for a style: real trial encodings of a crop, then the whole plane."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from squashcomp.container.fields import FieldReader
from squashcomp.models.arrangement import choose_geometry, crop, plain_geometry
from squashcomp.models.effort import Effort
from squashcomp.models.frame import Plane
from squashcomp.models.geometry import Geometry
from squashcomp.models.linear import codec
from squashcomp.models.linear.predictor import BY_ACTIVITY
from squashcomp.models.linear.recipe import Fit, Style
from squashcomp.models.linear.styles import likely_styles
from squashcomp.models.linear.subject import Subject
from squashcomp.models.residuals.alphabet import Fold
from squashcomp.models.residuals.codec import Record
from squashcomp.models.residuals.manner import spread_codes
from squashcomp.models.residuals.spread_fit import fit_spread
from squashcomp.models.stencil import MAX_WINDOWS

_MIN_TUNED = 3 << 14  # values; below this, tuning takes longer than all the rest
_CROP_SHARE, _MAX_CROP = 24, 1 << 16
_MAX_SCORED, _MAX_SPREAD_SAMPLES = 1 << 14, 1 << 13
_ACTIVITY_MARGIN = 0.99  # a crop understates what segments in time gain on the whole
_FITTED_MARGIN = 1.04  # and what a fitted spread gains, once its contexts have been learned
_FEW_CHANNELS = 3  # for which cells by activity are tried
_ENOUGH_PIXELS = 1 << 18  # for a picture's weights, before thinning
_LEAST_PIXELS = 1 << 13
_LEAST_SAMPLES = 2048  # of a channel
_MANY_WINDOWS = 8


class _Search(NamedTuple):
    thinning: int  # one span in so many is fitted to
    picture_thinning: int  # the same for a small picture, which has few sets of weights
    cell_spans: int
    least_window_bits: float  # that a window must save on each value
    candidates: int  # windows that are scored
    scoring: int  # on one value in so many,
    least_scored: int  # and at least so many
    least_crop: int
    tuned: bool  # by trials of the segments, the spread and the fold


_QUICK = _Search(16, 11, 256, 0.012, 16, 256, 768, 2048, tuned=False)
_MODEST = _Search(4, 3, 64, 0.008, 10, 32, 768, 2048, tuned=False)
_CAREFUL = _Search(4, 2, 32, 0.005, MAX_WINDOWS, 128, 4096, 8192, tuned=True)
_FULL = _Search(1, 1, 32, 0.003, MAX_WINDOWS, 32, 4096, 8192, tuned=True)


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

    def restyled(self, share: float, margin: float = 1, **changes: Any) -> "Trial":
        """The better of this and a trial with the same weights and changes to its manner."""
        manner = replace(self.style.manner, **changes)
        other = Trial.run(self.subject, replace(self.style, manner=manner), self.fit)
        return other if other.cost(share) < margin * self.cost(share) else self


def _thinning(subject: Subject, search: _Search) -> int:
    size = subject.coded_size
    if not subject.geometry.picture:
        return min(search.thinning, size // subject.geometry.rows // _LEAST_SAMPLES)
    small = min(search.picture_thinning, size // _LEAST_PIXELS)
    return max(size * search.thinning // _ENOUGH_PIXELS, small)


def _fitted(subject: Subject, style: Style, search: _Search) -> Trial:
    thinning = max(_thinning(subject, search), 1)
    return Trial.run(subject, style, subject.fit(style, thinning))


def _pruned(subject: Subject, style: Style, search: _Search) -> Style:
    """With only the windows that help."""
    size = len(subject.canvas.values)
    samples = min(max(size // search.scoring, search.least_scored), _MAX_SCORED)
    likeliest = style.windows[: search.candidates]
    windows = subject.useful_windows(likeliest, samples, search.least_window_bits)
    # More weights need longer cells to pay for themselves, and take longer to solve for.
    spans = search.cell_spans * (2 if len(windows) > _MANY_WINDOWS else 1)
    cell_spans = BY_ACTIVITY if subject.geometry.picture else spans
    return replace(style, windows=windows, cell_spans=cell_spans)


def _tuned(subject: Subject, style: Style, search: _Search, share: float) -> Trial:
    best, geometry = _fitted(subject, style, search), subject.geometry
    if not search.tuned:
        return best
    if len(style.windows) and not geometry.picture and geometry.rows <= _FEW_CHANNELS:
        other = _fitted(subject, replace(style, cell_spans=BY_ACTIVITY), search)
        margin = _ACTIVITY_MARGIN if share < 1 else 1
        best = other if other.cost(share) < margin * best.cost(share) else best
    samples = min(len(subject.canvas.values) // 2 + 1, _MAX_SPREAD_SAMPLES)
    spread = spread_codes(fit_spread(best.record, samples))
    best = best.restyled(share, _FITTED_MARGIN if share < 1 else 1, spread=spread)
    return best.restyled(share, fold=Fold.SIGNED) if style.manner.fold == Fold.MIRRORED else best


def _best_on_crop(plane: Plane, geometry: Geometry, styles: list[Style], search: _Search) -> Trial:
    size = min(max(plane.frame.size // _CROP_SHARE, search.least_crop), _MAX_CROP)
    part, part_geometry = crop(plane, geometry, size)
    rows, share = part_geometry.arrange(part.values), part.frame.size / plane.frame.size
    trials = (
        _tuned(Subject(rows, part.frame, part_geometry, style), style, search, share)
        for style in styles
    )
    return min(trials, key=lambda trial: trial.cost(share))


def encode(plane: Plane, effort: Effort) -> Trial:
    """The shortest encoding that this effort finds. The plane has at least two present values."""
    frame, careful = plane.frame, effort >= Effort.DEFAULT
    search = _search(effort, frame.size)
    geometry = plain_geometry(frame)
    rows = geometry.arrange(plane.values)
    geometry = choose_geometry(rows, geometry, thorough=search.tuned, cycles=careful)
    direct, predicting = likely_styles(plane, geometry, careful)
    drawn = None
    if predicting:
        drawn = Subject(rows, frame, geometry, predicting)
        predicting = _pruned(drawn, predicting, search)

    styles = [style for style in (direct, predicting) if style]
    style = styles[0]
    if search.tuned or len(styles) > 1:
        best = _best_on_crop(plane, geometry, styles, search)
        if len(best.subject.canvas.values) == frame.size:
            return best
        style = best.style
    if drawn is None or not len(style.windows):
        drawn = Subject(rows, frame, geometry, style)
    return _fitted(drawn, style, search)
