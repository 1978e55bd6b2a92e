"""What every transform is: a plane ⇄ a few simpler planes, exactly."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.models.plane import Floats, Ints, Plane, PlaneSpec

# Frozen: stored files depend on these constants.
SIGNED = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}

NextPlane = Callable[[PlaneSpec], NDArray[Any]]  # decodes the next part, given its spec


@dataclass(frozen=True)
class Transform(ABC):
    """Its fields, each an int or a float, are what is stored.

    Beside `join` stands `split`, which takes what a finder has found out and returns the parts.
    """

    NAME: ClassVar[str]
    PARTS: ClassVar[tuple[str, ...]]  # a name for each plane; "" for the one that carries on
    KINDS: ClassVar[str] = "if"  # the kinds of dtype that it takes
    WRAPS: ClassVar[bool] = False  # whether `join` works in narrow integers too

    @abstractmethod
    def join(self, spec: PlaneSpec, next_plane: NextPlane) -> NDArray[Any]:
        """Restore the plane. The parts and the parameters may be nonsense."""

    def write(self, out: FieldWriter) -> None:
        for field in fields(self):
            (out.float64 if field.type is float else out.sint)(getattr(self, field.name))

    @classmethod
    def read(cls, source: FieldReader) -> Self:
        return cls(*(source.float64() if f.type is float else source.sint() for f in fields(cls)))


class Split(NamedTuple):
    transform: Transform
    parts: list[Plane]
    certain: bool = True  # that it pays; otherwise a trial must show it


def bits_of(values: NDArray[Any]) -> NDArray[Any]:
    """A view as signed integers, in which NaNs and signed zeros compare as what they are."""
    return values.view(SIGNED[values.itemsize])


@functools.cache
def least_safe(dtype: np.dtype[Any]) -> float:
    """Decoders do no arithmetic on smaller floats, which some processes flush to zero."""
    return float(np.finfo(np.promote_types(dtype, np.float32)).smallest_normal)


def safe_numbers(values: NDArray[Any]) -> Floats:
    """A float64 copy for models to compute with, in which the very small are zero."""
    numbers = values.astype(np.float64)
    if values.dtype.kind == "f":
        numbers[np.abs(numbers) < least_safe(np.dtype(np.float32))] = 0
    return numbers


def _flip_negatives(bits: NDArray[Any]) -> NDArray[Any]:
    sign = 8 * bits.itemsize - 1
    flips: NDArray[Any] = bits >> sign
    flips &= (1 << sign) - 1
    flips ^= bits
    return flips


def ordered(values: NDArray[Any]) -> Ints:
    """Integers in the order of the values, one apart for neighbouring floats."""
    if values.dtype.kind == "i":
        return values
    return _flip_negatives(bits_of(values)).astype(np.int64, copy=False)


def from_ordered(ranks: Ints, dtype: np.dtype[Any]) -> NDArray[Any]:
    if dtype.kind == "i":
        return ranks
    return _flip_negatives(ranks.astype(SIGNED[dtype.itemsize], copy=False)).view(dtype)
