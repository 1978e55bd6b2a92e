"""The styles that a plane's values suggest, before any is tried."""

import numpy as np

from squashcomp.models.frame import Ints, Plane, middle
from squashcomp.models.geometry import Geometry
from squashcomp.models.linear.recipe import Style
from squashcomp.models.residuals.alphabet import NEVER_SHIFT, Fold
from squashcomp.models.residuals.manner import (
    COUNT_SPREAD,
    MOST_WITH_FEW_TRACKS,
    PICTURE_SPREAD,
    SERIES_SPREAD,
    Manner,
)
from squashcomp.models.stencil import NO_WINDOWS, candidate_windows
from squashcomp.rangecoder.interleaved import LANES

GAIN_SAMPLE = 2048

_SAMPLE = 2048
_CLUSTERED = 128  # the widest interquartile range that tokens resolve without a prediction
_CLOSE_BITS = 0.35  # of `prediction_gain`, below which a careful search tries both ways
_CLEAR_LOSS = -0.05  # the same, below which a quick search does not predict
_NEAR_LOWEST = 2  # a mode so near the least value leaves only one side to code
_VALUES_PER_TRACK = 4096  # which pay for the few bytes that a track wastes


def prediction_gain(plane: Plane) -> float:
    """Roughly the bits saved on each value by coding changes. For white noise it is about −0.4."""
    sample = plane.sample(GAIN_SAMPLE).astype(np.float64)
    level = np.log2(1 + np.abs(sample - middle(sample)))
    change = np.log2(1 + np.abs(sample[1:] - sample[:-1]))
    return float(level.mean() - change.mean()) if len(change) else 0.0


def _tracks(plane: Plane) -> int:
    by_size = plane.frame.size * LANES // MOST_WITH_FEW_TRACKS
    return min(max(plane.frame.count // _VALUES_PER_TRACK, by_size, 1), LANES)


def _predicting_style(plane: Plane, geometry: Geometry, centre: int) -> Style:
    """With every window that might help."""
    manner = Manner(_tracks(plane), spread=PICTURE_SPREAD if geometry.picture else SERIES_SPREAD)
    return Style(candidate_windows(geometry), centre, manner)


def _direct_style(plane: Plane, geometry: Geometry, sample: Ints) -> Style:
    """For values that cluster at one place, whatever came before: counts, delays, ranks."""
    distinct, counts = np.unique(sample, return_counts=True)
    mode, lowest = int(distinct[counts.argmax()]), int(plane.bounds[0])
    one_sided = mode - lowest <= _NEAR_LOWEST
    manner = Manner(
        _tracks(plane),
        fold=Fold.UNSIGNED if one_sided else Fold.SIGNED,
        kept_bits=NEVER_SHIFT,
        trust=3,
        column_memory=7,
        spread=SERIES_SPREAD if geometry.rows == 1 else COUNT_SPREAD,
    )
    return Style(NO_WINDOWS, lowest if one_sided else mode, manner)


def likely_styles(
    plane: Plane, geometry: Geometry, careful: bool
) -> tuple[Style | None, Style | None]:
    """One that codes the values directly and one that predicts them, or either alone."""
    sample = np.sort(plane.sample(_SAMPLE))
    lower, centre, upper = sample[np.arange(1, 4) * len(sample) // 4].tolist()
    direct = False
    if upper - lower < _CLUSTERED and (careful or not geometry.given):
        direct = prediction_gain(plane) < (_CLOSE_BITS if careful else _CLEAR_LOSS)
    return (
        _direct_style(plane, geometry, sample) if direct else None,
        _predicting_style(plane, geometry, centre) if careful or not direct else None,
    )
