"""What a decoder knows about a plane of integers before it reads the values."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Frame:
    shape: tuple[int, ...]
    # Places that hold no value. They cost nothing, and what they decode to is unspecified.
    absent: Mask | None = None
    # For one column of a table: other columns that help to predict it, the most useful first.
    references: tuple[Floats, ...] = field(default=())
    # If the values are ranks in a sorted dictionary: the numbers that they stand for.
    levels: Floats | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def present(self, values: NDArray[np.generic]) -> NDArray[np.generic]:
        """The values that matter, flat."""
        return values.reshape(-1) if self.absent is None else values[~self.absent]
