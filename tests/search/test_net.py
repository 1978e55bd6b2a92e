"""Numbers never take much more than a general compressor gives, and seldom pay for the look."""

import lzma
from unittest import mock

import numpy as np
import pytest
import zstandard

from squashcomp.container.blocks import Method
from squashcomp.payload.pieces import decode_piece
from squashcomp.search import net
from squashcomp.search.repeated_share import repeated_share
from tests import specimens as make


def looked_up(rng):
    return rng.normal(size=(100, 64)).astype("f4")[rng.integers(0, 100, 600)]


def held(rng):
    values = rng.normal(size=(12, 2000))
    for row in range(1, len(values)):
        kept = rng.random(2000) < 0.4
        values[row, kept] = values[row - 1, kept]
    return values.ravel()


def rectangles(rng):
    picture = np.zeros((200, 200, 3), "u1")
    for top, left, height, width in rng.integers(0, 200, (40, 4)):
        picture[top : top + height // 4, left : left + width // 4] = rng.integers(0, 256, 3)
    return picture


def short_repeat(rng):
    return np.tile(rng.normal(size=37), 5)


def text(rng):
    return np.frombuffer(make.table_bytes(1500), "u1")


@pytest.mark.parametrize("level", ["fast", "default"])
@pytest.mark.parametrize("kind", [looked_up, held, rectangles, short_repeat, text])
def test_no_general_compressor_is_much_shorter(kind, level):
    array = kind(np.random.default_rng(0))
    raw = array.tobytes()
    peer = zstandard.compress(raw, 3) if level == "fast" else lzma.compress(raw)
    assert len(make.round_trip(array, level=level)) <= 1.01 * len(peer) + 64


@pytest.mark.parametrize("level", ["fast", "default"])
@pytest.mark.parametrize("kind", ["walk", "noise"])
def test_without_repeats_only_a_sample_is_packed(kind, level):
    rng = np.random.default_rng(0)
    array = make.walk((200_000,)) if kind == "walk" else rng.integers(0, 2**32, 100_000, "u4")
    with (
        mock.patch.object(net, "pack_lzma", wraps=net.pack_lzma) as slow,
        mock.patch.object(net, "pack_zstd", wraps=net.pack_zstd) as quick,
    ):
        make.pack(array, level=level)
    to_lzma, to_zstd = (sum(len(c.args[0]) for c in spy.call_args_list) for spy in (slow, quick))
    if kind == "walk":
        assert to_lzma == 0 < to_zstd < array.nbytes / 20
    else:
        assert to_lzma < array.nbytes / 20


@pytest.mark.parametrize("preset", [None, 6])
def test_a_repeat_beyond_the_usual_windows_is_found(preset, monkeypatch):
    monkeypatch.setattr(net, "pack_lzma", lambda data, *args, **options: data)  # it is slow here
    data = np.random.default_rng(0).bytes(3_000_001) * 2
    piece = net.general_rival(data, 1, len(data), preset)
    assert piece.method == Method.ZSTD and len(piece.payload) < 0.51 * len(data)
    assert decode_piece(piece) == data


@pytest.mark.parametrize("chunk", [8, 24, 128])
@pytest.mark.parametrize("share", [0, 0.2, 0.5])
def test_the_repeated_share_is_found_at_any_alignment(share, chunk):
    fresh = np.random.default_rng(0).bytes(int(500_000 * (1 - share)))
    data = fresh + fresh[3 : int(500_000 * share)]
    assert repeated_share(data, chunk, 1) == pytest.approx(share, abs=0.05)


def test_runs_do_not_count_as_repeats():
    assert repeated_share(np.random.default_rng(0).bytes(50_000) + b"abc" * 50_000, 16, 1) == 0
