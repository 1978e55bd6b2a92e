"""rANS coders in the lanes of a vector: 32-bit states, and 16-bit words that they share.

rANS is a stack, so an encoder works from the last symbol to the first and writes backwards. Raw
bits go through the same states, at most a word at a time. Each lane wastes about three bytes.
"""

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import Lanes
from squashcomp.compiler.shuffles import give_words, take_words
from squashcomp.compiler.vectors import cast, where

# Frozen: stored files depend on these constants.
WORD_BITS = 16
LEAST_STATE = 1 << WORD_BITS
MAX_PRECISION = 12

Words = NDArray[np.uint16]
Coders = tuple[Lanes, int]  # the uint32 states, and their position among the words


@inline
def _refilled(words: Words, states: Lanes, position: int) -> Coders:
    spent = states < LEAST_STATE
    taken, position = take_words(words, position, spent)
    return where(spent, states << WORD_BITS | taken, states), position


@inline
def pop_interval(
    words: Words, coders: Coders, live: Lanes, precision: int, frequencies: Lanes, offsets: Lanes
) -> Coders:
    """`offsets` says how far into its symbol's interval each state's low bits lie."""
    states, position = coders
    return _refilled(
        words, where(live, frequencies * (states >> precision) + offsets, states), position
    )


@inline
def pop_bits(words: Words, coders: Coders, counts: Lanes) -> tuple[Coders, Lanes]:
    states, position = coders
    rest = states >> counts
    return _refilled(words, rest, position), states - (rest << counts)


@inline
def _drained(words: Words, coders: Coders, full: Lanes) -> Coders:
    states, position = coders
    return where(full, states >> WORD_BITS, states), give_words(words, position, states, full)


@inline
def push_interval(
    words: Words, coders: Coders, precision: int, starts: Lanes, frequencies: Lanes
) -> Coders:
    """The whole range, as an interval, codes nothing."""
    full = coders[0] >> 2 * WORD_BITS - precision >= frequencies
    states, position = _drained(words, coders, full)
    # Vectors divide only as floats, in which a quotient this small comes out exactly.
    quotients = cast(states, np.float64) / cast(frequencies, np.float64)
    spare = (1 << precision) - frequencies
    return states + starts + cast(cast(quotients, np.int32), np.uint32) * spare, position


@inline
def push_bits(words: Words, coders: Coders, counts: Lanes, bits: Lanes) -> Coders:
    states, position = _drained(words, coders, coders[0] >> WORD_BITS >> WORD_BITS - counts != 0)
    return states << counts | bits & (1 << counts) - 1, position
