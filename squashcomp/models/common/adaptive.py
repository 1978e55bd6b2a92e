"""Tokens one at a time through the range coder, from CDFs that learn from each.

A CDF is a Bayes predictive with forgetting: it starts from a prior, and moves towards each token by
about 1/n, down to a least rate.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.lanes import count_above, load, store
from squashcomp.compiler.machine import bit_length, get, put, shift_down
from squashcomp.compiler.memory import aligned_copy
from squashcomp.entropy.range_coder import TOTAL, Coder, code_wide, decoding, narrow, quantile
from squashcomp.models.common.alphabet import ROW, TOKENS
from squashcomp.models.plane import Singles

# Frozen: stored files depend on these constants.
_MIN_FREQUENCY = 16
_FLOORS = np.arange(ROW, dtype=np.int32) * _MIN_FREQUENCY
_SPARE = TOTAL - TOKENS * _MIN_FREQUENCY
_TARGETS = aligned_copy(_FLOORS + np.triu(np.full((ROW, ROW), _SPARE, np.int32), 1))
_MOST_SEEN = (1 << 11) - 1

_MODELLED_BITS = 3  # of an outlier, with its leading one
_MAX_QUARTER = 64 // 4  # of an outlier's length


class Cdfs(NamedTuple):
    bounds: NDArray[np.int32]  # for each context, of the tokens' intervals, from 0 to TOTAL
    seen: NDArray[np.int32]  # for each context
    targets: NDArray[np.int32]  # for each token, the CDF that is sure of it
    head_start: int  # that the prior gives to `seen`


def bounds_from(prior: Singles) -> NDArray[np.int32]:
    """For rows of probabilities."""
    below = np.minimum(np.cumsum(prior, axis=1, dtype=np.float64) - prior, 1)
    below[:, -1] = 1
    return np.maximum.accumulate((below * _SPARE).astype(np.int32), axis=1) + _FLOORS


def fresh_cdfs(bounds: NDArray[np.int32], trust: int) -> Cdfs:
    """CDFs that start from a prior which counts as 2**trust tokens."""
    return Cdfs(bounds.copy(), np.zeros(len(bounds), np.int32), _TARGETS, 1 << trust - 1)


_UNIFORM = bounds_from(np.full((_MAX_QUARTER + 1, ROW), 1 / TOKENS, np.float32))


def fresh_outliers() -> Cdfs:
    """What `code_outlier` needs."""
    return fresh_cdfs(_UNIFORM, 2)


@inline
def code_token(coder: Coder, cdfs: Cdfs, context: int, token: int) -> tuple[Coder, int]:
    row = context * ROW
    bounds = load(cdfs.bounds, row, ROW)
    if decoding(coder):
        token = TOKENS - count_above(bounds, quantile(coder))
    start = get(cdfs.bounds, row + token)
    coder = narrow(coder, start, get(cdfs.bounds, row + token + 1) - start)
    seen = get(cdfs.seen, context)
    put(cdfs.seen, context, seen + 1)
    slowness = bit_length(min(seen + cdfs.head_start, _MOST_SEEN))
    step = (load(cdfs.targets, token * ROW, ROW) - bounds) >> slowness
    store(cdfs.bounds, row, bounds + step)
    return coder, token


@helper
def code_outlier(coder: Coder, cdfs: Cdfs, folded: int) -> tuple[Coder, int]:
    """A number from 8 up: a quarter of its length, then the rest of that with two more bits."""
    length = max(bit_length(folded), _MODELLED_BITS + 1)
    coder, quarter = code_token(coder, cdfs, 0, length >> 2)
    quarter = min(max(quarter, 1), _MAX_QUARTER)
    detail = (length & 3) << 2 | shift_down(folded, length - _MODELLED_BITS) & 3
    coder, detail = code_token(coder, cdfs, quarter, detail)
    raw_bits = min(quarter << 2 | detail >> 2 & 3, 64) - _MODELLED_BITS
    coder, rest = code_wide(coder, raw_bits, folded)
    return coder, (4 | detail & 3) << raw_bits | rest
