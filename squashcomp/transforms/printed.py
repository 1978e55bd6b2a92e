"""Counts of a decimal unit that were float32 values, printed with more digits than those have.

1229.23 becomes 1229.22998 in that way. The extra digits follow from the others, and the float32
values may well be short decimals in their turn.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.errors import require
from squashcomp.models.frame import Frame, Ints, Plane
from squashcomp.transforms.base import NextPlane, Split, Transform
from squashcomp.transforms.scaled import POWERS_OF_TEN

_MAX_DECIMALS = 12  # a float32 times this power of ten is still exact as a float64

_SINGLE = np.dtype(np.float32)
_MAX_COUNT = 2.0**62
# From these counts on, neighbouring float32 values are at least two units apart, and eight.
_TELLING, _SURE = 1 << 25, 1 << 27
_SAMPLE, _MIN_DISTINCT = 128, 24
_MIN_FITTING_SHARE = 0.97


@dataclass(frozen=True)
class PrintedSingles(Transform):
    """count = a float32 × 10**decimals, rounded, plus a correction that is nearly always zero."""

    NAME, PARTS, KINDS = "printed float32", ("", "corrections"), "i"
    decimals: int

    def join(self, frame: Frame, next_plane: NextPlane) -> Ints:
        require(0 <= self.decimals <= _MAX_DECIMALS, "a decimal scale is out of range")
        counts = _printed(next_plane(frame.derived(_SINGLE)), POWERS_OF_TEN[self.decimals])
        counts += next_plane(frame.derived())
        return counts


def _singles(counts: Ints, power: Any) -> NDArray[Any]:
    return np.asarray(counts / power, _SINGLE)


def _printed(singles: NDArray[Any], power: Any) -> Ints:
    counts = np.rint(np.multiply(singles, power, dtype=np.float64))
    return np.asarray(np.fmin(np.fmax(counts, -_MAX_COUNT), _MAX_COUNT), np.int64)


def split_printed(plane: Plane) -> Split | None:
    lowest, highest = plane.bounds
    if lowest > -_TELLING and highest < _TELLING:
        return None
    sample = plane.ranked[:: len(plane.ranked) // _SAMPLE + 1]
    telling = np.unique(sample[np.abs(sample) >= _TELLING])
    if len(telling) < _MIN_DISTINCT:
        return None
    powers = POWERS_OF_TEN[: _MAX_DECIMALS + 1, None]
    shares = (_printed(_singles(telling, powers), powers) == telling).mean(axis=1)
    if shares.max() < _MIN_FITTING_SHARE:
        return None
    decimals, frame = int(shares.argmax()), plane.frame
    singles = _singles(plane.values, POWERS_OF_TEN[decimals])
    misses = plane.values - _printed(singles, POWERS_OF_TEN[decimals])
    parts = [Plane(singles, frame.derived(_SINGLE)), Plane(misses, frame.derived())]
    return Split(PrintedSingles(decimals), parts, certain=bool(np.abs(sample).min() >= _SURE))
