"""The number that each integer stands for, which is what predictors work with.

Integers here count up from the plane's least value. Their numbers are evenly spaced, or are a
dictionary's levels, or, for counts, grow as a logarithm away from the commonest value.
"""

from typing import NamedTuple

import numpy as np

from squashcomp.compiler.jit import inline
from squashcomp.compiler.machine import either, float_bits, get, to_int
from squashcomp.models.plane import Floats

# Frozen: stored files depend on these constants.
_PER_DOUBLING = 4
_LOG_UNIT = _PER_DOUBLING / 2**23
_BITS_OF_ONE = 127 << 23


class Axis(NamedTuple):
    size: int  # in integers
    origin: int  # the one whose number is zero
    logarithmic: bool
    levels: Floats  # for every integer, or empty
    lowest: float  # bounds of the numbers
    highest: float


def make_axis(count: int, origin: int, logarithmic: bool, levels: Floats | None) -> Axis:
    if levels is not None:
        levels = levels - levels[origin]
        return Axis(count, origin, False, levels, float(levels[0]), float(levels[-1]))
    sides = origin, count - 1 - origin
    below, above = (_PER_DOUBLING * side.bit_length() if logarithmic else side for side in sides)
    return Axis(count, origin, logarithmic, np.zeros(0), -float(below), float(above))


@inline
def number_of(axis: Axis, integer: int) -> float:
    if len(axis.levels) > 0:
        return float(get(axis.levels, min(max(integer, 0), axis.size - 1)))
    away = float(integer - axis.origin)
    if axis.logarithmic:
        size = (float_bits(np.float32(abs(away) + 1.0)) - _BITS_OF_ONE) * _LOG_UNIT
        return float(either(away < 0, -size, size))
    return away


@inline
def edge_below(axis: Axis, integer: int) -> float:
    """The boundary between an integer's numbers and those of the one before."""
    return 0.5 * (number_of(axis, integer - 1) + number_of(axis, integer))


@inline
def locate(axis: Axis, number: float) -> tuple[int, float]:
    """The integer nearest to a number within the axis, and the spacing of the numbers there."""
    if len(axis.levels) == 0:
        return min(max(int(to_int(np.rint(number))) + axis.origin, 0), axis.size - 1), 1.0
    first, length = 0, axis.size
    while length > 1:
        half = length >> 1
        first += either(get(axis.levels, first + half) <= number, half, 0)
        length -= half
    first = min(first + int(edge_below(axis, first + 1) < number), axis.size - 1)
    low, high = max(first - 3, 0), min(first + 3, axis.size - 1)
    return first, (get(axis.levels, high) - get(axis.levels, low) + 1e-9) / max(high - low, 1)
