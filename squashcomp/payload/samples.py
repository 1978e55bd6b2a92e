"""Bytes ⇄ the array that a grid says they are ⇄ the matrix that a named code sees."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.fields import Buffer
from squashcomp.container.layout import Grid


def series_shape(grid: Grid) -> tuple[int, int]:
    """The rows and columns that a named code sees. Series run along the user's first axis."""
    rows = grid.user_shape[0] if grid.shape else 1
    return rows, prod(grid.shape) // rows


def to_series(block: NDArray[Any], grid: Grid) -> NDArray[Any]:
    rows, columns = series_shape(grid)
    return block.reshape(columns, rows).T if grid.fortran else block.reshape(rows, columns)


def from_series(matrix: NDArray[Any], grid: Grid) -> NDArray[Any]:
    return (matrix.T if grid.fortran else matrix).reshape(grid.shape)


def to_array(data: Buffer, grid: Grid) -> NDArray[Any]:
    if not grid.nbytes:
        return np.ndarray(grid.shape, grid.dtype)
    if grid.narrow_bytes:
        # Read overlapping words, with bytes of the neighbour as the lowest, and shift those out.
        width, spare = grid.item_bytes, bytes(grid.dtype.itemsize - grid.item_bytes)
        padded = b"".join((data, spare) if _is_big_endian(grid) else (spare, data))
        words: NDArray[Any] = np.ndarray(len(data) // width, grid.dtype, padded, strides=(width,))
        return np.asarray(words >> 8 * len(spare), grid.dtype).reshape(grid.shape)
    array: NDArray[Any] = np.ndarray(grid.shape, grid.dtype, data)
    return array if array.flags.aligned else np.ndarray(grid.shape, grid.dtype, bytearray(data))


def to_bytes(array: NDArray[Any], grid: Grid) -> memoryview:
    if not array.nbytes:
        return memoryview(b"")
    if not array.flags.c_contiguous:
        # Records are copied as opaque items, since numpy would skip the padding between fields.
        array = np.ascontiguousarray(array.view(f"V{array.itemsize}"))
    data = array.reshape(-1).view(np.uint8)
    if grid.narrow_bytes:
        width, stride = grid.item_bytes, grid.dtype.itemsize
        first = stride - width if _is_big_endian(grid) else 0
        data = np.ndarray(array.size, f"V{width}", data, first, (stride,)).copy().view(np.uint8)
    return data.data


def _is_big_endian(grid: Grid) -> bool:
    return grid.dtype.str[0] == ">"


def as_series(block: NDArray[Any], grid: Grid) -> tuple[NDArray[Any], Grid]:
    """The matrix for a named code. Bools that are bytes other than 0 and 1 count as bytes."""
    if block.dtype.kind == "b" and block.view(np.uint8).max() > 1:
        block = block.view(np.uint8)
        grid = Grid(block.dtype, grid.shape, grid.fortran)
    return to_series(block, grid), grid
