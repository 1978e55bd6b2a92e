"""Integers that hold the bits of small floats are coded as those floats."""

import ml_dtypes
import numpy as np
import pytest

from squashcomp import CorruptDataError
from squashcomp.models.plane import PlaneSpec
from squashcomp.payload.dtypes import to_plane
from squashcomp.payload.planes import branch, decode_plane
from squashcomp.search.arrays import encode_array
from squashcomp.search.leaves import encode_leaf
from squashcomp.search.levels import FAST
from squashcomp.search.planner import encode_plane
from squashcomp.search.transforms.small_floats import find_small_floats
from squashcomp.transforms.small_floats import SmallFloats
from tests import specimens as make

WIDE = ["bfloat16", "float16"]
NARROW = ["float8_e4m3fn", "float8_e5m2"]
signs = pytest.mark.parametrize("sign", "iu")


def bits(values, name, sign):
    floats = values.astype(getattr(ml_dtypes, name, name))
    return floats.view(f"{sign}{floats.itemsize}")


def weights():
    return np.random.default_rng(0).normal(0, 20, 60_000)


@signs
@pytest.mark.parametrize("name", WIDE + NARROW)
def test_weights_come_near_their_entropy(name, sign):
    array = bits(weights(), name, sign)
    uses = np.unique(array, return_counts=True)[1]
    entropy = -(uses * np.log2(uses / array.size)).sum() / 8
    assert len(make.round_trip(array, level="fast")) < 1.025 * entropy


def signal(name):
    """Smoothed noise about zero."""
    return bits(np.convolve(weights()[:30_000], np.hanning(12) / 2), name, "u")


@pytest.mark.parametrize("name", WIDE)
def test_a_signal_takes_what_it_does_as_floats(name):
    as_floats = signal(name).view(getattr(ml_dtypes, name, name)).astype("f4")
    assert len(encode_array(signal(name), FAST)) < 1.05 * len(encode_array(as_floats, FAST))


@pytest.mark.parametrize("name", NARROW)
def test_a_signal_of_bytes_takes_less_than_as_integers(name):
    as_integers = len(encode_leaf(to_plane(signal(name)), FAST))
    assert len(encode_array(signal(name), FAST)) < 0.97 * as_integers


@signs
@pytest.mark.parametrize("name", WIDE)
@pytest.mark.parametrize("width", [2, 8])
@np.errstate(all="ignore")
def test_every_pattern_of_bits_comes_back(name, sign, width):
    usual = bits(np.tile(weights(), 8), name, sign)
    array = np.concatenate([usual, np.arange(1 << 16).astype(usual.dtype)]).astype(f"{sign}{width}")
    plane = to_plane(array)
    split = find_small_floats(plane)
    assert split.transform.mantissa == {"bfloat16": 7, "float16": 10}[name]
    payload = branch(split.transform, [encode_plane(part, FAST) for part in split.parts])
    assert np.array_equal(decode_plane(payload, plane.spec), array)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2"])
def test_plain_integers_are_not_proposed(dtype):
    rng, info = np.random.default_rng(0), np.iinfo(dtype)
    uniform = rng.integers(info.min, info.max, 5000, dtype)
    for array in uniform, (weights() + (info.min + info.max) / 2).astype(dtype):
        assert find_small_floats(to_plane(array)) is None


def test_an_unknown_form_is_refused():
    with pytest.raises(CorruptDataError, match="unknown form"):
        decode_plane(branch(SmallFloats(8, 0, 0, 8), [b""] * 3), PlaneSpec((5,)))
