"""How a plane is read: as rows, each of which may look back at a few earlier rows.

A *picture* has rows that are alike, and each looks at its neighbours in every dimension. *Channels*
are long rows with a character of their own, and each names the earlier rows that help it. A series
is one channel. The other columns of a table stand as given rows before the one that is coded.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.entropy.range_coder import RangeBuffer
from squashcomp.errors import require
from squashcomp.models.common.gamma_code import code_list
from squashcomp.models.plane import Ints, PlaneSpec

# Frozen: stored files depend on these constants.
MAX_SLOTS = 8  # earlier rows that one row may look at
MIN_WIDTH = 16  # shorter rows would be mostly padding
MAX_PERIOD = 1 << 12
MIN_PERIOD = 6  # shorter ones lie within every predictor's reach

_FLAT, _PICTURE, _PERIODIC = 1, 2, 4  # flags below a stored geometry's number of slots
_FLAG_BITS = 3


def _neighbour_lags(shape: tuple[int, ...]) -> list[int]:
    """Rows above, then the three facing rows of the slice before, and of the volume before."""
    steps = [math.prod(shape[axis:-1]) for axis in range(len(shape) - 2, 0, -1)][:2]
    if not steps:
        return [1, 2, 3, 4]
    lags = [1, 2] + [lag for step in steps for lag in (step, step + 1, step - 1)]
    return lags if len(steps) == 2 else [*lags, 2 * steps[0], 3]


@dataclass(frozen=True)
class Geometry:
    shape: tuple[int, ...]  # the plane's, or one row of all its values
    picture: bool = False
    given: int = 0  # rows before the first coded one
    period: int = 0  # of a cycle along the rows, or 0
    # For channels: how far back each row's reference rows lie, as a row of lags. 0 means none.
    reference_rows: Ints = field(default_factory=lambda: np.zeros((1, 0), np.int64))

    @property
    def width(self) -> int:
        return self.shape[-1]

    @property
    def rows(self) -> int:
        return math.prod(self.shape[:-1])

    @cached_property
    def lags(self) -> Ints:
        """The reference rows of every row, or one row that stands for all."""
        if self.given:
            return np.arange(1, self.given + 1, dtype=np.int64)[None]
        return (
            np.array([_neighbour_lags(self.shape)], np.int64)
            if self.picture
            else self.reference_rows
        )

    def arrange(self, array: NDArray[Any]) -> NDArray[Any]:
        """A plane as (rows, width)."""
        return array.reshape(self.rows, self.width)

    def write(self, out: FieldWriter, buffer: RangeBuffer) -> None:
        slots = self.reference_rows.shape[1]
        flat = len(self.shape) == 1
        flags = _FLAT * flat | _PICTURE * self.picture | _PERIODIC * bool(self.period)
        out.uint(slots << _FLAG_BITS | flags)
        if self.period:
            out.uint(self.period)
        if slots:
            code_list(buffer, self.reference_rows, slots)

    @classmethod
    def read(cls, fields: FieldReader, buffer: RangeBuffer, spec: PlaneSpec) -> "Geometry":
        packed = fields.uint(MAX_SLOTS << _FLAG_BITS | _FLAT | _PICTURE | _PERIODIC, "a geometry")
        flat, picture, slots = packed & _FLAT, bool(packed & _PICTURE), packed >> _FLAG_BITS
        period = fields.uint(MAX_PERIOD, "a period") if packed & _PERIODIC else 0
        shape = (spec.size,) if flat else spec.shape
        require(flat or (shape[-1] >= MIN_WIDTH and not spec.references), "rows are too short")
        require(not period or MIN_PERIOD <= period <= shape[-1], "a period is out of range")
        reference_rows = np.zeros((spec.size // shape[-1] if slots else 1, slots), np.int64)
        if slots:
            code_list(buffer, reference_rows, slots)
        return cls(shape, picture, len(spec.references), period, reference_rows)
