"""The share of some bytes that repeats earlier ones, at any distance, from one light pass.

The bytes are hashed in chunks that lie end to end. A few probes each hash a chunk at every
alignment, so a probe within a long repeat meets one chunk of its source.
"""

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.machine import get, get_word, put, shift_down, to_int, wrapping_mul
from squashcomp.container.fields import Buffer
from squashcomp.models.plane import Ints

WORD_BYTES = 8
GOLDEN_STEP = (5**0.5 - 1) / 2  # of a length; such steps keep time with no row length

_MOST_PROBES, _BYTES_PER_PROBE = 128, 2048
_DOUBTING_PROBES = 2  # counted as new, so that a few probes cannot claim the whole
_SLOTS_PER_KEY = 16  # a key whose slot is taken is dropped
_LEAST_SLOTS = 1 << 16  # so that the pass seldom meets a key, and its branch is predicted
_MULTIPLIER = 0x2545F4914F6CDD1D
_FLAT_SPAN = 24  # bytes; a run of items of 1, 2, 3, 4, 6, 8 or 12 bytes has this period
_VARIED = 0.75  # the share of words that must differ from those a span later

Bytes = NDArray[np.uint8]


@inline
def _key(data: Bytes, start: int, chunk: int) -> int:
    key = wrapping_mul(to_int(get_word(data, start)), _MULTIPLIER)
    for place in range(start + WORD_BYTES, start + chunk, WORD_BYTES):
        key ^= shift_down(key, 32) ^ to_int(get_word(data, place))
        key = wrapping_mul(key, _MULTIPLIER)
    return int(key)


@inline
def _slot(key: int, table: NDArray[np.uint16]) -> int:
    return int(shift_down(key, 40) & (len(table) - 1))


@inline
def _is_varied(data: Bytes, start: int, length: int) -> bool:
    """Stretches that are mostly a run recur by accident, and cost the models little."""
    changes = 0
    for place in range(start, start + length, WORD_BYTES):
        changes += get_word(data, place) != get_word(data, place + _FLAT_SPAN)
    return changes * WORD_BYTES >= _VARIED * length


@kernel
def _share(
    data: Bytes, probes: Ints, chunk: int, step: int, waiting: NDArray[np.uint16], keys: Ints
) -> float:
    """`waiting` has, by slot, a number from 1 for each of the probes' keys.

    `keys` has each numbered key, and after it the first chunk that has it.
    """
    count = 0
    for probe in probes:
        for start in range(probe, probe + chunk, step):
            key = _key(data, start, chunk)
            if not get(waiting, _slot(key, waiting)):
                count += 1
                put(waiting, _slot(key, waiting), count)
                put(keys, 2 * count, key)
    for index in range(len(data) // chunk):
        key = _key(data, index * chunk, chunk)
        number = to_int(get(waiting, _slot(key, waiting)))
        if number and get(keys, 2 * number) == key and index * chunk < get(keys, 2 * number + 1):
            put(keys, 2 * number + 1, index * chunk)
    varied = repeated = 0
    for probe in probes:
        if not _is_varied(data, probe, 2 * chunk):
            continue
        varied += 1
        for start in range(probe, probe + chunk, step):
            key = _key(data, start, chunk)
            number = to_int(get(waiting, _slot(key, waiting)))
            if get(keys, 2 * number) == key and get(keys, 2 * number + 1) < start:
                repeated += 1
                break
    return repeated / (varied + _DOUBTING_PROBES)


def repeated_share(data: Buffer, chunk: int, step: int) -> float:
    """Of the places outside runs, those where `chunk` bytes have occurred before.

    `chunk` is a multiple of a word, and `step`, the alignment of repeats, divides a word.
    """
    count = min(len(data) // _BYTES_PER_PROBE, _MOST_PROBES)
    places = (len(data) - 2 * chunk - _FLAT_SPAN) // step
    probes = (np.arange(1, count + 1) * GOLDEN_STEP % 1 * places).astype(np.int64) * step
    most_keys = count * chunk // step
    keys = np.full(2 * (most_keys + 1), len(data), np.int64)
    slots = max(1 << (_SLOTS_PER_KEY * most_keys - 1).bit_length(), _LEAST_SLOTS)
    values = np.frombuffer(data, np.uint8)
    values.flags.writeable = False  # so that one variant of the kernel serves
    return _share(values, probes, chunk, step, np.zeros(slots, np.uint16), keys)
