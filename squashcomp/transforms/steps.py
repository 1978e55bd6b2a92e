"""Integers on a coarser grid, or on the move: a common step, and differences."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import kernel
from squashcomp.compiler.machine import get, put, wrapping_add, wrapping_mul
from squashcomp.models.plane import Ints, Plane, PlaneSpec, held_over
from squashcomp.transforms.base import NextPlane, Transform


@dataclass(frozen=True)
class Step(Transform):
    """value = quotient × step + offset + remainder, where the remainder is mostly zero."""

    NAME, PARTS, KINDS = "step", ("remainder", ""), "i"
    WRAPS = True
    step: int
    offset: int

    def split(self, plane: Plane) -> list[Plane]:
        shifted = plane.values - self.offset
        quotient = (shifted + (self.step - 1) // 2) // self.step
        shifted -= quotient * self.step
        return [Plane(part, plane.spec.derived()) for part in (shifted, quotient)]

    def join(self, spec: PlaneSpec, next_plane: NextPlane) -> Ints:
        remainder = next_plane(spec.derived(spec.dtype))
        values = next_plane(spec.derived(spec.dtype))
        _multiply_out(values.reshape(-1), remainder.reshape(-1), self.step, self.offset)
        return values


@kernel
def _multiply_out(values: NDArray[Any], remainders: NDArray[Any], step: int, offset: int) -> None:
    for index in range(len(values)):
        whole = wrapping_add(wrapping_mul(get(values, index), step), offset)
        put(values, index, wrapping_add(whole, get(remainders, index)))


@dataclass(frozen=True)
class Difference(Transform):
    """Each value minus the one before it in its row."""

    NAME, PARTS, KINDS = "difference", ("first", ""), "i"

    def split(self, plane: Plane) -> list[Plane]:
        spec = plane.spec
        values, changes = held_over(plane.values, spec.absent), np.empty(spec.shape, np.int64)
        np.subtract(values[..., 1:], values[..., :-1], out=changes[..., 1:])
        changes[..., 0] = changes[..., 1]  # never used, so it may as well be typical
        return [Plane.of(values[..., 0].flatten()), Plane(changes, _spec_of_changes(spec))]

    def join(self, spec: PlaneSpec, next_plane: NextPlane) -> Ints:
        firsts = next_plane(PlaneSpec((spec.size // spec.shape[-1],)))
        changes = next_plane(_spec_of_changes(spec))
        if spec.absent is not None:
            changes[spec.absent] = 0
        changes[..., 0] = firsts.reshape(spec.shape[:-1])
        return np.cumsum(changes, axis=-1, out=changes)


def _spec_of_changes(spec: PlaneSpec) -> PlaneSpec:
    references = tuple(np.diff(column, prepend=column[0]) for column in spec.references)
    return PlaneSpec(spec.shape, absent=spec.absent, references=references, contexts=spec.contexts)
