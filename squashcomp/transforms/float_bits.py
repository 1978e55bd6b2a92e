"""Floats at full precision, as integers that a linear model can predict."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import kernel
from squashcomp.compiler.machine import bit_length, get, put
from squashcomp.errors import require
from squashcomp.models.frame import Frame, Ints, Plane
from squashcomp.rangecoder.compiled import (
    Stream,
    code_raw,
    reading_stream,
    resume,
    suspend,
    writing_stream,
)
from squashcomp.transforms.base import NextPlane, Split, Transform, bits_of, from_ordered, ordered
from squashcomp.transforms.scaled import nonzero_sample

RAW = np.dtype(np.uint8)  # the dtype of a plane of bytes that no model should look at

_MAX_COUNT_BITS = 61
_MAX_EXPONENT = 2048
_VALUES_PER_LARGER = 32  # one value in so many may be larger than the one that sets the unit
_VALUES_PER_EXCEPTION = 8  # at the least


@dataclass(frozen=True)
class Ordered(Transform):
    """Each float's place among all floats: nearly its logarithm, so it suits a wide range."""

    NAME, PARTS, KINDS = "float bits", ("",), "f"

    def join(self, frame: Frame, next_plane: NextPlane) -> NDArray[Any]:
        return from_ordered(next_plane(frame.derived()), frame.dtype)


def split_ordered(plane: Plane) -> Split:
    return Split(Ordered(), [Plane(ordered(plane.values), plane.frame.derived())], certain=False)


@dataclass(frozen=True)
class FixedPoint(Transform):
    """value = ±(count + fraction) × 2**exponent. The fraction's bits are noise, and stay raw.

    A count of zero stands for a value that is listed apart: zeros, subnormals, the tiny, the huge.
    """

    NAME, PARTS, KINDS = "fixed point", ("", "noise", "exceptions"), "f"
    exponent: int
    precision: int  # significant bits in use, the leading one included

    def join(self, frame: Frame, next_plane: NextPlane) -> NDArray[Any]:
        info = np.finfo(frame.dtype)
        in_range = 0 < self.precision <= info.nmant + 1 and abs(self.exponent) < _MAX_EXPONENT
        require(in_range, "a fixed point is out of range")
        counts = frame.present(next_plane(frame.derived()))
        noise = next_plane(Frame((self._noise_bytes(counts),), RAW))
        ranks = np.empty(len(counts), np.int64)
        stream = reading_stream(np.zeros(0, np.uint32), noise.data)
        self._exchange(stream, counts, ranks, frame.dtype)
        values, listed = from_ordered(ranks, frame.dtype), counts == 0
        values[listed] = next_plane(Frame((int(np.count_nonzero(listed)),), frame.dtype))
        return frame.spread_out(values)

    def _noise_bytes(self, counts: Ints) -> int:
        return (_count_noise_bits(counts, self.precision) + 7) // 8

    def _exchange(self, stream: Stream, counts: Ints, ranks: Ints, dtype: np.dtype[Any]) -> None:
        info = np.finfo(dtype)
        _exchange(stream, counts, ranks, self.exponent - info.minexp, self.precision, info.nmant)


@kernel
def _count_noise_bits(counts: Ints, precision: int) -> int:
    bits = 0
    for count in counts:
        bits += max(precision - bit_length(abs(count)), 0) if count != 0 else 0
    return bits


@kernel
def _exchange(
    stream: Stream, counts: Ints, ranks: Ints, biased: int, precision: int, mantissa: int
) -> None:
    """Write the noise bits of `ranks` (the floats' `ordered` bits), or rebuild those from them."""
    coder = resume(stream)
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


def split_fixed_point(plane: Plane) -> Split | None:
    """For finite values. The unit is the last place of nearly the largest."""
    frame, info, sample = plane.frame, np.finfo(plane.frame.dtype), nonzero_sample(plane)
    exponents = np.sort(np.frexp(sample)[1])
    if not len(sample) or (
        exponents[0] == exponents[-1] and sample.min() * np.sign(sample.max()) > 0
    ):
        return None  # within one octave, a float's bits are this already
    present = plane.present
    used = int(np.bitwise_or.reduce(bits_of(present))) | 1 << info.nmant
    precision = info.nmant + 2 - (used & -used).bit_length()
    exponent = int(exponents[-1 - len(sample) // _VALUES_PER_LARGER]) - precision
    scaled = np.ldexp(present.astype(np.float64), -exponent)
    scaled[(np.abs(scaled) >= 2.0**_MAX_COUNT_BITS) | (np.abs(present) < info.smallest_normal)] = 0
    counts, kind = scaled.astype(np.int64), FixedPoint(exponent, precision)
    if np.count_nonzero(present[counts == 0]) > len(counts) // _VALUES_PER_EXCEPTION:
        return None
    size = kind._noise_bytes(counts)
    stream = writing_stream(0, size)
    kind._exchange(stream, counts, ordered(present).copy(), frame.dtype)
    noise, exceptions = Plane.of(stream.raw[:size]), Plane.of(present[counts == 0])
    parts = [Plane(frame.spread_out(counts), frame.derived()), noise, exceptions]
    return Split(kind, parts, certain=False)
