"""Few distinct values: list them once, and code each value's rank in the list."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import kernel
from squashcomp.compiler.machine import get, put
from squashcomp.compiler.memory import aligned_empty
from squashcomp.errors import require
from squashcomp.models.plane import INTEGER, Floats, Plane, PlaneSpec
from squashcomp.transforms.base import SIGNED, NextPlane, Transform, bits_of, safe_numbers

# Frozen: stored files depend on these constants.
MAX_ENTRIES = 1 << 17
_WIDEST_GAP = 2.0**10  # between levels, as a multiple of the usual one


@dataclass(frozen=True)
class Dictionary(Transform):
    """In sorted order ranks stay predictable. For categories, the commonest come first."""

    NAME, PARTS = "dictionary", ("entries", "")
    WRAPS = True
    count: int
    is_sorted: int

    def split(
        self, spec: PlaneSpec, entries: NDArray[Any], ranks: NDArray[np.int32]
    ) -> list[Plane]:
        """`ranks` has each present value's place among the entries."""
        ranked = spec.derived(levels=_levels(entries) if self.is_sorted else None)
        return [Plane.of(entries), Plane(spec.spread_out(ranks), ranked)]

    def join(self, spec: PlaneSpec, next_plane: NextPlane) -> NDArray[Any]:
        require(
            0 < self.count <= min(spec.size, MAX_ENTRIES), "a dictionary's size is out of range"
        )
        entries = next_plane(
            PlaneSpec((self.count,), INTEGER if spec.dtype.kind == "i" else spec.dtype)
        )
        ranks = next_plane(spec.derived(SIGNED[4], _levels(entries) if self.is_sorted else None))
        return looked_up(entries.astype(spec.dtype, copy=False), ranks)


def looked_up(entries: NDArray[Any], ranks: NDArray[np.int32]) -> NDArray[Any]:
    """`entries[ranks]`, with the last entry for a rank that is out of range."""
    values = aligned_empty(ranks.shape, entries.dtype)
    _look_up(bits_of(entries), ranks.reshape(-1), bits_of(values).reshape(-1))
    return values


@kernel
def _look_up(entries: NDArray[Any], ranks: NDArray[np.int32], values: NDArray[Any]) -> None:
    last = np.uint32(len(entries) - 1)
    for index in range(len(ranks)):
        put(values, index, get(entries, min(np.uint32(get(ranks, index)), last)))


def _levels(entries: NDArray[Any]) -> Floats | None:
    """The entries as numbers, in units that suit a model of integers, if they are that tame."""
    gaps = np.diff(safe_numbers(entries))
    if not len(gaps) or not np.isfinite(gaps).all() or gaps.min() <= 0:
        return None
    gaps /= np.sort(gaps)[len(gaps) // 2]
    return np.concatenate([[0], np.cumsum(np.clip(gaps, 1 / _WIDEST_GAP, _WIDEST_GAP))])
