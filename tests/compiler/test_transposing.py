"""The tiled transpose against numpy's."""

import numpy as np
import pytest

from squashcomp.compiler.transposing import copy_transposed

SHORT_AXES = (1, 2, 3, 15, 16, 17, 31, 33)
LONG_AXES = (*SHORT_AXES, 1023, 1024, 1025, 2500)
SHAPES = [*((short, long) for short in SHORT_AXES for long in LONG_AXES), (517, 1031), (2, 300_001)]


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
def test_every_bit_arrives_and_no_other_is_touched(dtype):
    rng, itemsize = np.random.default_rng(0), np.dtype(dtype).itemsize
    for shape in SHAPES + [shape[::-1] for shape in SHAPES]:
        source = np.frombuffer(rng.bytes(shape[0] * shape[1] * itemsize), dtype).reshape(shape)
        guarded = np.full(source.size + 34, 99, dtype)
        copy_transposed(source, guarded[17:-17].reshape(shape[::-1]))
        assert guarded[17:-17].tobytes() == source.T.tobytes(), shape
        assert (guarded[:17] == 99).all() and (guarded[-17:] == 99).all(), shape


def test_the_source_stays_writable():
    source = np.zeros((20, 30), "i2")
    copy_transposed(source, np.empty((30, 20), "i2"))
    assert source.flags.writeable
