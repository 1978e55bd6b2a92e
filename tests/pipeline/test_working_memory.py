"""The encoder's memory does not grow with its tree's depth. bench/memory.py has full blocks."""

import math
import tracemalloc

import numpy as np
import pytest

import squashcomp
from bench.hard_inputs import all_exponents, layered_floats, nested_steps, random_bits
from squashcomp.container.layout import Grid
from squashcomp.formats.cuts import CODE_GROWTH, block_boxes, box_grid
from squashcomp.payload.samples import series_shape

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


@pytest.mark.parametrize("fortran", [False, True])
@pytest.mark.parametrize(
    "shape", [(3, 3_000_000), (3_000_000, 2), (2, 2000, 1000), (9, 900_000, 2)]
)
def test_a_named_code_is_given_a_limited_number_of_series(shape, fortran):
    grid = Grid(np.dtype("u1"), shape, fortran)
    blocks = [series_shape(box_grid(grid, box)) for box in block_boxes(grid, CODE_GROWTH)]
    assert sum(map(math.prod, blocks)) == math.prod(shape) and len(blocks) < 50
    assert max(columns for _, columns in blocks) <= 1 << 19
