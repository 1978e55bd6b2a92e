"""Compressors of one kind of data: sound, pictures or tables."""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from bench.peers.sample import Sample, Variant, low_bytes, through_files

FLAC_CHANNELS = 8
WAVPACK_CHANNELS = 256


def _pcm_layouts(sample: Sample, max_channels: int) -> Iterator[tuple[str, bytes, int, int]]:
    """Raw PCM at the narrowest width that holds the values: interleaved, and as one channel."""
    array, width = sample.array, 4
    if array.dtype.kind == "i":
        peak = max(int(array.max()), -int(array.min()) - 1)
        width = peak.bit_length() // 8 + 1
    for layout, flat in sample.layouts():
        channels = array.size // len(array) if layout == "C" else 1
        if channels <= max_channels:
            yield f"{layout} {8 * width}-bit", low_bytes(flat, width), 8 * width, channels


def _is_pcm(sample: Sample) -> bool:
    return sample.kind in ("signal", "audio") and sample.array.dtype.kind == "i"


def flac(sample: Sample) -> Iterator[Variant]:
    if not _is_pcm(sample):
        return
    raw = "--force-raw-format --endian=little --sign=signed"
    decode = through_files(f"flac -d {raw} -o x.raw x.flac", "x.flac", "x.raw")
    for name, pcm, bits, channels in _pcm_layouts(sample, FLAC_CHANNELS):
        command = (
            f"flac -8 --lax --no-padding --no-seektable {raw} --sample-rate=44100"
            f" --bps={bits} --channels={channels} -o x.flac x.raw"
        )
        yield Variant(name, pcm, through_files(command, "x.raw", "x.flac"), decode)


def wavpack(sample: Sample) -> Iterator[Variant]:
    floats = sample.kind in ("signal", "float") and sample.array.dtype == "float32"
    if not floats and not _is_pcm(sample):
        return
    decode = through_files("wvunpack --raw x.wv -o x.raw", "x.wv", "x.raw")
    for name, pcm, bits, channels in _pcm_layouts(sample, WAVPACK_CHANNELS):
        form = f"44100,{bits}{'f' if floats else 's'},{channels},le"
        command = f"wavpack -hh -x3 --raw-pcm={form} x.raw"
        yield Variant(name, pcm, through_files(command, "x.raw", "x.wv"), decode)


def _pictures(sample: Sample) -> Iterator[tuple[str, np.ndarray]]:
    """An image or count matrix as one unsigned picture, slices stacked, if 16 bits hold it."""
    if sample.kind not in ("image", "counts"):
        return
    if sample.array.dtype.kind == "f" or sample.array.ndim < 2:
        return
    colour = sample.array.ndim == 3 and sample.array.shape[-1] == 3
    picture = sample.array if colour else sample.array.reshape(-1, sample.array.shape[-1])
    picture = picture.astype("int64") - min(int(picture.min()), 0)
    if picture.max() < 2**16:
        dtype = np.min_scalar_type(picture.max())
        yield dtype.name, picture.astype(dtype)
        if colour:
            yield f"{dtype.name} bands", np.vstack(picture.transpose(2, 0, 1)).astype(dtype)


def jpeg_xl(effort: int, sample: Sample) -> Iterator[Variant]:
    from imagecodecs import jpegxl_decode, jpegxl_encode

    encode = partial(jpegxl_encode, lossless=True, effort=effort, numthreads=1)
    decode = partial(jpegxl_decode, numthreads=1)
    return (Variant(*picture, encode, decode) for picture in _pictures(sample))


def jpeg_ls(sample: Sample) -> Iterator[Variant]:
    from imagecodecs import jpegls_decode, jpegls_encode

    return (Variant(*picture, jpegls_encode, jpegls_decode) for picture in _pictures(sample))


def parquet(sample: Sample) -> Iterator[Variant]:
    if sample.array is not None:
        return
    import pyarrow.csv
    import pyarrow.parquet

    text = sample.path.read_bytes()
    commas = [line.count(b",") for line in text.splitlines()]
    reading = pyarrow.csv.ReadOptions(
        use_threads=False, skip_rows=commas.index(commas[-1]), block_size=len(text)
    )
    try:
        table = pyarrow.csv.read_csv(io.BytesIO(text), reading)
    except pyarrow.ArrowInvalid:
        return  # such as columns of fixed width, which only the general peers take
    whole = [
        field.name
        for field in table.schema
        if pyarrow.types.is_integer(field.type) or pyarrow.types.is_temporal(field.type)
    ]
    deltas = dict.fromkeys(whole, "DELTA_BINARY_PACKED")
    styles = {
        "dictionary": {"use_dictionary": True},
        "plain": {"use_dictionary": False},
        "delta": {"use_dictionary": False, "column_encoding": deltas},
    }

    def encode(options: dict[str, Any], table: Any) -> bytes:
        out = io.BytesIO()
        pyarrow.parquet.write_table(
            table, out, compression="zstd", compression_level=19, write_statistics=False, **options
        )
        return out.getvalue()

    def decode(packed: bytes) -> Any:
        restored = pyarrow.parquet.ParquetFile(io.BytesIO(packed)).read(use_threads=False)
        return restored.cast(table.schema)

    for style, options in styles.items():
        yield Variant(style, table, partial(encode, options), decode)
