"""The text of a date or time ⇄ a count of some unit since 1970.

Zones are not applied: an offset is part of the form, and the count is of the time as written.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline, kernel
from squashcomp.payload.table.decimals import print_integer
from squashcomp.payload.table.pool import PRINT_SLACK, Bytes, Integers, Pool, Spans, widen
from squashcomp.payload.table.time_forms import (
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

# Frozen: stored files depend on these constants.
# Coarsest first. Weekdays skip weekends, as markets and offices do. Units from SECONDS on are
# 10 ** (SECONDS - unit) seconds.
MONTH_STARTS, WORKING_DAYS, DAYS, MINUTES, SECONDS = range(5)
UNITS = SECONDS + 10

DAY_SECONDS = 86400
_NANO = 10**9
_MAX_SECONDS = 1 << 39  # past the year 9999 in both directions
_ERA_DAYS = 146097  # in 400 years
EPOCH_DAYS = 719468  # from 1 March of the year 0 to 1970
_EPOCH_WEEKDAY = 3
OPERANDS = 3  # the most that follow a field
ZERO, SPACE, CASE = ord("0"), ord(" "), 32

NAMES = np.array([list(name.ljust(10)) for name in (MONTHS + b" " + WEEKDAYS + b" a p").split()])
FIRST_WEEKDAY, FIRST_HALF = 12, 19


class Moments(NamedTuple):
    seconds: Integers
    nanoseconds: Integers

    def take(self, indices: NDArray[Any]) -> "Moments":
        return Moments(self.seconds[indices], self.nanoseconds[indices])


@inline
def _date_from_days(days: int) -> tuple[int, int, int]:
    century, in_century = divmod(4 * (days + EPOCH_DAYS) + 3, _ERA_DAYS)
    year, in_year = divmod(in_century | 3, 1461)
    month, in_month = divmod(5 * (in_year // 4) + 2, 153)
    return 100 * century + year + (month >= 10), (month + 2) % 12 + 1, in_month // 5 + 1


@inline
def name_size(name: int, style: int) -> int:
    size = 0
    while NAMES[name, size] != SPACE and (size < 3 or style & FULL):
        size += 1
    return size


@inline
def _print_name(name: int, style: int, out: Bytes, at: int) -> int:
    size = name_size(name, style)
    for index in range(size):
        capital = style & UPPER != 0 or (index == 0 and style & LOWER == 0)
        out[at + index] = NAMES[name, index] - CASE * capital
    return at + size


@inline
def _print_fraction(value: int, point: int, fewest: int, stride: int, out: Bytes, at: int) -> int:
    out[at] = point
    print_integer(value, widen(9), out, at + 1)
    size = 9
    while size and out[at + size] == ZERO:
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
        days = (seconds[row] - (form[0] == LATE_MIDNIGHT)) // DAY_SECONDS if dated else 0
        clock = seconds[row] - days * DAY_SECONDS
        year, month, day = _date_from_days(days)
        hour = clock // 3600
        fields[YEAR], fields[SHORT_YEAR], fields[MONTH], fields[DAY] = year, year % 100, month, day
        fields[ELAPSED_DAYS], fields[HOUR], fields[CLOCK_HOUR] = days, hour, (hour + 11) % 12 + 1
        fields[MINUTE], fields[SECOND] = clock // 60 % 60, clock % 60
        fields[MONTH_NAME], fields[HALF_DAY] = month - 1, FIRST_HALF + hour // 12 % 2
        fields[WEEKDAY_NAME] = FIRST_WEEKDAY + (days + _EPOCH_WEEKDAY) % 7
        step = padding = 0
        while step < len(form) - OPERANDS:
            field = form[step]
            step += 1
            if field > LATE_MIDNIGHT:
                out[at] = field
                at += 1
            elif field <= SECOND:
                out[at] = SPACE
                at += padding == SPACE_PADDED and fields[field] < 10
                width = 1 if UNPADDED <= padding <= SPACE_PADDED else 4 if field == YEAR else 2
                at = print_integer(fields[field], width, out, at)
            elif field <= HALF_DAY:
                at = _print_name(fields[field], form[step], out, at)
                step += 1
            elif field == FRACTION:
                point, fewest, stride = form[step], form[step + 1], form[step + 2]
                at = _print_fraction(nanoseconds[row], point, fewest, stride, out, at)
                step += OPERANDS
            padding = field
        spans[row, 1] = at
    return at


def compiled_form(form: bytes) -> tuple[Bytes, bool, Integers]:
    """The form with room to read past its end, whether it has a date, and space for its fields."""
    step, dated = 0, False
    while step < len(form):
        field = form[step]
        dated |= field in (MONTH, MONTH_NAME, ELAPSED_DAYS)
        step += 1 + (MONTH_NAME <= field <= HALF_DAY) + OPERANDS * (field == FRACTION)
    padded = np.frombuffer(bytearray(form + bytes(OPERANDS)), np.uint8)
    return padded, dated, np.zeros(FRACTION + 1, np.int64)


def print_moments(moments: Moments, form: bytes, pool: Pool) -> Spans:
    spans = np.empty((len(moments.seconds), 2), np.int32)
    pool.used = _print(*compiled_form(form), *moments, pool.text, pool.used, spans)
    return spans


def to_counts(moments: Moments, unit: int) -> Integers:
    """A moment that is no whole count of the unit gets one that does not convert back to it."""
    if unit >= SECONDS:
        ticks: int = 10 ** (unit - SECONDS)
        return moments.seconds * ticks + moments.nanoseconds // (_NANO // ticks)
    if unit == MINUTES:
        return moments.seconds // 60
    days = moments.seconds // DAY_SECONDS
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
        months = counts.clip(-_MAX_SECONDS // DAY_SECONDS, _MAX_SECONDS // DAY_SECONDS)
        counts = months.view("M8[M]").astype("M8[D]").view(np.int64)
    return Moments(
        counts * (60 if unit == MINUTES else DAY_SECONDS), np.zeros(len(counts), np.int64)
    )
