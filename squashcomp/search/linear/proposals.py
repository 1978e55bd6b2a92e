"""The parameters that a plane's values suggest, before any is tried."""

import numpy as np

from squashcomp.models.common.alphabet import NEVER_SHIFT, SignFold
from squashcomp.models.common.geometry import Geometry
from squashcomp.models.common.stencil import NO_WINDOWS
from squashcomp.models.plane import Ints, Plane
from squashcomp.models.retired.linear.params import LinearParams
from squashcomp.models.retired.linear.rans import LANES
from squashcomp.models.retired.linear.residual_params import (
    COUNT_SCALE,
    MOST_WITH_FEW_TRACKS,
    PICTURE_SCALE,
    SERIES_SCALE,
    ResidualParams,
)
from squashcomp.search.geometry import candidate_windows
from squashcomp.search.sampling import prediction_gain, sample_of

_SAMPLE = 2048
_CLUSTERED = 128  # the widest interquartile range that tokens resolve without a prediction
_CLOSE_BITS = 0.35  # of `prediction_gain`, below which a careful search tries both ways
_CLEAR_LOSS = -0.05  # the same, below which a quick search does not predict
_NEAR_LOWEST = 2  # a mode so near the least value leaves only one side to code
_VALUES_PER_TRACK = 4096  # which pay for the few bytes that a track wastes


def _tracks(plane: Plane) -> int:
    by_size = plane.spec.size * LANES // MOST_WITH_FEW_TRACKS
    return min(max(plane.spec.count // _VALUES_PER_TRACK, by_size, 1), LANES)


def _predicting_params(plane: Plane, geometry: Geometry, centre: int) -> LinearParams:
    """With every window that might help."""
    coding = ResidualParams(
        _tracks(plane), scale_model=PICTURE_SCALE if geometry.picture else SERIES_SCALE
    )
    return LinearParams(candidate_windows(geometry), centre, coding)


def _direct_params(plane: Plane, geometry: Geometry, sample: Ints) -> LinearParams:
    """For values that cluster at one place, whatever came before: counts, delays, ranks."""
    distinct, counts = np.unique(sample, return_counts=True)
    mode, lowest = int(distinct[counts.argmax()]), int(plane.bounds[0])
    one_sided = mode - lowest <= _NEAR_LOWEST
    coding = ResidualParams(
        _tracks(plane),
        fold=SignFold.UNSIGNED if one_sided else SignFold.SIGNED,
        kept_bits=NEVER_SHIFT,
        trust=3,
        column_memory=7,
        scale_model=SERIES_SCALE if geometry.rows == 1 else COUNT_SCALE,
    )
    return LinearParams(NO_WINDOWS, lowest if one_sided else mode, coding)


def propose_params(
    plane: Plane, geometry: Geometry, careful: bool
) -> tuple[LinearParams | None, LinearParams | None]:
    """One that codes the values directly and one that predicts them, or either alone."""
    sample = np.sort(sample_of(plane, _SAMPLE))
    lower, centre, upper = sample[np.arange(1, 4) * len(sample) // 4].tolist()
    direct = False
    if upper - lower < _CLUSTERED and (careful or not geometry.given):
        direct = prediction_gain(plane) < (_CLOSE_BITS if careful else _CLEAR_LOSS)
    return (
        _direct_params(plane, geometry, sample) if direct else None,
        _predicting_params(plane, geometry, centre) if careful or not direct else None,
    )
