"""The names of a table's columns, for reports. They are read from its header, never stored."""

from codecs import BOM_UTF8

from squashcomp.formats.table.grid import split_rows
from squashcomp.formats.table.layout import (
    CODES,
    SHAPES,
    SPACES_AFTER,
    SPACES_BEFORE,
    VALUES,
    Layout,
)

_MAX_PREAMBLE_BYTES = 1 << 18
_SUFFIXES = {
    CODES: " (spelling)",
    VALUES: "",
    SPACES_BEFORE: " (spaces before)",
    SPACES_AFTER: " (spaces after)",
}


def _header(layout: Layout, text: bytes) -> list[bytes]:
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


def column_names(layout: Layout, text: bytes) -> list[str]:
    """A distinct name for each column: its heading, or else its number."""
    names: dict[str, None] = {}
    for number, cell in enumerate(_header(layout, text) or [b""] * len(layout.columns), 1):
        heading = cell.rpartition(b"\0")[2]  # an archive's own header may run into the first
        name = heading.strip(b'"').decode(errors="replace") or f"column {number}"
        while name in names:
            name += f" ({number})"
        names[name] = None
    return list(names)


def series_names(layout: Layout, text: bytes) -> list[str]:
    names = column_names(layout, text)
    found = []
    for column, role, _, _ in layout.series:
        if role == SHAPES:
            found.append("line ends")
        elif role == CODES and layout.columns[column].scale is None:  # a category
            found.append(names[column])
        else:
            found.append(names[column] + _SUFFIXES[role])
    return found
