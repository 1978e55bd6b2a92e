"""A plane of numbers, and what a decoder knows about it before it reads the values."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Mask = NDArray[np.bool_]

INTEGER = np.dtype(np.int64)

RANKED = 4096  # values in a plane's sorted sample

_SAMPLE_STRIPS = 16


@dataclass(frozen=True)
class Frame:
    shape: tuple[int, ...]
    dtype: np.dtype[Any] = INTEGER  # or a native float, which transforms turn into integers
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

    @property
    def count(self) -> int:
        """Of the values that are present."""
        return self.size - (0 if self.absent is None else int(np.count_nonzero(self.absent)))

    def derived(self, dtype: np.dtype[Any] = INTEGER, levels: Floats | None = None) -> "Frame":
        """The frame of another plane with a value in the same places."""
        return Frame(self.shape, dtype, self.absent, self.references, self.contexts, levels)

    def without(self, places: Mask) -> "Frame":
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
    """What an encoder has. The values are contiguous and writable, as the frame describes."""

    def __init__(self, values: NDArray[Any], frame: Frame) -> None:
        self.values, self.frame, self.present = values, frame, frame.present(values)

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Plane":
        return cls(values, Frame(values.shape, values.dtype))

    @cached_property
    def ranked(self) -> NDArray[Any]:
        """A sample, sorted, with any NaNs last."""
        return np.sort(self.sample(RANKED))

    @cached_property
    def bounds(self) -> tuple[Any, Any]:
        """The least and the greatest value. The second is NaN if any value is."""
        if len(self.present) <= RANKED:
            return self.ranked[0], self.ranked[-1]
        return self.present.min(), self.present.max()

    def sample(self, size: int) -> NDArray[Any]:
        """About so many of the present values, in evenly spread strips."""
        values = self.present
        if len(values) <= size:
            return values
        each = len(values) // _SAMPLE_STRIPS
        strips = values[: each * _SAMPLE_STRIPS].reshape(_SAMPLE_STRIPS, each)
        length = size // _SAMPLE_STRIPS
        first = (each - length) // 2
        return strips[:, first : first + length].ravel()


def middle(values: NDArray[Any]) -> Any:
    """A median that is one of the values."""
    ordered = values.copy()
    ordered.partition(len(values) // 2)
    return ordered[len(values) // 2]


def central(values: NDArray[Any], size: int) -> NDArray[Any]:
    """The stretch of at most so many values about the centre of a series."""
    first = max(len(values) // 2 - size // 2, 0)
    return values[first : first + size]


def held_over(values: NDArray[Any], absent: Mask | None) -> NDArray[Any]:
    """With each absent value replaced by the last present one along the rows, or else by 0."""
    if absent is None:
        return values
    latest = np.maximum.accumulate(np.where(absent, 0, np.arange(values.shape[-1])), axis=-1)
    return np.take_along_axis(np.where(absent, 0, values), latest, axis=-1)
