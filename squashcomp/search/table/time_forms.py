"""The spellings of a date or time that a cell suggests."""

import functools
import itertools
import re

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
    MAX_TIME_BYTES,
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

DIGITS_AS_NINES = bytes.maketrans(b"012345678", b"999999999")


def _any_of(names: bytes) -> bytes:
    return b"|".join(name[:3] + b"(?:" + name[3:] + b")?" for name in names.split())


_MONTH = _any_of(MONTHS)
_NAME = re.compile(
    rb"(?<![a-z])(?:(%s)|(%s))(?![a-z])|(?<=9)( ?)([ap])(?=\.?m\b)" % (_MONTH, _any_of(WEEKDAYS)),
    re.IGNORECASE,
)
_CLOCK = re.compile(rb"(?<!9)(9{1,3}):99(?::(99)(?:([.,:])(9{1,9}))?|(\.)(9{1,9}))?(?!9)")
_ZONE = re.compile(rb" ?(?:[A-Z]{3})?[-+]99(?::?99)?(?!9)")
_OFFSET = re.compile(rb":\d\d(?:[.,]\d+)?( ?(?:[A-Z]{3})?[-+]\d\d(?::?\d\d)?)")
_DATE_PART = re.compile(rb"9+|%c." % MONTH_NAME, re.DOTALL)
_NUMERIC_DATE = re.compile(rb"[^9]*(?:9+([-/.])9+\1 ?9+|9+\. 9+\. 9+|9999[-/M]99|99/9999)[^9]*")
_ELAPSED = re.compile(rb"[^9]*9+(?: days? |-|d ?)\x1e[^9]*")
_COMPACT = re.compile(
    rb"(\D*)(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
    rb"(?:([T_ -]?)([01]\d|2[0-3])(:?)([0-5]\d)?(?:\4([0-5]\d))?)?(\D*)"
)
_ORDERS: dict[int, list[tuple[int, ...]]] = {
    3: [(YEAR, MONTH, DAY), (DAY, MONTH, YEAR), (MONTH, DAY, YEAR)],
    2: [(YEAR, MONTH), (MONTH, YEAR), (MONTH, DAY), (DAY, MONTH)],
    0: [()],
}
_PADDINGS = (b"", bytes([UNPADDED]))
_ZONE_MARK = b"\x1f"
_CLOCK_MARK = b"\x1e"


def _name_field(match: re.Match[bytes]) -> bytes:
    month, weekday, space, half = match.groups()
    name = month or weekday or half
    style = FULL * (len(name) > 3) | UPPER * name.isupper() | LOWER * name.islower()
    field = MONTH_NAME if month else WEEKDAY_NAME if weekday else HALF_DAY
    return (space or b"") + bytes([field, style])


def _clocks(match: re.Match[bytes], twelve_hours: bool) -> list[bytes]:
    """Spellings of a time of day."""
    _, seconds, point, fraction, lap_point, lap_fraction = match.groups()
    fields = [CLOCK_HOUR if twelve_hours else HOUR, MINUTE, *([SECOND] if seconds else [])]
    if lap_point:
        fields, point, fraction = [MINUTE, SECOND], lap_point, lap_fraction
    clock = b":".join(bytes([field]) for field in fields)
    endings = [b""]
    if fraction:
        rules = [(len(fraction), 1), (0, len(fraction)), (0, 3), (0, 1), (1, 1)]
        endings = [bytes([FRACTION, point[0], *rule]) for rule in rules]
    return [padding + clock + ending for padding in _PADDINGS for ending in endings]


def _date_fields(part: bytes, field: int) -> list[bytes]:
    """The ways in which one part of a date could be the given field."""
    if part[0] == MONTH_NAME:
        return [part] if field == MONTH else []
    if field == YEAR:
        return {4: [bytes([YEAR])], 2: [bytes([SHORT_YEAR])]}.get(len(part), [])
    return [padding + bytes([field]) for padding in _PADDINGS] if len(part) <= 2 else []


def _dates(shape: bytes) -> list[bytes]:
    """Spellings of all that stands around the time of day."""
    parts = _DATE_PART.findall(shape)
    if _ELAPSED.fullmatch(shape):
        return [_DATE_PART.sub(bytes([UNPADDED, ELAPSED_DAYS]), shape)]
    if parts and MONTH_NAME not in shape and not _NUMERIC_DATE.fullmatch(shape):
        return []
    template = _DATE_PART.sub(b"%s", shape.replace(b"%", b"%%"))
    forms = [
        template % fields
        for order in _ORDERS.get(len(parts), [])
        for fields in itertools.product(*map(_date_fields, parts, order))
    ]
    spaced, padded = b"  %c%c" % (UNPADDED, DAY), b" %c%c" % (SPACE_PADDED, DAY)
    return [form.replace(spaced, padded) for form in forms]


@functools.lru_cache(maxsize=1024)
def forms_of_shape(shape: bytes) -> tuple[bytes, ...]:
    """Forms for a cell whose digits are all written as 9. A zone's offset is left as a mark."""
    if b"9" not in shape or min(shape) < ord(" "):
        return ()
    shape = _NAME.sub(_name_field, shape)
    clock = _CLOCK.search(shape)
    if not clock:
        return tuple(_dates(shape))
    after = shape[clock.end() :]
    if zone := _ZONE.match(after):
        after = _ZONE_MARK + after[zone.end() :]
    dates = _dates(shape[: clock.start()] + _CLOCK_MARK + after)
    clocks = _clocks(clock, HALF_DAY in shape)
    forms = [date.replace(_CLOCK_MARK, clock) for date in dates for clock in clocks]
    return (*forms, *(bytes([LATE_MIDNIGHT]) + form for form in forms if DAY in form))


def _compact_form(cell: bytes) -> list[bytes]:
    """The form of a date without marks between its fields, such as 20240131T0930."""
    match = _COMPACT.fullmatch(cell)
    if not match:
        return []
    before, between, hour, colon, minute, second, after = match.groups(b"")
    clock = [HOUR] * bool(hour) + [MINUTE] * bool(minute) + [SECOND] * bool(second)
    fields = colon.join(bytes([field]) for field in clock)
    return [before + bytes([YEAR, MONTH, DAY]) + between + fields + after]


def reading_of(form: bytes) -> bytes:
    """The form without what matters only in printing."""
    return form.translate(None, bytes([UNPADDED, LATE_MIDNIGHT]))


def propose_time_forms(cell: bytes) -> list[bytes]:
    """Forms that might print this cell, the more usual first. Empty if it is no date or time."""
    if len(cell) > MAX_TIME_BYTES:
        return []
    forms = forms_of_shape(cell.translate(DIGITS_AS_NINES))
    if not forms:
        return _compact_form(cell)
    if _ZONE_MARK not in forms[0]:
        return list(forms)
    zone = _OFFSET.search(cell)
    return [form.replace(_ZONE_MARK, zone[1] if zone else b"") for form in forms]
