import io
import wave
from dataclasses import replace
from itertools import combinations_with_replacement, product

import numpy as np
import pytest

import squashcomp
from squashcomp.cli.app import run
from squashcomp.container.blocks import pack_block, unpack_block
from squashcomp.container.frames import Role, pack_frame
from squashcomp.container.source import Source
from squashcomp.container.stream import head_frame, unpack_head
from squashcomp.formats import wav
from squashcomp.payload.samples import to_array
from squashcomp.pipeline.recovery import recover_stream
from tests import specimens as make

ROWS = make.walk((128, 2)) + 1000  # four blocks of 32 rows


def recover(packed):
    sink = io.BytesIO()
    report = recover_stream(io.BytesIO(packed), sink)
    return sink.getvalue(), report


def recover_array(packed):
    data, report = recover(packed)
    return np.load(io.BytesIO(data)), report


def spoiled(frame, at=-1):
    damaged = bytearray(frame)
    damaged[at] ^= 0x55
    return bytes(damaged)


@pytest.fixture(scope="module")
def frames():
    return make.split(make.pack_small(ROWS))


@pytest.mark.parametrize("kind", make.RECIPES)
def test_an_intact_file_is_recovered_whole_also_from_a_pipe(kind):
    packed, sink = make.specimen(kind) * 2, io.BytesIO()
    report = recover_stream(make.Pipe(packed), sink)
    assert sink.getvalue() == make.restored_file(packed)
    assert report.complete and not report.damaged_bytes


def test_damage_to_any_byte_of_a_block_loses_only_that_block(frames):
    expected = ROWS.copy()
    expected[32:64] = 0
    for at in range(len(frames[2])):
        array, report = recover_array(b"".join([*frames[:2], spoiled(frames[2], at), *frames[3:]]))
        make.assert_exact(array, expected)
        assert list(map(str, report.missing)) == ["block 2: rows 32 to 63, filled with zeros"]
        assert (report.saved_blocks, report.damaged_bytes) == (3, len(frames[2]))


@pytest.mark.parametrize("which", [0, -1])
@pytest.mark.parametrize("at", [0, 4, 6])
def test_damage_to_the_head_or_the_index_loses_nothing(frames, which, at):
    damaged = list(frames)
    damaged[which] = spoiled(frames[which], at)
    array, report = recover_array(b"".join(damaged))
    make.assert_exact(array, ROWS)
    assert report.complete and report.damaged_bytes


def test_without_head_and_index_the_bare_bytes_are_saved(frames):
    data, report = recover(b"".join(frames[1:-1]))
    assert data == ROWS.tobytes() and report.shape_lost and not report.complete


def test_blocks_are_put_back_in_order_past_inserted_bytes(frames):
    head, one, two, three, four, index = frames
    array, report = recover_array(head + three + b"junk" + one + one + four + two + index)
    make.assert_exact(array, ROWS)
    assert report.complete and report.damaged_bytes == 4


def test_a_lost_last_block_keeps_the_shape(frames):
    array, report = recover_array(b"".join([*frames[:4], frames[5]]))
    make.assert_exact(array, np.concatenate([ROWS[:96], 0 * ROWS[96:]]))
    assert report.missing[0].rows == range(96, 128)


def test_a_file_cut_short_gives_the_rows_before_the_cut(frames):
    array, report = recover_array(b"".join(frames[:3]) + frames[3][:-2])
    make.assert_exact(array, ROWS[:64])
    assert list(map(str, report.missing)) == [
        "everything from block 3 on: bytes 256 to 511, left out"
    ]


def test_an_unfinished_file_is_refused_and_then_recovered():
    packed = make.written(ROWS[:50], ROWS[50:70], close=False)
    with pytest.raises(squashcomp.CorruptDataError, match=r"unfinished.*recover"):
        squashcomp.decompress(packed)
    array, report = recover_array(packed)
    make.assert_exact(array, ROWS[:70])
    assert report.unfinished and not report.complete
    make.assert_exact(recover_array(packed[:-1])[0], ROWS[:50])


def test_a_crash_between_index_and_head_loses_nothing():
    unfinished, finished = (make.written(ROWS, close=close) for close in (False, True))
    array, report = recover_array(unfinished + make.split(finished)[-1])
    make.assert_exact(array, ROWS)
    assert report.complete


def test_a_stream_inside_a_damaged_block_is_not_taken_for_ours(frames):
    noise = np.random.default_rng(0).bytes(3000)
    inner = make.split(make.pack_small(noise[:600]))[1]
    data = noise[:1100] + inner + noise[1100:]
    outer = make.split(make.pack_small(data, text_bytes=1000))
    assert inner[8:] in outer[2]
    saved, report = recover(b"".join([*outer[:2], spoiled(outer[2], 6), *outer[3:]]))
    assert saved == data[:1000] + bytes(1000) + data[2000:]
    assert len(report.missing) == 1


def test_a_table_loses_whole_lines_and_gains_no_zeros():
    text = make.table_bytes(600)
    frames = make.split(make.pack_small(text, text_bytes=5000))
    saved, report = recover(b"".join([*frames[:2], *frames[3:]]))
    (gap,) = report.missing
    assert saved == text[: gap.start] + text[gap.stop :] and not gap.filled
    assert set(saved.splitlines()) < set(text.splitlines())


def test_a_block_that_fails_to_decode_is_a_gap(frames):
    block = unpack_block(make.frames_of(frames[2])[0])
    wrong = pack_frame(Role.BLOCK, pack_block(block._replace(checksum=b"nope")))
    array, report = recover_array(b"".join([*frames[:2], wrong, *frames[3:-1]]))
    assert not array[32:64].any() and np.array_equal(array[64:], ROWS[64:])
    assert report.saved_blocks == 3


def test_an_absurd_gap_is_not_filled(frames):
    block = unpack_block(make.frames_of(frames[2])[0])._replace(number=2**22, offset=2**47)
    with pytest.raises(squashcomp.CorruptDataError, match="too short"):
        recover(pack_frame(Role.BLOCK, pack_block(block)))


def test_nothing_intact_is_an_error():
    with pytest.raises(squashcomp.CorruptDataError, match="nothing to recover"):
        recover(spoiled(make.specimen("array")))


def without(frames, *lost, hole=spoiled):
    lost = {number % len(frames) for number in lost}
    return b"".join(hole(frame) if i in lost else frame for i, frame in enumerate(frames))


def zeroed(frame):
    return bytes(len(frame))


def removed(frame):
    return b""


def read_wav(data):
    with wave.open(io.BytesIO(data)) as sound:
        samples = np.frombuffer(sound.readframes(10**6), "<i2").reshape(-1, sound.getnchannels())
        assert len(samples) == sound.getnframes()
        assert int.from_bytes(data[4:8], "little") == len(data) - 8
        return samples, sound.getframerate()


def read_npy(data):
    return np.load(io.BytesIO(data)), None


FILES = {
    "npy": (make.npy_bytes(ROWS), read_npy, None),
    "wav": (make.wav_bytes(ROWS, after=make.chunk(b"LIST", b"INFO")), read_wav, 8000),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("hole", [spoiled, removed])
def test_a_file_loads_whichever_two_frames_are_lost(name, hole):
    data, load, rate = FILES[name]
    frames = make.split(make.pack_small(data))
    for lost in combinations_with_replacement(range(6), 2):
        saved, report = recover(without(frames, *lost, hole=hole))
        expected = ROWS.copy()
        for block in set(lost) - {0, 5}:
            expected[32 * block - 32 : 32 * block] = 0
        rows, found_rate = load(saved)
        make.assert_exact(rows, expected[:96] if lost == (4, 5) else expected)
        assert found_rate == rate
        assert not report.complete or saved == data


@pytest.mark.parametrize("data", [FILES["npy"][0], FILES["wav"][0], bytes(range(256)) * 3])
def test_a_flipped_bit_in_the_head_or_the_index_of_a_file_loses_nothing(data):
    frames = make.split(make.pack_small(data))
    for lost in (0, -1):
        saved, report = recover(without(frames, lost))
        assert saved == data and report.complete and report.damaged_bytes == len(frames[lost])
    assert not recover(b"".join(frames[:-1]))[1].complete


@pytest.mark.parametrize("form", [b"RIFX", b"RF64"])
@pytest.mark.parametrize("lost", [(1,), (4, 5)])
def test_other_forms_of_wav_get_a_header_that_fits(form, lost):
    samples = ROWS.astype("i4")
    frames = make.split(make.pack_small(make.wav_bytes(samples, int24=True, form=form)))
    saved, _ = recover(without(frames, *lost, hole=removed))
    layout = wav.read_header(Source(saved))
    assert layout.start + layout.grid.nbytes == len(saved)
    assert np.array_equal(to_array(saved[layout.start :], layout.grid)[32:96], samples[32:96])


def test_a_wav_stream_with_no_copy_of_its_format_gets_an_assumed_rate():
    head, _, *blocks, _ = make.split(make.pack_small(FILES["wav"][0]))
    layout = replace(unpack_head(make.frames_of(head)[0]), wav_format=b"")
    saved, report = recover(head_frame(layout) + b"".join(blocks))
    rows, rate = read_wav(saved)
    assert np.array_equal(rows[32:], ROWS[32:]) and rate == 44_100 and report.rate_assumed


@pytest.mark.parametrize("lost", range(3))
def test_a_lost_stream_is_reported_wherever_it_stood(lost):
    parts = [b"first", b"second", b"third"]
    streams = list(map(make.pack, parts))
    saved, report = recover(without(streams, lost))
    assert saved == b"".join(parts[:lost] + parts[lost + 1 :]) and not report.complete
    start = len(b"".join(streams[:lost]))
    assert report.unexplained == [range(start, start + len(streams[lost]))]


def test_a_lost_stream_is_not_taken_for_the_lost_frames_beside_it(frames):
    small = spoiled(make.pack(ROWS[:1]))
    assert recover(without(frames, -1) + without(frames, 0))[1].complete
    assert not recover(without(frames, -1) + small + without(frames, 0))[1].complete
    assert not recover(without(frames * 2, *range(1, 7), hole=zeroed))[1].complete


@pytest.mark.parametrize("hole", [zeroed, removed])
@pytest.mark.parametrize(("kept", "resumed"), list(product(range(1, 5), repeat=2)))
def test_no_block_beside_a_lost_seam_is_missed(frames, hole, kept, resumed):
    both = frames + make.split(make.pack_small(ROWS + 5000))
    array, report = recover_array(without(both, *range(kept + 1, 6 + resumed), hole=hole))
    expected = np.concatenate([ROWS, ROWS + 5000])
    expected[32 * kept : 32 * (3 + resumed)] = 0
    make.assert_exact(array, expected)
    assert report.saved_blocks == kept + 5 - resumed
    assert report.complete == (report.saved_blocks == 8)


def test_two_streams_of_the_same_data_stay_two(frames):
    array, report = recover_array(without(frames * 2, 4, 5, 6, 7, hole=zeroed))
    make.assert_exact(array, np.concatenate([ROWS[:96], 0 * ROWS[:64], ROWS[32:]]))
    assert report.saved_blocks == 6


def test_rows_without_head_or_index_join_the_arrays_beside_them(frames):
    array, report = recover_array(make.pack(ROWS[:5]) + b"".join(frames[1:-1]))
    make.assert_exact(array, np.concatenate([ROWS[:5], ROWS]))
    assert not report.complete
    array, report = recover_array(make.pack(np.ones(3)) + b"".join(frames[1:-1]))
    make.assert_exact(array, np.ones(3))
    assert not report.complete


def test_an_array_of_no_rows_is_recovered():
    array, report = recover_array(make.written(ROWS[:0]))
    assert array.shape == (0, 2) and report.complete


def test_the_status_tells_all_saved_from_some_lost(frames, tmp_path):
    source, output = tmp_path / "a.sqz", tmp_path / "a.npy"
    for lost, status in ((0, 0), (2, 3)):
        source.write_bytes(without(frames, lost))
        assert run(["recover", str(source), "-f", "-o", str(output)]) == status
        assert np.load(output).shape == ROWS.shape
