"""Seeded inputs of any size in each file format, produced piece by piece."""

import functools
import io
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

FORMATS = ("npy", "counts", "wav", "csv", "raw", "other")
ARRAY_FORMATS = ("npy", "counts")
CHANNELS = {"npy": 8, "counts": 8, "wav": 2, "raw": 8}
PERIOD_BYTES = 40_000_000  # a larger input repeats, too far apart for any block to notice
TEXT_LINE_BYTES = 36  # about
UNKNOWN_LENGTH = 2**32 - 1


def size_argument(text: str) -> int:
    """A size such as 1e3 or 10e6."""
    return int(float(text))


def recording(rows: int, channels: int) -> np.ndarray:
    """Resonant int16 channels that share a source, with a little noise of their own."""
    random = np.random.default_rng(0)
    drive = random.laplace(0, 20, (rows, 1)) + random.laplace(0, 8, (rows, channels))
    resonant = lfilter([1], [1, -1.6, 0.8], drive, axis=0)
    return np.rint(resonant + random.normal(0, 2, resonant.shape)).astype("<i2", order="C")


def _log_lines(rows: int) -> bytes:
    times = np.datetime64("2024-01-01T00:00:00") + np.arange(rows) * 10
    return "".join(
        f"{time},{20 + a / 100:.2f},{1000 + b / 10:.1f},{abs(c) // 30}\n"
        for time, (a, b, c) in zip(times.astype(str), recording(rows, 3).tolist(), strict=True)
    ).encode()


def _prose(size: int) -> bytes:
    random = np.random.default_rng(0)
    letters = [random.integers(97, 123, random.integers(2, 9), "u1") for _ in range(5000)]
    words = [word.tobytes() + random.choice([b" "] * 8 + [b". ", b"\n"]) for word in letters]
    return b"".join(words[i] for i in random.zipf(1.2, size // 3) % len(words))[:size]


@functools.lru_cache(maxsize=1)
def _period(form: str, size: int) -> bytes:
    if form == "csv":
        return _log_lines(size // TEXT_LINE_BYTES)
    if form == "other":
        return _prose(size)
    shape = (size // (2 * CHANNELS[form]), CHANNELS[form])
    if form == "counts":
        return np.random.default_rng(0).poisson(5, shape).astype("<i2").tobytes()
    return recording(*shape).tobytes()


def _header(form: str, size: int) -> bytes:
    if form == "wav":
        layout = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 2, 44_100, 4 * 44_100, 4, 16)
        lengths = [struct.pack("<I", min(n, UNKNOWN_LENGTH)) for n in (size + 36, size)]
        return b"".join([b"RIFF", lengths[0], b"WAVE", layout, b"data", lengths[1]])
    if form in ARRAY_FORMATS:
        header, shape = io.BytesIO(), (size // (2 * CHANNELS[form]), CHANNELS[form])
        fields = {"descr": "<i2", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(header, fields)
        return header.getvalue()
    return b"time,temperature,pressure,events\n" if form == "csv" else b""


def pieces(form: str, size: int) -> Iterator[bytes]:
    """A file of about `size` bytes."""
    repeats = -(-size // PERIOD_BYTES)
    period = _period(form, -(-size // repeats))
    yield _header(form, repeats * len(period))
    for _ in range(repeats):
        yield period


def write_input(folder: Path, form: str, size: int) -> Path:
    path = folder / f"input-{form}"
    with path.open("wb") as file:
        file.writelines(pieces(form, size))
    return path
