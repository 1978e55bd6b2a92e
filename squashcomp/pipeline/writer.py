"""Writing an array whose rows arrive over time.

The file starts with a frame that marks it unfinished. Closing adds the index, and only then turns
that frame into the head, so a crash at any moment leaves every finished block for `recover`.
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from squashcomp.container.dtypes import check_dtype
from squashcomp.container.frames import Role
from squashcomp.container.layout import Grid, Kind, Layout
from squashcomp.container.stream import Framer, head_frame
from squashcomp.errors import InputError
from squashcomp.formats.samples import to_array, to_bytes
from squashcomp.pipeline.encoding import encode_blocks
from squashcomp.pipeline.geometry import slices_per_block
from squashcomp.pipeline.options import make_options, whole_number
from squashcomp.pipeline.segments import array_segments, growth_for, plain_array, require_integers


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
        self.dtype = None if dtype is None else np.dtype(dtype)
        self.row_shape = None
        if row_shape is not None:
            lengths = row_shape if isinstance(row_shape, Iterable) else [row_shape]
            self.row_shape = tuple(whole_number("row_shape", length, 0) for length in lengths)
        if self.dtype is not None:
            self._check(Grid(self.dtype, (0, *(self.row_shape or ()))))
        self.rows = 0  # appended so far
        self._grid: Grid | None = None  # fixed by the first rows
        self._pending = bytearray()
        self._framer = Framer()
        self._file = Path(path).open("wb" if overwrite else "xb")  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def append(self, rows: ArrayLike) -> None:
        """Add an array of shape (n, *row_shape), or one row. Full blocks are written at once."""
        if self._file.closed:
            raise ValueError("the Writer is closed")
        array = self._conform(plain_array(np.asanyarray(rows)))
        grid = self._grid or self._begin(Grid(array.dtype, (0, *array.shape[1:])))
        self._write(self._full_blocks(array, grid), grid)
        self.rows += len(array)

    def flush(self) -> None:
        """Write the rows held so far as a block, and wait until the disk has them."""
        if self._grid is not None and self._pending:
            self._write([self._take_pending(self._grid)], self._grid)
        self._sync()

    def close(self) -> None:
        """Finish the file. After a failed write it stays unfinished, for `recover`."""
        if self._file.closed:
            return
        with self._file:
            dtype = np.dtype(np.float64) if self.dtype is None else self.dtype
            grid = self._grid or self._begin(Grid(dtype, (0, *(self.row_shape or ()))))
            self.flush()
            layout = Layout(Kind.ARRAY, grid.with_rows(self.rows))
            self._file.write(self._framer.index_frame(layout))
            self._sync()
            self._file.seek(0)
            self._file.write(head_frame(layout, fixed_size=True))
            self._sync()

    def _check(self, grid: Grid) -> None:
        check_dtype(grid.dtype)
        require_integers(grid, self._options)
        if grid.dtype.subdtype is not None or not grid.fits_numpy:
            raise InputError(f"no array has dtype {grid.dtype} and rows of shape {grid.shape[1:]}")

    def _begin(self, grid: Grid) -> Grid:
        self._grid, self.dtype, self.row_shape = grid, grid.dtype, grid.shape[1:]
        self._file.write(head_frame(Layout(Kind.ARRAY, grid), Role.UNFINISHED, fixed_size=True))
        self._file.flush()
        return grid

    def _conform(self, array: NDArray[Any]) -> NDArray[Any]:
        if array.shape == (self.row_shape or ()):
            array = array[np.newaxis]
        if self.row_shape is not None and (not array.ndim or array.shape[1:] != self.row_shape):
            raise InputError(f"rows have shape {self.row_shape}, and {array.shape} does not fit")
        if self.dtype is None:
            self._check(Grid(array.dtype, array.shape))
        elif array.dtype != self.dtype:
            return _cast_exactly(array, self.dtype)
        return array

    def _full_blocks(self, array: NDArray[Any], grid: Grid) -> Iterator[NDArray[Any]]:
        """Keep the rows, giving up each block that they fill."""
        block_rows = max(1, slices_per_block(grid, growth_for(self._options)))
        while array.nbytes:
            room = block_rows - len(self._pending) // grid.row_bytes
            self._pending += to_bytes(array[:room], grid)
            array = array[room:]
            if len(self._pending) == block_rows * grid.row_bytes:
                yield self._take_pending(grid)

    def _take_pending(self, grid: Grid) -> NDArray[Any]:
        data, self._pending = self._pending, bytearray()
        return to_array(data, grid.with_rows(len(data) // grid.row_bytes))

    def _write(self, arrays: Iterable[NDArray[Any]], grid: Grid) -> None:
        blocks = (
            [segment]
            for array in arrays
            for segment in array_segments(array, grid.with_rows(len(array)), self._options)
        )
        try:
            for block in encode_blocks(blocks, self._options):
                self._file.write(self._framer.block_frame(block))
                self._file.flush()
        except BaseException:
            self._file.close()  # rows are missing, so the file must never look finished
            raise

    def _sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())


def _cast_exactly(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if array.dtype.kind in "biuf" and dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            cast = array.astype(dtype)
            back = cast.astype(array.dtype)
        # A wrapped integer survives the way back, so the signs are compared too.
        if back.tobytes() == array.tobytes() and np.array_equal(cast < 0, array < 0):
            return cast
    elif np.can_cast(array.dtype, dtype, "equiv") or (
        array.dtype.kind == dtype.kind and dtype.kind in "SUc" and np.can_cast(array.dtype, dtype)
    ):
        return array.astype(dtype)
    raise InputError(f"these {array.dtype} rows cannot be stored exactly as {dtype}")
