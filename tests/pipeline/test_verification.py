"""A block is encoded from a private copy, and decoded and compared before it is written."""

import numpy as np
import pytest

import squashcomp
from squashcomp.search import arrays, general, pieces
from squashcomp.search.codes import choice
from squashcomp.search.table import encoding
from tests import specimens as make
from tests.processes import run

COUNTS = np.random.default_rng(0).poisson(20, 500)
TEXT = "".join(f"{row},{count}\n" for row, count in enumerate(COUNTS)).encode()
PROSE = b"the quick brown fox jumps over the lazy dog. " * 200


def another(data):
    """The same, but for its end."""
    if isinstance(data, np.ndarray):
        return np.concatenate([data[:-1], data[-1:] + 1])
    return bytes(data[:-2]) + b"?\n"


ENCODERS = {
    "array": (arrays, "encode_array", COUNTS, {}),
    "named code": (choice, "encode_matrix", COUNTS, {"model": "plugin"}),
    "table": (encoding, "encode_table", TEXT, {}),
    "lzma": (general, "pack_lzma", PROSE, {}),
}
FAULTS = {
    "other values": lambda encode: lambda data, *rest: encode(another(data), *rest),
    "nonsense": lambda encode: lambda data, *rest: b"\xff\xff\xff",
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_faulty_encoder_loses_nothing(monkeypatch, encoder, fault):
    module, name, data, options = ENCODERS[encoder]
    monkeypatch.setattr(module, name, FAULTS[fault](getattr(module, name)))
    with pytest.warns(UserWarning, match="failed verification") as caught:
        packed = squashcomp.compress(data, **options)
    assert [warning.category for warning in caught] == [squashcomp.VerificationWarning]
    make.assert_exact(squashcomp.decompress(packed), data)
    assert {part.model for part in make.info(packed).parts} == {"stored"}
    with pytest.raises(squashcomp.SquashError):
        squashcomp.decompress(squashcomp.compress(data, verify=False, **options))


def test_only_the_failing_block_is_stored(monkeypatch):
    array, encode = np.arange(640), arrays.encode_array
    monkeypatch.setattr(
        arrays,
        "encode_array",
        lambda block, level: encode(another(block) if block[0] == 128 else block, level),
    )
    with make.small_blocks(64), pytest.warns(squashcomp.VerificationWarning):
        packed = squashcomp.compress(array, threads=2)
    make.assert_exact(squashcomp.decompress(packed), array)
    assert [part.size for part in make.info(packed).parts if part.model == "stored"] == [64 * 8]


def test_the_last_byte_of_a_long_block_is_compared(monkeypatch):
    array = np.zeros(1_000_001, "u1")
    monkeypatch.setattr(arrays, "encode_array", FAULTS["other values"](arrays.encode_array))
    with pytest.warns(squashcomp.VerificationWarning):
        squashcomp.compress(array)


def test_the_suite_treats_the_warning_as_a_failure(monkeypatch):
    monkeypatch.setattr(arrays, "encode_array", FAULTS["nonsense"](None))
    with pytest.raises(squashcomp.VerificationWarning):
        squashcomp.compress(COUNTS)
    with pytest.raises(AssertionError, match="Traceback"):
        run("import warnings; warnings.warn('a block failed verification')")


def test_verify_must_be_a_bool():
    with pytest.raises(squashcomp.InputError, match="verify must be True or False"):
        squashcomp.compress(COUNTS, verify="no")


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


VIEWS = {
    "array": lambda array: array,
    "read-only view": read_only,
    "Fortran order": lambda array: array.T,
    "whole rows of a strided array": lambda array: array[::2],
    "buffer": lambda array: array.data.toreadonly(),
}


@pytest.mark.parametrize("verify", [True, False])
@pytest.mark.parametrize("block_values", [256, 1024])
@pytest.mark.parametrize("view", VIEWS)
def test_data_that_changes_meanwhile(monkeypatch, view, block_values, verify):
    array, encode = make.walk((4, 256)).astype("i8") * 2, arrays.encode_array
    data, before = VIEWS[view](array), array.copy()

    def encode_and_change(block, level):
        payload = encode(block, level)
        array[...] ^= 1
        return payload

    monkeypatch.setattr(arrays, "encode_array", encode_and_change)
    options = {"dtype": "i8", "channels": 256} if view == "buffer" else {}
    with make.small_blocks(block_values):
        packed = squashcomp.compress(data, threads=1, verify=verify, **options)
    restored = np.frombuffer(bytes(memoryview(squashcomp.decompress(packed))), "i8")
    assert np.array_equal(restored & ~1, np.ravel(VIEWS[view](before)))


def test_bytes_are_not_copied(monkeypatch):
    raw, encode, seen = COUNTS.tobytes(), pieces._encode_numbers, []

    def watch(block, *rest):
        seen.append(np.shares_memory(block, np.frombuffer(raw, "u1")))
        return encode(block, *rest)

    monkeypatch.setattr(pieces, "_encode_numbers", watch)
    squashcomp.compress(raw, dtype=COUNTS.dtype, channels=1)
    squashcomp.compress(np.frombuffer(raw, COUNTS.dtype))
    assert seen == [True, True]
