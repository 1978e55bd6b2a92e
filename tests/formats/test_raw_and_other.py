import io
import lzma
import marshal
import tarfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

from squashcomp.container.source import Source
from squashcomp.formats.detection import FileCutter
from squashcomp.pipeline.options import make_options
from squashcomp.search import general
from tests import specimens as make

HEADER = b"REC v1.0 gain=12 rate=2048 site=north"


def recording(dtype, channels, values=120_000):
    """Drifting channels, each with its own offset."""
    rng = np.random.default_rng(channels)
    dtype = np.dtype(dtype)
    rows = values // channels
    scale = {1: 1.5, 2: 12}.get(dtype.itemsize, 300)
    drift = lfilter([1], [1, -0.98], rng.normal(0, scale, (rows, channels)), axis=0)
    signal = drift + rng.normal(0, 5 * scale, channels)
    if dtype.kind == "u":
        signal += 2 ** (8 * dtype.itemsize - 1)
    return signal.astype(dtype).squeeze()


def found(data, **options):
    layout = FileCutter(Source(data), make_options(**options).hints).layout
    return layout.grid.dtype, layout.grid.shape[1:], layout.start


@pytest.mark.parametrize(
    ("dtype", "channels"),
    [
        *[("<i2", channels) for channels in (1, 2, 3, 64, 385, 1200)],
        *[
            ("u1", 1),
            ("u1", 4),
            (">u2", 8),
            (">i4", 21),
            ("<i8", 5),
            ("<f4", 1),
            (">f4", 16),
            ("<f8", 3),
        ],
    ],
)
def test_type_and_row_length_are_found(dtype, channels):
    array = recording(dtype, channels)
    assert found(array.tobytes()) == (array.dtype, array.shape[1:], 0)


@pytest.mark.parametrize("dtype", ["<i2", ">i4", "<f4"])
def test_also_behind_a_header(dtype):
    array = recording(dtype, 6)
    assert found(HEADER + array.tobytes()) == (array.dtype, (6,), len(HEADER))
    assert len(make.round_trip(HEADER + array.tobytes())) < 1.01 * len(make.pack(array))


@pytest.mark.parametrize("mean", [0.3, 5, 50])
def test_counts_in_single_bytes_are_numbers(mean):
    counts = np.random.default_rng(0).poisson(mean, 50_000).astype("u1")
    assert found(counts.tobytes()) == ("u1", (), 0)


def test_24_bit_samples_are_found():
    array = recording("<i4", 4, 20_000)
    stream = make.info(make.round_trip(make.int24_bytes(array)))
    assert (stream.dtype, stream.shape) == (array.dtype, array.shape)


def test_what_the_user_gives_is_used_and_the_rest_is_found():
    data = recording("<i2", 6).tobytes()
    assert found(data, dtype=">u4", channels=5) == (">u4", (5,), 0)
    assert found(data, dtype="<u2") == ("<u2", (6,), 0)
    assert found(data, channels=12) == ("<i2", (12,), 0)


def test_a_tail_that_is_no_whole_row_is_kept():
    array = recording("<i2", 6, 6000)
    packed = make.round_trip(array.tobytes() + b"tail!", dtype="int16", channels=6)
    assert make.info(packed).shape == array.shape
    assert len(packed) < len(make.pack(array)) + 20


def archive():
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as tar:
        for name, data in (("a", make.prose_bytes(9000)), ("b", recording("i2", 2).tobytes())):
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return file.getvalue()


OTHERS = {
    "prose": lambda: make.prose_bytes(30_000),
    "utf-16": lambda: make.prose_bytes(30_000).decode().encode("utf-16"),
    "source": lambda: Path(tarfile.__file__).read_bytes(),
    "executable": lambda: Path(np.random.mtrand.__file__).read_bytes()[:400_000],
    "machine code": lambda: Path(np.random.mtrand.__file__).read_bytes()[100_000:300_000],
    "bytecode": lambda: marshal.dumps(compile(Path(tarfile.__file__).read_text(), "", "exec")),
    "tar": archive,
    "compressed": lambda: zlib.compress(make.prose_bytes(200_000)),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_bytes_are_not_numbers_and_match_xz(name):
    data = OTHERS[name]()
    packed = make.round_trip(data)
    assert make.info(packed).kind == "bytes"
    assert len(packed) <= 1.01 * len(lzma.compress(data, preset=6)) + 64


def test_noise_is_stored_unless_it_repeats():
    noise = np.random.default_rng(0).bytes(300_000)
    assert general._is_noise(noise)
    assert len(make.round_trip(noise)) < len(noise) + 64
    assert len(make.round_trip(noise + noise[50_000:60_000])) < len(noise) + 5000
    assert not general._is_noise(noise[:40_000] + b"a" * 5000 + noise[40_000:])


def test_a_wrong_guess_about_later_blocks_is_put_right():
    prose = make.prose_bytes(200) * 60
    data = recording("<i2", 2, 400_000).tobytes() + prose
    packed = make.pack_small(data, 16_000)
    assert make.info(packed).kind == "raw" and "lzma" in make.models(packed)
    assert make.restored_file(packed) == data


def test_a_table_is_coded_by_columns_unless_lzma_is_smaller():
    text = make.table_bytes(3000)
    packed = make.round_trip(text)
    assert make.info(packed).kind == "table" and len(packed) < 0.8 * len(lzma.compress(text))
    rng = np.random.default_rng(0)
    rows = b"".join(b"%d,%d,%d\n" % tuple(row) for row in rng.integers(0, 10**9, (1500, 3)))
    assert len(make.round_trip(rows * 12)) <= len(lzma.compress(rows * 12))
