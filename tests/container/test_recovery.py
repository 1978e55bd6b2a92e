import io

import numpy as np
import pytest

import squashcomp
from squashcomp.container.blocks import pack_block, unpack_block
from squashcomp.container.frames import Role, pack_frame
from squashcomp.pipeline.recovery import recover_stream
from tests.container import specimens as make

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
