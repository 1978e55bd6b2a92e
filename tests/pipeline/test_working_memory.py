"""The encoder's memory does not grow with its tree's depth. bench/memory.py has full blocks."""

import tracemalloc

import numpy as np
import pytest

import squashcomp
from bench.hard_inputs import all_exponents, layered_floats, nested_steps, random_bits

VALUES = 1 << 18
MOST_BYTES_PER_VALUE = 120  # 300 MiB for the largest tile


@pytest.mark.parametrize("level", ["fast", "default"])
@pytest.mark.parametrize("make", [all_exponents, random_bits, nested_steps, layered_floats])
def test_deep_trees(make, level):
    array = make(np.random.default_rng(0), VALUES)
    squashcomp.compress(array, level=level)  # loads the kernels
    tracemalloc.start()
    try:
        squashcomp.compress(array, level=level)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < MOST_BYTES_PER_VALUE * VALUES
