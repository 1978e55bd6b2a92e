"""A corpus file in the forms that peers take, and one way for a peer to compress it."""

import subprocess
import tempfile
import wave
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Sample:
    path: Path
    array: np.ndarray | None = None  # None for a table
    width: int = 1  # bytes of a stored value

    @classmethod
    def load(cls, path: Path) -> Self:
        if path.suffix == ".npy":
            array = np.load(path)
            return cls(path, array, array.itemsize)
        if path.suffix != ".wav":
            return cls(path)
        with wave.open(str(path)) as sound:
            width, frames = sound.getsampwidth(), sound.readframes(sound.getnframes())
            shape = (-1, sound.getnchannels()) if sound.getnchannels() > 1 else (-1,)
        if width == 3:
            padded = np.pad(np.frombuffer(frames, "u1").reshape(-1, 3), ((0, 0), (1, 0)))
            return cls(path, padded.view("<i4").reshape(shape) >> 8, width)
        return cls(path, np.frombuffer(frames, f"<i{width}").reshape(shape).copy(), width)

    @property
    def kind(self) -> str:
        return self.path.name.split("-")[0]

    def layouts(self) -> Iterator[tuple[str, np.ndarray]]:
        """The values as flat arrays: in C order, and transposed (channel by channel)."""
        if self.array is not None:
            yield "C", self.array.ravel()
            if self.array.ndim > 1:
                yield "T", self.array.T.ravel()

    def byte_layouts(self) -> Iterator[tuple[str, bytes]]:
        if self.array is None:
            yield "text", self.path.read_bytes()
        for name, flat in self.layouts():
            yield name, low_bytes(flat, self.width)


def samples_in(folder: Path, prefixes: tuple[str, ...] = ("",)) -> Iterator[Sample]:
    for path in sorted(folder.iterdir()):
        if path.suffix in (".npy", ".wav", ".csv") and path.name.startswith(prefixes):
            yield Sample.load(path)


@dataclass(frozen=True)
class Variant:
    name: str
    source: Any
    encode: Callable[[Any], bytes]
    decode: Callable[[bytes], Any]


Peer = Callable[[Sample], Iterator[Variant]]
"""Yields the set-ups worth trying on a sample: none if the sample is not of its kind."""


def low_bytes(flat: np.ndarray, width: int) -> bytes:
    """The low `width` bytes of each little-endian value."""
    return flat.view("u1").reshape(flat.size, -1)[:, :width].tobytes()


def through_pipe(command: str) -> Callable[[bytes], bytes]:
    return lambda data: subprocess.check_output(command.split(), input=data)


def through_files(command: str, source: str, target: str) -> Callable[[bytes], bytes]:
    """A command that reads the file `source` and writes the file `target`."""

    def run(data: bytes) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, source).write_bytes(data)
            subprocess.run(command.split(), cwd=folder, capture_output=True, check=True)
            return Path(folder, target).read_bytes()

    return run
