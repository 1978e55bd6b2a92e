"""A block of text ⇄ a `Table`."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.limits import MAX_BLOCK_VALUES
from squashcomp.errors import require
from squashcomp.formats.table.cells import (
    TERMINATOR,
    Cells,
    Integers,
    Mask,
    Pool,
    Spans,
    indices_of,
)
from squashcomp.formats.table.column import (
    ParsedColumn,
    Stored,
    parse_column,
    print_column,
    store_column,
)
from squashcomp.formats.table.dialect import NO_SEPARATOR, find_separator
from squashcomp.formats.table.grid import ENDINGS, FIXES, NO_FIXES, Rows, join_rows, split_rows
from squashcomp.formats.table.layout import (
    CODES,
    SHAPES,
    SPACES_BEFORE,
    VALUES,
    Layout,
    Table,
)
from squashcomp.formats.table.padding import Padding, fit_padding
from squashcomp.formats.table.selection import data_rows, grid_rows, stray_rows

_Padded = dict[int, tuple[Cells, Spans]]  # for the columns with spaces: cells, and counts of spaces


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
    return Table(Layout(0, NO_SEPARATOR, 0, 0, [], np.zeros_like(sizes), sizes), text, [])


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
    layout = Layout(len(rows), separator, len(surplus), shape, columns, gaps, sizes)
    leftovers = [odd.gather(terminated=False), *(column.text for column in stored)]
    return Table(layout, b"".join(leftovers), series)


def _leftover_spans(table: Table, pool: Pool) -> tuple[Integers, Spans]:
    """Put the leftovers in the pool, and find the odd rows and the cells among them."""
    pool.used = len(table.text)
    pool.text[: pool.used] = np.frombuffer(table.text, np.uint8)
    sizes = table.layout.odd_sizes
    ends, first = np.cumsum(sizes), int(sizes.sum())
    odd_rows = np.stack([np.cumsum(table.layout.odd_gaps), ends - sizes, ends], axis=1)
    stops = first + indices_of(pool.text[first : pool.used] == TERMINATOR)
    starts = np.concatenate([[first], stops + 1])
    require(starts[-1] == pool.used, "a table's text is cut short")
    return odd_rows, np.stack([starts[:-1], stops], axis=1).astype(np.int32)


def join_table(table: Table, size: int) -> bytes:
    """Print a table whose text has the given size."""
    layout, count = table.layout, len(table.layout.columns)
    pool = Pool(len(table.text) + size)
    odd_rows, items = _leftover_spans(table, pool)

    shapes = np.full(layout.rows, layout.shape or 0)
    paddings = np.array([column.paddings for column in layout.columns], np.int64).reshape(-1, 2, 3)
    paddings[:, :, FIXES] = NO_FIXES
    fixes: list[NDArray[Any]] = []
    by_column: list[list[NDArray[Any]]] = [[] for _ in range(count)]
    for series, array in zip(layout.series, table.series, strict=True):
        if series.role == SHAPES:
            require(array.min() >= 0 and array.max() < ENDINGS * count, "a row has no cells")
            shapes[:] = array
        elif series.role in (CODES, VALUES):
            codes = [] if series.gate is None else [table.series[series.gate]]
            by_column[series.column] = [*codes, np.require(array, requirements=("C", "W"))]
        else:
            paddings[series.column, series.role - SPACES_BEFORE, FIXES] = len(fixes)
            fixes.append(array)

    spans = np.empty((count, layout.rows, 2), np.int32)
    for column, arrays, column_spans in zip(layout.columns, by_column, spans, strict=True):
        items = items[print_column(column, arrays, items, pool, column_spans) :]
    require(not len(items), "a table has text left over")

    out = np.empty(size + layout.surplus + 2, np.uint8)
    by_row = np.array(fixes, np.int32).reshape(len(fixes), layout.rows)
    end = join_rows(pool.text, spans, shapes, layout.separator, paddings, by_row, odd_rows, out)
    require(end == size + layout.surplus, "a table has the wrong length")
    return out[:size].tobytes()
