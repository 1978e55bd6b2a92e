"""Eight rANS coders in the lanes of one vector: 32-bit states, 16-bit words, 15-bit probabilities.

A range coder divides for each symbol and waits on the last one. This decodes eight at a time with
one multiplication. Past the end of its input it reads zeros, so it stays in bounds on any bytes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import Lanes, as_words, load, mask_below, permute, where_below
from squashcomp.compiler.machine import barrier, set_bits
from squashcomp.compiler.memory import aligned_copy
from squashcomp.container.fields import FieldReader
from squashcomp.errors import require

# Frozen: stored files depend on these constants.
LANES = 8
EVERY_LANE = (1 << LANES) - 1
PRECISION = 15
TOTAL = 1 << PRECISION
IDLE = TOTAL << 16  # the interval [0, TOTAL), which codes nothing

WORD_BITS = 16
_WORD_MASK = (1 << WORD_BITS) - 1
LEAST_STATE = 1 << WORD_BITS
_MOST_STATE = (1 << 2 * WORD_BITS) - 1

# For each set of lanes: which of the next words each takes, and an order that puts them last.
MASK_BITS = np.arange(1 << LANES)[:, None] >> np.arange(LANES) & 1
_TURNS = aligned_copy((np.cumsum(MASK_BITS, axis=1) - MASK_BITS).astype(np.uint32))


class RansBuffer(NamedTuple):
    states: NDArray[np.uint32]  # at the start
    words: NDArray[np.uint16]
    turns: NDArray[np.uint32]


class RansState(NamedTuple):
    """A place in a buffer, which lives in registers."""

    states: Lanes
    position: int


def read_rans(fields: FieldReader, lanes: int) -> RansBuffer:
    """The last field: the states of so many lanes, and then the words."""
    states = np.full(LANES, LEAST_STATE, np.uint32)
    for lane in range(lanes):
        states[lane] += fields.uint(_MOST_STATE - LEAST_STATE, "a coder's state")
    require(fields.remaining % 2 == 0, "the rANS words are cut short")
    stored = np.frombuffer(fields.rest(), "<u2")
    return RansBuffer(states, np.concatenate([stored, np.zeros(LANES, np.uint16)]), _TURNS)


@inline
def split_intervals(intervals: Lanes) -> tuple[Lanes, Lanes]:
    """Starts and frequencies."""
    starts = intervals & _WORD_MASK
    return starts, (intervals >> WORD_BITS) - starts


@inline
def rewind(rans: RansBuffer) -> RansState:
    return RansState(load(rans.states, 0, LANES), 0)


@inline
def points(state: RansState) -> Lanes:
    """Where a decoder's lanes lie in [0, TOTAL): each symbol is the one whose interval holds it."""
    return state.states & (TOTAL - 1)


@inline
def pop_intervals(rans: RansBuffer, state: RansState, intervals: Lanes) -> RansState:
    """Pass an interval in each lane. Each is a start, with its end in the upper half."""
    starts, frequencies = split_intervals(intervals)
    states = frequencies * (state.states >> PRECISION) + (points(state) - starts)
    spent = mask_below(states, LEAST_STATE)
    ahead = as_words(load(rans.words, state.position, LANES))
    turns = load(rans.turns, spent * LANES, LANES)
    barrier()  # or the permutation is taken apart into scalar loads
    refilled = states << WORD_BITS | permute(ahead, turns)
    position = min(state.position + set_bits(spent), len(rans.words) - LANES)
    return RansState(where_below(states, LEAST_STATE, refilled, states), position)
