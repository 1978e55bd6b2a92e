"""Writing an array whose rows arrive over time.

The file starts with a frame that marks it unfinished. Closing adds the index, and only then turns
that frame into the head, so a crash at any moment leaves every finished block for `recover`.
Rows are let go only once the file has them, so Ctrl-C or a full disk during a write loses none.
"""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from squashcomp.container.dtypes import check_dtype
from squashcomp.container.frames import Role
from squashcomp.container.index import Index
from squashcomp.container.layout import Grid, Kind, Layout
from squashcomp.container.source import write_all
from squashcomp.container.stream import block_frame, head_frame, index_frame
from squashcomp.errors import InputError
from squashcomp.formats.samples import to_array, to_bytes
from squashcomp.pipeline.casts import cast_exactly, exact_array
from squashcomp.pipeline.cuts import slices_per_block
from squashcomp.pipeline.encoding import encode_blocks
from squashcomp.pipeline.options import make_options, parse_dtype, whole_number
from squashcomp.pipeline.segments import (
    Segment,
    array_segments,
    growth_for,
    plain_array,
    require_integers,
)


class Writer:
    """Appends rows to a compressed array on disk, holding one block of them in memory.

    Args:
        path: The file to create. An existing one is refused, unless `overwrite` is true.
        dtype, row_shape: Of the rows. Either, if left out, is taken from the first `append`.
        level, model, threads, parameters: As for `compress`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        dtype: DTypeLike | None = None,
        row_shape: int | Iterable[int] | None = None,
        *,
        overwrite: bool = False,
        level: str = "default",
        model: str = "auto",
        threads: int | None = None,
        **parameters: Any,
    ) -> None:
        self._options = make_options(level=level, model=model, threads=threads, **parameters)
        if self._options.channels is not None:
            raise InputError("a Writer takes row_shape, not channels")
        self.dtype = None if dtype is None else parse_dtype(dtype)
        self.row_shape = None
        if row_shape is not None:
            lengths = row_shape if isinstance(row_shape, Iterable) else [row_shape]
            self.row_shape = tuple(whole_number("row_shape", length, 0) for length in lengths)
        if self.dtype is not None:
            self._check(Grid(self.dtype, (0, *(self.row_shape or ()))))
        self.rows = 0  # taken in so far
        self._grid: Grid | None = None  # fixed by the first rows
        self._pending = bytearray()  # the rows of the block that is filling
        self._unwritten: deque[Segment] = deque()  # full blocks, kept until the file has them
        self._index = Index()
        self._head_bytes = 0
        self._file = Path(path).open("wb" if overwrite else "xb", buffering=0)  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def append(self, rows: ArrayLike) -> None:
        """Add an array of shape (n, *row_shape), or one row. Full blocks are written at once."""
        if self._file.closed:
            raise ValueError("the Writer is closed")
        array = self._conform(plain_array(exact_array(rows, self.dtype)))
        grid = self._grid or self._begin(Grid(array.dtype, (0, *array.shape[1:])))
        self._write(self._take_in(array, grid))

    def flush(self) -> None:
        """Write the rows held so far as a block, and wait until the disk has them."""
        if self._grid is not None and self._pending:
            self._end_block(self._grid)
        self._write([])
        os.fsync(self._file.fileno())

    def close(self) -> None:
        """Finish the file. If the disk fails, it stays unfinished, for `recover`."""
        if self._file.closed:
            return
        with self._file:
            try:
                self.flush()
            except InputError:
                self._finish()
                raise
            self._finish()

    def _finish(self) -> None:
        dtype = np.dtype(np.float64) if self.dtype is None else self.dtype
        grid = self._grid or self._begin(Grid(dtype, (0, *(self.row_shape or ()))))
        self._write([])
        rows = self._index.offsets[-1] // grid.row_bytes if grid.row_bytes else self.rows
        layout = Layout(Kind.ARRAY, grid.with_rows(rows))
        self._put_last(index_frame(layout, self._index))
        os.fsync(self._file.fileno())
        self._file.seek(0)
        write_all(self._file, head_frame(layout, fixed_size=True))
        os.fsync(self._file.fileno())

    def _check(self, grid: Grid) -> None:
        check_dtype(grid.dtype)
        require_integers(grid, self._options)
        if grid.dtype.subdtype is not None or not grid.fits_numpy:
            raise InputError(f"no array has dtype {grid.dtype} and rows of shape {grid.shape[1:]}")

    def _begin(self, grid: Grid) -> Grid:
        self._put_last(head_frame(Layout(Kind.ARRAY, grid), Role.UNFINISHED, fixed_size=True))
        self._head_bytes = self._file.tell()
        self._grid, self.dtype, self.row_shape = grid, grid.dtype, grid.shape[1:]
        return grid

    def _conform(self, array: NDArray[Any]) -> NDArray[Any]:
        if array.shape == (self.row_shape or ()):
            array = array[np.newaxis]
        if self.row_shape is not None and (not array.ndim or array.shape[1:] != self.row_shape):
            raise InputError(f"rows have shape {self.row_shape}, and {array.shape} does not fit")
        if self.dtype is None:
            self._check(Grid(array.dtype, array.shape))
        elif array.dtype != self.dtype:
            return cast_exactly(array, self.dtype)
        return array

    def _take_in(self, array: NDArray[Any], grid: Grid) -> Iterator[Segment]:
        """Copy the rows in, giving each block that they fill."""
        if not grid.row_bytes:
            self.rows += len(array)
        block_rows = max(1, slices_per_block(grid, growth_for(self._options)))
        while array.nbytes:
            room = max(0, block_rows - len(self._pending) // grid.row_bytes)
            taken, array = array[:room], array[room:]
            self._pending += to_bytes(taken, grid)
            self.rows += len(taken)
            if len(taken) == room:
                yield from self._end_block(grid)

    def _end_block(self, grid: Grid) -> list[Segment]:
        grid = grid.with_rows(len(self._pending) // grid.row_bytes)
        segments = list(array_segments(to_array(self._pending, grid), grid, self._options))
        self._unwritten += segments
        self._pending = bytearray()
        return segments

    def _write(self, new: Iterable[Segment]) -> None:
        """Blocks that an interrupted or failed call left unwritten go first."""
        blocks = ([segment] for segment in chain(list(self._unwritten), new))
        try:
            for block in encode_blocks(blocks, self._options):
                frame = block_frame(block, self._index)
                self._put_last(frame)
                self._index.add_frame(frame, block.size)
                self._unwritten.popleft()
        except InputError as error:
            if self._options.request is None:
                raise
            self._options = replace(self._options, request=None)
            raise InputError(
                f"{error}. The first {self.rows} rows are kept, and the rest of the file uses "
                "model auto"
            ) from error

    def _put_last(self, frame: bytes) -> None:
        """Write after the last whole frame, over whatever a failed write left there."""
        self._file.seek(self._head_bytes + self._index.positions[-1])
        self._file.truncate()
        write_all(self._file, frame)
