"""Finding the step and offset of values that lie on an evenly spaced grid."""

import numpy as np

from squashcomp.models.frame import Floats

_MIN_POINTS = 12
_TOLERANCE = 0.12  # of a step
_MIN_SHARE = 0.9
_DIVISIONS = (1, 2, 3, 4, 5)  # in a thin sample, even the smallest gap may be several steps
_MAX_STEPS = 2.0**40


def _refine(gaps: Floats, step: float) -> float | None:
    """Each round trusts gaps a few times longer, and so learns the step more exactly."""
    reach = 8.0
    while True:
        near = gaps[: np.searchsorted(gaps, reach * step)]
        steps = np.rint(near / step)
        fits = np.abs(near / step - steps) < _TOLERANCE
        if np.count_nonzero(fits) < _MIN_SHARE * len(near) or not steps[fits].any():
            return None
        step = float(near[fits].sum() / steps[fits].sum())
        if len(near) >= 0.95 * len(gaps):
            return step
        reach *= 8


def fit_lattice(points: Floats) -> tuple[float, float] | None:
    """(step, offset) for sorted distinct points, with the offset nearest to zero."""
    if len(points) < _MIN_POINTS:
        return None
    gaps = np.sort(np.diff(points))
    smallest = float(gaps[len(gaps) // 50])
    if not 0 < gaps[-1] < _MAX_STEPS * smallest:
        return None
    step = next(filter(None, (_refine(gaps, smallest / parts) for parts in _DIVISIONS)), None)
    if step is None:
        return None
    # Outwards from the middle, so that the count of steps is never in doubt.
    middle = len(points) // 2
    origin, reach = float(points[middle]), _MIN_POINTS
    while reach < 4 * len(points):
        near = points[max(middle - reach, 0) : middle + reach] - origin
        counts = np.rint(near / step)
        fits = np.abs(near / step - counts) < _TOLERANCE
        if np.count_nonzero(fits) < _MIN_SHARE * len(near):
            return None
        counts, near = counts[fits], near[fits]
        centred = counts - counts.sum() / len(counts)
        if not centred.any():
            return None
        step = float((centred * near).sum() / (centred * centred).sum())
        origin += float(near.sum() - step * counts.sum()) / len(counts)
        reach *= 8
    if not 0 < step < np.inf or not np.isfinite(origin):  # the sums overflowed
        return None
    return step, origin - step * round(origin / step, 0)
