import hashlib
import re
from pathlib import Path

import numpy as np
import pytest

from bench.theory import bounds
from corpora.sources import Source
from squashcomp.codes import blocks
from squashcomp.codes.blocks import decode_matrix
from squashcomp.codes.request import CODES, FAMILIES, PREQUENTIAL_CODES, code_request
from squashcomp.compiler.jit import kernel
from squashcomp.entropy import range_coder
from squashcomp.errors import CorruptDataError, InputError
from squashcomp.search.codes.choice import block_codelength, encode_matrix, shortest_block

RNG = np.random.default_rng(0)
INT64 = np.iinfo(np.int64)
ODD_DATA = {
    "0 beside the largest": np.array([0, 2**64 - 1] * 10, np.uint64),
    "int64 extremes": np.array([INT64.min, INT64.max] * 10),
    "all largest": np.full(20, 2**64 - 1, np.uint64),
    "all smallest": np.full(20, INT64.min),
    "noise": RNG.integers(0, 2**64, 40, np.uint64),
    "one value": np.array([-7], np.int8),
    "zeros": np.zeros(50, np.uint8),
    "booleans": RNG.random(50) < 0.2,
    "narrow and far": 2**60 + RNG.poisson(5, 50),
    "outlier": np.r_[RNG.poisson(3, 30), 10**9, RNG.poisson(3, 30)],
    "big-endian, strided": RNG.poisson(40, 100).astype(">u2")[::-2],
}


def assert_restores(payload, matrix):
    restored = decode_matrix(payload, matrix.dtype, matrix.shape)
    assert (restored.dtype, restored.shape) == (matrix.dtype, matrix.shape)
    assert restored.tobytes() == matrix.tobytes()
    assert sum(part.size for part in blocks.describe_matrix(payload, matrix.shape)) == len(payload)


def requests(matrix):
    """Every code, with each family that the data fits and with none."""
    first = 4 if matrix.min() < 0 else 0 if matrix.max() <= 1 else 1
    for model in CODES:
        for family in [None, *FAMILIES[first:] * (model in PREQUENTIAL_CODES)]:
            yield code_request(model, {"family": family})


@pytest.mark.parametrize(("source", "asked"), list(bounds.cases()))
def test_real_bits_follow_the_ideal(source, asked):
    for rows in (1, 2, 30, 1500):
        assert bounds.check(source, asked, rows)[1] == []


@pytest.mark.parametrize("name", ODD_DATA)
def test_odd_data(name):
    matrix = ODD_DATA[name][:, None]
    for request in requests(matrix):
        assert_restores(encode_matrix(matrix, request), matrix)
    assert_restores(shortest_block(matrix), matrix)


@pytest.mark.parametrize("model", CODES)
@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 5), (2, 1030), (40, 7)])
def test_shapes(model, shape):
    matrix = RNG.poisson(np.geomspace(0.1, 1e7, shape[1]), shape)
    request = code_request(model, {})
    payload, account = encode_matrix(matrix, request), block_codelength(matrix, request)
    assert_restores(payload, matrix)
    assert account.coded_bits + account.parameter_bits == 8 * len(payload)
    assert account == blocks.account_of(payload, matrix)


@pytest.mark.parametrize("model", CODES)
def test_each_column_is_its_own_series(model):
    matrix = np.c_[RNG.poisson(4, 200), RNG.integers(-900, 900, 200), RNG.random(200) < 0.3]
    request = code_request(model, {"symmetric": False})
    apart = sum(block_codelength(column[:, None], request) for column in matrix.T)
    together = block_codelength(matrix, request)
    assert together.discretised_bits == pytest.approx(apart.discretised_bits)


@pytest.mark.parametrize("family", FAMILIES[:4])
def test_the_right_family_is_chosen(family):
    matrix = Source(family, 20).draw((3000, 1))
    (part,) = blocks.describe_matrix(encode_matrix(matrix, code_request("bayes", {})), matrix.shape)
    assert part.model == f"bayes {family}"
    assert part.parameter_bytes <= 6


@pytest.mark.parametrize("x0", [1e-12, 0.1, 5, 2.0**40 + 1, 1e20])
@pytest.mark.parametrize("n0", [1e-9, 2.5, 1e12])
def test_given_parameters_are_stored_exactly(x0, n0):
    matrix = RNG.poisson(5, (12, 2))
    for model in PREQUENTIAL_CODES:
        for fixed in [{}, {"shape": 1e-3}, {"shape": 1e7}, {"mean": -1e20}, {"sigma": 1e-3}]:
            request = code_request(model, {"x0": x0, "n0": n0, **fixed})
            assert_restores(encode_matrix(matrix, request), matrix)


def test_an_outlier_is_sent_raw():
    matrix = np.r_[RNG.poisson(3, 100), 10**9][:, None]
    request = code_request("plugin", {"family": "poisson", "x0": 3, "n0": 1})
    account = block_codelength(matrix, request)
    assert (account.raw_values, account.raw_bits) == (1, pytest.approx(24 + 63))
    assert account.discretised_bits > 1e10
    assert account.quantised_bits == pytest.approx(account.escaped_bits, abs=0.1)


@pytest.mark.parametrize(
    ("family", "value", "advice"),
    [("poisson", -3, "normal_fixed_variance"), ("bernoulli", 2, "poisson")],
)
def test_a_value_outside_the_family_is_named(family, value, advice):
    with pytest.raises(InputError, match=f"{family}.*holds {value};.*{advice}"):
        encode_matrix(np.array([[1], [value]]), code_request("bayes", {"family": family}))


@pytest.mark.parametrize(
    ("model", "parameters", "message"),
    [
        ("gama", {}, "unknown code"),
        ("bayes", {"sd": 1}, "unknown parameter 'sd'"),
        ("bayes", {"family": "normal"}, "unknown family"),
        ("bayes", {"family": "poisson", "sigma": 2}, "sigma belongs to"),
        ("bayes", {"family": "bernoulli", "x0": 1}, "x0 must be between"),
        ("bayes", {"n0": 0}, "n0 must be between"),
        ("bayes", {"n0": float("nan")}, "n0 must be a number"),
        ("bayes", {"shape": "2"}, "shape must be a number"),
        ("bayes", {"symmetric": True}, "symmetric belongs to"),
        ("gamma", {"x0": 1}, "not x0"),
        ("alpha0", {"family": "poisson"}, "normal_fixed_variance alone"),
    ],
)
def test_bad_requests(model, parameters, message):
    with pytest.raises(InputError, match=message):
        code_request(model, parameters)


@pytest.mark.parametrize("rows", [30, 300, 3000])
@pytest.mark.parametrize("family", FAMILIES)
def test_shortest_block_matches_every_named_code(family, rows):
    source = Source(family, 9)
    for matrix in (source.draw((rows, 1)), source.draw((rows // 10, 10))):
        shortest = shortest_block(matrix)
        assert_restores(shortest, matrix)
        truth = {**source.fixed, "x0": source.mean, "n0": 1e6}
        for request in [*requests(matrix), code_request("plugin", truth)]:
            assert len(shortest) <= len(encode_matrix(matrix, request)) + 4


def test_shortest_block_declines_a_random_walk():
    assert shortest_block(np.cumsum(RNG.integers(-9, 10, (1000, 1)), axis=0)) is None


@pytest.mark.parametrize("model", CODES)
def test_nonsense_is_decoded_or_refused(model):
    matrix = RNG.poisson([3, 3000], (20, 2))
    payload = encode_matrix(matrix, code_request(model, {}))
    flips = [
        (int.from_bytes(payload) ^ 1 << bit).to_bytes(len(payload))
        for bit in range(8 * len(payload))
    ]
    cuts = [payload[:size] for size in range(len(payload))]
    fills = [payload[:size] + fill * 40 for size in range(16) for fill in (b"\0", b"\xff")]
    refused = 0
    for damaged in flips + cuts + fills:
        try:
            assert decode_matrix(damaged, matrix.dtype, matrix.shape).shape == matrix.shape
        except CorruptDataError:
            refused += 1
    assert refused >= len(cuts) // 2


@pytest.mark.parametrize("model", CODES)
@pytest.mark.parametrize("shape", [(1 << 22, 1), (1, 1 << 22)])
def test_a_stream_far_too_short_is_refused(model, shape):
    payload = encode_matrix(RNG.poisson(5, (20, 1)), code_request(model, {"sigma": 2}))
    with pytest.raises(CorruptDataError):
        decode_matrix(payload, np.dtype(np.int64), shape)


@kernel
def read_symbols(stream, table, symbols):
    coder = range_coder.resume(stream)
    for row in range(len(table)):
        point, start, symbol = range_coder.quantile(coder), 0, 0
        while start + table[row, symbol] <= point:
            start += table[row, symbol]
            symbol += 1
        coder, symbols[row] = range_coder.narrow(coder, start, table[row, symbol]), symbol
    range_coder.suspend(coder)


class CompiledDecoder:
    """Stands where constriction's decoder does."""

    def __init__(self, coded):
        self.stream = range_coder.reading_buffer(np.frombuffer(coded, "<u4"))
        self.available_bits = np.inf

    def get(self, table):
        frequencies, symbols = table.astype(np.int64) + 1, np.empty(len(table), np.int32)
        assert (frequencies.sum(axis=1) == range_coder.TOTAL).all()
        read_symbols(self.stream, frequencies, symbols)
        return symbols

    def spend(self, bits):
        assert bits >= 0


@pytest.mark.parametrize("model", CODES)
def test_the_compiled_coder_reads_the_streams(model, monkeypatch):
    matrix = RNG.poisson([0.2, 5, 1e4, 1e12], (300, 4))
    matrix[-2, 1] = 10**15
    payload = encode_matrix(matrix, code_request(model, {}))
    monkeypatch.setattr(blocks, "TableDecoder", CompiledDecoder)
    assert_restores(payload, matrix)


def test_the_format_has_not_changed():
    """Any change to the arithmetic shows here, and would make stored files unreadable."""
    digest = hashlib.sha256()
    pattern = np.array([[index**3 * 7919 % 101] for index in range(200)])
    for source, request in bounds.cases():
        if source.ratio == 1:
            matrix = (
                pattern % 2 if source.family == "bernoulli" else pattern * int(source.scale) // 40
            )
            digest.update(encode_matrix(matrix, request))
    assert digest.hexdigest()[:16] == "480038bfb7e5280e"


def test_probabilities_use_no_library_function():
    """A library's last bits differ between machines, which no test on one machine can see."""
    folder = Path(blocks.__file__).parent
    for name in ("special", "families", "masses", "lockstep", "series", "plan"):
        code = re.sub(r'""".*?"""', "", (folder / f"{name}.py").read_text("utf-8"), flags=re.S)
        assert not re.search(r"\b(math|np)\.(exp|log|pow|erf|l?gamma)", code)
