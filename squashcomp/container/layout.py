"""What a stream holds: the kind of input, and where its numbers lie in the restored bytes."""

from dataclasses import dataclass, replace
from enum import IntEnum
from math import prod
from typing import Any

import numpy as np

from squashcomp.container.dtypes import read_dtype, write_dtype
from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.container.limits import MAX_ARRAY_BYTES, MAX_DIMENSIONS
from squashcomp.errors import require

# Frozen: stored files depend on these constants.
FORTRAN, NARROW = 1, 2  # flags below a grid's number of dimensions
FLAG_BITS = 2
FIXED_VARINT_BYTES = 9
NARROW_INT64_BYTES = range(5, 8)


class Kind(IntEnum):
    ARRAY = 0  # an ndarray; the other kinds are files
    NPY = 1
    WAV = 2
    RAW = 3
    TABLE = 4
    BYTES = 5


GRIDLESS = (Kind.TABLE, Kind.BYTES)


@dataclass(frozen=True)
class Grid:
    """How a run of bytes reads as an array."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]  # as the bytes lie, the last axis fastest
    fortran: bool = False  # the user's array is the transpose of this one
    narrow_bytes: int = 0  # if not 0, each integer is stored in so many, without its top bytes

    @property
    def item_bytes(self) -> int:
        return self.narrow_bytes or self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.item_bytes

    @property
    def row_bytes(self) -> int:
        return prod(self.shape[1:]) * self.item_bytes

    @property
    def user_shape(self) -> tuple[int, ...]:
        return self.shape[::-1] if self.fortran else self.shape

    @property
    def fits_numpy(self) -> bool:
        """numpy multiplies the lengths that are not zero, even in an empty array."""
        extent = prod(filter(None, self.shape)) * max(1, self.dtype.itemsize)
        return len(self.shape) <= MAX_DIMENSIONS and extent <= MAX_ARRAY_BYTES

    def with_shape(self, *shape: int) -> "Grid":
        return Grid(self.dtype, shape, self.fortran, self.narrow_bytes)

    def with_rows(self, rows: int) -> "Grid":
        return self.with_shape(rows, *self.shape[1:])


@dataclass(frozen=True)
class Layout:
    kind: Kind
    grid: Grid | None = None
    start: int = 0  # the bytes of a file before its numbers
    wav_format: bytes = b""  # a copy of that chunk, from which `recover` rebuilds a lost header


def write_grid(out: FieldWriter, grid: Grid, fixed_size: bool = False) -> None:
    """With `fixed_size`, the length of the result does not depend on the shape's lengths."""
    write_dtype(out, grid.dtype)
    narrow = bool(grid.narrow_bytes)
    out.uint(len(grid.shape) << FLAG_BITS | FORTRAN * grid.fortran | NARROW * narrow)
    if grid.narrow_bytes in NARROW_INT64_BYTES:
        out.uint(grid.narrow_bytes)
    for length in grid.shape:
        if fixed_size:
            out.raw(bytes(length >> 7 * i & 0x7F | 0x80 for i in range(FIXED_VARINT_BYTES)) + b"\0")
        else:
            out.uint(length)


def read_grid(fields: FieldReader) -> Grid:
    dtype = read_dtype(fields)
    form = fields.uint(MAX_DIMENSIONS << FLAG_BITS | FORTRAN | NARROW, "the number of dimensions")
    narrow_bytes = 3 if form & NARROW else 0
    if narrow_bytes and dtype.str[1:] != "i4":
        require(dtype.str[1:] == "i8", "narrow samples have the wrong dtype")
        narrow_bytes = fields.uint()
        require(narrow_bytes in NARROW_INT64_BYTES, "the width of the samples is out of range")
    shape = tuple(fields.uint(MAX_ARRAY_BYTES, "the shape") for _ in range(form >> FLAG_BITS))
    grid = Grid(dtype, shape, bool(form & FORTRAN), narrow_bytes)
    require(grid.fits_numpy, "the shape is out of range")
    return grid


def write_layout(out: FieldWriter, layout: Layout, fixed_size: bool = False) -> None:
    out.uint(layout.kind)
    if layout.grid is not None:
        write_grid(out, layout.grid, fixed_size)
        if layout.kind != Kind.ARRAY:
            out.uint(layout.start)


def read_layout(fields: FieldReader) -> Layout:
    kind = Kind(fields.choice(len(Kind), "the kind of content"))
    if kind in GRIDLESS:
        return Layout(kind)
    grid = read_grid(fields)
    if kind == Kind.ARRAY:
        require(not grid.narrow_bytes, "an array has narrow samples")
        return Layout(kind, grid)
    return Layout(kind, grid, fields.uint(MAX_ARRAY_BYTES, "the start of the numbers"))


def read_wav_format(fields: FieldReader, layout: Layout) -> Layout:
    """The last field of a head or an index. It is empty in version 1, and for other kinds."""
    if layout.kind == Kind.WAV:
        return replace(layout, wav_format=bytes(fields.rest()))
    fields.finish()
    return layout


def array_grid(layout: Layout) -> Grid | None:
    """The grid of a stream made from an ndarray, which alone fixes the restored size."""
    return layout.grid if layout.kind == Kind.ARRAY else None
