"""Values that were seen before: in runs, or named by how far back they lie."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import kernel
from squashcomp.compiler.machine import get, put
from squashcomp.errors import require
from squashcomp.models.plane import Ints, Plane, PlaneSpec
from squashcomp.transforms.base import NextPlane, Transform, from_ordered, ordered


@dataclass(frozen=True)
class Repeats(Transform):
    """A distance among the present values for each, or 0 for one that is coded afresh."""

    NAME, PARTS = "repeats", ("distances", "")

    def split(self, plane: Plane, distances: Ints) -> list[Plane]:
        spec, placed = plane.spec, plane.spec.spread_out(distances)
        return [Plane(placed, spec.derived()), Plane(plane.values, spec.without(placed != 0))]

    def join(self, spec: PlaneSpec, next_plane: NextPlane) -> NDArray[Any]:
        distances = next_plane(spec.derived())
        fresh = next_plane(spec.without(distances != 0))
        values = ordered(spec.present(fresh))
        _copy_back(values, spec.present(distances))
        return from_ordered(spec.spread_out(values), spec.dtype)


@kernel
def _copy_back(values: Ints, distances: Ints) -> None:
    for index in range(len(values)):
        put(values, index, get(values, index - min(max(get(distances, index), 0), index)))


@dataclass(frozen=True)
class Runs(Transform):
    NAME, PARTS = "runs", ("lengths", "")
    WRAPS = True
    count: int

    def split(self, plane: Plane, starts: Ints) -> list[Plane]:
        """`starts` are the places of the runs among the present values."""
        return [Plane.of(np.diff(starts)), Plane.of(plane.widened(plane.stored_present[starts]))]

    def join(self, spec: PlaneSpec, next_plane: NextPlane) -> NDArray[Any]:
        require(0 < self.count <= spec.count, "a count of runs is out of range")
        lengths = next_plane(PlaneSpec((self.count - 1,)))
        last = spec.count - int(lengths.clip(0, spec.count).sum())
        require(last > 0 and lengths.min(initial=1) > 0, "a run's length is out of range")
        values = next_plane(PlaneSpec((self.count,), spec.dtype))
        return spec.spread_out(np.repeat(values, np.append(lengths, last)))
