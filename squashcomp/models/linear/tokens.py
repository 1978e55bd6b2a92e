"""A residual as one of 31 tokens from an adaptive CDF, plus raw bits.

The expected size of the residual chooses the CDF. Where that size is large the lowest bits are
noise, so they are shifted out first and the tokens always resolve the middle of the distribution.
Each CDF is a Bayes predictive with forgetting: it starts from a heavy-tailed prior, and moves
towards each token by about 1/n, down to a stored least rate.
"""

import functools
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.lanes import count_above, load, store
from squashcomp.compiler.machine import (
    bit_length,
    float_bits,
    get,
    put,
    shift_down,
    to_int,
    wrapping_sub,
)
from squashcomp.compiler.memory import aligned_copy
from squashcomp.rangecoder.compiled import (
    TOTAL,
    Coder,
    code_raw,
    code_wide,
    decoding,
    narrow,
    quantile,
)

LANES = 32  # bounds of the tokens' intervals, from 0 to TOTAL
ESCAPE = LANES - 2  # the last token, for residuals beyond the table
MAX_MEMORY = 14  # log2 of the tokens that a CDF remembers
NEVER_SHIFT = 15

_REGISTER = 8  # lanes
_MIN_FREQUENCY = 16
_STEPS = 4  # contexts for each doubling of the scale
_STEP_SHIFT = 21  # leaves a float32's exponent and two bits
_LOWEST_OCTAVE, _OCTAVES = -8, 60
_FIRST_CONTEXT = (127 + _LOWEST_OCTAVE) * _STEPS
_SCALES = _OCTAVES * _STEPS
_ESCAPE_CONTEXT = _SCALES
_ESCAPE_CONTEXTS = 18
_MAX_SHIFT = 47  # keeps a token's raw bits within one access
_TABLE = 512

# Widths of the magnitude classes, in log2.
_UNSIGNED_CLASSES = [0] * 12 + [1] * 6 + [2] * 4 + [3, 3, 3, 4, 4, 5, 6, 7]
_SIGNED_CLASSES = [0] * 6 + [1, 1, 1, 2, 3, 3, 4, 5, 6]

_TARGETS = (
    np.arange(LANES) * _MIN_FREQUENCY
    + np.triu(np.full((LANES, LANES), TOTAL - (LANES - 1) * _MIN_FREQUENCY), 1)
).astype(np.int32)


class Fold(IntEnum):
    """How a residual becomes a magnitude."""

    MIRRORED = 0  # the side towards the unrounded prediction comes first; for symmetric noise
    SIGNED = 1  # each side has its own tokens; for skewed noise
    UNSIGNED = 2  # for counts, which are never below the prediction


class Tokens(NamedTuple):
    cdfs: NDArray[np.int32]
    seen: NDArray[np.int32]  # for each context
    targets: NDArray[np.int32]
    shifts: NDArray[np.uint8]  # for each context
    classes: NDArray[np.uint8]  # of each shifted magnitude
    bases: NDArray[np.int32]  # the least magnitude of each token
    extras: NDArray[np.uint8]  # raw bits of each token
    ranks: NDArray[np.float32]  # for counts, whose tails are heavy: the class of each residual
    fold: int
    most_seen: int


@functools.cache
def _prior(fold: Fold, kept_bits: int) -> Tokens:
    signed = fold == Fold.SIGNED
    extras = np.array(_SIGNED_CLASSES if signed else _UNSIGNED_CLASSES, np.uint8)
    bases = np.concatenate([[0], np.cumsum(1 << extras.astype(np.int32))]).astype(np.int32)
    classes = np.searchsorted(bases, np.arange(_TABLE), "right") - 1

    ranks = classes[np.arange(_TABLE) >> signed] if kept_bits == NEVER_SHIFT else np.zeros(0)

    contexts = np.arange(_SCALES)
    octaves = contexts // _STEPS + _LOWEST_OCTAVE
    shifts = np.clip(octaves - kept_bits, 0, 0 if kept_bits == NEVER_SHIFT else _MAX_SHIFT)
    scales = np.ldexp(1 + (contexts % _STEPS + 0.5) / _STEPS, octaves - shifts)
    # Student's t with four degrees of freedom has mean magnitude 1, and needs only a square root.
    edges = bases * (1 + signed) / scales[:, None]
    sine = edges / np.sqrt(4 + edges * edges)
    below = sine * (3 - sine * sine) / 2
    if signed:
        middles = (below[:, :-1] + below[:, 1:]) / 2
        below = np.insert(below, np.arange(1, len(bases)), middles, axis=1)
    below = np.minimum(below * 0.998 + np.arange(LANES - 1) * (0.002 / LANES), 1)
    uniform = np.tile(np.arange(LANES - 1) / (LANES - 1), (_ESCAPE_CONTEXTS, 1))
    shares = np.pad(np.vstack([below, uniform]), ((0, 0), (0, 1)), constant_values=1)
    spare = TOTAL - (LANES - 1) * _MIN_FREQUENCY
    cdfs = np.maximum.accumulate(shares * spare, axis=1).astype(np.int32)
    cdfs += np.arange(LANES, dtype=np.int32) * _MIN_FREQUENCY
    return Tokens(
        cdfs,
        np.zeros(len(cdfs), np.int32),
        aligned_copy(_TARGETS),
        shifts.astype(np.uint8),
        classes.astype(np.uint8),
        np.repeat(bases, 1 + signed),
        np.repeat(extras, 1 + signed),
        ranks.astype(np.float32),
        int(fold),
        0,
    )


def fresh_tokens(fold: Fold, kept_bits: int, trust: int, memory: int) -> Tokens:
    """Unused CDFs whose prior counts as 2**trust tokens, and which remember 2**memory."""
    prior = _prior(fold, kept_bits)
    seen = np.full(len(prior.seen), 1 << min(trust, memory) - 1, np.int32)
    seen[_ESCAPE_CONTEXT:] = 2
    return prior._replace(cdfs=aligned_copy(prior.cdfs), seen=seen, most_seen=(1 << memory) - 1)


@inline
def _at_most(unsigned: int, most: int) -> int:
    return int(to_int(min(np.uint64(unsigned), np.uint64(most))))


@inline
def _context_of(scale: np.float32) -> int:
    return int(min(max((float_bits(scale) >> _STEP_SHIFT) - _FIRST_CONTEXT, 0), _SCALES - 1))


@inline
def _code_token(coder: Coder, tokens: Tokens, context: int, token: int) -> tuple[Coder, int]:
    row = context * LANES
    cdf = load(tokens.cdfs, row, LANES)
    if decoding(coder):
        # One register at a time: a single mask of all the lanes would take slow shuffles.
        point, token = quantile(coder), LANES - 1
        for first in range(0, LANES, _REGISTER):
            token -= count_above(load(tokens.cdfs, row + first, _REGISTER), point)
    start = get(tokens.cdfs, row + token)
    coder = narrow(coder, start, get(tokens.cdfs, row + token + 1) - start)
    seen = get(tokens.seen, context)
    put(tokens.seen, context, min(seen + 1, tokens.most_seen))
    step = (load(tokens.targets, token * LANES, LANES) - cdf) >> bit_length(seen)
    store(tokens.cdfs, row, cdf + step)
    return coder, token


@helper
def _code_outlier(coder: Coder, tokens: Tokens, folded: int) -> tuple[Coder, int]:
    """A number of any size: its length and the two bits after the first one are modelled."""
    length = max(bit_length(folded), 4)
    coder, high = _code_token(coder, tokens, _ESCAPE_CONTEXT, length >> 2)
    high = min(max(high, 1), _ESCAPE_CONTEXTS - 2)
    low = (length & 3) << 2 | shift_down(folded, length - 3) & 3
    coder, low = _code_token(coder, tokens, _ESCAPE_CONTEXT + 1 + high, low)
    length = min(high << 2 | low >> 2 & 3, 64)
    coder, rest = code_wide(coder, length - 3, folded)
    return coder, (4 | low & 3) << (length - 3) | rest


@inline
def code_residual(
    coder: Coder, tokens: Tokens, scale: np.float32, folded: int
) -> tuple[Coder, int]:
    """Code a folded residual, whose expected `size_of` is `scale`."""
    context, sided = _context_of(scale), to_int(tokens.fold == Fold.SIGNED)
    shift = to_int(get(tokens.shifts, context))
    magnitude = shift_down(folded, sided)
    size = to_int(get(tokens.classes, _at_most(shift_down(magnitude, shift), _TABLE - 1)))
    coder, token = _code_token(coder, tokens, context, min(size << sided | folded & sided, ESCAPE))
    if token == ESCAPE:
        coder, restored = _code_outlier(coder, tokens, folded)
    else:
        base = to_int(get(tokens.bases, token)) << shift
        coder, rest = code_raw(coder, to_int(get(tokens.extras, token)) + shift, magnitude - base)
        restored = (base + rest) << sided | token & sided
    return coder, restored if decoding(coder) else folded


@inline
def size_of(tokens: Tokens, folded: int) -> np.float32:
    if len(tokens.ranks) > 0:
        return np.float32(get(tokens.ranks, _at_most(folded, _TABLE - 1)))
    return abs(np.float32(folded))


@inline
def _flip(tokens: Tokens, rounded_down: bool) -> int:
    return int(-to_int(rounded_down & (tokens.fold == Fold.MIRRORED)))


@inline
def fold(tokens: Tokens, residual: int, rounded_down: bool) -> int:
    """A residual as an unsigned number, with the likeliest first."""
    flip, two_sided = _flip(tokens, rounded_down), to_int(tokens.fold != Fold.UNSIGNED)
    facing = wrapping_sub(residual ^ flip, flip)
    return int(facing << two_sided ^ (facing >> 63) & -two_sided)


@inline
def unfold(tokens: Tokens, folded: int, rounded_down: bool) -> int:
    flip, two_sided = _flip(tokens, rounded_down), to_int(tokens.fold != Fold.UNSIGNED)
    return int(wrapping_sub(shift_down(folded, two_sided) ^ -(folded & two_sided) ^ flip, flip))
