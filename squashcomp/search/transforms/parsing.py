"""Cutting a series into copies and fresh values, by what each would cost.

Candidates come from the known distances, the row above and two hash tables: chains for the
shortest stretch that could pay, and one entry for a longer one. The parse is lazy: a copy is put
off by a value for as long as the next one saves more.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import helper, inline, kernel
from squashcomp.compiler.machine import bit_length, get, put, wrapping_sub
from squashcomp.models.common.hashing import chain, hash_bits
from squashcomp.models.plane import Ints
from squashcomp.transforms.copies import (
    IN_ROWS,
    KNOWN,
    Known,
    Parse,
    after_copy,
    first_memory,
    kind_of,
    recall,
)

UNIT = 8  # costs are counted in so many parts of a bit

_COPY_BITS, _NEW_DISTANCE_BITS = 5, 3  # besides the digits of a length, and of a distance
_LONGER = 4  # times the shortest stretch
_HASHED, _HASHED_OF_LONG = 8, 20  # values of a stretch, at most; even bits must fill a table
_CHAIN = 16
_GOOD_LENGTH = 128  # at which the search stops looking for better
_MOST_TABLE_BITS = 18
_ENTERED = 1024  # places at the start of a copy; later ones are found through its source


class Costs(NamedTuple):
    """A fresh value costs the digits of its change from the last, within these bounds."""

    least: int
    most: int
    differenced: bool  # the series holds those changes already


class _Matcher(NamedTuple):
    series: Ints
    spent: Ints  # the cost of all values before each place, if they were fresh
    latest: NDArray[np.int32]  # for each hash of a short stretch, and then of a long one
    earlier: NDArray[np.int32]
    bits: int
    shortest: int
    width: int


@inline
def change_cost(change: int, costs: Costs) -> int:
    digits = bit_length(change ^ (change >> 63))
    return costs.least if change == 0 else int(min(UNIT * (digits + 2), costs.most))


@inline
def fresh_cost(series: Ints, at: int, costs: Costs) -> int:
    before = 0 if costs.differenced or at == 0 else get(series, at - 1)
    return change_cost(wrapping_sub(get(series, at), before), costs)


@inline
def _stretch_key(series: Ints, at: int, length: int, most: int) -> int:
    key = get(series, at + length - 1)
    for step in range(0, length - 1, (length + most - 1) // most):
        key = chain(key, get(series, at + step))
    return int(key)


@inline
def _slots(matcher: _Matcher, at: int) -> tuple[int, int]:
    """Near the end, where a stretch does not fit, a shorter one stands for it."""
    series, bits, left = matcher.series, matcher.bits, len(matcher.series) - at
    short = _stretch_key(series, at, min(matcher.shortest, left), _HASHED)
    long = _stretch_key(series, at, min(_LONGER * matcher.shortest, left), _HASHED_OF_LONG)
    return hash_bits(short, bits), (1 << bits) + hash_bits(long, bits)


@inline
def _enter(matcher: _Matcher, at: int) -> int:
    """Returns the last place that began the same long stretch, or -1."""
    short, long = _slots(matcher, at)
    put(matcher.earlier, at, get(matcher.latest, short))
    before = int(get(matcher.latest, long))
    put(matcher.latest, short, at)
    put(matcher.latest, long, at)
    return before


@inline
def _better(
    matcher: _Matcher, at: int, distance: int, known: Known, best: tuple[int, ...]
) -> tuple[int, ...]:
    """The better of this copy and the best so far, each as its saving, length and distance."""
    series, length = matcher.series, 0
    last = at + max(best[1] - 2, 0)  # a much shorter copy is not worth measuring
    if distance > at or get(series, last) != get(series, last - distance):
        return best
    while at + length < len(series):
        if get(series, at + length) != get(series, at + length - distance):
            break
        length += 1
    kind, bits = kind_of(known, distance, matcher.width), _COPY_BITS + bit_length(length)
    if kind >= KNOWN:
        units = distance // matcher.width if kind == IN_ROWS else distance
        bits += _NEW_DISTANCE_BITS + bit_length(units)
    else:
        bits += int(kind > 0)
    saving = get(matcher.spent, at + length) - get(matcher.spent, at) - UNIT * bits
    return (saving, length, distance) if saving > best[0] else best


@helper
def _best_copy(matcher: _Matcher, at: int, known: Known) -> tuple[int, ...]:
    """Also enters this place in the tables."""
    best: tuple[int, ...] = (0, 0, 0)
    source = _enter(matcher, at)
    for distance in (known[0], known[1], known[2], known[3], known[4], matcher.width, at - source):
        best = _better(matcher, at, distance, known, best)
    source = int(get(matcher.earlier, at))
    for _ in range(_CHAIN):
        if source < 0 or best[1] >= _GOOD_LENGTH:
            break
        best = _better(matcher, at, at - source, known, best)
        source = int(get(matcher.earlier, source))
    return best


@kernel
def _parse(matcher: _Matcher, costs: Costs, parse: Parse) -> tuple[int, int]:
    """The number of copies, and what they save."""
    series, spent = matcher.series, matcher.spent
    put(spent, 0, 0)
    for at in range(len(series)):
        put(spent, at + 1, get(spent, at) + fresh_cost(series, at, costs))
    memory = first_memory(matcher.width)
    count = saved = at = done = 0
    while at < len(series):
        memory, known = recall(memory, parse, at, matcher.width)
        saving, length, distance = _best_copy(matcher, at, known)
        entered = at + 1
        while 1 < length < _GOOD_LENGTH:
            later, entered = _best_copy(matcher, entered, known), entered + 1
            if later[0] <= saving:
                break
            at, (saving, length, distance) = at + 1, later
        if length == 0:
            at += 1
            continue
        for place in range(entered, at + min(length, _ENTERED)):
            _enter(matcher, place)
        while at > max(done, distance) and get(series, at - 1) == get(series, at - 1 - distance):
            at, length = at - 1, length + 1
        put(parse.gaps, count, at - done)
        put(parse.lengths, count, length)
        put(parse.distances, count, distance)
        count, saved, memory = count + 1, saved + saving, after_copy(memory, distance)
        at = done = at + length
    return count, saved


def parse_series(series: Ints, costs: Costs, shortest: int, width: int) -> tuple[Parse, float]:
    """The copies, and the share of the fresh values' cost that they should save."""
    size = len(series)
    bits = min(size.bit_length(), _MOST_TABLE_BITS)
    latest, earlier = np.full(2 << bits, -1, np.int32), np.empty(size, np.int32)
    matcher = _Matcher(series, np.empty(size + 1, np.int64), latest, earlier, bits, shortest, width)
    room = Parse(*np.empty((3, size), np.int64))
    count, saved = _parse(matcher, costs, room)
    return Parse(*(part[:count].copy() for part in room)), saved / int(matcher.spent[-1])
