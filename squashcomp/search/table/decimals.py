"""The text of a number → its sign, digits and exponent."""

import numpy as np

from squashcomp.compiler.jit import inline, kernel
from squashcomp.payload.table.decimals import (
    MAX_DIGITS,
    MAX_EXPONENT,
    MAX_GROUP_BYTES,
    MINUS,
    PLUS,
    POWERS,
    ZERO,
    Decimals,
    Digits,
)
from squashcomp.payload.table.pool import Bytes, Integers, Mask, Spans
from squashcomp.search.table.cells import Cells, is_digit
from squashcomp.search.table.number_forms import MINUS_SIGN

_OPEN, _CLOSE = b"()"
_A, _D, _E, _Z = b"adez"
_LOWER_CASE = 32
_SIGN_MIDDLE, _SIGN_END = MINUS_SIGN[1:]


@inline
def _is_letter(byte: int) -> bool:
    return _A <= byte | _LOWER_CASE <= _Z


@inline
def _digits_end(text: Bytes, at: int, end: int) -> int:
    while at < end and is_digit(text[at]):
        at += 1
    return at


@inline
def _after_group_mark(text: Bytes, start: int, end: int, point: int) -> int:
    """The position after a mark between thousands, or else `start`."""
    at = start
    while at < min(end, start + MAX_GROUP_BYTES) and not is_digit(text[at]):
        if text[at] == point or _is_letter(text[at]):
            return start
        at += 1
    return at if _digits_end(text, at, end) == at + 3 else start


@inline
def _read_exponent(text: Bytes, at: int, end: int) -> int:
    if at + 1 >= end or not _D <= text[at] | _LOWER_CASE <= _E:
        return 0
    first = at + 1 + (text[at + 1] == MINUS or text[at + 1] == PLUS)
    last = _digits_end(text, first, end)
    exponent = 0
    for index in range(first, last if last - first <= 3 else first):
        exponent = 10 * exponent + text[index] - ZERO
    return -exponent if text[at + 1] == MINUS else exponent


@inline
def _read_prefix(text: Bytes, start: int, end: int) -> tuple[int, bool, bool]:
    """Where the first digit is, and whether a minus sign and a bracket come before it."""
    at, minus, bracket = start, False, False
    while at < end and not is_digit(text[at]):
        before = text[at - 1] if at > start else 0
        minus |= (text[at] == MINUS) & (not _is_letter(before))
        minus |= (text[at] == _SIGN_END) & (before == _SIGN_MIDDLE)
        bracket |= text[at] == _OPEN
        at += 1
    return at, minus, bracket


@kernel
def _read(
    text: Bytes,
    spans: Spans,
    point: int,
    skip: int,
    negative: Mask,
    digits: Digits,
    exponent: Integers,
    readable: Mask,
) -> None:
    for row in range(len(spans)):
        start, end = spans[row, 0] + skip, spans[row, 1]
        at, minus, bracket = _read_prefix(text, start, end)
        found = at < end
        in_fraction = found and at > start and text[at - 1] == point
        value = np.uint64(0)
        count = zeros = decimals = 0
        while at < end:
            if is_digit(text[at]):
                decimals += in_fraction
                zeros += 1  # held back until a later digit shows that they are not trailing
                if text[at] != ZERO:
                    count = count + zeros if count else 1
                    value = value * POWERS[min(zeros, MAX_DIGITS)] + np.uint64(text[at] - ZERO)
                    zeros = 0
                at += 1
            elif in_fraction:
                break
            elif text[at] == point:
                in_fraction = True
                at += 1
            else:
                after = _after_group_mark(text, at, end, point)
                if after == at:
                    break
                at = after
        after = text[at] if at < end else 0
        minus |= (bracket & (after == _CLOSE)) | ((after == MINUS) & (at + 1 == end))
        power = zeros - decimals + _read_exponent(text, at, end) if count else 0
        negative[row], digits[row], exponent[row] = minus, value, power
        readable[row] = found and count <= MAX_DIGITS and abs(power) <= MAX_EXPONENT


def read_decimals(cells: Cells, point: int, skip: int) -> tuple[Decimals, Mask]:
    """The first number in each cell after `skip` bytes, without trailing zeros, if there is one."""
    size = len(cells)
    numbers = Decimals(
        np.empty(size, np.bool_), np.empty(size, np.uint64), np.empty(size, np.int64)
    )
    readable = np.empty(size, np.bool_)
    _read(cells.text, cells.spans, point, skip, *numbers, readable)
    return numbers, readable
