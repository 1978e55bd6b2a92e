"""Eight rANS coders in the lanes of one vector: 32-bit states, 16-bit words, 15-bit probabilities.

A range coder divides for each symbol and waits on the last one. This decodes eight at a time with
one multiplication. The price is that rANS is a stack: an encoder only notes its intervals, and
`write_tape` then codes them from last to first. Each lane also wastes about three bytes.
Past the end of its input a decoder reads zeros, so it stays in bounds on any bytes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.lanes import (
    Lanes,
    as_halves,
    as_unsigned,
    as_words,
    load,
    mask_below,
    permute,
    store,
    truncated,
    unsigned_floats,
    where_below,
)
from squashcomp.compiler.machine import barrier, set_bits
from squashcomp.compiler.memory import aligned_copy, aligned_empty
from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.errors import require

LANES = 8
EVERY_LANE = (1 << LANES) - 1
PRECISION = 15
TOTAL = 1 << PRECISION
IDLE = TOTAL << 16  # the interval [0, TOTAL), which codes nothing

_WORD_BITS = 16
_WORD_MASK = (1 << _WORD_BITS) - 1
_LEAST_STATE = 1 << _WORD_BITS
_MOST_STATE = (1 << 2 * _WORD_BITS) - 1
_JUST_UNDER_ONE = np.float32(1 - 2.0**-20)  # by more than the rounding errors

# For each set of lanes: which of the next words each takes, and an order that puts them last.
_MASK_BITS = np.arange(1 << LANES)[:, None] >> np.arange(LANES) & 1
_TURNS = aligned_copy((np.cumsum(_MASK_BITS, axis=1) - _MASK_BITS).astype(np.uint32))
_CHOSEN_LAST = aligned_copy(np.argsort(_MASK_BITS, axis=1, kind="stable").astype(np.uint32))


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
    intervals = aligned_empty(steps * LANES, np.uint32)
    return Tape(None, states, np.empty(0, np.uint16), intervals, _TURNS)


def read_tape(fields: FieldReader, lanes: int) -> Tape:
    """The last field, as `write_tape` wrote it for so many lanes."""
    blank = writing_tape(0)
    for lane in range(lanes):
        blank.states[lane] += fields.uint(_MOST_STATE - _LEAST_STATE, "a coder's state")
    require(fields.remaining % 2 == 0, "a tape is cut short")
    stored = np.frombuffer(fields.rest(), "<u2")
    return blank._replace(reading=True, words=np.concatenate([stored, np.zeros(LANES, np.uint16)]))


@inline
def _split(intervals: Lanes) -> tuple[Lanes, Lanes]:
    """Starts and frequencies."""
    starts = intervals & _WORD_MASK
    return starts, (intervals >> _WORD_BITS) - starts


@inline
def _quotients(states: Lanes, frequencies: Lanes) -> Lanes:
    """For quotients under 2**17. Vectors divide only as floats, which may come out one too low."""
    inverses = _JUST_UNDER_ONE / unsigned_floats(frequencies)
    rough = as_unsigned(truncated(unsigned_floats(states) * inverses))
    return where_below(states - rough * frequencies, frequencies, rough, rough + 1)


@kernel
def _code_backwards(
    tape: Tape, end: int, words: NDArray[np.int16], orders: NDArray[np.uint32]
) -> int:
    """Fill `words` from the end, and return where they start. The states are left on the tape."""
    states, position = load(tape.states, 0, LANES), len(words)
    for step in range(end - LANES, -1, -LANES):
        starts, frequencies = _split(load(tape.intervals, step, LANES))
        quota = states >> (2 * _WORD_BITS - PRECISION)
        full = mask_below(quota, frequencies) ^ EVERY_LANE
        order = load(orders, full * LANES, LANES)
        barrier()  # or the permutation is taken apart into scalar loads
        store(words, position - LANES, as_halves(permute(states, order)))
        position -= set_bits(full)
        states = where_below(quota, frequencies, states, states >> _WORD_BITS)
        states = states + starts + _quotients(states, frequencies) * (TOTAL - frequencies)
    store(tape.states, 0, states)
    return position


def write_tape(out: FieldWriter, tape: Tape, end: int, lanes: int) -> None:
    """Code what an encoder noted up to the position `end`. Further lanes must have been idle."""
    words = aligned_empty(end + LANES, np.int16)
    first = _code_backwards(tape, end, words, _CHOSEN_LAST)
    for state in tape.states[:lanes].tolist():
        out.uint(state - _LEAST_STATE)
    out.raw(words[first:].data)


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
    starts, frequencies = _split(intervals)
    states = frequencies * (head.states >> PRECISION) + (points(head) - starts)
    spent = mask_below(states, _LEAST_STATE)
    ahead = as_words(load(tape.words, head.position, LANES))
    turns = load(tape.turns, spent * LANES, LANES)
    barrier()  # or the permutation is taken apart into scalar loads
    refilled = states << _WORD_BITS | permute(ahead, turns)
    position = min(head.position + set_bits(spent), len(tape.words) - LANES)
    return Head(where_below(states, _LEAST_STATE, refilled, states), position)
