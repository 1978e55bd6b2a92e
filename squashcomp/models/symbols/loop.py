"""The symbol model's loop, for both directions.

Each proposer hashes its context to a slot, which holds the last three distinct values that followed
it, and how often running the latest did. They are offered in turn, the latest first. A value that
none names is coded as its residual from a linear prediction. Where the first proposer has long been
right, one decision settles the value and nothing else is looked at.

Loops over terms run to a constant and break, so that they are unrolled rather than vectorised.
"""

from typing import NamedTuple

import numpy as np

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.machine import bit_length, get, put, to_int
from squashcomp.entropy.range_coder import Coder, RangeBuffer, code_raw, decoding, resume, suspend
from squashcomp.models.common.hashing import chain, hash_bits
from squashcomp.models.plane import Ints, Mask
from squashcomp.models.symbols.decisions import (
    DecisionMixer,
    Words,
    decide,
    decide_alone,
    fresh_mixer,
)
from squashcomp.models.symbols.digits import DIGIT_BITS, RADIX, Digits, code_digit, fresh_digits
from squashcomp.models.symbols.recipe import (
    MAGNITUDE,
    MAX_PROPOSERS,
    MAX_QUESTIONS,
    MAX_TERMS,
    PREDICTION,
    RESIDUAL,
    SELECTORS,
    WEIGHT_BITS,
    Recipe,
)

# Frozen: stored files depend on these constants.
_KEPT, _SLOT_WORDS = 3, 4  # a slot's first word is a check above a streak
_CHECK_BITS, _STREAK_BITS = 16, 12
_MOST_STREAK, _SURE_STREAK = (1 << _STREAK_BITS) - 1, 16
_NONE = -(1 << 31)  # in a slot; no prediction brings it into range
# Each table has so many bits fewer than a recipe's `table_bits`.
_SPARE_SLOT_BITS, _SPARE_COUNTER_BITS, _SPARE_ROW_BITS = 2, 2, 5

_TURNS = 4  # later questions are counted with the last of these
_STANCE_BITS = 3
_LENGTHS = 32  # above the bit length of any residual
_ASKING_SELECTORS = 2  # the first ones also select counters for questions

# Where each kind of counter starts.
_SURE = 0
_BY_STANCES = _SURE + _STREAK_BITS + 1
_BY_SOURCE = _BY_STANCES + (_TURNS << _STANCE_BITS * MAX_PROPOSERS)
_HASHED = _BY_SOURCE + _TURNS * _KEPT * MAX_PROPOSERS * (_STREAK_BITS + 1) * _LENGTHS

# A context is a row of a table: its count of terms, a flag, and three numbers for each term.
_RELATIVE, _FIRST_TERM, _TERM_WORDS = 1, 2, 3
_ROW = _FIRST_TERM + _TERM_WORDS * MAX_TERMS
_FIRST_SELECTOR, _FIRST_PROPOSER = 1, 1 + SELECTORS

# What is noted for one value: each proposer's slot and offset, and the candidates refused so far.
_OFFSETS, _REFUSED = MAX_PROPOSERS, 2 * MAX_PROPOSERS
STEPS = _REFUSED + MAX_QUESTIONS + 1  # the note that counts questions and digits, for the search


class SymbolState(NamedTuple):
    history: Words  # a row for each series, with zeros in front as far as any term looks back
    stride: int  # of those rows
    contexts: Ints
    slots: Words
    notes: Ints
    mixer: DecisionMixer
    digits: Digits
    buckets: Ints  # their starts, and then their widths
    span: int
    bias: int
    proposers: int
    questions: int
    depth: int
    table_bits: int


def fresh_state(recipe: Recipe, history: Words) -> SymbolState:
    stride, predictor = history.shape[1], recipe.predictor
    contexts = np.zeros((len(recipe.contexts), _ROW), np.int64)
    for row, context in zip(contexts, recipe.contexts, strict=True):
        row[0] = len(context)
        terms = row[_FIRST_TERM:].reshape(MAX_TERMS, _TERM_WORDS)
        for words, term in zip(terms, context, strict=False):
            words[:2] = term.series * stride - term.lag, term.shift
    contexts[0, _FIRST_TERM + 2 :: _TERM_WORDS][: len(predictor.weights)] = predictor.weights
    contexts[_FIRST_PROPOSER:, _RELATIVE] = [proposer.relative for proposer in recipe.proposers]
    slots = len(recipe.proposers) << (recipe.table_bits - _SPARE_SLOT_BITS)
    counters = _HASHED + (_ASKING_SELECTORS << (recipe.table_bits - _SPARE_COUNTER_BITS))
    widths = np.array(recipe.buckets.widths, np.int64)
    return SymbolState(
        history,
        stride,
        contexts,
        np.zeros(slots * _SLOT_WORDS, np.int32),
        np.zeros(STEPS + 1, np.int64),
        fresh_mixer(counters if recipe.proposers else 0, _TURNS * MAX_PROPOSERS),
        fresh_digits(recipe.table_bits - _SPARE_ROW_BITS, recipe.pace),
        np.concatenate([recipe.buckets.start + np.cumsum(1 << widths) - (1 << widths), widths]),
        recipe.span,
        predictor.bias,
        len(recipe.proposers),
        recipe.questions,
        recipe.depth,
        recipe.table_bits,
    )


@inline
def _term(state: SymbolState, word: int, at: int) -> int:
    found = to_int(get(state.history, at + get(state.contexts, word)))
    return int(found >> get(state.contexts, word + 1))


@inline
def _predict(state: SymbolState, at: int) -> int:
    total = state.bias
    for term in range(MAX_TERMS):
        if term == get(state.contexts, 0):
            break
        word = _FIRST_TERM + _TERM_WORDS * term
        total += _term(state, word, at) * get(state.contexts, word + 2)
    return min(max(total >> WEIGHT_BITS, 0), state.span)


@inline
def _key(state: SymbolState, row: int, at: int) -> int:
    key = 1
    for term in range(MAX_TERMS):
        if term == get(state.contexts, row * _ROW):
            break
        key = chain(key, _term(state, row * _ROW + _FIRST_TERM + _TERM_WORDS * term, at))
    return key


@inline
def _look_up(state: SymbolState, proposer: int, at: int, prediction: int) -> None:
    """Note a proposer's slot, which is emptied if another context had it."""
    bits, row = state.table_bits - _SPARE_SLOT_BITS, _FIRST_PROPOSER + proposer
    hashed = hash_bits(_key(state, row, at), bits + _CHECK_BITS)
    slot = ((proposer << bits) + (hashed >> _CHECK_BITS)) * _SLOT_WORDS
    check = hashed & ((1 << _CHECK_BITS) - 1) | 1 << _CHECK_BITS
    if get(state.slots, slot) >> _STREAK_BITS != check:
        put(state.slots, slot, check << _STREAK_BITS)
        for rank in range(_KEPT):
            put(state.slots, slot + 1 + rank, _NONE)
    put(state.notes, proposer, slot)
    put(state.notes, _OFFSETS + proposer, prediction * get(state.contexts, row * _ROW + _RELATIVE))


@inline
def _candidate(state: SymbolState, proposer: int, rank: int) -> int:
    kept = get(state.slots, get(state.notes, proposer) + 1 + rank)
    return int(kept + get(state.notes, _OFFSETS + proposer))


@inline
def _streak(state: SymbolState, proposer: int) -> int:
    return int(get(state.slots, get(state.notes, proposer)) & _MOST_STREAK)


@inline
def _remember(state: SymbolState, proposer: int, value: int) -> None:
    slots, slot = state.slots, get(state.notes, proposer)
    symbol, head = value - get(state.notes, _OFFSETS + proposer), get(slots, slot)
    if get(slots, slot + 1) == symbol:
        put(slots, slot, head + (head & _MOST_STREAK < _MOST_STREAK))
        return
    if get(slots, slot + 2) != symbol:
        put(slots, slot + 3, get(slots, slot + 2))
    put(slots, slot + 2, get(slots, slot + 1))
    put(slots, slot + 1, symbol)
    put(slots, slot, head & ~_MOST_STREAK)


@inline
def _stance(state: SymbolState, proposer: int, candidate: int) -> int:
    """What a proposer thinks of a candidate, from 0 for knowing nothing to 7 for being sure."""
    streak = _streak(state, proposer)
    if _candidate(state, proposer, 0) == candidate:
        return 5 + int(streak > 0) + int(streak > 3)
    if _candidate(state, proposer, 1) == candidate:
        return 4
    if _candidate(state, proposer, 2) == candidate:
        return 3
    return int(_candidate(state, proposer, 0) >= 0) + int(streak > 1)


@inline
def _counter(state: SymbolState, selector: int, key: int) -> int:
    bits = state.table_bits - _SPARE_COUNTER_BITS
    return _HASHED + (selector << bits) + hash_bits(key, bits)


@inline
def _places(
    state: SymbolState,
    keys: tuple[int, int, int],
    turn: int,
    source: int,
    candidate: int,
    size: int,
) -> tuple[int, int, int, int]:
    """The counters for a question. `source` is the candidate's rank and its proposer."""
    stances = turn
    for proposer in range(state.proposers):
        stances = stances << _STANCE_BITS | _stance(state, proposer, candidate)
    streak = bit_length(_streak(state, source % MAX_PROPOSERS))
    kind = (turn * _KEPT * MAX_PROPOSERS + source) * (_STREAK_BITS + 1) + streak
    asked = 2 * candidate + int(turn > 0)
    return (
        _BY_STANCES + stances,
        _BY_SOURCE + kind * _LENGTHS + size,
        _counter(state, 0, chain(keys[0], asked)),
        _counter(state, 1, chain(keys[1], asked)),
    )


@inline
def _was_refused(state: SymbolState, asked: int, candidate: int) -> bool:
    while asked and get(state.notes, _REFUSED + asked - 1) != candidate:
        asked -= 1
    return asked > 0


@inline
def _offer(
    coder: Coder,
    state: SymbolState,
    keys: tuple[int, int, int],
    asked: int,
    prediction: int,
    value: int,
) -> tuple[Coder, int]:
    """The candidate that was right, or -1. So many have been `asked` about already."""
    for rank in range(_KEPT):
        for proposer in range(state.proposers):
            if asked >= state.questions:
                return coder, -1
            candidate = _candidate(state, proposer, rank)
            if not 0 <= candidate <= state.span or _was_refused(state, asked, candidate):
                continue
            turn, size = min(asked, _TURNS - 1), bit_length(abs(candidate - prediction))
            places = _places(state, keys, turn, rank * MAX_PROPOSERS + proposer, candidate, size)
            weight_set = turn * MAX_PROPOSERS + proposer
            coder, right = decide(coder, state.mixer, weight_set, places, candidate == value)
            put(state.notes, STEPS, get(state.notes, STEPS) + 1 + (state.proposers > 1))
            if right:
                return coder, candidate
            put(state.notes, _REFUSED + asked, candidate)
            asked += 1
    return coder, -1


@inline
def _spell(
    coder: Coder, state: SymbolState, keys: tuple[int, int, int], prediction: int, value: int
) -> tuple[Coder, int]:
    """A value by its residual: its bucket, the leading digits of its place there, the rest raw."""
    residual, bucket = value - prediction, 0
    if not decoding(coder):
        for later in range(1, RADIX):
            bucket += residual >= get(state.buckets, later)
    # One loop takes the bucket and the digits, so that the vector code is compiled into it once.
    node, digit, bits, left, raw, start = 1, bucket, DIGIT_BITS, 0, 0, 0
    while bits:
        nodes = node, chain(keys[0], node), chain(keys[1], node), chain(keys[2], node)
        coder, digit = code_digit(coder, state.digits, nodes, 1 << bits, digit)
        put(state.notes, STEPS, get(state.notes, STEPS) + 1)
        if node == 1:
            start, left = get(state.buckets, digit), get(state.buckets, RADIX + digit)
            raw = max(left - state.depth, 0)
        else:
            start += digit << left
        node, bits = node << DIGIT_BITS | digit, min(left - raw, DIGIT_BITS)
        left -= bits
        digit = (residual - start) >> left
    if raw:
        coder, digit = code_raw(coder, raw, residual - start)
        start += digit
    return coder, min(max(prediction + start, 0), state.span)


@kernel
def code_symbols(
    buffer: RangeBuffer, state: SymbolState, absent: Mask, first: int, end: int
) -> None:
    """Code the values in these columns of the history. An absent one repeats the one before."""
    coder, history, stride = resume(buffer), state.history, state.stride
    for at in range(first, end):
        if len(absent) and get(absent, at - stride + len(absent)):
            put(history, at, get(history, at - 1))
            continue
        value, prediction = to_int(get(history, at)), _predict(state, at)
        put(history, PREDICTION * stride + at, prediction)
        asked, settled = 0, False
        if state.proposers:
            _look_up(state, 0, at, prediction)
            streak, candidate = _streak(state, 0), _candidate(state, 0, 0)
            if streak >= _SURE_STREAK and 0 <= candidate <= state.span:
                place = _SURE + bit_length(streak)
                coder, settled = decide_alone(coder, state.mixer, place, candidate == value)
                value = candidate if settled else value
                put(state.notes, _REFUSED, candidate)
                asked = 1
        if not settled:
            for proposer in range(1, state.proposers):
                _look_up(state, proposer, at, prediction)
            keys = (
                _key(state, _FIRST_SELECTOR, at),
                _key(state, _FIRST_SELECTOR + 1, at),
                _key(state, _FIRST_SELECTOR + 2, at),
            )
            named = -1
            if state.proposers:
                coder, named = _offer(coder, state, keys, asked, prediction, value)
            if named < 0:
                coder, named = _spell(coder, state, keys, prediction, value)
            value = named
        for proposer in range(1 if settled else state.proposers):
            _remember(state, proposer, value)
        put(history, at, value)
        put(history, RESIDUAL * stride + at, value - prediction)
        put(history, MAGNITUDE * stride + at, bit_length(abs(value - prediction)))
    suspend(coder)
