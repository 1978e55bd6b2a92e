"""The special functions that the codes need, from IEEE + − × ÷ √ in a fixed order.

A library's exp and log differ in their last bits between machines, and one such bit can change a
frequency and so garble a stream. Every line here is therefore part of the format.

An incomplete gamma or beta function is a *front*, such as xᵃe⁻ˣ/Γ(a), times a *ratio* that is a
series or a continued fraction. The two are kept apart so that far tails neither underflow nor
cancel. Each ratio is that of whichever tail it can compute quickly, and says which.
"""

import math

import numpy as np

from squashcomp.compiler.jit import helper, inline

# Frozen: stored files depend on these constants.
LN2 = 0.6931471805599453
SQRT_2PI = 2.5066282746310007
LOG_SQRT_2PI = 0.9189385332046728

_LN2_HIGH = 0.693145751953125  # few enough bits that its product with an exponent is exact
_LN2_LOW = 1.4286068203094173e-06
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_EXP_LIMIT = 690.0  # stays clear of subnormal numbers, which some processes flush to zero
_NEAR_ZERO = 0.29  # within this, log1p's series is as short as log's
_STIRLING_FROM = 10.0
_SERIES_REACH = 4.0  # a series beats the fraction until this far above the mean
_SADDLE_FROM = 1000.0  # the saddle-point form is good to 1e-7 here, where series grow long
_TOLERANCE = 1e-14
_MAX_TERMS = 600


@helper
def exp(x: float) -> float:
    if not x > -_EXP_LIMIT:
        return 0.0
    x = min(x, _EXP_LIMIT)
    octaves = math.floor(x * (1 / LN2) + 0.5)
    r = (x - octaves * _LN2_HIGH) - octaves * _LN2_LOW
    q = r * r
    even = (1 + q * (5 / 44)) + q * q * (1 / 792 + q * (1 / 665280))  # Padé, of order 6
    odd = r * (1 / 2 + q * (1 / 66 + q * (1 / 15840)))
    return (even + odd) / (even - odd) * np.int64((octaves + 1023) << 52).view(np.float64)


@inline
def _atanh_excess(s: float) -> float:
    """2·(atanh(s) − s), for |s| < 0.172."""
    q = s * s
    q2 = q * q
    q4 = q2 * q2
    head = (2 / 3 + q * (2 / 5)) + q2 * (2 / 7 + q * (2 / 9))
    rest = (2 / 11 + q * (2 / 13)) + q2 * (2 / 15 + q * (2 / 17)) + q4 * (2 / 19 + q * (2 / 21))
    return s * q * (head + q4 * rest)


@helper
def log(x: float) -> float:
    if not x > 1e-305:
        return -math.inf
    bits = int(np.float64(x).view(np.int64))
    octaves = (bits - _SQRT_HALF_BITS) >> 52
    fraction = np.int64(bits - (octaves << 52)).view(np.float64)
    s = (fraction - 1) / (fraction + 1)
    return octaves * LN2 + (2 * s + _atanh_excess(s))


@helper
def log1p(x: float) -> float:
    if abs(x) > _NEAR_ZERO:
        return log(1 + x)
    s = x / (2 + x)
    return 2 * s + _atanh_excess(s)


@helper
def stirling_error(z: float) -> float:
    """ln Γ(z) less Stirling's (z − ½)·ln z − z + ln √(2π)."""
    shifted, product = z, 1.0
    while shifted < _STIRLING_FROM:
        product *= shifted
        shifted += 1
    r = 1 / shifted
    q = r * r
    tail = 1 / 1260 - q * (1 / 1680 - q * (1 / 1188 - q * (691 / 360360)))
    error = r * (1 / 12 - q * (1 / 360 - q * tail))
    if z < _STIRLING_FROM:
        error += (shifted - 0.5) * log(shifted) - (z - 0.5) * log(z) - log(product) - (shifted - z)
    return error


@helper
def _deviance(a: float, x: float, gap: float) -> float:
    """x − a − a·ln(x/a), given gap = x − a, which callers know more exactly."""
    if abs(gap) > _NEAR_ZERO * a:
        return gap - a * log(x / a)
    s = gap / (2 * a + gap)
    return gap * s - a * _atanh_excess(s)


@helper
def log_gamma_front(a: float, x: float) -> float:
    """ln(xᵃe⁻ˣ/Γ(a))."""
    return 0.5 * log(a) - LOG_SQRT_2PI - stirling_error(a) - _deviance(a, x, x - a)


@inline
def _beta_deviance(a: float, b: float, x: float, y: float) -> float:
    gap = x * b - y * a
    return _deviance(a, (a + b) * x, gap) + _deviance(b, (a + b) * y, -gap)


@helper
def log_beta_front(a: float, b: float, x: float, y: float) -> float:
    """ln(xᵃyᵇ/B(a, b)), where y = 1 − x."""
    errors = stirling_error(a + b) - stirling_error(a) - stirling_error(b)
    return 0.5 * log(a * b / (a + b)) - LOG_SQRT_2PI + errors - _beta_deviance(a, b, x, y)


@helper
def log_beta_shift(a: float, b: float, shift: float) -> float:
    """ln(B(a + shift, b)/B(a, b))."""
    # Symmetric in b and shift. Terms the size of `small` cancel, so that is the lesser.
    small, large = min(b, shift), max(b, shift)
    errors = stirling_error(a + small) - stirling_error(a)
    errors -= stirling_error(a + large + small) - stirling_error(a + large)
    near = (a - 0.5) * log1p(small / a) - (a + large - 0.5) * log1p(small / (a + large))
    return near - small * log1p(large / (a + small)) + errors


@helper
def _series(a: float, start: float, growth: float) -> float:
    """1/a + start/(a(a+1)) + start·(start + growth)/(a(a+1)(a+2)) + …"""
    term = total = 1 / a
    for n in range(_MAX_TERMS):
        term *= (start + n * growth) / (a + (n + 1))
        total += term
        if not term > _TOLERANCE * total:
            break
    return total


@inline
def _steed_step(numerator: float, denominator: float, d: float, term: float) -> tuple[float, float]:
    """Steed's method: a continued fraction's next level, as the term that it adds to the sum."""
    d = 1 / (denominator + numerator * d)
    return d, term * (denominator * d - 1)


@helper
def _gamma_fraction(a: float, x: float) -> float:
    """Legendre's continued fraction for the upper tail."""
    denominator = x - a + 1
    total = term = d = 1 / denominator
    for n in range(1, _MAX_TERMS):
        denominator += 2
        d, term = _steed_step(n * (a - n), denominator, d, term)
        total += term
        if not abs(term) > _TOLERANCE * total:
            break
    return total


@helper
def _beta_fraction(a: float, b: float, x: float, y: float) -> float:
    """DiDonato and Morris's continued fraction for the lower tail, which keeps y's precision."""
    lead = a * y - b * x + 1
    total = term = d = (a + 1) / (a * lead)
    for n in range(1, _MAX_TERMS):
        scale = x / (a + (2 * n - 1))
        pair = n * (b - n) * scale
        denominator = n + pair + (a + n) * (lead + n * (1 + y)) / (a + (2 * n + 1))
        numerator = (a + (n - 1)) * (a + b + (n - 1)) * pair * scale
        d, term = _steed_step(numerator, denominator, d, term)
        total += term
        if not abs(term) > _TOLERANCE * total:
            break
    return total


@helper
def mills_ratio(z: float) -> float:
    """(1 − Φ(z))/φ(z), for z ≥ 0."""
    x = 0.5 * z * z
    if x < 0.5 + _SERIES_REACH:
        return 0.5 * (SQRT_2PI * exp(x) - z * _series(0.5, x, 0.0))
    return 0.5 * z * _gamma_fraction(0.5, x)


@helper
def _saddle_ratio(gap: float, deviance: float, variance: float, skew: float) -> float:
    """Lugannani and Rice's form of the ratio, for the tail on the side of `gap`."""
    spread = math.sqrt(variance)
    root = math.sqrt(2 * deviance)
    if root > 1e-3:
        correction = spread / abs(gap) - 1 / root
    else:
        correction = (-skew if gap > 0 else skew) / (3 * spread)
    return (mills_ratio(root) + correction) / spread


@helper
def gamma_ratio(a: float, x: float) -> tuple[float, bool]:
    """A tail of the gamma distribution over its front, and whether it is the upper one."""
    if a >= _SADDLE_FROM and 0.5 * a < x < 2 * a:
        ratio = _saddle_ratio(x - a, _deviance(a, x, x - a), a, 1.0)
        return ratio * exp(stirling_error(a)), x > a
    if x < a + _SERIES_REACH:
        return _series(a, x, 0.0), False
    return _gamma_fraction(a, x), True


@helper
def beta_ratio(a: float, b: float, x: float, y: float) -> tuple[float, bool]:
    """A tail of the beta distribution over its front, and whether it is the upper one."""
    flipped = x > y
    if flipped:
        a, b, x, y = b, a, y, x
    n, gap = a + b, x * b - y * a
    if min(a, b) >= _SADDLE_FROM and abs(gap) < 0.5 * min(a, b):
        ratio = _saddle_ratio(gap, _beta_deviance(a, b, x, y), a * b / n, (b - a) / n)
        errors = stirling_error(a) + stirling_error(b) - stirling_error(n)
        return ratio * exp(errors), (gap > 0) != flipped
    if gap < _SERIES_REACH:
        return _series(a, n * x, x), flipped
    return _beta_fraction(b, a, y, x), not flipped
