"""A block of text → a `Table`."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.limits import MAX_BLOCK_VALUES
from squashcomp.payload.table.layout import Table, TableLayout
from squashcomp.payload.table.pool import Integers, Mask, Spans, indices_of
from squashcomp.payload.table.rows import COUNTS_CELL, COUNTS_LINE, ENDINGS, RULES, Padding
from squashcomp.search.table.cells import Cells, evenly_spaced
from squashcomp.search.table.column import ParsedColumn, Stored, parse_column, store_column
from squashcomp.search.table.dialect import NO_SEPARATOR, find_separator
from squashcomp.search.table.rows import Rows, split_rows
from squashcomp.search.table.selection import data_rows, grid_rows, stray_rows

_SAMPLE_ROWS = 256

_Padded = dict[int, tuple[Cells, Spans]]  # for the columns with spaces: cells, and counts of spaces


def _counted(rule: int, lengths: Spans, positions: Spans) -> Spans:
    return lengths * bool(rule & COUNTS_CELL) + positions * bool(rule & COUNTS_LINE)


def fit_padding(spaces: Spans, lengths: Spans, positions: Spans) -> tuple[Padding, Spans]:
    """The rule that explains most rows, and what each row has beyond it.

    `positions` is how much of its line precedes each run of spaces.
    """
    if not spaces.any():
        return Padding(), spaces
    best = Padding(0, 0, True), spaces
    padded = indices_of(spaces)
    sample = padded[evenly_spaced(len(padded), _SAMPLE_ROWS)]
    for rule in range(RULES):
        counted = _counted(rule, lengths, positions)
        widths, votes = np.unique(spaces[sample] + counted[sample], return_counts=True)
        width = int(widths[votes.argmax()])
        fixes = spaces - np.maximum(width - counted, 0)
        if not fixes.any():
            return Padding(rule, width), fixes
        if np.count_nonzero(fixes) < np.count_nonzero(best[1]):
            best = Padding(rule, width, True), fixes
    return best


def _missing_line_end(text: bytes) -> bytes:
    """What the last line lacks to end like the one before it."""
    if not text or text.endswith((b"\n", b"\r")):
        return b""
    last = text.rfind(b"\n")
    if last < 0:
        return b"\r" if b"\r" in text else b"\n"
    return b"\r\n" if text.endswith(b"\r", 0, last) else b"\n"


def _odd_rows(rows: Rows) -> tuple[Integers, Cells]:
    """The runs of text between the given rows, and how many rows precede each since the last."""
    starts = np.concatenate([[0], rows.stops])
    ends = np.concatenate([rows.starts, [len(rows.text)]])
    before = indices_of(ends > starts)
    spans = np.array([starts[before], ends[before]], np.int32).T.copy()
    return before - np.concatenate([[0], before[:-1]]), Cells(rows.text, spans)


def _fit_paddings(
    cells: Cells, spaces: Spans, line_starts: Spans
) -> tuple[tuple[Padding, Padding], list[Spans]]:
    starts, ends = (cells.spans - line_starts[:, None]).T
    before, fixes_before = fit_padding(spaces[:, 0], cells.lengths, starts - spaces[:, 0])
    after, fixes_after = fit_padding(spaces[:, 1], cells.lengths, ends)
    sides = (before, fixes_before), (after, fixes_after)
    return (before, after), [fixes.copy() for padding, fixes in sides if padding.fixed_by_row]


def unsplit_table(text: bytes) -> Table:
    """A table with no rows, and the text as it is."""
    sizes = np.array([len(text)] if text else [], np.int64)
    return Table(TableLayout(0, NO_SEPARATOR, 0, 0, [], np.zeros_like(sizes), sizes), text, [])


def _parse_columns(grid: Rows, count: int, integers: bool) -> tuple[list[ParsedColumn], _Padded]:
    parsed, padded = [], {}
    for index, (cells, spaces) in enumerate(grid.columns(count)):
        parsed.append(parse_column(cells, integers=integers))
        if spaces is not None:
            padded[index] = cells, spaces
    return parsed, padded


def _store_columns(
    parsed: list[ParsedColumn], padded: _Padded, rows: Rows, data: Mask, integers: bool
) -> Iterator[Stored]:
    gates: dict[bytes, int] = {}
    for index, column in enumerate(parsed):
        layout, text, series = store_column(column, data, keep_numbers=integers)
        if layout.coded and layout.scale is not None:
            # Columns often have their gaps in the same rows.
            codes, values = series
            first = gates.setdefault(codes.tobytes(), index)
            if first != index:
                layout, series = layout._replace(codes_from=index - first), [values]
        if index in padded:
            cells, spaces = padded.pop(index)
            kept = indices_of(data)
            paddings, fixes = _fit_paddings(cells.take(kept), spaces[kept], rows.starts)
            layout, series = layout._replace(paddings=paddings), [*series, *fixes]
        yield Stored(layout, text, series)


def split_table(text: bytes, *, integers: bool = False) -> Table:
    """Split any bytes. With `integers`, numbers are kept as plain integers wherever they fit."""
    separator, surplus = find_separator(text), _missing_line_end(text)
    grid, count = grid_rows(split_rows(text + surplus, separator), separator)
    if not 0 < len(grid) <= MAX_BLOCK_VALUES:
        return unsplit_table(text)
    parsed, padded = _parse_columns(grid, count, integers)
    shapes = grid.endings + ENDINGS * (count - grid.counts)
    data = data_rows(parsed)
    if not integers:
        spacing = (side for _, spaces in padded.values() for side in spaces.T)
        cell_traits = (trait for column in parsed for trait in column.traits())
        data &= ~stray_rows(grid, data, itertools.chain([shapes], spacing, cell_traits))
    rows, shapes = grid.take(indices_of(data), count), shapes[data]
    if not len(rows):
        return unsplit_table(text)

    stored = list(_store_columns(parsed, padded, rows, data, integers))
    columns = [column.layout for column in stored]
    shape = int(shapes[0]) if shapes[0] < ENDINGS and (shapes == shapes[0]).all() else None
    series: list[NDArray[Any]] = [shapes] if shape is None else []
    series += [array for column in stored for array in column.series]
    # Ragged rows with nothing but free text, as noise has, would only grow.
    pointless = shape is None and not any(column.scale or column.words for column in columns)
    if pointless or len(series) * len(rows) > MAX_BLOCK_VALUES:
        return unsplit_table(text)
    gaps, odd = _odd_rows(rows)
    sizes = odd.lengths.astype(np.int64)
    layout = TableLayout(len(rows), separator, len(surplus), shape, columns, gaps, sizes)
    leftovers = [odd.gather(terminated=False), *(column.text for column in stored)]
    return Table(layout, b"".join(leftovers), series)
