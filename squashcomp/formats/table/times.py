"""The text of a date or time ⇄ a count of some unit since 1970.

Zones are not applied: an offset is part of the form, and the count is of the time as written.
"""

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
    is_digit,
    widen,
)
from squashcomp.formats.table.decimals import print_integer
from squashcomp.formats.table.time_forms import (
    CLOCK_HOUR,
    DAY,
    ELAPSED_DAYS,
    FRACTION,
    FULL,
    HALF_DAY,
    HOUR,
    LATE_MIDNIGHT,
    LOWER,
    MINUTE,
    MONTH,
    MONTH_NAME,
    MONTHS,
    SECOND,
    SHORT_YEAR,
    SPACE_PADDED,
    UNPADDED,
    UPPER,
    WEEKDAY_NAME,
    WEEKDAYS,
    YEAR,
)

# Coarsest first. Weekdays skip weekends, as markets and offices do. Units from SECONDS on are
# 10 ** (SECONDS - unit) seconds.
MONTH_STARTS, WORKING_DAYS, DAYS, MINUTES, SECONDS = range(5)
UNITS = SECONDS + 10

_DAY = 86400
_NANO = 10**9
_MAX_SECONDS = 1 << 39  # past the year 9999 in both directions
_ERA_DAYS = 146097  # in 400 years
_EPOCH_DAYS = 719468  # from 1 March of the year 0 to 1970
_EPOCH_WEEKDAY = 3
_CENTURY_PIVOT = 69  # two-digit years start at 1969, as in POSIX
_OPERANDS = 3  # the most that follow a field
_ZERO, _SPACE, _CASE = ord("0"), ord(" "), 32

_NAMES = np.array([list(name.ljust(10)) for name in (MONTHS + b" " + WEEKDAYS + b" a p").split()])
_FIRST_WEEKDAY, _FIRST_HALF = 12, 19


class Moments(NamedTuple):
    seconds: Integers
    nanoseconds: Integers

    def take(self, indices: NDArray[Any]) -> "Moments":
        return Moments(self.seconds[indices], self.nanoseconds[indices])


@inline
def _days_from_date(year: int, month: int, day: int) -> int:
    """Years start in March here, which puts the leap day last."""
    year -= month <= 2
    in_year = (153 * ((month + 9) % 12) + 2) // 5 + day - 1
    return 365 * year + year // 4 - year // 100 + year // 400 + in_year - _EPOCH_DAYS


@inline
def _date_from_days(days: int) -> tuple[int, int, int]:
    century, in_century = divmod(4 * (days + _EPOCH_DAYS) + 3, _ERA_DAYS)
    year, in_year = divmod(in_century | 3, 1461)
    month, in_month = divmod(5 * (in_year // 4) + 2, 153)
    return 100 * century + year + (month >= 10), (month + 2) % 12 + 1, in_month // 5 + 1


@inline
def _name_size(name: int, style: int) -> int:
    size = 0
    while _NAMES[name, size] != _SPACE and (size < 3 or style & FULL):
        size += 1
    return size


@helper
def _find_name(text: Bytes, at: int, end: int, field: int) -> int:
    """The index in `_NAMES` of the name at this position, or of the last one that could be."""
    first = 0 if field == MONTH_NAME else _FIRST_WEEKDAY if field == WEEKDAY_NAME else _FIRST_HALF
    last = first + (11 if field == MONTH_NAME else 6 if field == WEEKDAY_NAME else 1)
    for name in range(first, last):
        index = 0
        while index < 3 and at + index < end and text[at + index] | _CASE == _NAMES[name, index]:
            index += 1
        if index >= (1 if field == HALF_DAY else 3):
            return name
    return last


@kernel
def _read(
    text: Bytes,
    spans: Spans,
    form: Bytes,
    dated: bool,
    fields: Integers,
    seconds: Integers,
    nanoseconds: Integers,
) -> None:
    for row in range(len(spans)):
        at, end = widen(spans[row, 0]), spans[row, 1]
        for field in range(len(fields)):
            fields[field] = 0
        fields[YEAR], fields[MONTH], fields[DAY] = 1970, 1, 1
        step = 0
        while step < len(form) - _OPERANDS:
            field = form[step]
            step += 1
            if field > LATE_MIDNIGHT:
                at += 1
            elif field == SPACE_PADDED:
                at += at < end and text[at] == _SPACE
            elif MONTH_NAME <= field <= HALF_DAY:
                name = _find_name(text, at, end, field)
                fields[MONTH if field == MONTH_NAME else field] = name + 1
                at += _name_size(name, form[step])
                step += 1
            elif field <= FRACTION:
                unbounded = field == (ELAPSED_DAYS if dated else HOUR)
                width = 4 if field == YEAR else 6 if unbounded else 2
                if field == FRACTION:
                    width = 9 if at < end and text[at] == form[step] else 0
                    at += width > 0
                    step += _OPERANDS
                value = 0
                while width and at < end and is_digit(text[at]):
                    value = 10 * value + text[at] - _ZERO
                    at, width = at + 1, width - 1
                fields[field] = value * 10**width if field == FRACTION else value
                if field == SHORT_YEAR:
                    fields[YEAR] = value + (1900 if value >= _CENTURY_PIVOT else 2000)
        hour = fields[HOUR] + fields[CLOCK_HOUR] % 12 + 12 * (fields[HALF_DAY] > _FIRST_HALF + 1)
        days = _days_from_date(fields[YEAR], fields[MONTH], fields[DAY]) + fields[ELAPSED_DAYS]
        seconds[row] = days * _DAY + hour * 3600 + fields[MINUTE] * 60 + fields[SECOND]
        nanoseconds[row] = fields[FRACTION]


@inline
def _print_name(name: int, style: int, out: Bytes, at: int) -> int:
    size = _name_size(name, style)
    for index in range(size):
        capital = style & UPPER != 0 or (index == 0 and style & LOWER == 0)
        out[at + index] = _NAMES[name, index] - _CASE * capital
    return at + size


@inline
def _print_fraction(value: int, point: int, fewest: int, stride: int, out: Bytes, at: int) -> int:
    out[at] = point
    print_integer(value, widen(9), out, at + 1)
    size = 9
    while size and out[at + size] == _ZERO:
        size -= 1
    size = min(max(size + -size % max(stride, 1), fewest), 9)
    return at + size + (size > 0)


@kernel
def _print(
    form: Bytes,
    dated: bool,
    fields: Integers,
    seconds: Integers,
    nanoseconds: Integers,
    out: Bytes,
    at: int,
    spans: Spans,
) -> int:
    for row in range(len(spans)):
        spans[row, 0] = spans[row, 1] = at
        if at + PRINT_SLACK > len(out) or not -_MAX_SECONDS < seconds[row] < _MAX_SECONDS:
            continue
        days = (seconds[row] - (form[0] == LATE_MIDNIGHT)) // _DAY if dated else 0
        clock = seconds[row] - days * _DAY
        year, month, day = _date_from_days(days)
        hour = clock // 3600
        fields[YEAR], fields[SHORT_YEAR], fields[MONTH], fields[DAY] = year, year % 100, month, day
        fields[ELAPSED_DAYS], fields[HOUR], fields[CLOCK_HOUR] = days, hour, (hour + 11) % 12 + 1
        fields[MINUTE], fields[SECOND] = clock // 60 % 60, clock % 60
        fields[MONTH_NAME], fields[HALF_DAY] = month - 1, _FIRST_HALF + hour // 12 % 2
        fields[WEEKDAY_NAME] = _FIRST_WEEKDAY + (days + _EPOCH_WEEKDAY) % 7
        step = padding = 0
        while step < len(form) - _OPERANDS:
            field = form[step]
            step += 1
            if field > LATE_MIDNIGHT:
                out[at] = field
                at += 1
            elif field <= SECOND:
                out[at] = _SPACE
                at += padding == SPACE_PADDED and fields[field] < 10
                width = 1 if UNPADDED <= padding <= SPACE_PADDED else 4 if field == YEAR else 2
                at = print_integer(fields[field], width, out, at)
            elif field <= HALF_DAY:
                at = _print_name(fields[field], form[step], out, at)
                step += 1
            elif field == FRACTION:
                point, fewest, stride = form[step], form[step + 1], form[step + 2]
                at = _print_fraction(nanoseconds[row], point, fewest, stride, out, at)
                step += _OPERANDS
            padding = field
        spans[row, 1] = at
    return at


def _compiled_form(form: bytes) -> tuple[Bytes, bool, Integers]:
    """The form with room to read past its end, whether it has a date, and space for its fields."""
    step, dated = 0, False
    while step < len(form):
        field = form[step]
        dated |= field in (MONTH, MONTH_NAME, ELAPSED_DAYS)
        step += 1 + (MONTH_NAME <= field <= HALF_DAY) + _OPERANDS * (field == FRACTION)
    padded = np.frombuffer(bytearray(form + bytes(_OPERANDS)), np.uint8)
    return padded, dated, np.zeros(FRACTION + 1, np.int64)


def read_moments(cells: Cells, form: bytes) -> Moments:
    """What each cell means if it has this form. Any other cell gets some moment too."""
    moments = Moments(np.empty(len(cells), np.int64), np.empty(len(cells), np.int64))
    _read(cells.text, cells.spans, *_compiled_form(form), *moments)
    return moments


def print_moments(moments: Moments, form: bytes, pool: Pool) -> Spans:
    spans = np.empty((len(moments.seconds), 2), np.int32)
    pool.used = _print(*_compiled_form(form), *moments, pool.text, pool.used, spans)
    return spans


def to_counts(moments: Moments, unit: int) -> Integers:
    """A moment that is no whole count of the unit gets one that does not convert back to it."""
    if unit >= SECONDS:
        ticks: int = 10 ** (unit - SECONDS)
        return moments.seconds * ticks + moments.nanoseconds // (_NANO // ticks)
    if unit == MINUTES:
        return moments.seconds // 60
    days = moments.seconds // _DAY
    if unit == WORKING_DAYS:
        return days - 2 * ((days + _EPOCH_WEEKDAY) // 7)
    return days if unit == DAYS else days.view("M8[D]").astype("M8[M]").view(np.int64)


def from_counts(counts: Integers, unit: int) -> Moments:
    if unit >= SECONDS:
        ticks = 10 ** (unit - SECONDS)
        seconds = counts // ticks
        return Moments(seconds, (counts - seconds * ticks) * (_NANO // ticks))
    if unit == WORKING_DAYS:
        counts = counts + 2 * ((counts + _EPOCH_WEEKDAY) // 5)
    elif unit == MONTH_STARTS:
        months = counts.clip(-_MAX_SECONDS // _DAY, _MAX_SECONDS // _DAY)
        counts = months.view("M8[M]").astype("M8[D]").view(np.int64)
    return Moments(counts * (60 if unit == MINUTES else _DAY), np.zeros(len(counts), np.int64))


def held_by(moments: Moments, unit: int) -> Mask:
    """Which moments are a whole count of the unit that fits 64 bits."""
    back = from_counts(to_counts(moments, unit), unit)
    held: Mask = (back.seconds == moments.seconds) & (back.nanoseconds == moments.nanoseconds)
    return held


def choose_unit(moments: Moments) -> int:
    """The coarsest unit that holds all but a stray few of the moments, or else the best."""
    missed = []
    for unit in range(UNITS):
        missed.append(np.count_nonzero(~held_by(moments, unit)))
        if missed[-1] <= len(moments.seconds) // 500:
            break
    return int(np.argmin(missed))
