"""Bytes that are not numbers: stored, or under deflate, lzma, zstd or context mixing."""

import lzma
import zlib
from typing import Any

from squashcomp.container.blocks import Method
from squashcomp.container.fields import Buffer
from squashcomp.errors import CorruptDataError, require

# Frozen: stored files depend on these constants.
MIN_DICTIONARY_BYTES, MAX_DICTIONARY_BYTES = 1 << 12, 1 << 23  # of lzma; the most is as in `xz -6`
RAW_DEFLATE = -15
GENERAL_METHODS = (Method.STORED, Method.DEFLATE, Method.LZMA, Method.ZSTD, Method.CM)  # by id
# Deflate starts from this text, so a .npy or WAV header costs little more than its numbers.
HEADER_DICTIONARY = (
    b"WAVEfmt (\0\0\0\xfe\xff\1\0\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71fact\4\0\0\0LIST"
    b"RIFF\0\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x80\xbb\0\0\0\x77\1\0\2\0\x10\0data"
    b"WAVEfmt \x10\0\0\0\1\0\2\0\x44\xac\0\0\x10\xb1\2\0\4\0\x10\0data"
    b"', 'fortran_order': True, 'shape': (\x93NUMPY\1\0v\0{'descr': '<i8', 'fortran_order': False, "
    b"'shape': (,), }" + b" " * 64 + b"\n"
)


def _unpack_zstd(payload: Buffer, size: int) -> bytes:
    import zstandard  # most jobs need not load it

    try:
        # The library allocates what the frame states.
        require(
            zstandard.frame_content_size(payload) == size > 0,
            "compressed bytes have the wrong length",
        )
        return zstandard.ZstdDecompressor().decompress(payload, allow_extra_data=False)
    except zstandard.ZstdError as error:
        raise CorruptDataError(f"corrupt data: zstd: {error}") from None


def unpack(method: Method, payload: Buffer, size: int, dictionary: bytes) -> Buffer:
    """Exactly `size` bytes. Deflate starts from the dictionary."""
    if method == Method.STORED:
        require(len(payload) == size, "stored bytes have the wrong length")
        return payload
    if method == Method.ZSTD:
        return _unpack_zstd(payload, size)
    if method == Method.CM:
        from squashcomp.models.bytewise import codec  # which loads numba

        return codec.decode(payload, size)
    decoder: Any
    if method == Method.DEFLATE:
        decoder = zlib.decompressobj(RAW_DEFLATE, zdict=dictionary)
    else:
        decoder = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=lzma_filters(size))
    try:
        data: bytes = decoder.decompress(payload, size + 1)
    except (zlib.error, lzma.LZMAError) as error:
        raise CorruptDataError(f"corrupt data: {method.name.lower()}: {error}") from None
    complete = decoder.eof and not decoder.unused_data and len(data) == size
    require(complete, "compressed bytes have the wrong length")
    return data


def lzma_filters(size: int, **options: int) -> list[dict[str, int]]:
    dictionary = min(max(size, MIN_DICTIONARY_BYTES), MAX_DICTIONARY_BYTES)
    return [{"id": lzma.FILTER_LZMA2, "dict_size": dictionary, **options}]
