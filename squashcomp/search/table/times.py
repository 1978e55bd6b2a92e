"""The text of a date or time → a moment, and the unit to count moments in."""

import numpy as np

from squashcomp.compiler.jit import helper, inline, kernel
from squashcomp.payload.table.pool import Bytes, Integers, Mask, Spans, widen
from squashcomp.payload.table.time_forms import (
    CLOCK_HOUR,
    DAY,
    ELAPSED_DAYS,
    FRACTION,
    HALF_DAY,
    HOUR,
    LATE_MIDNIGHT,
    MINUTE,
    MONTH,
    MONTH_NAME,
    SECOND,
    SHORT_YEAR,
    SPACE_PADDED,
    WEEKDAY_NAME,
    YEAR,
)
from squashcomp.payload.table.times import (
    CASE,
    DAY_SECONDS,
    EPOCH_DAYS,
    FIRST_HALF,
    FIRST_WEEKDAY,
    NAMES,
    OPERANDS,
    SPACE,
    UNITS,
    ZERO,
    Moments,
    compiled_form,
    from_counts,
    name_size,
    to_counts,
)
from squashcomp.search.table.cells import Cells, is_digit

_CENTURY_PIVOT = 69  # two-digit years start at 1969, as in POSIX


@inline
def _days_from_date(year: int, month: int, day: int) -> int:
    """Years start in March here, which puts the leap day last."""
    year -= month <= 2
    in_year = (153 * ((month + 9) % 12) + 2) // 5 + day - 1
    return 365 * year + year // 4 - year // 100 + year // 400 + in_year - EPOCH_DAYS


@helper
def _find_name(text: Bytes, at: int, end: int, field: int) -> int:
    """The index in `NAMES` of the name at this position, or of the last one that could be."""
    first = 0 if field == MONTH_NAME else FIRST_WEEKDAY if field == WEEKDAY_NAME else FIRST_HALF
    last = first + (11 if field == MONTH_NAME else 6 if field == WEEKDAY_NAME else 1)
    for name in range(first, last):
        index = 0
        while index < 3 and at + index < end and text[at + index] | CASE == NAMES[name, index]:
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
        while step < len(form) - OPERANDS:
            field = form[step]
            step += 1
            if field > LATE_MIDNIGHT:
                at += 1
            elif field == SPACE_PADDED:
                at += at < end and text[at] == SPACE
            elif MONTH_NAME <= field <= HALF_DAY:
                name = _find_name(text, at, end, field)
                fields[MONTH if field == MONTH_NAME else field] = name + 1
                at += name_size(name, form[step])
                step += 1
            elif field <= FRACTION:
                unbounded = field == (ELAPSED_DAYS if dated else HOUR)
                width = 4 if field == YEAR else 6 if unbounded else 2
                if field == FRACTION:
                    width = 9 if at < end and text[at] == form[step] else 0
                    at += width > 0
                    step += OPERANDS
                value = 0
                while width and at < end and is_digit(text[at]):
                    value = 10 * value + text[at] - ZERO
                    at, width = at + 1, width - 1
                fields[field] = value * 10**width if field == FRACTION else value
                if field == SHORT_YEAR:
                    fields[YEAR] = value + (1900 if value >= _CENTURY_PIVOT else 2000)
        hour = fields[HOUR] + fields[CLOCK_HOUR] % 12 + 12 * (fields[HALF_DAY] > FIRST_HALF + 1)
        days = _days_from_date(fields[YEAR], fields[MONTH], fields[DAY]) + fields[ELAPSED_DAYS]
        seconds[row] = days * DAY_SECONDS + hour * 3600 + fields[MINUTE] * 60 + fields[SECOND]
        nanoseconds[row] = fields[FRACTION]


def read_moments(cells: Cells, form: bytes) -> Moments:
    """What each cell means if it has this form. Any other cell gets some moment too."""
    moments = Moments(np.empty(len(cells), np.int64), np.empty(len(cells), np.int64))
    _read(cells.text, cells.spans, *compiled_form(form), *moments)
    return moments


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
