"""Choosing how the lane engine codes a plane."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from squashcomp.models.common.alphabet import SignFold
from squashcomp.models.common.geometry import Geometry
from squashcomp.models.lane.limits import MAX_NARROW_BOUND
from squashcomp.models.lane.params import MAX_BOUND, QUAD, LaneParams
from squashcomp.models.plane import Ints, Plane
from squashcomp.search.lane import predictors, stencils
from squashcomp.search.lane.layout import Outline, choose_layout
from squashcomp.search.lane.scales import likely_scales
from squashcomp.search.lane.trial import (
    NO_LISTS,
    NOTHING,
    Coding,
    Residuals,
    TiledPlane,
    code,
    fitted_scale,
    subtract,
)
from squashcomp.search.levels import LaneBudget
from squashcomp.search.sampling import middle, sample_of, sorted_sample

_SAMPLE = 2048
_CLUSTERED = 128  # the widest interquartile range that tokens resolve without a prediction
_CLOSE_BITS = 0.35  # saved by coding changes, below which a careful search tries both ways
_CLEAR_LOSS = -0.05  # the same, below which a quick search does not predict
_NEAR_LOWEST = 2  # a mode so near the least value leaves only one side to code
_NARROW_PICTURE = 48  # columns, which would leave most lanes idle
_FEW_CHANNELS = 3  # for which classes of activity are tried
_NARROW_RANGE = 1 << 16  # times the noise, for which float32 has digits to spare
_ANCHOR_BITS = 3  # kept below the noise
_COUNTS_FOR_MANTISSA = (1 << 14, 1 << 18)  # from which tokens keep a second bit, and a third
# Bits lost where a lane begins: in any case; for each bit that smoothness saves on a value; and for
# each value whose far taps are missing.
_START_BITS, _SMOOTH_START_BITS, _FAR_START_BITS = 12, 150, 0.5


class _Impression(NamedTuple):
    """Bits for each value of a sample, less the sign."""

    level: float
    change: float
    bend: float

    @property
    def noise_bits(self) -> float:
        return min(self.change, self.bend)


def _impression(plane: Plane) -> _Impression:
    sample = sample_of(plane, _SAMPLE).astype(np.float64)
    changes = sample[1:] - sample[:-1]
    parts = np.stack([sample[2:] - middle(sample), changes[1:], changes[1:] - changes[:-1]])
    return _Impression(*(np.log2(1 + np.abs(parts)).sum(axis=1) / parts.shape[1]).tolist())


def _shortest(codings: Iterable[Coding]) -> Coding:
    return min(codings, key=lambda coding: coding.bits)


def _coded(residuals: Residuals, geometry: Geometry, budget: LaneBudget) -> Coding:
    scales = likely_scales(geometry, residuals.params, budget)
    if budget.scale_samples:
        scales = [fitted_scale(residuals, scale, budget.scale_samples) for scale in scales]
    return _shortest(code(residuals, scale) for scale in scales)


def _is_flattened(geometry: Geometry) -> bool:
    return geometry.picture and geometry.width < _NARROW_PICTURE


def _row_lags(geometry: Geometry) -> Ints:
    return NOTHING if geometry.picture else geometry.reference_rows.reshape(-1)


def _layout(
    plane: Plane, geometry: Geometry, reach: int, bits: float, start_bits: float, budget: LaneBudget
) -> LaneParams:
    flat, count = _is_flattened(geometry), plane.spec.count
    rows = 1 if flat else geometry.rows
    reference_rows = len(_row_lags(geometry)) // rows
    outline = Outline(
        rows,
        plane.spec.size // rows,
        geometry.picture and not flat,
        reference_rows,
        geometry.given,
        reach,
        bits,
        start_bits,
    )
    return choose_layout(outline, budget.time_share)._replace(
        mantissa=1 + sum(count >= least for least in _COUNTS_FOR_MANTISSA[: 1 + budget.trials]),
        context_shift=budget.context_shift,
    )


def _candidate_taps(geometry: Geometry, budget: LaneBudget) -> Ints:
    if not geometry.picture:
        slots = geometry.given or geometry.reference_rows.shape[1]
        return stencils.channel_taps(slots, geometry.period)[: QUAD * (budget.candidates + slots)]
    taps = stencils.picture_taps(geometry.shape)[: QUAD * budget.candidates]
    if _is_flattened(geometry):
        longest = max(geometry.rows // 32, 2) * geometry.width
        return stencils.within_reach(stencils.flattened(taps, geometry.width), QUAD, longest, -1)
    return taps


def _predicted(
    plane: Plane, geometry: Geometry, impression: _Impression, budget: LaneBudget
) -> Coding:
    lowest, highest = map(int, plane.bounds)
    centre, taps = (
        int(sorted_sample(plane)[len(sorted_sample(plane)) // 2]),
        _candidate_taps(geometry, budget),
    )
    reach, smoothness = -int(taps[:, 1].min()), max(impression.change - impression.bend + 0.3, 0)
    start_bits = _START_BITS + _SMOOTH_START_BITS * smoothness + _FAR_START_BITS * reach
    params = _layout(
        plane, geometry, reach, impression.noise_bits + 1, start_bits, budget
    )._replace(
        centre=centre,
        below=min(centre - lowest, MAX_BOUND),
        above=min(highest - centre, MAX_BOUND),
        anchor_shift=min(max(int(impression.noise_bits) - _ANCHOR_BITS, 0), 56),
        coarseness=budget.coarseness,
    )
    narrow = min(MAX_NARROW_BOUND, _NARROW_RANGE * 2**impression.noise_bits)
    wide = max(params.below, params.above) > narrow or geometry.given > 0
    taps = stencils.within_reach(taps, QUAD, reach, params.steps // 2)
    tiled = TiledPlane(plane, params, taps, _row_lags(geometry), wide)
    taps, params = predictors.useful_taps(tiled, params, taps, geometry.picture, budget)

    if geometry.picture:
        pages = predictors.picture_pages(geometry.shape) if params.rows > 1 else [0]
        paged = params if budget.classes else predictors.without_classes(params)
        fits = [predictors.fit_pages(tiled, paged, taps, pages, budget)]
    else:
        fits = [predictors.fit_along_rows(tiled, params, taps, budget)]
        if budget.trials and geometry.rows <= _FEW_CHANNELS:
            fits.append(predictors.fit_pages(tiled, params, taps, range(geometry.rows), budget))
    best = _shortest(
        _coded(subtract(tiled, fitted, taps, lists, False), geometry, budget)
        for fitted, lists in fits
    )
    if not budget.trials:
        return best
    signed = best.residuals.params._replace(fold=int(SignFold.SIGNED), mantissa=params.mantissa)
    return _shortest(
        [best, _coded(subtract(tiled, signed, taps, best.residuals.lists, True), geometry, budget)]
    )


def _direct(plane: Plane, geometry: Geometry, budget: LaneBudget) -> Coding:
    """For values that cluster at one place, whatever came before: counts, delays, ranks."""
    lowest, highest = map(int, plane.bounds)
    distinct, counts = np.unique(sorted_sample(plane), return_counts=True)
    mode, shares = int(distinct[counts.argmax()]), counts / len(sorted_sample(plane))
    one_sided = mode - lowest <= _NEAR_LOWEST
    bits = -float((shares * np.log2(shares)).sum())
    params = _layout(plane, geometry, 0, bits, _START_BITS / 2, budget)._replace(
        fold=int(SignFold.UNSIGNED if one_sided else SignFold.SIGNED),
        centre=lowest if one_sided else mode,
        mantissa=1,
    )
    lags = _row_lags(geometry) if budget.scale_samples else NOTHING
    params = params._replace(reference_rows=len(lags) // params.rows)
    tiled = TiledPlane(plane, params, stencils.NO_TAPS, lags, highest - lowest > MAX_NARROW_BOUND)
    residuals = subtract(tiled, params, stencils.NO_TAPS, NO_LISTS._replace(lags=lags), True)
    return _coded(residuals, geometry, budget)


def plan(plane: Plane, geometry: Geometry, budget: LaneBudget) -> Coding:
    """The shortest coding that the budget finds. The plane has at least three present values."""
    impression, ranked = _impression(plane), sorted_sample(plane)
    clustered = int(ranked[3 * len(ranked) // 4]) - int(ranked[len(ranked) // 4]) < _CLUSTERED
    gain = impression.level - impression.change
    if budget.careful:
        codings = [_predicted(plane, geometry, impression, budget)]
        return _shortest(
            codings + [_direct(plane, geometry, budget)]
            if clustered and gain < _CLOSE_BITS
            else codings
        )
    if clustered and gain < _CLEAR_LOSS and not geometry.given:
        return _direct(plane, geometry, budget)
    return _predicted(plane, geometry, impression, budget)


def taps_in_rows(coding: Coding, geometry: Geometry) -> set[tuple[int, int]]:
    """The predictor's taps as (slot, shift), where a picture's slots are its numbers of rows back."""
    slots, shifts = coding.residuals.taps.reshape(-1, 2).T
    if _is_flattened(geometry):
        slots = (geometry.width // 2 - shifts) // geometry.width
        shifts = shifts + slots * geometry.width
    return set(zip(slots.tolist(), shifts.tolist(), strict=True))
