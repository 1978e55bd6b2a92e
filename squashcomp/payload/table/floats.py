"""Decimal digits ⇄ the binary float that they were printed from.

The arithmetic is on pairs of doubles, good to about 104 bits. That agrees with a correctly rounding
library on all but freak cases, and those fail the encoder's comparison and are kept as text. What
the format needs is that printing is the same everywhere, so it uses IEEE + − × alone.
"""

import functools
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import helper, inline, kernel
from squashcomp.payload.table.decimals import MAX_DIGITS, MAX_EXPONENT, Decimals, Digits
from squashcomp.payload.table.pool import Integers

Floats = NDArray[np.float64]

# Frozen: stored files depend on these constants.
SHORTEST = 0  # as a precision: the fewest digits that identify the float

_MAX_MAGNITUDE = 250  # keeps the low halves of products clear of overflow and subnormals
_MAX_POWER = _MAX_MAGNITUDE + MAX_DIGITS + 1
_SPLITTER = 2.0**27 + 1
_LOW_BITS = np.uint64(0x7FF)


@functools.cache
def _powers() -> Floats:
    """The powers of ten, each as the nearest double and the remainder."""
    exact = [Fraction(10) ** power for power in range(-_MAX_POWER, _MAX_POWER + 1)]
    return np.array([(float(power), float(power - Fraction(float(power)))) for power in exact])


@inline
def _halves(value: float) -> tuple[float, float]:
    scaled = _SPLITTER * value
    high = scaled - (scaled - value)
    return high, value - high


@helper
def _scale(high: float, low: float, power: int, powers: Floats) -> tuple[float, float]:
    """(high + low) × 10 ** power, by Dekker's exact product."""
    factor, remainder = powers[power + _MAX_POWER, 0], powers[power + _MAX_POWER, 1]
    product = high * factor
    (a, b), (c, d) = _halves(high), _halves(factor)
    error = ((a * c - product) + a * d + b * c) + b * d
    return product, error + (high * remainder + low * factor)


@helper
def _nearest(digits: np.uint64, exponent: int, single: bool, powers: Floats) -> float:
    top, bottom = float(digits & ~_LOW_BITS), float(digits & _LOW_BITS)
    high = top + bottom
    product, error = _scale(high, bottom - (high - top), exponent, powers)
    return float(np.float64(np.float32(product + error))) if single else product + error


@inline
def _magnitude(value: float, powers: Floats) -> int:
    """The exponent of the greatest power of ten that is at most the value."""
    low, high = 0, len(powers)
    while high - low > 1:
        middle = (low + high) >> 1
        if value - powers[middle, 0] >= powers[middle, 1]:
            low = middle
        else:
            high = middle
    return low - _MAX_POWER


@inline
def _rounded(value: float, exponent: int, powers: Floats) -> np.uint64:
    """The value in units of 10 ** exponent, with ties to even."""
    product, error = _scale(value, 0.0, -exponent, powers)
    whole = np.floor(product)
    rest = (product - whole) + error
    carry = np.floor(rest)
    digits = np.uint64(whole) + np.uint64(np.int64(carry))
    odd = digits & np.uint64(1) != 0
    return digits + np.uint64(rest - carry > 0.5 or (rest - carry == 0.5 and odd))


@kernel
def _to_floats(
    digits: Digits, exponents: Integers, single: bool, powers: Floats, out: Floats
) -> None:
    for row in range(len(out)):
        exponent = min(max(exponents[row], -_MAX_POWER), _MAX_POWER)
        out[row] = _nearest(digits[row], exponent, single, powers)


@kernel
def _to_digits(
    values: Floats,
    fewest: int,
    most: int,
    single: bool,
    powers: Floats,
    digits: Digits,
    exponents: Integers,
) -> None:
    for row in range(len(values)):
        value = abs(values[row])
        magnitude = _magnitude(value, powers)
        if abs(magnitude) > _MAX_MAGNITUDE:  # also zero, infinity and NaN
            digits[row], exponents[row] = value != 0, MAX_EXPONENT + 1
            continue
        for precision in range(fewest, most + 1):
            exponents[row] = magnitude + 1 - precision
            digits[row] = _rounded(value, exponents[row], powers)
            if precision == most or _nearest(digits[row], exponents[row], single, powers) == value:
                break


def to_floats(numbers: Decimals, single: bool) -> Floats:
    """The nearest floats, in single precision if asked."""
    values = np.empty(len(numbers.digits))
    _to_floats(numbers.digits, numbers.exponent, single, _powers(), values)
    return np.where(numbers.negative, -values, values)


def from_floats(values: Floats, precision: int, single: bool) -> Decimals:
    """Floats rounded to so many significant digits. Extreme ones become unprintable."""
    # Any decimal of 15 digits survives a double, and 17 identify one; for a single, 6 and 9.
    shortest = (6, 9) if single else (15, 17)
    fewest, most = shortest if precision == SHORTEST else (precision, precision)
    digits, exponents = np.empty(len(values), np.uint64), np.empty(len(values), np.int64)
    _to_digits(values, fewest, most, single, _powers(), digits, exponents)
    return Decimals(np.signbit(values), digits, exponents)
