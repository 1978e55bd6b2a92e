"""Finding values that were seen before: held ones, and ids that recur."""

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import kernel
from squashcomp.compiler.machine import get, put
from squashcomp.models.plane import Ints, Plane
from squashcomp.search.sampling import central, middle, sample_of
from squashcomp.search.transforms.distinct import number_values
from squashcomp.transforms.base import Split, ordered
from squashcomp.transforms.repeats import Repeats

_MIN_SHARE = 0.2  # of the values that are held

_HELD_SAMPLE = 2048
_FAR = 8  # the least usual jump from a held value

_ID_SAMPLE = 8192
_MIN_IDS, _MAX_IDS = 200, 1 << 18
_CHAIN = 6  # earlier uses of an id that are looked at
_MEDIAN_STEPS = 256  # in which the usual distance can move by its own size
# Ids are in order if this share of the distances is within this share of the usual one.
_MIN_PUNCTUAL, _PUNCTUAL_WITHIN = 0.35, 1 / 8


def _split(plane: Plane, distances: Ints) -> Split:
    return Split(Repeats(), Repeats().split(plane, distances), certain=False)


def find_held(plane: Plane) -> Split | None:
    """Where a value is often held, and otherwise jumps far."""
    sample = ordered(sample_of(plane, _HELD_SAMPLE))
    jumps = np.abs((sample[1:] - sample[:-1]).astype(np.float64))
    moves = np.count_nonzero(jumps)
    if not 0 < moves < (1 - _MIN_SHARE) * len(jumps) or middle(jumps[jumps > 0]) < _FAR:
        return None
    values = ordered(plane.present)
    return _split(plane, np.concatenate([[0], values[1:] == values[:-1]]))


@kernel
def _find_recurrences(
    codes: NDArray[np.int32], latest: Ints, before: Ints, distances: Ints
) -> None:
    """Among an id's last few uses, take the one nearest to the distance that is usual just now."""
    usual = 0
    for at in range(len(codes)):
        earlier, best = get(latest, get(codes, at)), 0
        put(before, at, earlier)
        put(latest, get(codes, at), at + 1)
        for _ in range(_CHAIN):
            if earlier == 0:
                break
            distance = at + 1 - earlier
            if best == 0 or abs(distance - usual) < abs(best - usual):
                best = distance
            earlier = get(before, earlier - 1) if distance < usual else 0
        put(distances, at, best)
        if best > 0:
            # A running median, pulled a little towards the nearest use.
            nearest = at + 1 - get(before, at)
            usual += (1 if nearest > usual else -1) * (1 + usual // _MEDIAN_STEPS)


def _regular_distances(values: Ints) -> Ints | None:
    """The distances, if there are many ids and those distances are much alike."""
    ids = number_values(values, min(len(values) // 2, _MAX_IDS))
    if ids is None or len(ids.distinct) < _MIN_IDS:
        return None
    distances, before = np.empty((2, len(values)), np.int64)
    _find_recurrences(ids.codes, np.zeros(len(ids.distinct), np.int64), before, distances)
    later = distances[len(values) // 2 :][:_ID_SAMPLE]
    usual = float(np.median(later))
    if usual < _MIN_IDS / 2:
        return None
    punctual = np.mean(np.abs(later - usual) < _PUNCTUAL_WITHIN * usual)
    return distances if punctual >= _MIN_PUNCTUAL else None


def find_recurring(plane: Plane) -> Split | None:
    """Where many ids come round in roughly the same order."""
    if _regular_distances(plane.widened(central(plane.stored_present, _ID_SAMPLE))) is None:
        return None
    distances = _regular_distances(plane.present)
    return None if distances is None else _split(plane, distances)
