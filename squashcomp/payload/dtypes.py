"""numpy's many dtypes ⇄ those of planes: int64, and native floats. Records go field by field."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.memory import aligned_empty
from squashcomp.compiler.transposing import copy_transposed
from squashcomp.container.limits import MAX_DIMENSIONS
from squashcomp.container.ml_types import is_ml_type
from squashcomp.models.plane import INTEGER, Plane, PlaneSpec

Named = tuple[str, NDArray[Any]]

# Free: every stored file still decodes if these change.
# Free: these are no part of the format.
_LEAST_TILED = 1 << 14  # values; numpy transposes fewer about as quickly


def _kind(dtype: np.dtype[Any]) -> str:
    return "u" if is_ml_type(dtype) else dtype.kind


def is_number(dtype: np.dtype[Any]) -> bool:
    """Whether each item is one number that a plane can hold."""
    return _kind(dtype) in "biufmM" and dtype.itemsize <= 8


@functools.cache
def _storage(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """A plain number type of the same bytes. Booleans keep any byte that they may hold."""
    kind = {"b": "u", "m": "i", "M": "i"}.get(dtype.kind, _kind(dtype))
    if kind == "u" and dtype.itemsize == INTEGER.itemsize:
        kind = "i"
    return np.dtype(f"{dtype.byteorder}{kind}{dtype.itemsize}")


def plane_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype.newbyteorder("=") if _kind(dtype) == "f" else INTEGER


@functools.cache
def narrow_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """What a decoder asks for, if nothing else will look at the values."""
    return np.dtype(f"{'f' if _kind(dtype) == 'f' else 'i'}{dtype.itemsize}")


def _moved_axes(array: NDArray[Any]) -> int:
    """How many axes were moved to the front of a contiguous array to make this one, or 0."""
    if array.size < _LEAST_TILED or not array.dtype.isnative:
        return 0
    for moved in range(1, array.ndim):
        if array.transpose(*range(moved, array.ndim), *range(moved)).flags.c_contiguous:
            return moved
    return 0


def _as_matrices(
    plane: NDArray[Any], view: NDArray[Any], moved: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Two contiguous arrays, each the transpose of the other."""
    rows = math.prod(view.shape[:moved])
    return plane.reshape(rows, -1), view.reshape(rows, -1).T


def to_plane(array: NDArray[Any]) -> Plane:
    """Contiguous, aligned and writable, as kernels need it. Nothing writes to it."""
    values = np.asarray(array).view(_storage(array.dtype))
    if not (values.flags.carray and values.dtype.isnative):
        view, values = values, aligned_empty(array.shape, values.dtype.newbyteorder("="))
        if view.flags.aligned and (moved := _moved_axes(view)):
            copy_transposed(*reversed(_as_matrices(values, view, moved)))
        else:
            values[...] = view
    return Plane(values, PlaneSpec(values.shape, plane_dtype(array.dtype)))


def from_plane(values: NDArray[Any], out: NDArray[Any]) -> NDArray[Any]:
    view = out.view(_storage(out.dtype))
    if values.itemsize == out.itemsize and view.flags.aligned and (moved := _moved_axes(view)):
        copy_transposed(*_as_matrices(values, view, moved))
    else:
        np.copyto(view, values, casting="unsafe")
    return out


def _covers_once(dtype: np.dtype[Any]) -> tuple[bool, list[int]]:
    """Whether no two fields overlap, and the offsets of the bytes that belong to none."""
    uses = np.zeros(dtype.itemsize, np.int64)
    assert dtype.names is not None and dtype.fields is not None
    for name in dtype.names:
        field, offset = dtype.fields[name][:2]
        uses[offset : offset + field.itemsize] += 1
    return bool(uses.max(initial=0) <= 1), np.flatnonzero(uses == 0).tolist()


def _item_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array[..., None].view(np.uint8)


def field_views(array: NDArray[Any], name: str = "") -> list[Named]:
    """Writing to the views writes to the array. None is empty, and each has at least one axis."""
    dtype = array.dtype
    if not array.size or not dtype.itemsize:
        return []
    if not array.ndim:
        return field_views(array[None], name)
    if dtype.kind == "c" and dtype.itemsize <= 16 and array.ndim < MAX_DIMENSIONS:
        return [(name, array[..., None].view(array.real.dtype))]
    if dtype.names is None:
        return [(name, array)]
    separate, padding = _covers_once(dtype)
    more_axes = max([1, *(dtype[field].ndim for field in dtype.names)])
    if not separate or array.ndim + more_axes > MAX_DIMENSIONS:
        return [(name, array.view(f"V{dtype.itemsize}"))]
    prefix = f"{name}." if name else ""
    views = [view for field in dtype.names for view in field_views(array[field], prefix + field)]
    runs = np.split(padding, np.flatnonzero(np.diff(padding) > 1) + 1) if padding else []
    return views + [
        (f"{prefix}(padding)", _item_bytes(array)[..., run[0] : run[-1] + 1]) for run in runs
    ]
