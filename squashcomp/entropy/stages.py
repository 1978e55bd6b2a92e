"""Coding one of 2⁶⁴ values faithfully with symbols of 24-bit probability.

A single symbol would charge at most 24 bits for any outlier, less than its model does, and would
need a bin for every value. So a value is found in stages. Each cuts the interval known to hold it
into bins: equal ones across a *focus*, and one on either side for the rest. Outer bins swallow
their neighbours until they are likely enough to be quantised well. The next stage refines the bin
that was chosen or, if that is a long tail, moves the focus into it.

Nothing here knows a distribution. The caller gives each stage's masses, and whatever they are,
even NaN, a value is found within MAX_DEPTH + 9 stages.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import helper, inline

Stage = Any  # one record of STAGE
Rank = Any  # a uint64, which numba would turn into a float if it met a signed integer

# Frozen: stored files depend on these constants.
STAGE = np.dtype(
    [
        ("low", np.uint64),  # the interval that holds the value, ends included
        ("high", np.uint64),
        ("first", np.uint64),  # where bin 1 starts
        ("step", np.uint64),
        ("bins", np.int64),
        ("width", np.int64),  # symbols in the table; the unused ones have frequency 1
        ("depth", np.int64),  # stages before this one
        ("raw", np.int64),  # whether the model has been given up for this value
    ]
)

TOTAL = 1 << 24
NARROW = 64  # a table's width: in most first stages, and in all others
WIDE = 256
RAW_BITS = 24 + 64
MAX_DEPTH = 80  # a focus that doubles each time has crossed the whole range by then
LEAST_OUTER_SHARE = 2.0**-14
ONE = np.uint64(1)

_LEAST_TOTAL_MASS = 1e-290  # below this, scaling the masses up to TOTAL could overflow
_FOCUS_BINS = np.uint64(32)
_UNIT_BINS = np.uint64(NARROW - 4)  # a focus this small is worth a bin a value
_MOST_FIRST_BINS = np.uint64(WIDE - 4)
_REFINING_BINS = np.uint64(WIDE)
_TWO_STAGES = np.uint64(WIDE * WIDE)

# Free: these are no part of the format.
RAW_FROM_BITS = 200.0  # an encoder sends values that cost more than this raw


def floor_bits(width: int) -> float:
    """The most that a symbol can lose to the frequency of 1 that each of `width` must have."""
    return -math.log2(1 - width / TOTAL)


@inline
def raw_symbol(stage: Stage) -> int:
    """In a first stage, the symbol which says that the value follows without the model."""
    return int(stage.width - 1)


@inline
def bin_range(stage: Stage, index: int) -> tuple[Rank, Rank]:
    following = stage.first + np.uint64(index) * stage.step
    low = following - stage.step if index > 0 else stage.low
    return low, following - ONE if index < stage.bins - 1 else stage.high


@inline
def bin_of(stage: Stage, rank: Rank) -> int:
    if rank < stage.first:
        return 0
    return int(np.int64(min((rank - stage.first) // stage.step, np.uint64(stage.bins - 2)))) + 1


@helper
def _cut(stage: Stage, low: Rank, high: Rank, parts: Rank) -> None:
    """Lay at most `parts` equal bins over the focus [low, high]."""
    stage.step = (high - low) // parts + ONE
    stage.first = low if low > stage.low else low + stage.step
    last = high + ONE if high < stage.high else high
    stage.bins = np.int64((max(last, stage.first) - stage.first) // stage.step) + 2


@helper
def begin(stage: Stage, lowest: Rank, highest: Rank, low: Rank, high: Rank) -> None:
    """Start on a value in [lowest, highest] that is probably in [low, high]."""
    stage.low, stage.high, stage.depth, stage.raw = lowest, highest, 0, 0
    parts = _UNIT_BINS if high - low < _UNIT_BINS else _FOCUS_BINS
    if _FOCUS_BINS <= (high - low) // _TWO_STAGES < _MOST_FIRST_BINS:
        parts = (high - low) // _TWO_STAGES + ONE  # more bins here save a fourth stage
    _cut(stage, low, high, parts)
    stage.width = NARROW if stage.bins < NARROW else WIDE


@helper
def narrow(stage: Stage, symbol: int) -> bool:
    """Take a stage's symbol and lay out the next stage. False if no encoder could have sent it."""
    bins = stage.bins
    if stage.depth == 0 and symbol == raw_symbol(stage):
        stage.raw = 1
    elif 0 <= symbol < bins:
        stage.low, stage.high = bin_range(stage, symbol)
    else:
        return False
    stage.depth += 1
    stage.width = WIDE
    if stage.depth >= MAX_DEPTH:
        stage.raw = 1
    low, high, parts = stage.low, stage.high, _REFINING_BINS
    if low == high:
        return True
    # Twice the last focus: that follows a heavy tail quickly, and trimming reins in a light one.
    steps = np.uint64(2 * bins)
    if not stage.raw and (high - low) // steps > stage.step:
        parts = _FOCUS_BINS
        if symbol == 0:
            low = high - (steps * stage.step - ONE)
        else:
            high = low + (steps * stage.step - ONE)
    _cut(stage, low, high, parts)
    return True


@inline
def _trim(stage: Stage, masses: NDArray[Any], peak: int, least: float) -> int:
    """Merge each end's unlikely bins into one, short of the peak. Returns the peak's new index."""
    start, end = 0, stage.bins - 1
    while start + 1 < peak and masses[start] < least:
        masses[start + 1] += masses[start]
        start += 1
    while end - 1 > peak and masses[end] < least:
        masses[end - 1] += masses[end]
        end -= 1
    stage.first += np.uint64(start) * stage.step
    stage.bins = end - start + 1
    if start:
        for index in range(stage.bins):
            masses[index] = masses[start + index]
    return peak - start


@inline
def _spread_evenly(stage: Stage, masses: NDArray[Any]) -> tuple[float, int]:
    """Give every value the same mass. Returns the total, and the heaviest bin."""
    total, peak = 0.0, 0
    for index in range(stage.bins):
        low, high = bin_range(stage, index)
        masses[index] = float(high - low) + 1
        total += masses[index]
        if masses[index] > masses[peak]:
            peak = index
    return total, peak


@helper
def quantise(stage: Stage, row: NDArray[Any]) -> None:
    """Turn the masses in `row` into frequencies that sum to TOTAL, each less 1.

    That is the form in which constriction takes them exactly. A raw stage needs no masses.
    """
    total, peak = 0.0, 0
    for index in range(0 if stage.raw else stage.bins):
        if not 0 < row[index] < np.inf:
            row[index] = 0.0
        total += row[index]
        if row[index] > row[peak]:
            peak = index
    if total > _LEAST_TOTAL_MASS:
        low, high = bin_range(stage, peak)
        if high - low < stage.step:  # otherwise the focus has missed, and must grow
            peak = _trim(stage, row, peak, LEAST_OUTER_SHARE * total)
    else:
        total, peak = _spread_evenly(stage, row)
    width = stage.width
    scale = (TOTAL - width + stage.bins) / total
    spare = TOTAL - width
    for index in range(stage.bins):
        extra = int(max(row[index] * scale - 0.5, 0.0))
        row[index] = extra
        spare -= extra
    row[peak] += spare
    for index in range(stage.bins, width):
        row[index] = 0.0


@helper
def condense(row: NDArray[Any], symbol: int, shares: NDArray[Any]) -> int:
    """Restate a symbol as one of three that has the same slice of the range, and return which.

    An encoder needs only that slice, so its batches can be three columns wide.
    """
    before = float(symbol)
    for index in range(symbol):
        before += row[index]
    after = TOTAL - before - (row[symbol] + 1)
    if before == 0:
        shares[0], shares[1], shares[2] = row[symbol], 0.0, after - 2
        return 0
    if after == 0:
        shares[0], shares[1], shares[2] = 0.0, before - 2, row[symbol]
        return 2
    shares[0], shares[1], shares[2] = before - 1, row[symbol], after - 1
    return 1
