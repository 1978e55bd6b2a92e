"""Eight Student's t distributions, one in each lane, and the mass that they give to an interval.

With an even number of degrees of freedom the CDF needs only a square root. It is kept as a step
and a tail, since subtracting values near one would lose the far tails.
"""

import numpy as np

from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import (
    Lanes,
    absolute,
    at_least,
    load,
    repeat,
    square_root,
    where_below,
)
from squashcomp.models.mixture.numerics import LANES, limited
from squashcomp.models.plane import Singles

# Frozen: stored files depend on these constants.
BIAS_LANE = 4  # holds no expert: the mixer puts the network's bias there

Cdf = tuple[Lanes, Lanes]  # a step of 0 or 1, and the signed tail to add to it

_DEGREES = np.array([6, 2, 4, 4, 6, 2, 2, 4], np.float32)
# The tail is a polynomial in u = (1 − |x| / √(ν + x²)) / 2, here from the first power up.
_TAILS = {2: (1, 0, 0, 0, 0), 4: (0, 3, -2, 0, 0), 6: (0, 0, 10, -15, 6)}
_COEFFICIENTS = np.array([_TAILS[int(degrees)] for degrees in _DEGREES], np.float32).T.copy()
_FARTHEST = 1e4  # scales
_LEAST_MASS = 1e-30


@inline
def cdf_at(experts: Singles, distance: float) -> Cdf:
    """At a distance from the centre that the experts' locations are measured from."""
    x = (np.float32(distance) - load(experts, 0, LANES)) / load(experts, LANES, LANES)
    x, degrees = limited(x, _FARTHEST), load(_DEGREES, 0, LANES)
    radius = square_root(degrees + x * x)
    u = degrees * 0.5 / (radius * (radius + absolute(x)))
    low = load(_COEFFICIENTS, 0, LANES) + u * load(_COEFFICIENTS, LANES, LANES)
    high = load(_COEFFICIENTS, 3 * LANES, LANES) + u * load(_COEFFICIENTS, 4 * LANES, LANES)
    tail = u * low + u * u * u * (load(_COEFFICIENTS, 2 * LANES, LANES) + u * high)
    step = where_below(x, 0.0, repeat(np.float32(0), LANES), 1.0)
    return step, where_below(x, 0.0, tail, 0.0 - tail)


@inline
def cdf_beyond(step: float) -> Cdf:
    """At minus infinity for 0, and at infinity for 1."""
    return repeat(np.float32(step), LANES), repeat(np.float32(0), LANES)


@inline
def mass_between(low: Cdf, high: Cdf) -> Lanes:
    (low_step, low_tail), (high_step, high_tail) = low, high
    # The floor follows the tails' rounding error, so that it evens out intervals too thin to tell.
    floor = absolute(high_tail) * 1e-5 + _LEAST_MASS
    return at_least((high_step - low_step) + (high_tail - low_tail), floor)
