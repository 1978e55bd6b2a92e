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
from squashcomp.models.frame import Floats, Ints
from squashcomp.models.hashing import chain, hash_bits
from squashcomp.models.mixing.numerics import LANES

MAX_CONTEXTS = 2 * LANES
CANDIDATES = 3
RECALLED_BY = 4  # the context whose last value is a candidate

_MATCH_ORDER = 4
_HISTORY = 0b111  # a candidate's last three hits and misses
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


FEATURES = len(Feature)

# Where each feature is kept. Those without a name follow the one before them.
_BEFORE, _, _, _ABOVE, _CORNERS, _ABOVE_2, _ABOVE_3, _COLUMN, _OTHER, _, _, _CHANGES = range(12)
_SCALE, _PHASE, _LEVEL, _ERROR, _OLDER_ERRORS, _STEP, _REPEATS, _MATCHES, _ = range(12, FEATURES)


class Contexts(NamedTuple):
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


# Places in `Contexts.state`. The hits have one for each candidate.
_HITS = 0
_MATCH, _MATCH_LENGTH, _ERRORS, _RECALL_SLOT = range(CANDIDATES, CANDIDATES + 4)


def fresh_contexts(
    chosen: tuple[Context, ...], others: tuple[Ints, ...], count: int, bits: int
) -> Contexts:
    salts = (
        np.arange(1, (FEATURES + 1) * MAX_CONTEXTS + 1, dtype=np.uint64) ** 3 * 0x9E3779B97F4A7C15
    ) >> 32
    multipliers = (salts | 1).astype(np.uint32).view(np.int32).reshape(-1, MAX_CONTEXTS)
    keyed, features, priors = (np.array(column) for column in zip(*chosen, strict=True))
    used = (features | 1 << FEATURES) >> np.arange(FEATURES + 1)[:, None] & 1
    bits = max(min(count.bit_length() + 1, bits), 1)
    return Contexts(
        (multipliers[:, : len(chosen)] * used).astype(np.int32),
        (keyed == np.arange(len(Keyed))[:, None]).astype(np.int32),
        priors.astype(np.float32),
        np.ones(FEATURES + 1, np.int32),
        np.zeros(len(chosen), np.int32),
        np.array(others, np.int64).reshape(len(others), -1)
        if others
        else np.zeros((0, 0), np.int64),
        np.zeros(count + _MATCH_ORDER, np.int64),
        np.zeros(1 << bits, np.int32),
        np.zeros(1 << bits, np.int32),
        np.zeros(CANDIDATES, np.int64),
        np.zeros(_RECALL_SLOT + 1, np.int64),
        bits,
    )


@inline
def _token(past: Floats, at: int) -> int:
    return hash_bits(int(np.float64(get(past, at)).view(np.int64)), 31)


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
def prepare(
    contexts: Contexts,
    past: Floats,
    at: int,
    rows: Ints,
    column: int,
    clock: int,
    guess: tuple[float, float, int],
) -> None:
    """Hash the contexts and name the candidates. `guess` is (centre, scale, phase)."""
    features, state, integers, others = (
        contexts.features,
        contexts.state,
        contexts.integers,
        contexts.others,
    )
    centre, scale, phase = guess
    now = clock + _MATCH_ORDER
    _note_neighbours(features, past, at, rows)
    put(features, _COLUMN, column)
    changes = 0
    for other in range(len(others)):
        token = hash_bits(get(others, other * others.shape[1] + column), 31)
        changes = 2 * changes + int(token != get(features, _OTHER + other))
        put(features, _OTHER + other, token)
    put(features, _CHANGES, changes)
    put(features, _SCALE, float_bits(np.float32(scale)) >> 22)  # half-octaves
    put(features, _PHASE, phase)
    level = centre + either(centre < -_NEGLIGIBLE, -0.25, 0.25)
    put(features, _LEVEL, float_bits(np.float32(level)) >> 21)  # quarter-octaves
    put(features, _ERROR, get(state, _ERRORS) & 7)
    put(features, _OLDER_ERRORS, get(state, _ERRORS) >> 3)
    put(features, _STEP, hash_bits(get(integers, now - 1) - get(integers, now - 2), 31))
    for candidate in range(CANDIDATES):
        put(features, _REPEATS + candidate, get(state, _HITS + candidate))
    put(features, _MATCHES, get(features, _MATCHES) + (bit_length(get(state, _MATCH_LENGTH)) << 8))

    width = len(contexts.hashes)
    for group in range(0, width, LANES):
        hashes = load(contexts.multipliers, FEATURES * width + group, LANES)
        for feature in range(FEATURES):
            hashes = hashes + load(contexts.multipliers, feature * width + group, LANES) * get(
                features, feature
            )
        store(contexts.hashes, group, hashes)

    slot = hash_bits(get(contexts.hashes, RECALLED_BY), contexts.bits)
    put(state, _RECALL_SLOT, slot)
    recall, match = get(contexts.recalled, slot), get(state, _MATCH)
    put(contexts.candidates, 0, get(integers, now - 1))
    put(contexts.candidates, 1, either(match > 0, get(integers, match), -1))
    put(contexts.candidates, 2, either(recall > 0, get(integers, recall), -1))


@inline
def remember(contexts: Contexts, clock: int, integer: int, error: float) -> None:
    """Take in the true value, and its error in scales."""
    state, integers, now = contexts.state, contexts.integers, clock + _MATCH_ORDER
    put(integers, now, integer)
    put(contexts.recalled, get(state, _RECALL_SLOT), now)
    for candidate in range(CANDIDATES):
        named = get(contexts.candidates, candidate)
        hits = get(state, _HITS + candidate)
        put(
            state,
            _HITS + candidate,
            either(named < 0, hits, (2 * hits + int(named == integer)) & _HISTORY),
        )
    size = int(abs(error) > 0.5) + int(abs(error) > 1.3) + int(abs(error) > 3.0)
    put(
        state, _ERRORS, (get(state, _ERRORS) << 3 | size << 1 | int(error < 0 and size > 0)) & 0o777
    )

    key = 0
    for back in range(_MATCH_ORDER):
        key = chain(key, get(integers, now - back))
    slot, length = hash_bits(key, contexts.bits), get(state, _MATCH_LENGTH)
    length = either(get(contexts.candidates, 1) == integer, length + 1, length >> 2)
    match, earlier = get(state, _MATCH), get(contexts.matches, slot)
    # A long match survives a stray value; a short one gives way to a fresh one.
    match = either(length < 2 and earlier > 0, earlier, either(match > 0, match + 1, 0))
    put(state, _MATCH, match)
    put(state, _MATCH_LENGTH, min(length, 1 << 10))
    put(contexts.matches, slot, now + 1)
