"""A plane of numbers, and its spec: what a decoder knows before it reads the values."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.memory import aligned_copy

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Mask = NDArray[np.bool_]

# Frozen: stored files depend on these constants.
INTEGER = np.dtype(np.int64)
RAW = np.dtype(np.uint8)  # the dtype of a plane of bytes that no model should look at


@dataclass(frozen=True)
class PlaneSpec:
    shape: tuple[int, ...]
    # Or a native float, which transforms turn into integers. A decoder may ask for a narrower
    # signed integer, and then gets the values' low bits.
    dtype: np.dtype[Any] = INTEGER
    # Places that hold no value. They cost nothing, and what they decode to is unspecified.
    absent: Mask | None = None
    # For one column of a table: other columns that predict it as numbers, the most useful first,
    references: tuple[Floats, ...] = ()
    # and those whose exact values say something about it.
    contexts: tuple[Ints, ...] = ()
    # If the values are ranks in a sorted dictionary: the numbers that they stand for.
    levels: Floats | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def count(self) -> int:
        """Of the values that are present."""
        return self.size - (0 if self.absent is None else int(np.count_nonzero(self.absent)))

    def derived(self, dtype: np.dtype[Any] = INTEGER, levels: Floats | None = None) -> "PlaneSpec":
        """The spec of another plane with a value in the same places."""
        return PlaneSpec(self.shape, dtype, self.absent, self.references, self.contexts, levels)

    def without(self, places: Mask) -> "PlaneSpec":
        return replace(self, absent=places if self.absent is None else places | self.absent)

    def present(self, values: NDArray[Any]) -> NDArray[Any]:
        """Those of a whole plane's values that matter, flat."""
        return values.reshape(-1) if self.absent is None else values[~self.absent]

    def spread_out(self, present: NDArray[Any]) -> NDArray[Any]:
        """A whole plane from its present values, with zeros elsewhere."""
        if self.absent is None:
            return present.reshape(self.shape)
        values = np.zeros(self.shape, present.dtype)
        values[~self.absent] = present
        return values

    def among_present(self, places: Mask) -> Mask:
        return places if self.absent is None else places & ~self.absent


class Plane:
    """What an encoder has. The values are contiguous and writable, as the spec describes.

    Integers may be `stored` in a narrower type. They are widened only if `values` is asked for.
    """

    def __init__(self, stored: NDArray[Any], spec: PlaneSpec) -> None:
        self.stored, self.spec = stored, spec
        self.sorted_sample: NDArray[Any] | None = None  # kept here by the search

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Plane":
        return cls(values, PlaneSpec(values.shape, values.dtype))

    @cached_property
    def values(self) -> NDArray[Any]:
        wanted = self.spec.dtype
        return self.stored if self.stored.dtype == wanted else aligned_copy(self.stored, wanted)

    @cached_property
    def stored_present(self) -> NDArray[Any]:
        return self.spec.present(self.stored)

    @cached_property
    def present(self) -> NDArray[Any]:
        if self.spec.absent is None:
            return self.values.reshape(-1)
        return self.widened(self.stored_present)

    def widened(self, some: NDArray[Any]) -> NDArray[Any]:
        """Some of the stored values, in the spec's type."""
        return some.astype(self.spec.dtype, copy=False)

    @cached_property
    def bounds(self) -> tuple[Any, Any]:
        """The least and the greatest value, or NaNs if any value is one."""
        return self.widened(self.stored_present.min()), self.widened(self.stored_present.max())


def held_over(values: NDArray[Any], absent: Mask | None) -> NDArray[Any]:
    """With each absent value replaced by the last present one along the rows, or else by 0."""
    if absent is None:
        return values
    latest = np.maximum.accumulate(np.where(absent, 0, np.arange(values.shape[-1])), axis=-1)
    return np.take_along_axis(np.where(absent, 0, values), latest, axis=-1)
