"""The names of a table's columns, for reports. They are read from its header, never stored."""

from codecs import BOM_UTF8

from squashcomp.payload.table.layout import (
    CODES,
    SHAPES,
    SPACES_AFTER,
    SPACES_BEFORE,
    VALUES,
    TableLayout,
)
from squashcomp.search.table.rows import split_rows

Headings = dict[int, list[bytes]]  # what a stream's blocks have shown so far, by separator

_MAX_PREAMBLE_BYTES = 1 << 18
_SUFFIXES = {
    CODES: " (spelling)",
    VALUES: "",
    SPACES_BEFORE: " (spaces before)",
    SPACES_AFTER: " (spaces after)",
}


def _header(layout: TableLayout, text: bytes) -> list[bytes]:
    """Of the lines above the data that have a cell for each column, the first of the fullest."""
    count = len(layout.columns)
    if not count or not len(layout.odd_gaps) or layout.odd_gaps[0]:
        return []
    preamble = text[: layout.odd_sizes[0]][-_MAX_PREAMBLE_BYTES:].removeprefix(BOM_UTF8)
    rows = split_rows(preamble + b"\n", layout.separator)
    rows = rows.take((rows.counts == count).nonzero()[0], count)
    columns = [cells for cells, _ in rows.columns(count)]
    filled = sum((cells.lengths > 0 for cells in columns), rows.counts * 0)
    return [cells[int(filled.argmax())] for cells in columns] if len(rows) else []


def _headings(layout: TableLayout, text: bytes, earlier: Headings) -> list[bytes]:
    """A cell for each column. A block without a header of its own goes on with the last one."""
    count, known = len(layout.columns), earlier.get(layout.separator, [])
    # A later block may start with an odd row, which would pass for a header.
    if len(known) != count and (own := _header(layout, text)):
        known = own
    known = earlier[layout.separator] = known + [b""] * (count - len(known))
    return known[:count]


def column_names(layout: TableLayout, text: bytes, earlier: Headings | None = None) -> list[str]:
    """A distinct name for each column: its heading, or else its number."""
    names: dict[str, None] = {}
    for number, cell in enumerate(_headings(layout, text, {} if earlier is None else earlier), 1):
        heading = cell.rpartition(b"\0")[2]  # an archive's own header may run into the first
        name = heading.strip(b'"').decode(errors="replace") or f"column {number}"
        while name in names:
            name += f" ({number})"
        names[name] = None
    return list(names)


def series_names(layout: TableLayout, text: bytes, earlier: Headings | None) -> list[str]:
    names = column_names(layout, text, earlier)
    found = []
    for column, role, _, _ in layout.series:
        if role == SHAPES:
            found.append("line ends")
        elif role == CODES and layout.columns[column].scale is None:  # a category
            found.append(names[column])
        else:
            found.append(names[column] + _SUFFIXES[role])
    return found
