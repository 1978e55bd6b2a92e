"""Stine and Foster's competitive complexity, for a normal mean with known variance.

An *expert* names an interval for the mean, and pays that interval's parametric complexity. A code
is judged by the worst ratio of its regret to the best expert's. Regrets are in bits, over the
length at the sample's own mean, and depend on the data only through z = sum/(σ√n). An expert's
interval covers the origin or, if `symmetric`, is centred on it.
"""

import functools
import math

from squashcomp.codes.special import SQRT_2PI, exp, gamma_ratio, log, log_gamma_front, mills_ratio
from squashcomp.compiler.jit import helper, kernel


def shell_unit(symmetric: bool = False) -> float:
    """The length, on the z scale, at which an interval's complexity reaches one bit."""
    return SQRT_2PI / 2 if symmetric else SQRT_2PI


def conditional_complexity(width: float, sigma: float, n: int) -> float:
    """The parametric complexity when the sample mean is confined to an interval."""
    return math.log2(width * math.sqrt(n) / (SQRT_2PI * sigma))


def unconditional_complexity(width: float, sigma: float, n: int) -> float:
    """The parametric complexity when only the true mean is confined to an interval."""
    return math.log2(1 + width * math.sqrt(n) / (SQRT_2PI * sigma))


def expert_endpoint(z: float, symmetric: bool = False) -> float:
    """The far end of the best expert's interval."""
    unit = shell_unit(symmetric)
    if abs(z) <= 1 / unit:
        return 0.0
    return math.copysign((abs(z) - unit + math.sqrt((abs(z) + unit) ** 2 - 4)) / 2, z)


def expert_regret(z: float, symmetric: bool = False) -> float:
    """The best expert's regret: its interval's complexity, and the misfit of the clipped mean."""
    unit, end = shell_unit(symmetric), abs(expert_endpoint(z, symmetric))
    misfit = 1 / (end + unit) if end else z
    return (math.log1p(end / unit) + misfit * misfit / 2) / math.log(2)


def shell_index(z: float, symmetric: bool = False) -> int:
    """Which of γ's shells holds z: the regret, rounded up, of an expert that must cover z."""
    return max(1, math.ceil(math.log2(1 + abs(z) / shell_unit(symmetric))))


def elias_codeword(index: int) -> str:
    """The doubly compound Elias code of a positive integer."""
    if index < 1:
        raise ValueError(f"the Elias code is for positive integers, not {index}")
    if index == 1:
        return "0"
    body = f"{index - 1:b}"
    return "1".join(f"{len(body):b}") + "0" + body


def gamma_regret(z: float, symmetric: bool = False, *, elias: bool = False) -> int:
    """γ's regret: a sign, the shell's index in unary or the Elias code, and its complexity."""
    index = shell_index(z, symmetric)
    return 1 + (len(elias_codeword(index)) if elias else index) + (index - 1 - symmetric)


def alpha0_regret(z: float, symmetric: bool = False) -> float:
    """The regret of α₀*, which is the same multiple of the best expert's for every z."""
    return competitive_ratio(symmetric) * expert_regret(z, symmetric)


def spherical_regret(radius: float, dimensions: int) -> float:
    """The least regret of a code that treats alike all z-scores within a ball."""
    volume = dimensions * math.log(radius / math.sqrt(2)) - math.lgamma(dimensions / 2 + 1)
    return volume / math.log(2)


@helper
def _scaled_gamma(s: float, rate: float, x: float) -> float:
    """rate⁻ˢ·Γ(s)·P(s, rate·x)."""
    ratio, upper = gamma_ratio(s, rate * x)
    lower = exp(-log_gamma_front(s, rate * x)) - ratio if upper else ratio
    return exp(s * log(x) - rate * x) * lower


@kernel
def _tail(z: float, unit: float, ratio: float, outer: bool) -> float:
    """The mass beyond z ≥ 0 of α₀*'s density, by the formula for outside the kink or inside it."""
    if outer:
        reach = (z + unit + math.sqrt((z + unit) * (z + unit) - 4)) / 2
        x, rate = 1 / (reach * reach), ratio / 2
        gammas = _scaled_gamma(rate - 0.5, rate, x) - _scaled_gamma(rate + 0.5, rate, x)
        return exp(ratio * log(unit)) / (2 * SQRT_2PI) * gammas
    root = math.sqrt(ratio)
    beyond = exp(-0.5 * ratio * z * z) / SQRT_2PI * mills_ratio(z * root)
    return 0.5 - (0.5 - beyond) / root


@functools.cache
def competitive_ratio(symmetric: bool = False) -> float:
    """ρ, the least worst-case ratio of any code: where α₀*'s density integrates to 1."""
    unit = shell_unit(symmetric)
    low, high = 2.0, 4.0
    while low < (middle := (low + high) / 2) < high:
        if _tail(1 / unit, unit, middle, True) > _tail(1 / unit, unit, middle, False):
            low = middle
        else:
            high = middle
    return high


def alpha0_tail(z: float, symmetric: bool = False) -> float:
    """The probability that α₀* gives to scores above z."""
    unit = shell_unit(symmetric)
    beyond = _tail(abs(float(z)), unit, competitive_ratio(symmetric), bool(abs(z) >= 1 / unit))
    return beyond if z >= 0 else 1 - beyond
