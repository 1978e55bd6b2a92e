"""Eight rANS coders in the lanes of one vector: 32-bit states, 16-bit words, 15-bit probabilities.

A range coder divides for each symbol and waits on the last one. This decodes eight at a time with
one multiplication. The price is that rANS is a stack: an encoder only notes its intervals, and
`sealed` then codes them from last to first. Each lane also wastes about three bytes.
Past the end of its input a decoder reads zeros, so it stays in bounds on any bytes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.lanes import Lanes, as_words, load, mask_below, permute, store, where_below
from squashcomp.compiler.machine import barrier, either, get, put, set_bits, to_int
from squashcomp.compiler.memory import aligned_copy
from squashcomp.container.fields import Buffer
from squashcomp.errors import require

LANES = 8
PRECISION = 15
TOTAL = 1 << PRECISION
IDLE = TOTAL << 16  # the interval [0, TOTAL), which codes nothing

_WORD_BITS = 16
_WORD_MASK = (1 << _WORD_BITS) - 1
_LEAST_STATE = 1 << _WORD_BITS
_STATE_BYTES = 4

# For each set of lanes that need a word, which of the next words each lane takes.
_MASK_BITS = np.arange(1 << LANES)[:, None] >> np.arange(LANES) & 1
_TURNS = aligned_copy((np.cumsum(_MASK_BITS, axis=1) - _MASK_BITS).astype(np.uint32))


class Tape(NamedTuple):
    reading: bool | None  # True or None: the types differ, so each direction compiles by itself
    states: NDArray[np.uint32]  # at the start
    words: NDArray[np.uint16]  # a decoder's
    intervals: NDArray[np.uint32]  # an encoder's
    turns: NDArray[np.uint32]


class Head(NamedTuple):
    """A place on a tape, which lives in registers."""

    states: Lanes
    position: int


def writing_tape(steps: int) -> Tape:
    states = np.full(LANES, _LEAST_STATE, np.uint32)
    return Tape(None, states, np.empty(0, np.uint16), np.empty(steps * LANES, np.uint32), _TURNS)


def reading_tape(data: Buffer, lanes: int) -> Tape:
    """For a tape that was sealed with so many lanes."""
    require(len(data) >= lanes * _STATE_BYTES and len(data) % 2 == 0, "a tape is cut short")
    blank = writing_tape(0)
    blank.states[:lanes] = np.frombuffer(data, "<u4", lanes)
    stored = np.frombuffer(data, "<u2", offset=lanes * _STATE_BYTES)
    return blank._replace(reading=True, words=np.concatenate([stored, np.zeros(LANES, np.uint16)]))


@kernel
def _code_backwards(
    intervals: NDArray[np.uint32], states: NDArray[np.uint32], words: NDArray[np.uint16]
) -> int:
    """Fill `words` from the end, and return where they start."""
    position = len(words)
    for step in range(len(intervals) - LANES, -1, -LANES):
        for lane in range(len(states) - 1, -1, -1):
            interval, state = to_int(get(intervals, step + lane)), to_int(get(states, lane))
            start = interval & _WORD_MASK
            frequency = (interval >> _WORD_BITS) - start
            full = state >> (2 * _WORD_BITS - PRECISION) >= frequency
            put(words, position - 1, state)  # kept only if the position moves on
            position -= full
            state = either(full, state >> _WORD_BITS, state)
            quotient = to_int(np.uint32(state) // np.uint32(frequency))
            put(states, lane, state + start + quotient * (TOTAL - frequency))
    return position


def sealed(tape: Tape, end: int, lanes: int) -> bytes:
    """An encoder's output, given its head's last position. Further lanes must have been idle."""
    states, words = tape.states[:lanes].copy(), np.empty(end, np.uint16)
    first = _code_backwards(tape.intervals[:end], states, words)
    return states.astype("<u4").tobytes() + words[first:].astype("<u2", copy=False).tobytes()


@inline
def rewind(tape: Tape) -> Head:
    return Head(load(tape.states, 0, LANES), 0)


@inline
def points(head: Head) -> Lanes:
    """Where a decoder's lanes lie in [0, TOTAL): each symbol is the one whose interval holds it."""
    return head.states & (TOTAL - 1)


@inline
def code_intervals(tape: Tape, head: Head, intervals: Lanes) -> Head:
    """Code an interval in each lane. Each is a start, with its end in the upper half."""
    if tape.reading is None:
        store(tape.intervals, head.position, intervals)
        return Head(head.states, head.position + LANES)
    starts, ends = intervals & _WORD_MASK, intervals >> _WORD_BITS
    states = (ends - starts) * (head.states >> PRECISION) + (points(head) - starts)
    spent = mask_below(states, _LEAST_STATE)
    ahead = as_words(load(tape.words, head.position, LANES))
    turns = load(tape.turns, spent * LANES, LANES)
    barrier()  # or the permutation is taken apart into scalar loads
    refilled = states << _WORD_BITS | permute(ahead, turns)
    position = min(head.position + set_bits(spent), len(tape.words) - LANES)
    return Head(where_below(states, _LEAST_STATE, refilled, states), position)
