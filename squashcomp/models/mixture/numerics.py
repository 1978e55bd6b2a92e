"""Logarithms and their kin on float32 lanes, from the floats' own bits and short polynomials.

A library's versions differ between machines in their last bits. These are good to about 1e-4.
"""

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import (
    Lanes,
    as_bits,
    as_floats,
    at_least,
    at_most,
    from_bits,
    truncated,
)

# Frozen: stored files depend on these constants.
LANES = 8
LN2 = 0.6931471805599453

_MANTISSA_BITS = 23
_MANTISSA = (1 << _MANTISSA_BITS) - 1
_BIAS = 127
_ROOT_MAGIC = 0x5F3759DF
_GOLDEN_RATIO = 0x9E3779B97F4A7C15

# A float32's bits, shifted down by these, count such steps.
HALF_OCTAVE_SHIFT, QUARTER_OCTAVE_SHIFT = _MANTISSA_BITS - 1, _MANTISSA_BITS - 2


def fixed_noise(count: int, bits: int) -> NDArray[np.uint64]:
    """Scrambled numbers that, unlike a library's random ones, can never change."""
    cubes: NDArray[np.uint64] = np.arange(1, count + 1, dtype=np.uint64) ** 3
    return (cubes * np.uint64(_GOLDEN_RATIO)) >> np.uint64(64 - bits)


@inline
def limited(lanes: Lanes, bound: float) -> Lanes:
    return at_most(at_least(lanes, -bound), bound)


@inline
def log2(lanes: Lanes) -> Lanes:
    """For positive lanes."""
    bits = as_bits(lanes)
    over = from_bits(bits & _MANTISSA | _BIAS << _MANTISSA_BITS) - 1.0
    bulge = 0.4380725 + over * (over * 0.0803040 - 0.2366927)
    return as_floats((bits >> _MANTISSA_BITS) - _BIAS) + (over + over * (1.0 - over) * bulge)


@inline
def exp2(lanes: Lanes) -> Lanes:
    biased = limited(lanes, 100.0) + _BIAS
    whole = truncated(biased)
    part = biased - as_floats(whole)
    sag = part * (1.0 - part) * (0.3041 + part * 0.0782)
    return from_bits(whole << _MANTISSA_BITS) * (1.0 + part - sag)


@inline
def chance(logit: Lanes) -> Lanes:
    """The probability that has these log-odds, in bits."""
    return 1.0 / (1.0 + exp2(0.0 - logit))


@inline
def inverse_root(lanes: Lanes) -> Lanes:
    """To within 4%, which is plenty for a learning rate."""
    return from_bits(_ROOT_MAGIC - (as_bits(lanes) >> 1))
