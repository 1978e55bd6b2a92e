"""The vector decoder against plain rANS, written out in Python's integers."""

import numpy as np
import pytest

from squashcomp.compiler.jit import kernel
from squashcomp.compiler.lanes import load, store
from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.errors import CorruptDataError
from squashcomp.models.retired.linear.rans import (
    LANES,
    TOTAL,
    points,
    pop_intervals,
    read_rans,
    rewind,
)

STEPS = 5000


@kernel
def play(rans, intervals, seen):
    state = rewind(rans)
    for at in range(0, intervals.size, LANES):
        store(seen, at, points(state))
        state = pop_intervals(rans, state, load(intervals, at, LANES))
    return state.position


def plain_rans(starts, ends):
    states, words = [1 << 16] * starts.shape[1], []
    for row in reversed(range(len(starts))):
        for lane in reversed(range(len(states))):
            start, frequency = int(starts[row, lane]), int(ends[row, lane] - starts[row, lane])
            if states[lane] >= frequency << 17:
                words.append(states[lane] & 0xFFFF)
                states[lane] >>= 16
            quotient, remainder = divmod(states[lane], frequency)
            states[lane] = quotient * TOTAL + start + remainder
    return states, words[::-1]


@pytest.mark.parametrize("lanes", [1, 3, LANES])
@pytest.mark.parametrize("frequencies", [(1, 2, 3), (TOTAL - 1, TOTAL), range(1, TOTAL)], ids=len)
def test_it_reads_what_plain_rans_wrote(lanes, frequencies):
    rng = np.random.default_rng(lanes)
    widths = rng.choice(frequencies, (STEPS, LANES))
    widths[:, lanes:] = TOTAL
    starts = rng.integers(0, TOTAL - widths + 1)
    ends, seen = starts + widths, np.zeros((STEPS, LANES), np.uint32)
    intervals = (starts | ends << 16).astype(np.uint32)

    states, words = plain_rans(starts[:, :lanes], ends[:, :lanes])
    out = FieldWriter()
    for state in states:
        out.uint(state - (1 << 16))
    out.raw(np.array(words, "<u2").tobytes())
    rans = read_rans(FieldReader(out.getvalue()), lanes)
    assert (rans.states[:lanes].tolist(), rans.words[:-LANES].tolist()) == (states, words)

    assert play(rans, intervals, seen) == len(words)
    assert ((starts <= seen) & (seen < ends)).all()


@pytest.mark.parametrize("size", [0, 1, 5])
def test_a_rans_without_its_states_or_with_half_a_word(size):
    with pytest.raises(CorruptDataError, match="cut short"):
        read_rans(FieldReader(bytes(size)), 2)
