"""The compiled coder against constriction, word for word."""

import constriction
import numpy as np
import pytest

from squashcomp.compiler.jit import kernel
from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.entropy import range_coder
from squashcomp.entropy.range_coder import TOTAL, decoding, narrow, quantile, resume, suspend
from squashcomp.models.common.gamma_code import MAX_WORDS_EACH, code_list


@kernel
def code_symbols(buffer, bounds, symbols):
    coder = resume(buffer)
    for index in range(len(symbols)):
        if decoding(coder):
            symbols[index] = 0
            while bounds[symbols[index] + 1] <= quantile(coder):
                symbols[index] += 1
        start = bounds[symbols[index]]
        coder = narrow(coder, start, bounds[symbols[index] + 1] - start)
    suspend(coder)


def their_model(bounds):
    return constriction.stream.model.Categorical(np.diff(bounds) - 1.0, perfect=False)


def our_words(bounds, symbols):
    buffer = range_coder.writing_buffer(len(symbols), 0)
    code_symbols(buffer, bounds, symbols)
    return range_coder.sealed_words(buffer)


def assert_interchangeable(bounds, symbols):
    encoder = constriction.stream.queue.RangeEncoder()
    encoder.encode(symbols.astype(np.int32), their_model(bounds))
    theirs, ours = encoder.get_compressed(), our_words(bounds, symbols)
    assert ours.tolist() == theirs.tolist()
    decoder = constriction.stream.queue.RangeDecoder(ours)
    assert decoder.decode(their_model(bounds), len(symbols)).tolist() == symbols.tolist()
    restored = np.zeros_like(symbols)
    code_symbols(range_coder.reading_buffer(theirs), bounds, restored)
    assert restored.tolist() == symbols.tolist()


@pytest.mark.parametrize("length", [0, 1, 2, 3, 10, 100, 20_000])
def test_same_words_as_constriction(length):
    rng = np.random.default_rng(length)
    for _ in range(200 if length < 1000 else 3):
        inner = np.unique(rng.integers(1, TOTAL, rng.integers(1, 30)))
        bounds = np.concatenate([[0], inner, [TOTAL]])
        assert_interchangeable(bounds, rng.integers(0, len(bounds) - 1, length))


@pytest.mark.parametrize("run", [1, 2, 7])
def test_carries_through_many_words(run):
    """Symbols decoded from a point just above a word boundary hold the encoder just below it."""
    bounds = np.array([0, 3_000_001, 9_000_002, 9_000_003, TOTAL])
    point = np.array([0x89ABCDEF] + [0] * run + [5, 77, 99], np.uint32)
    for length in range(1, 40 * (run + 2)):
        symbols = np.zeros(length, np.int64)
        code_symbols(range_coder.reading_buffer(point), bounds, symbols)
        assert_interchangeable(bounds, symbols)
    assert our_words(bounds, symbols)[: run + 1].tolist() == point[: run + 1].tolist()


def test_gamma_code_takes_any_integers():
    rng = np.random.default_rng(0)
    extremes = np.iinfo(np.int64)
    values = rng.integers(extremes.min, extremes.max, 3000) >> rng.integers(0, 64, 3000)
    values[:4] = extremes.min, extremes.max, 0, -1
    buffer, out = range_coder.writing_buffer(MAX_WORDS_EACH * 3000, 9 * 3000), FieldWriter()
    code_list(buffer, values.copy())
    range_coder.write_buffer(out, buffer)
    restored = code_list(
        range_coder.read_buffer(FieldReader(out.getvalue())), np.zeros_like(values)
    )
    assert restored.tolist() == values.tolist()


def test_a_full_buffer_is_refused():
    buffer = range_coder.writing_buffer(2, 0)
    code_symbols(buffer, np.array([0, 1, TOTAL]), np.zeros(100, np.int64))
    with pytest.raises(OverflowError):
        range_coder.write_buffer(FieldWriter(), buffer)
