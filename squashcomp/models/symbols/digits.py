"""One digit of up to sixteen under four contexts, in one vector.

Each context has a row of log-odds. Their sum, through a softmax, gives the digit's chances, and
each row then takes a step down the gradient: a long one while the row is new. A new row is zeros,
so a context that has seen nothing says nothing.
"""

import functools
from typing import NamedTuple

import numpy as np

from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import (
    Lanes,
    count_above,
    load,
    running_totals,
    store,
    total,
    truncated,
    where_below,
)
from squashcomp.compiler.machine import either, get, put, to_int
from squashcomp.compiler.memory import aligned_zeros
from squashcomp.entropy.range_coder import TOTAL, Coder, decoding, narrow, quantile
from squashcomp.models.common.hashing import hash_bits
from squashcomp.models.mixture.numerics import exp2, limited
from squashcomp.models.plane import Singles
from squashcomp.models.symbols.decisions import Words

# Frozen: stored files depend on these constants.
DIGIT_BITS = 4
RADIX = 1 << DIGIT_BITS

_CONTEXTS = 4
_USE_BITS, _CHECK_BITS = 10, 16  # of a row's tag
_MOST_USES = (1 << _USE_BITS) - 1
_MOST_ODDS = 30.0  # in bits; it keeps every chance a normal float
_SHARED_OUT = TOTAL - 512  # the rest is for rounding, and so that no digit is impossible
_PACE_UNIT, _HEAD_START = 0.25, 2


class Digits(NamedTuple):
    rows: Singles
    tags: Words  # for each row, a check of its context above the number of its uses
    rates: Singles  # for each number of uses
    certainties: Singles  # a row for each digit, in which it alone has a chance
    numbers: Words  # of the digits
    ends: Words  # of the digits' intervals, after a row of zeros
    bits: int  # of the number of rows that each context has


@functools.cache
def _rates(pace: int) -> Singles:
    uses = np.arange(_HEAD_START, _MOST_USES + 1 + _HEAD_START)
    return (pace * _PACE_UNIT / np.sqrt(uses)).astype(np.float32)


def fresh_digits(bits: int, pace: int) -> Digits:
    rows = _CONTEXTS << bits
    return Digits(
        aligned_zeros(rows * RADIX, np.float32),
        np.zeros(rows, np.int32),
        _rates(pace),
        np.eye(RADIX, dtype=np.float32),
        np.arange(RADIX, dtype=np.int32),
        np.zeros(2 * RADIX, np.int32),
        bits,
    )


@inline
def _row(digits: Digits, context: int, key: int) -> tuple[int, Lanes, float]:
    """Where a context's row is, what it holds, and its rate. Another context's is emptied."""
    hashed = hash_bits(key, digits.bits + _CHECK_BITS)
    row, check = (context << digits.bits) + (hashed >> _CHECK_BITS), hashed & (1 << _CHECK_BITS) - 1
    tag = to_int(get(digits.tags, row))
    own = tag >> _USE_BITS == check
    uses = either(own, tag & _MOST_USES, 0)
    put(digits.tags, row, check << _USE_BITS | min(uses + 1, _MOST_USES))
    odds = load(digits.rows, row * RADIX, RADIX) * np.float32(own)
    return row * RADIX, odds, get(digits.rates, uses)


@inline
def code_digit(
    coder: Coder, digits: Digits, keys: tuple[int, int, int, int], radix: int, digit: int
) -> tuple[Coder, int]:
    """Code a digit below `radix`."""
    at_a, a, rate_a = _row(digits, 0, keys[0])
    at_b, b, rate_b = _row(digits, 1, keys[1])
    at_c, c, rate_c = _row(digits, 2, keys[2])
    at_d, d, rate_d = _row(digits, 3, keys[3])
    weights = exp2(limited((a + b) + (c + d), _MOST_ODDS))
    weights = where_below(load(digits.numbers, 0, RADIX), radix, weights, 0.0)
    chances = weights * (np.float32(1) / total(weights))
    ends = running_totals(truncated(chances * _SHARED_OUT) + 1)
    store(digits.ends, RADIX, ends)
    if decoding(coder):
        digit = min(RADIX - count_above(ends, quantile(coder)), radix - 1)
    start = to_int(get(digits.ends, RADIX + digit - 1))
    coder = narrow(coder, start, get(digits.ends, RADIX + digit) - start)
    errors = load(digits.certainties, digit * RADIX, RADIX) - chances
    store(digits.rows, at_a, a + errors * rate_a)
    store(digits.rows, at_b, b + errors * rate_b)
    store(digits.rows, at_c, c + errors * rate_c)
    store(digits.rows, at_d, d + errors * rate_d)
    return coder, digit
