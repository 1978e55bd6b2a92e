"""The text of a number ⇄ its sign, digits and exponent."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import helper, inline, kernel
from squashcomp.formats.table.cells import (
    PRINT_SLACK,
    Bytes,
    Cells,
    Integers,
    Mask,
    Pool,
    Spans,
    copy_bytes,
    is_digit,
)
from squashcomp.formats.table.number_forms import (
    FORTRAN,
    GENERAL,
    MAX_GROUP_BYTES,
    MINUS_SIGN,
    PLAIN,
    NumberForm,
)

Digits = NDArray[np.uint64]

MAX_DIGITS = 19  # significant ones; they fit 64 bits
MAX_EXPONENT = 400
POWERS = 10 ** np.arange(MAX_DIGITS + 1, dtype=np.uint64)

_TEN = np.uint64(10)
_ZERO, _MINUS, _PLUS, _COMMA, _QUOTE, _OPEN, _CLOSE = b'0-+,"()'
_A, _D, _E, _Z = b"adez"
_LOWER_CASE = 32
_SIGN_MIDDLE, _SIGN_END = MINUS_SIGN[1:]

# A form reaches the printer as its numbers, then the bounds of its strings.
_DECIMALS, _POINT, _WHOLE_DIGITS, _NOTATION, _MANTISSA_DECIMALS, _EXPONENT_MARK = range(6)
_EXPONENT_DIGITS, _EXPONENT_PLUS, _SMALLEST, _LARGEST, _SIGNIFICANT, _QUOTED = range(6, 12)
_POSITIVE, _NEGATIVE, _GROUP, _SUFFIX, _CLOSING = range(12, 17)


class Decimals(NamedTuple):
    """Numbers, each ± digits × 10 ** exponent."""

    negative: Mask
    digits: Digits
    exponent: Integers

    def take(self, indices: NDArray[Any]) -> "Decimals":
        return Decimals(self.negative[indices], self.digits[indices], self.exponent[indices])

    @property
    def precision(self) -> Integers:
        """The number of digits in each, which is none in zero."""
        return POWERS.searchsorted(self.digits, side="right")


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
    first = at + 1 + (text[at + 1] == _MINUS or text[at + 1] == _PLUS)
    last = _digits_end(text, first, end)
    exponent = 0
    for index in range(first, last if last - first <= 3 else first):
        exponent = 10 * exponent + text[index] - _ZERO
    return -exponent if text[at + 1] == _MINUS else exponent


@inline
def _read_prefix(text: Bytes, start: int, end: int) -> tuple[int, bool, bool]:
    """Where the first digit is, and whether a minus sign and a bracket come before it."""
    at, minus, bracket = start, False, False
    while at < end and not is_digit(text[at]):
        before = text[at - 1] if at > start else 0
        minus |= (text[at] == _MINUS) & (not _is_letter(before))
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
                if text[at] != _ZERO:
                    count = count + zeros if count else 1
                    value = value * POWERS[min(zeros, MAX_DIGITS)] + np.uint64(text[at] - _ZERO)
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
        minus |= (bracket & (after == _CLOSE)) | ((after == _MINUS) & (at + 1 == end))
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


@helper
def print_integer(value: int, width: int, out: Bytes, at: int) -> int:
    """Write a natural number, padded with zeros, and return the position after it."""
    size, rest = 1, value // 10
    while rest > 0:
        size, rest = size + 1, rest // 10
    size = max(size, width)
    for index in range(at + size - 1, at - 1, -1):
        out[index] = _ZERO + value % 10
        value //= 10
    return at + size


@inline
def _trimmed(digits: np.uint64, exponent: int) -> tuple[np.uint64, int, int]:
    """The same number without trailing zeros, and how many digits that leaves."""
    while exponent < MAX_EXPONENT and digits and not digits % _TEN:
        digits //= _TEN
        exponent += 1
    count = 0
    while count <= MAX_DIGITS and digits >= POWERS[count]:
        count += 1
    return digits, exponent, count


@inline
def _print_string(form: Integers, strings: Bytes, field: int, out: Bytes, at: int) -> int:
    return copy_bytes(strings, form[field], form[field + 1], out, at)


@inline
def _print_exponent(form: Integers, power: int, out: Bytes, at: int) -> int:
    out[at], out[at + 1] = form[_EXPONENT_MARK], _MINUS if power < 0 else _PLUS
    at += 2 if power < 0 or form[_EXPONENT_PLUS] else 1
    return print_integer(abs(power), form[_EXPONENT_DIGITS], out, at)


@kernel
def _print(
    form: Integers,
    strings: Bytes,
    negative: Mask,
    all_digits: Digits,
    exponents: Integers,
    out: Bytes,
    at: int,
    spans: Spans,
) -> int:
    notation, group = form[_NOTATION], form[_GROUP + 1] - form[_GROUP]
    for row in range(len(spans)):
        spans[row, 0] = spans[row, 1] = at
        digits, exponent = all_digits[row], exponents[row] if all_digits[row] else 0
        if at + PRINT_SLACK > len(out) or not -MAX_EXPONENT <= exponent <= MAX_EXPONENT:
            continue
        digits, exponent, count = _trimmed(digits, exponent)

        power = exponent + count - 1 if count else 0
        scientific = notation != PLAIN
        if notation == GENERAL:
            scientific = not -form[_SMALLEST] <= power < form[_LARGEST]
        fewest = max(form[_DECIMALS], form[_SIGNIFICANT] - power - 1 if form[_SIGNIFICANT] else 0)
        if scientific:
            power += notation == FORTRAN and count > 0
            exponent, fewest = exponent - power, form[_MANTISSA_DECIMALS]
        decimals = max(fewest, -exponent)
        whole = max(exponent + count, form[_WHOLE_DIGITS], int(decimals == 0))
        marks = (whole - 1) // 3 if group and whole else 0

        has_comma = (decimals > 0) & (form[_POINT] == _COMMA)
        quoted = form[_QUOTED] != 0 and (has_comma or (marks > 0 and form[_POINT] != _COMMA))
        out[at] = _QUOTE
        sign = _NEGATIVE if negative[row] else _POSITIVE
        at = _print_string(form, strings, sign, out, at + quoted)
        at += whole + marks * group + decimals + (decimals > 0)
        back = at
        for place in range(-decimals, whole):
            if marks and place > 0 and place % 3 == 0:
                back -= group
                _print_string(form, strings, _GROUP, out, back)
            back -= 1
            out[back] = _ZERO
            if place >= exponent:
                out[back] += digits % _TEN
                digits //= _TEN
            if place == -1:
                back -= 1
                out[back] = form[_POINT]
        if scientific:
            at = _print_exponent(form, power, out, at)
        if negative[row]:
            at = _print_string(form, strings, _CLOSING, out, at)
        at = _print_string(form, strings, _SUFFIX, out, at)
        out[at] = _QUOTE
        at += quoted
        spans[row, 1] = at
    return at


@functools.lru_cache(maxsize=256)
def _compiled_form(form: NumberForm) -> tuple[Integers, Bytes]:
    strings = form.positive, form.negative, form.group, form.suffix, form.closing
    bounds = np.cumsum([0, *map(len, strings)])
    text = np.frombuffer(bytearray(b"".join(strings)), np.uint8)
    return np.array([*form[:_POSITIVE], *bounds], np.int64), text


def print_decimals(numbers: Decimals, form: NumberForm, pool: Pool) -> Spans:
    spans = np.empty((len(numbers.digits), 2), np.int32)
    fields, strings = _compiled_form(form)
    pool.used = _print(fields, strings, *numbers, pool.text, pool.used, spans)
    return spans
