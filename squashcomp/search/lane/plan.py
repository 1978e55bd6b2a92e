"""Choosing how the lane engine codes a plane."""

from typing import NamedTuple

import numpy as np

from squashcomp.models.common.alphabet import SignFold
from squashcomp.models.common.geometry import Geometry
from squashcomp.models.lane.limits import MAX_NARROW_BOUND
from squashcomp.models.lane.params import MAX_BOUND, QUAD, Arrangement, LaneParams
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
from squashcomp.search.sampling import sample_of, sorted_sample

_SAMPLE = 2048
_CLUSTERED = 128  # the widest interquartile range that tokens resolve without a prediction
_CLOSE_BITS = 0.35  # saved by coding changes, below which a careful search tries both ways
_CLEAR_LOSS = -0.05  # the same, below which a quick search does not predict
_LEAST_GAIN = 0.005  # bits that taps must save, to be tried against no prediction
_NEAR_LOWEST = 2  # a mode so near the least value leaves only one side to code
_NARROW_PICTURE = 48  # columns, which would leave most lanes idle
_ROWS_PER_REACH = 32  # of a narrow picture, for each row that its taps may look back
_COMPARED_ROWS, _UNLIKE_BITS = 8, 1.0
_SERIES_QUADS = 2  # further candidates, where there is no other row to look at
_FEW_CHANNELS = 3  # for which classes of activity are tried
_NARROW_RANGE = 1 << 16  # times the noise, for which float32 has digits to spare
_ANCHOR_BITS, _MOST_ANCHOR_SHIFT = 3, 56  # an anchor keeps so many bits below the noise
_COUNTS_FOR_MANTISSA = (1 << 14, 1 << 18)  # from which tokens keep a second bit, and a third
# Bits lost where a lane begins: in any case; for each bit that smoothness saves on a value; and for
# each value whose far taps are missing.
_START_BITS, _SMOOTH_START_BITS, _FAR_START_BITS = 12, 150, 1.0
# From so many values and bits of noise, a mirrored fold has little left to save over a signed one.
_SIGNED_COUNT, _SIGNED_NOISE = 1 << 18, 2.5
_BEND_OF_A_WALK = 0.3  # bits, by which even a random walk's second differences exceed its first


class _Impression(NamedTuple):
    """The mean bits in the sizes of a sample's values, of their changes, and of those's changes."""

    level: float
    change: float
    bend: float

    @property
    def noise(self) -> float:
        return min(self.change, self.bend)


def _impression(plane: Plane, centre: int) -> _Impression:
    sample = sample_of(plane, _SAMPLE).astype(np.float64)
    changes = sample[1:] - sample[:-1]
    parts = np.array([sample[2:] - centre, changes[1:], changes[1:] - changes[:-1]], np.float32)
    return _Impression(*(np.log2(1 + np.abs(parts)).sum(axis=1) / parts.shape[1]).tolist())


def _shortest(*codings: Coding) -> Coding:
    return min(codings, key=lambda coding: coding.bits)


def _is_flattened(geometry: Geometry) -> bool:
    return geometry.picture and geometry.width < _NARROW_PICTURE


def _has_unlike_rows(plane: Plane, geometry: Geometry) -> bool:
    """Whether a row's own past says much more than the row above, which then gives no start."""
    rows, step = geometry.arrange(plane.stored), -(-geometry.rows // _COMPARED_ROWS)
    own, above = rows[1::step].astype(np.float32), rows[:-1:step]
    along, across = np.log2(1 + np.abs([own[:, 1:] - own[:, :-1], (own - above)[:, 1:]]))
    return bool(across.sum() > along.sum() + _UNLIKE_BITS * along.size)


class _Search:
    def __init__(self, plane: Plane, geometry: Geometry, budget: LaneBudget) -> None:
        self.plane, self.geometry, self.budget = plane, geometry, budget
        self.lowest, self.highest = map(int, plane.bounds)
        self.lags = NOTHING if geometry.picture else geometry.reference_rows.reshape(-1)

    def _layout(self, lags: Ints, reach: int, bits: float, start_bits: float) -> LaneParams:
        spec, flat, budget = self.plane.spec, _is_flattened(self.geometry), self.budget
        rows, picture = 1 if flat else self.geometry.rows, self.geometry.picture and not flat
        linked = len(lags) // rows, self.geometry.given
        outline = Outline(rows, spec.size // rows, picture, *linked, reach, bits, start_bits)
        return choose_layout(outline, budget.time_share)

    def _best_scale(self, residuals: Residuals) -> Coding:
        budget = self.budget
        scales = likely_scales(self.plane, self.geometry, residuals.params, budget)
        scales = scales if budget.careful else scales[:1]
        if budget.scale_samples:
            scales = [fitted_scale(residuals, scale, budget.scale_samples) for scale in scales]
        return _shortest(*(code(residuals, scale) for scale in scales))

    def _candidate_taps(self) -> Ints:
        geometry, quads = self.geometry, self.budget.candidates
        if not geometry.picture:
            slots = geometry.given or geometry.reference_rows.shape[1]
            return stencils.channel_taps(slots, geometry.period)[
                : QUAD * (quads + (slots or _SERIES_QUADS))
            ]
        taps = stencils.picture_taps(geometry.shape)[: QUAD * quads]
        if not _is_flattened(geometry):
            return taps
        longest = max(geometry.rows // _ROWS_PER_REACH, 2) * geometry.width
        return stencils.within_reach(stencils.flattened(taps, geometry.width), QUAD, longest, -1)

    def _drawn(self, centre: int, impression: _Impression) -> tuple[TiledPlane, LaneParams, Ints]:
        budget, taps = self.budget, self._candidate_taps()
        reach = -int(taps[:, 1].min())
        smoothness = max(impression.change - impression.bend + _BEND_OF_A_WALK, 0)
        start_bits = _START_BITS + _SMOOTH_START_BITS * smoothness + _FAR_START_BITS * reach
        longer = (
            self.plane.spec.count >= least for least in _COUNTS_FOR_MANTISSA[: 1 + budget.trials]
        )
        params = self._layout(self.lags, reach, impression.noise + 1, start_bits)._replace(
            centre=centre,
            below=min(centre - self.lowest, MAX_BOUND),
            above=min(self.highest - centre, MAX_BOUND),
            anchor_shift=min(max(int(impression.noise) - _ANCHOR_BITS, 0), _MOST_ANCHOR_SHIFT),
            mantissa=1 + sum(longer),
            context_shift=budget.context_shift,
            coarseness=budget.coarseness,
        )
        if params.arrangement == Arrangement.PICTURE and _has_unlike_rows(
            self.plane, self.geometry
        ):
            params = params._replace(arrangement=int(Arrangement.CHANNELS))
        narrow = min(MAX_NARROW_BOUND, _NARROW_RANGE * 2**impression.noise)
        wide = max(params.below, params.above) > narrow or self.geometry.given > 0
        taps = stencils.within_reach(taps, QUAD, reach, params.steps // 2)
        return TiledPlane(self.plane, params, taps, self.lags, wide), params, taps

    def predicted(self, centre: int, impression: _Impression, rival: Coding | None) -> Coding:
        """Or the rival, if that is shorter."""
        geometry, budget = self.geometry, self.budget
        tiled, params, taps = self._drawn(centre, impression)
        taps, params, gain = predictors.useful_taps(tiled, params, taps, geometry.picture, budget)
        if rival and gain < _LEAST_GAIN:
            return rival
        is_signed = budget.trials and tiled.count >= _SIGNED_COUNT
        if is_signed := is_signed and impression.noise >= _SIGNED_NOISE:
            params = params._replace(fold=int(SignFold.SIGNED))
        if geometry.picture:
            pages = predictors.picture_pages(geometry.shape) if params.rows > 1 else [0]
            fit = predictors.fit_pages(tiled, params, taps, pages, budget)
        else:
            fit = predictors.fit_along_rows(tiled, params, taps, budget)
        best = self._best_scale(subtract(tiled, taps, *fit, rough=is_signed))
        if budget.trials and not geometry.picture and geometry.rows <= _FEW_CHANNELS:
            other = predictors.fit_pages(tiled, params, taps, range(geometry.rows), budget)
            classed = code(subtract(tiled, taps, *other, rough=is_signed), best.scale)
            best, fit = (classed, other) if classed.bits < best.bits else (best, fit)
        if budget.trials and not is_signed:
            signed = fit[0]._replace(fold=int(SignFold.SIGNED))
            best = _shortest(
                best, code(subtract(tiled, taps, signed, fit[1], rough=True), best.scale)
            )
        return _shortest(best, rival) if rival else best

    def direct(self) -> Coding:
        """For values that cluster at one place, whatever came before: counts, delays, ranks."""
        ranked = sorted_sample(self.plane)
        edges = np.flatnonzero(np.concatenate([[True], ranked[1:] != ranked[:-1], [True]]))
        shares = (edges[1:] - edges[:-1]) / len(ranked)
        mode, bits = int(ranked[edges[shares.argmax()]]), -float((shares * np.log2(shares)).sum())
        one_sided = mode - self.lowest <= _NEAR_LOWEST
        lags = self.lags if self.budget.scale_samples else NOTHING
        params = self._layout(lags, 0, bits, _START_BITS / 2)._replace(
            fold=int(SignFold.UNSIGNED if one_sided else SignFold.SIGNED),
            centre=self.lowest if one_sided else mode,
            mantissa=1,
            context_shift=self.budget.context_shift,
        )
        wide = self.highest - self.lowest > MAX_NARROW_BOUND
        tiled = TiledPlane(self.plane, params, stencils.NO_TAPS, lags, wide)
        lists = NO_LISTS._replace(lags=lags)
        return self._best_scale(subtract(tiled, stencils.NO_TAPS, params, lists, rough=True))


def plan(plane: Plane, geometry: Geometry, budget: LaneBudget) -> Coding:
    """The shortest coding that the budget finds. The plane has at least three present values."""
    ranked, search = sorted_sample(plane), _Search(plane, geometry, budget)
    lower, centre, upper = (int(ranked[quarter * len(ranked) // 4]) for quarter in (1, 2, 3))
    impression = _impression(plane, centre)
    clustered, gain = upper - lower < _CLUSTERED, impression.level - impression.change
    if clustered and gain < _CLEAR_LOSS and not (budget.careful or geometry.given):
        return search.direct()
    tries_both = budget.careful and clustered and gain < _CLOSE_BITS
    return search.predicted(centre, impression, search.direct() if tries_both else None)


def taps_in_rows(coding: Coding, geometry: Geometry) -> set[tuple[int, int]]:
    """The predictor's taps as (slot, shift), where a picture's slots count rows back."""
    slots, shifts = coding.residuals.taps.reshape(-1, 2).T
    if _is_flattened(geometry):
        slots = (geometry.width // 2 - shifts) // geometry.width
        shifts = shifts + slots * geometry.width
    return set(zip(slots.tolist(), shifts.tolist(), strict=True))
