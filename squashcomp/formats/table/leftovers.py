"""A table's layout and leftover text ⇄ one general-purpose stream."""

import lzma
import zlib
from typing import Any

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.errors import CorruptDataError, require

STORED, DEFLATE, LZMA = range(3)
METHODS = ("stored", "deflate", "lzma")

_PRESETS = {"fast": 1, "default": 6, "max": 9 | lzma.PRESET_EXTREME}
_MAX_DEFLATE_BYTES = 1 << 16  # above this, lzma has long made up for its slower start
_MIN_WINDOW_BYTES, _MAX_WINDOW_BYTES = 1 << 12, 1 << 23


def _filters(size: int, **options: int) -> list[dict[str, Any]]:
    window = min(max(size, _MIN_WINDOW_BYTES), _MAX_WINDOW_BYTES)
    return [{"id": lzma.FILTER_LZMA2, "dict_size": window, **options}]


def write_leftovers(out: FieldWriter, data: bytes, level: str) -> None:
    filters = _filters(len(data), preset=_PRESETS[level], pb=0)  # text has no alignment
    packed = {STORED: data, LZMA: lzma.compress(data, lzma.FORMAT_RAW, filters=filters)}
    if len(data) <= _MAX_DEFLATE_BYTES:
        packed[DEFLATE] = zlib.compress(data, 9, wbits=-zlib.MAX_WBITS)
    method = min(packed, key=lambda method: len(packed[method]) + 2 * (method != STORED))
    out.uint(len(data) * len(METHODS) + method)
    if method != STORED:
        out.uint(len(packed[method]))
    out.raw(packed[method])


def read_leftovers(fields: FieldReader, limit: int) -> tuple[bytes, str]:
    """The bytes, which may be at most `limit`, and the name of the method that packed them."""
    size, method = divmod(fields.uint(), len(METHODS))
    require(size <= limit, "a table's text is too long")
    if method == STORED:
        return bytes(fields.raw(size)), METHODS[method]
    unpacker = (
        zlib.decompressobj(-zlib.MAX_WBITS)
        if method == DEFLATE
        else lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=_filters(size))
    )
    try:
        data = unpacker.decompress(fields.blob(), size + 1)
    except (zlib.error, lzma.LZMAError) as error:
        raise CorruptDataError("corrupt data: a table's text cannot be unpacked") from error
    whole = unpacker.eof and not unpacker.unused_data
    require(whole and len(data) == size, "a table's text has the wrong length")
    return data, METHODS[method]
