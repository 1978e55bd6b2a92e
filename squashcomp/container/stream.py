"""A stream, written and read in order: one whole frame, or a head, blocks and an index."""

from collections.abc import Iterator
from contextlib import suppress
from types import TracebackType
from typing import BinaryIO

from squashcomp.container.blocks import Block, pack_block, pack_whole, unpack_block, unpack_whole
from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.container.frames import (
    ESCAPED,
    MAGIC,
    MARKER,
    Frame,
    ReadingVersion,
    Role,
    pack_frame,
    peek_opening,
    read_frame,
    refuse_newer_version,
)
from squashcomp.container.index import Index, pack_index, unpack_index
from squashcomp.container.layout import (
    Layout,
    array_grid,
    read_layout,
    read_wav_format,
    write_layout,
)
from squashcomp.container.limits import MAX_BLOCKS
from squashcomp.container.source import Source
from squashcomp.errors import CorruptDataError, InputError, require


class Blame:
    """Names the part of a stream in any `CorruptDataError` raised within."""

    def __init__(self, part: str) -> None:
        self._part = part

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if isinstance(error, CorruptDataError):
            reason = str(error).removeprefix("corrupt data: ")
            error.args = (f"corrupt data in {self._part}: {reason}",)


def whole_frame(layout: Layout, block: Block) -> bytes:
    return pack_frame(Role.WHOLE, pack_whole(layout, block))


def head_frame(layout: Layout, role: Role = Role.HEAD, fixed_size: bool = False) -> bytes:
    out = FieldWriter()
    write_layout(out, layout, fixed_size)
    out.raw(layout.wav_format)
    return pack_frame(role, out.getvalue())


def unpack_head(frame: Frame) -> Layout:
    fields = FieldReader(frame.body)
    with ReadingVersion(frame.version):
        layout = read_layout(fields)
    return read_wav_format(fields, layout)


def block_frame(block: Block, index: Index) -> bytes:
    """The frame that puts a block after those in the index. The caller then adds it."""
    if len(index) == MAX_BLOCKS:
        raise InputError(f"a stream can hold at most {MAX_BLOCKS} blocks")
    placed = block._replace(number=len(index) + 1, offset=index.offsets[-1])
    return pack_frame(Role.BLOCK, pack_block(placed))


def index_frame(layout: Layout, index: Index) -> bytes:
    return pack_frame(Role.INDEX, pack_index(layout, index))


class StreamReader:
    """Checks one stream as it goes by.

    A file's length is unknown while its head is written, so `layout` is final only once `blocks`
    has run to its end. An array's is final from the start.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self.whole: Block | None = None
        if not MAGIC.startswith(source.peek(len(MAGIC))):
            raise CorruptDataError(
                f"corrupt data: unexpected bytes after the stream that ends at {source.position}"
                if source.position
                else "not squashcomp data, or its first bytes are damaged"
            )
        refuse_newer_version(source)
        with Blame("the first frame"):
            frame = read_frame(source)
            if frame.role == Role.WHOLE:
                self.layout, self.whole = unpack_whole(frame)
            else:
                require(frame.role in (Role.HEAD, Role.UNFINISHED), "the head is missing")
                self.layout = unpack_head(frame)
        if frame.role == Role.UNFINISHED:
            raise CorruptDataError(
                "the file is unfinished, as its Writer was never closed: "
                "`squashcomp recover` saves the blocks that it has"
            )

    def blocks(self) -> Iterator[Block]:
        yield from self._framed_blocks() if self.whole is None else [self.whole]
        self._source.skip_zeros()  # tar pads what it writes to a pipe or a tape

    def _framed_blocks(self) -> Iterator[Block]:
        seen = Index()
        grid = array_grid(self.layout)
        while True:
            with Blame(self._next_part(len(seen) + 1)):
                frame = read_frame(self._source)
                if frame.role == Role.INDEX:
                    self._finish(frame, seen)
                    return
                block = read_block(frame, len(seen) + 1, seen.offsets[-1])
                seen.add(frame.size, block.size, frame.checksum)
                require(grid is None or seen.offsets[-1] <= grid.nbytes, "it overruns the array")
            yield block

    def _next_part(self, number: int) -> str:
        tag = self._source.peek(len(MARKER) + 1)[len(MARKER) :]
        part = "the index" if tag and tag[0] & ~ESCAPED == Role.INDEX else f"block {number}"
        return f"{part}, at byte {self._source.position}"

    def _finish(self, frame: Frame, seen: Index) -> None:
        layout, index = unpack_index(frame)
        require(len(index) == len(seen), f"it lists {len(index)} blocks, not {len(seen)}")
        pairs = zip(index.checksums, seen.checksums, strict=True)
        for number, (listed, found) in enumerate(pairs, 1):
            require(listed == found, f"block {number} belongs to another stream")
        require(index == seen, "it does not match the blocks")
        self.settle(layout)

    def settle(self, final: Layout) -> None:
        """Take the index's layout in place of the head's."""
        require(head_fits(self.layout, final), "it does not match the head")
        self.layout = final


def head_fits(head: Layout, final: Layout) -> bool:
    """Whether a head can belong to the stream whose index has this layout."""
    return head == final if array_grid(final) else head.kind == final.kind


def read_block(frame: Frame, number: int, offset: int) -> Block:
    """The block in a frame, which must be the one expected there."""
    require(frame.role == Role.BLOCK, "it is missing")
    block = unpack_block(frame)
    require(block.number == number, f"block {block.number} stands in its place")
    require(block.offset == offset, "its offset is wrong")
    return block


def read_streams(source: Source) -> Iterator[StreamReader]:
    """Concatenated streams in turn. Each one's blocks must be read before the next is asked for."""
    yield StreamReader(source)
    while not source.at_end():
        yield StreamReader(source)


def later_layouts(file: BinaryIO) -> list[Layout]:
    """Of the streams that start further on, found by hopping from frame to frame.

    Damage ends the search, and is left for a `StreamReader` to name. The file does not move.
    """
    layouts = []
    origin = position = file.tell()
    with suppress(CorruptDataError):
        while True:
            source = Source(file)
            source.skip_zeros()
            opening = peek_opening(source)  # which also fails at the end
            position += source.position + opening.frame_bytes
            if opening.tag & ~ESCAPED in (Role.WHOLE, Role.HEAD):
                layouts.append(StreamReader(source).layout)
            file.seek(position)
    file.seek(origin)
    return layouts
