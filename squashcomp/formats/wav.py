"""Where the samples of a WAV file lie: RIFF, big-endian RIFX, and 64-bit RF64 and BW64.

Recorders that crash or write to a pipe leave lengths that are zero, too short or all ones, so the
stated length of the samples is believed only where something like a chunk follows it.
"""

import re
import struct

import numpy as np

from squashcomp.container.layout import Grid, Kind, Layout
from squashcomp.container.source import Source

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

PCM, FLOAT, A_LAW, MU_LAW, EXTENSIBLE = 1, 3, 6, 7, 0xFFFE
SAMPLE_TYPES = {  # by format tag and bytes a sample
    (PCM, 1): "u1",
    (PCM, 2): "i2",
    (PCM, 3): "i4",
    (PCM, 4): "i4",
    (PCM, 8): "i8",
    (FLOAT, 4): "f4",
    (FLOAT, 8): "f8",
    (A_LAW, 1): "u1",
    (MU_LAW, 1): "u1",
}


def read_header(source: Source) -> Layout | None:
    """The samples, with as many rows as the header states, if the source starts a WAV file."""
    form = bytes(source.peek(FORM_BYTES))
    order = BYTE_ORDERS.get(form[:4])
    if order is None or form[8:] != b"WAVE":
        return None
    grid, long_length, position = None, None, FORM_BYTES
    for _ in range(MAX_CHUNKS):
        start = position + CHUNK_HEADER_BYTES
        if start > MAX_METADATA_BYTES:
            break
        # Reading ahead by doubling keeps a walk over many chunks linear.
        head = source.peek(2 * start + SUBFORMAT_AT + 4)
        if len(head) < start:
            break
        name, length = struct.unpack_from(order + "4sI", head, position)
        body = head[start : start + length]
        if name == b"fmt ":
            grid = _read_format(body, order)
        elif name == b"ds64":
            long_length = int.from_bytes(body[DS64_DATA_SIZE_AT:][:8], "little")
        elif name == b"data" and grid is not None:
            if length == UNKNOWN_LENGTH and long_length is not None:
                length = min(long_length, MAX_LENGTH)
            return Layout(Kind.WAV, grid.with_rows(length // grid.row_bytes), start)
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
    return Grid(np.dtype(order + name), shape, int24=width == 3)


def samples_end_at(source: Source, size: int) -> bool:
    """Whether the file's end or a chunk follows the next `size` bytes, and not more samples."""
    following = source.peek(size + LOOK_PAST_BYTES)[size:]
    if len(following) < LOOK_PAST_BYTES:
        return True
    return any(
        CHUNK_NAME.match(following, pad)
        and min(int.from_bytes(following[pad + 4 : pad + 8], order) for order in ("little", "big"))
        < MAX_METADATA_BYTES
        for pad in (0, 1)
    )
