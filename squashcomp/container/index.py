"""The index that ends a stream of several blocks, and finding a block through it."""

import os
from dataclasses import dataclass, field
from typing import BinaryIO

from squashcomp.container.blocks import check_extent
from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.container.frames import (
    ANY_MARKER,
    CHECKSUM_BYTES,
    MAX_OPENING_BYTES,
    Frame,
    ReadingVersion,
    read_frame,
)
from squashcomp.container.layout import Layout, read_layout, read_wav_format, write_layout
from squashcomp.container.limits import MAX_BLOCK_BYTES, MAX_BLOCKS, MAX_FRAME_BYTES
from squashcomp.container.source import Source
from squashcomp.errors import require

# Free: these are no part of the format.
FIRST_SEARCH_BYTES = 1 << 14


@dataclass
class Index:
    """Where each block starts, with one more entry for the end of the last."""

    positions: list[int] = field(default_factory=lambda: [0])  # counted from the first block
    offsets: list[int] = field(default_factory=lambda: [0])  # in the restored bytes
    checksums: list[bytes] = field(default_factory=list)  # of the frames, tying them to this stream

    def __len__(self) -> int:
        return len(self.checksums)

    def add(self, frame_bytes: int, size: int, checksum: bytes) -> None:
        self.positions.append(self.positions[-1] + frame_bytes)
        self.offsets.append(self.offsets[-1] + size)
        self.checksums.append(checksum)

    def add_frame(self, frame: bytes, size: int) -> None:
        self.add(len(frame), size, frame[-CHECKSUM_BYTES:])


def pack_index(layout: Layout, index: Index) -> bytes:
    out = FieldWriter()
    write_layout(out, layout)
    out.uint(len(index))
    for i, checksum in enumerate(index.checksums):
        out.uint(index.positions[i + 1] - index.positions[i])
        out.uint(index.offsets[i + 1] - index.offsets[i])
        out.raw(checksum)
    out.raw(layout.wav_format)
    return out.getvalue()


def unpack_index(frame: Frame) -> tuple[Layout, Index]:
    fields = FieldReader(frame.body)
    with ReadingVersion(frame.version):
        layout = read_layout(fields)
    index = Index()
    for _ in range(fields.uint(MAX_BLOCKS, "the number of blocks")):
        frame_bytes = fields.uint(MAX_FRAME_BYTES, "a frame's length")
        size = fields.uint(MAX_BLOCK_BYTES, "a block's size")
        index.add(frame_bytes, size, bytes(fields.raw(CHECKSUM_BYTES)))
    check_extent(layout, index.offsets[-1])
    return read_wav_format(fields, layout), index


def read_last_frame(file: BinaryIO) -> tuple[int, Frame]:
    """The frame that ends a file, and its position, found by searching backwards for its marker."""
    end = _end_before_zeros(file)
    reach, start = FIRST_SEARCH_BYTES, -1
    while start < 0:
        first = file.seek(max(0, end - reach))
        tail = file.read(end - first)
        markers = ANY_MARKER.finditer(tail, 0, len(tail) - CHECKSUM_BYTES)
        start = max((marker.start() for marker in markers), default=-1)
        searched_all = reach >= min(end, MAX_FRAME_BYTES + MAX_OPENING_BYTES + CHECKSUM_BYTES)
        require(start >= 0 or not searched_all, "it is missing")
        reach *= 4
    position = file.seek(first + start)
    frame = read_frame(Source(file))  # its checksum may itself end in zeros
    require(position + frame.size >= end, "unexpected bytes follow it")
    return position, frame


def _end_before_zeros(file: BinaryIO) -> int:
    end = file.seek(0, os.SEEK_END)
    while end:
        start = file.seek(max(0, end - FIRST_SEARCH_BYTES))
        if kept := file.read(end - start).rstrip(b"\0"):
            return start + len(kept)
        end = start
    return 0
