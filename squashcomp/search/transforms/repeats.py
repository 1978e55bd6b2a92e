"""Finding values that were seen before: held ones, copied rows, ids that recur."""

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.machine import get, put
from squashcomp.models.common.hashing import chain, hash_bits
from squashcomp.models.plane import Ints, Plane
from squashcomp.search.sampling import central, middle, sample_of
from squashcomp.search.transforms.distinct import number_values
from squashcomp.transforms.base import Split, bits_of, ordered
from squashcomp.transforms.repeats import Repeats

_MIN_SHARE = 0.2  # of the values that are held, or of the probes that are copies

_HELD_SAMPLE = 2048
_FAR = 8  # the least usual jump from a held value

_RUN = 12  # values that must match, and not all be alike, for a copy to start
_MIN_FOR_COPIES = 8 * _RUN
_PROBES, _PROBE_BITS = 32, 13
_STRIDE = 16  # a probe is entered at so many offsets, so the search can take such steps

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


@inline
def _key(values: Ints, at: int) -> int:
    start = chain(get(values, at), get(values, at + 1))
    return chain(chain(start, get(values, at + _RUN // 2)), get(values, at + _RUN - 1))


@inline
def _is_copy(values: Ints, at: int, earlier: int) -> bool:
    changes = 0
    for step in range(_RUN):
        if get(values, at + step) != get(values, earlier + step):
            return False
        changes += step > 0 and get(values, at + step) != get(values, at + step - 1)
    return changes >= _RUN // 2


@kernel
def _count_copied_probes(values: Ints, table: Ints) -> int:
    """How many of a few evenly spread runs have occurred before."""
    last, copied = len(values) - _RUN - _STRIDE, 0
    for probe in range(_PROBES):
        first = last * (2 * probe + 1) // (2 * _PROBES)
        for at in range(first, first + _STRIDE):
            if _is_copy(values, at, at):
                put(table, hash_bits(_key(values, at), _PROBE_BITS), at)
    for earlier in range(0, last, _STRIDE):
        slot = hash_bits(_key(values, earlier), _PROBE_BITS)
        if get(table, slot) > earlier + _RUN and _is_copy(values, get(table, slot), earlier):
            put(table, slot, 0)
            copied += 1
    return copied


@kernel
def _measure_copies(values: Ints, table: Ints, bits: int, distances: Ints) -> None:
    distance = 0
    for at in range(len(values)):
        if distance > 0 and get(values, at) != get(values, at - distance):
            distance = 0
        if at + _RUN <= len(values):
            slot = hash_bits(_key(values, at), bits)
            earlier = get(table, slot) - 1
            if distance == 0 and earlier >= 0 and _is_copy(values, at, earlier):
                distance = at - earlier
            put(table, slot, at + 1)
        put(distances, at, distance)


def find_copies(plane: Plane) -> Split | None:
    """Where long stretches come again exactly."""
    if plane.spec.count < _MIN_FOR_COPIES or not _has_rich_copies(bits_of(plane.stored_present)):
        return None
    values = ordered(plane.present)
    bits = len(values).bit_length()
    distances = np.empty(len(values), np.int64)
    _measure_copies(values, np.zeros(1 << bits, np.int64), bits, distances)
    return _split(plane, distances)


def _has_rich_copies(values: Ints) -> bool:
    table = np.zeros(1 << _PROBE_BITS, np.int64)
    return _count_copied_probes(values, table) >= _MIN_SHARE * _PROBES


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
