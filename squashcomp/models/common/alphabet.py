"""A residual as one of 31 tokens, plus raw bits.

The expected size of the residual is its *context*. Where that size is large the lowest bits are
noise, so they are shifted out first, and the tokens always resolve the middle of the distribution.
An *entry* is a token in a context: context × ROW + token.
"""

import functools
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import Lanes, as_bits, at_least, at_most
from squashcomp.compiler.machine import get, shift_down, to_int, wrapping_sub
from squashcomp.entropy.range_coder import Coder, code_raw
from squashcomp.models.plane import Floats, Ints, Singles

# Frozen: stored files depend on these constants.
TOKENS = 31
ROW = TOKENS + 1  # so that a context's row of any table is whole vectors
ESCAPE = TOKENS - 1  # the token of residuals beyond the others
NEVER_SHIFT = 15  # in place of a number of kept bits

_CONTEXTS_PER_OCTAVE = 4
_CONTEXT_SHIFT = 21  # leaves a float32's exponent and two bits
_LOWEST_OCTAVE, _OCTAVES = -8, 60
_FIRST_CONTEXT = (127 + _LOWEST_OCTAVE) * _CONTEXTS_PER_OCTAVE
_SMALLEST_SCALE, _LARGEST_SCALE = 2.0**_LOWEST_OCTAVE, 0.99 * 2.0 ** (_LOWEST_OCTAVE + _OCTAVES)
CONTEXTS = _OCTAVES * _CONTEXTS_PER_OCTAVE
VACANT = CONTEXTS  # one more, for a place that has no residual
FLOOR = np.float32(1 / 1024)  # added to every size, which keeps averages clear of subnormals

_MAX_SHIFT = 47  # keeps a token's raw bits within one access
_MAGNITUDES = 512  # after shifting, these reach the escape
_UNIFORM_SHARE = 0.002  # of the prior

# Widths of the magnitude classes, in log2.
_UNSIGNED_CLASSES = [0] * 12 + [1] * 6 + [2] * 4 + [3, 3, 3, 4, 4, 5, 6, 7]
_SIGNED_CLASSES = [0] * 6 + [1, 1, 1, 2, 3, 3, 4, 5, 6]


class SignFold(IntEnum):
    """How a residual becomes a magnitude."""

    MIRRORED = 0  # the side towards the unrounded prediction comes first; for symmetric noise
    SIGNED = 1  # each side has its own tokens; for skewed noise
    UNSIGNED = 2  # for counts, which are never below the prediction


class Alphabet(NamedTuple):
    shifts: NDArray[np.uint8]  # for each context, from a folded residual to its magnitude
    tokens: NDArray[np.uint8]  # for each magnitude, and each lowest bit of the folded residual
    bases: Ints  # for each entry: its least folded residual,
    raw_bits: NDArray[np.uint8]  # how many bits tell its residuals apart,
    sizes: Singles  # what they count as when later sizes are foreseen,
    prior: Singles  # and its probability before any is seen
    sided: int  # 1 if the lowest bit of a folded residual belongs to the token
    # Sizes are the numbers of magnitude classes, which tames the heavy tails of counts.
    ranked: bool


def _student_prior(edges: Floats, sided: int) -> Floats:
    """The tokens' probabilities, from the classes' edges in units of the mean magnitude."""
    # Student's t with four degrees of freedom has mean magnitude 1, and needs only a square root.
    sine = edges / np.sqrt(4 + edges * edges)
    below = sine * (3 - sine * sine) / 2
    classes = np.repeat(np.diff(below).clip(0), 1 + sided, axis=1) / (1 + sided)
    shares = np.column_stack([classes, (1 - below[:, -1]).clip(0)])
    return np.pad(shares * (1 - _UNIFORM_SHARE) + _UNIFORM_SHARE / TOKENS, ((0, 0), (0, 1)))


@functools.cache
def make_alphabet(fold: SignFold, kept_bits: int) -> Alphabet:
    """One that keeps so many bits of the expected size above the raw ones."""
    sided, ranked = int(fold == SignFold.SIGNED), kept_bits == NEVER_SHIFT
    widths = np.array(_SIGNED_CLASSES if sided else _UNSIGNED_CLASSES)
    edges = np.append(0, np.cumsum(1 << widths))
    classes = np.searchsorted(edges, np.arange(_MAGNITUDES), "right") - 1
    tokens = np.minimum(classes[:, None] << sided | [0, sided], ESCAPE)

    octaves, steps = np.divmod(np.arange(VACANT + 1)[:, None], _CONTEXTS_PER_OCTAVE)
    octaves += _LOWEST_OCTAVE
    shifts = np.clip(octaves - kept_bits, 0, 0 if ranked else _MAX_SHIFT)
    scales = np.ldexp(1 + (steps + 0.5) / _CONTEXTS_PER_OCTAVE, octaves - shifts)

    every_token = np.minimum(np.arange(ROW), ESCAPE)
    ranks = every_token >> sided
    bases = edges[ranks] << shifts << sided | every_token & sided
    raw_bits = np.append(widths, 0)[ranks] + shifts
    middles = bases + ((1 << raw_bits) - 1 << sided) / 2
    raw_bits[:, ESCAPE:] = raw_bits[VACANT] = bases[VACANT] = 0
    return Alphabet(
        (shifts + sided).astype(np.uint8),
        tokens.astype(np.uint8),
        bases,
        raw_bits.astype(np.uint8),
        np.where(ranked, ranks, middles).astype(np.float32) + FLOOR,
        _student_prior(edges * (1 + sided) / scales, sided).astype(np.float32),
        sided,
        ranked,
    )


@inline
def contexts_of(scales: Lanes) -> Lanes:
    """From expected sizes, as float32 lanes. Bounding them as floats also disposes of any NaN."""
    bounded = at_least(at_most(scales, _LARGEST_SCALE), _SMALLEST_SCALE)
    return (as_bits(bounded) >> _CONTEXT_SHIFT) - _FIRST_CONTEXT


@inline
def token_of(alphabet: Alphabet, context: int, folded: int) -> int:
    magnitude = np.uint64(shift_down(folded, get(alphabet.shifts, context)))
    row = to_int(min(magnitude, np.uint64(_MAGNITUDES - 1)))
    return int(to_int(get(alphabet.tokens, 2 * row + (folded & 1))))


@inline
def size_of(alphabet: Alphabet, folded: int) -> np.float32:
    """What any folded residual counts as. `sizes` has nearly the same for each entry."""
    if alphabet.ranked:
        return np.float32(get(alphabet.sizes, token_of(alphabet, 0, folded)))
    return np.float32(abs(np.float32(folded)) + FLOOR)


@inline
def code_raw_bits(coder: Coder, alphabet: Alphabet, entry: int, folded: int) -> tuple[Coder, int]:
    """Complete a folded residual whose token is not the escape."""
    base = get(alphabet.bases, entry)
    count, rest = to_int(get(alphabet.raw_bits, entry)), wrapping_sub(folded, base)
    coder, rest = code_raw(coder, count, rest >> alphabet.sided)
    return coder, base + (rest << alphabet.sided)


@inline
def is_flipped(kind: int, rounded_down: bool) -> bool:
    """Whether a residual changes sign as it is folded."""
    return rounded_down & (kind == SignFold.MIRRORED)


@inline
def negated_if(flipped: bool, residual: int) -> int:
    mask = -to_int(flipped)
    return int(wrapping_sub(residual ^ mask, mask))


@inline
def fold(kind: int, residual: int) -> int:
    """A residual as an unsigned number: 0, −1, 1, −2, … unless it has only one side."""
    two_sided = to_int(kind != SignFold.UNSIGNED)
    return int(residual << two_sided ^ (residual >> 63) & -two_sided)


@inline
def unfold(kind: int, folded: int) -> int:
    two_sided = to_int(kind != SignFold.UNSIGNED)
    return int(shift_down(folded, two_sided) ^ -(folded & two_sided))
