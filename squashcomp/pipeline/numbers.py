"""A file's numbers, found just as `compress` finds them, for analysis."""

from dataclasses import dataclass
from math import prod
from typing import Any

from numpy.typing import NDArray

from squashcomp.container.layout import Grid, Kind
from squashcomp.container.source import Readable, Source
from squashcomp.errors import InputError
from squashcomp.formats.detection import FileCutter
from squashcomp.formats.table import cut_point
from squashcomp.payload.samples import to_array
from squashcomp.pipeline.options import Options

SAMPLE_VALUES = 1 << 20


@dataclass(frozen=True)
class Numbers:
    """The start of a file's numbers: an array, or else a table's numeric columns by name."""

    kind: str  # npy, wav, raw or table
    array: NDArray[Any] | None
    columns: dict[str, NDArray[Any]]  # as exact integers; empty for an array
    text: bytes  # the part of a table that the columns came from
    complete: bool  # False if the file has more


def read_numbers(
    source: Readable, options: Options | None = None, *, max_values: int = SAMPLE_VALUES
) -> Numbers:
    """Whole rows from the start: at most `max_values` values, or one row, and at most one block."""
    options = options or Options()
    reader = Source(source)
    cutter = FileCutter(reader, options.hints)
    kind, segments = cutter.layout.kind.name.lower(), cutter.segments()
    if cutter.layout.kind != Kind.BYTES:
        for segment in segments:
            if segment.is_table:
                return _table_numbers(bytes(segment.data), max_values, reader.at_end())
            if segment.grid is not None:
                array, whole = _first_rows(segment.data, segment.grid, max_values)
                following = next(segments, None)
                complete = whole and (following is None or following.grid is None)
                return Numbers(kind, array, {}, b"", complete)
        raise InputError(f"no numbers were found: the {kind} data has no values")
    raise InputError(
        "no numbers were found: this is no .npy file, WAV file or table that has any. "
        "Give a dtype if it is raw binary"
    )


def _first_rows(data: memoryview, grid: Grid, max_values: int) -> tuple[NDArray[Any], bool]:
    array = to_array(data, grid)
    array = array.T if grid.fortran else array
    rows = max(1, max_values // prod(array.shape[1:]))
    if array.ndim and rows < len(array):
        return array[:rows], False
    return array, True


def _table_numbers(text: bytes, max_values: int, complete: bool) -> Numbers:
    from squashcomp.search.table.encoding import table_numbers

    columns = table_numbers(text)
    values = sum(column.size for column in columns.values())
    if values > max_values:
        text = text[: len(text) * max_values // values]
        text = text[: cut_point(text) or None]
        columns, complete = table_numbers(text), False
    if not columns:
        raise InputError("no numbers were found: the table has no numeric column")
    return Numbers("table", None, columns, text, complete)
