"""Finding the earlier rows that best predict each row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline, kernel
from squashcomp.models.common.gram import add_samples, padded_size
from squashcomp.models.plane import Floats, Ints

_REFERENCES = 6
_GROUP = 128  # rows that are compared with each other
_RELATIVE_RIDGE, _RIDGE = 1e-6, 1e-9
_NEARNESS_BIAS = 1e-9  # settles ties in favour of near rows, whose lags are cheap to store
_SILENCE = 1e-3  # squares so small leave nothing to explain
_LEAST_LEFT = 1e-4  # the share of a row's squares that no reference is believed to explain
_QUIET_COLUMN = 0.25  # added to each column's mean square, so that quiet ones are not magnified
_SQUARES, _PRODUCTS = range(2)  # what is left of each row's products with itself, and the target


@inline
def _padded_squares(gram: Floats, left: Floats, row: int) -> float:
    return float(left[_SQUARES, row] + _RELATIVE_RIDGE * gram[row, row] + _RIDGE)


@inline
def _best_reference(gram: Floats, left: Floats, row: int) -> tuple[int, float]:
    """The earlier row, of those not yet taken, that explains most squares, and how many."""
    best, gain = 0, -1.0
    for other in range(row):
        explained = left[_PRODUCTS, other] ** 2 / _padded_squares(gram, left, other)
        explained += _NEARNESS_BIAS * other
        if explained > gain and left[_SQUARES, other] >= 0:
            best, gain = other, explained
    return best, gain


@inline
def _take_reference(
    gram: Floats, basis: Floats, left: Floats, row: int, slot: int, best: int
) -> None:
    """Remove its direction from the other rows. Negative squares mark it as taken."""
    length = np.sqrt(_padded_squares(gram, left, best))
    along = left[_PRODUCTS, best] / length
    for other in range(row + 1):
        part = gram[min(best, other), max(best, other)]
        for earlier in range(slot):
            part -= basis[earlier, best] * basis[earlier, other]
        basis[slot, other] = part / length
        if left[_SQUARES, other] >= 0:
            left[_SQUARES, other] = max(left[_SQUARES, other] - basis[slot, other] ** 2, 0.0)
        left[_PRODUCTS, other] -= basis[slot, other] * along
    left[_SQUARES, best] = -1.0


@kernel
def _pick_references(
    samples: Floats, gram: Floats, reference_rows: Ints, gains: Floats, basis: Floats, left: Floats
) -> None:
    """Forward selection among earlier rows, by what is left of each after those chosen."""
    add_samples(gram, samples, len(samples))
    for row in range(1, len(reference_rows)):
        for other in range(row + 1):
            left[_SQUARES, other], left[_PRODUCTS, other] = gram[other, other], gram[other, row]
        for slot in range(min(row, reference_rows.shape[1])):
            best, gain = _best_reference(gram, left, row)
            unexplained = 1 - gain / (left[_SQUARES, row] + _SILENCE)
            reference_rows[row, slot] = row - best
            gains[row, slot] = -0.5 * np.log2(max(unexplained, _LEAST_LEFT))
            _take_reference(gram, basis, left, row, slot, best)


def find_reference_rows(rows: NDArray[Any], samples: int) -> tuple[Ints, Floats]:
    """For each row, the lags of those that best explain its changes, and the bits each saves."""
    count, width = rows.shape
    columns = np.linspace(1, width - 1, min(samples, width - 1)).astype(np.intp)
    changes = np.subtract(
        rows[:, columns], rows[:, columns - 1], dtype=np.int64 if rows.dtype.kind != "f" else None
    ).astype(np.float64)
    # Spikes must not decide, but a common factor for each column keeps linear relations whole.
    changes /= np.abs(changes).mean(axis=1, keepdims=True) + 1e-300
    changes /= np.sqrt((changes * changes).mean(axis=0) + _QUIET_COLUMN)
    reference_rows = np.zeros((count, min(_REFERENCES, count - 1)), np.int64)
    gains, done = np.zeros(reference_rows.shape), 0
    while done < count:
        first = max(done - _GROUP // 2, 0)
        group = changes[first : first + _GROUP]
        size = padded_size(len(group))
        padded = np.zeros((len(columns), size))
        padded[:, : len(group)] = group.T
        found = np.zeros((len(group), reference_rows.shape[1]), np.int64)
        scratch = np.zeros((_REFERENCES, size)), np.zeros((2, size))
        saved = np.zeros(found.shape)
        _pick_references(padded, np.zeros((size, size)), found, saved, *scratch)
        gains[done : first + len(group)] = saved[done - first :]
        reference_rows[done : first + len(group)] = found[done - first :]
        done = first + len(group)
    return reference_rows, gains
