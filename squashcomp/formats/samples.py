"""Bytes ⇄ the array that a grid says they are. Only 24-bit samples need a copy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.fields import Buffer
from squashcomp.container.layout import Grid


def to_array(data: Buffer, grid: Grid) -> NDArray[Any]:
    if not grid.nbytes:
        return np.ndarray(grid.shape, grid.dtype)
    if grid.int24:
        # Read overlapping words, with a byte of the neighbour as the lowest, and shift that out.
        padded = b"".join((data, b"\0") if _is_big_endian(grid) else (b"\0", data))
        words: NDArray[Any] = np.ndarray(len(data) // 3, grid.dtype, padded, strides=(3,))
        return np.asarray(words >> 8, grid.dtype).reshape(grid.shape)
    array: NDArray[Any] = np.ndarray(grid.shape, grid.dtype, data)
    return array if array.flags.aligned else np.ndarray(grid.shape, grid.dtype, bytearray(data))


def to_bytes(array: NDArray[Any], grid: Grid) -> memoryview:
    if not array.nbytes:
        return memoryview(b"")
    if not array.flags.c_contiguous:
        # Records are copied as opaque items, since numpy would skip the padding between fields.
        array = np.ascontiguousarray(array.view(f"V{array.itemsize}"))
    data = array.reshape(-1).view(np.uint8)
    if grid.int24:
        triples = np.ndarray(array.size, "V3", data, int(_is_big_endian(grid)), strides=(4,))
        data = triples.copy().view(np.uint8)
    return data.data


def _is_big_endian(grid: Grid) -> bool:
    return grid.dtype.str[0] == ">"
