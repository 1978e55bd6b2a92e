"""Floats that are integers in disguise: decimals, and readings times a gain plus an offset."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import kernel
from squashcomp.compiler.machine import get, put
from squashcomp.compiler.memory import aligned_empty
from squashcomp.errors import require
from squashcomp.models.plane import Ints, Plane, PlaneSpec
from squashcomp.transforms.base import SIGNED, NextPlane, Transform, from_ordered, ordered

# Frozen: stored files depend on these constants.
ROUNDED_POWERS = np.array([float(10**power) for power in range(301)])  # of ten
POWERS_OF_TEN = ROUNDED_POWERS[:23]  # all that are exact
_TABLE_SLACK = 1 << 16

# Free: these are no part of the format.
DOUBLE_BITS = 53
MAX_EXACT_COUNT = 2.0**DOUBLE_BITS


@dataclass(frozen=True)
class Scaled(Transform):
    """value = (count × step + offset) / divisor, then a correction in the last place.

    The correction makes it exact for any finite value, so an odd one costs only itself. If it is
    `tabled`, it is stored once for each distinct count.
    """

    NAME, PARTS, KINDS = "scaled", ("", "corrections"), "f"
    step: float = 1.0
    offset: float = 0.0
    decimals: int = 0  # the divisor is ten to this power
    tabled: int = 0

    def counts(self, values: NDArray[Any]) -> Ints:
        scaled = np.multiply(values, POWERS_OF_TEN[self.decimals], dtype=np.float64)
        if (self.step, self.offset) != (1, 0):
            scaled = (scaled - self.offset) / self.step
        scaled.clip(-MAX_EXACT_COUNT, MAX_EXACT_COUNT, out=scaled)
        return np.asarray(np.rint(scaled, out=scaled), np.int64)

    def nearest(self, counts: Ints, dtype: np.dtype[Any]) -> NDArray[Any]:
        values = aligned_empty(counts.shape, dtype if dtype == np.float32 else np.float64)
        divisor = POWERS_OF_TEN[self.decimals]
        _scale(
            counts.reshape(-1), float(self.step), float(self.offset), divisor, values.reshape(-1)
        )
        return values.astype(dtype, copy=False)

    def split(self, plane: Plane) -> list[Plane]:
        """With a correction for each value. `correction_table` makes the other form from these."""
        counts = self.counts(plane.values)
        misses = ordered(plane.values) - ordered(self.nearest(counts, plane.spec.dtype))
        return [Plane(part, plane.spec.derived()) for part in (counts, misses)]

    def join(self, spec: PlaneSpec, next_plane: NextPlane) -> NDArray[Any]:
        require(0 <= self.decimals < len(POWERS_OF_TEN), "a decimal scale is out of range")
        counts = next_plane(spec.derived())
        if self.tabled:
            rows = _table_rows(Plane(counts, spec.derived()))
            require(rows is not None, "a table of corrections is out of range")
            assert rows is not None
            table = next_plane(PlaneSpec((int(rows.max(initial=0)) + 1,)))
            corrections = spec.spread_out(table[rows])
        else:
            corrections = next_plane(spec.derived(SIGNED[spec.dtype.itemsize]))
        return corrected(self.nearest(counts, spec.dtype), corrections)


@kernel
def _scale(counts: Ints, step: float, offset: float, divisor: float, values: NDArray[Any]) -> None:
    for index in range(len(counts)):
        put(values, index, (float(get(counts, index)) * step + offset) / divisor)


def corrected(nearest: NDArray[Any], corrections: NDArray[Any]) -> NDArray[Any]:
    if not np.count_nonzero(corrections):
        return nearest
    return from_ordered(ordered(nearest) + corrections, nearest.dtype)


def _table_rows(counts: Plane) -> Ints | None:
    """Each present count's rank among the distinct ones, unless they are too far apart."""
    if not len(counts.present):
        return None
    lowest, highest = map(int, counts.bounds)
    if highest - lowest > len(counts.present) + _TABLE_SLACK:
        return None
    shifted = counts.present - lowest
    used = np.zeros(highest - lowest + 1, bool)
    used[shifted] = True
    return np.asarray((np.cumsum(used) - 1)[shifted])


def correction_table(counts: Plane, corrections: Plane) -> Ints | None:
    """The correction of each distinct count, if each has only one."""
    if (rows := _table_rows(counts)) is None:
        return None
    table = np.zeros(int(rows.max()) + 1, np.int64)
    table[rows] = corrections.present
    return table if (table[rows] == corrections.present).all() else None
