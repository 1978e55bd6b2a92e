"""Concatenated arrays as one array, with the rows of each in turn."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from squashcomp.container.layout import Grid
from squashcomp.container.long_doubles import require_native
from squashcomp.container.source import Writable, write_all
from squashcomp.errors import InputError
from squashcomp.payload.samples import to_bytes

TRANSPOSED_BYTES = 1 << 24  # at a time


def joined_grid(grids: Sequence[Grid | None]) -> Grid | None:
    """The one array that some streams restore to. None stands for a file, here and in `grids`."""
    arrays = [grid for grid in grids if grid is not None]
    for array in arrays:
        require_native(array.dtype)
    first = grids[0]
    if not arrays or len(grids) == 1:
        return first
    for number, grid in enumerate(grids[1:], 2):
        if (first or grid) and not (first and grid and rows_agree(first, grid)):
            raise InputError(
                f"concatenated streams cannot be joined: stream 1 is {_describe(first)}, and "
                f"stream {number} is {_describe(grid)}. Split the data at the sizes that "
                "`squashcomp info` gives"
            )
    rows = sum(grid.user_shape[0] for grid in arrays)
    joined = Grid(arrays[0].dtype, (rows, *arrays[0].user_shape[1:]))
    if not joined.fits_numpy:
        raise InputError("the concatenated arrays have too many rows for one array")
    return joined


def rows_agree(one: Grid, other: Grid) -> bool:
    alike = one.dtype == other.dtype and one.user_shape[1:] == other.user_shape[1:]
    return alike and bool(one.shape and other.shape)


def _describe(grid: Grid | None) -> str:
    return "a file" if grid is None else f"an array of {grid.dtype} and shape {grid.user_shape}"


def needs_transposing(part: Grid, whole: Grid) -> bool:
    return part.fortran and not whole.fortran and part.nbytes > 0


@contextmanager
def part_sink(sink: Writable, part: Grid, whole: Grid) -> Iterator[Writable]:
    """Takes a part's bytes as stored. A Fortran-ordered one becomes rows by way of the disk."""
    if not needs_transposing(part, whole):
        yield sink
        return
    with tempfile.TemporaryFile() as file:
        yield file
        file.flush()
        rows = np.memmap(file, f"V{part.item_bytes}", "r", shape=part.shape).T
        step = max(1, TRANSPOSED_BYTES // whole.row_bytes)
        for start in range(0, len(rows), step):
            write_all(sink, to_bytes(rows[start : start + step], whole))
