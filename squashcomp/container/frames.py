"""Frames: the checksummed units that a stream is a sequence of.

Every frame opens with the magic and the version. Wherever the magic occurs inside a body, as it
does in an archive of compressed files, a zero is put after it. So a frame can be found by
searching, with no trust in any length before it, and a nested stream is never taken for this one.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from zlib_ng import zlib_ng  # zlib's own CRC-32, several times as fast

from squashcomp.container.fields import Buffer, FieldReader, FieldWriter
from squashcomp.container.limits import MAX_FRAME_BYTES
from squashcomp.container.source import READ_BYTES, Source
from squashcomp.errors import (
    CorruptDataError,
    UnknownIdError,
    UnsupportedVersionError,
    require,
    require_known,
)

# Frozen: stored files depend on these constants.
MAGIC = b"\x89SQZ"
VERSION = 2  # seven bits; the eighth makes the parity odd, which tells damage from a new version
CLOSED_VERSION = 1  # no id is ever added to it
MARKER = MAGIC + bytes([VERSION])
ANY_MARKER = re.compile(MAGIC + b"[%c%c]" % (CLOSED_VERSION, VERSION))
ESCAPED_MAGIC = MAGIC + b"\0"
ESCAPED = 0x10  # added to the role where the body has escapes
CHECKSUM_BYTES = 4
MAX_OPENING_BYTES = len(MARKER) + 1 + 4  # marker, role, length
MIN_FRAME_BYTES = len(MARKER) + 2 + CHECKSUM_BYTES


class Role(IntEnum):
    WHOLE = 0  # a stream of one block, all in this frame
    HEAD = 1
    BLOCK = 2
    INDEX = 3
    UNFINISHED = 4  # stands in for the head until a `Writer` is closed


class Frame(NamedTuple):
    role: Role
    body: memoryview
    size: int  # as stored, from the magic to the checksum
    checksum: bytes
    version: int


class ReadingVersion:
    """For the content of an intact frame, where an unknown id is a later release's addition."""

    def __init__(self, version: int) -> None:
        self._version = version

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, UnknownIdError) and self._version != CLOSED_VERSION:
            reason = str(error).removeprefix("corrupt data: ")
            raise UnsupportedVersionError(
                f"the data was written by a newer release, and {reason} to this one: "
                "upgrade squashcomp"
            ) from None


def checksum(*buffers: Buffer) -> bytes:
    crc = 0
    for buffer in buffers:
        crc = zlib_ng.crc32(buffer, crc)
    return crc.to_bytes(CHECKSUM_BYTES, "little")


def pack_frame(role: Role, body: bytes) -> bytes:
    escaped = body.replace(MAGIC, ESCAPED_MAGIC)
    fields = FieldWriter()
    fields.raw(MARKER)
    fields.uint(role + ESCAPED * (len(escaped) > len(body)))
    fields.uint(len(escaped))
    opening = fields.getvalue()
    return b"".join((opening, escaped, checksum(opening, escaped)))


class Opening(NamedTuple):
    """What stands before a frame's body. No checksum has vouched for it yet."""

    version: int
    tag: int
    body: slice

    @property
    def frame_bytes(self) -> int:
        return int(self.body.stop) + CHECKSUM_BYTES


def peek_opening(source: Source) -> Opening:
    fields = FieldReader(source.peek(MAX_OPENING_BYTES))
    require(fields.remaining == MAX_OPENING_BYTES, "the data is cut short")
    marker = fields.raw(len(MARKER))
    require(ANY_MARKER.match(marker), "the magic or version is damaged")
    tag = fields.raw(1)[0]
    length = fields.uint(MAX_FRAME_BYTES, "the length")
    return Opening(marker[-1], tag, slice(fields.position, fields.position + length))


def read_frame(source: Source) -> Frame:
    """Take the next frame. Nothing in its body is looked at before the checksum has matched."""
    version, tag, _ = opening = peek_opening(source)
    data = source.take(opening.frame_bytes)
    require(len(data) == opening.frame_bytes, "the data is cut short")
    stored = bytes(data[-CHECKSUM_BYTES:])
    require(checksum(data[:-CHECKSUM_BYTES]) == stored, "the checksum does not match")
    with ReadingVersion(version):
        require_known(tag & ~ESCAPED <= Role.UNFINISHED, "the frame's role")
    body = data[opening.body]
    if tag & ESCAPED:
        body = memoryview(bytes(body).replace(ESCAPED_MAGIC, MAGIC))
    return Frame(Role(tag & ~ESCAPED), body, len(data), stored, version)


def refuse_newer_version(source: Source) -> None:
    """For the start of a stream. Further in, any other version is damage."""
    opening = source.peek(len(MARKER))
    if opening[:-1] == MAGIC and opening[-1].bit_count() % 2 and opening[-1] & 0x7F > VERSION:
        raise UnsupportedVersionError(
            f"the data is in format version {opening[-1] & 0x7F}, and this release reads "
            f"versions up to {VERSION}: upgrade squashcomp"
        )


def find_frames(source: Source) -> Iterator[tuple[int, Frame]]:
    """Every intact frame with its position, whatever lies between them."""
    for position, data in _split_at_markers(source):
        try:
            yield position, read_frame(Source(data))
        except CorruptDataError:
            continue


def _split_at_markers(source: Source) -> Iterator[tuple[int, bytearray]]:
    pending = bytearray()
    while chunk := source.take(READ_BYTES):
        searched = max(1, len(pending) - len(MARKER))
        pending += chunk
        while True:
            marker = ANY_MARKER.search(pending, searched)
            end = marker.start() if marker else -1
            if end < 0 and len(pending) > MAX_FRAME_BYTES + READ_BYTES:
                end = len(pending) - len(MARKER)  # no frame is this long, so let it go
            if end < 0:
                break
            yield source.position - len(pending), pending[:end]
            del pending[:end]
            searched = 1
    yield source.position - len(pending), pending
