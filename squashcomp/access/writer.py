"""Writing an array whose rows arrive over time.

Ctrl-C can strike between any two bytecodes. So there are just two pieces of state, each changed by
one assignment: the `Intake` numbers the blocks that rows have filled, and the `GrowingFile` counts
those that it has. What is still to write follows from the two, wherever a call was cut off.
"""

import inspect
import os
import threading
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from multiprocessing.util import Finalize
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from squashcomp.access.casts import cast_exactly, exact_array
from squashcomp.access.growing import GrowingFile
from squashcomp.access.intake import Intake
from squashcomp.container.blocks import Segment
from squashcomp.container.dtypes import check_dtype
from squashcomp.container.layout import Grid
from squashcomp.errors import InputError, SquashError, whole_number
from squashcomp.formats.cuts import slices_per_block
from squashcomp.formats.segments import plain_array
from squashcomp.pipeline.encoding import encode_blocks
from squashcomp.pipeline.options import make_options, parse_dtype, require_integers


class Writer:
    """Appends rows to a compressed array on disk, holding one block of them in memory.

    Args:
        path: The file to create. An existing one is refused, unless `overwrite` is true, and then
            lasts until the first rows are accepted.
        dtype, row_shape: Of the rows. Either, if left out, is taken from the first `append`.
        level, model, threads, verify, parameters: As for `compress`.
    """

    _process: int | None = None  # the one that opened the file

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
        verify: bool = True,
        **parameters: Any,
    ) -> None:
        self._options = make_options(
            level=level, model=model, threads=threads, verify=verify, **parameters
        )
        if self._options.channels is not None:
            raise InputError("a Writer takes row_shape, not channels")
        self._dtype = None if dtype is None else parse_dtype(dtype)
        self._row_shape = None
        if row_shape is not None:
            lengths = row_shape if isinstance(row_shape, Iterable) else [row_shape]
            self._row_shape = tuple(whole_number("row_shape", length, 0) for length in lengths)
        self._intake: Intake | None = None  # until an append is accepted
        if self._dtype is not None:
            self._check(self._grid())
        self._append_tried = False
        self._exiting = False
        self._lock = threading.RLock()  # a daemon thread may be appending when Python exits
        self._call: Generator[None, None, None] | None = None
        self._file = GrowingFile(path, overwrite)
        self._process = os.getpid()
        # Unlike an atexit hook, this also runs when a process of multiprocessing ends.
        Finalize(self, Writer._at_exit, (weakref.ref(self),), exitpriority=0)

    @property
    def dtype(self) -> np.dtype[Any] | None:
        return self._dtype if self._intake is None else self._intake.grid.dtype

    @property
    def row_shape(self) -> tuple[int, ...] | None:
        return self._row_shape if self._intake is None else self._intake.grid.shape[1:]

    @property
    def rows(self) -> int:
        """How many have been taken in, and so will be in the file."""
        return self._grid().shape[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        self._close(planned=kind is None)

    def __del__(self) -> None:
        self._close(planned=False)

    def append(self, rows: ArrayLike) -> None:
        """Add an array of shape (n, *row_shape), or one row. Full blocks are written at once."""
        self._run(lambda: self._append(rows))

    def flush(self) -> None:
        """Write the rows held so far as a block, and wait until the drive has them."""
        self._run(self._flush)

    def close(self) -> None:
        """Finish the file. After Ctrl-C or a full disk, this can be called again."""
        self._close(planned=True)

    def _run(self, work: Callable[[], None]) -> None:
        if self._process != os.getpid():
            raise SquashError("a Writer belongs to the process that made it, not to a forked one")
        with self._lock:
            # A daemon thread is about to be stopped, perhaps in the middle of a write.
            if self._exiting and threading.current_thread().daemon:
                raise ValueError("the Writer is closed, as Python is exiting")
            if self._call and inspect.getgeneratorstate(self._call) == inspect.GEN_RUNNING:
                raise RuntimeError("a signal handler may only close a Writer that is in use")
            self._require_open()
            self._run_marked(work)
            self._require_open()  # a signal handler may have closed it before the rows were in
            if self._exiting:
                self._run_marked(lambda: self._finish_if_due(planned=False))

    def _run_marked(self, work: Callable[[], None]) -> None:
        """A flag that says "in use" could be left set by Ctrl-C. A generator's state cannot."""

        def run() -> Generator[None, None, None]:
            self._call = call
            work()
            yield

        call = run()
        try:
            list(call)
        except Exception as error:
            # If a signal handler has finished and closed the file, the work was bound to fail.
            if isinstance(error, SquashError) or not self._file.closed:
                raise

    def _require_open(self) -> None:
        if self._file.closed:
            raise ValueError("the Writer is closed")

    def _append(self, rows: ArrayLike) -> None:
        self._append_tried = True
        array = self._conform(plain_array(exact_array(rows, self.dtype)))
        if self._intake is None:
            self._intake = Intake(Grid(array.dtype, (0, *array.shape[1:])), bytearray())
        self._write(self._take_in(array))

    def _flush(self) -> None:
        self._write_held_rows()
        self._file.sync()

    def _close(self, planned: bool) -> None:
        if self._process != os.getpid() or self._file.closed:
            return
        with self._lock:
            self._run_marked(lambda: self._finish_and_close(planned))

    def _finish_and_close(self, planned: bool) -> None:
        try:
            self._finish_if_due(planned)
        except InputError:
            self._file.close()
            raise
        self._file.close()

    @staticmethod
    def _at_exit(reference: "weakref.ref[Writer]") -> None:
        """Finish the file but leave it open, since a later exit hook may have rows to add."""
        if (writer := reference()) is not None:
            with writer._lock:
                writer._exiting = True
                writer._run_marked(lambda: writer._finish_if_due(planned=False))

    def _finish_if_due(self, planned: bool) -> None:
        if self._file.closed:
            return
        # An empty array replaces older data only if nothing went wrong.
        went_wrong = self._append_tried or not planned
        if not (self._intake is None and went_wrong and self._file.holds_other_data()):
            self._finish()

    def _finish(self) -> None:
        grid = self._grid()
        if self._file.is_finished_as(grid):
            return
        self._file.begin(grid)
        try:
            self._write_held_rows()
        except InputError:  # a named code has given way to model auto
            self._write_held_rows()
            self._file.finish(grid)
            raise
        self._file.finish(grid)

    def _grid(self) -> Grid:
        if self._intake is not None:
            return self._intake.grid
        dtype = np.dtype(np.float64) if self._dtype is None else self._dtype
        return Grid(dtype, (0, *(self._row_shape or ())))

    def _check(self, grid: Grid) -> None:
        check_dtype(grid.dtype)
        require_integers(grid, self._options)
        if grid.dtype.subdtype is not None or not grid.fits_numpy:
            raise InputError(f"no array has dtype {grid.dtype} and rows of shape {grid.shape[1:]}")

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

    def _take_in(self, array: NDArray[Any]) -> Iterator[Segment]:
        """Copy the rows in, giving each block that they fill."""
        assert self._intake is not None
        if not array.nbytes:
            self._intake = self._intake.with_rows(array)
            return
        block_rows = max(1, slices_per_block(self._intake.grid, self._options.hints.growth))
        while len(array):
            room = max(0, block_rows - self._intake.buffered_rows)
            taken, array = array[:room], array[room:]
            self._intake = self._intake.with_rows(taken)
            if len(taken) == room:
                waiting = len(self._intake.full)
                self._intake = self._intake.with_block_ended(self._options.hints.growth)
                yield from self._intake.full[waiting:]

    def _write_held_rows(self) -> None:
        if self._intake is not None:
            self._intake = self._intake.with_block_ended(self._options.hints.growth)
            self._write([])

    def _write(self, new: Iterable[Segment]) -> None:
        """Blocks that an interrupted or failed call left unwritten go first."""
        assert self._intake is not None
        self._file.begin(self._intake.grid)
        self._intake = self._intake.without_written(self._file.blocks)
        blocks = ([segment] for segment in chain(self._intake.full, new))
        try:
            for block in encode_blocks(blocks, self._options):
                self._file.add(block)
                self._intake = self._intake.without_written(self._file.blocks)
        except InputError as error:
            if self._options.request is None:
                raise
            self._options = replace(self._options, request=None)
            raise InputError(
                f"{error}. The first {self.rows} rows are kept, and the rest of the file uses "
                "model auto"
            ) from error
