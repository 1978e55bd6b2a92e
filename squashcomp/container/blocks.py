"""The body of a block: up to three pieces, each a run of bytes coded by one method."""

from collections.abc import Sequence
from enum import IntEnum
from math import prod
from typing import NamedTuple

from squashcomp.container.dtypes import values_per_item
from squashcomp.container.fields import Buffer, FieldReader, FieldWriter
from squashcomp.container.frames import CHECKSUM_BYTES, VERSION, Frame, ReadingVersion
from squashcomp.container.layout import (
    Grid,
    Layout,
    array_grid,
    read_grid,
    read_layout,
    write_grid,
    write_layout,
)
from squashcomp.container.limits import MAX_BLOCK_BYTES, MAX_BLOCK_VALUES, MAX_BLOCKS, MAX_PIECES
from squashcomp.errors import require, require_known

# Frozen: stored files depend on these constants.
METHOD_MASK = 0x0F
MORE = 0x10  # another piece follows, so this one states its sizes
SAME_GRID = 0x20  # the grid is the layout's, and is not repeated


class Method(IntEnum):
    STORED = 0
    DEFLATE = 1
    LZMA = 2
    TABLE = 3
    MODEL = 4
    CODE = 5  # one of the five named codes
    ZSTD = 6
    CM = 7  # context mixing


NUMERIC = (Method.MODEL, Method.CODE)


class Segment(NamedTuple):
    """What an encoder makes one piece of."""

    data: memoryview
    grid: Grid | None = None  # for numbers
    is_table: bool = False
    guessed: bool = False  # lzma may suit these bytes better after all


class Piece(NamedTuple):
    method: Method
    size: int  # restored
    payload: Buffer
    grid: Grid | None = None  # for the numeric methods


class Block(NamedTuple):
    pieces: Sequence[Piece]
    checksum: bytes  # of the restored bytes
    number: int = 1
    offset: int = 0  # in the restored bytes
    version: int = VERSION  # of the frame that it was read from

    @property
    def size(self) -> int:
        return sum(piece.size for piece in self.pieces)


def pack_whole(layout: Layout, block: Block) -> bytes:
    out = FieldWriter()
    write_layout(out, layout)
    if array_grid(layout) is None:
        out.uint(block.size)
    return _with_pieces(out, block, layout.grid)


def unpack_whole(frame: Frame) -> tuple[Layout, Block]:
    fields = FieldReader(frame.body)
    with ReadingVersion(frame.version):
        layout = read_layout(fields)
        grid = array_grid(layout)
        size = fields.uint() if grid is None else grid.nbytes
        check_extent(layout, size)
        return layout, Block(*_read_pieces(fields, size, layout.grid), version=frame.version)


def pack_block(block: Block) -> bytes:
    out = FieldWriter()
    for number in (block.number, block.offset, block.size):
        out.uint(number)
    return _with_pieces(out, block, None)


def unpack_block(frame: Frame) -> Block:
    fields = FieldReader(frame.body)
    number = fields.uint(MAX_BLOCKS, "the block's number")
    offset = fields.uint((number - 1) * MAX_BLOCK_BYTES, "the block's offset")
    with ReadingVersion(frame.version):
        return Block(*_read_pieces(fields, fields.uint(), None), number, offset, frame.version)


def check_extent(layout: Layout, size: int) -> None:
    """The numbers must lie within the restored bytes, and an array must fill them."""
    if layout.grid is not None:
        spare = size - layout.start - layout.grid.nbytes
        require(spare == 0 if array_grid(layout) else spare >= 0, "the shape and size disagree")


def _with_pieces(out: FieldWriter, block: Block, known: Grid | None) -> bytes:
    out.raw(block.checksum)
    for count, piece in enumerate(block.pieces, 1):
        more = count < len(block.pieces)
        same = piece.grid is not None and piece.grid == known
        out.uint(piece.method | MORE * more | SAME_GRID * same)
        if piece.grid is not None and not same:
            write_grid(out, piece.grid)
        if more:
            out.uint(piece.size)
            out.blob(piece.payload)
    return b"".join((out.getvalue(), block.pieces[-1].payload))


def _read_pieces(fields: FieldReader, size: int, known: Grid | None) -> tuple[list[Piece], bytes]:
    require(size <= MAX_BLOCK_BYTES, "the block's size is out of range")
    checksum = bytes(fields.raw(CHECKSUM_BYTES))
    pieces: list[Piece] = []
    tag = MORE
    while tag & MORE:
        require(len(pieces) < MAX_PIECES, "the block has too many pieces")
        tag = fields.choice((METHOD_MASK | MORE | SAME_GRID) + 1, "the method")
        require_known(tag & METHOD_MASK < len(Method), "the method")
        method = Method(tag & METHOD_MASK)
        grid = None
        if method in NUMERIC:
            grid = known if tag & SAME_GRID else read_grid(fields)
        require(grid is not None or not tag & SAME_GRID, "a piece refers to no grid")
        share = fields.uint(size, "a piece's size") if tag & MORE else size
        pieces.append(Piece(method, share, fields.blob() if tag & MORE else fields.rest(), grid))
        _check_piece(pieces[-1])
        size -= share
    return pieces, checksum


def _check_piece(piece: Piece) -> None:
    if piece.method == Method.STORED:
        require(len(piece.payload) == piece.size, "stored bytes have the wrong length")
    if piece.grid is not None:
        require(0 < piece.size == piece.grid.nbytes, "a piece's shape and size disagree")
        values = prod(piece.grid.shape) * values_per_item(piece.grid.dtype)
        require(values <= MAX_BLOCK_VALUES, "the block has too many values")
        if piece.method == Method.CODE:
            require(piece.grid.dtype.kind in "biu", "a named code is applied to no integers")
