import pickle
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import dask.array
import numpy as np
import pytest

import squashcomp
from squashcomp import CorruptDataError, InputError, Writer
from squashcomp.access import blockfile
from squashcomp.container import index
from tests import specimens as make

ROWS = make.walk((320, 2))  # ten small blocks


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.sqz"


@pytest.fixture
def opened(path):
    path.write_bytes(make.pack_small(ROWS))
    return squashcomp.open(path, threads=2)


@pytest.fixture
def decoded(monkeypatch):
    numbers, decode = [], blockfile.decode_block
    monkeypatch.setattr(blockfile, "decode_block", lambda b: numbers.append(b.number) or decode(b))
    return numbers


@pytest.mark.parametrize(
    ("key", "blocks"),
    [(np.s_[40:70], [2, 3]), (np.s_[::-150, 1], [1, 6, 10]), (np.s_[-1], [10]), (np.s_[5:5], [])],
)
def test_a_slice_decodes_only_the_blocks_that_it_touches(opened, decoded, key, blocks):
    make.assert_exact(opened[key], ROWS[key])
    assert sorted(decoded) == blocks


def test_long_rows_are_read_in_part(path, decoded):
    path.write_bytes(make.pack_small(ROWS.T.copy()))
    make.assert_exact(squashcomp.open(path, threads=1)[:, :10], ROWS.T[:, :10])
    assert decoded == [1, 6]


def test_reading_row_by_row_decodes_each_block_once(opened, decoded):
    assert np.array_equal(list(opened), ROWS)
    assert decoded == list(range(1, 11))


def test_changing_a_result_changes_nothing_else(opened):
    opened[:5][:] = 99
    make.assert_exact(opened[:5], ROWS[:5])


def test_it_is_an_array_like(opened):
    assert (opened.shape, opened.dtype, opened.ndim, len(opened)) == (ROWS.shape, "i2", 2, 320)
    make.assert_exact(np.asarray(opened), ROWS)
    make.assert_exact(np.asarray(opened, "f4"), ROWS.astype("f4"))
    make.assert_exact(pickle.loads(pickle.dumps(opened))[7:99], ROWS[7:99])
    lazy = dask.array.from_array(opened, chunks=(50, 1))
    assert np.array_equal(lazy.sum(axis=0).compute(), ROWS.sum(axis=0))
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(opened.__getitem__, range(320))), ROWS)
    with opened:
        pass
    with pytest.raises(ValueError, match="closed"):
        opened[0]


@pytest.mark.parametrize("key", [320, -321, (0, 0, 0), (..., ...), [1, 2], True, 1.0])
def test_other_keys_are_index_errors(opened, key):
    with pytest.raises(IndexError):
        opened[key]


def test_recordings_open_as_their_samples(path):
    samples = make.walk((300, 2), "i4", 9000)
    wav = make.wav_bytes(samples, int24=True, length=0, before=make.chunk(b"bext", bytes(999)))
    raw = make.pack_small(make.int24_bytes(samples) + b"x", dtype="int24", channels=2)
    for packed in (make.pack(wav), make.pack_small(wav), raw):
        path.write_bytes(packed)
        make.assert_exact(squashcomp.open(path)[::7, ::-1], samples[::7, ::-1])


def test_a_long_index_is_found(opened, path, monkeypatch):
    monkeypatch.setattr(index, "FIRST_SEARCH_BYTES", 5)
    make.assert_exact(squashcomp.open(path)[-3:], ROWS[-3:])


def test_what_is_no_single_array_is_refused(path):
    path.write_bytes(make.specimen("table"))
    with pytest.raises(InputError, match="no array"):
        squashcomp.open(path)
    for kind in ("array", "blocks"):
        path.write_bytes(make.specimen(kind) * 2)
        with pytest.raises(squashcomp.SquashError, match="concatenated"):
            squashcomp.open(path)


def test_a_short_stream_after_a_long_one_is_not_called_damage(path):
    path.write_bytes(make.specimen("blocks") + make.specimen("array"))
    with pytest.raises(InputError, match="concatenated"):
        squashcomp.open(path)


def test_a_file_replaced_while_open_is_noticed(opened, path):
    path.write_bytes(make.pack_small(ROWS + 1))
    with pytest.raises(CorruptDataError):
        opened[:10]


def test_rows_come_back_however_they_arrived(path, tmp_path):
    with make.small_blocks():
        with Writer(path, threads=2) as writer:
            writer.append(ROWS[:3])
            buffer = ROWS[3].copy()
            writer.append(buffer)
            buffer[:] = -1  # an acquisition loop reuses its buffer
            writer.append(ROWS[4:4])
            writer.append(np.asfortranarray(ROWS[4:]))
        with Writer(tmp_path / "b.sqz", "i2", 2, threads=1) as writer:
            for row in ROWS.tolist():
                writer.append(row)
    packed = path.read_bytes()
    assert packed == (tmp_path / "b.sqz").read_bytes() and make.info(packed).blocks == 10
    make.assert_exact(squashcomp.decompress(packed), ROWS)
    make.assert_exact(squashcomp.open(path)[100:200], ROWS[100:200])
    assert make.restored_file(packed) == make.npy_bytes(ROWS)


def test_full_blocks_reach_the_file_before_it_is_closed(path):
    with make.small_blocks(), Writer(path) as writer:
        writer.append(ROWS[:70])
        assert len(make.split(path.read_bytes())) == 1 + 2


@pytest.mark.parametrize("shape", [(0, 3), (5, 0), (4,), (2, 10, 20)])
def test_odd_row_shapes(path, shape):
    array = make.walk(shape)
    with make.small_blocks(), Writer(path, array.dtype, shape[1:]) as writer:
        if len(array):
            writer.append(array)
    make.assert_exact(squashcomp.decompress(path.read_bytes()), array)


@pytest.mark.parametrize("rows", [[[1, 2, 3]], [0.5, 1], [-1, 0], [70000, 0], ["1", "2"], 5])
def test_rows_that_do_not_fit_are_refused_and_the_rest_kept(path, rows):
    with Writer(path, "u2", 2) as writer:
        writer.append([1, 2])
        with pytest.raises(InputError):
            writer.append(rows)
    make.assert_exact(squashcomp.decompress(path.read_bytes()), np.array([[1, 2]], "u2"))


@pytest.mark.parametrize(
    ("dtype", "rows", "stored"),
    [
        ("u8", [2**63 + 1, 1], [2**63 + 1, 1]),
        ("u8", [np.uint64(2**53 + 1), np.int64(1)], [2**53 + 1, 1]),
        ("i8", [2**53 + 1, 1.0], [2**53 + 1, 1]),
        ("f8", [1e300, np.nan, 2**60], [1e300, np.nan, 2.0**60]),
        ("f4", np.array([np.nan, -np.inf]), [np.nan, -np.inf]),
        ("M8[ms]", np.array([1, "NaT"], "M8[s]"), [1000, "NaT"]),
        ("M8[s]", [np.datetime64("2500"), np.datetime64(10**9, "ns")], ["2500", 1]),
        ("m8[ms]", [np.timedelta64(1, "s"), np.timedelta64("NaT")], [1000, "NaT"]),
        ("U4", ["a", "", "b\0c", np.str_("d")], ["a", "", "b\0c", "d"]),
        (">U4", ("a", "bc"), ["a", "bc"]),
        ("S4", b"ab", [b"ab"]),
        ("i2,f4", list(np.ones(2, "i2,f4")), [(1, 1), (1, 1)]),
        ("f8", [np.ma.array(1.5, mask=False)], [1.5]),
        ("i2", range(3), [0, 1, 2]),
    ],
)
def test_rows_of_another_type_keep_their_values(path, dtype, rows, stored):
    with Writer(path, dtype) as writer:
        writer.append(rows)
    make.assert_exact(squashcomp.decompress(path.read_bytes()), np.array(stored, dtype))


@pytest.mark.parametrize(
    ("dtype", "rows"),
    [
        (None, [2**63 + 1, 1]),
        ("f8", [2**53 + 1, 0.5]),
        ("i8", [2**53 + 1, 0.5]),
        ("u8", [2**63 + 1, -1]),
        ("c16", [2**53 + 1, 1j]),
        ("f2", np.array([-(2**31)], "i4")),
        ("i4", np.array([-np.inf], "f2")),
        ("u8", np.array([-1])),
        ("M8[s]", np.array([1], "M8[ms]")),
        ("M8[ns]", np.array(["9999"], "M8[D]")),
        ("i4", [[1, 2], [3]]),
        ("f8", [np.array(2**53 + 1), 0.5]),
        ("f8", [np.ma.array([1.0, 2.0], mask=[0, 1])]),
        (None, [[1, np.ma.masked]]),
        ("i4", deque([np.ma.array([1, 2], mask=[0, 1])])),
        ("M8[ns]", [np.datetime64("2500-01-01"), np.datetime64(1, "ns")]),
        (None, [np.array(["2500"], "M8[D]"), np.array([1], "M8[ns]")]),
        (None, [np.timedelta64(10**6, "D"), np.timedelta64(1, "ns")]),
        ("m8[s]", [np.timedelta64(1, "s"), 5]),
        ("U8", [1.50, "a", True]),
        (None, [b"a", "b"]),
        ("S4", [b"a\0\0"]),
        ("U4", "a\0"),
        (None, [np.full(1, 2**53 + 1, "i8,i8"), np.zeros(1, "f8,f8")]),
    ],
)
def test_rows_whose_values_would_change_are_refused(path, dtype, rows):
    with Writer(path, dtype) as writer, pytest.raises(InputError):
        writer.append(rows)
    assert writer.rows == 0


def test_an_unknown_dtype_is_an_input_error(path):
    with pytest.raises(InputError, match="unknown dtype 'short float'"):
        Writer(path, "short float")


def test_rows_that_a_named_code_refuses_are_still_kept(path):
    writer = Writer(path, model="plugin", family="poisson")
    writer.append([1, 2, -3])
    with pytest.raises(InputError, match=r"-3.*3 rows are kept"):
        writer.close()
    assert squashcomp.decompress(path.read_bytes()).tolist() == [1, 2, -3]


@pytest.mark.parametrize("fault", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_write_that_is_cut_off_loses_no_rows(path, monkeypatch, fault, threads):
    def write_half(file, frame):
        file.write(frame[: len(frame) // 2])
        monkeypatch.undo()
        raise fault

    with make.small_blocks(), pytest.raises(fault), Writer(path, threads=threads) as writer:
        writer.append(ROWS[:50])
        monkeypatch.setattr("squashcomp.access.growing.write_all", write_half)
        writer.append(ROWS[50:])
    assert writer.rows >= 64
    make.assert_exact(squashcomp.decompress(path.read_bytes()), ROWS[: writer.rows])


def test_an_existing_file_is_kept_unless_asked(path):
    path.write_bytes(b"precious")
    with pytest.raises(FileExistsError):
        Writer(path)
    with pytest.raises(InputError):
        Writer(path, object, overwrite=True)
    assert path.read_bytes() == b"precious"
    Writer(path, overwrite=True).close()
    assert squashcomp.decompress(path.read_bytes()).shape == (0,)
