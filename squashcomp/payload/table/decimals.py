"""Spellings of numbers, and printing a sign, digits and an exponent in one."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import helper, inline, kernel
from squashcomp.payload.table.pool import (
    PRINT_SLACK,
    Bytes,
    Integers,
    Mask,
    Pool,
    Spans,
    copy_bytes,
)

Digits = NDArray[np.uint64]

# Frozen: stored files depend on these constants.
MAX_DIGITS = 19  # significant ones; they fit 64 bits
MAX_EXPONENT = 400
POWERS = 10 ** np.arange(MAX_DIGITS + 1, dtype=np.uint64)

_TEN = np.uint64(10)
ZERO, MINUS, PLUS, _COMMA, _QUOTE = b'0-+,"'

# A form reaches the printer as its numbers, then the bounds of its strings.
_DECIMALS, _POINT, _WHOLE_DIGITS, _NOTATION, _MANTISSA_DECIMALS, _EXPONENT_MARK = range(6)
_EXPONENT_DIGITS, _EXPONENT_PLUS, _SMALLEST, _LARGEST, _SIGNIFICANT, _QUOTED = range(6, 12)
_POSITIVE, _NEGATIVE, _GROUP, _SUFFIX, _CLOSING = range(12, 17)

# Notations. GENERAL has an exponent only for small and large numbers; FORTRAN is 0.123E+01.
PLAIN, SCIENTIFIC, GENERAL, FORTRAN = range(4)

MAX_FIELD = 255  # bounds every number in a form, and the length of every string
MAX_GROUP_BYTES = 3


class NumberForm(NamedTuple):
    """How to print a number. Zeros that no field asks for are left out."""

    decimals: int = 0  # at least so many
    point: int = ord(".")
    whole_digits: int = 1  # at least so many
    notation: int = PLAIN
    mantissa_decimals: int = 0  # at least so many, before an exponent
    exponent_mark: int = ord("e")
    exponent_digits: int = 2
    exponent_plus: int = 1
    smallest: int = 4  # under GENERAL, 10 ** -smallest is the least number without an exponent
    largest: int = 16  # and 10 ** largest is the least large one with it
    significant: int = 0  # at least so many digits, without an exponent
    quoted_if_comma: int = 0
    positive: bytes = b""  # what stands before the digits
    negative: bytes = b"-"
    group: bytes = b""  # between thousands
    suffix: bytes = b""
    closing: bytes = b""  # between a negative number and the suffix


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


@helper
def print_integer(value: int, width: int, out: Bytes, at: int) -> int:
    """Write a natural number, padded with zeros, and return the position after it."""
    size, rest = 1, value // 10
    while rest > 0:
        size, rest = size + 1, rest // 10
    size = max(size, width)
    for index in range(at + size - 1, at - 1, -1):
        out[index] = ZERO + value % 10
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
    out[at], out[at + 1] = form[_EXPONENT_MARK], MINUS if power < 0 else PLUS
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
            out[back] = ZERO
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
