"""What is left of one stream in a damaged file."""

from dataclasses import dataclass, field
from typing import NamedTuple

from squashcomp.container.blocks import Block, Method
from squashcomp.container.frames import Frame
from squashcomp.container.index import Index
from squashcomp.container.layout import Grid, Kind, Layout, array_grid


class Found(NamedTuple):
    """An intact block, without its payload."""

    number: int
    offset: int
    size: int
    place: range  # of its frame in the file
    checksum: bytes  # of its frame
    grid: Grid | None  # of its numbers, if they are modelled
    is_table: bool

    @classmethod
    def of(cls, block: Block, frame: Frame, place: range) -> "Found":
        grid = next((piece.grid for piece in block.pieces if piece.grid), None)
        is_table = any(piece.method == Method.TABLE for piece in block.pieces)
        return cls(block.number, block.offset, block.size, place, frame.checksum, grid, is_table)

    @property
    def end(self) -> int:
        return self.offset + self.size

    def is_listed(self, index: Index) -> bool:
        extent = index.offsets[self.number - 1 : self.number + 1]
        listed = index.checksums[self.number - 1 : self.number]
        return listed == [self.checksum] and extent == [self.offset, self.end]


@dataclass
class Remains:
    place: range  # in the file, from its first intact frame to its last
    layout: Layout | None = None  # None if both the head and the index are lost
    has_head: bool = False
    unfinished: bool = False
    index: Index | None = None
    blocks: list[Found] = field(default_factory=list)  # in order, and none overlaps the next
    intact_bytes: int = 0  # of its frames

    @property
    def is_table(self) -> bool:
        if self.layout is None:
            return any(block.is_table for block in self.blocks)
        return self.layout.kind == Kind.TABLE

    @property
    def array(self) -> Grid | None:
        return None if self.layout is None else array_grid(self.layout)

    @property
    def found_end(self) -> int:
        """Of the last intact block, in the restored bytes."""
        return self.blocks[-1].end if self.blocks else 0

    @property
    def total_bytes(self) -> int | None:
        """What the stream restored to, if that is known."""
        if self.index is not None:
            return self.index.offsets[-1]
        return None if self.array is None or self.unfinished else self.array.nbytes

    def index_of_blocks(self) -> Index:
        """The index that the stream had, if none of its blocks is lost."""
        index = Index()
        for block in self.blocks:
            index.add(len(block.place), block.size, block.checksum)
        return index

    def has_room_for(self, block: Found) -> bool:
        """Whether a block could come later in this stream."""
        number = self.blocks[-1].number if self.blocks else 0
        skipped = block.offset - self.found_end
        follows = skipped == 0 if block.number == number + 1 else skipped > 0
        total = self.total_bytes
        return block.number > number and follows and (total is None or block.end <= total)

    def extend_to(self, place: range, intact_bytes: int) -> None:
        self.place = range(min(self.place.start, place.start), max(self.place.stop, place.stop))
        self.intact_bytes += intact_bytes
