"""Floats at full precision, as integers that a model can predict."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import kernel
from squashcomp.compiler.machine import bit_length, get, put
from squashcomp.entropy.range_coder import (
    RangeBuffer,
    code_raw,
    reading_buffer,
    resume,
    suspend,
    writing_buffer,
)
from squashcomp.errors import require
from squashcomp.models.plane import RAW, Ints, Plane, PlaneSpec
from squashcomp.transforms.base import SIGNED, NextPlane, Transform, from_ordered, ordered

# Frozen: stored files depend on these constants.
_MAX_EXPONENT = 2048


@dataclass(frozen=True)
class Ordered(Transform):
    """Each float's place among all floats: nearly its logarithm, so it suits a wide range."""

    NAME, PARTS, KINDS = "float bits", ("",), "f"

    def split(self, plane: Plane) -> list[Plane]:
        return [Plane(ordered(plane.values), plane.spec.derived())]

    def join(self, spec: PlaneSpec, next_plane: NextPlane) -> NDArray[Any]:
        return from_ordered(next_plane(spec.derived(SIGNED[spec.dtype.itemsize])), spec.dtype)


@dataclass(frozen=True)
class FixedPoint(Transform):
    """value = ±(count + fraction) × 2**exponent. The fraction's bits are noise, and stay raw.

    A count of zero stands for a value that is listed apart: zeros, subnormals, the tiny, the huge.
    """

    NAME, PARTS, KINDS = "fixed point", ("", "noise", "exceptions"), "f"
    exponent: int
    precision: int  # significant bits in use, the leading one included

    def split(self, plane: Plane, counts: Ints) -> list[Plane]:
        """`counts` has one for each present value."""
        spec, size = plane.spec, self._noise_bytes(counts)
        buffer = writing_buffer(0, size)
        self._exchange(buffer, counts, ordered(plane.present).copy(), spec.dtype)
        noise, exceptions = Plane.of(buffer.raw[:size]), Plane.of(plane.present[counts == 0])
        return [Plane(spec.spread_out(counts), spec.derived()), noise, exceptions]

    def join(self, spec: PlaneSpec, next_plane: NextPlane) -> NDArray[Any]:
        info = np.finfo(spec.dtype)
        in_range = 0 < self.precision <= info.nmant + 1 and abs(self.exponent) < _MAX_EXPONENT
        require(in_range, "a fixed point is out of range")
        counts = spec.present(next_plane(spec.derived()))
        noise = next_plane(PlaneSpec((self._noise_bytes(counts),), RAW))
        ranks = np.empty(len(counts), np.int64)
        buffer = reading_buffer(np.zeros(0, np.uint32), noise.data)
        self._exchange(buffer, counts, ranks, spec.dtype)
        values, listed = from_ordered(ranks, spec.dtype), counts == 0
        values[listed] = next_plane(PlaneSpec((int(np.count_nonzero(listed)),), spec.dtype))
        return spec.spread_out(values)

    def _noise_bytes(self, counts: Ints) -> int:
        return (_count_noise_bits(counts, self.precision) + 7) // 8

    def _exchange(
        self, buffer: RangeBuffer, counts: Ints, ranks: Ints, dtype: np.dtype[Any]
    ) -> None:
        info = np.finfo(dtype)
        _exchange(buffer, counts, ranks, self.exponent - info.minexp, self.precision, info.nmant)


@kernel
def _count_noise_bits(counts: Ints, precision: int) -> int:
    bits = 0
    for count in counts:
        bits += max(precision - bit_length(abs(count)), 0) if count != 0 else 0
    return bits


@kernel
def _exchange(
    buffer: RangeBuffer, counts: Ints, ranks: Ints, biased: int, precision: int, mantissa: int
) -> None:
    """Write the noise bits of `ranks` (the floats' `ordered` bits), or rebuild those from them."""
    coder = resume(buffer)
    unused = mantissa + 1 - precision
    for index in range(len(counts)):
        count, rank = get(counts, index), get(ranks, index)
        if count == 0:
            continue
        length = bit_length(abs(count))
        noisy = max(precision - length, 0)
        coder, noise = code_raw(coder, noisy, (rank ^ rank >> 63) >> unused)
        significand = (abs(count) << noisy | noise) >> max(length - precision, 0) << unused
        size = (biased + length) << mantissa | significand & ((1 << mantissa) - 1)
        put(ranks, index, size ^ count >> 63)
    suspend(coder)
