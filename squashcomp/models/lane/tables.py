"""The stored probabilities of the tokens, one table for each context.

A token is stored as its *amplitude*, the square root of its count, in which chance is equally large
for common and for rare tokens. Each amplitude is foreseen from the table before and from how the
two have compared so far, and is corrected by a whole number of steps.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.arena import Arena, fill, take
from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.lanes import Lanes, load, store
from squashcomp.compiler.machine import get, put, to_int, wrapping_add
from squashcomp.compiler.shuffles import RAMP, TILE
from squashcomp.compiler.vectors import keep_rolled, unsigned
from squashcomp.entropy.rans import MAX_PRECISION
from squashcomp.models.lane.params import TOKENS, LaneLists, LaneParams, precision_of
from squashcomp.models.plane import Floats

# Frozen: stored files depend on these constants.
STEP = 1.75  # 3.5 standard errors, where a bit spent on precision saves a bit
LEAST_AMPLITUDE = 0.5  # a token with less does not occur
FRESH = (1.0, 1.0)

_KEPT = 0.5  # of the comparison, from one token to the next
_MOST_AMPLITUDE = 2.0**20
_FIELD_MASK = (1 << MAX_PRECISION) - 1

Comparison = tuple[float, float]  # of this table's recent amplitudes with the last table's


class TokenTables(NamedTuple):
    amplitudes: Floats  # of the latest table
    frequencies: NDArray[np.uint32]  # by context and token


@inline
def take_tables(arena: Arena, params: LaneParams) -> TokenTables:
    return TokenTables(
        take(arena, TOKENS, np.float64), take(arena, params.contexts * TOKENS, np.uint32)
    )


@inline
def foreseen(comparison: Comparison, earlier: float) -> float:
    return max((earlier + 1) * comparison[0] / comparison[1] - 1, 0.0)


@inline
def corrected(amplitude: float, steps: int) -> float:
    amplitude += STEP * steps
    return min(amplitude, _MOST_AMPLITUDE) if amplitude >= LEAST_AMPLITUDE else 0.0


@inline
def compared(comparison: Comparison, amplitude: float, earlier: float) -> Comparison:
    return comparison[0] * _KEPT + (amplitude + 1), comparison[1] * _KEPT + (earlier + 1)


@inline
def _excess(amplitude: float, unit: float) -> float:
    """What a token deserves beyond the one unit that each must have."""
    return max(amplitude * amplitude - unit, 0.0)


@inline
def _share_out(tables: TokenTables, row: int, first: int, end: int, total: int) -> None:
    amplitudes, squares, used = tables.amplitudes, 0.0, 0
    for token in range(first, end):
        squares += get(amplitudes, token) * get(amplitudes, token)
        used += get(amplitudes, token) > 0
    unit, excess = squares / total, 0.0
    for token in range(first, end):
        excess += _excess(get(amplitudes, token), unit)
    factor = (total - used) / excess if excess > 0 else 0.0
    running, given, last = 0.0, 0, 0
    for token in range(first, end):
        if get(amplitudes, token) > 0:
            running += _excess(get(amplitudes, token), unit)
            due = min(to_int(running * factor + 0.5), total - used)
            put(tables.frequencies, row + token, 1 + due - given)
            given, last = due, token
    # Only a table with no token, or with none above a unit, has anything left.
    put(tables.frequencies, row + last, get(tables.frequencies, row + last) + total - used - given)


@helper
def read_tables(tables: TokenTables, params: LaneParams, lists: LaneLists, tokens: int) -> bool:
    """Fill in the frequencies of at most so many tokens. False if the lists make no sense."""
    amplitudes, first, end, index = tables.amplitudes, 0, 0, 0
    fill(amplitudes, 0, TOKENS, 0.0)
    fill(tables.frequencies, 0, len(tables.frequencies), 0)
    for context in range(params.contexts):
        first = wrapping_add(first, get(lists.spans, 2 * context))
        end = wrapping_add(end, get(lists.spans, 2 * context + 1))
        if not 0 <= first <= end <= min(tokens, TOKENS) or index + end - first > params.amplitudes:
            return False
        comparison = FRESH
        for token in range(first, end):
            earlier = get(amplitudes, token)
            amplitude = corrected(foreseen(comparison, earlier), get(lists.amplitudes, index))
            put(amplitudes, token, amplitude)
            comparison, index = compared(comparison, amplitude, earlier), index + 1
        _share_out(tables, context * TOKENS, first, end, 1 << precision_of(params))
    return True


@helper
def fill_slots(slots: NDArray[np.uint32], tables: TokenTables, params: LaneParams) -> None:
    """For each context and each value of a state's low bits: all that a decoder needs."""
    start = 0
    for context in range(params.contexts):
        for token in range(TOKENS):
            frequency = to_int(get(tables.frequencies, context * TOKENS + token))
            entries = unsigned(load(RAMP, 0, TILE)) + (
                (token << MAX_PRECISION | frequency - 1) << MAX_PRECISION
            )
            for offset in range(0, frequency, TILE):
                keep_rolled()
                store(slots, start + offset, entries + offset)
            start += frequency
            if start == context + 1 << precision_of(params):
                break


@inline
def open_slots(entries: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Tokens, frequencies, and offsets within the tokens' intervals."""
    frequencies = (entries >> MAX_PRECISION & _FIELD_MASK) + 1
    return entries >> 2 * MAX_PRECISION, frequencies, entries & _FIELD_MASK
