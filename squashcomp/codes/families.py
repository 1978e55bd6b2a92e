"""The six exponential families, and the distribution that each code forecasts from one.

A *series* is a record that holds what one column has shown so far and its current forecast. A
family supplies a statistic, a variance function, and a density and a tail for both its plug-in
and its conjugate Bayes form. Squashing is written once, on top of any of them.

Values are *ranks*: unsigned 64-bit integers in the order of the data. Floats only ever measure
the distance from a series' integer origin, so a narrow distribution far from zero stays sharp.
"""

import math
from typing import Any

import numpy as np

from squashcomp.codes.request import (
    BAYES,
    BERNOULLI,
    FIXED_MEAN,
    GAMMA,
    GEOMETRIC,
    POISSON,
    SQUASHED,
)
from squashcomp.codes.special import (
    LN2,
    LOG_SQRT_2PI,
    beta_ratio,
    exp,
    gamma_ratio,
    log,
    log1p,
    log_beta_front,
    log_beta_shift,
    log_gamma_front,
    mills_ratio,
)
from squashcomp.compiler.jit import helper, inline
from squashcomp.entropy.stages import Rank

Series = Any  # one record of SERIES

# Frozen: stored files depend on these constants.
SERIES = np.dtype(
    [
        ("family", np.int64),
        ("code", np.int64),
        ("fixed", np.float64),  # the shape, the mean less the origin, or sigma
        ("origin", np.uint64),
        ("lowest", np.uint64),  # the support
        ("highest", np.uint64),
        ("seen", np.int64),
        ("weight", np.float64),  # n0 + values seen
        ("total", np.float64),  # n0·x0 + the sum of their statistics
        ("left", np.int64),  # in a bridge, the values to come,
        ("remainder", np.int64),  # whose sum is left·origin + remainder
        ("mu", np.float64),
        ("variance", np.float64),  # of the statistic, at mu
        ("squash", np.float64),
        ("centre", np.float64),  # the forecast's mean and, roughly, its standard deviation
        ("spread", np.float64),
        ("offset", np.float64),  # the part of the log density that is the same for every value
    ]
)


@inline
def is_discrete(series: Series) -> bool:
    return bool(series.family <= GEOMETRIC)


@inline
def point_of(series: Series, rank: Rank) -> float:
    """The middle of a value's bin. Gamma's bins are [y, y + 1); the others are centred on y."""
    origin = series.origin
    distance = float(rank - origin) if rank >= origin else -float(origin - rank)
    return distance + 0.5 if series.family == GAMMA else distance


@inline
def statistic(series: Series, point: float) -> float:
    if series.family == FIXED_MEAN:
        return float((point - series.fixed) * (point - series.fixed))
    return point


@inline
def _variance(family: int, mu: float, fixed: float) -> float:
    if family == BERNOULLI:
        return mu * (1 - mu)
    if family == POISSON:
        return mu
    if family == GEOMETRIC:
        return mu * (1 + mu)
    if family == GAMMA:
        return mu * mu / fixed
    return 2 * mu * mu if family == FIXED_MEAN else fixed * fixed


@helper
def forecast(series: Series) -> None:
    """Work out the distribution of the next value."""
    family, fixed, weight, total = series.family, series.fixed, series.weight, series.total
    bayes = series.code == BAYES
    if series.code > BAYES:
        # Given their sum, the values left are exchangeable. Binning adds 1/12 to the variance.
        mu = series.remainder / series.left
        variance = fixed * fixed * (1 - 1 / series.left)
        variance = max(variance - 1 / 12, variance / 2)
    else:
        mu = total / weight
        variance = _variance(family, mu, fixed)
    series.mu, series.variance = mu, variance
    # The first value is not squashed: a weight of 1 would forbid it to equal x0.
    series.squash = 1 / (2 * series.seen + 1) if series.code == SQUASHED and series.seen else 0.0
    series.centre = fixed if family == FIXED_MEAN else mu
    widening = 1 + 1 / weight if bayes else 1.0
    series.spread = math.sqrt(mu if family == FIXED_MEAN else variance * widening)
    if family == GEOMETRIC and not bayes:
        series.offset = -log1p(mu)
    elif family == GAMMA and bayes:
        share = 1 / (weight + 1)
        series.offset = log_beta_front(fixed, fixed * weight + 1, share, weight * share) - log(mu)
    elif family == GAMMA:
        series.offset = log_gamma_front(fixed, fixed) - log(mu)
    elif family == FIXED_MEAN and bayes:
        half = 0.5 * weight + 1  # B(½, 1) = 2
        series.offset = -log_beta_shift(1.0, 0.5, half - 1) - LN2 - 0.5 * log(total)
    elif family >= FIXED_MEAN:
        series.offset = -LOG_SQRT_2PI - log(series.spread)


@helper
def learn(series: Series, rank: Rank) -> None:
    """Take the next value. The forecast is stale until `forecast` is called."""
    if series.code <= BAYES:
        series.seen += 1
        series.weight += 1
        series.total += statistic(series, point_of(series, rank))
        return
    # A bridge's sum can need 90 bits, so it is kept as a quotient and a remainder.
    series.left -= 1
    left, origin = np.uint64(series.left), series.origin
    if rank <= origin:
        series.origin = origin + (origin - rank) // left
        spare = series.remainder + np.int64((origin - rank) % left)
    else:
        series.origin = origin - (rank - origin) // left
        spare = series.remainder - np.int64((rank - origin) % left)
    series.origin += np.uint64(spare // series.left)
    series.remainder = spare % series.left


@helper
def log_density(series: Series, point: float) -> float:
    """The log of the forecast's density or mass before squashing. Counts may be fractional."""
    family, mu, weight, total = series.family, series.mu, series.weight, series.total
    bayes = series.code == BAYES
    if family >= FIXED_MEAN:
        gap = point - series.centre
        if family == FIXED_MEAN and bayes:  # Student's t
            return float(series.offset - 0.5 * (weight + 3) * log1p(gap * gap / total))
        z = gap / series.spread
        return float(series.offset - 0.5 * z * z)
    if family == GAMMA:
        shape = series.fixed
        rise = series.offset + (shape - 1) * log(point / mu)
        if bayes:  # beta prime
            return float(rise - (shape * (weight + 1) + 1) * log1p((point - mu) / (mu + total)))
        return float(rise - shape * (point - mu) / mu)
    if family == POISSON and bayes:  # negative binomial
        if point == 0:
            return float(-total * log1p(1 / weight))
        share = 1 / (weight + 1)
        front = log_beta_front(total, point + 1, weight * share, share)
        return front - log((total + point) * share)
    if family == POISSON:
        return -mu if point == 0 else log_gamma_front(point + 1, mu) - log(mu)
    if family == GEOMETRIC and bayes:  # beta geometric
        survival = log_beta_shift(total, weight + 1, point) if point > 0 else 0.0
        return survival - log1p((total + point) / (weight + 1))
    if family == GEOMETRIC:
        return float(series.offset - point * log1p(1 / mu))
    return log(mu if point > 0 else 1 - mu)


@inline
def mass_step(series: Series, count: float) -> float:
    """In a discrete family, the mass of count + 1 over that of count, before squashing."""
    family, mu, weight, total = series.family, series.mu, series.weight, series.total
    bayes = series.code == BAYES
    if family == POISSON:
        return float(((total + count) / (weight + 1) if bayes else mu) / (count + 1))
    if family == GEOMETRIC:
        return float((total + count) / (total + count + weight + 2) if bayes else mu / (1 + mu))
    return float(mu / (1 - mu))


@inline
def squashing(series: Series, point: float) -> float:
    """The factor by which the squashed code multiplies the plug-in's density."""
    if series.squash == 0:
        return 1.0
    gap = statistic(series, point) - series.mu
    return float(1 - series.squash + series.squash * gap * gap / series.variance)


@inline
def _squashing_shift(series: Series, edge: float) -> float:
    """What squashing at full weight adds to the CDF at an edge, over the density there."""
    family, mu = series.family, series.mu
    if family == BERNOULLI:
        return float((2 * mu - 1) / (1 - mu))
    if family == POISSON:
        return float(mu - edge)
    if family == GEOMETRIC:
        return float(-edge * edge / (1 + mu))
    if family == GAMMA:
        return float((1 - 1 / series.fixed - edge / mu) * edge)
    gap = edge - series.centre
    return float(-0.5 * gap * (gap * gap / mu + 1) if family == FIXED_MEAN else -gap)


@helper
def tail_parts(series: Series, point: float) -> tuple[float, float, bool]:
    """One tail from the lower edge of a point's bin, which must lie inside the support.

    Returns (l, r, upper): the tail is exp(l)·r, and it is the upper one if `upper`.
    """
    family, mu, weight, total = series.family, series.mu, series.weight, series.total
    bayes = series.code == BAYES
    edge = point if is_discrete(series) else point - 0.5
    density = log_density(series, point - 1 if is_discrete(series) else edge)
    if family >= FIXED_MEAN:
        gap = abs(edge - series.centre)
        upper = edge > series.centre
        if family == FIXED_MEAN and bayes:
            whole = gap * gap + total
            ratio, outer = beta_ratio(0.5, 0.5 * weight + 1, gap * gap / whole, total / whole)
            ratio = 0.5 * gap * ratio if outer else 0.5 * (exp(-density) - gap * ratio)
        else:
            ratio = series.spread * mills_ratio(gap / series.spread)
    elif family == GAMMA:
        shape, whole = series.fixed, edge + total
        if bayes:
            ratio, upper = beta_ratio(shape, shape * weight + 1, edge / whole, total / whole)
        else:
            ratio, upper = gamma_ratio(shape, shape * edge / mu)
        ratio *= edge
    elif family == POISSON and bayes:
        share = 1 / (weight + 1)
        ratio, upper = beta_ratio(total, edge, weight * share, share)
        ratio *= (total + (edge - 1)) * share
    elif family == POISSON:
        ratio, lower = gamma_ratio(edge, mu)
        ratio, upper = ratio * mu, not lower
    elif family == GEOMETRIC:
        ratio, upper = (total + (edge - 1)) / (weight + 1) if bayes else mu, True
    else:
        ratio, upper = 1.0, False
    if series.squash > 0:
        shift = series.squash * _squashing_shift(series, edge)
        ratio += -shift if upper else shift
    return density, ratio, upper
