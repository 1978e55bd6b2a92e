"""One block of an array ⇄ a payload, under `model="auto"`.

Numbers become one plane, or several columns. Records go field by field, and complex numbers as
pairs. Anything else is a list of its distinct items, with their numbers. Big blocks go in tiles.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.fields import Buffer, FieldReader
from squashcomp.container.parts import Part
from squashcomp.errors import require
from squashcomp.models.plane import PlaneSpec
from squashcomp.payload.columns import Column, decode_columns, describe_columns
from squashcomp.payload.dtypes import field_views, from_plane, is_number, narrow_dtype
from squashcomp.payload.items import decode_items, describe_items
from squashcomp.payload.planes import decode_plane, describe_plane, with_overhead

# Frozen: stored files depend on these constants.
MAX_TILE = 5 << 19  # values, which bounds the memory that a model takes
AS_COLUMNS = b"\x07"  # in place of a plane's first id

_SHORT_AXIS = 24  # a shorter last axis holds colours or components

Array = NDArray[Any]
Group = tuple[list[Column], list[Array]]  # several views of numbers, or one of anything


def oriented(array: NDArray[Any]) -> NDArray[Any]:
    """A view without trivial axes, and with short last axes moved to the front.

    Models read a plane in rows, which should be long. So a matrix is coded as its transpose is.
    """
    view = array.squeeze() if array.size != 1 else array.reshape(1)
    shape = view.shape
    if len(shape) == 2:
        return view.T if shape[0] > shape[1] else view
    kept = len(shape)
    while shape[kept - 1] < min(_SHORT_AXIS, max(shape)):
        kept -= 1
    return view.transpose(*range(kept, len(shape)), *range(kept))


def _tiles(array: Array) -> list[Array]:
    if array.size <= MAX_TILE:
        return [array]
    axis = int(np.argmax(array.shape))
    count = min(-(-array.size // MAX_TILE), array.shape[axis])
    return [tile for part in np.array_split(array, count, axis) for tile in _tiles(part)]


def _is_column(view: Array) -> bool:
    return is_number(view.dtype) and view.ndim == 1


def array_groups(array: Array) -> Iterator[Group]:
    """Views that cover an array's bytes, in the order in which they are coded."""
    views = field_views(array)
    together = [(name, view) for name, view in views if _is_column(view)]
    if len(together) > 1:
        columns = [Column(name, view.dtype) for name, view in together]
        for tiles in zip(*(_tiles(view) for _, view in together), strict=True):
            yield columns, list(tiles)
        views = [(name, view) for name, view in views if not _is_column(view)]
    for name, view in views:
        for tile in _tiles(view):
            yield [Column(name, view.dtype)], [oriented(tile)]


def matrix_columns(name: str, view: Array) -> Group:
    """An oriented matrix, whose rows are what a user would call its columns."""
    views = list(view)
    return [Column(f"{name}[{index}]", view.dtype) for index in range(len(views))], views


def _read_groups(payload: Buffer, array: Array) -> Iterator[tuple[Group, memoryview, bool]]:
    """Each group of `array` with its bytes, and whether those hold linked columns."""
    fields, groups = FieldReader(payload), list(array_groups(array))
    for index, (columns, views) in enumerate(groups):
        stored = fields.blob() if index < len(groups) - 1 else fields.rest()
        if len(views) == 1 and is_number(views[0].dtype) and stored[:1] == AS_COLUMNS:
            require(views[0].ndim == 2, "only a matrix has columns")
            yield matrix_columns(columns[0].name, views[0]), stored[1:], True
        else:
            yield (columns, views), stored, len(views) > 1
    fields.finish()


@np.errstate(all="ignore")
def decode_array(payload: Buffer, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Array:
    """Restore a C-ordered array."""
    array = np.empty(shape, dtype)
    for (columns, views), stored, linked in _read_groups(payload, array):
        if linked:
            decoded = decode_columns(stored, columns, len(views[0]))
            for view, values in zip(views, decoded, strict=True):
                view[...] = values
        elif is_number(views[0].dtype):
            values = decode_plane(stored, PlaneSpec(views[0].shape, narrow_dtype(views[0].dtype)))
            if (
                values.nbytes == array.nbytes
                and views[0].flags.c_contiguous
                and views[0].dtype.isnative
            ):
                return np.ndarray(shape, dtype, values)  # the plane is the array already
            from_plane(values, views[0])
        else:
            decode_items(stored, views[0])
    return array


def describe_array(payload: Buffer, dtype: np.dtype[Any], shape: tuple[int, ...]) -> list[Part]:
    """Where a payload's bytes went, without decoding it."""
    parts: list[Part] = []
    for (columns, views), stored, linked in _read_groups(payload, np.empty(shape, dtype)):
        if linked:
            parts += describe_columns(stored, columns)
        else:
            describe = describe_plane if is_number(views[0].dtype) else describe_items
            parts += describe(stored, columns[0].name)
    return with_overhead(parts, len(payload)) if parts else []
