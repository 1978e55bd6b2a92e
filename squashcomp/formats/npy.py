"""The header of a .npy file, in versions 1.0, 2.0 and 3.0."""

import ast
import re
import struct
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from squashcomp.container.dtypes import check_dtype
from squashcomp.container.layout import Grid, Kind, Layout
from squashcomp.container.source import Source
from squashcomp.formats.cuts import can_cut
from squashcomp.formats.segments import Hints, Located, grid_segments

MAGIC = b"\x93NUMPY"
# By version: the format of the header's length, and the encoding of its text.
VERSIONS = {b"\1\0": ("<H", "latin-1"), b"\2\0": ("<I", "latin-1"), b"\3\0": ("<I", "utf-8")}
LENGTH_AT = len(MAGIC) + 2
MAX_HEADER_BYTES = 1 << 20  # room for tens of thousands of fields
ALIGNMENT = 64
GROWTH_DIGITS = 21  # numpy leaves room for the slowest axis to grow this long
PYTHON2_LONG = re.compile(r"(?<=\d)L(?=[,)])")


def locate(source: Source, hints: Hints) -> Located | None:
    layout = read_header(source)
    if layout is None or layout.grid is None:
        return None
    if not can_cut(layout.grid):
        return Located(Layout(Kind.BYTES), ())
    return Located(layout, grid_segments(source, layout.grid, hints.growth))


def read_header(source: Source) -> Layout | None:
    """Where the array lies, if the source starts with the header of an array of plain values."""
    opening = bytes(source.peek(LENGTH_AT + 4))
    version = VERSIONS.get(opening[len(MAGIC) : LENGTH_AT])
    if not opening.startswith(MAGIC) or version is None or len(opening) < LENGTH_AT + 4:
        return None
    length_format, encoding = version
    (length,) = struct.unpack_from(length_format, opening, LENGTH_AT)
    start = LENGTH_AT + struct.calcsize(length_format) + length
    if length > MAX_HEADER_BYTES or len(source.peek(start)) < start:
        return None
    try:
        grid = _parse(str(source.peek(start)[start - length :], encoding))
    except (SyntaxError, ValueError, TypeError, LookupError, ArithmeticError, RecursionError):
        return None
    except MemoryError:  # how Python's parser reports an expression that is nested too deeply
        return None
    return Layout(Kind.NPY, grid, start) if grid.fits_numpy else None


def _parse(text: str) -> Grid:
    try:
        header = ast.literal_eval(text)  # reads literals, and runs nothing
    except SyntaxError:
        header = ast.literal_eval(PYTHON2_LONG.sub("", text))
    dtype = npy_format.descr_to_dtype(header["descr"])
    check_dtype(dtype)
    shape, fortran = tuple(header["shape"]), bool(header["fortran_order"])
    if dtype.subdtype or not all(type(length) is int and length >= 0 for length in shape):
        raise ValueError("not the shape of an array")
    return Grid(dtype, shape[::-1] if fortran else shape, fortran)


def write_header(grid: Grid) -> bytes:
    """The header that `numpy.save` writes, in the oldest version that can hold it."""
    try:
        descr: Any = npy_format.dtype_to_descr(grid.dtype)
        npy_format.descr_to_dtype(descr)
    # .npy cannot describe fields that overlap or are out of order, nor float8_e5m2.
    except (ValueError, TypeError):
        descr = np.dtype((np.void, grid.dtype.itemsize)).str
    text = f"{{'descr': {descr!r}, 'fortran_order': {grid.fortran}, 'shape': {grid.user_shape}, }}"
    if grid.shape:
        text += " " * (GROWTH_DIGITS - len(str(grid.shape[0])))
    for version, (length_format, encoding) in VERSIONS.items():
        try:
            body = text.encode(encoding)
            used = LENGTH_AT + struct.calcsize(length_format) + len(body) + 1
            body += b" " * (ALIGNMENT - used % ALIGNMENT) + b"\n"
            return MAGIC + version + struct.pack(length_format, len(body)) + body
        except (UnicodeEncodeError, struct.error):
            continue
    raise AssertionError("version 3.0 holds any header")
