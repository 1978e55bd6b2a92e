"""Finding the step and offset of values that lie on an evenly spaced grid."""

import numpy as np

from squashcomp.compiler.jit import inline, kernel
from squashcomp.models.plane import Floats

_MIN_POINTS = 12
_TOLERANCE = 0.12  # of a step
_MIN_SHARE = 0.9
_ENOUGH_GAPS = 0.95  # the share that the last round must reach
_GAPS_PER_STRAY = 50  # one in so many may be smaller than a step
_MOST_DIVISIONS = 5  # in a thin sample, even the smallest gap may be several steps
_MAX_STEPS = 2.0**40
_GROWTH = 8  # of the reach, from one round to the next


@inline
def _step_from_gaps(gaps: Floats, step: float) -> float:
    """Each round trusts longer gaps, and so learns the step more exactly. 0 if they do not fit."""
    reach = float(_GROWTH)
    while True:
        near, fitting, length, steps = 0, 0, 0.0, 0.0
        while near < len(gaps) and gaps[near] < reach * step:
            count = np.rint(gaps[near] / step)
            if abs(gaps[near] / step - count) < _TOLERANCE:
                fitting, length, steps = fitting + 1, length + gaps[near], steps + count
            near += 1
        if fitting < _MIN_SHARE * near or steps == 0 or not np.isfinite(length):
            return 0.0
        step = length / steps
        if near >= _ENOUGH_GAPS * len(gaps):
            return step
        reach *= _GROWTH


@inline
def _regress(points: Floats, step: float, origin: float) -> tuple[float, float]:
    """A better step and origin, by least squares on the points that fit. 0 if too few do."""
    fitting, counts, errors, squares, products = 0, 0.0, 0.0, 0.0, 0.0
    for point in points:
        count = np.rint((point - origin) / step)
        error = (point - origin) / step - count
        if abs(error) < _TOLERANCE:
            fitting, counts, errors = fitting + 1, counts + count, errors + error
            squares, products = squares + count * count, products + count * error
    variation = squares - counts * counts / fitting
    if fitting < _MIN_SHARE * len(points) or not variation > 0:
        return 0.0, origin
    slope = (products - counts * errors / fitting) / variation
    return step + step * slope, origin + step * (errors - slope * counts) / fitting


@kernel
def _fit(points: Floats, gaps: Floats, smallest: float) -> tuple[float, float]:
    step = 0.0
    for parts in range(1, _MOST_DIVISIONS + 1):
        if step == 0:
            step = _step_from_gaps(gaps, smallest / parts)
    # Outwards from the middle, so that the count of steps is never in doubt.
    middle = len(points) // 2
    origin, reach = points[middle], _MIN_POINTS
    while step > 0 and reach < _GROWTH * len(points) // 2:
        step, origin = _regress(points[max(middle - reach, 0) : middle + reach], step, origin)
        reach *= _GROWTH
    return step, origin


def fit_lattice(points: Floats) -> tuple[float, float] | None:
    """(step, offset) for sorted distinct points, with the offset nearest to zero."""
    if len(points) < _MIN_POINTS:
        return None
    gaps = np.sort(points[1:] - points[:-1])
    smallest = float(gaps[len(gaps) // _GAPS_PER_STRAY])
    if not 0 < gaps[-1] < _MAX_STEPS * smallest:
        return None
    step, origin = _fit(points, gaps, smallest)
    if not 0 < step < np.inf or not np.isfinite(origin):
        return None
    return step, origin - step * round(origin / step, 0)
