"""Text ⇄ rows of cells, with the separators, line ends and spaces between them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from squashcomp.compiler.jit import inline, kernel
from squashcomp.formats.table.cells import TERMINATOR, Bytes, Cells, Integers, Spans, copy_bytes
from squashcomp.formats.table.dialect import SPACE

# How a row ends. In a folded table each cell is a row, and most end in the separator.
LF, CRLF, CR, SEPARATOR = range(4)
ENDINGS = 4  # a row's shape is its ending, plus this for each cell that it lacks at the end

# Bits of a padding rule: what counts towards the width that the spaces fill.
COUNTS_CELL, COUNTS_LINE = 1, 2

# What `join_rows` is told of the spaces on one side of a column.
_RULE, _WIDTH, FIXES = range(3)
NO_FIXES = -1

MAX_QUOTED_BYTES = 1 << 16  # a stray quote swallows no more than this

_QUOTE, _LINE_FEED, _RETURN = b'"\n\r'


@inline
def _ends_line(byte: int) -> bool:
    return (byte == _LINE_FEED) | (byte == _RETURN)


@inline
def _skip_spaces(text: Bytes, at: int) -> int:
    while text[at] == SPACE:
        at += 1
    return at


@inline
def _skip_quoted(text: Bytes, start: int, separator: int) -> int:
    """The position after a properly quoted cell, or else its start."""
    at = start + 1
    while at < min(len(text) - 1, start + MAX_QUOTED_BYTES) and text[at] != TERMINATOR:
        if text[at] == _QUOTE:
            at += 1
            if text[at] != _QUOTE:
                after = text[at if separator == SPACE else _skip_spaces(text, at)]
                return at if after == separator or _ends_line(after) else start
        at += 1
    return start


@kernel
def _split(
    text: Bytes, separator: int, edges: Spans, firsts: Spans, endings: Bytes, usable: Bytes
) -> int:
    """Find each cell's start and each row's first cell. The text must end in a line end."""
    at = cells = rows = 0
    while at < len(text):
        firsts[rows] = cells
        filled, clean = False, True
        while True:
            edges[cells] = at
            cells += 1
            start = at = _skip_spaces(text, at)
            if text[at] == _QUOTE:
                at = _skip_quoted(text, at, separator)
            while text[at] != separator and not _ends_line(text[at]):
                clean &= text[at] != TERMINATOR
                at += 1
            filled |= at > start
            if separator == SPACE and _ends_line(text[_skip_spaces(text, at)]):
                at = _skip_spaces(text, at)
            at += 1
            if _ends_line(text[at - 1]):
                break
        endings[rows] = LF if text[at - 1] == _LINE_FEED else CR
        if endings[rows] == CR and at < len(text) and text[at] == _LINE_FEED:
            endings[rows] = CRLF
            at += 1
        usable[rows] = filled and clean
        rows += 1
    firsts[rows] = cells
    edges[cells] = at
    return rows


@kernel
def _column(
    text: Bytes,
    edges: Spans,
    firsts: Spans,
    counts: Spans,
    ends: Spans,
    column: int,
    spans: Spans,
    spaces: Spans,
) -> bool:
    padded = False
    for row in range(len(firsts)):
        start = end = np.int64(ends[row])
        if column < counts[row]:
            start = edges[firsts[row] + column]
        if column + 1 < counts[row]:
            end = edges[firsts[row] + column + 1] - 1
        first, last = start, end
        while first < last and text[first] == SPACE:
            first += 1
        while first < last and text[last - 1] == SPACE:
            last -= 1
        spans[row, 0], spans[row, 1] = first, last
        spaces[row, 0], spaces[row, 1] = first - start, end - last
        padded |= last - first != end - start
    return padded


@dataclass(frozen=True)
class Rows:
    """Some rows of a text. The arrays after `edges` have an entry for each."""

    text: Bytes
    edges: Spans  # where each cell of the whole text starts
    firsts: Spans  # the index of the row's first cell
    counts: Spans  # its number of cells
    endings: Bytes
    usable: Bytes  # whether it has any content, and none that the leftovers could not hold
    stops: Spans  # the position after its line end

    def __len__(self) -> int:
        return len(self.firsts)

    @property
    def starts(self) -> Spans:
        return self.edges[self.firsts]

    def take(self, rows: Integers, columns: int) -> "Rows":
        """The given rows. In one with too many cells, the last column takes the rest."""
        counts = np.minimum(self.counts[rows], columns)
        others = self.endings[rows], self.usable[rows], self.stops[rows]
        return Rows(self.text, self.edges, self.firsts[rows], counts, *others)

    def folded(self) -> "Rows":
        """All the rows of a text as one column, a cell to a row."""
        cells = len(self.edges) - 1
        endings = np.full(cells, SEPARATOR, np.uint8)
        endings[self.firsts + self.counts - 1] = self.endings
        firsts, counts = np.arange(cells, dtype=np.int32), np.ones(cells, np.int32)
        usable = np.repeat(self.usable, self.counts)
        return Rows(self.text, self.edges, firsts, counts, endings, usable, self.edges[1:])

    def columns(self, count: int) -> Iterator[tuple[Cells, Spans | None]]:
        """Each column's cells, and the number of spaces before and after them if there are any."""
        ends = self.stops - 1 - (self.endings == CRLF)
        rows, shape = (self.firsts, self.counts, ends), (len(ends), 2)
        for column in range(count):
            spans, spaces = np.empty(shape, np.int32), np.empty(shape, np.int32)
            padded = _column(self.text, self.edges, *rows, column, spans, spaces)
            yield Cells(self.text, spans), spaces if padded else None


def split_rows(text: bytes, separator: int) -> Rows:
    """Divide a text that is empty or ends in a line end."""
    data = np.frombuffer(text, np.uint8).copy()  # unlike a bytearray's copy, this frees the GIL
    # Sized for the worst case; the pages that are never written cost nothing.
    edges, firsts = np.empty(len(data) + 1, np.int32), np.empty(len(data) + 1, np.int32)
    endings, usable = np.empty(len(data), np.uint8), np.empty(len(data), np.uint8)
    rows = _split(data, separator, edges, firsts, endings, usable)
    firsts, edges = firsts[: rows + 1], edges[: firsts[rows] + 1]
    counts, stops = firsts[1:] - firsts[:-1], edges[firsts[1:]]
    return Rows(data, edges, firsts[:-1], counts, endings[:rows], usable[:rows], stops)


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
            out[at - 1] = _LINE_FEED if ending == LF else _RETURN
        if ending == CRLF:
            out[at] = _LINE_FEED
            at += 1
    return at
