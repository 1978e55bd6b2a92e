"""The taps that may help a predictor or a scale, the likeliest first."""

import functools
import math

import numpy as np

from squashcomp.models.lane.params import MAX_BEHIND, QUAD
from squashcomp.models.plane import Ints

Taps = list[tuple[int, int]]

NO_TAPS = np.zeros((0, 2), np.int64)

# As (rows back, columns to the right). The first quad's variation is the activity.
_NEAREST = [(0, -1), (1, -1), (1, 0), (1, 1)]
_SECOND = [(0, -2), (2, 0), (1, -2), (1, 2)]
_THIRD = [(2, 1), (2, -1), (0, -3), (3, 0)]
_FOURTH = [(2, 2), (2, -2), (1, 3), (1, -3), (3, 1), (3, -1), (1, -4), (4, 0)]
_FIFTH = [(2, 3), (2, -3), (3, 2), (3, -2)]
# The same, from the place that faces this one in another slice.
_FACING = [(0, 0), (0, -1), (1, 0), (1, -1)]
_BEYOND = [(0, 1), (-1, 0), (1, 1), (-1, -1)]
_AROUND = [(-1, 1), (0, -2), (2, 0), (0, 2)]

NEAR_SIZES = [(1, 0), (1, 1), (1, -1)]
_FAR_SIZES = [(2, 0), (1, 2), (1, -2), (2, 1), (2, -1), (3, 0), (2, 2)]
_FACING_SIZES = [(0, 0), (0, 1), (-1, 0), (0, -1), (1, 0)]
_REFERENCE_SIZES, _SIZED_REFERENCES = (0, 1, -1), 3

_NEAR_REFERENCES = 2  # whose future is read further


def _quad(slot: int, shift: int) -> Taps:
    return [(slot, shift - back) for back in range(QUAD)]


def _own(first: int, end: int) -> Taps:
    return [tap for quad in range(first, end) for tap in _quad(0, -1 - QUAD * quad)]


def _each(slots: int, shift: int) -> Taps:
    return [tap for slot in range(1, slots + 1) for tap in _quad(slot, shift)]


def _moved(taps: Taps, lag: int) -> Taps:
    return [(max(lag + back, 1), shift) for back, shift in taps]


def _slice_lags(shape: tuple[int, ...]) -> list[int]:
    """In rows: to the slice before, and to the volume before or else to the slice before that."""
    lags = [math.prod(shape[axis:-1]) for axis in range(len(shape) - 2, 0, -1)][:2]
    return [*lags, 2 * lags[0]] if len(lags) == 1 else lags


@functools.lru_cache(maxsize=64)
def channel_taps(slots: int, period: int) -> Ints:
    taps = _own(0, 2) + (_quad(0, 1 - period) if period > 2 * QUAD + 2 else [])
    taps += _each(slots, 1) + _own(2, 3) + _each(slots, -3)
    taps += _each(min(slots, _NEAR_REFERENCES), 5) + _own(3, 4)
    taps += [tap for shift in (-7, 9, -11) for tap in _each(min(slots, 1), shift)]
    return np.array(taps + _own(4, 8))


@functools.lru_cache(maxsize=64)
def picture_taps(shape: tuple[int, ...]) -> Ints:
    if len(shape) == 2:
        taps = _NEAREST + _SECOND + _THIRD + _quad(0, -4) + _FOURTH
        return np.array(taps + _quad(0, -8) + _FIFTH + _quad(0, -12))
    near, far = _slice_lags(shape)
    taps = _NEAREST + _moved(_FACING, near) + _SECOND + _moved(_BEYOND, near) + _moved(_FACING, far)
    return np.array(taps + _THIRD + _moved(_AROUND, near) + _moved(_BEYOND, far) + _FOURTH)


def picture_sizes(shape: tuple[int, ...]) -> Ints:
    facing = _moved(_FACING_SIZES, shape[-2]) if len(shape) > 2 else []
    return np.array(NEAR_SIZES + _FAR_SIZES + facing)


def reference_sizes(reference_rows: int) -> Ints:
    slots = range(1, min(reference_rows, _SIZED_REFERENCES) + 1)
    return np.array(
        [(slot, shift) for slot in slots for shift in _REFERENCE_SIZES], np.int64
    ).reshape(-1, 2)


def flattened(taps: Ints, width: int) -> Ints:
    """A picture's taps, for its rows end to end."""
    return np.asarray(taps @ np.array([[0, -width], [0, 1]]), np.int64)


def within_reach(taps: Ints, together: int, behind: int, ahead: int) -> Ints:
    """Keeps or drops so many at a time."""
    shifts = taps[:, 1].reshape(-1, together)
    kept = ((shifts >= -min(behind, MAX_BEHIND)) & (shifts <= ahead)).all(axis=1)
    return np.asarray(taps[kept.repeat(together)])
