import io

import numpy as np
import pytest

import squashcomp
from squashcomp import CorruptDataError, InputError, UnsupportedVersionError
from squashcomp.container.blocks import Block, Method, Piece, unpack_whole
from squashcomp.container.fields import FieldWriter
from squashcomp.container.frames import MAGIC, MARKER, Role, checksum, pack_frame
from squashcomp.container.index import Index
from squashcomp.container.layout import Grid, Kind, Layout
from squashcomp.container.limits import MAX_BLOCK_BYTES, MAX_BLOCK_VALUES
from squashcomp.container.stream import head_frame, index_frame, whole_frame
from squashcomp.pipeline import decoding
from squashcomp.pipeline.describe import describe_stream
from squashcomp.pipeline.recovery import recover_stream
from tests import specimens as make

kinds = pytest.mark.parametrize("kind", make.RECIPES)


def refused(packed, match=None, error=CorruptDataError):
    with pytest.raises(error, match=match):
        squashcomp.decompress(packed, threads=1)
    with pytest.raises(error, match=match):
        make.restored_file(packed)


def flipped(packed, bit):
    damaged = bytearray(packed)
    damaged[bit // 8] ^= 1 << bit % 8
    return bytes(damaged)


@kinds
def test_every_prefix_is_refused(kind):
    packed = make.specimen(kind)
    for length in range(len(packed)):
        refused(packed[:length])


@kinds
def test_every_bit_flip_is_refused_before_any_decoder_runs(kind, monkeypatch):
    packed = make.specimen(kind)
    monkeypatch.setattr(decoding, "decode_piece", lambda piece: pytest.fail("a decoder ran"))
    for bit in range(8 * len(packed)):
        with pytest.raises(CorruptDataError):
            squashcomp.decompress(flipped(packed, bit), threads=1)


@pytest.mark.parametrize("kind", ["array", "blocks"])
def test_open_notices_every_cut_and_flip(kind, tmp_path):
    packed, path = make.specimen(kind), tmp_path / "a.sqz"
    cuts = [packed[:length] for length in range(len(packed))]
    flips = [flipped(packed, 8 * byte + byte % 8) for byte in range(len(packed))]
    for damaged in [*cuts, *flips, packed + b"x"]:
        path.write_bytes(damaged)
        with pytest.raises(CorruptDataError):
            squashcomp.open(path, threads=1)[...]


@kinds
@pytest.mark.parametrize("garbage", [b"\n", bytes(512) + b"x", MAGIC, MARKER + bytes(20)])
def test_trailing_garbage_is_refused(kind, garbage):
    refused(make.specimen(kind) + garbage)


def test_the_error_names_the_block_and_its_place():
    frames = make.split(make.specimen("blocks"))
    start = len(frames[0]) + len(frames[1])
    for byte in (0, 6, 20):  # the magic, the length, the payload
        refused(flipped(b"".join(frames), 8 * (start + byte)), f"block 2, at byte {start}")


def test_blocks_swapped_dropped_or_repeated_are_refused():
    head, one, two, three, index = make.split(make.specimen("blocks"))
    refused(head + two + one + three + index, "block 1.*block 2 stands in its place")
    refused(head + one + one + two + three + index, "block 2")
    refused(head + one + two + index, "lists 3 blocks, not 2")
    refused(head + one + two + three, "block 4.*cut short")
    refused(one + two + three + index, "head is missing")


def test_a_block_or_head_from_a_similar_stream_is_refused():
    ours = make.split(make.specimen("blocks"))
    theirs = make.split(make.pack_small(make.walk((90, 2), "<u2", seed=1)))
    refused(b"".join([*ours[:2], theirs[2], *ours[3:]]), "block 2 belongs to another stream")
    refused(b"".join([theirs[0], *ours[1:]]), "does not match the head")


@pytest.mark.parametrize("version", [0x83, 0x04])
def test_a_newer_version_says_to_upgrade(version):
    packed = MAGIC + bytes([version]) + make.specimen("array")[len(MARKER) :]
    refused(packed, f"version {version & 0x7F}.*upgrade", UnsupportedVersionError)
    with pytest.raises(UnsupportedVersionError):
        recover_stream(io.BytesIO(packed), io.BytesIO())


def test_other_data_is_called_by_its_name():
    refused(b"\xfd7zXZ\0" + bytes(40), "not squashcomp data")


def test_a_fault_in_a_decoder_is_caught_by_the_checksum_of_the_data(monkeypatch):
    packed = make.specimen("array")
    monkeypatch.setattr(decoding, "decode_piece", lambda piece: bytes(piece.size))
    refused(packed, "block 1: the restored data fails its checksum")


def whole(dtype, shape, method=Method.MODEL):
    grid = Grid(np.dtype(dtype), shape)
    piece = Piece(method, grid.nbytes, b"abcd", grid)
    return whole_frame(Layout(Kind.ARRAY, grid), Block([piece], checksum(b"")))


def test_absurd_headers_are_refused_before_allocating():
    refused(whole("i8", (2**40,)), "size is out of range")
    refused(whole("i8", (0, 2**62, 2**62)), "shape is out of range")
    refused(whole("i1", (1,) * 65), "dimensions")
    refused(whole("i1", (MAX_BLOCK_VALUES + 1,)), "too many values")
    refused(whole("f8", (4,), Method.CODE), "no integers")
    huge = Layout(Kind.ARRAY, Grid(np.dtype("i8"), (2**55,)))
    refused(head_frame(huge) + index_frame(huge, Index()), "shape and size disagree")
    refused(MARKER + b"\0\xff\xff\xff\x7f" + bytes(8), "length is out of range")


@pytest.mark.parametrize("spelling", [b"|O8", b"O", b"i4,i4", b"<M8[0s]", b"<f3", b"<U9999999999"])
def test_only_plain_dtypes_are_read(spelling):
    body = FieldWriter()
    body.raw(b"\0\0")
    body.blob(spelling)
    refused(pack_frame(Role.WHOLE, body.getvalue() + bytes(12)), "dtype")


@pytest.mark.parametrize("change", [-1, 1, MAX_BLOCK_BYTES // 2])
@pytest.mark.parametrize("kind", ["lzma", "deflate"])
def test_compressed_bytes_must_have_their_stated_length(kind, change):
    layout, block = unpack_whole(make.frames_of(make.specimen(kind))[0])
    piece = block.pieces[0]._replace(size=block.size + change)
    assert piece.method.name.lower() == kind
    refused(whole_frame(layout, block._replace(pieces=[piece])), "wrong length")


@pytest.mark.parametrize("data", [np.zeros(1000, "u1"), bytes(1000)])
def test_max_bytes_is_exact_and_comes_before_decoding(data, monkeypatch):
    for packed in (make.pack(data), make.pack_small(data)):
        make.assert_exact(squashcomp.decompress(packed, max_bytes=1000), data)
        with pytest.raises(InputError, match="max_bytes is 999"):
            make.restored_file(packed, max_bytes=999)
        with monkeypatch.context() as patch, pytest.raises(InputError, match="max_bytes is 999"):
            patch.setattr(decoding, "decode_piece", lambda piece: pytest.fail("a decoder ran"))
            squashcomp.decompress(packed, max_bytes=999)


@kinds
def test_the_account_adds_up_to_the_byte(kind):
    packed = make.specimen(kind)
    first, second = describe_stream(io.BytesIO(packed + packed))
    assert first == second
    assert first.container_bytes + sum(part.size for part in first.parts) == len(packed)
    assert first.packed_bytes == len(packed)
    restored = squashcomp.decompress(packed, threads=1)
    assert first.original_bytes == getattr(restored, "nbytes", len(restored))


def test_the_example_in_the_format_page():
    packed = bytes.fromhex("8953515a 02 00 0b 00 06 04 02 9242ccb6 00 0102".replace(" ", ""))
    assert make.pack(np.array([1, 2], "u1")) == packed + checksum(packed)
