"""Cells → rows of text, with the separators, line ends and spaces between them."""

from typing import NamedTuple

from squashcomp.compiler.jit import inline, kernel
from squashcomp.payload.table.pool import Bytes, Integers, Spans, copy_bytes
from squashcomp.payload.table.time_forms import SPACE

# Frozen: stored files depend on these constants.
# How a row ends. In a folded table each cell is a row, and most end in the separator.
LF, CRLF, CR, SEPARATOR = range(4)
ENDINGS = 4  # a row's shape is its ending, plus this for each cell that it lacks at the end
LINE_FEED, RETURN = b"\n\r"

# Bits of a padding rule: what counts towards the width that the spaces fill.
COUNTS_CELL, COUNTS_LINE = 1, 2
RULES = (COUNTS_CELL | COUNTS_LINE) + 1

# What `join_rows` is told of the spaces on one side of a column.
_RULE, _WIDTH, FIXES = range(3)
NO_FIXES = -1


class Padding(NamedTuple):
    """Spaces fill a width, towards which the cell and the line so far may count."""

    rule: int = 0
    width: int = 0
    fixed_by_row: bool = False  # whether a series says how many spaces to add to that


@inline
def _pad(out: Bytes, at: int, side: Integers, fixes: Spans, row: int, cell: int, line: int) -> int:
    """Write the spaces on one side of a cell, as far as there is room."""
    rule, series = side[_RULE], side[FIXES]
    counted = (cell if rule & COUNTS_CELL else 0) + (line if rule & COUNTS_LINE else 0)
    spaces = max(side[_WIDTH] - counted, 0) + (fixes[series, row] if series != NO_FIXES else 0)
    for _ in range(min(spaces, len(out) - at)):
        out[at] = SPACE
        at += 1
    return at


@kernel
def join_rows(
    pool: Bytes,
    spans: Spans,
    shapes: Integers,
    separator: int,
    paddings: Integers,
    fixes: Spans,
    odd_rows: Integers,
    out: Bytes,
) -> int:
    """Write the text, and return its length, or -1 if it comes within two bytes of filling `out`.

    `spans` is columns × rows. `paddings` holds, for each column and side, a rule, a width and a row
    of `fixes`. `odd_rows` holds the row before which each goes, and its span of the pool.
    """
    columns, rows = spans.shape[:2]
    room = len(out) - 2
    at = odd = 0
    for row in range(rows + 1):
        while odd < len(odd_rows) and odd_rows[odd, 0] == row:
            if at + odd_rows[odd, 2] - odd_rows[odd, 1] > room:
                return -1
            at = copy_bytes(pool, odd_rows[odd, 1], odd_rows[odd, 2], out, at)
            odd += 1
        if row == rows:
            break
        line = at
        for column in range(columns - shapes[row] // ENDINGS):
            start, end = spans[column, row, 0], spans[column, row, 1]
            at = _pad(out, at, paddings[column, 0], fixes, row, end - start, at - line)
            if at + end - start > room:
                return -1
            at = copy_bytes(pool, start, end, out, at)
            at = _pad(out, at, paddings[column, 1], fixes, row, end - start, at - line)
            if at > room:
                return -1
            out[at] = separator
            at += 1
        ending = shapes[row] % ENDINGS
        if ending != SEPARATOR:
            out[at - 1] = LINE_FEED if ending == LF else RETURN
        if ending == CRLF:
            out[at] = LINE_FEED
            at += 1
    return at
