"""An array or a file → the frames of its stream."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from numpy.typing import NDArray

from squashcomp.compiler.forks import fork_guard
from squashcomp.container.blocks import Block, Segment
from squashcomp.container.frames import checksum
from squashcomp.container.index import Index
from squashcomp.container.layout import Kind, Layout
from squashcomp.container.source import Source
from squashcomp.container.stream import block_frame, head_frame, index_frame, whole_frame
from squashcomp.errors import InputError
from squashcomp.formats.detection import FileCutter
from squashcomp.formats.segments import array_segments, into_blocks, stored_order
from squashcomp.payload.pieces import decode_piece
from squashcomp.pipeline.copies import changeable, private
from squashcomp.pipeline.options import Options, require_integers
from squashcomp.pipeline.threads import look_ahead, ordered_map
from squashcomp.pipeline.verification import verified
from squashcomp.search.levels import LEVELS
from squashcomp.search.pieces import encode_segment

Shared = NDArray[Any] | None  # memory that the caller may change meanwhile


def array_frames(array: NDArray[Any], options: Options) -> Iterator[bytes]:
    if options.item is not None or options.channels is not None:
        raise InputError("dtype and channels describe raw bytes; an array has its own")
    array, grid = stored_order(array)
    require_integers(grid, options)
    layout = Layout(Kind.ARRAY, grid)
    segments = array_segments(array, grid, options.hints.growth)
    return _frames(segments, lambda: layout, options, changeable(array))


def file_frames(source: Source, options: Options, shared: Shared = None) -> Iterator[bytes]:
    cutter = FileCutter(source, options.hints)
    layout, segments = cutter.layout, cutter.segments()
    if layout.grid is not None:
        require_integers(layout.grid, options)
    elif layout.kind == Kind.BYTES and options.request is not None and not source.at_end():
        raise InputError(
            "the named codes take integers, and none were found: this is no .npy file, WAV file "
            "or table of numbers. Give a dtype if it is raw binary, or use model auto"
        )
    if layout.kind == Kind.TABLE and options.request is not None:
        segments = _requiring_numbers(segments, options.request.model)
    return _frames(segments, lambda: cutter.layout, options, shared)


def _requiring_numbers(segments: Iterable[Segment], model: str) -> Iterator[Segment]:
    """A table's segments. Some may hold only a preamble or a footer, but not all of them."""
    found = False
    for segment in segments:
        with fork_guard():
            from squashcomp.search.table.encoding import has_numbers

            found = found or has_numbers(bytes(segment.data))
        yield segment
    if not found:
        raise InputError(f"the {model} code needs a column of numbers, and this text has none")


def _encode_privately(segments: list[Segment], options: Options, shared: Shared) -> Block:
    return encode_block([private(segment, shared) for segment in segments], options)


def encode_blocks(
    blocks: Iterable[list[Segment]], options: Options, shared: Shared = None
) -> Iterator[Block]:
    # The named codes hold the GIL, so threads would only delay a Ctrl-C.
    threads = options.threads if options.request is None else 1
    return ordered_map(partial(_encode_privately, options=options, shared=shared), blocks, threads)


def _frames(
    segments: Iterable[Segment], layout: Callable[[], Layout], options: Options, shared: Shared
) -> Iterator[bytes]:
    """`layout` gives what is known so far, which is everything once the segments have run out."""
    stated = layout()
    count, blocks = look_ahead(into_blocks(segments), 2)
    if count == 1:
        yield whole_frame(layout(), _encode_privately(next(blocks), options, shared))
        return
    yield head_frame(stated)
    index = Index()
    for block in encode_blocks(blocks, options, shared):
        frame = block_frame(block, index)
        index.add_frame(frame, block.size)
        yield frame
    yield index_frame(layout(), index)


def encode_block(segments: Sequence[Segment], options: Options) -> Block:
    """Nothing else may change the segments' bytes meanwhile."""
    original, pieces = checksum(*(segment.data for segment in segments)), []
    with fork_guard():
        for segment in segments:
            piece = encode_segment(segment, LEVELS[options.level], options.request)
            pieces.append(verified(piece, segment.data, decode_piece) if options.verify else piece)
    return Block(pieces, original)
