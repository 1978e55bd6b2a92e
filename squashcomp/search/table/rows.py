"""Text → rows of cells."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from squashcomp.compiler.jit import inline, kernel
from squashcomp.payload.table.pool import TERMINATOR, Bytes, Integers, Spans
from squashcomp.payload.table.rows import CR, CRLF, LF, LINE_FEED, RETURN, SEPARATOR
from squashcomp.payload.table.time_forms import SPACE
from squashcomp.search.table.cells import Cells

MAX_QUOTED_BYTES = 1 << 16  # a stray quote swallows no more than this
_QUOTE = ord('"')


@inline
def _ends_line(byte: int) -> bool:
    return (byte == LINE_FEED) | (byte == RETURN)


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
        endings[rows] = LF if text[at - 1] == LINE_FEED else CR
        if endings[rows] == CR and at < len(text) and text[at] == LINE_FEED:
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
