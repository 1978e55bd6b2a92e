"""Least squares through the Gram matrix, for encoders' fits and for adaptive decoders alike.

A sample is a row of regressors followed by its target, padded with zeros to a multiple of BLOCK.
Only the upper triangle of a Gram matrix is meaningful. The order of operations is fixed.
"""

import numpy as np

from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.lanes import Lanes, load, load_like, repeat, store, total
from squashcomp.compiler.machine import get, put
from squashcomp.models.plane import Floats

# Frozen: stored files depend on these constants.
BLOCK = 4
_WIDE = 2 * BLOCK
_RELATIVE_RIDGE = 1e-13  # a little above rounding error, so that collinear regressors are harmless


def padded_size(count: int) -> int:
    return -(-count // BLOCK) * BLOCK


@inline
def _add_tile(gram: Floats, samples: Floats, count: int, top: int, left: int, zeros: Lanes) -> None:
    """Four rows of the products, as wide as `zeros`, summed in registers."""
    size = len(gram)
    first = second = third = fourth = zeros
    for start in range(0, count * size, size):
        across = load_like(samples, start + left, zeros)
        first = first + across * get(samples, start + top)
        second = second + across * get(samples, start + top + 1)
        third = third + across * get(samples, start + top + 2)
        fourth = fourth + across * get(samples, start + top + 3)
    at = top * size + left
    store(gram, at, load_like(gram, at, zeros) + first)
    store(gram, at + size, load_like(gram, at + size, zeros) + second)
    store(gram, at + 2 * size, load_like(gram, at + 2 * size, zeros) + third)
    store(gram, at + 3 * size, load_like(gram, at + 3 * size, zeros) + fourth)


@helper
def add_samples(gram: Floats, samples: Floats, count: int) -> None:
    """Add the products of the first `count` samples."""
    size = len(gram)
    for top in range(0, size, BLOCK):
        odd = (size - top) & BLOCK
        if odd:
            _add_tile(gram, samples, count, top, top, repeat(0.0, BLOCK))
        for left in range(top + odd, size, _WIDE):
            _add_tile(gram, samples, count, top, left, repeat(0.0, _WIDE))


@helper
def blend(out: Floats, keep: float, other: Floats, share: float) -> None:
    """out = keep × out + share × other, over the upper triangle."""
    size = len(out)
    for row in range(size):
        for at in range(row * size + (row & -BLOCK), (row + 1) * size, BLOCK):
            store(out, at, load(out, at, BLOCK) * keep + load(other, at, BLOCK) * share)


@helper
def clear(gram: Floats) -> None:
    for at in range(0, gram.size, BLOCK):
        store(gram, at, repeat(0.0, BLOCK))


@inline
def _reduce_tile(gram: Floats, factor: Floats, top: int, left: int) -> None:
    """Four rows of the Gram matrix, less what the directions above `top` explain."""
    size = len(gram)
    at = top * size + left
    first, second = load(gram, at, BLOCK), load(gram, at + size, BLOCK)
    third, fourth = load(gram, at + 2 * size, BLOCK), load(gram, at + 3 * size, BLOCK)
    for start in range(0, top * size, size):
        across = load(factor, start + left, BLOCK)
        first = first - across * get(factor, start + top)
        second = second - across * get(factor, start + top + 1)
        third = third - across * get(factor, start + top + 2)
        fourth = fourth - across * get(factor, start + top + 3)
    store(factor, at, first)
    store(factor, at + size, second)
    store(factor, at + 2 * size, third)
    store(factor, at + 3 * size, fourth)


@helper
def factorise(gram: Floats, taps: int, ridge: float, factor: Floats) -> float:
    """Cholesky: orthogonalise the first `taps` regressors in turn. Returns the residual squares.

    Row i of `factor` describes regressor i's new direction: its length on the diagonal, and in
    column `taps` the target's component along it, which is its z-score times the noise.
    """
    size = len(gram)
    residual = get(gram, taps * size + taps)
    for top in range(0, taps, BLOCK):
        for left in range(top, size, BLOCK):
            _reduce_tile(gram, factor, top, left)
        for row in range(top, min(top + BLOCK, taps)):
            start = row * size
            floor = ridge + _RELATIVE_RIDGE * get(gram, start + row)
            length = np.sqrt(max(get(factor, start + row), 0.0) + floor)
            # What rounding leaves of a collinear regressor is no direction at all.
            inverse = 1.0 / length if get(factor, start + row) > -0.5 * floor else 0.0
            for at in range(start + top, start + size, BLOCK):
                store(factor, at, load(factor, at, BLOCK) * inverse)
            for later in range(row + 1, top + BLOCK):
                share, apart = get(factor, start + later), (later - row) * size
                for at in range(start + top, start + size, BLOCK):
                    rest = load(factor, at + apart, BLOCK) - load(factor, at, BLOCK) * share
                    store(factor, at + apart, rest)
            put(factor, start + row, length)
            residual -= get(factor, start + taps) * get(factor, start + taps)
    return float(max(residual, 0.0))


@inline
def best_weight(factor: Floats, taps: int, tap: int, weights: Floats) -> float:
    """The best weight for one regressor, given the later ones and leaving the earlier ones free.

    `weights` is as long as a sample, with zeros after the taps.
    """
    size = len(factor)
    start, beyond = tap * size, (tap | BLOCK - 1) + 1
    sums = repeat(0.0, BLOCK)
    for later in range(size - BLOCK, tap, -BLOCK):
        sums = sums + load(factor, start + later, BLOCK) * load(weights, later, BLOCK)
    rest = get(factor, start + taps) - total(sums)
    for later in range(beyond - 1, tap, -1):
        rest -= get(factor, start + later) * get(weights, later)
    return float(rest * (1.0 / get(factor, start + tap)))


@helper
def solve(factor: Floats, taps: int, weights: Floats) -> None:
    for tap in range(taps - 1, -1, -1):
        put(weights, tap, best_weight(factor, taps, tap, weights))
