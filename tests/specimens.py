"""Small inputs and streams of every kind, and the means to take a stream apart."""

import io
import struct
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np

import squashcomp
from squashcomp.container.frames import find_frames, pack_frame
from squashcomp.container.source import Source
from squashcomp.formats import cuts, segments, table
from squashcomp.pipeline.describe import describe_stream
from squashcomp.pipeline.streams import decompress_stream

CODES = ("plugin", "squashed", "bayes", "gamma", "alpha0")
LEVELS = ("fast", "default", "max")
GUID_TAIL = bytes.fromhex("800000aa00389b71")


@contextmanager
def small_blocks(values=64, text_bytes=256):
    """Make small data span several blocks."""
    with (
        mock.patch.multiple(cuts, USUAL_VALUES=values, GROWN_BYTES=0),
        mock.patch.object(table, "TABLE_BLOCK_BYTES", text_bytes),
        mock.patch.object(segments, "LZMA_BLOCK_BYTES", text_bytes),
    ):
        yield


class Pipe:
    """Reads and writes in dribs, and cannot seek."""

    def __init__(self, data=b"", most=997):
        self._file, self._most = io.BytesIO(data), most

    def read(self, size):
        return self._file.read(min(size, self._most))

    def write(self, data):
        return self._file.write(data[: self._most])

    def getvalue(self):
        return self._file.getvalue()


def walk(shape, dtype="<i2", step=3, seed=0):
    steps = np.random.default_rng(seed).normal(0, step, shape)
    return np.cumsum(steps, axis=0).astype(np.int64).astype(dtype)


def npy_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def int24_bytes(values, order="<"):
    endian = "little" if order == "<" else "big"
    return b"".join(int(value).to_bytes(3, endian, signed=True) for value in values.flat)


def chunk(name, body, order="<", length=None, pad=True):
    header = name + struct.pack(order + "I", len(body) if length is None else length)
    return header + body + b"\0" * (pad and len(body) % 2)


def wav_bytes(
    samples, *, int24=False, form=b"RIFF", extensible=False, before=b"", after=b"", length=None
):
    """A WAV file of (rows, channels) samples. `length` overrides the data chunk's own."""
    order = ">" if form == b"RIFX" else "<"
    data = samples.astype(samples.dtype.newbyteorder(order)).tobytes()
    width, channels = samples.itemsize, samples.shape[1]
    if int24:
        data, width = int24_bytes(samples, order), 3
    tag = 3 if samples.dtype.kind == "f" else 1
    row = width * channels
    fields = (0xFFFE if extensible else tag, channels, 8000, 8000 * row, row, 8 * width)
    fmt = struct.pack(order + "HHIIHH", *fields)
    if extensible:
        fmt += struct.pack(order + "HHIIHH", 22, 8 * width, 0, tag, 0, 0x10) + GUID_TAIL
    chunks = chunk(b"fmt ", fmt, order) + before
    if form in (b"RF64", b"BW64"):
        chunks = chunk(b"ds64", struct.pack("<QQQI", 0, len(data), len(samples), 0)) + chunks
        length = 0xFFFFFFFF
    return chunk(form, b"WAVE" + chunks + chunk(b"data", data, order, length) + after, order)


def table_bytes(rows):
    levels = walk((rows,)) + 2000
    lines = [
        f"2024-03-{1 + i // 24 % 28:02} {i % 24:02}:00,{level / 100:.2f},{i % 7},{'ab'[i % 3 > 0]}"
        for i, level in enumerate(levels)
    ]
    return "\n".join(["time,level,count,state", *lines, ""]).encode()


def prose_bytes(words, seed=0):
    vocabulary = ["the", "river", "rose", "slowly,", "and", "nobody", "noticed.\n", "until", "dawn"]
    return " ".join(np.random.default_rng(seed).choice(vocabulary, words)).encode()


def written(*batches, close=True):
    """The file that a Writer leaves, with a block for each batch."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.sqz")
        with squashcomp.Writer(path, threads=1) as writer:
            for batch in batches:
                writer.append(batch)
                writer.flush()
            unfinished = path.read_bytes()
        return path.read_bytes() if close else unfinished


def pack(data, **options):
    return squashcomp.compress(data, threads=1, **options)


def pack_small(data, values=64, text_bytes=256, **options):
    with small_blocks(values, text_bytes):
        return pack(data, **options)


RECIPES = {
    "empty": lambda: pack(b""),
    "stored": lambda: pack(np.array([1.5, -2.25])),
    "array": lambda: pack(walk((100,))),
    "records": lambda: pack(np.ones(9, [("t", "M8[s]"), ("xy", ">f4", (2,)), ("id", "S3")])),
    "code": lambda: pack(walk((60,)), model="gamma"),
    "npy": lambda: pack(npy_bytes(np.asfortranarray(walk((30, 3))))),
    "wav": lambda: pack(wav_bytes(walk((50, 2), "i4"), int24=True, after=chunk(b"LIST", b"x"))),
    "raw": lambda: pack(walk((50, 2)).tobytes() + b"x", dtype="<i2", channels=2),
    "table": lambda: pack(table_bytes(100)),
    "deflate": lambda: pack(prose_bytes(40)),
    "lzma": lambda: pack(prose_bytes(20) * 100),
    "nested": lambda: pack(pack(b"inner")),
    "blocks": lambda: pack_small(walk((90, 2))),
    "file blocks": lambda: pack_small(wav_bytes(walk((150, 1)))),
    "writer": lambda: written(walk((20, 2)), walk((20, 2), seed=1)),
}


@cache
def specimen(name):
    return RECIPES[name]()


def frames_of(packed):
    return [frame for _, frame in find_frames(Source(packed))]


def split(packed):
    return [packed[start : start + frame.size] for start, frame in find_frames(Source(packed))]


def reframe(frame, old, new):
    """A frame with a part of its body replaced, under a valid checksum."""
    assert old in bytes(frame.body)
    return pack_frame(frame.role, bytes(frame.body).replace(old, new, 1))


def info(packed):
    (stream,) = describe_stream(io.BytesIO(packed))
    return stream


def models(packed):
    return {part.model for part in info(packed).parts}


def restored_file(packed, **options):
    sink = Pipe(most=1 << 16)
    decompress_stream(Pipe(packed), sink, threads=1, **options)
    return sink.getvalue()


def exact_bytes(array):
    """`tobytes` skips the padding of records that are not contiguous."""
    return array.view(f"V{array.itemsize}").tobytes() if array.nbytes else b""


def assert_exact(restored, original):
    if isinstance(original, bytes):
        assert type(restored) is bytes and restored == original
        return
    assert type(restored) is np.ndarray
    assert (restored.dtype, restored.shape) == (original.dtype, original.shape)
    assert exact_bytes(restored) == exact_bytes(original)


def round_trip(data, **options):
    packed = pack(data, **options)
    assert_exact(squashcomp.decompress(packed, threads=1), data)
    return packed
