"""Quick looks for exact repeats. Without any, they read about the square root of a plane."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import helper, inline, kernel
from squashcomp.compiler.machine import bit_length, get, put, wrapping_sub
from squashcomp.models.common.hashing import chain, hash_bits
from squashcomp.search.transforms.parsing import UNIT, Costs, change_cost

Table = NDArray[np.int32]

TABLE_BITS = 14
LEAST_SHARE = 0.1  # of the stretches, or of the columns, that must be copies

_STRIPS, _STRIP, _COUNTED_BITS = 16, 32, 12
_SAMPLE = _STRIPS * _STRIP
_LEAST_COST, _MOST_COST = UNIT // 2, 64 * UNIT
_SPARE_BITS = 8  # that a probed stretch holds beyond those of a distance, so as not to be chance
_LONGEST_PROBE, _VALUES_PER_PROBE, _EXACT_PROBES = 48, 4, 2048
_RICH_LENGTH, _MOST_KEYED = 8, 12
_CHEAP = -1  # in the table, for a stretch that comes again but is not worth copying
_FULL_HITS, _LEAST_HITS = 40, 3  # of the quick look: if all were copies, and to look further
_CLOSER, _CLOSER_SHARE = 6, 0.07  # times the density of the next look, and what that must show
_KEYED_ROWS, _VALUES_PER_COLUMN, _LEAST_COLUMNS, _MOST_COLUMNS = 12, 3072, 512, 4096
_ROWS_PER_PROBED, _MOST_PROBED_ROWS, _LEAST_REPEATED_ROWS = 16, 48, 0.25


@inline
def _clear(table: Table, bits: int) -> None:
    for slot in range(1 << bits):
        put(table, slot, 0)


@inline
def _symbol(series: NDArray[Any], at: int, differenced: bool) -> int:
    return int(wrapping_sub(get(series, at), get(series, at - 1) if differenced else 0))


@inline
def _scattered(number: int, count: int, length: int) -> int:
    """One of so many places below a length: evenly spread, and in step with no period."""
    return int(((number << 16) + hash_bits(chain(number, count), 16)) * (length // count) >> 16)


@inline
def _sampled(index: int, size: int) -> int:
    if size <= _SAMPLE + _STRIP:
        return 1 + index
    return 1 + _scattered(index // _STRIP, _STRIPS, size - _STRIP) + index % _STRIP


@inline
def _survey(series: NDArray[Any], differenced: bool, counts: Table) -> tuple[Costs, float]:
    """What a fresh value may cost, and what it does on average.

    Where few values are in use, none costs more than it takes to say which it is.
    """
    _clear(counts, _COUNTED_BITS)
    size, held, distinct = min(len(series) - 1, _SAMPLE), 0, 0
    for index in range(size):
        at = _sampled(index, len(series))
        slot = hash_bits(_symbol(series, at, differenced), _COUNTED_BITS)
        distinct += get(counts, slot) == 0
        held += _symbol(series, at, True) == 0
        put(counts, slot, get(counts, slot) + 1)
    most = _MOST_COST
    if 2 * distinct < size:
        bits = 0.0
        for slot in range(1 << _COUNTED_BITS):
            if get(counts, slot):
                bits += get(counts, slot) * np.log2(size / get(counts, slot))
        most = max(round(UNIT * bits / size), _LEAST_COST)
    least = round(UNIT * np.log2((size + 1) / (held + 1)))
    costs, total = Costs(min(max(least, 1), most), most, differenced), 0
    for index in range(size):
        total += change_cost(_symbol(series, _sampled(index, len(series)), True), costs)
    return costs, total / size


@inline
def _slot(series: NDArray[Any], at: int, length: int, differenced: bool) -> int:
    """Longer stretches are of poorer values, so more of those go into the key."""
    key = chain(_symbol(series, at, differenced), _symbol(series, at + length - 1, differenced))
    key = chain(key, _symbol(series, at + length // 2, differenced))
    if length > _RICH_LENGTH:
        for step in range(1, min(length // 2, _MOST_KEYED)):
            key = chain(key, _symbol(series, at + step, differenced))
    return hash_bits(key, TABLE_BITS)


@inline
def _is_copy(series: NDArray[Any], at: int, earlier: int, length: int, differenced: bool) -> bool:
    same = 0
    while same < length:
        if _symbol(series, at + same, differenced) != _symbol(series, earlier + same, differenced):
            break
        same += 1
    return same == length


@helper
def _is_dear(series: NDArray[Any], at: int, length: int, costs: Costs) -> bool:
    """Whether a stretch costs more afresh than as a copy, and is no run, which others take."""
    moves = cost = 0
    for place in range(at, at + length):
        symbol = _symbol(series, place, costs.differenced)
        moves += place > at and symbol != _symbol(series, place - 1, costs.differenced)
        cost += change_cost(_symbol(series, place, True), costs)
    return 4 * moves >= length - 1 and cost >= UNIT * (bit_length(len(series)) + _SPARE_BITS // 2)


@helper
def _count_hits(
    series: NDArray[Any], costs: Costs, length: int, probes: int, stride: int, table: Table
) -> tuple[int, int]:
    """Of some scattered stretches: how many equal another, and how many of the rest also start at
    an earlier multiple of the stride."""
    last, mutual, hits, differenced = len(series) - length, 0, 0, costs.differenced
    _clear(table, TABLE_BITS)
    for number in range(probes):
        at = 1 + _scattered(number, probes, last)
        slot = _slot(series, at, length, differenced)
        earlier = get(table, slot)
        if earlier == _CHEAP:
            continue
        if not (earlier and _is_copy(series, at, earlier, length, differenced)):
            put(table, slot, at)
        elif _is_dear(series, at, length, costs):
            mutual += 1
        else:
            put(table, slot, _CHEAP)
    for earlier in range(1, last, stride):
        slot = _slot(series, earlier, length, differenced)
        at = get(table, slot)
        if at > earlier and _is_copy(series, at, earlier, length, differenced):
            put(table, slot, 0)
            hits += _is_dear(series, at, length, costs)
    return mutual, hits


@kernel
def probe_stretches(
    series: NDArray[Any], differenced: bool, table: Table
) -> tuple[float, int, int, int]:
    """The share of stretches that came before, their length, and the bounds of a value's cost.

    The series has at least twice the longest probe. It is read whole only after two quicker looks.
    """
    size, (costs, mean_cost) = len(series), _survey(series, differenced, table)
    length = min(math.ceil(UNIT * (bit_length(size) + _SPARE_BITS) / mean_cost), _LONGEST_PROBE)
    probes = min(int(math.sqrt(_FULL_HITS * size)), size // _VALUES_PER_PROBE)
    mutual, hits = _count_hits(series, costs, length, probes, probes // _FULL_HITS | 1, table)
    common = mutual > LEAST_SHARE * probes
    if hits >= _LEAST_HITS and not common:  # so few may be luck
        stride = probes // (_CLOSER * _FULL_HITS) | 1
        hits = _count_hits(series, costs, length, probes, stride, table)[1]
        common = hits * stride >= _CLOSER_SHARE * probes
    if not common:
        return 0.0, length, costs.least, costs.most
    probes = min(probes, _EXACT_PROBES)
    mutual, hits = _count_hits(series, costs, length, probes, 1, table)
    return (mutual + hits) / probes, length, costs.least, costs.most


@kernel
def repeats_columns(values: NDArray[Any], rows: int, table: Table) -> bool:
    """Whether columns that are not flat come again, judged by a few rows of the first ones."""
    width, keyed, repeated = len(values) // rows, min(_KEYED_ROWS, rows), 0
    columns = min(max(len(values) // _VALUES_PER_COLUMN, _LEAST_COLUMNS), _MOST_COLUMNS, width)
    step = (rows - 1) // (keyed - 1) * width
    _clear(table, TABLE_BITS)
    for column in range(columns):
        key, moves = chain(1, get(values, column)), 0
        for row in range(1, keyed):
            at = column + row * step
            key = chain(key, get(values, at))
            moves += get(values, at) != get(values, at - step)
        if 2 * moves >= keyed:
            check = hash_bits(key, 31)
            slot = check >> (31 - TABLE_BITS)
            repeated += get(table, slot) == check
            put(table, slot, check)
    return repeated > LEAST_SHARE * columns


@kernel
def repeats_rows(values: NDArray[Any], width: int) -> bool:
    """Whether rows that are not flat often equal the one above, however few values they hold."""
    rows, repeated = len(values) // width, 0
    probes = min(rows // _ROWS_PER_PROBED, _MOST_PROBED_ROWS)
    for number in range(probes):
        at = (1 + _scattered(number, probes, rows - 1)) * width
        if _is_copy(values, at, at - width, width, False):
            repeated += not _is_copy(values, at + 1, at, width - 1, False)
    return repeated > _LEAST_REPEATED_ROWS * probes
