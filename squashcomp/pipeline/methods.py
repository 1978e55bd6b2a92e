"""One block's segments ⇄ its pieces: choosing a method for each, and undoing it.

The coders are imported where they are used, so that a job loads only the kernels that it needs.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.codes.request import CodeRequest
from squashcomp.compiler.forks import fork_guard
from squashcomp.container.blocks import Block, Method, Piece
from squashcomp.container.fields import Buffer
from squashcomp.container.frames import checksum, reading_version
from squashcomp.container.layout import Grid
from squashcomp.container.parts import Part
from squashcomp.container.stream import Blame
from squashcomp.errors import require
from squashcomp.formats.samples import to_array, to_bytes
from squashcomp.pipeline.cuts import from_series, series_shape, to_series
from squashcomp.pipeline.general import decode_bytes, encode_bytes, estimate_lzma, lzma_floor
from squashcomp.pipeline.options import Options
from squashcomp.pipeline.segments import Segment
from squashcomp.pipeline.verification import verified

MAX_VALUES_FOR_CODES = 10_000  # level max tries the five codes on blocks up to this size
# A named code keeps a block that it enlarges by less than this, so that a short series still
# shows the code's real length while noise grows by at most 0.1% + 64 bytes.
CODE_SLACK_BYTES = 32
CODE_SLACK_SHARE = 1 / 2048
# lzma is run in full where a table takes more than this share of lzma's estimated size.
TABLE_DOUBT = 0.6


class StoredBlockWarning(UserWarning):
    """The named code would have enlarged a block, so the block was stored as it is."""


def encode_block(segments: Sequence[Segment], options: Options) -> Block:
    """Nothing else may change the segments' bytes meanwhile."""
    original, pieces = checksum(*(segment.data for segment in segments)), []
    with fork_guard():
        for segment in segments:
            piece = _encode_segment(segment, options)
            pieces.append(verified(piece, segment.data, _decode_piece) if options.verify else piece)
    return Block(pieces, original)


def decode_block(block: Block) -> list[Buffer]:
    """The restored bytes of each piece, checked against the checksum of the original."""
    with Blame(f"block {block.number}"), reading_version(block.version), fork_guard():
        restored = [_decode_piece(piece) for piece in block.pieces]
        for piece, data in zip(block.pieces, restored, strict=True):
            require(len(data) == piece.size, "the restored data has the wrong length")
        require(checksum(*restored) == block.checksum, "the restored data fails its checksum")
    return restored


def holds_gil(block: Block) -> bool:
    return any(piece.method == Method.CODE for piece in block.pieces)


def _encode_segment(segment: Segment, options: Options) -> Piece:
    data, grid, request = segment.data, segment.grid, options.request
    quick = options.level == "fast"
    if grid is None and not segment.is_table:
        return encode_bytes(data, quick)
    from squashcomp.compiler.float_mode import standard_floats

    with standard_floats():
        piece = _encode_modelled(data, grid, options)

    stored = Piece(Method.STORED, len(data), data)
    if request is not None:
        if len(piece.payload) <= len(data) * (1 + CODE_SLACK_SHARE) + CODE_SLACK_BYTES:
            return piece
        message = "the named code would enlarge this data, so some of it is stored uncoded"
        warnings.warn(message, StoredBlockWarning, stacklevel=1)
        return stored
    rival = (
        encode_bytes(data, quick) if segment.guessed and _lzma_may_win(segment, piece) else stored
    )
    return piece if len(piece.payload) < len(rival.payload) else rival


def _encode_modelled(data: memoryview, grid: Grid | None, options: Options) -> Piece:
    level, request = options.level, options.request
    if grid is None:
        from squashcomp.pipeline.tables import encode_table

        return Piece(Method.TABLE, len(data), encode_table(bytes(data), level, request))
    if request is None:
        return _encode_numbers(to_array(data, grid), grid, level)
    return _encode_named(to_array(data, grid), grid, request)


def _encode_numbers(block: NDArray[Any], grid: Grid, level: str) -> Piece:
    from squashcomp.pipeline.arrays import encode_array

    payload = encode_array(block, level)
    if level == "max" and block.dtype.kind in "biu" and block.size <= MAX_VALUES_FOR_CODES:
        from squashcomp.codes.blocks import shortest_block

        matrix, counts = as_series(block, grid)
        coded = shortest_block(matrix)
        if coded is not None and len(coded) < len(payload):
            return Piece(Method.CODE, grid.nbytes, coded, counts)
    return Piece(Method.MODEL, grid.nbytes, payload, grid)


def _encode_named(block: NDArray[Any], grid: Grid, request: CodeRequest) -> Piece:
    from squashcomp.codes import blocks

    matrix, grid = as_series(block, grid)
    return Piece(Method.CODE, grid.nbytes, blocks.encode_block(matrix, request), grid)


def as_series(block: NDArray[Any], grid: Grid) -> tuple[NDArray[Any], Grid]:
    """The matrix for a named code. Bools that are bytes other than 0 and 1 count as bytes."""
    if block.dtype.kind == "b" and block.view(np.uint8).max() > 1:
        block = block.view(np.uint8)
        grid = Grid(block.dtype, grid.shape, grid.fortran)
    return to_series(block, grid), grid


def _lzma_may_win(segment: Segment, piece: Piece) -> bool:
    if not segment.is_table:
        return len(piece.payload) > lzma_floor(segment.data)
    from squashcomp.formats.table.cells import distinct_share

    # A sample cannot show rows that repeat far apart, which lzma gets almost free.
    distinct = distinct_share(segment.data)
    return len(piece.payload) > TABLE_DOUBT * estimate_lzma(segment.data) * distinct


def _decode_piece(piece: Piece) -> Buffer:
    if piece.grid is None and piece.method != Method.TABLE:
        return decode_bytes(piece)
    from squashcomp.compiler.float_mode import standard_floats

    with standard_floats():
        return _decode_modelled(piece)


def _decode_modelled(piece: Piece) -> Buffer:
    grid = piece.grid
    if grid is None:
        from squashcomp.pipeline.tables import decode_table

        return decode_table(piece.payload, piece.size)
    if piece.method == Method.MODEL:
        from squashcomp.pipeline.arrays import decode_array

        return to_bytes(decode_array(piece.payload, grid.dtype, grid.shape), grid)
    from squashcomp.codes import blocks

    matrix = blocks.decode_block(piece.payload, grid.dtype, series_shape(grid))
    return to_bytes(from_series(matrix, grid), grid)


def describe_piece(piece: Piece, headings: dict[int, list[bytes]]) -> list[Part]:
    """`headings` passes a table's header from block to block. It starts empty for each stream."""
    grid = piece.grid
    if piece.method == Method.TABLE:
        from squashcomp.pipeline.tables import describe_table

        return describe_table(piece.payload, headings)
    if grid is None:
        return [Part("", "none", piece.method.name.lower(), 0, len(piece.payload))]
    if piece.method == Method.MODEL:
        from squashcomp.pipeline.arrays import describe_array

        return describe_array(piece.payload, grid.dtype, grid.shape)
    from squashcomp.codes import blocks

    return blocks.describe_block(piece.payload, series_shape(grid))
