"""Context mixing over bytes."""

import lzma

import numpy as np
import pytest

from squashcomp.models.bytewise import codec
from tests import specimens as make
from tests.processes import ROOT


def awkward(seed):
    """Few symbols, separators among them, and copies: so hashes collide and matches overlap."""
    rng = np.random.default_rng(seed)
    alphabet = rng.choice([*b"\0\n,;a1", *rng.integers(0, 256, 10)], rng.integers(1, 12))
    data = bytearray(rng.choice(alphabet, rng.integers(100, 300)).tolist())
    for _ in range(rng.integers(6)):
        data += data[rng.integers(len(data)) :][: rng.integers(1, 200)]
    return bytes(data)


def test_awkward_bytes_come_back():
    for data in map(awkward, range(300)):
        assert codec.decode(codec.encode(data), len(data)) == data


@pytest.mark.parametrize("path", ["docs/lanes.md", "corpora/samples/airport-weather.csv"])
def test_text_is_a_sixth_shorter_than_under_xz(path):
    data = (ROOT / path).read_bytes()
    payload = codec.encode(data)
    assert codec.decode(payload, len(data)) == data
    assert len(payload) < 5 / 6 * len(lzma.compress(data, preset=9 | lzma.PRESET_EXTREME))


def test_a_far_repeat_of_noise_is_almost_free():
    noise = np.random.default_rng(0).bytes(20_000)
    assert len(codec.encode(3 * noise)) < 1.05 * len(noise)


def test_noise_is_given_up():
    assert codec.encode(np.random.default_rng(0).bytes(5000)) is None


def test_any_payload_gives_bytes_of_the_stated_size():
    rng = np.random.default_rng(0)
    payloads = [b"\0", b"\0" + b"\xff" * 40, *(b"\0" + rng.bytes(200) for _ in range(30))]
    assert {len(codec.decode(payload, 2000)) for payload in payloads} == {2000}
    text = make.prose_bytes(1000)
    assert codec.decode(codec.encode(text)[:100], len(text)) != text


@pytest.mark.parametrize("kind", ["bytes", "items", "cells", "numbers"])
def test_max_uses_it_wherever_there_is_text(kind):
    text = (ROOT / "docs" / "lanes.md").read_text(encoding="utf-8").encode("ascii", "ignore")
    lines = text.translate(None, b',"').splitlines()
    rows = (b"%d,%d,%s\n" % (row, row * row, line) for row, line in enumerate(lines))
    data = {
        "bytes": text,
        "items": np.array(lines),
        "cells": b"".join(rows),
        "numbers": np.frombuffer(text, "u1"),
    }[kind]
    assert "cm" in {part.model for part in make.info(make.round_trip(data, level="max")).parts}
    assert "cm" not in {part.model for part in make.info(make.round_trip(data)).parts}
