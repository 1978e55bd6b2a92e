"""A payload → a block of delimited text. docs/tables.md lists its fields."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.blocks import Method
from squashcomp.container.fields import Buffer, FieldReader
from squashcomp.container.limits import MAX_BLOCK_BYTES
from squashcomp.errors import require
from squashcomp.payload.columns import Column, decode_columns
from squashcomp.payload.general import GENERAL_METHODS, unpack
from squashcomp.payload.table.layout import (
    VALUES,
    Table,
    TableLayout,
    max_leftover_bytes,
    read_layout,
)
from squashcomp.payload.table.printing import join_table
from squashcomp.payload.table.scales import TIME

# Frozen: stored files depend on these constants.
_INT64 = np.dtype(np.int64)
FIRST_METHODS = 3  # whose ids share a number with the length of the leftovers
LATER_METHOD = 2  # that number, if an id and a length follow; it would mean no bytes under lzma


def number_series(layout: TableLayout) -> list[int]:
    """The series that hold numbers, as opposed to times, codes and spacing."""
    return [
        index
        for index, series in enumerate(layout.series)
        if series.role == VALUES and layout.scale_kind(series.column) != TIME
    ]


@dataclass(frozen=True)
class _Routes:
    """Which series go where."""

    modelled: list[int]
    columns: list[Column]  # the same series, as the models see them
    groups: list[list[int]]  # each a matrix under a named code; a gated series is alone in its own


def find_routes(layout: TableLayout, named: bool, names: list[str] | None = None) -> _Routes:
    series = layout.series
    numbers = number_series(layout) if named else []
    full = [index for index in numbers if series[index].gate is None]
    groups = [full] if full else []
    groups += [[index] for index in numbers if series[index].gate is not None]
    modelled = sorted(set(range(len(series))).difference(numbers))
    places: dict[int | None, int] = {index: place for place, index in enumerate(modelled)}
    columns = [
        Column(names[index] if names else "", series[index].dtype, places.get(series[index].gate))
        for index in modelled
    ]
    return _Routes(modelled, columns, groups)


@dataclass(frozen=True)
class _TableHead:
    """What the leftovers of a payload hold."""

    named: bool
    layout: TableLayout
    text: bytes
    method: str


def read_head(fields: FieldReader, size: int) -> _TableHead:
    require(0 <= size <= MAX_BLOCK_BYTES, "a table is too long")
    opening = fields.uint()
    length, index = divmod(opening, FIRST_METHODS)
    if opening == LATER_METHOD:
        index, length = fields.choice(len(GENERAL_METHODS), "a method"), fields.uint()
    require(length <= max_leftover_bytes(size), "a table's text is too long")
    method = GENERAL_METHODS[index]
    stored = fields.raw(length) if method == Method.STORED else fields.blob()
    head = FieldReader(unpack(method, stored, length, dictionary=b""))
    named = bool(head.choice(2, "a table's kind"))
    return _TableHead(named, read_layout(head, size), bytes(head.rest()), method.name.lower())


def read_groups(
    fields: FieldReader, layout: TableLayout, routes: _Routes
) -> Iterator[tuple[list[int], Buffer, tuple[int, int]]]:
    for group in routes.groups:
        gated = layout.series[group[0]].gate is not None
        missing = fields.uint(layout.rows * gated, "a count of gaps")
        yield group, fields.blob(), (layout.rows - missing, len(group))


def decode_table(payload: Buffer, size: int) -> bytes:
    """Restore a text of the given length."""
    fields = FieldReader(payload)
    head = read_head(fields, size)
    layout, routes = head.layout, find_routes(head.layout, head.named)
    groups = list(read_groups(fields, layout, routes))
    arrays: dict[int, NDArray[Any]] = {}
    if routes.modelled:
        decoded = decode_columns(fields.rest(), routes.columns, layout.rows)
        arrays.update(zip(routes.modelled, decoded, strict=True))
    fields.finish()
    for group, coded, shape in groups:
        from squashcomp.codes.blocks import decode_matrix

        require(all(layout.series[i].dtype == _INT64 for i in group), "a named code has floats")
        gate = layout.series[group[0]].gate
        present = np.ones(layout.rows, np.bool_) if gate is None else arrays[gate] >= 0
        require(np.count_nonzero(present) == shape[0], "a column has the wrong number of values")
        values = np.zeros((len(group), layout.rows), _INT64)
        values[:, present] = decode_matrix(coded, _INT64, shape).T
        arrays.update(zip(group, values, strict=True))
    return join_table(Table(layout, head.text, [arrays[i] for i in range(len(arrays))]), size)
