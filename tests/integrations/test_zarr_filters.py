"""Under every filter, an array reads back just as it does from Zarr's own plain bytes."""

import numcodecs
import numpy as np
import pytest
import zarr
from zarr.abc.codec import ArrayArrayCodec
from zarr.codecs import BytesCodec, TransposeCodec
from zarr.codecs import numcodecs as wrapped

import squashcomp
from squashcomp.integrations.numcodecs import Squash
from squashcomp.integrations.zarr import SquashCodec

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")

WALK = np.random.default_rng(0).integers(-3, 4, (30, 7)).cumsum(axis=0)
KELVIN = 280.13 + WALK / 100
SCALE = {"offset": 280, "scale": 100}
BIT_ROUND = ("BitRound", {"keepbits": 12})

# The data, then each filter's name and settings.
BOTH_FORMATS = [
    (KELVIN.astype("f4"), BIT_ROUND),
    (KELVIN, BIT_ROUND),
    (KELVIN.astype("f2"), ("BitRound", {"keepbits": 10})),
    (WALK, ("Delta", {"dtype": "i8"})),
    (WALK, ("Delta", {"dtype": "i8", "astype": "i1"})),
    (KELVIN, ("Delta", {"dtype": "f8"})),
    (KELVIN, ("FixedScaleOffset", SCALE | {"dtype": "f8"})),
    (KELVIN, ("FixedScaleOffset", SCALE | {"dtype": "f8", "astype": "i2"})),
    (KELVIN, ("Quantize", {"digits": 1, "dtype": "f8"})),
    (KELVIN, ("AsType", {"encode_dtype": "f4", "decode_dtype": "f8"})),
    (WALK > 0, ("PackBits", {})),
    (KELVIN.astype("f4"), BIT_ROUND, ("Delta", {"dtype": "i4"})),
    (
        KELVIN,
        ("FixedScaleOffset", SCALE | {"dtype": "f8", "astype": "i2"}),
        ("Delta", {"dtype": "i2"}),
    ),
]
FORMAT_3 = [
    (WALK, ("Transpose", {"order": (1, 0)})),
    (WALK.astype(">i4"), ("Transpose", {"order": (1, 0)})),
    (KELVIN.astype("f4"), ("Transpose", {"order": (1, 0)}), BIT_ROUND),
    (KELVIN.astype("f4"), BIT_ROUND, ("Transpose", {"order": (1, 0)})),
]
FORMAT_2 = [
    (WALK.astype(">i4"), ("Delta", {"dtype": ">i4"})),
    (KELVIN, ("Quantize", {"digits": 1, "dtype": "f8", "astype": "f4"})),
    (WALK.astype("U3"), ("Categorize", {"labels": ["0", "1", "-1"], "dtype": "U3"})),
    (WALK.astype("T"), ("VLenUTF8", {})),
    (WALK, ("Shuffle", {"elementsize": 8})),
    *((WALK, (name, {})) for name in ("CRC32", "Adler32", "Fletcher32", "Base64", "Zlib")),
]


def name_of(case):
    return "-".join([str(case[0].dtype), *(name for name, _ in case[1:])])


def filters_3(steps):
    return [
        (TransposeCodec if name == "Transpose" else getattr(wrapped, name))(**settings)
        for name, settings in steps
    ]


def read_back(data, **options):
    """Written whole, then in part, which reads each chunk that it changes."""
    store = {}
    array = zarr.create_array(store, shape=data.shape, dtype=data.dtype, chunks=(16, 4), **options)
    array[...] = data
    array[10:20, 2:5] = data[:10, :3]
    values = zarr.open_array(store, mode="r")[...]
    return values.dtype, values.tolist()


@pytest.mark.parametrize("layout", [{}, {"config": {"order": "F"}}, {"shards": (32, 8)}], ids=str)
@pytest.mark.parametrize("case", BOTH_FORMATS + FORMAT_3, ids=name_of)
def test_format_3(case, layout):
    options = {"filters": filters_3(case[1:]), "compressors": None, **layout}
    expected = read_back(case[0], serializer=BytesCodec(), **options)
    assert read_back(case[0], serializer=SquashCodec(), **options) == expected


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("case", BOTH_FORMATS + FORMAT_2, ids=name_of)
def test_format_2(case, order):
    filters = [getattr(numcodecs, name)(**settings) for name, settings in case[1:]]
    options = {"filters": filters, "zarr_format": 2, "order": order}
    expected = read_back(case[0], compressors=None, **options)
    assert read_back(case[0], compressors=Squash(), **options) == expected


def test_no_filter_of_format_3_is_left_out():
    offered = {
        name
        for name, value in vars(wrapped).items()
        if isinstance(value, type) and issubclass(value, ArrayArrayCodec) and name[0] != "_"
    }
    assert offered == {name for case in BOTH_FORMATS for name, _ in case[1:]}


def create(store, data, *steps):
    return zarr.create_array(
        store, data=data, filters=filters_3(steps), serializer=SquashCodec(), compressors=None
    )


def test_bit_round_keeps_its_value():
    assert create({}, np.float32([280.13]), BIT_ROUND)[0] == 280.125


def test_a_chunk_that_zarr_could_not_read_back_is_not_written():
    with pytest.raises(squashcomp.InputError, match="a filter hands on 210 values of float32"):
        create({}, KELVIN, ("Quantize", {"digits": 1, "dtype": "f8", "astype": "f4"}))


def test_the_flat_chunks_of_the_first_release_are_read(tmp_path):
    array = create(tmp_path, WALK, ("Delta", {"dtype": "i8"}))
    (tmp_path / "c/0/0").write_bytes(squashcomp.compress(numcodecs.Delta("i8").encode(WALK)))
    assert np.array_equal(array[...], WALK)
