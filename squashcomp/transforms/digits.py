"""Floats with less precision than their type, and integers that were such floats."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.errors import require
from squashcomp.models.plane import Ints, Plane, PlaneSpec
from squashcomp.transforms.base import NextPlane, Transform, ordered
from squashcomp.transforms.scaled import POWERS_OF_TEN, ROUNDED_POWERS, corrected

# Frozen: stored files depend on these constants.
MAX_SIGNIFICANT = 14  # digits
_MAX_SINGLE_POWER = 37  # its reciprocal is not subnormal, as the last power's is not in a float64
MAX_DECIMALS = 12  # a float32 times this power of ten is still exact as a float64
_SINGLE = np.dtype(np.float32)
_MAX_COUNT = 2.0**62


@dataclass(frozen=True)
class Widened(Transform):
    """float32 values that were kept as float64."""

    NAME, PARTS, KINDS = "widened", ("",), "f"

    def split(self, spec: PlaneSpec, narrow: NDArray[np.float32]) -> list[Plane]:
        return [Plane(narrow, spec.derived(narrow.dtype))]

    def join(self, spec: PlaneSpec, next_plane: NextPlane) -> NDArray[Any]:
        require(spec.dtype == np.float64, "only float64 can have been widened")
        return next_plane(spec.derived(np.dtype(np.float32))).astype(np.float64)


def max_power(dtype: np.dtype[Any]) -> int:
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
        powers = np.nan_to_num(powers).clip(self.least_power, max_power(values.dtype))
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
        powers = (decades + self.least_power).clip(self.least_power, max_power(dtype))
        scale = ROUNDED_POWERS[np.abs(powers)]  # an inexact one costs a correction of about a bit
        return np.asarray(np.where(powers < 0, leading / scale, leading * scale), dtype)

    def split(self, plane: Plane) -> list[Plane]:
        ranks = self.ranks(plane.values)
        misses = ordered(plane.values) - ordered(self.nearest(ranks, plane.spec.dtype))
        return [Plane(part, plane.spec.derived()) for part in (ranks, misses)]

    def join(self, spec: PlaneSpec, next_plane: NextPlane) -> NDArray[Any]:
        require(1 <= self.digits <= MAX_SIGNIFICANT, "a count of digits is out of range")
        require(abs(self.least_power) <= max_power(spec.dtype), "a power of ten is out of range")
        nearest = self.nearest(next_plane(spec.derived()), spec.dtype)
        return corrected(nearest, next_plane(spec.derived()))


@dataclass(frozen=True)
class PrintedSingles(Transform):
    """count = a float32 × 10**decimals, rounded, plus a correction that is nearly always zero.

    1229.23 becomes 1229.22998 in that way. The extra digits follow from the others.
    """

    NAME, PARTS, KINDS = "printed float32", ("", "corrections"), "i"
    decimals: int

    def split(self, plane: Plane) -> list[Plane]:
        singles = to_singles(plane.values, POWERS_OF_TEN[self.decimals])
        misses = plane.values - printed_counts(singles, POWERS_OF_TEN[self.decimals])
        return [Plane(singles, plane.spec.derived(_SINGLE)), Plane(misses, plane.spec.derived())]

    def join(self, spec: PlaneSpec, next_plane: NextPlane) -> Ints:
        require(0 <= self.decimals <= MAX_DECIMALS, "a decimal scale is out of range")
        counts = printed_counts(next_plane(spec.derived(_SINGLE)), POWERS_OF_TEN[self.decimals])
        counts += next_plane(spec.derived())
        return counts


def to_singles(counts: Ints, power: Any) -> NDArray[Any]:
    return np.asarray(counts / power, _SINGLE)


def printed_counts(singles: NDArray[Any], power: Any) -> Ints:
    counts = np.rint(np.multiply(singles, power, dtype=np.float64))
    return np.asarray(np.fmin(np.fmax(counts, -_MAX_COUNT), _MAX_COUNT), np.int64)
