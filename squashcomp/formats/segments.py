"""Cutting data into segments: runs of bytes that are each coded in one way."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.blocks import Segment
from squashcomp.container.dtypes import check_dtype
from squashcomp.container.layout import Grid, Layout
from squashcomp.container.limits import MAX_PIECES
from squashcomp.container.source import Source
from squashcomp.errors import InputError
from squashcomp.formats.cuts import Growth, block_boxes, box_grid, can_cut, slices_per_block
from squashcomp.payload.general import MAX_DICTIONARY_BYTES
from squashcomp.payload.samples import to_bytes

LZMA_BLOCK_BYTES = MAX_DICTIONARY_BYTES  # repeats that lie further apart would not be found
ATTACHED_BYTES = 1 << 16  # a header or tail up to this long shares the block of its numbers
PLAIN_ARRAYS = (np.ndarray, np.memmap, np.recarray, np.matrix)  # these hold nothing but values


class Hints(NamedTuple):
    """What a format may know of the user's options."""

    growth: Growth
    item: Grid | None = None  # of headerless bytes, with no rows
    channels: int | None = None


class Located(NamedTuple):
    layout: Layout
    segments: Iterable[Segment]  # lazily, from the layout's start; the rest are other bytes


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


def array_segments(array: NDArray[Any], grid: Grid, growth: Growth) -> Iterator[Segment]:
    """Blocks are views of a contiguous array, and are copied one at a time from any other."""
    if grid.nbytes and can_cut(grid):
        for box in block_boxes(grid, growth):
            yield Segment(to_bytes(array[box] if box else array, grid), box_grid(grid, box))
    else:
        yield from byte_segments(Source(to_bytes(array, grid)))


def byte_segments(source: Source, end: int | None = None) -> Iterator[Segment]:
    while data := source.take(
        LZMA_BLOCK_BYTES if end is None else min(LZMA_BLOCK_BYTES, end - source.position)
    ):
        yield Segment(data)


def row_segments(
    source: Source,
    grid: Grid,
    growth: Growth,
    stated: int | None = None,
    is_end: Callable[[int], bool] = lambda size: True,
    guessed: bool = False,
) -> Iterator[Segment]:
    """Rows to the end, or the stated number if `is_end` believes that. The last two are even."""
    most = max(1, slices_per_block(grid, growth))
    while True:
        reach = 2 * most if stated is None else min(2 * most, stated)
        size = reach * grid.row_bytes
        if reach == stated and not is_end(size):
            stated = None
            continue
        rows = source.available(size) // grid.row_bytes
        if not rows:
            return
        block = grid.with_rows(rows if rows <= most else (rows + 1) // 2)
        for box in block_boxes(block, growth):
            part = box_grid(block, box)
            yield Segment(source.take(part.nbytes), part, guessed=guessed)
        if stated is not None:
            stated -= block.shape[0]


def grid_segments(source: Source, grid: Grid, growth: Growth) -> Iterator[Segment]:
    """An array of a stated shape, cut as `array_segments` would, as far as it is there."""
    for box in block_boxes(grid, growth) if grid.nbytes else ():
        block = box_grid(grid, box)
        present = source.available(block.nbytes)
        if present < block.nbytes:  # the file is cut short
            while len(block.shape) > 1 and block.row_bytes > present:
                block = block.with_shape(*block.shape[1:])
            yield from row_segments(source, block, growth)
            return
        yield Segment(source.take(block.nbytes), block)


def into_blocks(segments: Iterable[Segment]) -> Iterator[list[Segment]]:
    """One segment a block, except that a short header or tail joins the numbers beside it."""
    block: list[Segment] = []
    for segment in segments:
        if block and not _may_join(block, segment):
            yield block
            block = []
        block.append(segment)
    yield block or [Segment(memoryview(b""))]


def _may_join(block: list[Segment], segment: Segment) -> bool:
    if segment.grid is not None:  # two runs of numbers could exceed a block's size
        return len(block) == 1 and _is_attached(block[0], segment)
    return len(block) < MAX_PIECES and _is_attached(segment, block[-1])


def _is_attached(extra: Segment, numbers: Segment) -> bool:
    return extra.grid is None and len(extra.data) <= ATTACHED_BYTES and numbers.grid is not None
