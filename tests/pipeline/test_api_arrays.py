import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from math import prod

import numpy as np
import pytest

import squashcomp
from corpora.sources import Source
from squashcomp import InputError
from squashcomp.codes.request import CODES, FAMILIES, PREQUENTIAL_CODES
from squashcomp.container.layout import Grid
from squashcomp.formats import cuts
from squashcomp.formats.cuts import MODEL_GROWTH, block_boxes, box_grid
from squashcomp.pipeline.threads import ordered_map
from squashcomp.search.pieces import StoredBlockWarning
from tests import specimens as make

PADDED = np.dtype([("flag", "u1"), ("value", "<f8"), ("count", ">i2")], align=True)
DTYPES = [
    *["?", "i1", "u1", "<i2", ">u2", "<i4", ">i8", "<u8", "<f2", ">f4", "<f8", "g", "<c8", ">c16"],
    *["<M8[ns]", ">m8[25s]", "M8", "S5", "<U3", "V7", PADDED],
    [("größe", "<i2", (2, 3)), (("a title", "温度"), [("x", ">f4"), ("s", "S2")])],
    {"names": ["b", "a", "all"], "formats": ["<u2", "<u2", "<u4"], "offsets": [2, 0, 0]},
]
LAYOUTS = {
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "read-only": lambda a: np.frombuffer(a.tobytes(), a.dtype).reshape(a.shape),
    "unaligned": lambda a: np.frombuffer(b"x" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
    "fortran": np.asfortranarray,
    "big-endian": lambda a: a.astype(">i2"),
}


def noise(dtype, count):
    dtype = np.dtype(dtype)
    return np.frombuffer(np.random.default_rng(0).bytes(count * dtype.itemsize), dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_any_bytes_of_any_dtype_come_back(dtype):
    # A few distinct items, so that the models and not the stored fallback restore them.
    items = noise(dtype, 3)
    array = np.tile(items.view(f"V{items.itemsize}"), 200).view(items.dtype)
    assert len(make.round_trip(array)) < array.nbytes
    with make.small_blocks(500):
        make.round_trip(array.reshape(30, 20)[::-1, ::2])


@pytest.mark.parametrize("dtype", ["u1", "<i2", "<f8", PADDED], ids=str)
@pytest.mark.parametrize("count", [1, 100, 20_000])
def test_noise_barely_grows(dtype, count):
    array = noise(dtype, count)
    assert len(make.round_trip(array)) <= 1.001 * array.nbytes + 64


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,), (2,), (1, 1, 5), (1,) * 64])
@pytest.mark.parametrize("options", [{}, {"level": "max"}, {"model": "squashed"}], ids=str)
def test_small_shapes(shape, options):
    make.round_trip(np.full(shape, 7, "i4"), **options)


def test_items_of_no_bytes_and_of_more_than_a_block(monkeypatch):
    make.round_trip(np.zeros((2, 3), []))
    monkeypatch.setattr(cuts, "USUAL_BYTES", 100)
    assert make.models(make.round_trip(np.array([b"ab" * 200, b"c"]))) == {"deflate"}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_costs_about_the_same(layout):
    plain = make.walk((2000, 6), step=20)
    array = LAYOUTS[layout](plain)
    packed = make.round_trip(array)
    assert np.array_equal(array, plain)
    assert len(packed) <= 1.05 * len(make.pack(plain))
    restored = squashcomp.decompress(packed)
    assert restored.flags.writeable and restored.flags.aligned
    assert restored.flags.f_contiguous == (layout == "fortran")


def test_broadcast_arrays_scalars_and_harmless_subclasses(tmp_path):
    make.round_trip(np.broadcast_to(np.arange(5), (40, 5)))
    make.assert_exact(squashcomp.decompress(make.pack(np.float32(2))), np.array(2, "f4"))
    make.round_trip(np.memmap(tmp_path / "a", "i2", "w+", shape=9))
    make.round_trip(np.rec.fromarrays([[1, 2], [0.5, 1.5]]))


def test_a_small_array_has_little_overhead():
    assert make.info(make.pack(make.walk((1000,)))).container_bytes == 22


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.array([None]), {}, "dtype object"),
        (np.zeros(1, [("a", "O")]), {}, "dtype object"),
        (np.array(["a"], "T"), {}, "StringDType"),
        (np.ma.array([1, 2], mask=[0, 1]), {}, "MaskedArray"),
        ("text", {}, "not str"),
        (np.zeros(3), {"dtype": "i2"}, "raw bytes"),
        (np.zeros(3), {"model": "gamma"}, "integers.*float64"),
        (b"", {"level": "best"}, "unknown level"),
        (b"", {"level": "max", "model": "bayes"}, "level max"),
        (b"", {"family": "poisson"}, "no parameters.*family"),
        (b"", {"threads": -1}, "threads"),
        (b"", {"channels": 1.5}, "channels"),
        (b"", {"dtype": "int17"}, "unknown dtype"),
        (b"", {"dtype": "S"}, "one item"),
    ],
)
def test_refusals_name_their_cause(data, options, message):
    with pytest.raises(InputError, match=message):
        squashcomp.compress(data, **options)


def test_concatenated_bytes_are_joined_and_arrays_are_not():
    assert (
        squashcomp.decompress(make.pack(b"ab") + make.pack_small(b"c" * 999)) == b"ab" + b"c" * 999
    )
    with pytest.raises(InputError, match="concatenated"):
        squashcomp.decompress(make.specimen("array") + make.pack(b"ab"))


@pytest.mark.filterwarnings("ignore:Stored array in format")
@pytest.mark.parametrize(
    "dtype", ["<i2", PADDED, DTYPES[-2], [(f"f{i}", "u1") for i in range(5000)]]
)
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 2)])
def test_a_stream_restores_an_array_as_numpy_would_save_it(dtype, shape):
    array = np.zeros(shape, dtype, order="F")
    assert make.restored_file(make.pack(array, level="fast")) == make.npy_bytes(array)


def block_shapes(dtype, shape):
    grid = Grid(np.dtype(dtype), shape)
    shapes = [box_grid(grid, box).shape for box in block_boxes(grid, MODEL_GROWTH)]
    assert sum(map(prod, shapes)) == prod(shape)
    return shapes


def test_blocks_keep_their_geometry():
    assert block_shapes("i2", (2**21 + 2,)) == [(2**20 + 1,)] * 2
    assert block_shapes("i2", (65536, 64)) == [(32768, 64)] * 2
    assert block_shapes("c16", (2**21,)) == [(2**20,)] * 2
    assert block_shapes("i2", (64, 10**6)) == [(16, 10**6)] * 4
    assert block_shapes("i2", (8, 2**22)) == [(4, 2**22)] * 2
    assert block_shapes("f8", (2, 4096, 2048)) == [(1, 1024, 2048)] * 8


@pytest.mark.parametrize("shape", [(1000,), (3, 500), (2, 3, 200), (70, 7)])
@pytest.mark.parametrize("order", "CF")
def test_output_does_not_depend_on_threads(shape, order):
    array = make.walk(shape).copy(order)
    with make.small_blocks(128):
        packed = squashcomp.compress(array, threads=3)
        assert packed == make.pack(array)
    assert make.info(packed).blocks > 2
    make.assert_exact(squashcomp.decompress(packed, threads=3), array)
    make.assert_exact(np.load(io.BytesIO(make.restored_file(packed))), array)


def test_calls_from_many_threads_agree():
    array = make.walk((3000, 2))
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(make.round_trip, [array] * 8)) == {make.pack(array)}


def test_the_pool_reads_only_a_little_ahead():
    jobs = iter(range(1000))
    results = ordered_map(lambda job: -job, jobs, 2)
    assert [next(results), next(results)] == [0, -1]
    results.close()
    assert next(jobs) == 4


@pytest.mark.parametrize("model", make.CODES)
@pytest.mark.parametrize("order", "CF")
def test_codelength_restarts_where_compress_does(model, order):
    counts = np.random.default_rng(0).poisson([3, 40], (150, 2)).copy(order)
    whole = squashcomp.codelength(counts, model=model)
    with make.small_blocks(100):
        length = squashcomp.codelength(counts, model=model)
        stream = make.info(make.round_trip(counts, model=model))
    assert stream.blocks > 2 and length.density_bits != whole.density_bits
    assert length.coded_bits == 8 * sum(part.coded_bytes for part in stream.parts)


def test_a_named_code_sees_the_same_series_in_either_order():
    counts = np.random.default_rng(0).poisson([3, 40, 900], (100, 3))
    c, fortran = (squashcomp.codelength(counts.copy(order), model="bayes") for order in "CF")
    assert c == fortran


def test_a_named_code_that_would_enlarge_noise_says_so():
    array = noise("u1", 5000)
    with pytest.warns(StoredBlockWarning):
        packed = make.round_trip(array, model="plugin", family="poisson")
    assert len(packed) <= 1.001 * array.nbytes + 64


@pytest.mark.parametrize("count", [30, 300, 2000, 10_000])
@pytest.mark.parametrize("family", FAMILIES)
def test_max_is_never_behind_the_named_codes_or_the_default(family, count):
    source = Source(family, 5 if count in (300, 10_000) else 100)
    values = source.draw(count, seed=count)
    requests = [{"model": model} for model in CODES]
    requests += [{"model": model, **source.fixed} for model in PREQUENTIAL_CODES]
    best = min(len(make.pack(values, **request)) for request in requests)
    assert len(make.round_trip(values, level="max")) <= min(best + 8, len(make.pack(values)))


def test_every_public_name_is_there():
    assert all(getattr(squashcomp, name).__name__ == name for name in squashcomp.__all__)
    assert "Predictor" in dir(squashcomp) and not hasattr(squashcomp, "absent")


def test_bytes_that_are_no_numbers_do_not_load_numba():
    program = (
        "import sys, squashcomp; assert 'numpy' not in sys.modules;"
        "squashcomp.decompress(squashcomp.compress(b'Plain words, and more words. ' * 99));"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_codelength_refuses_ragged_rows():
    with pytest.raises(InputError, match="do not make an array"):
        squashcomp.codelength([[1, 2], [3]], model="bayes")
