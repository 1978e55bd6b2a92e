import io
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import squashcomp
from squashcomp.pipeline.options import make_options
from squashcomp.pipeline.recovery import recover_stream
from squashcomp.pipeline.streams import compress_stream, decompress_stream
from tests import specimens as make

NOISE = np.random.default_rng(0).bytes(300_000)  # several times what a pipe holds
PACKED = make.pack(NOISE, level="fast")

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs non-blocking pipes")
either_buffering = pytest.mark.parametrize("buffering", [0, -1])


def compress(source, sink):
    compress_stream(source, sink, make_options(level="fast"))


@either_buffering
@pytest.mark.parametrize(
    ("convert", "given", "expected"),
    [
        (compress, NOISE, PACKED),
        (decompress_stream, PACKED, NOISE),
        (recover_stream, PACKED, NOISE),
    ],
    ids=["compress", "decompress", "recover"],
)
def test_no_data_yet_is_not_the_end(convert, given, expected, buffering):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    starved, sink = threading.Event(), io.BytesIO()

    def read(size):
        data = source.read(size)
        if data is None:
            starved.set()
        return data

    def feed():
        with open(writing, "wb") as file:
            file.write(given[:1000])
            file.flush()
            starved.wait()
            file.write(given[1000:])

    with ThreadPoolExecutor() as pool, open(reading, "rb", buffering) as source:
        pool.submit(feed)
        convert(SimpleNamespace(read=read), sink)
    assert sink.getvalue() == expected


@either_buffering
def test_a_full_pipe_is_waited_for(buffering):
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with open(reading, "rb", 0) as file, ThreadPoolExecutor() as pool:
        received = pool.submit(lambda: b"".join(iter(lambda: file.read(50), b"")))
        with open(writing, "wb", buffering) as sink:
            decompress_stream(io.BytesIO(PACKED), sink)
        assert received.result() == NOISE


def test_a_sink_that_returns_nothing_has_taken_everything():
    parts = []
    decompress_stream(io.BytesIO(squashcomp.compress(b"abc")), SimpleNamespace(write=parts.append))
    assert b"".join(parts) == b"abc"
