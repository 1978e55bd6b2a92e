"""An array of compound items as views of plain ones, which together cover every byte."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.limits import MAX_DIMENSIONS

Named = tuple[str, NDArray[Any]]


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
