"""A piece → the bytes that it restores.

The decoders are imported where they are used, so that a job loads only the kernels that it needs.
"""

from squashcomp.container.blocks import Method, Piece
from squashcomp.container.fields import Buffer
from squashcomp.payload.general import HEADER_DICTIONARY, unpack
from squashcomp.payload.samples import from_series, series_shape, to_bytes


def decode_piece(piece: Piece) -> Buffer:
    if piece.grid is None and piece.method != Method.TABLE:
        return unpack(piece.method, piece.payload, piece.size, HEADER_DICTIONARY)
    from squashcomp.compiler.float_mode import StandardFloats

    with StandardFloats():
        return _decode_modelled(piece)


def _decode_modelled(piece: Piece) -> Buffer:
    grid = piece.grid
    if grid is None:
        from squashcomp.payload.table.codec import decode_table

        return decode_table(piece.payload, piece.size)
    if piece.method == Method.MODEL:
        from squashcomp.payload.arrays import decode_array

        return to_bytes(decode_array(piece.payload, grid.dtype, grid.shape), grid)
    from squashcomp.codes.blocks import decode_matrix

    matrix = decode_matrix(piece.payload, grid.dtype, series_shape(grid))
    return to_bytes(from_series(matrix, grid), grid)
