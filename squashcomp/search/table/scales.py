"""Choosing the scale of a column's numbers."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.payload.table.decimals import MAX_DIGITS, Decimals
from squashcomp.payload.table.floats import SHORTEST
from squashcomp.payload.table.pool import Integers, Mask, indices_of
from squashcomp.payload.table.scales import (
    DOUBLE,
    FIXED,
    MAX_RANKED_DIGITS,
    SIGNIFICANT,
    SINGLE,
    ColumnScale,
    from_values,
    shifted,
    to_values,
)

_DIGIT_BITS = math.log2(10)
_INT64_DIGITS = math.log10(2**63)
# What a cell kept as text is charged beyond its digits. It takes about 36 bits, but digits that are
# mostly zero cost the models much less than `_DIGIT_BITS`; this measured smaller on share prices.
_TEXT_BITS = 300
_REPEAT_BITS = 32  # each further use of such a cell; high, as it also hides a value from the models
_GATE_BITS = 100  # the first such cell in a column
_SWITCH_BITS = 1.5  # a value, lost to prediction on any scale but FIXED
_FLOATS = ((DOUBLE, 53, 16), (SINGLE, 24, 8))  # bits of mantissa, and the digits that betray it


def _held(numbers: Decimals, scale: ColumnScale) -> Mask:
    """Which numbers come back from the scale unchanged."""
    back = from_values(to_values(numbers, scale), scale)
    places = numbers.exponent - back.exponent
    return np.equal(shifted(numbers, places), back.digits.view(np.int64)) & (places >= 0)


def _cheapest(
    bits: NDArray[Any], held: Mask, text: NDArray[Any], weights: Integers
) -> tuple[float, int]:
    """The least cost among some options, one a row, and its index."""
    totals = np.where(held, bits * weights, text).sum(axis=1) + _GATE_BITS * ~held.all(axis=1)
    best = int(totals.argmin())
    return float(totals[best]), best


def _distinct(numbers: Integers) -> Integers:
    """Those of a narrow range, in order, one a row. `np.unique` is slow to start."""
    least = numbers.min()
    column: Integers = (indices_of(np.bincount(numbers - least)) + least)[:, None]
    return column


def choose_scale(numbers: Decimals, counts: Integers, *, integers: bool) -> ColumnScale:
    """The scale on which distinct numbers, each seen so often, should cost least.

    A few that are too fine or too large for it are left out, rather than making all the others
    longer. With `integers`, the scale is FIXED if that can hold them.
    """
    nonzero = indices_of(numbers.digits)
    numbers = numbers.take(nonzero)
    precision, exponent = numbers.precision, numbers.exponent
    sizes = np.log10(numbers.digits) + exponent
    if not len(nonzero) or (exponent.min() >= 0 and sizes.max() <= _INT64_DIGITS):
        return ColumnScale(FIXED)
    # Models learn a frequent value whatever its length, so repeats count only up to a point.
    weights = np.minimum(counts[nonzero], 8)
    text = _TEXT_BITS + 4 * precision + _REPEAT_BITS * (counts[nonzero] - 1)
    switch = _SWITCH_BITS * weights.sum() + _GATE_BITS

    places = _distinct(-exponent)
    held = (exponent + places >= 0) & (sizes + places <= _INT64_DIGITS)
    cost, best = _cheapest((sizes + places + 0.5) * _DIGIT_BITS, held, text, weights)
    fixed = ColumnScale(FIXED, int(places[best, 0]))
    options = [(cost, fixed._replace(digits=max(fixed.digits, 0)) if integers else fixed)]

    digits = _distinct(np.minimum(precision, MAX_RANKED_DIGITS))
    cost, best = _cheapest(digits * _DIGIT_BITS, precision <= digits, text, weights)
    ranked = int(digits[best, 0])
    lowest = int(exponent[precision <= ranked].min(initial=0))
    if (sizes.max() - lowest) * 9 * 10 ** (ranked - 1) < 2**63:
        options.append((cost + switch, ColumnScale(SIGNIFICANT, ranked, lowest)))

    by_length = np.sort(precision)
    longest = int(by_length[-1 - len(precision) // 50])  # but for a stray few
    for kind, mantissa, telling in _FLOATS:
        if by_length[-1] >= telling and (kind == DOUBLE or longest <= telling + 1):
            # The models find short decimals among doubles, but not among singles.
            bits = np.minimum(precision * _DIGIT_BITS, mantissa) if kind == DOUBLE else mantissa
            for scale in (ColumnScale(kind, SHORTEST), ColumnScale(kind, min(longest, MAX_DIGITS))):
                cost, _ = _cheapest(np.asarray(bits), _held(numbers, scale)[None], text, weights)
                options.append((cost + switch, scale))

    scale = min(options)[1]
    if integers and scale.kind != FIXED and held[-1].all():
        return ColumnScale(FIXED, max(int(places[-1, 0]), 0))
    return scale
