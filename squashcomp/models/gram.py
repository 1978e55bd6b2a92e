"""Least squares through the Gram matrix, for encoders' fits and for adaptive decoders alike.

A sample is a row of regressors followed by its target, padded with zeros to a multiple of BLOCK.
Only the upper triangle of a Gram matrix is meaningful. The order of operations is fixed.
"""

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import helper
from squashcomp.compiler.lanes import load, repeat, store
from squashcomp.compiler.machine import get, put

Floats = NDArray[np.float64]

BLOCK = 4
_RELATIVE_RIDGE = 1e-14  # a little above rounding error, so that collinear regressors are harmless


def padded_size(count: int) -> int:
    return -(-count // BLOCK) * BLOCK


@helper
def add_samples(gram: Floats, samples: Floats, count: int) -> None:
    """Add the products of the first `count` samples, a 4 × 4 tile in registers at a time."""
    size = len(gram)
    for top in range(0, size, BLOCK):
        for left in range(top, size, BLOCK):
            first = second = third = fourth = repeat(0.0, BLOCK)
            for start in range(0, count * size, size):
                across = load(samples, start + left, BLOCK)
                first = first + across * get(samples, start + top)
                second = second + across * get(samples, start + top + 1)
                third = third + across * get(samples, start + top + 2)
                fourth = fourth + across * get(samples, start + top + 3)
            corner = top * size + left
            store(gram, corner, load(gram, corner, BLOCK) + first)
            store(gram, corner + size, load(gram, corner + size, BLOCK) + second)
            store(gram, corner + 2 * size, load(gram, corner + 2 * size, BLOCK) + third)
            store(gram, corner + 3 * size, load(gram, corner + 3 * size, BLOCK) + fourth)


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


@helper
def factorise(gram: Floats, taps: int, ridge: float, factor: Floats) -> float:
    """Cholesky: orthogonalise the first `taps` regressors in turn. Returns the residual squares.

    Row i of `factor` describes regressor i's new direction: its length on the diagonal, and in
    column `taps` the target's component along it, which is its z-score times the noise.
    """
    size = len(gram)
    residual = get(gram, taps * size + taps)
    for row in range(taps):
        start = row & -BLOCK
        for left in range(start, size, BLOCK):
            # Two sums, so that each addition need not wait for the last.
            even, odd = load(gram, row * size + left, BLOCK), repeat(0.0, BLOCK)
            for at in range(0, (row & -2) * size, 2 * size):
                even = even - load(factor, at + left, BLOCK) * get(factor, at + row)
                odd = odd - load(factor, at + size + left, BLOCK) * get(factor, at + size + row)
            if row & 1:
                at = (row - 1) * size
                even = even - load(factor, at + left, BLOCK) * get(factor, at + row)
            store(factor, row * size + left, even + odd)
        diagonal = row * size + row
        floor = ridge + _RELATIVE_RIDGE * get(gram, diagonal)
        length = np.sqrt(max(get(factor, diagonal), 0.0) + floor)
        inverse = 1.0 / length
        for at in range(row * size + start, (row + 1) * size, BLOCK):
            store(factor, at, load(factor, at, BLOCK) * inverse)
        put(factor, diagonal, length)
        residual -= get(factor, row * size + taps) * get(factor, row * size + taps)
    return float(max(residual, 0.0))


@helper
def best_weight(factor: Floats, taps: int, tap: int, weights: Floats) -> float:
    """The best weight for one regressor, given the later ones and leaving the earlier ones free."""
    start = tap * len(factor)
    rest = get(factor, start + taps)
    for later in range(taps - 1, tap, -1):
        rest -= get(factor, start + later) * get(weights, later)
    return float(rest / get(factor, start + tap))


@helper
def solve(factor: Floats, taps: int, weights: Floats) -> None:
    for tap in range(taps - 1, -1, -1):
        put(weights, tap, best_weight(factor, taps, tap, weights))
