"""Compressing and restoring between binary files, which may be pipes, in bounded memory."""

from collections.abc import Iterator

from squashcomp.container.blocks import Block, Method, Piece
from squashcomp.container.frames import checksum
from squashcomp.container.layout import array_grid
from squashcomp.container.source import Readable, Source, Writable, write_all
from squashcomp.container.stream import read_streams
from squashcomp.formats import npy
from squashcomp.pipeline.decoding import Allowance, decode_blocks
from squashcomp.pipeline.encoding import file_frames
from squashcomp.pipeline.options import Options, thread_count


def compress_stream(source: Readable, sink: Writable, options: Options) -> None:
    for frame in file_frames(Source(source), options):
        write_all(sink, frame)


def decompress_stream(
    source: Readable, sink: Writable, *, threads: int | None = None, max_bytes: int | None = None
) -> None:
    """Restore each stream in turn; one made from an ndarray becomes a .npy file.

    Blocks are written as they pass their checks, so after an error the sink holds a first part.
    """
    threads = thread_count(threads)
    for data in decode_blocks(_file_blocks(Source(source), Allowance(max_bytes)), threads):
        write_all(sink, data)


def _file_blocks(source: Source, allowance: Allowance) -> Iterator[Block]:
    for stream in read_streams(source):
        grid = array_grid(stream.layout)
        if grid is None:
            yield from allowance.admit(stream.blocks())
        else:
            allowance.spend(grid.nbytes)
            header = npy.write_header(grid)
            yield Block([Piece(Method.STORED, len(header), header)], checksum(header))
            yield from stream.blocks()
