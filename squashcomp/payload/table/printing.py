"""A table's series and leftover text → its cells → its text."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.errors import require
from squashcomp.payload.table.decimals import print_decimals
from squashcomp.payload.table.layout import (
    CODES,
    FREE,
    SHAPES,
    SPACES_BEFORE,
    VALUES,
    ColumnLayout,
    Form,
    Table,
)
from squashcomp.payload.table.pool import TERMINATOR, Integers, Pool, Spans, indices_of
from squashcomp.payload.table.rows import ENDINGS, FIXES, NO_FIXES, join_rows
from squashcomp.payload.table.scales import ColumnScale, from_values
from squashcomp.payload.table.times import from_counts, print_moments


def print_column(
    layout: ColumnLayout, series: list[NDArray[Any]], items: Spans, pool: Pool, spans: Spans
) -> int:
    """Fill in each row's span of the pool, and return how many leftover cells that took."""
    if not layout.coded:
        if layout.scale is not None:
            spans[:] = print_values(series[0], layout.scale, layout.forms[0], pool)
            return 0
        taken = layout.words or len(spans)
        require(taken <= len(items), "a table lacks some of its text")
        spans[:] = items[:taken]
        return taken

    codes = series[0] if layout.scale is not None else FREE - series[0]
    known = layout.first_word - layout.words < codes.min() and codes.max() < len(layout.forms)
    require(known, "a cell's code is out of range")
    free = indices_of((codes == FREE) & layout.has_free)
    taken = layout.words + len(free)
    require(taken <= len(items), "a table lacks some of its text")
    if layout.words:
        items[: layout.words].take(layout.first_word - codes, axis=0, mode="clip", out=spans)
    spans[free] = items[layout.words : taken]
    if layout.scale is not None:
        for code, form in enumerate(layout.forms):
            rows = indices_of(codes == code)
            spans[rows] = print_values(series[1][rows], layout.scale, form, pool)
    return taken


def print_values(values: NDArray[Any], scale: ColumnScale, form: Form, pool: Pool) -> Spans:
    if isinstance(form, bytes):
        return print_moments(from_counts(values, scale.digits), form, pool)
    return print_decimals(from_values(values, scale), form, pool)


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
