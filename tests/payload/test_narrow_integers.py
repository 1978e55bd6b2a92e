"""Integers are decoded in their own width, where arithmetic wraps around."""

from dataclasses import replace

import numpy as np
import pytest

from squashcomp.payload.arrays import decode_array
from squashcomp.payload.dtypes import narrow_dtype, to_plane
from squashcomp.payload.ids import TRANSFORMS
from squashcomp.payload.planes import branch, decode_plane
from squashcomp.search.leaves import encode_leaf
from squashcomp.search.levels import FAST
from squashcomp.search.planner import encode_plane
from squashcomp.search.transforms.parsing import UNIT, Costs, parse_series
from squashcomp.search.transforms.small_floats import find_small_floats
from squashcomp.transforms.copies import Copies, changes
from squashcomp.transforms.dictionary import Dictionary
from squashcomp.transforms.masks import Constant, Masked, Sparse
from squashcomp.transforms.repeats import Runs
from squashcomp.transforms.small_floats import SmallFloats
from squashcomp.transforms.steps import Step
from tests import specimens as make

DTYPES = [
    "i1",
    "u1",
    *(f"{order}{kind}{size}" for order in "<>" for kind in "iu" for size in "248"),
]


def whole_range(dtype, size):
    """Noise over all of the type, with its largest value often and its least one once."""
    rng, info = np.random.default_rng(0), np.iinfo(dtype)
    array = np.frombuffer(rng.bytes(size * info.bits // 8), dtype).copy()
    array[::7], array[1] = info.max, info.min
    return array


def _masked(plane):
    return Masked(), Masked().split(plane, plane.values == plane.values[0])


def _sparse(plane):
    usual = int(plane.values[0])
    places = np.flatnonzero(plane.values != usual)
    transform = Sparse(usual, len(places))
    return transform, transform.split(plane, places)


def _runs(plane):
    starts = np.flatnonzero(np.append(True, plane.values[1:] != plane.values[:-1]))
    return Runs(len(starts)), Runs(len(starts)).split(plane, starts)


def _dictionary(plane):
    entries, ranks = np.unique(plane.values, return_inverse=True)
    transform = Dictionary(len(entries), 1)
    return transform, transform.split(plane.spec, entries, ranks)


def _step(plane):
    transform = Step(1001, -70_001)  # neither fits the narrowest types
    return transform, transform.split(plane)


def _copies(plane):
    series = changes(plane.values)
    parse, _ = parse_series(series, Costs(16 * UNIT, 16 * UNIT, True), 1, 1)
    transform = Copies(len(parse.gaps), 0, 1, 0)
    return transform, transform.split(plane, parse)


SPLITS = {
    Copies: _copies,
    Masked: _masked,
    Sparse: _sparse,
    Runs: _runs,
    Dictionary: _dictionary,
    Step: _step,
}


def check(payload, array):
    spec = replace(to_plane(array).spec, dtype=narrow_dtype(array.dtype))
    assert decode_plane(payload, spec).dtype == spec.dtype
    assert decode_array(payload, array.dtype, array.shape).tobytes() == array.tobytes()


def test_every_transform_that_wraps_is_tried():
    assert {kind for kind in TRANSFORMS.values() if kind.WRAPS} == {Constant, SmallFloats, *SPLITS}


@pytest.mark.parametrize("dtype", [each for each in DTYPES if each[-1] != "1"])
@np.errstate(all="ignore")
def test_small_floats(dtype):
    halves = np.random.default_rng(0).normal(size=3000).astype("f2")
    array = halves.view(f"{dtype[1]}2").astype(dtype)
    transform, parts, _ = find_small_floats(to_plane(array))
    check(branch(transform, [encode_plane(part, FAST) for part in parts]), array)


@pytest.mark.parametrize("size", [100, 3000], ids=["short", "lane"])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kind", SPLITS, ids=lambda kind: kind.NAME)
@np.errstate(all="ignore")
def test_through_a_transform(kind, dtype, size):
    array = whole_range(dtype, size).repeat(2)
    transform, parts = SPLITS[kind](to_plane(array))
    empty = branch(Constant(0), [])
    payloads = [encode_leaf(part, FAST) if part.spec.size else empty for part in parts]
    check(branch(transform, payloads), array)


@pytest.mark.parametrize("dtype", DTYPES)
def test_constants(dtype):
    for value in np.iinfo(dtype).min, 0, 1, np.iinfo(dtype).max:
        array = np.full(50, value, dtype)
        check(branch(Constant(int(to_plane(array).values[0])), []), array)


@pytest.mark.parametrize("level", ["fast", "default"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_whatever_the_search_makes_of_them(dtype, level):
    noise, rng = whole_range(dtype, 6000), np.random.default_rng(0)
    walk = rng.integers(-2, 3, 6000).cumsum()
    edge = (walk + np.iinfo(dtype).max % (1 << 63)).astype(dtype)  # it wraps around
    rare, holes = (np.where(rng.random(6000) < share, noise[0], edge) for share in (0.995, 0.2))
    for array in edge, rare, holes, noise[:60].repeat(100), noise[walk % 20], walk * 5 - 1:
        make.round_trip(array.astype(dtype), level=level)
