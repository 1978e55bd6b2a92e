"""Transposing a matrix in cache-sized tiles, several times as fast as numpy's copy."""

from typing import Any

from numpy.typing import NDArray

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.machine import get, put
from squashcomp.compiler.shuffles import TILE, transpose
from squashcomp.compiler.vectors import keep_rolled

_BAND = 1024  # of the long axis, for a matrix that is too thin for tiles


@inline
def _by_tiles(source: NDArray[Any], target: NDArray[Any]) -> None:
    """The last tile along each axis overlaps the one before. The long axis is the outer loop."""
    rows, columns = source.shape
    for far in range(0, max(rows, columns), TILE):
        for near in range(0, min(rows, columns), TILE):
            top, left = (far, near) if rows > columns else (near, far)
            top, left = min(top, rows - TILE), min(left, columns - TILE)
            transpose(source, top * columns + left, columns, target, left * rows + top, rows)


@inline
def _by_bands(source: NDArray[Any], target: NDArray[Any]) -> None:
    rows, columns = source.shape
    thin, length = min(rows, columns), max(rows, columns)
    for first in range(0, length, _BAND):
        for channel in range(thin):
            keep_rolled()
            if rows == thin:
                for at in range(first, min(first + _BAND, length)):
                    put(target, at * thin + channel, get(source, channel * length + at))
            else:
                for at in range(first, min(first + _BAND, length)):
                    put(target, channel * length + at, get(source, at * thin + channel))


@kernel
def _transpose(source: NDArray[Any], target: NDArray[Any]) -> None:
    rows, columns = source.shape
    if min(rows, columns) >= TILE:
        _by_tiles(source, target)
    elif rows == 2:  # with the count known, these loops run in vectors
        for at in range(columns):
            put(target, 2 * at, get(source, at))
            put(target, 2 * at + 1, get(source, columns + at))
    elif columns == 2:
        for at in range(rows):
            put(target, at, get(source, 2 * at))
            put(target, rows + at, get(source, 2 * at + 1))
    else:
        _by_bands(source, target)


def copy_transposed(source: NDArray[Any], target: NDArray[Any]) -> None:
    """`target[...] = source.T`, for contiguous matrices of numbers of one size."""
    bits = f"u{source.itemsize}"
    readable = source.view(bits)
    readable.flags.writeable = False  # so that one compiled kernel serves either kind
    _transpose(readable, target.view(bits))
