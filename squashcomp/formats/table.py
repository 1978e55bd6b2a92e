"""Delimited text: telling it from other text, and cutting it between rows."""

import re
from collections.abc import Callable, Iterator

from squashcomp.container.blocks import Segment
from squashcomp.container.layout import Kind, Layout
from squashcomp.container.source import Source
from squashcomp.formats.segments import ATTACHED_BYTES, Hints, Located
from squashcomp.payload.table.time_forms import SPACE
from squashcomp.search.table.dialect import (
    MARKS,
    MOST_LINES,
    NO_SEPARATOR,
    WINDOW_BYTES,
    Shapes,
    agreement,
    cell_counts,
    choose_separator,
    is_time,
    line_cells,
    line_shapes,
    sample_lines,
)

TABLE_HEAD_BYTES = 1 << 16

TABLE_BLOCK_BYTES = 1 << 22
_LOG_CELLS = 5
_MIN_LINES = 4  # for regularity to mean anything
_PLAIN_NUMBER = re.compile(rb"(?:\w+[=:])?[-+$]?[.,]?9[9.,]*(?:[eEdD][-+]?9+)?%?")
_CONTROL = bytes(set(range(32)) - set(b"\t\n\r\f\x1a\x1b"))


def _segments(source: Source) -> Iterator[Segment]:
    while size := source.available(2 * TABLE_BLOCK_BYTES):
        if size > TABLE_BLOCK_BYTES:
            # The last two blocks are about even; the margin allows for cutting at a line's end.
            size = min(TABLE_BLOCK_BYTES, size // 2 + ATTACHED_BYTES)
            size = cut_point(bytes(source.peek(size))) or size
        yield Segment(source.take(size), is_table=True, guessed=True)


def locate(source: Source, hints: Hints) -> Located | None:
    is_table = looks_like_table(bytes(source.peek(TABLE_HEAD_BYTES)))
    return Located(Layout(Kind.TABLE), _segments(source)) if is_table else None


def _is_value(shape: bytes) -> bool:
    return bool(_PLAIN_NUMBER.fullmatch(shape)) or is_time(shape)


def _count_lines(shapes: Shapes, test: Callable[[bytes], bool]) -> int:
    return sum(lines for shape, lines in shapes.items() if test(shape))


def looks_like_table(head: bytes) -> bool:
    """Whether a file that starts with these bytes is worth splitting into columns."""
    start = head[:WINDOW_BYTES]
    if 20 * (len(start) - len(start.translate(None, _CONTROL))) > len(start):
        return False
    lines = sample_lines(head)
    if not lines:
        return False
    shapes = line_shapes(lines)
    separator = choose_separator(lines, shapes)
    agreeing, several = agreement(shapes, separator), len(lines) >= _MIN_LINES

    def is_divided(shape: bytes) -> bool:
        """Statements and lists in source code end in their one mark, which separates nothing."""
        return sum(map(bool, line_cells(shape.strip(), separator))) > 1

    def is_timed(shape: bytes) -> bool:
        """The lines of a log differ in length, but each has its time near the start."""
        return any(map(is_time, line_cells(shape, separator)[:_LOG_CELLS]))

    regular = several and agreeing > MOST_LINES
    if regular and separator in MARKS and 2 * _count_lines(shapes, is_divided) > len(lines):
        return True
    cells = cell_counts(shapes, separator)
    numeric = sum(count for cell, count in cells.items() if _is_value(cell))
    if separator == NO_SEPARATOR:
        return 2 * numeric >= len(lines)
    share = numeric / max(cells.total() - cells[b""], 1)
    if share >= 0.9 or (share >= 0.5 and agreeing > 0.5) or (regular and numeric >= len(lines)):
        return True
    return several and _count_lines(shapes, is_timed) > MOST_LINES * len(lines)


def cut_point(data: bytes) -> int:
    """Where a block that starts this data should end: after its last whole row, if it has one."""
    end = data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
    if not end:
        return max(data.rfind(mark) for mark in (*MARKS, SPACE)) + 1 or len(data)
    if b'"' not in data:  # far quicker than counting them
        return end
    # After an odd number of quotes the line end is inside a cell, unless a stray one misleads us.
    cut, quotes = end, data.count(b'"', 0, end)
    while quotes % 2 and cut > max(end - WINDOW_BYTES, end // 2):
        previous = data.rfind(b"\n", 0, cut - 1) + 1
        quotes -= data.count(b'"', previous, cut)
        cut = previous
    return cut if cut and quotes % 2 == 0 else end
