"""A block of delimited text → a payload."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.codes.request import CodeRequest
from squashcomp.container.blocks import Method
from squashcomp.container.fields import FieldWriter
from squashcomp.container.limits import MAX_BLOCK_BYTES
from squashcomp.errors import InputError
from squashcomp.payload.general import GENERAL_METHODS
from squashcomp.payload.table.codec import FIRST_METHODS, LATER_METHOD, find_routes, number_series
from squashcomp.payload.table.layout import Table, max_leftover_bytes, write_layout
from squashcomp.payload.table.scales import FIXED
from squashcomp.search.arrays import encode_columns
from squashcomp.search.general import pack_cm, pack_deflate, pack_lzma, pack_zstd
from squashcomp.search.levels import Level
from squashcomp.search.planner import ROOT_VALUES_PER_BYTE
from squashcomp.search.table.names import column_names
from squashcomp.search.table.splitting import split_table, unsplit_table

_MAX_DEFLATE_BYTES = 1 << 16  # above this, lzma has long made up for its slower start


def _present(table: Table, index: int) -> NDArray[Any]:
    """The values of a series, without those that its gate leaves out."""
    values, gate = table.series[index], table.layout.series[index].gate
    return values if gate is None else values[table.series[gate] >= 0]


def _encode_group(table: Table, group: list[int], request: CodeRequest) -> tuple[int, bytes]:
    """The number of rows in a group of series, and their payload under a named code."""
    from squashcomp.search.codes.choice import encode_matrix

    matrix = np.stack([_present(table, index) for index in group], axis=1)
    try:
        return len(matrix), encode_matrix(matrix, request)
    except InputError as error:
        for index in group if len(group) > 1 else ():
            _encode_group(table, [index], request)  # to blame the column by its name
        column = table.layout.series[group[0]].column
        name = column_names(table.layout, table.text)[column]
        scale = table.layout.columns[column].scale
        units = f", counted in units of 1e-{scale.digits}" if scale and scale.digits else ""
        raise InputError(f"in {name!r}{units}: {error}") from error


def _check_named(table: Table, request: CodeRequest) -> None:
    for index in number_series(table.layout):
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
    return bool(number_series(_split(text, named=True)[0].layout))


def encode_table(text: bytes, level: Level, request: CodeRequest | None) -> bytes:
    """Compress any bytes, as a table as far as they are one. Their length is not stored."""
    if len(text) > MAX_BLOCK_BYTES:
        raise InputError(f"a block of text holds at most {MAX_BLOCK_BYTES} bytes, not {len(text)}")
    table, head = _split(text, named=request is not None)
    out = FieldWriter()
    write_leftovers(out, head, level)

    routes = find_routes(table.layout, request is not None)
    if request is not None:
        _check_named(table, request)
        for group in routes.groups:
            rows, payload = _encode_group(table, group, request)
            out.uint(table.layout.rows - rows)
            out.blob(payload)
    if routes.modelled:
        out.raw(encode_columns(routes.columns, [table.series[i] for i in routes.modelled], level))
    return out.getvalue()


def table_numbers(text: bytes) -> dict[str, NDArray[np.int64]]:
    """The columns that a named code would be given, by name.

    Decimals count units of their column's last digit. Cells that are no number are left out, so
    lengths may differ, and so are columns that do not fit 64 bits at one scale.
    """
    table = split_table(text, integers=True)
    names = column_names(table.layout, table.text)
    columns = {index: table.layout.series[index].column for index in number_series(table.layout)}
    return {
        names[column]: _present(table, index)
        for index, column in columns.items()
        if table.layout.scale_kind(column) == FIXED
    }


def write_leftovers(out: FieldWriter, data: bytes, level: Level) -> None:
    aligned_bits = 0  # text has no alignment
    packed = {Method.STORED: data}
    if level.text_preset is None:
        packed[Method.ZSTD] = pack_zstd(data)
    else:
        packed[Method.LZMA] = pack_lzma(data, level.text_preset, pb=aligned_bits)
    if level.mixture and (mixed := pack_cm(data)):
        packed[Method.CM] = mixed
    if len(data) <= _MAX_DEFLATE_BYTES:
        packed[Method.DEFLATE] = pack_deflate(data, dictionary=b"")
    method = min(packed, key=lambda method: len(packed[method]) + 2 * (method != Method.STORED))
    index = GENERAL_METHODS.index(method)
    for number in (
        [len(data) * FIRST_METHODS + index]
        if index < FIRST_METHODS
        else [LATER_METHOD, index, len(data)]
    ):
        out.uint(number)
    (out.raw if method == Method.STORED else out.blob)(packed[method])
