"""The tokens' intervals for the interleaved coder, rebuilt from counts now and then.

Moving a CDF after each token would cost as much as all the rest. So each entry only counts down a
quota, and its context is rebuilt when that runs out: soon while little is known or if the token
was unlikely, and seldom otherwise.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.lanes import (
    as_floats,
    as_halves,
    count_above,
    lane,
    load,
    running_totals,
    store,
    total,
    truncated,
    with_lane,
)
from squashcomp.compiler.machine import get, get_word, put
from squashcomp.compiler.memory import aligned_zeros
from squashcomp.models.common.alphabet import CONTEXTS, ESCAPE, ROW, TOKENS, VACANT, Alphabet
from squashcomp.models.plane import Singles
from squashcomp.models.retired.linear.rans import TOTAL

# Frozen: stored files depend on these constants.
MAX_MEMORY = 14

_SHARED = np.float32(TOTAL - ROW)  # with one to spare for rounding errors
_QUOTA_SHARE = np.float32(1 / 8)  # by which a count grows before its context is rebuilt
_LEAST_QUOTA = np.float32(1)
_LEAST_COUNT = np.float32(2.0**-30)  # added at each rebuilding, to keep clear of subnormals


class Tables(NamedTuple):
    # Of each entry's interval. A row ends with TOTAL, which wraps to a negative number.
    starts: NDArray[np.int16]
    counts: Singles  # of each entry, as of the last rebuilding, with the prior's
    quotas: NDArray[np.int32]
    unused: NDArray[np.int32]  # of each quota
    memory: np.float32  # the most that a context's counts add up to


def blank_tables(alphabet: Alphabet, trust: int, memory: int) -> Tables:
    """The prior counts as 2**trust tokens, and 2**memory are remembered. Rebuild before use."""
    quotas, unused = np.zeros((2, VACANT + 1, ROW), np.int32)
    unused[VACANT] = np.iinfo(np.int32).max
    counts = alphabet.prior[:CONTEXTS] * np.float32(1 << trust)
    starts = aligned_zeros((VACANT + 2, ROW), np.int16)  # `interval_of` reads a little beyond
    return Tables(starts, counts, quotas, unused, np.float32(1 << memory))


@helper
def rebuild(tables: Tables, context: int) -> None:
    row = context * ROW
    used = load(tables.quotas, row, ROW) - load(tables.unused, row, ROW)
    counts = load(tables.counts, row, ROW) + as_floats(used)
    seen = total(counts)
    kept = min(seen, tables.memory)
    counts = counts * (kept / seen) + _LEAST_COUNT
    store(tables.counts, row, counts)
    quotas = truncated(counts * _QUOTA_SHARE + _LEAST_QUOTA)
    store(tables.quotas, row, quotas)
    store(tables.unused, row, quotas)

    # Each token gets at least 1, and the first also what rounding down leaves over.
    frequencies = with_lane(truncated(counts * (_SHARED / kept)) + 1, TOKENS, 0)
    ends = running_totals(frequencies)
    starts = ends - frequencies + (TOTAL - lane(ends, TOKENS))
    store(tables.starts, row, as_halves(with_lane(starts, 0, 0)))


@inline
def entry_at(tables: Tables, row: int, point: int) -> int:
    """The entry whose interval holds a decoder's point, among the ROW from `row`."""
    return int(row + ESCAPE - count_above(load(tables.starts, row, ROW), point))


@inline
def interval_of(tables: Tables, entry: int) -> np.uint32:
    """Its start and the next one's, as the interleaved coder takes them."""
    return np.uint32(get_word(tables.starts, entry))


@inline
def count_entry(tables: Tables, entry: int) -> int:
    """What is left of its quota. Below zero, its context is due to be rebuilt."""
    unused = get(tables.unused, entry) - 1
    put(tables.unused, entry, unused)
    return int(unused)
