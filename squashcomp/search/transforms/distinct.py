"""Numbering a plane's distinct values, in one pass through a hash table."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import kernel
from squashcomp.compiler.machine import get, put, to_int
from squashcomp.compiler.memory import aligned_empty
from squashcomp.models.common.hashing import hash_bits
from squashcomp.models.plane import Ints

_MAX_PROBES = 256  # values made to collide must not make this quadratic


class Numbering(NamedTuple):
    distinct: Ints  # as they first appear
    uses: Ints  # of each
    codes: NDArray[np.int32]  # each value's place among the distinct ones


@kernel
def _number(
    values: NDArray[Any],
    table: NDArray[np.int32],
    bits: int,
    distinct: Ints,
    counts: Ints,
    codes: NDArray[np.int32],
) -> int:
    found = 0
    for index in range(len(values)):
        value = to_int(get(values, index))
        slot = hash_bits(value, bits)
        code, probes = get(table, slot) - 1, 0
        while code >= 0 and get(distinct, code) != value:
            slot, probes = (slot + 1) & (len(table) - 1), probes + 1
            if probes > _MAX_PROBES:
                return -1
            code = get(table, slot) - 1
        if code < 0:
            if found == len(distinct):
                return -1
            code, found = found, found + 1
            put(table, slot, found)
            put(distinct, code, value)
        put(counts, code, get(counts, code) + 1)
        put(codes, index, code)
    return found


def number_values(values: NDArray[Any], most: int) -> Numbering | None:
    """For signed integers. None if there are more than `most` distinct values."""
    bits = (2 * most).bit_length()
    distinct, counts = np.empty(most, np.int64), np.zeros(most, np.int64)
    codes = aligned_empty(len(values), np.int32)
    found = _number(values, np.zeros(1 << bits, np.int32), bits, distinct, counts, codes)
    return None if found < 0 else Numbering(distinct[:found], counts[:found], codes)
