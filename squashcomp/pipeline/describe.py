"""What is inside a compressed file, and where its bytes went, without decoding it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from squashcomp.compiler.forks import fork_guard
from squashcomp.container.blocks import Method, Piece
from squashcomp.container.frames import ReadingVersion
from squashcomp.container.parts import Part
from squashcomp.container.source import Readable, Source
from squashcomp.container.stream import Blame, read_streams
from squashcomp.errors import require
from squashcomp.payload.samples import series_shape

OTHER_BYTES = "other bytes"  # in a file of numbers: its header, and blocks that no model shrank


@dataclass(frozen=True)
class StreamInfo:
    """One stream. `container_bytes` and the sizes of the parts add up to `packed_bytes`."""

    kind: str  # array, npy, wav, raw, table or bytes
    dtype: np.dtype[Any] | None  # None for a table, or for bytes
    shape: tuple[int, ...] | None
    int24: bool  # each int32 takes three bytes in the file
    original_bytes: int
    packed_bytes: int
    blocks: int
    container_bytes: int
    parts: list[Part]  # summed over the blocks, by column, transform and model


def describe_stream(source: Readable) -> list[StreamInfo]:
    """Each of a file's concatenated streams. Every frame's checksum is checked on the way."""
    reader = Source(source)
    streams, start = [], 0
    for stream in read_streams(reader):
        totals: dict[tuple[str, str, str], tuple[int, int]] = {}
        headings: dict[int, list[bytes]] = {}
        blocks = size = 0
        for block in stream.blocks():
            blocks, size = blocks + 1, size + block.size
            for piece in block.pieces:
                with Blame(f"block {block.number}"), ReadingVersion(block.version), fork_guard():
                    parts = describe_piece(piece, headings)
                    accounted = sum(part.size for part in parts)
                    require(accounted == len(piece.payload), "its parts do not add up")
                is_extra = piece.grid is None and stream.layout.grid is not None
                for part in parts:
                    key = (OTHER_BYTES if is_extra else part.column, part.transform, part.model)
                    parameters, coded = totals.get(key, (0, 0))
                    totals[key] = (parameters + part.parameter_bytes, coded + part.coded_bytes)
        parts = [Part(*key, *sizes) for key, sizes in totals.items()]
        grid, packed = stream.layout.grid, reader.position - start
        streams.append(
            StreamInfo(
                kind=stream.layout.kind.name.lower(),
                dtype=None if grid is None else grid.dtype,
                shape=None if grid is None else grid.user_shape,
                int24=grid is not None and grid.narrow_bytes == 3,
                original_bytes=size,
                packed_bytes=packed,
                blocks=blocks,
                container_bytes=packed - sum(part.size for part in parts),
                parts=parts,
            )
        )
        start = reader.position
    return streams


def describe_piece(piece: Piece, headings: dict[int, list[bytes]]) -> list[Part]:
    """`headings` passes a table's header from block to block. It starts empty for each stream."""
    grid = piece.grid
    if piece.method == Method.TABLE:
        from squashcomp.pipeline.table_parts import describe_table

        return describe_table(piece.payload, headings)
    if grid is None:
        return [Part("", "none", piece.method.name.lower(), 0, len(piece.payload))]
    if piece.method == Method.MODEL:
        from squashcomp.payload.arrays import describe_array

        return describe_array(piece.payload, grid.dtype, grid.shape)
    from squashcomp.codes.blocks import describe_matrix

    return describe_matrix(piece.payload, series_shape(grid))
