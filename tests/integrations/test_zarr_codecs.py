import itertools
import json
import pickle
import subprocess
import sys

import numcodecs
import numpy as np
import pytest
import xarray
import zarr
from zarr.codecs import TransposeCodec

import squashcomp
from squashcomp.integrations.numcodecs import Squash
from squashcomp.integrations.zarr import SquashCodec

# Zarr's remarks on dtypes and metadata that its specification has yet to cover.
pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning")

WALK = np.random.default_rng(0).integers(-3, 4, (300, 7)).cumsum(axis=0)
RECORD = np.dtype([("count", "<i4"), ("level", "<f4")])


def create(store, version, data, order="C", level="default", **options):
    if version == 2:
        options |= {"compressors": Squash(level), "order": order}
    else:
        options |= {
            "serializer": SquashCodec(level),
            "compressors": None,
            "config": {"order": order},
        }
    options.setdefault("chunks", tuple(length // 2 + 1 for length in data.shape))
    array = zarr.create_array(
        store, shape=data.shape, dtype=data.dtype, zarr_format=version, **options
    )
    array[...] = data
    return array


def assert_same_bits(restored, original):
    restored = np.asarray(restored)
    assert restored.dtype.newbyteorder("<") == original.dtype.newbyteorder("<")
    assert restored.shape == original.shape
    assert restored.astype(original.dtype).tobytes() == original.tobytes()


ARRAYS = {
    **{name: WALK.astype(name) for name in ("?", "u1", "<i2", ">i4", "u8", "f2", ">f8", "c8")},
    "dates": WALK.astype("M8[s]"),
    "strings": WALK.astype("U3"),
    "records": WALK.astype(RECORD),
    "float bits": np.array([0x7FC00123, 0x80000000, 1, 0xFF800000, 7], "u4").view("f4"),
    "strided": WALK[::-2, ::3],
    "three axes": WALK.reshape(10, 30, 7),
    "no axes": np.array(7, "i2"),
}


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("name", ARRAYS)
def test_round_trip(version, order, name):
    store = {}
    written = create(store, version, ARRAYS[name], order)
    assert_same_bits(written[...], ARRAYS[name])
    assert_same_bits(zarr.open_array(store, mode="r")[...], ARRAYS[name])


@pytest.mark.parametrize(("version", "key"), [(2, "0.0"), (3, "c/0/0")])
def test_a_chunk_is_a_stream_with_its_shape_and_dtype(tmp_path, version, key):
    create(tmp_path, version, WALK, level="fast", chunks=WALK.shape)
    assert (tmp_path / key).read_bytes() == squashcomp.compress(WALK, level="fast")


@pytest.mark.parametrize(
    ("version", "options"),
    [
        (3, {"chunks": (50, 4), "shards": (200, 8)}),
        (3, {"filters": [TransposeCodec(order=(1, 0))]}),
        (2, {"filters": [numcodecs.Delta("i8")]}),
        (2, {"filters": [numcodecs.Shuffle(8)]}),
    ],
)
def test_partial_writes_with_shards_and_filters(version, options):
    store, expected = {}, WALK.copy()
    create(store, version, WALK, **options)
    expected[140:220, 2:5] = zarr.open_array(store)[140:220, 2:5] = 9
    assert_same_bits(zarr.open_array(store)[100:, 1:], expected[100:, 1:])


def test_a_process_that_never_imports_squashcomp_reads_both_formats(tmp_path):
    for number, (version, order, dtype) in enumerate(
        itertools.product((2, 3), "CF", ("<i4", ">i4"))
    ):
        create(tmp_path / f"{number}.zarr", version, WALK.astype(dtype, order), order)
    create(tmp_path / "8.zarr", 3, WALK, chunks=(50, 7), shards=(100, 7))
    script = "import zarr; print([zarr.open(f'{n}.zarr', mode='r')[:].tolist() for n in range(9)])"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert json.loads(printed) == [WALK.tolist()] * 9


@pytest.mark.parametrize("version", [2, 3])
def test_xarray(tmp_path, version):
    times = np.datetime64("2024-01-01", "ns") + np.arange(300) * np.timedelta64(1, "h")
    data = xarray.Dataset({"level": (("time", "gauge"), WALK / 10)}, {"time": times})
    codec = {"serializer": SquashCodec(), "compressors": None}
    encoding = {"level": codec if version == 3 else {"compressors": [Squash()]}}
    data.chunk(time=100).to_zarr(
        tmp_path, mode="w", zarr_format=version, encoding=encoding, consolidated=False
    )
    xarray.testing.assert_identical(xarray.open_zarr(tmp_path, consolidated=False), data)
    chunk = tmp_path / "level" / ("c/1/0" if version == 3 else "1.0")
    assert_same_bits(squashcomp.decompress(chunk.read_bytes()), WALK[100:200] / 10)


@pytest.mark.parametrize(
    ("chunk", "cause"),
    [
        (lambda: np.zeros(10**6, "i8"), "max_bytes"),
        (lambda: WALK.T, "not an array of"),
        (lambda: WALK.view("f8"), "not an array of"),
        (lambda: b"text", "not an array of"),
    ],
)
def test_a_chunk_from_another_array_is_refused(tmp_path, chunk, cause):
    array = create(tmp_path, 3, WALK, chunks=WALK.shape)
    (tmp_path / "c/0/0").write_bytes(squashcomp.compress(chunk(), threads=1))
    with pytest.raises(squashcomp.SquashError, match=cause):
        array[...]


@pytest.mark.parametrize(("version", "key"), [(2, "0.0"), (3, "c/0/0")])
def test_a_cut_chunk_is_refused(tmp_path, version, key):
    array = create(tmp_path, version, WALK)
    (tmp_path / key).write_bytes((tmp_path / key).read_bytes()[:-1])
    with pytest.raises(squashcomp.CorruptDataError):
        array[...]


def test_variable_length_strings_are_refused_at_creation():
    with pytest.raises(ValueError, match="fixed size"):
        zarr.create_array({}, shape=(3,), dtype=str, serializer=SquashCodec())


@pytest.mark.parametrize("codec", [Squash, SquashCodec])
def test_configuration(codec):
    assert pickle.loads(pickle.dumps(codec("max"))) == codec("max") != codec()
    with pytest.raises(ValueError, match="unknown level"):
        codec("best")


def test_an_unknown_setting_is_refused_by_name():
    with pytest.raises(squashcomp.InputError, match="no setting levle"):
        SquashCodec.from_dict({"name": "squashcomp", "configuration": {"levle": "max"}})


def test_metadata():
    assert SquashCodec("max").to_dict() == {"name": "squashcomp", "configuration": {"level": "max"}}
    assert SquashCodec.from_dict(SquashCodec("max").to_dict()).level == "max"
    assert SquashCodec.from_dict({"name": "squashcomp"}) == SquashCodec()
    assert numcodecs.get_codec({"id": "squashcomp", "level": "max"}) == Squash("max")


@pytest.mark.parametrize(
    "buffer", [WALK, np.asfortranarray(WALK), b"plain bytes", bytearray(b"12345"), b""], ids=type
)
def test_numcodecs_restores_the_memory_of_any_buffer(buffer):
    memory = memoryview(buffer).tobytes("A")
    packed, out = Squash().encode(buffer), bytearray(len(memory))
    assert bytes(Squash().decode(memoryview(packed))) == memory
    Squash().decode(packed, out)
    assert out == memory


def test_numcodecs_decodes_no_more_than_out_holds():
    with pytest.raises(squashcomp.SquashError, match="max_bytes"):
        Squash().decode(Squash().encode(WALK), bytearray(8))


@pytest.mark.parametrize(("library", "used"), [("zarr", "abc.codec"), ("numcodecs", "abc")])
def test_a_missing_extra_gives_the_install_command(monkeypatch, library, used):
    monkeypatch.setitem(sys.modules, f"{library}.{used}", None)
    monkeypatch.delitem(sys.modules, f"squashcomp.integrations.{library}")
    with pytest.raises(ImportError, match=r'pip install "\.\[zarr\]"'):
        __import__(f"squashcomp.integrations.{library}")
