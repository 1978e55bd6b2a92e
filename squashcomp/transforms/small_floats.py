"""Integers that are the bits of 16-bit floats: bfloat16 or float16."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.errors import require
from squashcomp.models.plane import Plane, PlaneSpec
from squashcomp.transforms.base import NextPlane, Transform
from squashcomp.transforms.float_bits import FixedPoint

# Frozen: stored files depend on these constants.
WIDTH = 16
CARRIERS = {7: "f4", 10: "f2"}  # by bits of mantissa: the float whose top bits these are


def as_floats(plane: Plane, mantissa: int) -> Plane:
    carrier = np.dtype(CARRIERS[mantissa])
    bits = plane.stored.astype(f"u{carrier.itemsize}") << 8 * carrier.itemsize - WIDTH
    return Plane(bits.view(carrier), plane.spec.derived(carrier))


@dataclass(frozen=True)
class SmallFloats(Transform):
    """Its parts are those that `FixedPoint` makes of `as_floats`."""

    NAME, PARTS, KINDS = "small floats", FixedPoint.PARTS, "i"
    WRAPS = True
    mantissa: int
    is_signed: int  # whether the integers are
    exponent: int
    precision: int

    def join(self, spec: PlaneSpec, next_plane: NextPlane) -> NDArray[Any]:
        require(self.mantissa in CARRIERS, "a small float has an unknown form")
        carrier = np.dtype(CARRIERS[self.mantissa])
        floats = FixedPoint(self.exponent, self.precision).join(spec.derived(carrier), next_plane)
        bits = floats.view(f"{'i' if self.is_signed else 'u'}{carrier.itemsize}")
        integers: NDArray[Any] = bits >> 8 * carrier.itemsize - WIDTH
        return integers.astype(spec.dtype, copy=False)
