"""A segment → a piece: choosing its method.

The encoders are imported where they are used, so that a job loads only the kernels that it needs.
"""

import warnings
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from squashcomp.codes.request import CodeRequest
from squashcomp.container.blocks import Method, Piece, Segment
from squashcomp.container.layout import Grid
from squashcomp.payload.samples import as_series, to_array
from squashcomp.search.general import encode_bytes, estimate_lzma, lzma_floor
from squashcomp.search.levels import Level

# A named code keeps a block that it enlarges by less than this, so that a short series still
# shows the code's real length while noise grows by at most 0.1% + 64 bytes.
CODE_SLACK_BYTES = 32
CODE_SLACK_SHARE = 1 / 2048
# lzma is run in full where a table takes more than this share of lzma's estimated size.
TABLE_DOUBT = 0.6


class StoredBlockWarning(UserWarning):
    """The named code would have enlarged a block, so the block was stored as it is."""


def encode_segment(segment: Segment, level: Level, request: CodeRequest | None) -> Piece:
    data, grid = segment.data, segment.grid
    if grid is None and not segment.is_table:
        return encode_bytes(data, level)
    from squashcomp.compiler.float_mode import StandardFloats

    with StandardFloats():
        piece = _encode_modelled(data, grid, level, request)

    stored = Piece(Method.STORED, len(data), data)
    if request is not None:
        if len(piece.payload) <= len(data) * (1 + CODE_SLACK_SHARE) + CODE_SLACK_BYTES:
            return piece
        message = "the named code would enlarge this data, so some of it is stored uncoded"
        warnings.warn(message, StoredBlockWarning, stacklevel=1)
        return stored
    in_doubt = segment.guessed and _lzma_may_win(segment, piece)
    rival = encode_bytes(data, level) if in_doubt else stored
    best = piece if len(piece.payload) < len(rival.payload) else rival
    if in_doubt or (grid is None and not level.mixture):
        return best
    from squashcomp.search.net import general_rival, mixed_rival

    if grid is not None:
        best = general_rival(data, grid.item_bytes, len(best.payload), level.lzma_preset) or best
    return (mixed_rival(data, len(best.payload)) if level.mixture else None) or best


def _encode_modelled(
    data: memoryview, grid: Grid | None, level: Level, request: CodeRequest | None
) -> Piece:
    if grid is None:
        from squashcomp.search.table.encoding import encode_table

        return Piece(Method.TABLE, len(data), encode_table(bytes(data), level, request))
    if request is None:
        return _encode_numbers(to_array(data, grid), grid, level)
    return _encode_named(to_array(data, grid), grid, request)


def _encode_numbers(block: NDArray[Any], grid: Grid, level: Level) -> Piece:
    from squashcomp.search.arrays import encode_array
    from squashcomp.search.views import plainer_dtype

    if (plainer := plainer_dtype(block)) is not None:
        block, grid = block.view(plainer), replace(grid, dtype=plainer)
    payload = encode_array(block, level)
    if block.dtype.kind in "biu" and block.size <= level.named_codes_up_to:
        from squashcomp.search.codes.choice import shortest_block

        matrix, counts = as_series(block, grid)
        coded = shortest_block(matrix)
        if coded is not None and len(coded) < len(payload):
            return Piece(Method.CODE, grid.nbytes, coded, counts)
    return Piece(Method.MODEL, grid.nbytes, payload, grid)


def _encode_named(block: NDArray[Any], grid: Grid, request: CodeRequest) -> Piece:
    from squashcomp.search.codes.choice import encode_matrix

    matrix, grid = as_series(block, grid)
    return Piece(Method.CODE, grid.nbytes, encode_matrix(matrix, request), grid)


def _lzma_may_win(segment: Segment, piece: Piece) -> bool:
    if not segment.is_table:
        return len(piece.payload) > lzma_floor(segment.data)
    from squashcomp.search.table.cells import distinct_share

    # A sample cannot show rows that repeat far apart, which lzma gets almost free.
    distinct = distinct_share(segment.data)
    return len(piece.payload) > TABLE_DOUBT * estimate_lzma(segment.data) * distinct
