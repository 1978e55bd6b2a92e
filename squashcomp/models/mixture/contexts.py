"""The contexts of a value: features of what came before, hashed in stored combinations.

Each context also says how it tells decisions apart: by the very values in question, by their place
relative to the prediction, or by which answer holds a *candidate*, a value that may well recur.
"""

from enum import IntEnum, IntFlag, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import load, store
from squashcomp.compiler.machine import bit_length, either, float_bits, get, put
from squashcomp.models.common.hashing import chain, hash_bits
from squashcomp.models.mixture.numerics import (
    HALF_OCTAVE_SHIFT,
    LANES,
    QUARTER_OCTAVE_SHIFT,
    fixed_noise,
)
from squashcomp.models.plane import Floats, Ints

# Frozen: stored files depend on these constants.
MAX_CONTEXTS = 2 * LANES
CANDIDATES = 3
REPEATED, MATCHED, RECALLED = range(CANDIDATES)
RECALLED_BY = 4  # the context whose last value is a candidate

_MATCH_ORDER = 4
_HISTORY = 0b111  # a candidate's last three hits and misses
_ERROR_BITS = 3  # an error's size class and its sign
_LAST_ERROR, _LAST_THREE_ERRORS = (1 << _ERROR_BITS) - 1, (1 << 3 * _ERROR_BITS) - 1
_LONGEST_MATCH = 1 << 10
_TOKEN_BITS = 31
_NEGLIGIBLE = 1e-20  # the sign of a smaller prediction could depend on how a machine underflows


class Feature(IntFlag):
    BEFORE = auto()  # the values one, two and three back
    BEFORE_2 = auto()
    BEFORE_3 = auto()
    ABOVE = auto()  # in the first earlier row or reference, or a period back
    CORNERS = auto()  # on either side of that
    ABOVE_2 = auto()
    ABOVE_3 = auto()
    COLUMN = auto()
    OTHER_1 = auto()  # other columns' values
    OTHER_2 = auto()
    OTHER_3 = auto()
    CHANGES = auto()  # which of those have just changed
    SCALE = auto()
    PHASE = auto()  # of the prediction within its cell
    LEVEL = auto()  # of the prediction, coarsely
    ERROR = auto()  # the last one, coarsely
    ERRORS = auto()  # the two before that
    STEP = auto()  # the last change
    REPEATS = auto()  # each candidate's recent hits
    MATCHES = auto()
    RECALLS = auto()


class Keyed(IntEnum):
    BY_VALUE = 0
    BY_PLACE = 1
    BY_REPEAT = 2  # the candidates: the last value,
    BY_MATCH = 3  # what followed the last few values last time,
    BY_RECALL = 4  # and the last value in one of the contexts


class Context(NamedTuple):
    keyed: Keyed
    features: int
    prior: float  # the precision with which a correction starts


class Guess(NamedTuple):
    centre: float
    scale: float
    phase: int  # of the centre within its cell


FEATURES = len(Feature)

# Where each feature is kept. Those without a name follow the one before them.
_place = list(Feature).index
_BEFORE = _place(Feature.BEFORE)
_ABOVE = _place(Feature.ABOVE)
_CORNERS = _place(Feature.CORNERS)
_ABOVE_2 = _place(Feature.ABOVE_2)
_ABOVE_3 = _place(Feature.ABOVE_3)
_COLUMN = _place(Feature.COLUMN)
_OTHER = _place(Feature.OTHER_1)
_CHANGES = _place(Feature.CHANGES)
_SCALE = _place(Feature.SCALE)
_PHASE = _place(Feature.PHASE)
_LEVEL = _place(Feature.LEVEL)
_ERROR = _place(Feature.ERROR)
_OLDER_ERRORS = _place(Feature.ERRORS)
_STEP = _place(Feature.STEP)
_REPEATS = _place(Feature.REPEATS)
_MATCHES = _place(Feature.MATCHES)


class HashedContexts(NamedTuple):
    multipliers: NDArray[np.int32]  # for each feature and context; 0 if it is not part of it
    keyings: NDArray[np.int32]  # for each way of keying and context: 1 or 0
    priors: NDArray[np.float32]
    features: NDArray[np.int32]
    hashes: NDArray[np.int32]
    others: Ints  # a row for each other column
    integers: Ints  # the present values so far
    matches: NDArray[np.int32]  # where each hash of recent values was last followed
    recalled: NDArray[np.int32]  # where each hash of a context last occurred
    candidates: Ints
    state: Ints
    bits: int  # of the two tables


# Places in `HashedContexts.state`. The hits have one for each candidate.
_HITS = 0
_MATCH, _MATCH_LENGTH, _ERRORS, _RECALL_SLOT = range(CANDIDATES, CANDIDATES + 4)


def fresh_contexts(
    chosen: tuple[Context, ...], others: tuple[Ints, ...], count: int, bits: int
) -> HashedContexts:
    salts = fixed_noise((FEATURES + 1) * MAX_CONTEXTS, 32)
    multipliers = (salts | 1).astype(np.uint32).view(np.int32).reshape(-1, MAX_CONTEXTS)
    keyed, features, priors = (np.array(column) for column in zip(*chosen, strict=True))
    # One more feature, which is always 1, keeps contexts with the same features apart.
    used = (features | 1 << FEATURES) >> np.arange(FEATURES + 1)[:, None] & 1
    bits = max(min(count.bit_length() + 1, bits), 1)
    return HashedContexts(
        multipliers=(multipliers[:, : len(chosen)] * used).astype(np.int32),
        keyings=(keyed == np.arange(len(Keyed))[:, None]).astype(np.int32),
        priors=priors.astype(np.float32),
        features=np.ones(FEATURES + 1, np.int32),
        hashes=np.zeros(len(chosen), np.int32),
        others=np.array(others, np.int64).reshape(len(others), -1 if others else 0),
        integers=np.zeros(count + _MATCH_ORDER, np.int64),
        matches=np.zeros(1 << bits, np.int32),
        recalled=np.zeros(1 << bits, np.int32),
        candidates=np.zeros(CANDIDATES, np.int64),
        state=np.zeros(_RECALL_SLOT + 1, np.int64),
        bits=bits,
    )


@inline
def _token(past: Floats, at: int) -> int:
    return hash_bits(int(np.float64(get(past, at)).view(np.int64)), _TOKEN_BITS)


@inline
def _note_neighbours(features: NDArray[np.int32], past: Floats, at: int, rows: Ints) -> None:
    for back in range(3):
        put(features, _BEFORE + back, _token(past, at - 1 - back))
    above = at + min(get(rows, 0), -4)
    put(features, _ABOVE, _token(past, above))
    put(features, _CORNERS, _token(past, above - 1) + 3 * _token(past, above + 1))
    put(features, _ABOVE_2, _token(past, at + min(get(rows, 1), -5)))
    put(features, _ABOVE_3, _token(past, at + min(get(rows, 2), -6)))


@inline
def _note_others(features: NDArray[np.int32], others: Ints, column: int) -> None:
    changes = 0
    for other in range(len(others)):
        token = hash_bits(get(others, other * others.shape[1] + column), _TOKEN_BITS)
        changes = 2 * changes + int(token != get(features, _OTHER + other))
        put(features, _OTHER + other, token)
    put(features, _CHANGES, changes)


@inline
def _note_guess(features: NDArray[np.int32], guess: Guess) -> None:
    put(features, _SCALE, float_bits(np.float32(guess.scale)) >> HALF_OCTAVE_SHIFT)
    put(features, _PHASE, guess.phase)
    level = guess.centre + either(guess.centre < -_NEGLIGIBLE, -0.25, 0.25)
    put(features, _LEVEL, float_bits(np.float32(level)) >> QUARTER_OCTAVE_SHIFT)


@inline
def _note_history(contexts: HashedContexts, now: int) -> None:
    features, state, integers = contexts.features, contexts.state, contexts.integers
    put(features, _ERROR, get(state, _ERRORS) & _LAST_ERROR)
    put(features, _OLDER_ERRORS, get(state, _ERRORS) >> _ERROR_BITS)
    put(features, _STEP, hash_bits(get(integers, now - 1) - get(integers, now - 2), _TOKEN_BITS))
    for candidate in range(CANDIDATES):
        put(features, _REPEATS + candidate, get(state, _HITS + candidate))
    put(features, _MATCHES, get(features, _MATCHES) + (bit_length(get(state, _MATCH_LENGTH)) << 8))


@inline
def _hash_features(contexts: HashedContexts) -> None:
    width = len(contexts.hashes)
    for group in range(0, width, LANES):
        hashes = load(contexts.multipliers, FEATURES * width + group, LANES)
        for feature in range(FEATURES):
            multipliers = load(contexts.multipliers, feature * width + group, LANES)
            hashes = hashes + multipliers * get(contexts.features, feature)
        store(contexts.hashes, group, hashes)


@inline
def _name_candidates(contexts: HashedContexts, now: int) -> None:
    state, integers = contexts.state, contexts.integers
    slot = hash_bits(get(contexts.hashes, RECALLED_BY), contexts.bits)
    put(state, _RECALL_SLOT, slot)
    recall, match = get(contexts.recalled, slot), get(state, _MATCH)
    put(contexts.candidates, REPEATED, get(integers, now - 1))
    put(contexts.candidates, MATCHED, either(match > 0, get(integers, match), -1))
    put(contexts.candidates, RECALLED, either(recall > 0, get(integers, recall), -1))


@inline
def prepare(
    contexts: HashedContexts,
    past: Floats,
    at: int,
    rows: Ints,
    column: int,
    clock: int,
    guess: Guess,
) -> None:
    """Hash the contexts and name the candidates."""
    features, now = contexts.features, clock + _MATCH_ORDER
    _note_neighbours(features, past, at, rows)
    put(features, _COLUMN, column)
    _note_others(features, contexts.others, column)
    _note_guess(features, guess)
    _note_history(contexts, now)
    _hash_features(contexts)
    _name_candidates(contexts, now)


@inline
def _follow_match(contexts: HashedContexts, now: int, integer: int) -> None:
    state, key = contexts.state, 0
    for back in range(_MATCH_ORDER):
        key = chain(key, get(contexts.integers, now - back))
    slot, length = hash_bits(key, contexts.bits), get(state, _MATCH_LENGTH)
    length = either(get(contexts.candidates, MATCHED) == integer, length + 1, length >> 2)
    match, earlier = get(state, _MATCH), get(contexts.matches, slot)
    # A long match survives a stray value; a short one gives way to a fresh one.
    match = either(length < 2 and earlier > 0, earlier, either(match > 0, match + 1, 0))
    put(state, _MATCH, match)
    put(state, _MATCH_LENGTH, min(length, _LONGEST_MATCH))
    put(contexts.matches, slot, now + 1)


@inline
def remember(contexts: HashedContexts, clock: int, integer: int, error: float) -> None:
    """Take in the true value, and its error in scales."""
    state, now = contexts.state, clock + _MATCH_ORDER
    put(contexts.integers, now, integer)
    put(contexts.recalled, get(state, _RECALL_SLOT), now)
    for candidate in range(CANDIDATES):
        named, hits = get(contexts.candidates, candidate), get(state, _HITS + candidate)
        updated = (2 * hits + int(named == integer)) & _HISTORY
        put(state, _HITS + candidate, either(named < 0, hits, updated))
    size = int(abs(error) > 0.5) + int(abs(error) > 1.3) + int(abs(error) > 3.0)
    latest = size << 1 | int(error < 0 and size > 0)
    put(state, _ERRORS, (get(state, _ERRORS) << _ERROR_BITS | latest) & _LAST_THREE_ERRORS)
    _follow_match(contexts, now, integer)
