"""Inputs of one full block each, made to need as much working memory as they can."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from corpora.kinds import KINDS, generate
from squashcomp.formats.cuts import CODE_GROWTH, GROWN_BYTES, MODEL_GROWTH, USUAL_VALUES
from squashcomp.formats.segments import LZMA_BLOCK_BYTES
from squashcomp.formats.table import TABLE_BLOCK_BYTES
from squashcomp.models.plane import Plane
from squashcomp.payload.arrays import MAX_TILE
from squashcomp.search.sampling import SORTED_SAMPLE, sample_of

SLICES = MODEL_GROWTH.slices  # so many long rows make the largest block


def _walk(rng: Generator, size: int) -> np.ndarray:
    return rng.integers(-9, 10, size).cumsum()


def all_exponents(rng: Generator, size: int = USUAL_VALUES, most: int = 300) -> np.ndarray:
    return rng.normal(size=size) * 10.0 ** rng.integers(-most, most, size)


def random_bits(rng: Generator, size: int = USUAL_VALUES) -> np.ndarray:
    return np.frombuffer(rng.bytes(8 * size), np.float64)


def nested_steps(rng: Generator, size: int = USUAL_VALUES) -> np.ndarray:
    """Sums of sums, on ever coarser grids, with gaps: each calls for one more transform."""
    values = rng.integers(0, 4, size)
    for step in (3, 5, 7):
        values = (values * step + (rng.random(size) < 0.01)).cumsum()
    values[rng.random(size) < 0.005] = -(2**63)
    return values


def layered_floats(rng: Generator, size: int = MAX_TILE) -> np.ndarray:
    """Held float32 decimals, with a fill, outliers and NaNs, in the largest tile."""
    values = (np.repeat(_walk(rng, size // 2) * 50, 2) / 100).astype("f4").astype("f8")
    for odd, share in (-9999.0, 0.05), (1e30, 0.002), (np.nan, 0.05), (np.pi, 0.001):
        values[rng.random(size) < share] = odd
    return values.reshape(SLICES, -1)


def nested_outliers(rng: Generator, size: int = MAX_TILE) -> np.ndarray:
    """Most values are outliers of those that a plane's sample shows, and so on among those."""
    values, hidden = np.empty(size), np.arange(size)
    for power in range(-280, 300, 100):
        shown = sample_of(Plane.of(hidden), SORTED_SAMPLE)
        values[hidden] = rng.normal(size=len(hidden)) * 10.0**power
        values[shown] = all_exponents(rng, len(shown), 45) * 10.0 ** (power + 20)
        hidden = np.setdiff1d(hidden, shown)
    return values.reshape(SLICES, -1)


def masked_digits(rng: Generator, size: int = MAX_TILE) -> np.ndarray:
    values = generate("significant_digits", size)
    values[rng.random(size) < 0.01] = np.nan
    return values.reshape(SLICES, -1)


def long_rows(dtype: str, rng: Generator) -> np.ndarray:
    size = GROWN_BYTES // np.dtype(dtype).itemsize
    return np.frombuffer(rng.bytes(GROWN_BYTES), dtype, size).reshape(SLICES, -1)


def many_fields(rng: Generator) -> np.ndarray:
    return rng.normal(size=(1024, 2048)).round(2).view(",".join(["f8"] * 2048))


def _text(cells: list[str], columns: int, rng: Generator, ragged: bool = False) -> bytes:
    count = TABLE_BLOCK_BYTES // (min(map(len, cells)) + 1) // columns * (2 if ragged else 1)
    rows = np.array(cells, object)[rng.integers(0, len(cells), (count, columns))].tolist()
    if ragged:
        rows = [row[: 2 if number % 5 < 2 else None] for number, row in enumerate(rows)]
    return "\n".join(map(",".join, rows)).encode()[:TABLE_BLOCK_BYTES]


def _distinct_cells(rng: Generator) -> bytes:
    return "\n".join(map(str, rng.permutation(10**6) / 10)).encode()[:TABLE_BLOCK_BYTES]


DIGITS = list("0123456789")
UNTIDY = [*DIGITS, *DIGITS, "", "", "", " 1", "2 ", ".5", "-3", "x"]

HARD: dict[str, Callable[[Generator], np.ndarray | bytes]] = {
    "a random walk": lambda rng: _walk(rng, USUAL_VALUES) / 100,
    "floats of all exponents": all_exponents,
    "the same in long rows": lambda rng: all_exponents(rng, GROWN_BYTES // 8).reshape(SLICES, -1),
    "the same in the largest tile": lambda rng: all_exponents(rng, MAX_TILE).reshape(SLICES, -1),
    "random bits as floats": random_bits,
    "nested steps": nested_steps,
    "layered floats": layered_floats,
    "nested outliers": nested_outliers,
    "significant digits with gaps": masked_digits,
    "long rows of bytes": partial(long_rows, "u1"),
    "long rows of float16": partial(long_rows, "f2"),
    "long rows of strings": partial(long_rows, "S8"),
    "the most series for a named code": lambda rng: rng.poisson(5, (8, CODE_GROWTH.series)),
    "rows of 17 values": lambda rng: _walk(rng, USUAL_VALUES // 289 * 289).reshape(-1, 17, 17),
    "2,048 fields": many_fields,
    "one column of digits": partial(_text, DIGITS, 1),
    "a column of distinct numbers": _distinct_cells,
    "ragged, untidy text": partial(_text, UNTIDY, 40, ragged=True),
    "nearly empty cells": partial(_text, [*[""] * 200, *map(str, range(30))], 40),
    "nearly empty, ragged text": partial(_text, [*[""] * 40, *UNTIDY], 40, ragged=True),
    "two nearly empty columns": partial(_text, [*[""] * 40, *UNTIDY], 2),
    "half-empty lines": partial(_text, [*[""] * 20, *UNTIDY], 1),
    "other bytes": lambda rng: bytes(rng.zipf(1.5, LZMA_BLOCK_BYTES).astype("u1") | 128),
}
ORDINARY = {name: lambda _, name=name: generate(name, USUAL_VALUES) for name in KINDS}
