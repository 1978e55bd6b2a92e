"""A block of text ⇄ a `Table`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.limits import MAX_BLOCK_VALUES
from squashcomp.errors import require
from squashcomp.formats.table.cells import TERMINATOR, Cells, Integers, Mask, Pool, Spans
from squashcomp.formats.table.column import ParsedColumn, parse_column, print_column, store_column
from squashcomp.formats.table.dialect import NO_SEPARATOR, SPACE, find_separator
from squashcomp.formats.table.grid import ENDINGS, Rows, join_rows, split_rows
from squashcomp.formats.table.layout import (
    CODES,
    MAX_COLUMNS,
    SHAPES,
    SPACES_BEFORE,
    VALUES,
    Layout,
    Table,
)
from squashcomp.formats.table.padding import Padding, fit_padding

_MAX_HEADER_ROWS = 8
_MAX_ASPECT = 32  # columns to a row; a wider table is folded into one column
_RARE = 50  # fewer than one row in so many are cheaper as text than as a kind of row


def _missing_line_end(text: bytes) -> bytes:
    """What the last line lacks to end like the one before it."""
    if not text or text.endswith((b"\n", b"\r")):
        return b""
    last = text.rfind(b"\n")
    if last < 0:
        return b"\r" if b"\r" in text else b"\n"
    return b"\r\n" if text.endswith(b"\r", 0, last) else b"\n"


def _count_columns(counts: Spans, separator: int) -> int:
    """The number of columns, from the number of cells in each row."""
    # By cells rather than by rows, so that a long preamble does not outvote a short table.
    rows = np.bincount(counts)
    cells = rows * np.arange(len(rows))
    if cells.max() >= 0.8 * cells.sum() or rows.max() >= 0.8 * len(counts):
        return int((cells if rows.max() < 0.8 * len(counts) else rows).argmax())
    # Lines of words usually end in a message, which should stay whole. Others lack last cells.
    return int(np.quantile(counts, 0.1 if separator == SPACE else 0.9, method="nearest"))


def _regular_rows(rows: Rows, separator: int) -> tuple[Rows, int]:
    """The rows that fit a grid, and its number of columns."""
    usable = rows.usable.view(np.bool_)
    if not usable.any():
        return rows.take(np.arange(0), 0), 0
    columns = _count_columns(rows.counts[usable], separator)
    if columns > min(MAX_COLUMNS, _MAX_ASPECT * max(int(usable.sum()), 2)):
        rows, columns = rows.folded(), 1
        usable = rows.usable.view(np.bool_)
    elif columns == 1:
        # Here an empty line is a missing value, unless it only spaces out the text.
        empty = rows.stops - rows.starts <= 2
        usable = usable | (empty & (rows.text[rows.starts] != TERMINATOR) & (usable.mean() > 0.6))
    chosen = usable & (rows.counts >= columns)
    short = usable & ~chosen & (2 * rows.counts >= columns) & (np.cumsum(chosen) > 0)
    if np.count_nonzero(short) > 2 + len(rows) // _RARE:
        chosen |= short
    return rows.take(np.flatnonzero(chosen), columns), columns


def _data_rows(columns: list[ParsedColumn]) -> Mask:
    """Which rows of a grid are data, rather than headings or notes with as many cells."""
    rows = len(columns[0].ids)
    numeric = [column for column in columns if column.fit is not None]
    data = np.ones(rows, np.bool_)
    if len(numeric) > 1 and rows > 2:
        strange = np.arange(rows)
        for column in columns:
            if len(strange):
                strange = strange[~column.usual()[column.ids[strange]]]
        data[strange] = False
    for row in range(min(_MAX_HEADER_ROWS, rows - 1)):
        if data[row] and not any(column.is_label(row) for column in columns):
            break
        data[row] = False
    if not numeric and rows > 1 and all(column.counts[0] == 1 for column in columns):
        data[0] = False
    return data


def _odd_rows(rows: Rows, size: int) -> tuple[Integers, Cells]:
    """The runs of text between the given rows, and how many rows precede each since the last."""
    starts = np.concatenate([[0], rows.stops])
    ends = np.concatenate([rows.starts, [size]])
    before = np.flatnonzero(ends > starts)
    spans = np.stack([starts[before], ends[before]], axis=1).astype(np.int32)
    return np.diff(before, prepend=0), Cells(rows.text, spans)


def _fit_paddings(
    cells: Cells, spaces: Spans, line_starts: Spans
) -> tuple[tuple[Padding, Padding], list[Spans]]:
    starts, ends = (cells.spans - line_starts[:, None]).T
    before, fixes_before = fit_padding(spaces[:, 0], cells.lengths, starts - spaces[:, 0])
    after, fixes_after = fit_padding(spaces[:, 1], cells.lengths, ends)
    sides = (before, fixes_before), (after, fixes_after)
    return (before, after), [fixes.copy() for padding, fixes in sides if padding.fixed_by_row]


def _unsplit(text: bytes) -> Table:
    sizes = np.array([len(text)] if text else [], np.int64)
    return Table(Layout(0, NO_SEPARATOR, 0, 0, [], np.zeros_like(sizes), sizes), text, [])


def split_table(text: bytes, *, integers: bool = False) -> Table:
    """Split any bytes. With `integers`, numbers are kept as plain integers wherever they fit."""
    separator, surplus = find_separator(text), _missing_line_end(text)
    grid, count = _regular_rows(split_rows(text + surplus, separator), separator)
    if not 0 < len(grid) <= MAX_BLOCK_VALUES:
        return _unsplit(text)
    parsed, padded = [], {}
    for index, (cells, spaces) in enumerate(grid.columns(count)):
        parsed.append(parse_column(cells, integers=integers))
        if spaces is not None:
            padded[index] = cells, spaces
    kept = np.flatnonzero(_data_rows(parsed))
    if not len(kept):
        return _unsplit(text)
    rows = grid.take(kept, count)

    gaps, odd = _odd_rows(rows, len(rows.text))
    shapes = rows.endings + ENDINGS * (count - rows.counts)
    shape = int(shapes[0]) if shapes[0] < ENDINGS and (shapes == shapes[0]).all() else None
    series: list[NDArray[Any]] = [shapes] if shape is None else []
    columns, leftovers = [], [odd.gather(terminated=False)]
    for index in range(count):
        column, leftover, arrays = store_column(parsed[index], kept, keep_numbers=integers)
        if index in padded:
            cells, spaces = padded.pop(index)
            paddings, fixes = _fit_paddings(cells.take(kept), spaces[kept], rows.starts)
            column, arrays = column._replace(paddings=paddings), [*arrays, *fixes]
        columns.append(column)
        leftovers.append(leftover)
        series += arrays
    # Ragged rows with nothing but free text, as noise has, would only grow.
    pointless = shape is None and not any(column.scale or column.words for column in columns)
    if pointless or len(series) * len(rows) > MAX_BLOCK_VALUES:
        return _unsplit(text)
    sizes = odd.lengths.astype(np.int64)
    layout = Layout(len(rows), separator, len(surplus), shape, columns, gaps, sizes)
    return Table(layout, b"".join(leftovers), series)


def _leftover_spans(table: Table, pool: Pool) -> tuple[Integers, Spans]:
    """Put the leftovers in the pool, and find the odd rows and the cells among them."""
    pool.used = len(table.text)
    pool.text[: pool.used] = np.frombuffer(table.text, np.uint8)
    sizes = table.layout.odd_sizes
    ends, first = np.cumsum(sizes), int(sizes.sum())
    odd_rows = np.stack([np.cumsum(table.layout.odd_gaps), ends - sizes, ends], axis=1)
    stops = first + np.flatnonzero(pool.text[first : pool.used] == TERMINATOR)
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
    paddings[:, :, 2] = -1
    fixes: list[NDArray[Any]] = []
    by_column: list[list[NDArray[Any]]] = [[] for _ in range(count)]
    for series, array in zip(layout.series, table.series, strict=True):
        if series.role == SHAPES:
            require(array.min() >= 0 and array.max() < ENDINGS * count, "a row has no cells")
            shapes[:] = array
        elif series.role in (CODES, VALUES):
            by_column[series.column].append(np.require(array, requirements=("C", "W")))
        else:
            paddings[series.column, series.role - SPACES_BEFORE, 2] = len(fixes)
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
