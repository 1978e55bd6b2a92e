import io
import struct
import wave

import numpy as np
import pytest

import squashcomp
from squashcomp import InputError
from squashcomp.container.blocks import unpack_block
from squashcomp.pipeline.numbers import read_numbers
from squashcomp.pipeline.options import make_options
from squashcomp.pipeline.streams import compress_stream
from tests import specimens as make
from tests.specimens import chunk, npy_bytes, wav_bytes

STEREO = make.walk((1500, 2), step=20)


def assert_modelled(data, kind, array, extra=90):
    """The file's numbers are found, and cost no more than the array alone."""
    packed = make.round_trip(data)
    stream = make.info(packed)
    assert (stream.kind, stream.dtype, stream.shape) == (kind, array.dtype, array.shape)
    assert len(packed) <= len(make.pack(array)) + extra
    make.assert_exact(read_numbers(io.BytesIO(data)).array, array)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize(
    "array",
    [STEREO, STEREO.T, STEREO.astype(">f4"), STEREO.view([("left", "i2"), ("größe", "i2")])],
)
def test_npy(version, array):
    assert_modelled(npy_bytes(array, version), "npy", array)


def test_npy_cut_short_or_with_trailing_bytes():
    assert_modelled(npy_bytes(STEREO)[:-1001], "npy", STEREO[:-251])
    assert_modelled(npy_bytes(STEREO) + b"trailing", "npy", STEREO)


def npy_with_header(text):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text + STEREO.tobytes()


def test_npy_from_python_2_with_any_key_order_and_alignment():
    text = b"{'shape': (1500L, 2L), 'fortran_order': False, 'descr': '<i2'}\n"
    assert_modelled(npy_with_header(text), "npy", STEREO)


@pytest.mark.parametrize(
    "text",
    [
        b"{'descr': '|O', 'fortran_order': False, 'shape': (3,)}",
        b"{'descr': '<i2', 'fortran_order': False, 'shape': (-3,)}",
        b"{'descr': '<i2', 'fortran_order': False, 'shape': (1099511627776, 1099511627776)}",
        b"{'descr': '<i2', 'fortran_order': False, 'shape': (1073741824, 1073741824)}",
        b"{'descr': ('<i2', (2,)), 'fortran_order': False, 'shape': (3,)}",
        b"{'descr': [], 'fortran_order': False, 'shape': (3,)}",
        b"__import__('sys').exit(1)",
        b"[1]",
        b"(" * 9000,
        b"-" * 9000 + b"1",
    ],
    ids=lambda text: text[:60].decode(),
)
def test_a_strange_npy_header_is_only_bytes(text):
    make.round_trip(npy_with_header(text))


@pytest.mark.parametrize("width", [1, 2, 3, 4])
@pytest.mark.parametrize("channels", [1, 2])
def test_wav_as_the_standard_library_writes_it(width, channels):
    samples = make.walk((1001, channels), {1: "u1", 2: "i2"}.get(width, "i4"), 9**width / 9)
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((channels, width, 44100, 0, "NONE", ""))
        sound.writeframes(make.int24_bytes(samples) if width == 3 else samples.tobytes())
    assert_modelled(file.getvalue(), "wav", samples.squeeze())


@pytest.mark.parametrize(
    "form",
    [
        {"extensible": True},
        {"form": b"RF64", "after": chunk(b"LIST", b"INFOabcd")},
        {"form": b"BW64"},
        {"before": chunk(b"bext", b"odd") + chunk(b"fact", bytes(4))},
        {"before": chunk(b"bext", b"odd", pad=False)},
        {"before": chunk(b"JUNK", bytes(100_000))},
        {"after": chunk(b"id3 ", b"odd") + chunk(b"cue ", bytes(28))},
        {"length": 0},
        {"length": 1000},
        {"length": 10**9},
        {"length": 0xFFFFFFFF},
    ],
    ids=lambda form: str(form)[:40],
)
@pytest.mark.parametrize("dtype", ["<i2", "<f4"])
def test_wav_forms(form, dtype):
    samples = STEREO.astype(dtype)
    extra = 300 if len(form.get("before", b"")) > 1000 else 120
    assert_modelled(wav_bytes(samples, **form), "wav", samples, extra)


def test_big_endian_24_bit_extremes():
    samples = np.tile(np.array([[-(2**23), 2**23 - 1], [-1, 1]], ">i4"), (200, 1))
    assert_modelled(wav_bytes(samples, int24=True, form=b"RIFX"), "wav", samples)


def test_a_pad_byte_after_odd_samples_is_no_sample():
    samples = make.walk((999, 1), "u1")
    assert_modelled(wav_bytes(samples, after=chunk(b"LIST", bytes(8))), "wav", samples.ravel())


ID3 = b"ID3\4\0\0\0\0\0\x40" + bytes(64)
TRAILERS = {
    "ID3v2": ID3,
    "ID3v1": b"TAG" + b"A title".ljust(125, b"\0"),
    "APE": b"APETAGEX" + bytes(range(200, 224)),
    "zeros": bytes(5000),
    "zeros and ID3": bytes(101) + ID3,
}


def opened(data, tmp_path):
    (tmp_path / "a.sqz").write_bytes(make.round_trip(data))
    return squashcomp.open(tmp_path / "a.sqz")[...]


@pytest.mark.parametrize("name", TRAILERS)
def test_a_trailer_is_no_samples(name, tmp_path):
    for samples in (STEREO, make.walk((999, 1), "u1")):
        make.assert_exact(opened(wav_bytes(samples) + TRAILERS[name], tmp_path), samples.squeeze())


def test_silence_at_a_wrong_length_is_no_trailer(tmp_path):
    samples = STEREO.copy()
    samples[250:900] = 0
    make.assert_exact(opened(wav_bytes(samples, length=1000), tmp_path), samples)
    make.assert_exact(opened(wav_bytes(0 * samples, length=0), tmp_path), 0 * samples)


@pytest.mark.parametrize("width", [5, 6, 7])
@pytest.mark.parametrize(("form", "order"), [(b"RIFF", "<"), (b"RIFX", ">")])
def test_samples_of_five_to_seven_bytes(width, form, order, tmp_path):
    top = 1 << 8 * width - 1
    samples = (STEREO.astype("i8") * 2**20).astype(order + "i8")
    samples[-1] = -top, top - 1
    endian = "little" if order == "<" else "big"
    data = b"".join(int(value).to_bytes(width, endian, signed=True) for value in samples.flat)
    fields = struct.pack(order + "HHIIHH", 1, 2, 8000, 16_000 * width, 2 * width, 8 * width)
    file = chunk(form, b"WAVE" + chunk(b"fmt ", fields, order) + chunk(b"data", data, order), order)
    assert_modelled(file, "wav", samples)
    make.assert_exact(opened(file, tmp_path), samples)
    assert squashcomp.decompress(make.pack_small(file, 500)) == file


def test_every_prefix_of_a_header_round_trips():
    for data in (wav_bytes(STEREO, form=b"RF64", extensible=True), npy_bytes(STEREO)):
        for length in range(140):
            make.round_trip(data[:length])


@pytest.mark.parametrize(
    "data",
    [wav_bytes(STEREO, length=0), npy_bytes(STEREO.T)[:-7], make.table_bytes(99), bytes(5000)],
    ids=["wav", "npy", "table", "bytes"],
)
def test_a_pipe_gives_the_same_stream_as_memory(data):
    sink = make.Pipe(most=50)
    with make.small_blocks(500, 1000):
        compress_stream(make.Pipe(data), sink, make_options(threads=2))
        assert sink.getvalue() == make.pack(data)
    assert make.restored_file(sink.getvalue()) == data


def test_a_recording_of_unknown_length_has_no_tiny_last_block():
    packed = make.pack_small(wav_bytes(STEREO[:751], length=0), 500)
    blocks = map(unpack_block, make.frames_of(packed)[1:-1])
    assert [block.pieces[-1].size // 4 for block in blocks] == [250, 250, 126, 125]


@pytest.mark.parametrize(
    "data",
    [npy_bytes(STEREO[:99].T), wav_bytes(STEREO[:99]), b"3\n1\n4\n1\n5\n" * 40],
    ids=["npy", "wav", "text"],
)
def test_a_named_code_reaches_the_numbers_of_a_file(data):
    assert any("gamma" in model for model in make.models(make.round_trip(data, model="gamma")))


@pytest.mark.parametrize(
    ("data", "reason"),
    [(make.prose_bytes(500), "none were found"), (wav_bytes(STEREO.astype("f4")), "float32")],
    ids=["prose", "floats"],
)
def test_a_named_code_says_why_a_file_has_no_integers(data, reason):
    with pytest.raises(InputError, match=reason):
        make.pack(data, model="squashed")


def test_numbers_are_a_bounded_sample():
    sample = read_numbers(io.BytesIO(npy_bytes(STEREO)), max_values=101)
    make.assert_exact(sample.array, STEREO[:50])
    assert not sample.complete and read_numbers(io.BytesIO(npy_bytes(STEREO))).complete
    table = read_numbers(io.BytesIO(make.table_bytes(500)), max_values=300)
    assert 50 < len(table.columns["count"]) <= 150 and not table.complete
    assert table.columns["count"][:8].tolist() == [0, 1, 2, 3, 4, 5, 6, 0]
    with pytest.raises(InputError, match="no numbers"):
        read_numbers(io.BytesIO(make.prose_bytes(500)))
