"""Other machines are simulated by changing what this one takes its long double to be."""

import io
from unittest import mock

import ml_dtypes
import numpy as np
import pytest

import squashcomp
from squashcomp import InputError
from squashcomp.container import long_doubles
from squashcomp.container.long_doubles import FloatFormat
from squashcomp.pipeline.recovery import recover_stream
from tests import specimens as make

MACHINES = {
    "x86-64": (FloatFormat.X87, 16),
    "x86": (FloatFormat.X87, 12),
    "arm": (FloatFormat.BINARY128, 16),
    "power": (FloatFormat.DOUBLE_DOUBLE, 16),
    "windows": (None, 8),
}
RECORD = np.dtype([("id", "i2"), ("inner", [("xy", "g", (2,))])], align=True)

needs_long_doubles = pytest.mark.skipif(np.dtype("g").itemsize != 16, reason="needs 16-byte floats")
dtypes = pytest.mark.parametrize("dtype", ["g", ">g", "G", RECORD], ids=str)


def machine(name):
    float_format, size = MACHINES[name]
    return mock.patch.multiple(long_doubles, NATIVE_FORMAT=float_format, NATIVE_BYTES=size)


def values(dtype):
    array = np.zeros((200, 2), dtype)
    array[...] = np.arange(400).reshape(200, 2) % 7
    return array


@needs_long_doubles
@dtypes
@pytest.mark.parametrize("writer", ["x86-64", "arm", "power"])
def test_an_array_is_read_only_where_its_format_is_native(dtype, writer, tmp_path):
    path = tmp_path / "a.sqz"
    with machine(writer):
        packed = make.round_trip(values(dtype))
    path.write_bytes(packed)
    readers = [
        lambda: squashcomp.decompress(packed),
        lambda: make.restored_file(packed),
        lambda: recover_stream(io.BytesIO(packed), io.BytesIO()),
        lambda: squashcomp.open(path),
    ]
    for reader in MACHINES.keys() - {writer}:
        with machine(reader):
            assert make.info(packed).shape == (200, 2)
            for read in readers:
                with pytest.raises(InputError, match=r"long doubles.*another format"):
                    read()


@needs_long_doubles
@dtypes
@pytest.mark.parametrize("reader", ["x86", "arm", "windows"])
def test_a_file_restores_anywhere_but_is_not_read_as_numbers(dtype, reader, tmp_path):
    data = make.npy_bytes(values(dtype))
    with machine("x86-64"):
        streams = make.pack(data), make.pack_small(data, 500)
    for packed in streams:
        (tmp_path / "a.sqz").write_bytes(packed)
        with machine(reader):
            assert make.info(packed).dtype.kind == "V"
            assert make.info(packed).packed_bytes < len(data) / 2
            assert squashcomp.decompress(packed) == make.restored_file(packed) == data
            with pytest.raises(InputError, match="x87"):
                squashcomp.open(tmp_path / "a.sqz")


@needs_long_doubles
def test_a_long_double_that_is_only_spelled_out_is_x87():
    with machine("arm"):
        (frame,) = make.frames_of(make.pack(values("g")))
        packed = make.reframe(frame, b"\x1d\x01\x04<f16", b"\0\x04<f16")
        with pytest.raises(InputError, match="x87"):
            squashcomp.decompress(packed)
    with machine("x86-64"):
        make.assert_exact(squashcomp.decompress(packed), values("g"))


@pytest.mark.parametrize("name", ["bcomplex32", "complex32"])
def test_the_other_dtypes_of_another_package_are_refused_by_name(name):
    dtype = getattr(ml_dtypes, name)
    for array in (np.zeros(3, dtype), np.zeros(3, [("x", dtype)])):
        with pytest.raises(InputError, match=f"{name} is not one of numpy's own"):
            squashcomp.compress(array)
