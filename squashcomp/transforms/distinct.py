"""Numbering a plane's distinct values, in one pass through a hash table."""

import numpy as np

from squashcomp.compiler.jit import kernel
from squashcomp.compiler.machine import get, put
from squashcomp.models.frame import Ints
from squashcomp.models.hashing import hash_bits

_MAX_PROBES = 256  # values made to collide must not make this quadratic


@kernel
def _number(values: Ints, table: Ints, bits: int, distinct: Ints, counts: Ints, codes: Ints) -> int:
    found = 0
    for index in range(len(values)):
        value = get(values, index)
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


def number_values(values: Ints, most: int) -> tuple[Ints, Ints, Ints] | None:
    """The distinct values as they first appear, their counts, and each value's number among them.

    None if there are more than `most`.
    """
    bits = (2 * most).bit_length()
    distinct, counts = np.empty(most, np.int64), np.zeros(most, np.int64)
    codes = np.empty(len(values), np.int64)
    found = _number(values, np.zeros(1 << bits, np.int64), bits, distinct, counts, codes)
    return None if found < 0 else (distinct[:found], counts[:found], codes)
