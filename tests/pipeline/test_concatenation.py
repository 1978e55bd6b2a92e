import io

import numpy as np
import pytest

import squashcomp
from squashcomp import InputError
from squashcomp.container import source
from squashcomp.pipeline import joining
from squashcomp.pipeline.describe import describe_stream
from squashcomp.pipeline.recovery import recover_stream
from squashcomp.pipeline.streams import decompress_stream
from tests import specimens as make

ROWS = make.walk((90, 2, 3))


def loaded(restore, origin):
    def read(packed, **options):
        sink = make.Pipe()
        restore(origin(packed), sink, **options)
        file = io.BytesIO(sink.getvalue())
        array = np.load(file)
        assert not file.read()
        return array

    return read


readers = pytest.mark.parametrize(
    "read",
    [
        squashcomp.decompress,
        loaded(decompress_stream, io.BytesIO),
        loaded(decompress_stream, make.Pipe),
        loaded(recover_stream, io.BytesIO),
    ],
    ids=["decompress", "file", "pipe", "recover"],
)


@readers
@pytest.mark.parametrize("padding", [0, 512])
def test_the_rows_of_arrays_are_joined(read, padding, monkeypatch):
    monkeypatch.setattr(joining, "TRANSPOSED_BYTES", 100)
    streams = [
        make.pack_small(np.asfortranarray(ROWS[:30])),
        make.pack(ROWS[30:40]),
        make.pack(ROWS[:0]),
        make.written(ROWS[40:50], ROWS[50:60]),
        make.pack(np.asfortranarray(ROWS[60:])),
    ]
    for first, start in enumerate((0, 30, 40, 40)):
        make.assert_exact(read(bytes(padding).join(streams[first:])), ROWS[start:])


@readers
@pytest.mark.parametrize(
    ("one", "other"),
    [
        (ROWS, ROWS.astype(">i2")),
        (ROWS, ROWS[:, :1]),
        (np.int8(1), np.int8(2)),
        (np.ones(3, "i1"), np.int8(2)),
        (ROWS, b"text"),
        (b"text", ROWS),
    ],
    ids=["dtype", "row shape", "scalars", "scalar", "file last", "file first"],
)
def test_other_mixtures_are_refused(read, one, other):
    with pytest.raises(InputError, match=r"cannot be joined: stream 1 is .* stream 2 is"):
        read(make.pack(one) + make.pack(other))


@readers
def test_max_bytes_counts_all_the_arrays(read):
    packed = make.pack(ROWS) * 2
    assert len(read(packed, max_bytes=2 * ROWS.nbytes)) == 2 * len(ROWS)
    with pytest.raises(InputError, match="max_bytes"):
        read(packed, max_bytes=2 * ROWS.nbytes - 1)


def test_a_seekable_file_is_not_copied(monkeypatch):
    monkeypatch.delattr(source, "SpooledTemporaryFile")
    file = io.BytesIO(b"skipped" + make.pack_small(ROWS) * 2)
    file.seek(7)
    make.assert_exact(loaded(decompress_stream, lambda _: file)(None), np.tile(ROWS, (2, 1, 1)))


def test_a_file_that_grows_after_its_rows_were_counted_is_refused():
    packed = make.pack_small(ROWS)
    file = io.BytesIO(packed)

    class Appending:
        def write(self, data):
            position = file.tell()
            file.seek(len(packed))
            file.write(packed)
            file.seek(position)

    with pytest.raises(squashcomp.CorruptDataError, match="changed while it was read"):
        decompress_stream(file, Appending(), threads=1)


@pytest.mark.parametrize("kind", make.RECIPES)
@pytest.mark.parametrize("zeros", [1, 40_000])
def test_zeros_after_a_stream_are_ignored_by_every_reader(kind, zeros, tmp_path):
    packed, sink = make.specimen(kind), io.BytesIO()
    padded = packed + bytes(zeros)
    make.assert_exact(squashcomp.decompress(padded), squashcomp.decompress(packed))
    first, second = describe_stream(io.BytesIO(padded + packed))
    assert (first.packed_bytes, first.parts) == (len(padded), second.parts)
    report = recover_stream(io.BytesIO(padded), sink)
    assert report.complete and not report.damaged_bytes
    assert sink.getvalue() == make.restored_file(padded) == make.restored_file(packed)
    if make.info(packed).shape is not None:
        (tmp_path / "padded").write_bytes(padded)
        (tmp_path / "plain").write_bytes(packed)
        make.assert_exact(*(squashcomp.open(tmp_path / name)[...] for name in ("padded", "plain")))


def test_an_index_whose_checksum_ends_in_zero_is_found(tmp_path):
    noise = (np.frombuffer(np.random.default_rng(seed).bytes(3), "S1") for seed in range(5000))
    streams = ((array, make.pack_small(array, 2)) for array in noise)
    array, packed = next(pair for pair in streams if pair[1].endswith(b"\0"))
    for zeros in (0, 9):
        (tmp_path / "a").write_bytes(packed + bytes(zeros))
        make.assert_exact(squashcomp.open(tmp_path / "a")[...], array)
