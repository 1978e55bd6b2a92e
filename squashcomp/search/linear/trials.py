"""The encoder's search for parameters: real trial encodings of a crop, then the whole plane."""

from dataclasses import dataclass, replace
from typing import Any

from squashcomp.container.fields import FieldReader
from squashcomp.models.common.alphabet import SignFold
from squashcomp.models.common.geometry import Geometry
from squashcomp.models.plane import Plane
from squashcomp.models.retired.linear.params import LinearParams, LinearWeights
from squashcomp.models.retired.linear.predictor import BY_ACTIVITY
from squashcomp.models.retired.linear.residual_params import scale_codes
from squashcomp.search.geometry import choose_geometry, crop, plain_geometry
from squashcomp.search.levels import Level, LinearBudget
from squashcomp.search.linear.encoding import Record, encode_with
from squashcomp.search.linear.fitter import Fitter
from squashcomp.search.linear.proposals import propose_params
from squashcomp.search.linear.scale_fit import fit_scale_model

_MIN_TUNED = 3 << 14  # values; below this, tuning takes longer than all the rest
_CROP_SHARE, _MAX_CROP = 24, 1 << 16
_MAX_SCORED, _MAX_SCALE_SAMPLES = 1 << 14, 1 << 13
_ACTIVITY_MARGIN = 0.99  # a crop understates what segments in time gain on the whole
_FITTED_MARGIN = 1.04  # and what a fitted scale model gains, once its contexts have been learned
_FEW_CHANNELS = 3  # for which cells by activity are tried
_ENOUGH_PIXELS = 1 << 18  # for a picture's weights, before thinning
_LEAST_PIXELS = 1 << 13
_LEAST_SAMPLES = 2048  # of a channel
_MANY_WINDOWS = 8


@dataclass(frozen=True)
class Trial:
    fitter: Fitter
    params: LinearParams
    fit: LinearWeights | None
    payload: bytes
    record: Record

    @classmethod
    def run(cls, fitter: Fitter, params: LinearParams, fit: LinearWeights | None) -> "Trial":
        encoded = encode_with(fitter.padded, fitter.geometry, fitter.stretches, params, fit)
        return cls(fitter, params, fit, *encoded)

    def cost(self, share: float) -> float:
        """For a crop that is this share of its plane, and so bears only that of the parameters."""
        return len(self.payload) - (1 - share) * FieldReader(self.payload).uint()

    def recoded(self, share: float, margin: float = 1, **changes: Any) -> "Trial":
        """The better of this and a trial with the same weights and changes to its coding."""
        coding = replace(self.params.coding, **changes)
        other = Trial.run(self.fitter, replace(self.params, coding=coding), self.fit)
        return other if other.cost(share) < margin * self.cost(share) else self


def _thinning(fitter: Fitter, search: LinearBudget) -> int:
    size = fitter.coded_size
    if not fitter.geometry.picture:
        return min(search.thinning, size // fitter.geometry.rows // _LEAST_SAMPLES)
    small = min(search.picture_thinning, size // _LEAST_PIXELS)
    return max(size * search.thinning // _ENOUGH_PIXELS, small)


def _fitted(fitter: Fitter, params: LinearParams, search: LinearBudget) -> Trial:
    thinning = max(_thinning(fitter, search), 1)
    return Trial.run(fitter, params, fitter.fit(params, thinning))


def _pruned(fitter: Fitter, params: LinearParams, search: LinearBudget) -> LinearParams:
    """With only the windows that help."""
    size = len(fitter.padded.values)
    samples = min(max(size // search.scoring, search.least_scored), _MAX_SCORED)
    likeliest = params.windows[: search.candidates]
    windows = fitter.useful_windows(likeliest, samples, search.least_window_bits)
    # More weights need longer cells to pay for themselves, and take longer to solve for.
    spans = search.cell_spans * (2 if len(windows) > _MANY_WINDOWS else 1)
    cell_spans = BY_ACTIVITY if fitter.geometry.picture else spans
    return replace(params, windows=windows, cell_spans=cell_spans)


def _tuned(fitter: Fitter, params: LinearParams, search: LinearBudget, share: float) -> Trial:
    best, geometry = _fitted(fitter, params, search), fitter.geometry
    if not search.tuned:
        return best
    if len(params.windows) and not geometry.picture and geometry.rows <= _FEW_CHANNELS:
        other = _fitted(fitter, replace(params, cell_spans=BY_ACTIVITY), search)
        margin = _ACTIVITY_MARGIN if share < 1 else 1
        best = other if other.cost(share) < margin * best.cost(share) else best
    samples = min(len(fitter.padded.values) // 2 + 1, _MAX_SCALE_SAMPLES)
    scale_model = scale_codes(fit_scale_model(best.record, samples))
    best = best.recoded(share, _FITTED_MARGIN if share < 1 else 1, scale_model=scale_model)
    return (
        best.recoded(share, fold=SignFold.SIGNED)
        if params.coding.fold == SignFold.MIRRORED
        else best
    )


def _best_on_crop(
    plane: Plane, geometry: Geometry, proposals: list[LinearParams], search: LinearBudget
) -> Trial:
    size = min(max(plane.spec.size // _CROP_SHARE, search.least_crop), _MAX_CROP)
    part, part_geometry = crop(plane, geometry, size)
    rows, share = part_geometry.arrange(part.values), part.spec.size / plane.spec.size
    trials = (
        _tuned(Fitter(rows, part.spec, part_geometry, params), params, search, share)
        for params in proposals
    )
    return min(trials, key=lambda trial: trial.cost(share))


def encode(plane: Plane, level: Level) -> Trial:
    """The shortest encoding that this level finds. The plane has at least two present values."""
    spec = plane.spec
    search = level.linear if spec.size >= _MIN_TUNED else level.small_linear
    geometry = plain_geometry(spec)
    rows = geometry.arrange(plane.values)
    geometry = choose_geometry(rows, geometry, thorough=search.tuned, cycles=search.careful)
    direct, predicting = propose_params(plane, geometry, search.careful)
    drawn = None
    if predicting:
        drawn = Fitter(rows, spec, geometry, predicting)
        predicting = _pruned(drawn, predicting, search)

    proposals = [params for params in (direct, predicting) if params]
    params = proposals[0]
    if search.tuned or len(proposals) > 1:
        best = _best_on_crop(plane, geometry, proposals, search)
        if len(best.fitter.padded.values) == spec.size:
            return best
        params = best.params
    if drawn is None or not len(params.windows):
        drawn = Fitter(rows, spec, geometry, params)
    return _fitted(drawn, params, search)
