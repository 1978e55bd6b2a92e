"""Finding how much precision floats, or printed floats, really have."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.models.plane import Plane
from squashcomp.search.sampling import sorted_sample
from squashcomp.search.transforms.masks import set_aside
from squashcomp.search.transforms.scaled import correction_bits, nonzero_sample
from squashcomp.transforms.base import Split, bits_of, least_safe
from squashcomp.transforms.digits import (
    MAX_DECIMALS,
    MAX_SIGNIFICANT,
    PrintedSingles,
    Significant,
    Widened,
    max_power,
    printed_counts,
    to_singles,
)
from squashcomp.transforms.float_bits import FixedPoint
from squashcomp.transforms.scaled import POWERS_OF_TEN, ROUNDED_POWERS

_MIN_NARROW_SHARE = 0.9
_THINNING, _MIN_SAMPLE = 4, 8  # of the sample in which digits are counted
_MIN_FITTING_SHARE = 0.97
_MIN_USING_SHARE = 0.1
_TOLERANCE = 4  # units in the last place
_MAX_CORRECTION_BITS = 3

_MAX_COUNT_BITS = 61
_VALUES_PER_LARGER = 32  # one value in so many may be larger than the one that sets the unit
_VALUES_PER_EXCEPTION = 8  # at the least
# From these counts on, neighbouring float32 values are at least two units apart, and eight.
_TELLING, _SURE = 1 << 25, 1 << 27
_SAMPLE, _MIN_DISTINCT = 128, 24


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    narrow = values.astype(np.float32)
    narrow *= np.abs(narrow) >= least_safe(narrow.dtype)  # which keeps the sign of a zero
    return narrow


def find_widened(plane: Plane) -> Split | None:
    """For finite values."""
    if plane.spec.dtype != np.float64:
        return None
    sample = nonzero_sample(plane)
    if np.count_nonzero(_narrowed(sample) == sample) < _MIN_NARROW_SHARE * len(sample):
        return None
    narrow = _narrowed(plane.values)
    wider = plane.spec.among_present(bits_of(narrow.astype(np.float64)) != bits_of(plane.values))
    if wider.any():
        return set_aside(plane, wider)
    return Split(Widened(), Widened().split(plane.spec, narrow))


def find_significant(plane: Plane) -> Split | None:
    """For finite values over several decades."""
    sample = nonzero_sample(plane)[::_THINNING]
    if len(sample) < _MIN_SAMPLE:
        return None
    decades = np.floor(np.log10(np.abs(sample.astype(np.float64))))
    most = min(np.finfo(sample.dtype).precision - 1, MAX_SIGNIFICANT)
    leading = sample / 10.0**decades * ROUNDED_POWERS[:most, None]
    error = np.abs(leading - np.rint(leading)) / np.abs(leading)
    fits = (error < _TOLERANCE * np.finfo(sample.dtype).eps).mean(axis=1) >= _MIN_FITTING_SHARE
    if not fits.any():
        return None
    digits = int(fits.argmax()) + 1
    # Numbers with a fixed count of decimals fit too, but only the largest use the last digit.
    smaller = decades < np.sort(decades)[int(_MIN_FITTING_SHARE * (len(decades) - 1))]
    last_digits = np.rint(leading[digits - 1, smaller]) % 10
    if np.count_nonzero(last_digits) <= _MIN_USING_SHARE * len(last_digits):
        return None
    reach = max_power(sample.dtype)
    kind = Significant(digits, int(np.clip(decades.min() - digits - 1, -reach, reach)))
    nearest = kind.nearest(kind.ranks(sample), sample.dtype)
    if correction_bits(sample, nearest) > _MAX_CORRECTION_BITS:
        return None
    return Split(kind, kind.split(plane), certain=False)


def find_fixed_point(plane: Plane) -> Split | None:
    """For finite values. The unit is the last place of nearly the largest."""
    info, sample = np.finfo(plane.spec.dtype), nonzero_sample(plane)
    exponents = np.sort(np.frexp(sample)[1])
    if not len(sample) or (
        exponents[0] == exponents[-1] and sample.min() * np.sign(sample.max()) > 0
    ):
        return None  # within one octave, a float's bits are this already
    present = plane.present
    used = int(np.bitwise_or.reduce(bits_of(present))) | 1 << info.nmant
    precision = info.nmant + 2 - (used & -used).bit_length()
    exponent = int(exponents[-1 - len(sample) // _VALUES_PER_LARGER]) - precision
    scaled = np.ldexp(present.astype(np.float64), -exponent)
    scaled[(np.abs(scaled) >= 2.0**_MAX_COUNT_BITS) | (np.abs(present) < info.smallest_normal)] = 0
    counts, kind = scaled.astype(np.int64), FixedPoint(exponent, precision)
    if np.count_nonzero(present[counts == 0]) > len(counts) // _VALUES_PER_EXCEPTION:
        return None
    return Split(kind, kind.split(plane, counts), certain=False)


def find_printed(plane: Plane) -> Split | None:
    lowest, highest = plane.bounds
    if lowest > -_TELLING and highest < _TELLING:
        return None
    ranked = sorted_sample(plane)
    sample = ranked[:: len(ranked) // _SAMPLE + 1]
    telling = np.unique(sample[np.abs(sample) >= _TELLING])
    if len(telling) < _MIN_DISTINCT:
        return None
    powers = POWERS_OF_TEN[: MAX_DECIMALS + 1, None]
    shares = (printed_counts(to_singles(telling, powers), powers) == telling).mean(axis=1)
    if shares.max() < _MIN_FITTING_SHARE:
        return None
    kind = PrintedSingles(int(shares.argmax()))
    return Split(kind, kind.split(plane), certain=bool(np.abs(sample).min() >= _SURE))
