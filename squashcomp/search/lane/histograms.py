"""Counting tokens in their contexts, and choosing how finely to store their tables."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.arena import Arena, fill, open_arena, run_in_arena, shortfall, take
from squashcomp.compiler.jit import helper, inline, kernel
from squashcomp.compiler.lanes import at_least, at_most, lane, load, repeat
from squashcomp.compiler.machine import bit_length, get, put, to_int
from squashcomp.compiler.shuffles import LANES
from squashcomp.compiler.vectors import unsigned, where
from squashcomp.entropy.rans import MAX_PRECISION
from squashcomp.models.lane.encoding import VACANT, Entries
from squashcomp.models.lane.params import MAX_CONTEXTS, TOKEN_BITS, TOKENS, LaneParams, precision_of
from squashcomp.models.lane.tables import FRESH, STEP, compared, corrected, foreseen
from squashcomp.models.lane.tokens import side_bits, tokens_of
from squashcomp.models.plane import Floats, Ints

_LEAST_IN_END_CONTEXT = 48
_BITS_PER_AMPLITUDE, _BITS_PER_TABLE = 3.0, 10.0  # roughly, with what rounding loses
_BITS_PER_STEP, _DEAREST_STEPS = 1.2, 3  # of a correction's size
_MOST_COUNTS_PER_SLOT = 16  # finer amplitudes would be lost in the frequencies' rounding
_MOST_CONTEXT_SHIFT = 7
_SLOTS_PER_VALUE = 2  # filling more would take longer than decoding
_LEAST_PRECISION = 9
_TOKEN_SAMPLE, _USUAL_TABLES = 1 << 15, 8  # for choosing a mantissa

Counts = NDArray[np.uint32]  # by context and token


class StoredTables(NamedTuple):
    params: LaneParams
    spans: Ints
    amplitudes: Ints
    bits: float  # of the residuals and the tables, nearly


@helper
def _table_bits(counts: Counts, tokens: int, params: LaneParams) -> float:
    """For one table's tokens, their raw bits, and the table."""
    kept, slots = params.mantissa + side_bits(params), 1 << precision_of(params)
    bits, seen = 0.0, 0
    for token in range(tokens):
        seen += get(counts, token)
    for token in range(tokens if seen else 0):
        count = get(counts, token)
        if count:
            bits += count * (max((token >> kept) - 1, 0) + np.log2(np.float32(seen / count)))
            # A rare token still takes a whole slot from the others.
            bits += _BITS_PER_AMPLITUDE + max(seen / slots - count, 0.0)
    return bits + _BITS_PER_TABLE


@kernel
def _sample_bits(
    params: LaneParams, folded: NDArray[Any], live: NDArray[np.uint8], spacing: int, counts: Counts
) -> tuple[float, int, int]:
    """The bits of a sample under one table, its size, and the number of tokens in it."""
    fill(counts, 0, TOKENS, 0)
    seen = used = 0
    for at in range(0, len(folded), spacing * LANES):
        tokens = tokens_of(params, unsigned(load(folded, at, LANES)))
        for index in range(LANES):
            counts[lane(tokens, index)] += get(live, at + index)
    for count in counts:
        seen, used = seen + count, used + (count > 0)
    return _table_bits(counts, to_int(TOKENS), params) - _BITS_PER_AMPLITUDE * used, seen, used


def longest_mantissa(params: LaneParams, largest: int, most: int) -> int:
    """For which the token of the largest folded residual still fits."""
    sides = side_bits(params)
    magnitude = largest >> sides
    for mantissa in range(min(most, max(magnitude.bit_length() - 1, 0)), 0, -1):
        count = (magnitude >> mantissa + 1).bit_length()
        if (count << mantissa) + (magnitude >> count) << sides < TOKENS:
            return mantissa
    return 0


def best_mantissa(
    params: LaneParams, folded: NDArray[Any], live: NDArray[np.uint8], count: int, longest: int
) -> int:
    """Longer than the params' own, if the residuals' histogram is rough enough to pay for that."""
    spacing, counts = count // _TOKEN_SAMPLE | 1, np.empty(TOKENS, np.uint32)

    def bits(mantissa: int) -> float:
        sampled, seen, used = _sample_bits(
            params._replace(mantissa=mantissa), folded, live, spacing, counts
        )
        chance = used / np.log(4)  # what a histogram saves on its own sample
        return float(
            (sampled + chance) * count / max(seen, 1) + _USUAL_TABLES * _BITS_PER_AMPLITUDE * used
        )

    return (
        min(range(params.mantissa, longest + 1), key=bits)
        if longest > params.mantissa
        else params.mantissa
    )


@inline
def _entry_ranges(entries: Entries) -> tuple[int, int, int]:
    """The least and the greatest fine context, and the number of tokens."""
    lowest = repeat(np.uint16(VACANT << TOKEN_BITS), LANES)
    highest = tokens = repeat(np.uint16(0), LANES)
    for at in range(0, len(entries), LANES):
        found = load(entries, at, LANES)
        lowest, tokens = at_most(lowest, found), at_least(tokens, found & TOKENS - 1)
        highest = at_least(highest, where(found < VACANT << TOKEN_BITS, found, 0))
    least, most, last = VACANT, 0, 0
    for index in range(LANES):
        least = min(least, to_int(lane(lowest, index)) >> TOKEN_BITS)
        most = max(most, to_int(lane(highest, index)) >> TOKEN_BITS)
        last = max(last, to_int(lane(tokens, index)))
    return min(least, most), most, last + 1


@helper
def _move_row(counts: Counts, source: int, target: int, tokens: int) -> int:
    """Add a context's counts to another's. Returns how many that then has."""
    seen = 0
    for token in range(tokens):
        moved = get(counts, source * TOKENS + token)
        put(counts, source * TOKENS + token, 0)
        put(counts, target * TOKENS + token, get(counts, target * TOKENS + token) + moved)
        seen += get(counts, target * TOKENS + token)
    return seen


@inline
def _count(entries: Entries, counts: Counts) -> tuple[int, int, int]:
    """Thinly used contexts at either end join their neighbours. Returns as `_entry_ranges`."""
    first, last, tokens = _entry_ranges(entries)
    fill(counts, first * TOKENS, (last + 1) * TOKENS, 0)
    for entry in entries:
        put(counts, entry, get(counts, entry) + 1)
    while first < last and _move_row(counts, first, first, tokens) < _LEAST_IN_END_CONTEXT:
        _move_row(counts, first, first + 1, tokens)
        first += 1
    while first < last and _move_row(counts, last, last, tokens) < _LEAST_IN_END_CONTEXT:
        _move_row(counts, last, last - 1, tokens)
        last -= 1
    return first, last, tokens


@helper
def _pool(
    counts: Counts,
    first: int,
    last: int,
    tokens: int,
    shift: int,
    params: LaneParams,
    pooled: Counts,
) -> float:
    """Coarser contexts, from row 0 of `pooled`, and the bits that they take."""
    contexts, bits = (last >> shift) - (first >> shift) + 1, 0.0
    for context in range(contexts):
        fill(pooled, context * TOKENS, context * TOKENS + tokens, 0)
    for fine in range(first, last + 1):
        row = ((fine >> shift) - (first >> shift)) * TOKENS
        for token in range(tokens):
            put(pooled, row + token, get(pooled, row + token) + get(counts, fine * TOKENS + token))
    for context in range(contexts):
        bits += _table_bits(pooled[context * TOKENS :], tokens, params)
    return bits


@inline
def _best_steps(expected: float, count: float) -> int:
    """By the bits that a wrong count loses, and that the correction takes."""
    below = to_int(np.floor((np.sqrt(count) - expected) / STEP))
    best, least = below + 2, np.inf
    for steps in range(below, below + 2):
        amplitude = corrected(expected, steps)
        if amplitude > 0 or count == 0:
            mean = amplitude * amplitude
            loss = mean - (count * np.log(mean) if count > 0 else 0.0)
            cost = loss / np.log(2) + _BITS_PER_STEP * min(abs(steps), _DEAREST_STEPS)
            best, least = (steps, cost) if cost < least else (best, least)
    return int(best)


@inline
def _list_amplitudes(
    pooled: Counts, tokens: int, most: int, amplitudes: Floats, spans: Ints, listed: Ints
) -> int:
    """Returns how many there are. A table's counts are scaled down to at most `most`."""
    index, before = 0, (0, 0)
    fill(amplitudes, 0, tokens, 0.0)
    for context in range(len(spans) // 2):
        counts, first, end, seen = pooled[context * TOKENS :], 0, 0, 0
        for token in range(tokens):
            if counts[token]:
                first, end, seen = first if end else token, token + 1, seen + counts[token]
        spans[2 * context], spans[2 * context + 1] = first - before[0], end - before[1]
        before, comparison, share = (first, end), FRESH, min(most / max(seen, 1), 1.0)
        for token in range(first, end):
            expected = foreseen(comparison, amplitudes[token])
            listed[index] = _best_steps(expected, counts[token] * share)
            amplitude = corrected(expected, listed[index])
            comparison = compared(comparison, amplitude, amplitudes[token])
            amplitudes[token], index = amplitude, index + 1
    return index


@kernel
def _choose(
    arena: Arena,
    params: LaneParams,
    entries: Entries,
    count: int,
    spans: Ints,
    listed: Ints,
    chosen: Floats,
) -> int:
    open_arena(arena)
    counts, pooled = (
        take(arena, (VACANT + 1) * TOKENS, np.uint32),
        take(arena, MAX_CONTEXTS * TOKENS, np.uint32),
    )
    amplitudes = take(arena, TOKENS, np.float64)
    if shortfall(arena):
        return shortfall(arena)
    first, last, tokens = _count(entries, counts)
    shift, least = params.context_shift, np.inf
    for trial in range(params.context_shift, _MOST_CONTEXT_SHIFT + 1):
        if (last >> trial) - (first >> trial) < MAX_CONTEXTS:
            bits = _pool(counts, first, last, tokens, trial, params, pooled)
            if bits > least:
                break
            shift, least = trial, bits
    _pool(counts, first, last, tokens, shift, params, pooled)
    tables = (last >> shift) - (first >> shift) + 1
    precision = min(
        max(bit_length(_SLOTS_PER_VALUE * count // tables), _LEAST_PRECISION), precision_of(params)
    )
    stored = _list_amplitudes(
        pooled, tokens, _MOST_COUNTS_PER_SLOT << precision, amplitudes, spans[: 2 * tables], listed
    )
    chosen[0], chosen[1], chosen[2] = shift, first >> shift, tables
    chosen[3], chosen[4], chosen[5] = stored, precision, least
    return 0


def choose_tables(params: LaneParams, entries: Entries, count: int) -> StoredTables:
    """The params' contexts and precision are the finest to try. `count` values are coded."""
    spans, listed = np.empty(2 * MAX_CONTEXTS, np.int64), np.empty(MAX_CONTEXTS * TOKENS, np.int64)
    chosen = np.empty(6)
    run_in_arena(_choose, params, entries, count, spans, listed, chosen)
    shift, first, tables, stored, precision, bits = map(int, chosen.tolist())
    params = params._replace(
        context_shift=shift,
        first_context=first,
        contexts=tables,
        amplitudes=stored,
        coarseness=MAX_PRECISION - precision,
    )
    return StoredTables(params, spans[: 2 * tables], listed[:stored], bits)
