"""constriction's range coder (64-bit state, 32-bit words, 24-bit probabilities), for kernels.

A model's loop is written once for both directions. Each `code_*` function takes the value that an
encoder has, ignores it in a decoder, and returns the new state and the true value. The state is a
tuple so that it lives in registers. Bits that no model can predict go to plain bytes beside
the words. Past the end of its input a decoder reads zeros, so it stays in bounds on any bytes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.machine import either, get, get_word, put, put_word, shift_down, to_int
from squashcomp.container.fields import FieldReader, FieldWriter

# Frozen: stored files depend on these constants.
PRECISION = 24
TOTAL = 1 << PRECISION
WORD_BITS = 32
MAX_RAW_BITS = 56  # what one unaligned 64-bit access can hold

_WORD_MASK = (1 << WORD_BITS) - 1
_STATE_MASK = (1 << 64) - 1
_SLACK_WORDS, _SLACK_BYTES = 4, 8


class RangeBuffer(NamedTuple):
    """A coder at rest, as Python holds it between kernels."""

    reading: bool | None  # True or None: the types differ, so each direction compiles by itself
    words: NDArray[np.uint32]  # words[0] is a spare that an encoder's first carry check may touch
    raw: NDArray[np.uint8]
    state: NDArray[np.uint64]  # the scalar fields of `Coder`


class Coder(NamedTuple):
    buffer: RangeBuffer
    low: np.uint64  # a decoder keeps the distance from here to the coded point instead
    width: np.uint64
    position: int  # of the next word
    raw_position: int  # in bits
    raw_pending: np.uint64  # an encoder's unfinished byte


def writing_buffer(words: int, raw_bytes: int) -> RangeBuffer:
    """An empty buffer with room for so many words and raw bytes."""
    buffer = RangeBuffer(
        None,
        np.empty(words + _SLACK_WORDS, np.uint32),
        np.empty(raw_bytes + 2 * _SLACK_BYTES, np.uint8),
        np.array([0, _STATE_MASK, 1, 0, 0], np.uint64),
    )
    buffer.words[0] = 0
    return buffer


def reading_buffer(words: NDArray[np.uint32], raw: bytes | memoryview = b"") -> RangeBuffer:
    padded = np.zeros(len(words) + _SLACK_WORDS, np.uint32)
    padded[1 : len(words) + 1] = words
    point = int(padded[1]) << WORD_BITS | int(padded[2])
    raw_bytes = np.frombuffer(bytearray().join([raw, bytes(_SLACK_BYTES)]), np.uint8)
    return RangeBuffer(True, padded, raw_bytes, np.array([point, _STATE_MASK, 3, 0, 0], np.uint64))


def is_full(buffer: RangeBuffer) -> bool:
    """Whether an encoder ran out of room, which makes its output useless."""
    _, _, position, raw_position, _ = buffer.state.tolist()
    out_of_words = position >= len(buffer.words) - 1
    return bool(out_of_words or raw_position // 8 >= len(buffer.raw) - _SLACK_BYTES)


def bytes_so_far(buffer: RangeBuffer) -> int:
    """What an encoder has spent, rounded down."""
    _, width, position, raw_position, _ = buffer.state.tolist()
    return int((position - 1) * WORD_BITS + 64 - width.bit_length() + raw_position) // 8


def sealed_words(buffer: RangeBuffer) -> NDArray[np.uint32]:
    """An encoder's words, ended exactly as constriction ends them."""
    low, width, position, _, _ = buffer.state.tolist()
    if width == _STATE_MASK:
        return np.empty(0, np.uint32)
    point = low + _WORD_MASK
    last = point >> WORD_BITS & _WORD_MASK
    ending = [last, 0] if last == (low + width) >> WORD_BITS & _WORD_MASK else [last]
    words = np.concatenate([buffer.words[1:position], np.array(ending, np.uint32)])
    if point > _STATE_MASK:
        carried = np.flatnonzero(words[: position - 1] != _WORD_MASK)[-1]
        words[carried] += 1
        words[carried + 1 : position - 1] = 0
    return words


def write_buffer(out: FieldWriter, buffer: RangeBuffer) -> None:
    """Store a finished buffer as the last field. Final zeros are implied."""
    if is_full(buffer):
        raise OverflowError("the range coder ran out of room")
    _, _, _, raw_position, _ = buffer.state.tolist()
    raw_bytes = (raw_position + 7) // 8
    out.blob(buffer.raw[:raw_bytes].data)
    out.raw(sealed_words(buffer).astype(">u4").tobytes().rstrip(b"\0"))


def read_buffer(fields: FieldReader) -> RangeBuffer:
    raw = fields.blob()
    coded = b"".join([fields.rest(), bytes(3)])
    return reading_buffer(np.frombuffer(coded, ">u4", len(coded) // 4), raw)


@inline
def resume(buffer: RangeBuffer) -> Coder:
    state = buffer.state
    return Coder(buffer, state[0], state[1], to_int(state[2]), to_int(state[3]), state[4])


@inline
def suspend(coder: Coder) -> None:
    state = coder.buffer.state
    state[0] = coder.low
    state[1] = coder.width
    state[2] = coder.position
    state[3] = coder.raw_position
    state[4] = coder.raw_pending


@inline
def decoding(coder: Coder) -> bool:
    return coder.buffer.reading is not None


@helper
def _carry_before(words: NDArray[np.uint32], position: int) -> None:
    for earlier in range(position - 1, 0, -1):
        words[earlier] += np.uint32(1)
        if words[earlier] != 0:
            break


@inline
def quantile(coder: Coder) -> int:
    """Where a decoder's point lies in [0, TOTAL): the symbol is the one whose interval holds it."""
    step = coder.width >> np.uint64(PRECISION)
    return int(to_int(min(coder.low // step, np.uint64(TOTAL - 1))))


@inline
def narrow(coder: Coder, start: int, frequency: int) -> Coder:
    """Code the interval [start, start + frequency) out of TOTAL."""
    words, position = coder.buffer.words, coder.position
    step = coder.width >> np.uint64(PRECISION)
    skipped = step * np.uint64(start)
    width = step * np.uint64(frequency)
    if decoding(coder):
        low = coder.low - skipped
        shifted = low << np.uint64(WORD_BITS) | np.uint64(get(words, position))
    else:
        low = coder.low + skipped
        carried = np.uint64(get(words, position - 1)) + np.uint64(low < skipped)
        put(words, position - 1, carried)
        if carried > np.uint64(_WORD_MASK):
            _carry_before(words, position - 1)
        put(words, position, low >> np.uint64(WORD_BITS))  # kept only if the position moves on
        shifted = low << np.uint64(WORD_BITS)
    spent = width <= np.uint64(_WORD_MASK)
    return Coder(
        coder.buffer,
        either(spent, shifted, low),
        either(spent, width << np.uint64(WORD_BITS), width),
        min(position + int(spent), len(words) - 1),
        coder.raw_position,
        coder.raw_pending,
    )


@inline
def code_bit(coder: Coder, ones: int, bit: bool) -> tuple[Coder, bool]:
    """One decision, true with probability ones / TOTAL, where 0 < ones < TOTAL."""
    zeros = TOTAL - ones
    if decoding(coder):
        bit = bool(coder.low >= (coder.width >> np.uint64(PRECISION)) * np.uint64(zeros))
    return narrow(coder, either(bit, zeros, 0), either(bit, ones, zeros)), bit


@inline
def code_raw(coder: Coder, count: int, value: int) -> tuple[Coder, int]:
    """The low `count` bits of a value, at most MAX_RAW_BITS."""
    raw, pending = coder.buffer.raw, coder.raw_pending
    start = min(coder.raw_position >> 3, len(raw) - _SLACK_BYTES)
    used = coder.raw_position & 7
    mask = (1 << count) - 1
    if decoding(coder):
        value = to_int(get_word(raw, start) >> np.uint64(used)) & mask
    else:
        value &= mask
        pending |= np.uint64(value) << np.uint64(used)
        put_word(raw, start, pending)
        pending >>= np.uint64((used + count) & ~7)
    after = coder.raw_position + count
    return Coder(coder.buffer, coder.low, coder.width, coder.position, after, pending), value


@inline
def code_wide(coder: Coder, count: int, value: int) -> tuple[Coder, int]:
    """As `code_raw`, for up to 64 bits."""
    lower = count >> 1
    coder, bottom = code_raw(coder, lower, value)
    coder, top = code_raw(coder, count - lower, shift_down(value, lower))
    return coder, top << lower | bottom
