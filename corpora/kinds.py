"""Seeded arrays, one for each kind of structure that the models and transforms look for.

Each comes with its entropy in bits for each value, by construction, to hold sizes against.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]
Maker = Callable[[Generator, int], Array]

KINDS: dict[str, tuple[Maker, float]] = {}

NOISE = 5.0
NOISE_BITS = float(np.log2(NOISE * np.sqrt(2 * np.pi * np.e)))


def generate(name: str, size: int) -> Array:
    """About `size` values."""
    return KINDS[name][0](np.random.default_rng(list(name.encode())), size)


def _kind(bits: float) -> Callable[[Maker], Maker]:
    def register(maker: Maker) -> Maker:
        KINDS[maker.__name__] = maker, bits
        return maker

    return register


def _noise(rng: Generator, *shape: int) -> Array:
    return np.rint(rng.normal(0, NOISE, shape)).astype(np.int64)


@_kind(NOISE_BITS)
def walk(rng: Generator, size: int) -> Array:
    return np.cumsum(_noise(rng, size))


@_kind(NOISE_BITS)
def resonance(rng: Generator, size: int) -> Array:
    values = _noise(rng, size).tolist()
    for index in range(2, size):
        values[index] += round(1.9 * values[index - 1] - 0.95 * values[index - 2])
    return np.array(values, np.int16)


@_kind(NOISE_BITS + 1.0)  # the loud source costs 4 bits more, once among the 4 channels
def channels(rng: Generator, size: int) -> Array:
    source = np.rint(rng.normal(0, 8 * NOISE, (size // 4, 1)))
    return np.cumsum(source + _noise(rng, size // 4, 4), axis=0).astype(np.int32)


@_kind(NOISE_BITS)
def picture(rng: Generator, size: int) -> Array:
    side = round(size**0.5)
    return _noise(rng, side, side).cumsum(axis=0).cumsum(axis=1).astype(np.int32)


@_kind(NOISE_BITS / 4 + 0.1)
def repeated_slices(rng: Generator, size: int) -> Array:
    return picture(rng, size // 4) + 7 * np.arange(4, dtype=np.int32)[:, None, None]


@_kind(NOISE_BITS)
def stepped(rng: Generator, size: int) -> Array:
    return walk(rng, size) * 60 + 17


@_kind(NOISE_BITS)
def stretched(rng: Generator, size: int) -> Array:
    return np.rint(resonance(rng, size) * 47.4).astype(np.int32)


@_kind(NOISE_BITS)
def decimals(rng: Generator, size: int) -> Array:
    return walk(rng, size) / 100


@_kind(NOISE_BITS + 0.1)
def odd_decimals(rng: Generator, size: int) -> Array:
    values = decimals(rng, size)
    odd = [np.nan, -0.0, np.inf, 1e300, np.pi, 5e-324]
    values[rng.choice(size, size // 1000)] = np.resize(odd, size // 1000)
    return values


@_kind(NOISE_BITS)
def scaled_readings(rng: Generator, size: int) -> Array:
    return resonance(rng, size).astype(np.float32) * np.float32(0.0137291) + np.float32(1.61803)


@_kind(NOISE_BITS)
def pcm_floats(rng: Generator, size: int) -> Array:
    return resonance(rng, size).astype(np.float32) / 32768


@_kind(25.0)
def widened(rng: Generator, size: int) -> Array:
    return np.convolve(rng.normal(size=size), [1, 2, 1], "same").astype(np.float32).astype(float)


@_kind(20.5)
def significant_digits(rng: Generator, size: int) -> Array:
    return np.array([float(f"{value:.5g}") for value in 10 ** rng.uniform(-8, 8, size)])


@_kind(24.5)
def extreme_digits(rng: Generator, size: int) -> Array:
    return np.array([float(f"{value:.5g}") for value in 10 ** rng.uniform(-60, 0, size)])


@_kind(NOISE_BITS)
def printed_singles(rng: Generator, size: int) -> Array:
    return ((walk(rng, size) + 200_000) / 100).astype(np.float32).astype(float).round(6)


@_kind(58.0)
def wide_floats(rng: Generator, size: int) -> Array:
    return 2 ** rng.uniform(-32, 32, size)


@_kind(8.0)
def smooth_floats(rng: Generator, size: int) -> Array:
    time = np.arange(size) / 4096
    return 5 + time / (1 + time * time)


@_kind(NOISE_BITS * 0.75 + 0.1)
def filled_picture(rng: Generator, size: int) -> Array:
    values = picture(rng, size)
    values[: len(values) // 2, : len(values) // 2] = -999_999
    return values


@_kind(0.03)
def rare_events(rng: Generator, size: int) -> Array:
    return (rng.random(size) < 0.002) * rng.integers(1, 9, size)


@_kind(NOISE_BITS / 10)
def long_silence(rng: Generator, size: int) -> Array:
    return np.pad(_noise(rng, size // 10), (size // 2, size * 4 // 10))


@_kind(1.2)
def counts(rng: Generator, size: int) -> Array:
    rows = round(size**0.5)
    return rng.poisson(rng.lognormal(-1, 0.7, (rows, 1)) * rng.lognormal(-0.5, 1.2, rows))


@_kind(0.12)
def clock(rng: Generator, size: int) -> Array:
    steps = np.where(rng.random(size) < 0.01, rng.integers(2, 10, size), 1)
    return np.datetime64("2020-01-01", "ns") + np.cumsum(steps) * np.timedelta64(1, "s")


@_kind(1.0)
def chain(rng: Generator, size: int) -> Array:
    successors, states = rng.integers(0, 24, (24, 2)).tolist(), [0]
    for coin in rng.integers(0, 2, size - 1).tolist():
        states.append(successors[states[-1]][coin])
    return np.array(states, np.uint8)


@_kind(32 / 8)
def long_period(rng: Generator, size: int) -> Array:
    return np.tile(rng.integers(0, 1 << 32, size // 8 + 1, dtype=np.uint32), 8)


@_kind(5.5)
def recurring_ids(rng: Generator, size: int) -> Array:
    ids = rng.integers(0, 10**6, 400)
    days = [ids[np.argsort(np.arange(400) + rng.normal(0, 4, 400))] for _ in range(size // 400)]
    return np.concatenate(days)


@_kind((2 * NOISE_BITS + 2) / 4)
def unlike_columns(rng: Generator, size: int) -> Array:
    rows = size // 4
    columns = (
        np.arange(rows) * 0.25,
        decimals(rng, rows),
        stepped(rng, rows),
        rng.integers(0, 4, rows),
    )
    return np.column_stack(columns)


@_kind(NOISE_BITS + 2)
def records(rng: Generator, size: int) -> Array:
    values = np.zeros(
        size, np.dtype([("t", "u1"), ("x", ">f8"), ("y", "i4"), ("tag", "S3")], align=True)
    )
    values["y"] = walk(rng, size)
    values["x"] = (3 * values["y"] + 1) / 10
    values["tag"] = rng.choice([b"a", b"bc", b"def", b""], size)
    return values
