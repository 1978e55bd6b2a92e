"""Finding integers that are the bits of small floats: bfloat16, float16 or float8."""

import math

import numpy as np

from squashcomp.models.plane import Ints, Plane
from squashcomp.search.sampling import sorted_sample
from squashcomp.search.transforms.dictionary import by_frequency, rank
from squashcomp.search.transforms.precision import find_fixed_point
from squashcomp.transforms.base import Split
from squashcomp.transforms.float_bits import FixedPoint
from squashcomp.transforms.small_floats import CARRIERS, WIDTH, SmallFloats, as_floats

_BYTE = 8
_MIN_SAMPLE = 32  # of each sign
_MIRRORED = 0.25  # how far the two signs' quartiles may differ, as a share of their spread
_OCTAVES_BETWEEN_QUARTILES = 2  # of the magnitudes, roughly, in any bell about zero
_WIDEST_SPREAD = 0.3  # between the quartiles, of all magnitudes; uniform integers have 0.5
# Without negative values, only bfloat16 is told: by magnitudes from 2**-40 to 2**16,
_USUAL_BFLOAT16 = range(127 - 40 << 7, 127 + 16 << 7)
_BFLOAT16_SPREAD = range(1 << 7, 8 << 7)  # with one to eight octaves between the quartiles


def _width(plane: Plane) -> int:
    """Of the narrowest signed or unsigned type that holds the values."""
    lowest, highest = map(int, plane.bounds)
    return -(-(max(highest, ~lowest).bit_length() + (lowest < 0)) // _BYTE) * _BYTE


def _quartiles(magnitudes: Ints) -> Ints:
    """Of sorted values."""
    return magnitudes[len(magnitudes) * np.arange(1, 4) // 4]


def _octave(plane: Plane) -> float | None:
    """About how many magnitudes make an octave, if the integers look like small floats.

    Floats have like magnitudes on both sides of the sign bit.
    """
    width = _width(plane)
    if width not in (_BYTE, WIDTH):
        return None
    sample, sign = sorted_sample(plane), 1 << width - 1
    edges = np.searchsorted(sample, (1 - sign, 0, 1, sign, sign + 1))
    _, below, _, positive, _, above = np.split(sample, edges)
    negative = below + sign if len(below) else above - sign
    if len(positive) < _MIN_SAMPLE:
        return None
    quartiles = _quartiles(positive)
    low, middle, high = map(int, quartiles)
    if len(negative) < _MIN_SAMPLE:
        likely = middle in _USUAL_BFLOAT16 and high - low in _BFLOAT16_SPREAD
    else:
        # The lower quartile lies in a long tail, where a sample is unsteady.
        difference = np.abs(_quartiles(negative) - quartiles)[1:].max()
        likely = difference / _MIRRORED < high - low < _WIDEST_SPREAD * sign
    return (high - low) / _OCTAVES_BETWEEN_QUARTILES if likely else None


def find_small_floats(plane: Plane) -> Split | None:
    """As fixed point. Floats of one byte have too few digits for that, so they are symbols."""
    if (octave := _octave(plane)) is None:
        return None
    if _width(plane) == _BYTE:
        return rank(plane, by_frequency)
    mantissa = min(CARRIERS, key=lambda bits: abs(bits - math.log2(octave)))
    floats = finite = as_floats(plane, mantissa)
    if not (is_finite := np.isfinite(floats.values)).all():
        finite = Plane(np.where(is_finite, floats.values, 0), floats.spec)
    if (found := find_fixed_point(finite)) is None:
        return None
    fixed, parts, _ = found
    assert isinstance(fixed, FixedPoint)
    if finite is not floats:  # what is not finite has a count of zero, so it is listed apart
        parts = fixed.split(floats, parts[0].present)
    kind = SmallFloats(mantissa, int(plane.bounds[0] < 0), fixed.exponent, fixed.precision)
    return Split(kind, parts, certain=False)


def find_small_float_ranks(plane: Plane) -> Split | None:
    """In the order of the floats, which suits smooth data with few distinct values."""
    if _octave(plane) is None:
        return None
    sign = 1 << _width(plane) - 1

    def by_float(bits: Ints, uses: Ints) -> Ints:
        magnitudes = bits & sign - 1
        return np.argsort(np.where(bits & sign, ~magnitudes, magnitudes))

    return rank(plane, by_float)
