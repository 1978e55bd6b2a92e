"""What a stream holds: the kind of input, and where its numbers lie in the restored bytes."""

from dataclasses import dataclass
from enum import IntEnum
from math import prod
from typing import Any

import numpy as np

from squashcomp.container.dtypes import read_dtype, write_dtype
from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.container.limits import MAX_ARRAY_BYTES, MAX_DIMENSIONS
from squashcomp.errors import require

FORTRAN, INT24 = 1, 2  # flags below a grid's number of dimensions
FLAG_BITS = 2
FIXED_VARINT_BYTES = 9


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
    int24: bool = False  # each int32 takes three bytes

    @property
    def item_bytes(self) -> int:
        return 3 if self.int24 else self.dtype.itemsize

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
        return Grid(self.dtype, shape, self.fortran, self.int24)

    def with_rows(self, rows: int) -> "Grid":
        return self.with_shape(rows, *self.shape[1:])


@dataclass(frozen=True)
class Layout:
    kind: Kind
    grid: Grid | None = None
    start: int = 0  # the bytes of a file before its numbers


def write_grid(out: FieldWriter, grid: Grid, fixed_size: bool = False) -> None:
    """With `fixed_size`, the length of the result does not depend on the shape's lengths."""
    write_dtype(out, grid.dtype)
    out.uint(len(grid.shape) << FLAG_BITS | FORTRAN * grid.fortran | INT24 * grid.int24)
    for length in grid.shape:
        if fixed_size:
            out.raw(bytes(length >> 7 * i & 0x7F | 0x80 for i in range(FIXED_VARINT_BYTES)) + b"\0")
        else:
            out.uint(length)


def read_grid(fields: FieldReader) -> Grid:
    dtype = read_dtype(fields)
    form = fields.uint(MAX_DIMENSIONS << FLAG_BITS | FORTRAN | INT24, "the number of dimensions")
    shape = tuple(fields.uint(MAX_ARRAY_BYTES, "the shape") for _ in range(form >> FLAG_BITS))
    grid = Grid(dtype, shape, bool(form & FORTRAN), bool(form & INT24))
    require(grid.fits_numpy, "the shape is out of range")
    require(not grid.int24 or dtype.str[1:] == "i4", "24-bit samples have the wrong dtype")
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
        require(not grid.int24, "an array has 24-bit samples")
        return Layout(kind, grid)
    return Layout(kind, grid, fields.uint(MAX_ARRAY_BYTES, "the start of the numbers"))


def array_grid(layout: Layout) -> Grid | None:
    """The grid of a stream made from an ndarray, which alone fixes the restored size."""
    return layout.grid if layout.kind == Kind.ARRAY else None
