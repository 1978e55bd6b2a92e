"""Where the samples of a WAV file lie: RIFF, big-endian RIFX, and 64-bit RF64 and BW64.

Recorders that crash or write to a pipe leave lengths that are zero, too short or all ones, so the
stated length of the samples is believed only where a chunk, a tag or padding follows it.
"""

import re
import struct
from functools import partial

import numpy as np

from squashcomp.container.layout import NARROW_INT64_BYTES, Grid, Kind, Layout
from squashcomp.container.source import Source
from squashcomp.errors import require
from squashcomp.formats.segments import Hints, Located, row_segments

BYTE_ORDERS = {b"RIFF": "<", b"RF64": "<", b"BW64": "<", b"RIFX": ">"}
FORM_BYTES = 12  # "RIFF", a length, "WAVE"
CHUNK_HEADER_BYTES = 8
FORMAT_BYTES = 16
SUBFORMAT_AT = 24  # in an extensible format chunk: a GUID whose first field is the real tag
DS64_DATA_SIZE_AT = 8
UNKNOWN_LENGTH = 0xFFFFFFFF
MAX_LENGTH = 1 << 62  # longer than any file, and short enough for a grid
MAX_METADATA_BYTES = 1 << 25  # before the samples; cover art takes a few megabytes
MAX_CHUNKS = 1024
CHUNK_NAME = re.compile(rb"[\w ]{4}")
LOOK_PAST_BYTES = 1 + CHUNK_HEADER_BYTES  # a pad byte may come first
TAG = re.compile(rb"ID3[\2-\4]|TAG|APETAGEX|LYRICSBEGIN")  # what taggers append to any sound file
MAX_TAG_NAME_BYTES = 11
NOT_ZERO = re.compile(rb"[^\0]")
EXTENSIBLE_FORMAT_BYTES = 40
DS64_SIZES_AT = FORM_BYTES + CHUNK_HEADER_BYTES  # that chunk always comes first
ASSUMED_RATE = 44_100

PCM, FLOAT, A_LAW, MU_LAW, EXTENSIBLE = 1, 3, 6, 7, 0xFFFE
SAMPLE_TYPES = {  # by format tag and bytes a sample
    (PCM, 1): "u1",
    (PCM, 2): "i2",
    (PCM, 3): "i4",
    (PCM, 4): "i4",
    **{(PCM, width): "i8" for width in (*NARROW_INT64_BYTES, 8)},
    (FLOAT, 4): "f4",
    (FLOAT, 8): "f8",
    (A_LAW, 1): "u1",
    (MU_LAW, 1): "u1",
}


def locate(source: Source, hints: Hints) -> Located | None:
    layout = read_header(source)
    if layout is None or (grid := layout.grid) is None:
        return None
    # After a length of 0, which a recorder never filled in, zeros are silence.
    is_end = partial(_samples_end_at, source, may_be_padded=grid.nbytes > 0)
    return Located(layout, row_segments(source, grid, hints.growth, grid.shape[0], is_end))


def read_header(source: Source) -> Layout | None:
    """The samples, with as many rows as the header states, if the source starts a WAV file."""
    form = bytes(source.peek(FORM_BYTES))
    order = BYTE_ORDERS.get(form[:4])
    if order is None or form[8:] != b"WAVE":
        return None
    grid, sound_format, long_length, position = None, b"", None, FORM_BYTES
    for _ in range(MAX_CHUNKS):
        start = position + CHUNK_HEADER_BYTES
        if start > MAX_METADATA_BYTES:
            break
        # Reading ahead by doubling keeps a walk over many chunks linear.
        head = source.peek(2 * start + EXTENSIBLE_FORMAT_BYTES)
        if len(head) < start:
            break
        name, length = struct.unpack_from(order + "4sI", head, position)
        body = head[start : start + length]
        if name == b"fmt ":
            grid, sound_format = _read_format(body, order), bytes(body[:EXTENSIBLE_FORMAT_BYTES])
        elif name == b"ds64":
            long_length = int.from_bytes(body[DS64_DATA_SIZE_AT:][:8], "little")
        elif name == b"data" and grid is not None:
            if length == UNKNOWN_LENGTH and long_length is not None:
                length = min(long_length, MAX_LENGTH)
            return Layout(Kind.WAV, grid.with_rows(length // grid.row_bytes), start, sound_format)
        position = start + length
        if length % 2 and position < MAX_METADATA_BYTES:
            # Chunks are padded to an even length, though some writers forget.
            position += not CHUNK_NAME.match(source.peek(position + 4)[position:])
    return None


def _read_format(body: memoryview, order: str) -> Grid | None:
    if len(body) < FORMAT_BYTES:
        return None
    tag, channels, _, _, row_bytes, bits = struct.unpack_from(order + "HHIIHH", body)
    if tag == EXTENSIBLE and len(body) >= SUBFORMAT_AT + 4:
        (tag,) = struct.unpack_from(order + "I", body, SUBFORMAT_AT)
    if not channels:
        return None
    width = (bits + 7) // 8
    if row_bytes % channels == 0:
        width = max(width, row_bytes // channels)  # 24 bits may sit in four bytes
    name = SAMPLE_TYPES.get((tag, width))
    if name is None:
        return None
    shape = (0, channels) if channels > 1 else (0,)
    dtype = np.dtype(order + name)
    return Grid(dtype, shape, narrow_bytes=width if width < dtype.itemsize else 0)


def _samples_end_at(source: Source, size: int, may_be_padded: bool) -> bool:
    """Whether something other than more samples follows the next `size` bytes."""
    if _chunk_or_end_at(source, size):
        return True
    zeros = _zeros_at(source, size) if may_be_padded else 0
    following = source.peek(size + zeros + MAX_TAG_NAME_BYTES + 1)[size + zeros :]
    tagged = any(TAG.match(following, pad) for pad in (0, 1))
    return tagged or not following or zeros >= MAX_METADATA_BYTES


def _zeros_at(source: Source, start: int) -> int:
    """The length of a run of zeros, as far as it is worth reading ahead."""
    reach = LOOK_PAST_BYTES
    while True:
        following = source.peek(start + reach)[start:]
        if other := NOT_ZERO.search(following):
            return other.start()
        if len(following) < reach or reach >= MAX_METADATA_BYTES:
            return len(following)
        reach *= 4


def _chunk_or_end_at(source: Source, size: int) -> bool:
    following = source.peek(size + LOOK_PAST_BYTES)[size:]
    if len(following) < LOOK_PAST_BYTES:
        return True
    return any(
        CHUNK_NAME.match(following, pad)
        and min(int.from_bytes(following[pad + 4 : pad + 8], order) for order in ("little", "big"))
        < MAX_METADATA_BYTES
        for pad in (0, 1)
    )


def plain_header(grid: Grid, sound_format: bytes) -> bytes:
    """A header that still lacks its lengths. Without a format chunk, the rate is assumed."""
    # A dtype of one byte has no order, so there the format chunk tells it.
    big = grid.dtype.str[0] == ">" or sound_format[:1] in (b"\0", b"\xff")
    order = ">" if big else "<"
    if not sound_format:
        require(0 < grid.row_bytes <= 0xFFFF, "the samples do not fit a WAV file")
        tag, channels = FLOAT if grid.dtype.kind == "f" else PCM, grid.row_bytes // grid.item_bytes
        sizes = ASSUMED_RATE * grid.row_bytes, grid.row_bytes, 8 * min(grid.item_bytes, 8)
        sound_format = struct.pack(order + "HHIIHH", tag, channels, ASSUMED_RATE, *sizes)
    opening = struct.pack(
        order + "4s4x8sI", b"RIFX" if big else b"RIFF", b"WAVEfmt ", len(sound_format)
    )
    return opening + sound_format + bytes(len(sound_format) % 2) + b"data" + bytes(4)


def with_lengths(header: bytes, grid: Grid, rest_bytes: int) -> bytes:
    """A header made to state the grid's samples, in a file that goes on for `rest_bytes`."""
    out, form_bytes = bytearray(header), len(header) + rest_bytes - CHUNK_HEADER_BYTES
    if header[FORM_BYTES:].startswith(b"ds64"):
        struct.pack_into("<3Q", out, DS64_SIZES_AT, form_bytes, grid.nbytes, grid.shape[0])
    else:
        length = struct.Struct(BYTE_ORDERS[header[:4]] + "I")
        length.pack_into(out, 4, min(form_bytes, UNKNOWN_LENGTH))
        length.pack_into(out, len(out) - 4, min(grid.nbytes, UNKNOWN_LENGTH))
    return bytes(out)
