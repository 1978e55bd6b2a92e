"""At `fast`, zstd packs what is not numbers: plain bytes, items, and a table's leftovers."""

import tracemalloc

import numpy as np
import pytest
import zstandard

from squashcomp.container.blocks import Method
from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.errors import CorruptDataError
from squashcomp.payload.general import GENERAL_METHODS, unpack
from squashcomp.payload.items import decode_items
from squashcomp.payload.table.codec import LATER_METHOD, read_head
from tests import specimens as make
from tests.processes import ROOT

RNG = np.random.default_rng(0)
WORDS = ["".join(RNG.choice(list("abcdefghijklmnop"), 7)) for _ in range(200)]
PHRASES = [" ".join(RNG.choice(WORDS, 4)) for _ in range(3000)]
ROWS = [f"{row},{row * row % 977 / 10},{phrase}\n" for row, phrase in enumerate(PHRASES)]
CASES = {
    "bytes": (" ".join(PHRASES).encode(), "bytes"),
    "items": (np.array(PHRASES, "S"), "array"),
    "repeated items": (RNG.choice(np.array(PHRASES[:500], "S"), 3000), "array"),
    "table": ("".join(["id,level,note\n", *ROWS]).encode(), "table"),
}


@pytest.mark.parametrize(
    ("level", "used", "unused"), [("fast", "zstd", "lzma"), ("default", "lzma", "zstd")]
)
@pytest.mark.parametrize("name", CASES)
def test_it_takes_the_place_of_lzma_at_fast(name, level, used, unused):
    data, kind = CASES[name]
    info = make.info(make.round_trip(data, level=level))
    models = {part.model for part in info.parts}
    assert (info.kind, used in models, unused in models) == (kind, True, False)


@pytest.mark.parametrize("name", ["guitar.wav", "flight-delays.npy", "airport-weather.csv"])
def test_no_lzma_in_a_file_of_numbers_with_text_after_it(name):
    text = CASES["bytes"][0][:50_000]
    data = (ROOT / "corpora" / "samples" / name).read_bytes()
    data += b"note" + len(text).to_bytes(4, "little") + text  # in a WAV file, a chunk
    models = {part.model for part in make.info(make.round_trip(data, level="fast")).parts}
    assert "zstd" in models and "lzma" not in models


def read_bytes(frame, size):
    return unpack(Method.ZSTD, frame, size, b"")


def read_items(frame, size):
    out, items = FieldWriter(), np.empty(size, "S1")
    out.uint(0)
    out.uint(GENERAL_METHODS.index(Method.ZSTD))
    out.blob(frame)
    decode_items(out.getvalue(), items)
    return items.tobytes()


def read_leftovers(frame, size):
    out = FieldWriter()
    for number in LATER_METHOD, GENERAL_METHODS.index(Method.ZSTD), size:
        out.uint(number)
    out.blob(frame)
    return read_head(FieldReader(out.getvalue()), size)


def restated(frame, size):
    """The frame's blocks, under a header that states this size in eight bytes."""
    blocks = frame[zstandard.frame_header_size(frame) :]
    return zstandard.FRAME_HEADER + b"\xe0" + size.to_bytes(8, "little") + blocks


TEXT = CASES["bytes"][0][:5000]
FRAME = zstandard.compress(TEXT)
BAD_FRAMES = {
    "empty": b"",
    "half a header": FRAME[:5],
    "truncated": FRAME[:-1],
    "trailing byte": FRAME + b"\0",
    "two frames": FRAME + FRAME,
    "shorter": zstandard.compress(TEXT[:-1]),
    "longer": zstandard.compress(TEXT + b"."),
    "no size": zstandard.ZstdCompressor(write_content_size=False).compress(TEXT),
    "states a gigabyte": restated(FRAME, 1 << 30),
    "holds more than it states": restated(zstandard.compress(bytes(1 << 24)), len(TEXT)),
    "holds less than it states": restated(zstandard.compress(TEXT[:-1]), len(TEXT)),
    "skippable": b"\x50\x2a\x4d\x18" + len(TEXT).to_bytes(4, "little") + TEXT,
}


@pytest.mark.parametrize("read", [read_bytes, read_items])
def test_sound_frames_are_read(read):
    assert read(FRAME, len(TEXT)) == read(restated(FRAME, len(TEXT)), len(TEXT)) == TEXT


@pytest.mark.parametrize("read", [read_bytes, read_items, read_leftovers])
@pytest.mark.parametrize("name", BAD_FRAMES)
def test_bad_frames_are_refused_in_little_memory(name, read):
    tracemalloc.start()
    try:
        with pytest.raises(CorruptDataError, match=r"zstd|compressed bytes have the wrong length"):
            read(BAD_FRAMES[name], len(TEXT))
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()
