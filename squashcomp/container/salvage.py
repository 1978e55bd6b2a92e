"""Sorting the intact frames of a damaged file into the streams that they came from."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from squashcomp.container.blocks import Block, Method, unpack_block, unpack_whole
from squashcomp.container.frames import Frame, Role, find_frames
from squashcomp.container.index import Index, unpack_index
from squashcomp.container.layout import Kind, Layout
from squashcomp.container.source import Source
from squashcomp.container.stream import unpack_head
from squashcomp.errors import CorruptDataError


class Found(NamedTuple):
    """An intact block, without its payload."""

    number: int
    offset: int
    size: int
    position: int  # of its frame
    checksum: bytes  # of its frame

    @property
    def end(self) -> int:
        return self.offset + self.size


@dataclass
class Remains:
    """What is left of one stream."""

    layout: Layout | None = None  # None if both the head and the index are lost
    unfinished: bool = False
    index: Index | None = None
    has_table_piece: bool = False
    found: dict[int, Found] = field(default_factory=dict)

    def add(self, block: Block, position: int, frame: Frame) -> None:
        self.found[block.number] = Found(
            block.number, block.offset, block.size, position, frame.checksum
        )
        self.has_table_piece |= any(piece.method == Method.TABLE for piece in block.pieces)

    @property
    def is_table(self) -> bool:
        return self.has_table_piece if self.layout is None else self.layout.kind == Kind.TABLE

    def blocks(self) -> list[Found]:
        """The blocks in order, less any that the index or the block before contradicts."""
        kept: list[Found] = []
        for number, block in sorted(self.found.items()):
            if self.index is not None:
                listed = self.index.checksums[number - 1 : number] == [block.checksum]
                place = [block.offset, block.end]
                if not listed or self.index.offsets[number - 1 : number + 1] != place:
                    continue
            if not kept or block.offset >= kept[-1].end:
                kept.append(block)
        return kept


def survey(source: Source) -> tuple[list[Remains], int]:
    """The streams in a file, and how many of its bytes belong to no intact frame."""
    streams: list[Remains] = []
    intact = 0
    for position, frame in find_frames(source):
        with suppress(CorruptDataError):
            _place(frame, position, streams)
            intact += frame.size
    return streams, source.position - intact


def _place(frame: Frame, position: int, streams: list[Remains]) -> None:
    current = streams[-1] if streams and streams[-1].index is None else Remains()
    if frame.role == Role.WHOLE:
        layout, block = unpack_whole(frame)
        index = Index()
        index.add(frame.size, block.size, frame.checksum)
        current = Remains(layout, index=index)
        current.add(block, position, frame)
    elif frame.role == Role.BLOCK:
        block = unpack_block(frame)
        twin = current.found.get(block.number)
        if twin is not None and twin.checksum != frame.checksum:
            current = Remains()  # the end of one stream and the start of the next are both lost
        current.add(block, position, frame)
    elif frame.role == Role.INDEX:
        current.layout, current.index = unpack_index(frame)
    else:
        unfinished = frame.role == Role.UNFINISHED
        current = Remains(unpack_head(frame), unfinished=unfinished)
    if not streams or current is not streams[-1]:
        streams.append(current)
