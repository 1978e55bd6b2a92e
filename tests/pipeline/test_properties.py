import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import squashcomp
from tests import specimens as make

quick = settings(
    max_examples=100,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
shapes = hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=7)
integers = hnp.boolean_dtypes() | hnp.integer_dtypes() | hnp.unsigned_integer_dtypes()
scalars = hnp.scalar_dtypes() | hnp.byte_string_dtypes() | hnp.unicode_string_dtypes()
dtypes = scalars | hnp.array_dtypes(scalars, allow_subarrays=True) | hnp.nested_dtypes(max_leaves=4)
block_values = st.sampled_from([16, 100, 1 << 21])


@st.composite
def laid_out(draw, dtypes):
    array = draw(hnp.arrays(dtypes, shapes))
    array = array.transpose(draw(st.permutations(range(array.ndim))))
    steps = [slice(None, None, draw(st.sampled_from([1, 1, -1, 2]))) for _ in array.shape]
    return array[(*steps, ...)]


@quick
@given(laid_out(dtypes), st.sampled_from(make.LEVELS), block_values)
def test_arrays_round_trip_at_every_level(array, level, values):
    with make.small_blocks(values):
        make.round_trip(array, level=level)


@pytest.mark.filterwarnings("ignore::squashcomp.search.pieces.StoredBlockWarning")
@quick
@given(laid_out(integers), st.sampled_from(make.CODES), block_values)
def test_integers_round_trip_under_every_code(array, model, values):
    with make.small_blocks(values):
        make.round_trip(array, model=model)


@quick
@given(
    kind=st.sampled_from(["u1", "i2", "int24", "i4", "f4", "f8"]),
    shape=st.tuples(st.integers(0, 90), st.integers(1, 5)),
    form=st.sampled_from([b"RIFF", b"RIFX", b"RF64"]),
    extensible=st.booleans(),
    before=st.binary(max_size=9),
    after=st.binary(max_size=30),
    length=st.none() | st.integers(0, 400) | st.just(0xFFFFFFFF),
    values=block_values,
)
def test_wav_files_round_trip(kind, shape, form, extensible, before, after, length, values):
    samples = make.walk(shape, "i4" if kind == "int24" else kind)
    junk = make.chunk(b"JUNK", before, ">" if form == b"RIFX" else "<")
    data = make.wav_bytes(
        samples,
        int24=kind == "int24",
        form=form,
        extensible=extensible,
        before=junk,
        after=after,
        length=length,
    )
    with make.small_blocks(values):
        stream = make.info(make.round_trip(data))
    assert stream.kind == "wav" and stream.shape[1:] == shape[1:] * (shape[1] > 1)


@quick
@given(laid_out(dtypes), st.integers(0, 40), st.binary(max_size=9), block_values)
def test_npy_files_round_trip_also_cut_or_extended(array, cut, extra, values):
    data = make.npy_bytes(array, (3, 0))
    with make.small_blocks(values):
        make.round_trip(data[: len(data) - cut] + extra)


@quick
@given(st.binary(max_size=700), st.none() | st.sampled_from(["u1", ">i3", "f4"]), st.data())
def test_any_bytes_round_trip(data, dtype, draw):
    make.round_trip(data, dtype=dtype, channels=draw.draw(st.none() | st.integers(1, 9)))


@quick
@given(shapes, st.sampled_from("CF"), st.booleans(), st.sampled_from([5, 16, 1 << 21]), st.data())
def test_slices_agree_with_numpy(shape, order, as_file, values, draw):
    array = np.arange(np.prod(shape), dtype=">i2").reshape(shape).copy(order)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.sqz")
        path.write_bytes(make.pack_small(make.npy_bytes(array) if as_file else array, values))
        opened = squashcomp.open(path, threads=1)
        for _ in range(5):
            key = draw.draw(hnp.basic_indices(shape, allow_newaxis=True))
            assert type(opened[key]) is type(array[key])
            make.assert_exact(np.asarray(opened[key]), np.asarray(array[key]))
