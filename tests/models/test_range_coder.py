"""The compiled coder against constriction, word for word."""

import constriction
import numpy as np
import pytest

from squashcomp.compiler.jit import kernel
from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.models.gamma_code import MAX_WORDS_EACH, code_list
from squashcomp.rangecoder import compiled
from squashcomp.rangecoder.compiled import TOTAL, decoding, narrow, quantile, resume, suspend


@kernel
def code_symbols(stream, bounds, symbols):
    coder = resume(stream)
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
    stream = compiled.writing_stream(len(symbols), 0)
    code_symbols(stream, bounds, symbols)
    return compiled.sealed_words(stream)


def assert_interchangeable(bounds, symbols):
    encoder = constriction.stream.queue.RangeEncoder()
    encoder.encode(symbols.astype(np.int32), their_model(bounds))
    theirs, ours = encoder.get_compressed(), our_words(bounds, symbols)
    assert ours.tolist() == theirs.tolist()
    decoder = constriction.stream.queue.RangeDecoder(ours)
    assert decoder.decode(their_model(bounds), len(symbols)).tolist() == symbols.tolist()
    restored = np.zeros_like(symbols)
    code_symbols(compiled.reading_stream(theirs), bounds, restored)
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
        code_symbols(compiled.reading_stream(point), bounds, symbols)
        assert_interchangeable(bounds, symbols)
    assert our_words(bounds, symbols)[: run + 1].tolist() == point[: run + 1].tolist()


def test_gamma_code_takes_any_integers():
    rng = np.random.default_rng(0)
    extremes = np.iinfo(np.int64)
    values = rng.integers(extremes.min, extremes.max, 3000) >> rng.integers(0, 64, 3000)
    values[:4] = extremes.min, extremes.max, 0, -1
    stream, out = compiled.writing_stream(MAX_WORDS_EACH * 3000, 9 * 3000), FieldWriter()
    code_list(stream, values.copy())
    compiled.write_stream(out, stream)
    restored = code_list(compiled.read_stream(FieldReader(out.getvalue())), np.zeros_like(values))
    assert restored.tolist() == values.tolist()


def test_a_full_stream_is_refused():
    stream = compiled.writing_stream(2, 0)
    code_symbols(stream, np.array([0, 1, TOTAL]), np.zeros(100, np.int64))
    with pytest.raises(OverflowError):
        compiled.write_stream(FieldWriter(), stream)
