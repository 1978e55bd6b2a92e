"""Cutting an array or a file into segments: runs of bytes that are each coded in one way."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.dtypes import check_dtype
from squashcomp.container.layout import Grid, Kind, Layout
from squashcomp.container.source import Source
from squashcomp.errors import InputError
from squashcomp.formats import wav
from squashcomp.formats.samples import to_bytes
from squashcomp.formats.table import cut_point
from squashcomp.pipeline.cuts import (
    CODE_GROWTH,
    MODEL_GROWTH,
    Growth,
    block_boxes,
    box_grid,
    can_cut,
    slices_per_block,
)
from squashcomp.pipeline.general import LZMA_BLOCK_BYTES
from squashcomp.pipeline.options import Options

TABLE_BLOCK_BYTES = 1 << 22
ATTACHED_BYTES = 1 << 16  # a header or tail up to this long shares the block of its numbers
PLAIN_ARRAYS = (np.ndarray, np.memmap, np.recarray, np.matrix)  # these hold nothing but values


class Segment(NamedTuple):
    data: memoryview
    grid: Grid | None = None  # for numbers
    is_table: bool = False
    guessed: bool = False  # lzma may suit these bytes better after all


def growth_for(options: Options) -> Growth:
    return MODEL_GROWTH if options.request is None else CODE_GROWTH


def plain_array(data: Any) -> NDArray[Any]:
    """The array itself, if its dtype, shape and bytes are all that there is to it."""
    if isinstance(data, np.generic):
        data = np.asarray(data)
    if type(data) not in PLAIN_ARRAYS:
        name = type(data).__name__
        if isinstance(data, np.ndarray):
            raise InputError(
                f"a {name} holds more than its values, and the rest would be lost: "
                "pass np.asarray(data), and its mask or other parts separately"
            )
        raise InputError(f"data must be a numpy array or bytes, not {name}")
    check_dtype(data.dtype)
    return np.asarray(data)


def stored_order(array: NDArray[Any]) -> tuple[NDArray[Any], Grid]:
    """An array with its slowest axis first: a Fortran-ordered one is transposed."""
    fortran = array.flags.f_contiguous and not array.flags.c_contiguous
    if fortran:
        array = array.T
    return array, Grid(array.dtype, array.shape, fortran)


def require_integers(grid: Grid, options: Options) -> None:
    if options.request is not None and grid.dtype.kind not in "biu":
        raise InputError(
            f"the named codes take integers, and these values are {grid.dtype}: use model auto"
        )


def array_segments(array: NDArray[Any], grid: Grid, options: Options) -> Iterator[Segment]:
    """Blocks are views of a contiguous array, and are copied one at a time from any other."""
    if grid.nbytes and can_cut(grid):
        for box in block_boxes(grid, growth_for(options)):
            yield Segment(to_bytes(array[box] if box else array, grid), box_grid(grid, box))
    else:
        yield from _byte_segments(Source(to_bytes(array, grid)))


class FileCutter:
    """Cuts a file as it is read. The cuts do not depend on whether its length is known."""

    def __init__(self, source: Source, layout: Layout, options: Options) -> None:
        self.layout = layout  # holds the real number of rows once the segments have run out
        self._source = source
        self._growth = growth_for(options)
        self._guessed = layout.kind == Kind.RAW and options.dtype is None

    def segments(self) -> Iterator[Segment]:
        source, layout = self._source, self.layout
        if layout.kind == Kind.TABLE:
            yield from _table_segments(source)
        elif (grid := layout.grid) is not None:
            yield from _byte_segments(source, layout.start)
            if layout.kind == Kind.NPY:
                yield from self._stated_array(grid)
            else:
                yield from self._rows(grid, grid.shape[0] if layout.kind == Kind.WAV else None)
            size = source.position - layout.start
            if size != grid.nbytes:
                rows = grid.with_rows(size // grid.row_bytes)
                self.layout = replace(layout, grid=rows)
        yield from _byte_segments(source)

    def _stated_array(self, grid: Grid) -> Iterator[Segment]:
        if not grid.nbytes:
            return
        for box in block_boxes(grid, self._growth):
            block = box_grid(grid, box)
            present = self._source.available(block.nbytes)
            if present < block.nbytes:  # the file is cut short
                while len(block.shape) > 1 and block.row_bytes > present:
                    block = block.with_shape(*block.shape[1:])
                yield from self._rows(block, None)
                return
            yield Segment(self._source.take(block.nbytes), block)

    def _rows(self, grid: Grid, stated: int | None) -> Iterator[Segment]:
        """Rows up to a WAV file's stated number, or to the end. The last two blocks are even."""
        most = max(1, slices_per_block(grid, self._growth))
        while True:
            reach = 2 * most if stated is None else min(2 * most, stated)
            size = reach * grid.row_bytes
            # After a length of 0, which a recorder never filled in, zeros are silence.
            if reach == stated and not wav.samples_end_at(self._source, size, grid.nbytes > 0):
                stated = None
                continue
            rows = self._source.available(size) // grid.row_bytes
            if not rows:
                return
            block = grid.with_rows(rows if rows <= most else (rows + 1) // 2)
            for box in block_boxes(block, self._growth):
                part = box_grid(block, box)
                yield Segment(self._source.take(part.nbytes), part, guessed=self._guessed)
            if stated is not None:
                stated -= block.shape[0]


def _byte_segments(source: Source, end: int | None = None) -> Iterator[Segment]:
    while data := source.take(
        LZMA_BLOCK_BYTES if end is None else min(LZMA_BLOCK_BYTES, end - source.position)
    ):
        yield Segment(data)


def _table_segments(source: Source) -> Iterator[Segment]:
    while size := source.available(2 * TABLE_BLOCK_BYTES):
        if size > TABLE_BLOCK_BYTES:
            # The last two blocks are about even; the margin allows for cutting at a line's end.
            size = min(TABLE_BLOCK_BYTES, size // 2 + ATTACHED_BYTES)
            size = cut_point(bytes(source.peek(size))) or size
        yield Segment(source.take(size), is_table=True, guessed=True)


def into_blocks(segments: Iterable[Segment]) -> Iterator[list[Segment]]:
    """One segment a block, except that a short header or tail joins the numbers beside it."""
    block: list[Segment] = []
    for segment in segments:
        if block and not (_is_attached(block[-1], segment) or _is_attached(segment, block[-1])):
            yield block
            block = []
        block.append(segment)
    yield block or [Segment(memoryview(b""))]


def _is_attached(extra: Segment, numbers: Segment) -> bool:
    return extra.grid is None and len(extra.data) <= ATTACHED_BYTES and numbers.grid is not None
