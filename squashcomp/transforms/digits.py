"""Floats with less precision than their type: narrower floats, and a few significant digits."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.errors import require
from squashcomp.models.frame import Frame, Ints, Plane
from squashcomp.transforms.base import NextPlane, Split, Transform, bits_of, least_safe, ordered
from squashcomp.transforms.masks import set_aside
from squashcomp.transforms.scaled import ROUNDED_POWERS, corrected, correction_bits, nonzero_sample

_MIN_NARROW_SHARE = 0.9
_THINNING, _MIN_SAMPLE = 4, 8  # of the sample in which digits are counted
_MIN_FITTING_SHARE = 0.97
_MIN_USING_SHARE = 0.1
_TOLERANCE = 4  # units in the last place
_MAX_CORRECTION_BITS = 3
_MAX_DIGITS = 14
_MAX_SINGLE_POWER = 37  # its reciprocal is not subnormal, as the last power's is not in a float64


@dataclass(frozen=True)
class Widened(Transform):
    """float32 values that were kept as float64."""

    NAME, PARTS, KINDS = "widened", ("",), "f"

    def join(self, frame: Frame, next_plane: NextPlane) -> NDArray[Any]:
        require(frame.dtype == np.float64, "only float64 can have been widened")
        return next_plane(frame.derived(np.dtype(np.float32))).astype(np.float64)


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    narrow = values.astype(np.float32)
    narrow *= np.abs(narrow) >= least_safe(narrow.dtype)  # which keeps the sign of a zero
    return narrow


def split_widened(plane: Plane) -> Split | None:
    """For finite values."""
    if plane.frame.dtype != np.float64:
        return None
    sample = nonzero_sample(plane)
    if np.count_nonzero(_narrowed(sample) == sample) < _MIN_NARROW_SHARE * len(sample):
        return None
    narrow = _narrowed(plane.values)
    wider = plane.frame.among_present(bits_of(narrow.astype(np.float64)) != bits_of(plane.values))
    if wider.any():
        return set_aside(plane, wider)
    return Split(Widened(), [Plane(narrow, plane.frame.derived(narrow.dtype))])


def _max_power(dtype: np.dtype[Any]) -> int:
    return len(ROUNDED_POWERS) - 1 if dtype == np.float64 else _MAX_SINGLE_POWER


@dataclass(frozen=True)
class Significant(Transform):
    """Numbers that were printed with a fixed count of digits, numbered in order from zero."""

    NAME, PARTS, KINDS = "significant digits", ("", "corrections"), "f"
    digits: int
    least_power: int  # of ten, of the last digit of the smallest numbers

    def ranks(self, values: NDArray[Any]) -> Ints:
        size = np.abs(values.astype(np.float64))
        powers = np.floor(np.log10(size) + 1e-15) - (self.digits - 1)
        powers = np.nan_to_num(powers).clip(self.least_power, _max_power(values.dtype))
        powers = powers.astype(np.int64)
        leading = np.rint(np.nan_to_num(size / 10.0**powers).clip(0, 10.0**self.digits))
        ranks = (powers - self.least_power) * self._decade + leading.astype(np.int64)
        return np.asarray(np.where(values < 0, -ranks, ranks))

    @property
    def _decade(self) -> int:
        return int(9 * 10 ** (self.digits - 1))

    def nearest(self, ranks: Ints, dtype: np.dtype[Any]) -> NDArray[Any]:
        decades = np.maximum((np.abs(ranks) - self._decade // 9) // self._decade, 0)
        leading = np.copysign(np.abs(ranks) - decades * self._decade, ranks)
        powers = (decades + self.least_power).clip(self.least_power, _max_power(dtype))
        scale = ROUNDED_POWERS[np.abs(powers)]  # an inexact one costs a correction of about a bit
        return np.asarray(np.where(powers < 0, leading / scale, leading * scale), dtype)

    def join(self, frame: Frame, next_plane: NextPlane) -> NDArray[Any]:
        require(1 <= self.digits <= _MAX_DIGITS, "a count of digits is out of range")
        require(abs(self.least_power) <= _max_power(frame.dtype), "a power of ten is out of range")
        nearest = self.nearest(next_plane(frame.derived()), frame.dtype)
        return corrected(nearest, next_plane(frame.derived()))


def split_significant(plane: Plane) -> Split | None:
    """For finite values over several decades."""
    sample = nonzero_sample(plane)[::_THINNING]
    if len(sample) < _MIN_SAMPLE:
        return None
    decades = np.floor(np.log10(np.abs(sample.astype(np.float64))))
    most = min(np.finfo(sample.dtype).precision - 1, _MAX_DIGITS)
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
    reach = _max_power(sample.dtype)
    kind = Significant(digits, int(np.clip(decades.min() - digits - 1, -reach, reach)))
    nearest = kind.nearest(kind.ranks(sample), sample.dtype)
    if correction_bits(sample, nearest) > _MAX_CORRECTION_BITS:
        return None
    ranks = kind.ranks(plane.values)
    misses = ordered(plane.values) - ordered(kind.nearest(ranks, plane.frame.dtype))
    parts = [Plane(part, plane.frame.derived()) for part in (ranks, misses)]
    return Split(kind, parts, certain=False)
