"""Values that stand apart: one constant, rare others, or those under a mask."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.errors import require
from squashcomp.models.plane import Ints, Mask, Plane, PlaneSpec
from squashcomp.transforms.base import SIGNED, NextPlane, Transform, bits_of, from_ordered


@dataclass(frozen=True)
class Constant(Transform):
    NAME, PARTS = "constant", ()
    WRAPS = True
    value: int  # as `ordered` gives it

    def join(self, spec: PlaneSpec, next_plane: NextPlane) -> NDArray[Any]:
        if not self.value:
            return np.zeros(spec.shape, spec.dtype)
        value = bits_of(
            from_ordered(np.array([self.value]), spec.dtype).astype(spec.dtype, copy=False)
        )[0]
        return np.full(spec.shape, value).view(spec.dtype)


@dataclass(frozen=True)
class Masked(Transform):
    """Some places are set aside: their values are listed apart, and the models skip them."""

    NAME, PARTS = "masked", ("mask", "exceptions", "")
    WRAPS = True

    def split(self, plane: Plane, places: Mask) -> list[Plane]:
        spec, places = plane.spec, plane.spec.among_present(places)
        mask = Plane(places.view(np.uint8), spec.derived())
        return [
            mask,
            Plane.of(plane.widened(plane.stored[places])),
            Plane(plane.stored, spec.without(places)),
        ]

    def join(self, spec: PlaneSpec, next_plane: NextPlane) -> NDArray[Any]:
        places = spec.among_present(next_plane(spec.derived(SIGNED[1])) != 0)
        exceptions = next_plane(PlaneSpec((int(np.count_nonzero(places)),), spec.dtype))
        values = next_plane(spec.without(places))
        values[places] = exceptions
        return values


@dataclass(frozen=True)
class Sparse(Transform):
    """Nearly every value is the same, so the others are listed with the gaps between them."""

    NAME, PARTS = "sparse", ("gaps", "")
    WRAPS = True
    usual: int
    count: int

    def split(self, plane: Plane, places: Ints) -> list[Plane]:
        """`places` are the flat indices of the other values."""
        return [Plane.of(np.diff(places, prepend=-1) - 1), Plane.of(plane.values.ravel()[places])]

    def join(self, spec: PlaneSpec, next_plane: NextPlane) -> NDArray[Any]:
        require(0 < self.count <= spec.size, "a count is out of range")
        places = np.cumsum(next_plane(PlaneSpec((self.count,))) + 1) - 1
        require(places.min() >= 0 and places.max() < spec.size, "a position is out of range")
        values = Constant(self.usual).join(spec, next_plane)
        values.reshape(-1)[places] = next_plane(PlaneSpec((self.count,), spec.dtype))
        return values
