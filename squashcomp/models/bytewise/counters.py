"""Counts of the bits that each context has seen, in a hash table.

A bucket serves half of a byte in one context: a check, and a slot for each of the 15 nodes of
that half's binary tree. From its top, a slot has its chance of a one less a half (16 bits), its
last bits (8) and their count (8). So an empty slot is 0.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.arena import fill
from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.lanes import (
    Lanes,
    as_floats,
    at_most,
    lane,
    load,
    mask_below,
    truncated,
)
from squashcomp.compiler.machine import bit_length, get, put
from squashcomp.compiler.memory import aligned_zeros
from squashcomp.compiler.shuffles import gather
from squashcomp.models.bytewise.contexts import CONTEXTS, ORDERS
from squashcomp.models.common.hashing import chain, hash_bits
from squashcomp.models.mixture.numerics import chance, log2
from squashcomp.models.plane import Ints

# Frozen: stored files depend on these constants.
_BUCKET = 16
_CHECK_BITS = 24
_UNIT = 1 << 16  # a chance of 1
_MOST_COUNT = 255
_PRIOR_COUNT = 1.5
_HISTORY_BITS = 7
_HISTORIES = 2 << _HISTORY_BITS  # a one, and then the bits
_AGES, _AGE_SHIFT = 4, 3  # classes of a slot's count
_MEANING_RATE = 0.04
_FIRST_MEANINGS = np.arange(CONTEXTS, dtype=np.int32) * _AGES * _HISTORIES


class Counters(NamedTuple):
    table: NDArray[np.int32]
    buckets: NDArray[np.int32]  # where each context's starts
    meanings: NDArray[np.float32]  # the log-odds that follow each history of bits, in each context


class Nodes(NamedTuple):
    """One node of every context."""

    places: Lanes
    slots: Lanes
    histories: Lanes  # their places among the meanings
    meanings: Lanes


def new_counters(bucket_bits: int) -> Counters:
    history = np.maximum(np.arange(_HISTORIES), 1).tolist()
    surplus = np.array([2 * each.bit_count() - each.bit_length() - 1 for each in history])
    return Counters(
        aligned_zeros(_BUCKET << bucket_bits, np.int32),
        aligned_zeros(CONTEXTS, np.int32),
        np.tile(surplus / 2, CONTEXTS * _AGES).astype(np.float32),
    )


@helper
def find_buckets(counters: Counters, keys: Ints, high_half: int) -> None:
    """A key has two buckets to choose from. A new one empties that which was used less."""
    table = counters.table
    bucket_bits = bit_length(len(table) // _BUCKET) - 1
    for context in range(CONTEXTS):
        hashed = hash_bits(chain(get(keys, context), high_half), bucket_bits + _CHECK_BITS)
        check, start = hashed & (1 << _CHECK_BITS) - 1 | 1, (hashed >> _CHECK_BITS) * _BUCKET
        if get(table, start) != check:
            other = start ^ _BUCKET
            if get(table, other) == check:
                start = other
            else:
                if get(table, other + 1) & _MOST_COUNT < get(table, start + 1) & _MOST_COUNT:
                    start = other
                fill(table, start, start + _BUCKET, 0)
                put(table, start, check)
        put(counters.buckets, context, start)


@inline
def read_nodes(counters: Counters, node: int) -> Nodes:
    places = load(counters.buckets, 0, CONTEXTS) + node
    slots = gather(counters.table, places)
    counts = slots & _MOST_COUNT
    history = 1 << at_most(counts, _HISTORY_BITS) | slots >> 8 & (1 << _HISTORY_BITS) - 1
    ages = at_most(counts >> _AGE_SHIFT, _AGES - 1)
    histories = load(_FIRST_MEANINGS, 0, CONTEXTS) + ages * _HISTORIES + history
    return Nodes(places, slots, histories, gather(counters.meanings, histories))


@inline
def unseen_orders(nodes: Nodes) -> int:
    """A bit for each order from 1."""
    return int(mask_below(nodes.slots & _MOST_COUNT, 1) >> 1 & (1 << ORDERS - 1) - 1)


@inline
def evidence(nodes: Nodes) -> tuple[Lanes, Lanes, Lanes]:
    """What the counts, the histories and the leanings say, as log-odds."""
    leaning = (as_floats(nodes.slots >> 16) + 0.5) * (1 / _UNIT)
    return log2((0.5 + leaning) / (0.5 - leaning)), nodes.meanings, leaning * 4.0


@inline
def count_bit(counters: Counters, nodes: Nodes, bit: int) -> None:
    slots = nodes.slots
    counts, leaning = slots & _MOST_COUNT, slots >> 16
    gap = bit * (_UNIT - 1) - _UNIT // 2 - leaning
    leaning = leaning + truncated(as_floats(gap) / (as_floats(counts) + _PRIOR_COUNT))
    slots = leaning << 16 | (slots << 1 & 0xFE00 | bit << 8) | at_most(counts + 1, _MOST_COUNT)
    meanings = nodes.meanings + (bit - chance(nodes.meanings)) * _MEANING_RATE
    for context in range(CONTEXTS):
        put(counters.table, lane(nodes.places, context), lane(slots, context))
        put(counters.meanings, lane(nodes.histories, context), lane(meanings, context))
