"""Reading a part of a compressed array, by decoding only the blocks that it touches.

The array is treated as bytes, with an item as one more axis. A block is a run of those bytes, a
run is a few boxes, and the part of a box that a slice wants is again a slice.
"""

import operator
import os
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from math import prod
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from squashcomp.access.blockfile import BlockFile
from squashcomp.container.long_doubles import require_native
from squashcomp.errors import InputError
from squashcomp.payload.samples import to_array
from squashcomp.pipeline.threads import ordered_map, thread_count

Box = list[range]


class CompressedArray:
    """A read-only array in a compressed file. It can be shared by threads, and pickled."""

    def __init__(self, path: str | os.PathLike[str], *, threads: int | None = None) -> None:
        self._threads = thread_count(threads)
        self._file = BlockFile(Path(path).absolute())
        layout = self._file.layout
        if layout.grid is None:
            raise InputError(
                f"{os.fspath(path)} holds no array, only {layout.kind.name.lower()} data: "
                "use decompress"
            )
        require_native(layout.grid.dtype)
        self._grid, self._start = layout.grid, layout.start
        self.dtype = layout.grid.dtype
        self.shape = layout.grid.user_shape
        self.ndim = len(self.shape)
        self.size = prod(self.shape)
        self.nbytes = self.size * self.dtype.itemsize
        self.closed = False

    def __repr__(self) -> str:
        return f"<CompressedArray {str(self._file.path)!r} shape={self.shape} dtype={self.dtype}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d array")
        return self.shape[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.closed = True
        self._file.forget()

    def __dask_tokenize__(self) -> object:
        return str(self._file.path), self.shape, str(self.dtype), self._file.index.checksums

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a compressed array cannot be read without a copy")
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> Any:
        if self.closed:
            raise ValueError("the compressed array is closed")
        wanted, finish = _split_key(key, self.shape)
        if self._grid.fortran:
            return self._read(wanted[::-1]).T[finish]
        return self._read(wanted)[finish]

    def _read(self, wanted: Box) -> NDArray[Any]:
        grid = self._grid.with_shape(*map(len, wanted))
        out = np.empty(grid.nbytes, np.uint8)
        if grid.nbytes:
            # Axes of length 1 are left out, which makes room for the axis of an item's bytes.
            axes = [axis for axis, length in enumerate(self._grid.shape) if length > 1]
            shape = [*(self._grid.shape[axis] for axis in axes), grid.item_bytes]
            wanted = [*(wanted[axis] for axis in axes), range(grid.item_bytes)]
            self._gather(shape, wanted, out.reshape([len(part) for part in wanted]))
        return to_array(out.data, grid)

    def _gather(self, shape: list[int], wanted: Box, out: NDArray[np.uint8]) -> None:
        offsets, size = self._file.index.offsets, prod(shape)

        def copy_from_block(i: int) -> None:
            start, stop = offsets[i] - self._start, offsets[i + 1] - self._start
            for box in _boxes(shape, max(start, 0), min(stop, size)):
                overlaps = [_overlap(part, side) for part, side in zip(wanted, box, strict=True)]
                if all(within.start < within.stop for within, _ in overlaps):
                    first = _flat_index(shape, [side[0] for side in box]) - start
                    lengths = [len(side) for side in box]
                    data = np.ndarray(lengths, np.uint8, self._file.restored(i), first)
                    into, out_of = zip(*overlaps, strict=True)
                    out[into] = data[out_of]

        first, last = (
            bisect_right(offsets, self._start + _flat_index(shape, [part[end] for part in wanted]))
            for end in (0, -1)
        )
        for _ in ordered_map(copy_from_block, range(first - 1, last), self._threads):
            pass


def _split_key(key: Any, shape: tuple[int, ...]) -> tuple[Box, tuple[Any, ...]]:
    """The rising indices to read on each axis, and the key that makes those into the result."""
    parts = key if isinstance(key, tuple) else (key,)
    spare = len(shape) - sum(part is not None and part is not Ellipsis for part in parts)
    if spare < 0:
        raise IndexError(f"too many indices for an array of {len(shape)} dimensions")
    if sum(part is Ellipsis for part in parts) > 1:
        raise IndexError("an index can only have a single ellipsis")
    wanted: Box = []
    finish: list[Any] = []
    for part in parts:
        axis = len(wanted)
        if part is None or part is Ellipsis:
            wanted += map(range, shape[axis : axis + spare * (part is Ellipsis)])
            finish.append(part)
        elif isinstance(part, slice):
            indices = range(shape[axis])[part]
            direction = 1 if indices.step > 0 else -1
            wanted.append(indices[::direction])
            finish.append(slice(None, None, direction))
        else:
            index = _integer(part, axis, shape[axis])
            wanted.append(range(index, index + 1))
            finish.append(0)
    wanted += map(range, shape[len(wanted) :])
    return wanted, tuple(finish)


def _integer(part: Any, axis: int, length: int) -> int:
    if isinstance(part, bool) or not isinstance(part, int | np.integer):
        raise IndexError(
            f"a compressed array takes integers, slices, ... and None, not {type(part).__name__}: "
            "read a slice, and index that"
        )
    index = operator.index(part)
    if not -length <= index < length:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")
    return index % length


def _flat_index(shape: Sequence[int], indices: Sequence[int]) -> int:
    flat = 0
    for length, index in zip(shape, indices, strict=True):
        flat = flat * length + index
    return flat


def _boxes(shape: Sequence[int], start: int, stop: int) -> Iterator[Box]:
    """The contiguous boxes that make up a run of a C-ordered array."""
    inner = prod(shape[1:])
    while start < stop:
        row, within = divmod(start, inner)
        if not within and (rows := (stop - start) // inner):
            yield [range(row, row + rows), *map(range, shape[1:])]
            start += rows * inner
        else:
            end = min(inner, within + stop - start)
            yield from ([range(row, row + 1), *box] for box in _boxes(shape[1:], within, end))
            start += end - within


def _overlap(wanted: range, side: range) -> tuple[slice, slice]:
    """The indices common to both, as a slice of each."""
    within = slice(bisect_left(wanted, side.start), bisect_left(wanted, side.stop))
    common = wanted[within]
    return within, slice(common.start - side.start, common.stop - side.start, common.step)
