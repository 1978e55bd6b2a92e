"""Unfriendly data comes back bit for bit, whatever the decoder's machine does with subnormals."""

import contextlib
import ctypes
import platform

import numpy as np
import pytest

from corpora.kinds import generate
from squashcomp.payload.arrays import MAX_TILE, decode_array
from squashcomp.payload.columns import Column
from squashcomp.payload.dtypes import to_plane
from squashcomp.payload.planes import MAX_DEPTH, SIDE_DEPTH, decode_plane
from squashcomp.search import levels
from squashcomp.search.arrays import encode_array
from squashcomp.search.planner import encode_plane
from tests.models.fuzz_planes import (
    LEVELS,
    check_array,
    check_table,
    long_round_trip,
    round_trip,
)
from tests.models.unfriendly import unfriendly

pytestmark = pytest.mark.filterwarnings("error")

MXCSR, FLUSH_BITS = 7, 0x8040  # a word of glibc's fenv_t, and its flush-to-zero modes
can_flush = pytest.mark.skipif(
    (platform.machine(), platform.libc_ver()[0]) != ("x86_64", "glibc"), reason="needs x86 glibc"
)


@contextlib.contextmanager
def subnormals_flushed():
    """As after loading a library that was built with fast-math."""
    libm, usual = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(usual)
    flushing = type(usual)(*usual)
    flushing[MXCSR] |= FLUSH_BITS
    libm.fesetenv(flushing)
    try:
        assert not np.array([1]).view(float) * 2 > 0
        yield
    finally:
        libm.fesetenv(usual)


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_unfriendly_data(first):
    models = set().union(*(round_trip(seed) for seed in range(first, first + 100)))
    assert models >= {"list", "short", "lane", "mixture"}


def test_long_planes():
    seen = [long_round_trip(seed) for seed in range(600)]
    for layout in "series", "channels", "picture":
        wanted = {layout, "many lanes", "mask"}
        for more in "several contexts", "beyond 2**17 places", "beyond 2**51":
            assert any(traits >= wanted | {more} for traits in seen), (layout, more)


@pytest.mark.parametrize("shape", [(MAX_TILE + 1,), (3, MAX_TILE // 2)])
def test_tiles(shape):
    check_array(np.resize(generate("resonance", 5001), shape), "fast")


@pytest.mark.parametrize("dtype", ["i2", "c8", "S3", [("a", "i2", (2, 2)), ("b", "f4")]])
@pytest.mark.parametrize("axes", [33, 62, 64])
def test_as_many_axes_as_numpy_allows(dtype, axes):
    array = np.resize(generate("walk", 3000), (2, 50, 30, *(1,) * (axes - 3))).astype("i2")
    check_array(array.reshape(-1).astype(dtype).reshape(array.shape), "default")


@pytest.mark.parametrize("depth", range(MAX_DEPTH - SIDE_DEPTH, MAX_DEPTH + 2))
def test_the_planner_stops_where_a_decoder_would(depth):
    rng = np.random.default_rng(depth)
    for _ in range(20):
        plane = to_plane(unfriendly(rng, (2500,)))
        with np.errstate(all="ignore"):
            restored = decode_plane(
                encode_plane(plane, levels.DEFAULT, depth=depth), plane.spec, depth
            )
        assert restored.tobytes() == plane.values.tobytes()


def test_unlike_nans_are_set_aside_once():
    nans = (generate("walk", 3000) % 1000 + (0x7FF8 << 48)).view(float)
    assert all(part.transform.count("masked") <= 1 for part in check_array(nans, "default"))


@pytest.mark.parametrize("size", [20, 100, 3000])
def test_a_lattice_as_wide_as_floats_go(size):
    check_array(np.linspace(-1, 1, size) * 0.8e308, "default")


def _tiny(kind):
    walk, noise = generate("walk", 3000), np.random.default_rng(0).normal(size=3000)
    return {
        "steps": walk * 2.0**-1060,
        "single steps": (walk * 2.0**-135).astype("f4"),
        "widened": (noise * 1e-38).astype("f4").astype("f8"),
        "dictionary": np.sort(noise[:200] * 1e-309)[walk % 200],
    }[kind]


@can_flush
@pytest.mark.parametrize("level", LEVELS)
class TestWithSubnormalsFlushed:
    @pytest.mark.parametrize("kind", ["steps", "single steps", "widened", "dictionary"])
    def test_tiny_floats(self, kind, level):
        check_array(_tiny(kind), level, subnormals_flushed)

    def test_a_tiny_reference(self, level):
        values = [(generate("walk", 1000) * 2.0**-140).astype("f4"), generate("walk", 1000)]
        check_table([Column("", each.dtype) for each in values], values, level, subnormals_flushed)

    def test_unfriendly_data(self, level):
        for seed in range(50):
            round_trip([seed, LEVELS.index(level)], decoding=subnormals_flushed)

    def test_encoding_floats_whose_last_place_is_subnormal(self, level):
        array = np.random.default_rng(0).normal(size=100) * 1e-300
        with subnormals_flushed():
            payload = encode_array(array, levels.LEVELS[level])
        assert decode_array(payload, array.dtype, array.shape).tobytes() == array.tobytes()
