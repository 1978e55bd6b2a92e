"""Seeded arrays and tables that are hard on an encoder."""

import math

import numpy as np

from corpora.kinds import KINDS, generate
from squashcomp.payload.columns import Column

# On either side of where the planner changes its transforms, its model or its search.
THRESHOLDS = (2, 9, 32, 48, 96, 256, 1024, 2048, 4096, 8192, 16_384, 49_152, 262_144)
LONG_THRESHOLDS = (32_768, 49_152, 131_072)
AXES = (1, 2, 3, 4, 5, 15, 16, 17, 23, 24, 33, 64, 255, 256, 513)
DTYPES = ("i8", "i8", "u8", ">i4", "i2", "u1", "f8", "f8", "f8", "f4", ">f4", "f2")


def pick(rng, options):
    return options[rng.integers(len(options))]


def draw_size(rng, most, thresholds=THRESHOLDS):
    near = pick(rng, [size for size in thresholds if size <= most])
    return near + int(pick(rng, [-1, 0, 1, rng.integers(near)]))


def draw_shape(rng, size):
    shape = []
    for _ in range(pick(rng, [0, 0, 0, 1, 1, 1, 2, 2, 3, 4, 5])):
        shape.append(pick(rng, [axis for axis in AXES if axis * math.prod(shape) <= size]))
    return tuple(rng.permutation([*shape, size // math.prod(shape)]).tolist())


def _random_bits(rng, size, dtype):
    return np.frombuffer(rng.bytes(size * dtype.itemsize), dtype).copy()


def _extremes(rng, dtype):
    if dtype.kind != "f":
        info = np.iinfo(dtype)
        return np.array([info.min, info.min + 1, info.max, info.max // 2 + 1, 0, 1], dtype)
    info = np.finfo(dtype)
    sizes = np.array([0, info.smallest_subnormal, info.tiny, info.max, np.inf, np.nan], dtype)
    payloads = _random_bits(rng, 4, np.dtype(f"u{dtype.itemsize}")) | sizes[4:5].view(
        f"u{dtype.itemsize}"
    )
    return np.concatenate([sizes, -sizes, payloads.view(dtype)])


def draw_signal(rng, size):
    steps = np.arange(size)
    match rng.integers(9):
        case 0:
            return rng.integers(0, 1 << rng.integers(1, 63), size)
        case 1:
            period = pick(rng, [6, 11, 64, size // 2, size - 1, 4095, 4096])
            return np.resize(rng.integers(0, 999, max(period, 1)), size) + rng.integers(0, 3, size)
        case 2:
            values = rng.integers(0, 3, size)
            for _ in range(rng.integers(1, 16)):
                values = values.cumsum() * pick(rng, [1, 1, 3])
            return values
        case 3:
            return np.sin(steps / rng.uniform(1, 999)) * 2.0 ** rng.integers(4, 63)
        case 4:
            return np.rint(rng.standard_cauchy(size) ** pick(rng, [1, 3]))
        case 5:
            return rng.normal(size=size) * 2.0 ** (steps * rng.uniform(-60, 60) / size)
    values = generate(pick(rng, [name for name in KINDS if name != "records"]), 20_000)
    return np.resize(values.view("i8") if values.dtype.kind == "M" else values, size)


def draw_places(rng, shape):
    """A few, nearly all, one long stretch, or whole slices."""
    share = pick(rng, [0.001, 0.02, 0.3, 0.9, 0.99, 0.999, 1.0])
    match rng.integers(3):
        case 0:
            return rng.random(shape) < share
        case 1:
            size = math.prod(shape)
            return np.roll(np.arange(size) < share * size, rng.integers(size)).reshape(shape)
    slices = rng.random([length if rng.random() < 0.5 else 1 for length in shape]) < share
    return np.broadcast_to(slices, shape)


@np.errstate(all="ignore")
def unfriendly(rng, shape):
    """A signal that some model or transform suits, pushed to its type's limits and spoiled."""
    size, dtype = math.prod(shape), np.dtype(pick(rng, DTYPES))
    native, values = dtype.newbyteorder("="), draw_signal(rng, size)
    if rng.random() < 0.2:
        values = np.resize(np.repeat(values[: size // 2 + 1], pick(rng, [2, 13, 40])), size)
    if dtype.kind == "f":
        info = np.finfo(native)
        largest = float(info.max) / (float(np.abs(values).max()) + 1)
        tiny = float(info.smallest_subnormal), float(info.tiny) / 3, 2.0**-140
        values = values * pick(rng, [1.0, 1.0, 1.0, 0.01, 0.0137, largest, largest, *tiny])
    values = values.astype(native)
    if dtype.kind != "f" and rng.random() < 0.4:
        values = values * pick(rng, [1, 10, _random_bits(rng, 1, native)])
        values += pick(rng, _extremes(rng, native))
    values = values.reshape(shape, order=pick(rng, "CF"))
    for _ in range(pick(rng, [0, 0, 1, 1, 2, 5])):
        places = draw_places(rng, shape)
        count, odd = np.count_nonzero(places), _extremes(rng, native)
        spoilers = 0, pick(rng, odd), rng.choice(odd, count), _random_bits(rng, count, native)
        values[places] = pick(rng, spoilers)
    return values.astype(dtype)


def unfriendly_array(rng, most):
    shape = draw_shape(rng, draw_size(rng, most))
    if rng.random() < 0.1 and len(shape) == 1:
        fields = [unfriendly(rng, shape) for _ in range(3)]
        return np.rec.fromarrays([*fields, _random_bits(rng, *shape, np.dtype("?"))]).view(
            np.ndarray
        )
    if rng.random() < 0.2 and len(shape) == 2 and shape[1] < 20:
        with np.errstate(all="ignore"):
            return np.column_stack([unfriendly(rng, shape[:1]) for _ in range(shape[1])])
    return unfriendly(rng, shape)


@np.errstate(all="ignore")
def unfriendly_table(rng, most):
    """A gate, and columns of which some follow from earlier ones."""
    rows = draw_size(rng, most // 4)
    values = [np.where(draw_places(rng, (rows,)), -1, rng.integers(0, 3, rows))]
    for _ in range(rng.integers(1, 6)):
        own, earlier = unfriendly(rng, (rows,)), pick(rng, values)
        symbols = np.unique(earlier, return_inverse=True)[1]
        values.append(pick(rng, [own, own, earlier * 3 + rng.integers(0, 2, rows), own[symbols]]))
    gates = [None] + [pick(rng, [None, 0]) for _ in values[1:]]
    return [Column("", each.dtype, gate) for each, gate in zip(values, gates, strict=True)], values
