"""Unfriendly arrays for the encoders, and mutated payloads for the decoders.

    NUMBA_BOUNDSCHECK=1 python -m tests.models.fuzz_planes nonsense --seconds 300
    NUMBA_BOUNDSCHECK=1 python -m tests.models.fuzz_planes round-trips --seconds 300

`long-nonsense` and `long-round-trips` go straight to the lane engine with long planes, whose masks
and flat stretches no transform has taken away. `linear-nonsense` starts from the linear model's
planes in the golden files. Each case follows from its seed alone, so `--seed` repeats a failure.
"""

import argparse
import contextlib
import functools
import itertools
import math
import time
import traceback
import tracemalloc
import warnings
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import squashcomp
from corpora.kinds import KINDS, generate
from squashcomp.errors import SquashError
from squashcomp.models.lane import codec as lane
from squashcomp.models.plane import Plane, PlaneSpec
from squashcomp.models.retired.linear import codec as linear
from squashcomp.payload.arrays import decode_array, describe_array, oriented
from squashcomp.payload.columns import Column, decode_columns, describe_columns
from squashcomp.payload.dtypes import to_plane
from squashcomp.payload.planes import decode_plane, describe_plane, leaf
from squashcomp.search import levels
from squashcomp.search.arrays import encode_array, encode_columns
from squashcomp.search.geometry import choose_geometry
from squashcomp.search.lane.plan import plan
from squashcomp.search.lane.trial import finish
from squashcomp.transforms.base import ordered
from tests import repeats
from tests.golden.manifest import folder_of
from tests.models.traits import linear_planes
from tests.models.unfriendly import (
    LONG_THRESHOLDS,
    draw_places,
    draw_shape,
    draw_size,
    pick,
    unfriendly,
    unfriendly_array,
    unfriendly_table,
)

LEVELS = ("fast", "default", "max")
# What a decoder may allocate: the models' fixed tables, and so much for each value.
FIXED_BYTES, BYTES_EACH = 16 << 20, 1024
LONG_SPECIMENS = 100
MOST_LINEAR_VALUES = 1 << 18  # larger planes would only slow the fuzzer down


def check_array(array, level, decoding=contextlib.nullcontext):
    payload = encode_array(array, levels.LEVELS[level])
    with decoding():
        restored = decode_array(payload, array.dtype, array.shape)
    assert restored.tobytes() == array.tobytes()
    parts = describe_array(payload, array.dtype, array.shape)
    assert sum(part.size for part in parts) == len(payload)
    return parts


def check_table(columns, values, level, decoding=contextlib.nullcontext):
    payload, rows = encode_columns(columns, values, levels.LEVELS[level]), len(values[0])
    with decoding():
        restored = decode_columns(payload, columns, rows)
    for column, before, after in zip(columns, values, restored, strict=True):
        present = slice(None) if column.gate is None else values[column.gate] >= 0
        assert after[present].tobytes() == before[present].tobytes()
    return describe_columns(payload, columns)


def round_trip(seed, most=16_384, decoding=contextlib.nullcontext):
    """Check one case of at most twice `most` values. Returns the models that it used."""
    rng = np.random.default_rng(seed)
    level = pick(rng, LEVELS)
    if rng.random() < 0.25:
        parts = check_table(*unfriendly_table(rng, most), level, decoding)
    else:
        parts = check_array(unfriendly_array(rng, most), level, decoding)
    return {part.model for part in parts}


def _long_values(rng, shape):
    match rng.integers(4):
        case 0:
            return ordered(to_plane(unfriendly(rng, shape)).values)
        case 1:
            return rng.poisson(rng.pareto(1, shape).clip(max=1e9) * pick(rng, [0.01, 1]))
    # Rows that follow a few sources, at sizes on either side of where floats stop being exact.
    sources = rng.normal(size=(3, shape[-1])).cumsum(axis=1)
    values = sources[rng.integers(3, size=shape[:-1])] + rng.normal(size=shape) / 8
    largest = 2.0 ** pick(rng, [6, 14, 50.99, 51, 52, 53.5, 62.9])
    return (values * (largest / np.abs(values).max())).astype(np.int64)


def long_plane(rng):
    """With at least three values present."""
    shape = oriented(
        np.empty(draw_shape(rng, draw_size(rng, math.inf, LONG_THRESHOLDS)), bool)
    ).shape
    values, absent, references = _long_values(rng, shape).reshape(-1), None, ()
    for start in rng.integers(-999, len(values), pick(rng, [0, 1, 9])).clip(0):
        values[start : start + pick(rng, [255, 300, 5000, len(values)])] = values[start]
    if rng.random() < 0.5:
        absent = draw_places(rng, shape).copy()
        absent.flat[rng.choice(absent.size, 3, replace=False)] = False
    if len(shape) == 1 and rng.random() < 0.3:
        references = (values + rng.normal(size=shape), rng.normal(size=shape))
    return Plane(values.reshape(shape), PlaneSpec(shape, absent=absent, references=references))


def plane_specimen(payload, spec):
    decode = np.errstate(all="ignore")(functools.partial(decode_plane, spec=spec))
    return Specimen(payload, spec.size, decode, functools.partial(describe_plane, column=""))


@np.errstate(all="ignore")
def _long_case(seed):
    rng = np.random.default_rng(seed)
    plane, budget = long_plane(rng), levels.LEVELS[pick(rng, LEVELS)].lane
    geometry = choose_geometry(plane, budget.trials, budget.careful)
    coding = plan(plane, geometry, budget)
    return plane, geometry, coding, plane_specimen(leaf(lane, finish(coding)), plane.spec)


def long_round_trip(seed):
    """Returns the case's traits."""
    plane, geometry, coding, specimen = _long_case(seed)
    assert np.array_equal(plane.spec.present(specimen.decode(specimen.payload)), plane.present)
    has = {
        "picture": geometry.picture,
        "channels": not geometry.picture and geometry.rows > 1,
        "series": geometry.rows == 1,
        "mask": plane.spec.count < plane.spec.size,
        "many lanes": coding.residuals.tiled.tiling.lanes > 16,
        "several contexts": coding.params.contexts > 1,
        "beyond 2**17 places": plane.spec.size > 1 << 17,
        "beyond 2**51": max(coding.params.below, coding.params.above) > 1 << 51,
    }
    return {name for name, holds in has.items() if holds}


class Specimen(NamedTuple):
    payload: bytes
    size: int  # in values
    decode: Callable
    describe: Callable


def array_specimen(array, level):
    known = {"dtype": array.dtype, "shape": array.shape}
    readers = (functools.partial(read, **known) for read in (decode_array, describe_array))
    return Specimen(encode_array(array, levels.LEVELS[level]), array.size, *readers)


def _table_specimen(rows, level):
    walk, chain = generate("walk", rows), generate("chain", rows).astype(np.int64)
    values = [chain - 2, walk, (3 * walk + chain) / 10, chain * chain % 7]
    columns = [
        Column("", each.dtype, 0 if index == 2 else None) for index, each in enumerate(values)
    ]
    known = {"columns": columns, "rows": rows}
    readers = (
        functools.partial(decode_columns, **known),
        functools.partial(describe_columns, columns=known["columns"]),
    )
    return Specimen(
        encode_columns(columns, values, levels.LEVELS[level]), rows * len(values), *readers
    )


@functools.cache
def specimens():
    """Valid payloads, which between them use every model and transform that is still written."""
    rng = np.random.default_rng(0)
    cycle = np.resize(rng.integers(0, 999, 300), 3000) + rng.integers(0, 3, 3000)
    volume = rng.integers(0, 9, (3, 4, 12, 24)).cumsum(axis=2).cumsum(axis=3)
    gappy = np.where(rng.random((64, 64)) < 0.3, np.nan, generate("picture", 4096))
    arrays = [*(generate(name, 4000) for name in KINDS), cycle, volume, gappy]
    arrays += [np.repeat(generate("walk", 30), 130), generate("wide_floats", 3000).astype("f4")]
    arrays += [generate(name, size) for name in ("picture", "decimals") for size in (6, 400)]
    arrays += [repeats.stamped_picture(rng), repeats.clustered_times(rng), repeats.panel(rng, 10)]
    halves = rng.normal(size=3000).astype("f2")
    arrays += [halves.view("u2"), np.rec.fromarrays([halves[:50], halves[50:100], halves[:50]])]
    pool = [array_specimen(array, level) for array in arrays for level in LEVELS[1:]]
    return pool + [_table_specimen(rows, level) for rows in (300, 2100) for level in LEVELS]


def mutated(rng, payload, other):
    """Most changes keep the length and fall near the front, where they reach parameters."""
    data = bytearray(payload)
    for _ in range(pick(rng, [1, 1, 1, 2, 4])):
        at = int(rng.integers(min(pick(rng, [8, 24, 24, 64, 256, len(data)]), len(data)) or 1))
        match rng.integers(10):
            case 0:
                data[at:] = other[pick(rng, [0, min(at, len(other))]) :]
            case 1:
                data[at:] = pick(rng, [b"", b"\xff" * 99, rng.bytes(99)])
            case 2:
                data[at : at + 1] = b"\xff" * rng.integers(1, 10) + bytes([rng.integers(3)])
            case 3:
                data[at : at + 8] = pick(rng, [bytes(8), b"\xff" * 8, rng.bytes(8)])
            case 4 | 5 | 6:
                data[at : at + 1] = [pick(rng, [rng.integers(24), rng.integers(256)])]
            case _:
                data[at : at + 1] = [byte ^ 1 << rng.integers(8) for byte in data[at : at + 1]]
    return bytes(data)


def survive(specimen, payload):
    """Anything but values or a refusal raises, and so does memory out of proportion."""
    with contextlib.suppress(SquashError):
        specimen.describe(payload)
    tracemalloc.start()
    try:
        specimen.decode(payload)
    except SquashError:
        return "refused"
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak <= FIXED_BYTES + BYTES_EACH * specimen.size
    return "decoded"


@functools.cache
def long_specimens():
    return [_long_case(seed)[-1] for seed in range(LONG_SPECIMENS)]


@functools.cache
def linear_specimens():
    """Nothing writes the linear model any longer, so these come from format 1's golden files."""
    with linear_planes() as planes:
        for path in sorted(folder_of(1).glob("*.sqz")):
            squashcomp.decompress(path.read_bytes(), threads=1)
    specs = {payload: spec for payload, spec, _ in planes if spec.size <= MOST_LINEAR_VALUES}
    return [plane_specimen(leaf(linear, payload), spec) for payload, spec in specs.items()]


@functools.cache
def _warm(make_pool):
    """Compiling must not count as a decoder's memory."""
    for specimen in make_pool():
        specimen.decode(specimen.payload)
    return make_pool()


def nonsense(seed, make_pool=specimens):
    rng, pool = np.random.default_rng(seed), _warm(make_pool)
    specimen = pick(rng, pool)
    return survive(specimen, mutated(rng, specimen.payload, pick(rng, pool).payload))


POOLS = {
    "nonsense": specimens,
    "long-nonsense": long_specimens,
    "linear-nonsense": linear_specimens,
}


def _run_case(what, seed, most):
    """What there is to count about it."""
    if what in POOLS:
        return [nonsense(seed, POOLS[what])]
    return round_trip(seed, most) if what == "round-trips" else long_round_trip(seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=[*POOLS, "round-trips", "long-round-trips"])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    parser.add_argument("--most", type=int, default=16_384, help="about the most values in a case")
    options = parser.parse_args()
    warnings.simplefilter("error")
    counts, slowest, start = Counter(), (0.0, 0), time.monotonic()
    for seed in itertools.count(options.seed):
        before = time.monotonic()
        try:
            counts.update(_run_case(options.what, seed, options.most))
        except Exception:
            counts["FAILED"] += 1
            print(f"seed {seed}: {traceback.format_exc(-3)}", flush=True)
        counts["cases"] += 1
        if seed > options.seed:  # the first also prepares the rest
            slowest = max(slowest, (round(time.monotonic() - before, 2), seed))
        if time.monotonic() - start > options.seconds:
            break
    print(dict(counts), "slowest: {} s, seed {}".format(*slowest))
    return bool(counts["FAILED"])


if __name__ == "__main__":
    raise SystemExit(main())
