"""Encoding a block of an array, or the columns of a table, as `payload/` lays them out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.fields import FieldWriter
from squashcomp.models.plane import Plane
from squashcomp.payload.arrays import AS_COLUMNS, Array, array_groups, matrix_columns
from squashcomp.payload.columns import COPY, MAX_CONTEXTS, Column, KnownColumns, Links
from squashcomp.payload.dtypes import is_number, to_plane
from squashcomp.payload.general import GENERAL_METHODS
from squashcomp.payload.items import opaque
from squashcomp.payload.planes import uses_links
from squashcomp.search.equal_columns import find_originals
from squashcomp.search.general import encode_bytes
from squashcomp.search.levels import SHORT, Level
from squashcomp.search.links import find_links
from squashcomp.search.mixed_columns import has_equal_columns, has_mixed_columns
from squashcomp.search.planner import encode_plane


def _encode_group(columns: list[Column], views: list[Array], level: Level) -> bytes:
    if len(views) > 1:
        return encode_linked(columns, views, level)
    (view,) = views
    if not is_number(view.dtype):
        return encode_items(view, level)
    if view.size < SHORT:
        level = level.for_short_arrays or level
    plane = to_plane(view)
    mixed = has_mixed_columns(plane)
    payloads = [] if mixed else [encode_plane(plane, level)]
    if mixed or has_equal_columns(plane):
        payloads.append(AS_COLUMNS + encode_linked(*matrix_columns("", view), level))
    return min(payloads, key=len)


@np.errstate(all="ignore")
def encode_array(block: Array, level: Level) -> bytes:
    """Compress an array of any dtype, shape and layout. Neither dtype nor shape is stored."""
    payloads = [
        min((_encode_group(*group, each) for each in (*level.also, level)), key=len)
        for group in array_groups(block)
    ]
    out = FieldWriter()
    for payload in payloads[:-1]:
        out.blob(payload)
    return b"".join([out.getvalue(), *payloads[-1:]])


def encode_items(array: NDArray[Any], level: Level) -> bytes:
    listed = np.ascontiguousarray(opaque(array)).reshape(-1)
    distinct, numbers = np.unique(listed, return_inverse=True)
    numbered = 2 * len(distinct) <= len(listed)
    piece = encode_bytes((distinct if numbered else listed).tobytes(), level)
    out = FieldWriter()
    out.uint(len(distinct) if numbered else 0)
    out.uint(GENERAL_METHODS.index(piece.method))
    out.blob(piece.payload)
    if numbered:
        out.raw(encode_plane(Plane.of(numbers.astype(np.int64).reshape(array.shape)), level))
    return out.getvalue()


def _gaps(known: KnownColumns, index: int) -> bytes:
    absent = known.absent(index)
    return b"" if absent is None else np.packbits(absent).tobytes()


@np.errstate(all="ignore")
def encode_linked(columns: Sequence[Column], values: Sequence[NDArray[Any]], level: Level) -> bytes:
    rows = len(values[0]) if len(values) else 0
    known = KnownColumns(columns, rows)
    known.values = [to_plane(array).values for array in values]
    varying = [rows > 1 and bool((array != array[0]).any()) for array in known.values]
    originals = find_originals(
        (known.values[index], _gaps(known, index)) if varies else None
        for index, varies in enumerate(varying)
    )
    numbers = [
        known.numbers(index) if varies and index not in originals else None
        for index, varies in enumerate(varying)
    ]
    out = FieldWriter()
    for index, links in enumerate(find_links(numbers, level)):
        if index in originals:
            out.uint(COPY)
            out.uint(index - 1 - originals[index])
            continue
        payload = encode_plane(Plane(known.values[index], known.spec(index, links)), level)
        if not uses_links(payload):
            links = Links()
        linked = links.references + links.contexts
        out.uint(2 * len(payload) + bool(linked))
        if linked:
            out.uint(len(links.references) * (MAX_CONTEXTS + 1) + len(links.contexts))
        for other in linked:
            out.uint(index - 1 - other)
        out.raw(payload)
    return out.getvalue()


def encode_columns(
    columns: Sequence[Column], values: Sequence[NDArray[Any]], level: Level
) -> bytes:
    """For the columns of a text table."""
    return min((encode_linked(columns, values, each) for each in (*level.also, level)), key=len)
