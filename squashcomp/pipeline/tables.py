"""A block of delimited text ⇄ a payload. docs/tables.md lists its fields."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.codes.request import CodeRequest
from squashcomp.container.fields import Buffer, FieldReader, FieldWriter
from squashcomp.container.limits import MAX_BLOCK_BYTES
from squashcomp.container.parts import Part
from squashcomp.errors import InputError, require
from squashcomp.formats.table.layout import (
    VALUES,
    Layout,
    Table,
    max_leftover_bytes,
    read_layout,
    write_layout,
)
from squashcomp.formats.table.leftovers import read_leftovers, write_leftovers
from squashcomp.formats.table.names import Headings, column_names, series_names
from squashcomp.formats.table.scales import FIXED, TIME
from squashcomp.formats.table.splitting import join_table, split_table, unsplit_table
from squashcomp.pipeline.budget import ROOT_VALUES_PER_BYTE
from squashcomp.pipeline.columns import Column, decode_columns, describe_columns, encode_columns

_INT64 = np.dtype(np.int64)


def _numbers(layout: Layout) -> list[int]:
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


def _routes(layout: Layout, named: bool, names: list[str] | None = None) -> _Routes:
    series = layout.series
    numbers = _numbers(layout) if named else []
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


def _present(table: Table, index: int) -> NDArray[Any]:
    """The values of a series, without those that its gate leaves out."""
    values, gate = table.series[index], table.layout.series[index].gate
    return values if gate is None else values[table.series[gate] >= 0]


def _encode_group(table: Table, group: list[int], request: CodeRequest) -> tuple[int, bytes]:
    """The number of rows in a group of series, and their payload under a named code."""
    from squashcomp.codes.blocks import encode_block

    matrix = np.stack([_present(table, index) for index in group], axis=1)
    try:
        return len(matrix), encode_block(matrix, request)
    except InputError as error:
        for index in group if len(group) > 1 else ():
            _encode_group(table, [index], request)  # to blame the column by its name
        column = table.layout.series[group[0]].column
        name = column_names(table.layout, table.text)[column]
        scale = table.layout.columns[column].scale
        units = f", counted in units of 1e-{scale.digits}" if scale and scale.digits else ""
        raise InputError(f"in {name!r}{units}: {error}") from error


def _check_named(table: Table, request: CodeRequest) -> None:
    for index in _numbers(table.layout):
        column = table.layout.series[index].column
        if table.layout.scale_kind(column) != FIXED:
            name = column_names(table.layout, table.text)[column]
            raise InputError(
                f"the {request.model} code needs integers, and the numbers in {name!r} have too "
                "many digits to fit 64 bits at one scale; use the model auto"
            )


def _head(table: Table, named: bool) -> bytes:
    out = FieldWriter()
    out.uint(named)
    write_layout(out, table.layout)
    return out.getvalue() + table.text


def _split(text: bytes, named: bool) -> tuple[Table, bytes]:
    """A block's table, and the head of its payload."""
    table = split_table(text, integers=named)
    head = _head(table, named)
    values = table.layout.rows * len(table.series)
    if len(head) > max_leftover_bytes(len(text)) or values > ROOT_VALUES_PER_BYTE * len(text):
        table = unsplit_table(text)
        head = _head(table, named)
    return table, head


def has_numbers(text: bytes) -> bool:
    """Whether a named code would be given any of this block."""
    return bool(_numbers(_split(text, named=True)[0].layout))


def encode_table(text: bytes, level: str, request: CodeRequest | None) -> bytes:
    """Compress any bytes, as a table as far as they are one. Their length is not stored."""
    if len(text) > MAX_BLOCK_BYTES:
        raise InputError(f"a block of text holds at most {MAX_BLOCK_BYTES} bytes, not {len(text)}")
    table, head = _split(text, named=request is not None)
    out = FieldWriter()
    write_leftovers(out, head, level)

    routes = _routes(table.layout, request is not None)
    if request is not None:
        _check_named(table, request)
        for group in routes.groups:
            rows, payload = _encode_group(table, group, request)
            out.uint(table.layout.rows - rows)
            out.blob(payload)
    if routes.modelled:
        out.raw(encode_columns(routes.columns, [table.series[i] for i in routes.modelled], level))
    return out.getvalue()


@dataclass(frozen=True)
class _Head:
    """What the leftovers stream of a payload holds."""

    named: bool
    layout: Layout
    text: bytes
    method: str


def _read_head(fields: FieldReader, size: int) -> _Head:
    require(0 <= size <= MAX_BLOCK_BYTES, "a table is too long")
    data, method = read_leftovers(fields, max_leftover_bytes(size))
    head = FieldReader(data)
    named = bool(head.choice(2, "a table's kind"))
    return _Head(named, read_layout(head, size), bytes(head.rest()), method)


def _read_groups(
    fields: FieldReader, layout: Layout, routes: _Routes
) -> Iterator[tuple[list[int], Buffer, tuple[int, int]]]:
    for group in routes.groups:
        gated = layout.series[group[0]].gate is not None
        missing = fields.uint(layout.rows * gated, "a count of gaps")
        yield group, fields.blob(), (layout.rows - missing, len(group))


def decode_table(payload: Buffer, size: int) -> bytes:
    """Restore a text of the given length."""
    fields = FieldReader(payload)
    head = _read_head(fields, size)
    layout, routes = head.layout, _routes(head.layout, head.named)
    groups = list(_read_groups(fields, layout, routes))
    arrays: dict[int, NDArray[Any]] = {}
    if routes.modelled:
        decoded = decode_columns(fields.rest(), routes.columns, layout.rows)
        arrays.update(zip(routes.modelled, decoded, strict=True))
    fields.finish()
    for group, coded, shape in groups:
        from squashcomp.codes.blocks import decode_block

        require(all(layout.series[i].dtype == _INT64 for i in group), "a named code has floats")
        gate = layout.series[group[0]].gate
        present = np.ones(layout.rows, np.bool_) if gate is None else arrays[gate] >= 0
        require(np.count_nonzero(present) == shape[0], "a column has the wrong number of values")
        values = np.zeros((len(group), layout.rows), _INT64)
        values[:, present] = decode_block(coded, _INT64, shape).T
        arrays.update(zip(group, values, strict=True))
    return join_table(Table(layout, head.text, [arrays[i] for i in range(len(arrays))]), size)


def describe_table(payload: Buffer, earlier: Headings | None = None) -> list[Part]:
    """Where a payload's bytes went, without decoding its columns."""
    fields = FieldReader(payload)
    head = _read_head(fields, MAX_BLOCK_BYTES)
    names = series_names(head.layout, head.text, earlier)
    routes = _routes(head.layout, head.named, names)
    parts = [Part("layout and text", "none", head.method, 0, fields.position)]
    for group, coded, shape in _read_groups(fields, head.layout, routes):
        from squashcomp.codes.blocks import describe_block

        first, *others = describe_block(coded, shape)
        framing = fields.position - len(coded) - sum(part.size for part in parts)
        first = replace(first, parameter_bytes=first.parameter_bytes + framing)
        name = ", ".join(names[index] for index in group)
        parts += [replace(part, column=name) for part in (first, *others)]
    if routes.modelled:
        parts += describe_columns(fields.rest(), routes.columns)
    fields.finish()
    return parts


def named_payloads(payload: Buffer) -> list[tuple[Buffer, tuple[int, int]]]:
    """What a payload holds under a named code: int64 matrices, each with its shape."""
    fields = FieldReader(payload)
    head = _read_head(fields, MAX_BLOCK_BYTES)
    groups = _read_groups(fields, head.layout, _routes(head.layout, head.named))
    return [(coded, shape) for _, coded, shape in groups]


def table_numbers(text: bytes) -> dict[str, NDArray[np.int64]]:
    """The columns that a named code would be given, by name.

    Decimals count units of their column's last digit. Cells that are no number are left out, so
    lengths may differ, and so are columns that do not fit 64 bits at one scale.
    """
    table = split_table(text, integers=True)
    names = column_names(table.layout, table.text)
    columns = {index: table.layout.series[index].column for index in _numbers(table.layout)}
    return {
        names[column]: _present(table, index)
        for index, column in columns.items()
        if table.layout.scale_kind(column) == FIXED
    }
