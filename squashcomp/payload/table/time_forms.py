"""Spellings of dates and times.

A form is a template: bytes up to 16 stand for fields, and all others for themselves.
"""

# Frozen: stored files depend on these constants.
SPACE = ord(" ")  # as a separator, it stands for any run of spaces

(
    YEAR,
    SHORT_YEAR,
    MONTH,
    DAY,
    HOUR,  # counts past 23 in a form without a date, so durations work too
    CLOCK_HOUR,  # 1 to 12
    ELAPSED_DAYS,
    MINUTE,
    SECOND,
    MONTH_NAME,  # followed by a style
    WEEKDAY_NAME,  # followed by a style
    HALF_DAY,  # followed by a style; the A or P of AM or PM
    FRACTION,  # followed by the point, the fewest digits, and how many digits are added at a time
    UNPADDED,  # the next field has no leading zero
    SPACE_PADDED,  # the next field has a space for its leading zero
    LATE_MIDNIGHT,  # opens a form in which midnight is 24:00 of the day before
) = range(1, 17)

# Bits of a name's style. With none, it is three letters and capitalised.
FULL, UPPER, LOWER = 1, 2, 4

MONTHS = b"january february march april may june july august september october november december"
WEEKDAYS = b"monday tuesday wednesday thursday friday saturday sunday"

MAX_TIME_BYTES = 64
