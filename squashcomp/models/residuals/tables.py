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
    RECORD,
    as_floats,
    count_above,
    load,
    store,
    total,
    truncated,
)
from squashcomp.compiler.machine import get, put, to_int
from squashcomp.compiler.memory import aligned_zeros
from squashcomp.models.frame import Singles
from squashcomp.models.residuals.alphabet import CONTEXTS, ESCAPE, ROW, TOKENS, Alphabet
from squashcomp.rangecoder.interleaved import TOTAL

IDLE = CONTEXTS  # the context of a lane that codes nothing
MAX_MEMORY = 14

_START, _FREQUENCY, _SIZE = range(3)  # the fields of a record
_QUOTA_SHARE = np.float32(1 / 8)  # by which a count grows before its context is rebuilt
_LEAST_QUOTA = np.float32(2)
_LEAST_COUNT = np.float32(2.0**-30)  # added at each rebuilding, to keep clear of subnormals


class Tables(NamedTuple):
    starts: NDArray[np.int16]  # of each entry's interval, to search
    records: NDArray[np.uint32]  # of each entry, to fetch; a size is the bits of a float32
    counts: Singles  # of each entry, as of the last rebuilding, with the prior's
    quotas: NDArray[np.int32]
    unused: NDArray[np.int32]  # of each quota
    memory: np.float32  # the most that a context's counts add up to


def blank_tables(alphabet: Alphabet, trust: int, memory: int) -> Tables:
    """The prior counts as 2**trust tokens, and a context remembers 2**memory. Rebuild each first."""
    records = aligned_zeros((CONTEXTS + 1, ROW, RECORD), np.uint32)
    records[:IDLE, :, _SIZE] = alphabet.sizes.view(np.uint32)
    records[IDLE, :, _FREQUENCY] = TOTAL
    quotas, unused = np.zeros((2, CONTEXTS, ROW), np.int32)
    counts = alphabet.prior * np.float32(1 << trust)
    starts = aligned_zeros((CONTEXTS + 1, ROW), np.int16)
    return Tables(starts, records, counts, quotas, unused, np.float32(1 << memory))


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

    scale, below, start = np.float32(TOTAL - TOKENS) / kept, np.float32(0), 0
    for token in range(TOKENS):
        below += get(tables.counts, row + token)
        share = min(to_int(below * scale), TOTAL - TOKENS)
        end = TOTAL if token == ESCAPE else share + token + 1  # each token gets at least 1
        put(tables.starts, row + token, start)
        put(tables.records, (row + token) * RECORD + _START, start)
        put(tables.records, (row + token) * RECORD + _FREQUENCY, end - start)
        start = end


@inline
def token_at(tables: Tables, context: int, point: int) -> int:
    """The token whose interval holds a decoder's point."""
    return int(ESCAPE - count_above(load(tables.starts, context * ROW, ROW), point))


@inline
def count_entry(tables: Tables, entry: int) -> None:
    unused = get(tables.unused, entry) - 1
    put(tables.unused, entry, unused)
    if unused == 0:
        rebuild(tables, entry // ROW)
