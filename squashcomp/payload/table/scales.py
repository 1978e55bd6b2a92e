"""A column's numbers ⇄ values that keep their order."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.payload.table.decimals import POWERS, Decimals
from squashcomp.payload.table.floats import from_floats, to_floats
from squashcomp.payload.table.pool import Integers

# Frozen: stored files depend on these constants.
# FIXED counts units of 10 ** -digits. SIGNIFICANT ranks the numbers that have so many significant
# digits, which spends nothing on the zeros that large ones would have at a common scale. DOUBLE and
# SINGLE are floats, printed to so many digits. TIME counts the unit that `digits` selects.
FIXED, SIGNIFICANT, DOUBLE, SINGLE, TIME = range(5)

MAX_RANKED_DIGITS = 16


class ColumnScale(NamedTuple):
    """What a column's values mean."""

    kind: int
    digits: int = 0
    lowest: int = 0  # under SIGNIFICANT, the exponent of the last digit of the smallest numbers

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype({DOUBLE: np.float64, SINGLE: np.float32}.get(self.kind, np.int64))


def shifted(numbers: Decimals, places: Integers) -> Integers:
    return (numbers.digits * POWERS.take(places, mode="clip")).view(np.int64)


def to_values(numbers: Decimals, scale: ColumnScale) -> NDArray[Any]:
    """A number that the scale cannot hold gets a value that does not print back as it."""
    if scale.kind in (DOUBLE, SINGLE):
        return to_floats(numbers, scale.kind == SINGLE).astype(scale.dtype, copy=False)
    if scale.kind == FIXED:
        sizes = shifted(numbers, numbers.exponent + scale.digits)
    else:
        last = np.maximum(numbers.exponent + numbers.precision - scale.digits, scale.lowest)
        decades = np.where(numbers.digits, last - scale.lowest, 0)
        sizes = shifted(numbers, numbers.exponent - last) + decades * 9 * 10 ** (scale.digits - 1)
    return np.where(numbers.negative, -sizes, sizes)


def from_values(values: NDArray[Any], scale: ColumnScale) -> Decimals:
    if scale.kind in (DOUBLE, SINGLE):
        with np.errstate(invalid="ignore"):  # a signalling NaN, which only damage can put here
            return from_floats(values.astype(np.float64), scale.digits, scale.kind == SINGLE)
    sizes = np.abs(values)
    if scale.kind == FIXED:
        return Decimals(values < 0, sizes.view(np.uint64), np.full(len(values), -scale.digits))
    least = 10 ** (scale.digits - 1)
    decades = np.maximum((sizes - least) // (9 * least), 0)
    digits = (sizes - decades * 9 * least).view(np.uint64)
    return Decimals(values < 0, digits, decades + scale.lowest)
