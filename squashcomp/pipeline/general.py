"""Bytes that are not numbers: lzma, or deflate for the few bytes of a header."""

import lzma
import math
import zlib
from typing import Any

import numpy as np

from squashcomp.container.blocks import Method, Piece
from squashcomp.container.fields import Buffer
from squashcomp.errors import CorruptDataError, require

LZMA_BLOCK_BYTES = 1 << 23  # also the size of the dictionary, as in `xz -6`
MIN_DICTIONARY_BYTES = 1 << 12
PRESET, QUICK_PRESET = 6, 1
DEFLATE_UP_TO_BYTES = 1 << 12
LZMA_FROM_BYTES = 129  # past the usual .npy header; lzma takes longer to start than to run here
RAW_DEFLATE = -15
# Deflate starts from this text, so a .npy or WAV header costs little more than its numbers.
HEADER_DICTIONARY = (
    b"WAVEfmt (\0\0\0\xfe\xff\1\0\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71fact\4\0\0\0LIST"
    b"RIFF\0\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x80\xbb\0\0\0\x77\1\0\2\0\x10\0data"
    b"WAVEfmt \x10\0\0\0\1\0\2\0\x44\xac\0\0\x10\xb1\2\0\4\0\x10\0data"
    b"', 'fortran_order': True, 'shape': (\x93NUMPY\1\0v\0{'descr': '<i8', 'fortran_order': False, "
    b"'shape': (,), }" + b" " * 64 + b"\n"
)

SAMPLE_WINDOWS = 4
WINDOW_BYTES = 1 << 14
FULL_LZMA_ON_REPEATS, FULL_LZMA_ON_NOISE = 0.6, 0.98  # its size, as a share of the estimate
NOISE_FROM_BYTES = 1 << 18
NOISE_SHARE = 0.999
WORD_BYTES = 8


def encode_bytes(data: Buffer, quick: bool = False) -> Piece:
    """The shortest of the general methods."""
    pieces = [Piece(Method.STORED, len(data), data)]
    if 0 < len(data) <= DEFLATE_UP_TO_BYTES:
        deflater = zlib.compressobj(
            zlib.Z_BEST_COMPRESSION, wbits=RAW_DEFLATE, zdict=HEADER_DICTIONARY
        )
        pieces.append(Piece(Method.DEFLATE, len(data), deflater.compress(data) + deflater.flush()))
    if len(data) >= LZMA_FROM_BYTES and not _is_noise(data):
        pieces.append(Piece(Method.LZMA, len(data), _lzma(data, QUICK_PRESET if quick else PRESET)))
    return min(pieces, key=lambda piece: len(piece.payload))


def decode_bytes(piece: Piece) -> Buffer:
    if piece.method == Method.STORED:
        return piece.payload
    decoder: Any
    if piece.method == Method.DEFLATE:
        decoder = zlib.decompressobj(RAW_DEFLATE, zdict=HEADER_DICTIONARY)
    else:
        decoder = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=_filters(piece.size, PRESET))
    try:
        data: bytes = decoder.decompress(piece.payload, piece.size + 1)
    except (zlib.error, lzma.LZMAError) as error:
        raise CorruptDataError(f"corrupt data: {piece.method.name.lower()}: {error}") from None
    complete = decoder.eof and not decoder.unused_data and len(data) == piece.size
    require(complete, "compressed bytes have the wrong length")
    return data


def estimate_lzma(data: Buffer) -> float:
    """Roughly lzma's size, from a quick setting on a sample. The real size is mostly smaller."""
    sample = data
    if len(data) > SAMPLE_WINDOWS * WINDOW_BYTES:
        step = len(data) // SAMPLE_WINDOWS
        sample = b"".join(data[i * step : i * step + WINDOW_BYTES] for i in range(SAMPLE_WINDOWS))
    return len(_lzma(sample, QUICK_PRESET)) * len(data) / len(sample)


def lzma_floor(data: Buffer) -> float:
    """A size that lzma is unlikely to get under on binary data.

    The more the quick setting finds, the more the full one adds to it.
    """
    estimate = estimate_lzma(data)
    share = math.sqrt(min(1.0, estimate / len(data)))
    return estimate * (FULL_LZMA_ON_REPEATS + (FULL_LZMA_ON_NOISE - FULL_LZMA_ON_REPEATS) * share)


def _lzma(data: Buffer, preset: int) -> bytes:
    return lzma.compress(data, lzma.FORMAT_RAW, filters=_filters(len(data), preset))


def _filters(size: int, preset: int) -> list[dict[str, int]]:
    dictionary = min(max(size, MIN_DICTIONARY_BYTES), LZMA_BLOCK_BYTES)
    return [{"id": lzma.FILTER_LZMA2, "preset": preset, "dict_size": dictionary}]


def _is_noise(data: Buffer) -> bool:
    """Whether lzma, which is at its slowest on noise, would find nothing.

    The sample shows what lzma's contexts gain, deflate shows any compressible stretch, and the
    words that follow each zero byte show repeats that lie too far apart for deflate.
    """
    if len(data) < NOISE_FROM_BYTES or estimate_lzma(data) < NOISE_SHARE * len(data):
        return False
    anchors = np.flatnonzero(np.frombuffer(data, np.uint8)[:-WORD_BYTES] == 0)
    words = np.sort(np.ndarray(len(data) - WORD_BYTES, np.uint64, data, strides=(1,))[anchors])
    if np.count_nonzero(words[1:] == words[:-1]) >= (1 - NOISE_SHARE) * len(words):
        return False
    return len(zlib.compress(data, zlib.Z_BEST_SPEED)) >= NOISE_SHARE * len(data)
