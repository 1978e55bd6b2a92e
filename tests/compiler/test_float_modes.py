"""Streams mean the same whatever the process has done to its floating-point mode."""

import contextlib
import ctypes

import numpy as np
import pytest

import squashcomp
from corpora.kinds import generate
from tests import specimens as make
from tests.models.test_round_trips import can_flush, subnormals_flushed

pytestmark = can_flush

FE_TONEAREST, FE_UPWARD = 0, 0x800


@contextlib.contextmanager
def rounding_up():
    libm = ctypes.CDLL("libm.so.6")
    libm.fesetround(FE_UPWARD)
    try:
        yield
    finally:
        libm.fesetround(FE_TONEAREST)


def singles_as_text(form):
    values = np.random.default_rng(0).normal(size=500).astype("f4")
    values[[100, 200, 300]] = 1.2345e-40, -1e-45, 1.1754942e-38
    return "\n".join(map(form, values)).encode()


DATA = {
    "shortest singles": singles_as_text(str),
    "singles of nine digits": singles_as_text("{:.8e}".format),
    "decimals": generate("decimals", 5000),
}


@pytest.mark.parametrize("mode", [subnormals_flushed, rounding_up])
@pytest.mark.parametrize("name", DATA)
def test_the_mode_changes_no_byte(name, mode):
    data = DATA[name]
    packed = squashcomp.compress(data)
    with mode():
        restored, again = squashcomp.decompress(packed), squashcomp.compress(data)
    make.assert_exact(restored, data)
    assert again == packed


def test_threads_that_inherit_the_mode():
    text = DATA["shortest singles"]
    packed = squashcomp.compress(text)
    with subnormals_flushed():
        assert squashcomp.decompress(3 * packed, threads=2) == 3 * text


def test_the_callers_mode_comes_back():
    with subnormals_flushed():
        squashcomp.decompress(squashcomp.compress(DATA["decimals"]))
        assert not np.array([1]).view(float) * 2 > 0


def test_a_writer_keeps_or_refuses_subnormals(tmp_path):
    tiny = np.array([1e-40], "f4")
    exact = [float(tiny[0]), float(tiny[0]), 1.0]
    with subnormals_flushed(), squashcomp.Writer(tmp_path / "a", "f8", ()) as writer:
        writer.append(tiny)
        writer.append([tiny[0], 1.0])
    assert squashcomp.open(tmp_path / "a")[:].tolist() == exact
    with (
        subnormals_flushed(),
        squashcomp.Writer(tmp_path / "b", "f4", ()) as writer,
        pytest.raises(squashcomp.InputError, match="cannot be stored exactly"),
    ):
        writer.append(np.array([1]).view("f8"))
