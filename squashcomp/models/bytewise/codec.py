"""Bytes ⇄ a range buffer, a bit at a time.

Four mixers weigh what the contexts say, each with weights that one fact selects, and a fifth
weighs the four. Both sides learn as they go, so nothing but the buffer is stored.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.float_mode import StandardFloats
from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.lanes import Lanes, lane, load, repeat, singles, store, total
from squashcomp.compiler.machine import get, put, to_int
from squashcomp.compiler.memory import aligned_zeros
from squashcomp.container.fields import Buffer, FieldReader, FieldWriter
from squashcomp.entropy.range_coder import (
    TOTAL,
    Coder,
    RangeBuffer,
    code_bit,
    is_full,
    read_buffer,
    resume,
    suspend,
    write_buffer,
    writing_buffer,
)
from squashcomp.models.bytewise.contexts import (
    CONTEXTS,
    LENGTH_CLASSES,
    MARGIN,
    ORDERS,
    Past,
    advance,
    long_match,
    new_past,
)
from squashcomp.models.bytewise.counters import (
    Counters,
    count_bit,
    evidence,
    find_buckets,
    new_counters,
    read_nodes,
    unseen_orders,
)
from squashcomp.models.mixture.numerics import chance, limited

# Frozen: stored files depend on these constants.
_MIXERS = 4
_INPUTS = 3 * CONTEXTS
# Each mixer's first set. They go by the byte so far, the last byte, the match and the orders.
_FIRST_SETS = tuple(np.cumsum([0, 256, 256, 3 * LENGTH_CLASSES, 1 << ORDERS - 1]).tolist())
_FIRST_WEIGHTS = (0.06, 0.09, 0.0)  # for each kind of evidence
_LEAST_RATE, _EXTRA_RATE, _RATE_HALF_LIFE = 0.0015, 0.008, 20_000  # the last in bytes
_FINAL_RATE = 0.002
_MOST_LOGIT = 20.0
_LEAST_TABLE_BITS, _MOST_TABLE_BITS = 10, 20
_BUCKET_BITS_EACH = 3  # log2 of the buckets for each byte


class _Mixers(NamedTuple):
    weights: NDArray[np.float32]
    final: NDArray[np.float32]


@inline
def _weigh(mixers: _Mixers, chosen: int, inputs: tuple[Lanes, Lanes, Lanes]) -> np.float32:
    sums = inputs[0] * load(mixers.weights, chosen * _INPUTS, CONTEXTS)
    for kind in range(1, len(inputs)):
        sums = sums + inputs[kind] * load(
            mixers.weights, chosen * _INPUTS + kind * CONTEXTS, CONTEXTS
        )
    return np.float32(total(sums))


@inline
def _code_mixed(
    coder: Coder,
    mixers: _Mixers,
    sets: tuple[int, int, int, int],
    inputs: tuple[Lanes, Lanes, Lanes],
    rate: float,
    truth: bool,
) -> tuple[Coder, int]:
    opinions = (
        _weigh(mixers, sets[0], inputs),
        _weigh(mixers, sets[1], inputs),
        _weigh(mixers, sets[2], inputs),
        _weigh(mixers, sets[3], inputs),
    )
    logits, final = limited(singles(opinions), _MOST_LOGIT), load(mixers.final, 0, _MIXERS)
    ones = chance(limited(repeat(total(logits * final), _MIXERS), _MOST_LOGIT))
    coder, truth = code_bit(coder, min(to_int(lane(ones, 0) * TOTAL), TOTAL - 1), truth)
    bit = to_int(truth)
    store(mixers.final, 0, final + (bit - ones) * _FINAL_RATE * logits)
    steps = (bit - chance(logits)) * rate
    for mixer in range(_MIXERS):
        for kind in range(len(inputs)):
            start = sets[mixer] * _INPUTS + kind * CONTEXTS
            moved = load(mixers.weights, start, CONTEXTS) + inputs[kind] * lane(steps, mixer)
            store(mixers.weights, start, moved)
    return coder, bit


@kernel
def _code_bytes(buffer: RangeBuffer, past: Past, counters: Counters, mixers: _Mixers) -> None:
    coder = resume(buffer)
    for position in range(MARGIN, len(past.text)):
        byte, last = to_int(get(past.text, position)), to_int(get(past.text, position - 1))
        expected, length_class = long_match(past)
        rate = _LEAST_RATE + _EXTRA_RATE / (1 + position / _RATE_HALF_LIFE)
        known = node = 1  # a one, and then the bits so far: of the byte, and of its half
        for place in range(7, -1, -1):
            if place & 3 == 3:
                find_buckets(counters, past.keys, known)
                node = 1
            nodes = read_nodes(counters, node)
            hint = (expected | 256) >> place
            sets = (
                _FIRST_SETS[0] + known,
                _FIRST_SETS[1] + last,
                _FIRST_SETS[2] + 3 * length_class + (hint & 1 if hint >> 1 == known else 2),
                _FIRST_SETS[3] + unseen_orders(nodes),
            )
            truth = bool(byte >> place & 1)
            coder, bit = _code_mixed(coder, mixers, sets, evidence(nodes), rate, truth)
            count_bit(counters, nodes, bit)
            known, node = known << 1 | bit, node << 1 | bit
        put(past.text, position, known & 0xFF)
        advance(past, position + 1)
    suspend(coder)


def _run(buffer: RangeBuffer, text: NDArray[np.uint8]) -> None:
    table_bits = len(text).bit_length() + _BUCKET_BITS_EACH
    table_bits = min(max(table_bits, _LEAST_TABLE_BITS), _MOST_TABLE_BITS)
    weights = aligned_zeros((_FIRST_SETS[-1], _INPUTS), np.float32)
    weights[:] = np.repeat(_FIRST_WEIGHTS, CONTEXTS)
    mixers = _Mixers(weights, np.full(_MIXERS, 1 / _MIXERS, np.float32))
    _code_bytes(buffer, new_past(text, table_bits), new_counters(table_bits), mixers)


def encode(data: Buffer) -> bytes | None:
    """None if the result would be no shorter than the data."""
    buffer, out = writing_buffer(len(data) // 4, 0), FieldWriter()
    with StandardFloats():
        _run(buffer, np.frombuffer(bytearray(MARGIN) + data, np.uint8))
    if is_full(buffer):
        return None
    write_buffer(out, buffer)
    return out.getvalue() if len(out) < len(data) else None


def decode(payload: Buffer, size: int) -> bytes:
    text = np.zeros(MARGIN + size, np.uint8)
    with StandardFloats():
        _run(read_buffer(FieldReader(payload)), text)
    return text[MARGIN:].tobytes()
