"""Zarr stores of the corpus's signals and images: size against PCodec, and time against chunk size.

Times are the processor time of writing and reading a store in memory, Zarr's own work included.
"""

import argparse
import math
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import zarr
from zarr.codecs.numcodecs import PCodec

from bench.markdown import print_table
from bench.timing import LEVELS, check_restored, steady
from corpora.build import build_corpus
from squashcomp.integrations.zarr import SquashCodec

LARGE_CHUNK_BYTES = 2**20
SMALL_CHUNK_BYTES = 2**16


@dataclass(frozen=True)
class Stored:
    size: int
    write_seconds: float
    read_seconds: float


def chunk_shape(array: np.ndarray, chunk_bytes: int) -> tuple[int, ...]:
    """Cut the leading axes into equal parts, so that chunks are near the size and barely padded."""
    shape = list(array.shape)
    for axis, length in enumerate(shape):
        parts = max(1, round(math.prod(shape) * array.itemsize / chunk_bytes))
        shape[axis] = -(-length // parts)
    return tuple(shape)


def store(array: np.ndarray, codec: Any, chunk_bytes: int) -> Stored:
    objects: dict[str, Any] = {}
    stored = zarr.create_array(
        objects,
        data=array,
        chunks=chunk_shape(array, chunk_bytes),
        serializer=codec,
        compressors=None,
    )
    check_restored(array, stored[...])  # and the kernels are now warm
    write, read = partial(stored.__setitem__, ..., array), partial(stored.__getitem__, ...)
    return Stored(sum(map(len, objects.values())), steady(write)[1], steady(read)[1])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.zarr_store", description=__doc__)
    parser.add_argument("--corpus", type=Path, help="default: build it")
    parser.add_argument("--files", nargs="+", default=["signal", "image"], metavar="PREFIX")
    parser.add_argument("--level", choices=LEVELS, default="default")
    arguments = parser.parse_args()
    prefixes, ours = tuple(arguments.files), SquashCodec(level=arguments.level)
    corpus = arguments.corpus or build_corpus(prefixes=prefixes)
    arrays = {
        p.name: np.load(p) for p in sorted(corpus.glob("*.npy")) if p.name.startswith(prefixes)
    }

    with warnings.catch_warnings(action="ignore"):  # that PCodec is not in Zarr's specification
        pcodec = [store(array, PCodec(), LARGE_CHUNK_BYTES).size for array in arrays.values()]
    large = [store(array, ours, LARGE_CHUNK_BYTES) for array in arrays.values()]
    small = [store(array, ours, SMALL_CHUNK_BYTES) for array in arrays.values()]

    gains = [theirs / stored.size for theirs, stored in zip(pcodec, large, strict=True)]
    rows = [
        [name, f"{theirs:,}", f"{big.size:,}", f"{gain:.3f}", f"{little.size:,}"]
        for name, theirs, big, gain, little in zip(arrays, pcodec, large, gains, small, strict=True)
    ]
    print_table(
        f"Bytes in the store, at level {arguments.level}",
        ["file", "PCodec, 1 MB chunks", "squashcomp, 1 MB", "times smaller", "squashcomp, 64 KB"],
        [*rows, ["geometric mean", "", "", f"{geometric_mean(gains):.3f}", ""]],
    )
    values = sum(array.size for array in arrays.values())
    rows = []
    for direction in ("write", "read"):
        big, little = (
            1e9 * sum(getattr(stored, f"{direction}_seconds") for stored in stores) / values
            for stores in (large, small)
        )
        rows.append([direction, f"{big:.1f}", f"{little:.1f}", f"{little / big:.2f}"])
    print_table("Nanoseconds a value", ["", "1 MB chunks", "64 KB chunks", "ratio"], rows)


if __name__ == "__main__":
    main()
