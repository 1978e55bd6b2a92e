"""Packing bytes that are not numbers, and foreseeing what lzma would make of them."""

import lzma
import math
import zlib

import numpy as np

from squashcomp.container.blocks import Method, Piece
from squashcomp.container.fields import Buffer
from squashcomp.payload.general import HEADER_DICTIONARY, RAW_DEFLATE, lzma_filters
from squashcomp.search.levels import Level

QUICK_PRESET = 1
ZSTD_LEVEL = 6
DEFLATE_UP_TO_BYTES = 1 << 12
LZMA_FROM_BYTES = 129  # past the usual .npy header; lzma takes longer to start than to run here

SAMPLE_WINDOWS = 4
WINDOW_BYTES = 1 << 14
FULL_LZMA_ON_REPEATS, FULL_LZMA_ON_NOISE = 0.6, 0.98  # its size, as a share of the estimate
NOISE_FROM_BYTES = 1 << 18
NOISE_SHARE = 0.999
WORD_BYTES = 8


def encode_bytes(data: Buffer, level: Level) -> Piece:
    """The shortest of the general methods. Without a preset, zstd takes the place of lzma."""
    pieces, preset = [Piece(Method.STORED, len(data), data)], level.lzma_preset
    if 0 < len(data) <= DEFLATE_UP_TO_BYTES:
        pieces.append(Piece(Method.DEFLATE, len(data), pack_deflate(data, HEADER_DICTIONARY)))
    if len(data) >= LZMA_FROM_BYTES and preset is None:
        pieces.append(Piece(Method.ZSTD, len(data), pack_zstd(data)))
    elif len(data) >= LZMA_FROM_BYTES and preset is not None and not _is_noise(data):
        pieces.append(Piece(Method.LZMA, len(data), pack_lzma(data, preset)))
        if level.mixture and (mixed := pack_cm(data)):
            pieces.append(Piece(Method.CM, len(data), mixed))
    return min(pieces, key=lambda piece: len(piece.payload))


def estimate_lzma(data: Buffer) -> float:
    """Roughly lzma's size, from a quick setting on a sample. The real size is mostly smaller."""
    sample = data
    if len(data) > SAMPLE_WINDOWS * WINDOW_BYTES:
        step = len(data) // SAMPLE_WINDOWS
        sample = b"".join(data[i * step : i * step + WINDOW_BYTES] for i in range(SAMPLE_WINDOWS))
    return len(pack_lzma(sample, QUICK_PRESET)) * len(data) / len(sample)


def lzma_floor(data: Buffer) -> float:
    """A size that lzma is unlikely to get under on binary data.

    The more the quick setting finds, the more the full one adds to it.
    """
    estimate = estimate_lzma(data)
    share = math.sqrt(min(1.0, estimate / len(data)))
    return estimate * (FULL_LZMA_ON_REPEATS + (FULL_LZMA_ON_NOISE - FULL_LZMA_ON_REPEATS) * share)


def pack_deflate(data: Buffer, dictionary: bytes) -> bytes:
    deflater = zlib.compressobj(zlib.Z_BEST_COMPRESSION, wbits=RAW_DEFLATE, zdict=dictionary)
    return deflater.compress(data) + deflater.flush()


def pack_lzma(data: Buffer, preset: int, **options: int) -> bytes:
    filters = lzma_filters(len(data), preset=preset, **options)
    return lzma.compress(data, lzma.FORMAT_RAW, filters=filters)


def pack_zstd(data: Buffer, level: int = ZSTD_LEVEL, far: bool = False) -> bytes:
    """With `far`, long repeats are found at any distance."""
    import zstandard  # some jobs need not load it

    if not far:
        return zstandard.compress(data, level)
    window = max(len(data).bit_length(), zstandard.WINDOWLOG_MIN)
    settings = zstandard.ZstdCompressionParameters.from_level(
        level, source_size=len(data), window_log=window, enable_ldm=True
    )
    return zstandard.ZstdCompressor(compression_params=settings).compress(data)


def pack_cm(data: Buffer) -> bytes | None:
    """Under context mixing, unless that saves nothing."""
    from squashcomp.models.bytewise import codec  # which loads numba

    return codec.encode(data)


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
