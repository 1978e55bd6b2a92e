"""The dtypes of ml_dtypes, through each interface."""

import io
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import squashcomp
from squashcomp import InputError, UnsupportedVersionError
from squashcomp.container.ml_types import ML_TYPES
from tests import specimens as make

usual = pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])


def weights(name, shape=(60, 100)):
    return np.random.default_rng(0).normal(0, 4, shape).astype(getattr(ml_dtypes, name))


@pytest.mark.parametrize("name", ML_TYPES)
def test_every_pattern_of_bits_comes_back_with_its_dtype(name):
    dtype = np.dtype(getattr(ml_dtypes, name))
    array = np.arange(1 << 16).astype(f"u{dtype.itemsize}").view(dtype)
    assert len(make.round_trip(array, level="fast")) < array.nbytes / 10


@usual
def test_any_layout_comes_back(name):
    array = weights(name)
    records = np.zeros(60, [("a", array.dtype), ("b", array.dtype), ("row", array.dtype, 100)])
    records["a"], records["b"], records["row"] = array[:, 0], array[:, 1], array
    swapped = array.view(array.dtype.newbyteorder(">"))
    for form in array, array.T, array[::2, 1::3], array[:0], array[0, 0, ...], records, swapped:
        make.round_trip(form)


@usual
def test_they_are_as_short_as_their_bits_and_so_is_their_npy_file(name):
    array = weights(name)
    bits = len(make.pack(array.view(f"u{array.itemsize}")))
    assert len(make.pack(array)) <= bits + 1
    assert len(make.round_trip(make.npy_bytes(array.view(f"V{array.itemsize}")))) <= bits + 64


@usual
def test_a_writer_takes_what_fits_exactly_and_slices_come_back(name, tmp_path):
    array = weights(name)
    with squashcomp.Writer(tmp_path / "a.sqz", dtype=array.dtype) as writer:
        writer.append(array[:20])
        writer.append(array[20:40].astype("f4"))
        writer.append([list(row) for row in array[40:]])
        for inexact in 0.1, 1e300, 257:
            with pytest.raises(InputError, match="cannot be stored exactly"):
                writer.append(np.full(100, inexact))
    with squashcomp.open(tmp_path / "a.sqz") as stored:
        make.assert_exact(stored[5:55, ::2], array[5:55, ::2])


@usual
def test_headerless_bytes_take_them_as_their_dtype(name):
    array = weights(name)
    assert len(make.round_trip(array.tobytes(), dtype=array.dtype)) < 0.95 * array.nbytes


@usual
def test_the_restored_npy_file_holds_their_bytes_as_void(name):
    array = weights(name)
    loaded = np.load(io.BytesIO(make.restored_file(make.pack(array))))
    make.assert_exact(loaded, array.view(f"V{array.itemsize}"))


def test_a_missing_package_is_named(monkeypatch):
    packed = make.pack(weights("bfloat16"))
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(InputError, match=r"bfloat16.*pip install --upgrade ml_dtypes"):
        squashcomp.decompress(packed)


def test_a_type_that_a_later_release_adds_is_unsupported():
    (frame,) = make.frames_of(make.pack(weights("bfloat16", 3)))
    packed = make.reframe(frame, b"\0\x1e\0", bytes([0, 30, 2 * len(ML_TYPES)]))
    with pytest.raises(UnsupportedVersionError):
        squashcomp.decompress(packed)


def test_the_package_is_imported_only_for_its_own_types():
    plain, own = make.pack(np.array([1.5, 2.5])), make.pack(weights("bfloat16", 2))
    script = f"""
import sys, squashcomp
squashcomp.decompress({plain!r})
assert "ml_dtypes" not in sys.modules
assert squashcomp.decompress({own!r}).dtype.name == "bfloat16"
"""
    subprocess.run([sys.executable, "-c", script], check=True)
