"""Compressing and restoring between binary files, which may be pipes, in bounded memory."""

from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest

from squashcomp.compiler.forks import fork_guard
from squashcomp.container.blocks import Block
from squashcomp.container.layout import array_grid
from squashcomp.container.source import Readable, Source, Writable, write_all
from squashcomp.container.stream import StreamReader, later_layouts, read_streams
from squashcomp.errors import require
from squashcomp.formats import npy
from squashcomp.payload.budget import plane_budget
from squashcomp.pipeline.decoding import Allowance, decode_blocks
from squashcomp.pipeline.joining import joined_grid, part_sink
from squashcomp.pipeline.options import Options
from squashcomp.pipeline.threads import thread_count


def compress_stream(source: Readable, sink: Writable, options: Options) -> None:
    with fork_guard():  # imported here, so that decompressing never loads the search
        from squashcomp.pipeline.encoding import file_frames

    for frame in file_frames(Source(source), options):
        write_all(sink, frame)


def decompress_stream(
    source: Readable, sink: Writable, *, threads: int | None = None, max_bytes: int | None = None
) -> None:
    """Restore each stream in turn. Streams made from ndarrays become one .npy file.

    Blocks are written as they pass their checks, so after an error the sink holds a first part.
    """
    with plane_budget(max_bytes):
        _restore_streams(Source(source), sink, thread_count(threads), Allowance(max_bytes))


def starts_with_array(source: Readable) -> bool:
    return array_grid(next(read_streams(Source(source))).layout) is not None


def _restore_streams(reader: Source, sink: Writable, threads: int, allowance: Allowance) -> None:
    rest = read_streams(reader)
    first = next(rest)
    streams, grid = chain([first], rest), array_grid(first.layout)
    if grid is None:
        _write_blocks(sink, allowance.admit(_file_blocks(streams)), threads)
        return
    allowance.spend(grid.nbytes)
    with reader.seekable() as file:  # the header must count the rows of the arrays that follow
        later = list(map(array_grid, later_layouts(file)))
        whole = joined_grid([grid, *later])
        assert whole is not None
        allowance.spend(whole.nbytes - grid.nbytes)
        write_all(sink, npy.write_header(whole))
        for stream, part in zip_longest(streams, [grid, *later]):
            require(
                stream and part and array_grid(stream.layout) == part,
                "it changed while it was read",
            )
            assert stream is not None and part is not None
            with part_sink(sink, part, whole) as rows:
                _write_blocks(rows, stream.blocks(), threads)


def _file_blocks(streams: Iterable[StreamReader]) -> Iterator[Block]:
    for number, stream in enumerate(streams):
        if grid := array_grid(stream.layout):
            joined_grid([*[None] * number, grid])  # which refuses an array after files
        yield from stream.blocks()


def _write_blocks(sink: Writable, blocks: Iterable[Block], threads: int) -> None:
    for data in decode_blocks(blocks, threads):
        write_all(sink, data)
