"""A residual as a token and raw bits.

A folded residual's token is a small float: its length and its first bits, and its lowest bit too if
the sides are kept apart. The bits in between are nearly noise, and go raw.
"""

import numpy as np

from squashcomp.compiler.jit import inline, shared
from squashcomp.compiler.lanes import Lanes, at_least
from squashcomp.compiler.vectors import bit_lengths, cast, signed, unsigned, where
from squashcomp.models.common.alphabet import SignFold
from squashcomp.models.lane.params import LaneParams


@shared
def side_bits(params: LaneParams) -> int:
    return 1 if params.fold == SignFold.SIGNED else 0


@inline
def _flips(params: LaneParams, halves: Lanes) -> Lanes:
    """−1 where a residual changes sign, else 0."""
    return (halves & 1) - 1 & (-1 if params.fold == SignFold.MIRRORED else 0)


@inline
def fold(params: LaneParams, values: Lanes, halves: Lanes) -> Lanes:
    """Residuals of 0, −1, 1, −2, … as 0, 1, 2, 3, …, from predictions in halves."""
    residuals, flips = values - (halves + 1 >> 1), _flips(params, halves)
    if params.fold == SignFold.UNSIGNED:
        return unsigned(residuals)
    turned = (residuals ^ flips) - flips
    doubled = unsigned(turned) << 1
    return where(turned < 0, doubled ^ -1, doubled)


@inline
def unfold(params: LaneParams, folded: Lanes, halves: Lanes) -> Lanes:
    guesses, flips = halves + 1 >> 1, _flips(params, halves)
    if params.fold == SignFold.UNSIGNED:
        return guesses + signed(folded)
    return guesses - flips + (signed(folded >> 1 ^ 0 - (folded & 1)) ^ flips)


@inline
def tokens_of(params: LaneParams, folded: Lanes) -> Lanes:
    sides = side_bits(params)
    magnitudes = folded >> sides
    counts = bit_lengths(magnitudes >> params.mantissa + 1)
    tokens = (counts << params.mantissa) + (magnitudes >> counts) << sides | folded & sides
    return cast(tokens, np.uint32)


@inline
def raw_counts(params: LaneParams, tokens: Lanes) -> Lanes:
    return at_least(tokens >> params.mantissa + side_bits(params), 1) - 1


@inline
def join(params: LaneParams, tokens: Lanes, counts: Lanes, raw: Lanes, dtype: object) -> Lanes:
    """Folded residuals from their tokens and raw bits, as large as `dtype`."""
    sides = side_bits(params)
    leading = unsigned(cast((tokens >> sides) - (counts << params.mantissa), dtype))
    magnitudes = leading << unsigned(cast(counts, dtype)) | raw
    return magnitudes << sides | unsigned(cast(tokens & sides, dtype))


@inline
def token_count(params: LaneParams, bits: int) -> int:
    """How many tokens stand for folded residuals of so many bits."""
    sides = side_bits(params)
    return bits - sides - params.mantissa + 1 << params.mantissa + sides
