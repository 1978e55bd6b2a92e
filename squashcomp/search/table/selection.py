"""Which rows of a text go into the table. The others are kept as text, and cost about that."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.payload.table.layout import MAX_COLUMNS
from squashcomp.payload.table.pool import TERMINATOR, Mask, Spans, indices_of
from squashcomp.payload.table.time_forms import SPACE
from squashcomp.search.table.column import RARE, ParsedColumn
from squashcomp.search.table.rows import Rows

_MAX_HEADER_ROWS = 8
_MAX_ASPECT = 32  # columns to a row; a wider table is folded into one column
_MAX_STRAYS = 8  # rows that may be taken out to spare the table a series
_SERIES_BYTES = 40  # a nearly constant series and its stray cell cost as much as a row this long


def _count_columns(counts: Spans, separator: int) -> int:
    """The number of columns, from the number of cells in each row."""
    rows = np.bincount(counts)
    # Also by cells, so that a long preamble does not outvote a short table.
    for votes in (rows, rows * np.arange(len(rows))):
        if votes.max() >= 0.8 * votes.sum():
            return int(votes.argmax())
    # Lines of words usually end in a message, which should stay whole. Others lack last cells.
    return int(np.quantile(counts, 0.1 if separator == SPACE else 0.9, method="nearest"))


def grid_rows(rows: Rows, separator: int) -> tuple[Rows, int]:
    """The rows that fit a grid, and its number of columns."""
    usable = rows.usable.view(np.bool_)
    if not usable.any():
        return rows.take(np.arange(0), 0), 0
    columns = _count_columns(rows.counts[usable], separator)
    if columns > min(MAX_COLUMNS, _MAX_ASPECT * max(int(usable.sum()), 2)):
        rows, columns = rows.folded(), 1
        usable = rows.usable.view(np.bool_)
    elif columns == 1 and usable.mean() > 0.6:
        # Here an empty line is a missing value, unless it only spaces out the text.
        usable = usable | ((rows.stops - rows.starts <= 2) & (rows.text[rows.starts] != TERMINATOR))
    chosen = usable & (rows.counts >= columns)
    short = usable & ~chosen & (2 * rows.counts >= columns) & (np.cumsum(chosen) > 0)
    if np.count_nonzero(short) > 2 + len(rows) // RARE:
        chosen |= short
    return rows.take(indices_of(chosen), columns), columns


def data_rows(columns: list[ParsedColumn]) -> Mask:
    """Which rows of a grid are data, rather than headings, totals or notes with as many cells."""
    rows = len(columns[0].ids)
    numeric = sum(column.fit is not None for column in columns)
    data = np.ones(rows, np.bool_)
    if numeric > 1 and rows > 2:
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


def stray_rows(rows: Rows, data: Mask, traits: Iterable[NDArray[Any]]) -> Mask:
    """Which rows are cheaper as text than the series that only they would need.

    A trait has an entry for each row, and needs a series unless they are all equal.
    """
    kept = indices_of(data)
    most = min(_MAX_STRAYS, len(kept) // RARE + (len(kept) > 10))
    blame = np.zeros(len(rows))
    for trait in traits if most else ():
        typical = np.sort(trait[kept[: 2 * most + 1]])[most]
        strays = indices_of((trait != typical) & data)
        if 0 < len(strays) <= most:
            blame[strays] += _SERIES_BYTES / len(strays)
    return blame >= rows.stops - rows.starts
