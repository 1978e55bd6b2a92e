"""What the bytes so far say about the next: a key for each context."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.machine import bit_length, get, get_word, put, shift_down, to_int
from squashcomp.models.common.hashing import chain, hash_bits
from squashcomp.models.plane import Ints

# Frozen: stored files depend on these constants.
CONTEXTS = 16
ORDERS = 7  # the first contexts are the last 0 to 6 bytes
MARGIN = 16  # zeros before the first byte
LENGTH_CLASSES = 8  # of a match

_LONG_KEY, _SHORT_KEY = 12, 4  # bytes by which a match is found
_MOST_CHECKED = 32  # bytes of a new match
_WORD, _LAST_WORD, _OLDER_WORD, _LINE, _LAST_LINE, _CELL, _CELL_KEY, _ABOVE, _SHAPE = range(9)
_LONG_MATCH, _SHORT_MATCH = 9, 11  # each a position, and then a length
_MARKS = 13
_LOWER_CASE = 0x20
_IS_LETTER = np.array([chr(byte).isalpha() or byte > 127 for byte in range(256)])
_ENDS_CELL = np.isin(np.arange(256), list(b",;\t|"))
# Digits are alike, and so are the letters of one case.
_KIND = np.arange(256)
_KIND[48:58], _KIND[65:91], _KIND[97:123] = b"0Aa"


class Past(NamedTuple):
    text: NDArray[np.uint8]  # after its margin
    marks: Ints  # the running values that are named above
    followers: NDArray[np.int32]  # of each byte, and then of each pair: the last three
    places: NDArray[np.int32]  # where each hash of some bytes last ended
    keys: Ints


def new_past(text: NDArray[np.uint8], place_bits: int) -> Past:
    marks = np.zeros(_MARKS, np.int64)
    marks[[_LINE, _LAST_LINE, _ABOVE]] = MARGIN
    followers, places = np.zeros(256 + 256**2, np.int32), np.zeros(1 << place_bits, np.int32)
    return Past(text, marks, followers, places, np.arange(CONTEXTS, dtype=np.int64))


@inline
def _last(past: Past, end: int, count: int) -> int:
    """From one to eight bytes, as a number."""
    return int(shift_down(to_int(get_word(past.text, end - 8)), 64 - 8 * count))


@inline
def _follow_match(past: Past, mark: int, key: int, end: int) -> None:
    """Extend a match, or take the latest place with the same key if that agrees for longer."""
    text, slot = past.text, hash_bits(key, bit_length(len(past.places)) - 1)
    source, length = past.marks[mark], past.marks[mark + 1]
    length = length + 1 if source and get(text, source) == get(text, end - 1) else 0
    source += source > 0
    other, agreed = to_int(get(past.places, slot)), 0
    if source != other != end and length < _MOST_CHECKED:  # the other match may have the same slot
        while agreed < min(_MOST_CHECKED, other) and (
            get(text, other - 1 - agreed) == get(text, end - 1 - agreed)
        ):
            agreed += 1
    if agreed >= max(length, _SHORT_KEY):
        source, length = other, agreed
    put(past.places, slot, end)
    past.marks[mark], past.marks[mark + 1] = source, length


@inline
def _expected(past: Past, mark: int) -> tuple[int, int]:
    length_class = min(bit_length(past.marks[mark + 1]), LENGTH_CLASSES - 1)
    return to_int(get(past.text, past.marks[mark])), length_class


@inline
def long_match(past: Past) -> tuple[int, int]:
    """The byte that it expects, and the class of its length."""
    return _expected(past, _LONG_MATCH)


@inline
def _follow_words(marks: Ints, byte: int) -> None:
    if _IS_LETTER[byte]:
        marks[_WORD] = chain(marks[_WORD], byte | _LOWER_CASE)
    elif marks[_WORD]:
        marks[_OLDER_WORD], marks[_LAST_WORD], marks[_WORD] = marks[_LAST_WORD], marks[_WORD], 0
    if _KIND[byte] != marks[_SHAPE] & 0xFF:
        marks[_SHAPE] = marks[_SHAPE] << 8 & (1 << 40) - 1 | _KIND[byte]


@inline
def _follow_cells(past: Past, end: int, byte: int) -> None:
    """Keep to the same place in the same cell of the line before."""
    text, marks = past.text, past.marks
    above = marks[_ABOVE]
    if byte == ord("\n"):
        above, marks[_LINE], marks[_CELL], marks[_CELL_KEY] = marks[_LINE], end, 0, 0
    elif _ENDS_CELL[byte]:
        while above < marks[_LINE] and not _ENDS_CELL[get(text, above)]:
            above += 1
        above, marks[_CELL], marks[_CELL_KEY] = above + 1, marks[_CELL] + 1, 0
    else:
        above += not _ENDS_CELL[get(text, above)]
        marks[_CELL_KEY] = chain(marks[_CELL_KEY], byte)
    marks[_ABOVE] = min(above, marks[_LINE] - 1)


@inline
def _swap_followers(past: Past, before: int, now: int, byte: int) -> int:
    put(past.followers, before, (get(past.followers, before) << 8 | byte) & 0xFFFFFF)
    return int(to_int(get(past.followers, now)))


@helper
def advance(past: Past, end: int) -> None:
    """Take in the byte before `end`."""
    marks, byte, pair = past.marks, _last(past, end, 1), _last(past, end, 2)
    _follow_words(marks, byte)
    _follow_cells(past, end, byte)
    long_key = chain(_last(past, end, 8), _last(past, end - 8, _LONG_KEY - 8))
    _follow_match(past, _LONG_MATCH, long_key, end)
    _follow_match(past, _SHORT_MATCH, _last(past, end, _SHORT_KEY), end)
    after_byte = _swap_followers(past, _last(past, end - 1, 1), byte, byte)
    after_pair = _swap_followers(past, 256 + _last(past, end - 1, 2), 256 + pair, byte)
    long_byte, long_class = long_match(past)
    short_byte, short_class = _expected(past, _SHORT_MATCH)
    above = to_int(get(past.text, marks[_ABOVE]))
    others = (
        chain(marks[_WORD], byte),
        chain(chain(marks[_LAST_WORD], byte), marks[_WORD]),
        chain(chain(marks[_OLDER_WORD], marks[_SHAPE] & 0xFFFF), marks[_WORD]),
        chain(chain(marks[_CELL], 0), marks[_CELL_KEY]),
        chain(above << 8 | byte, min(marks[_CELL], 63)),
        chain(marks[_SHAPE], 0),
        chain(after_pair & 0xFFFF, (after_byte & 0xFF) << 8 | byte),
        long_byte << 8 | long_class,
        chain(short_byte << 8 | short_class, byte),
    )
    for order in range(1, ORDERS):
        put(past.keys, order, chain(_last(past, end, order), order))
    for index in range(len(others)):
        put(past.keys, ORDERS + index, chain(others[index], ORDERS + index))
