"""Working arrays pass from block to block, but never while in use, and never beyond the job."""

import tracemalloc

import numpy as np
import pytest

import squashcomp
from squashcomp.compiler import memory
from squashcomp.compiler.memory import LEAST_RECYCLED, aligned_empty, aligned_zeros, recycling
from tests import specimens as make


def test_a_dropped_array_is_reused_and_zeroed():
    @recycling
    def dirty(_):
        array = aligned_zeros(LEAST_RECYCLED, np.uint8)
        seen = array.any(), array.ctypes.data
        array[:] = 7
        return seen

    first, _, second = dirty(0), np.ones(LEAST_RECYCLED, np.uint8), dirty(1)
    assert first == second and not second[0]


def test_a_view_keeps_its_memory_to_itself():
    @recycling
    def corner(value):
        array = aligned_empty(LEAST_RECYCLED, np.uint8)
        array[:] = value
        return array.reshape(-1, 4)[5:7].T.data

    kept = [corner(value) for value in (1, 2, 3)]
    assert [np.unique(view).tolist() for view in kept] == [[1], [2], [3]]


def test_arrays_of_changing_sizes_do_not_pile_up_or_outlast_the_job():
    tracemalloc.start()
    try:
        job = recycling(lambda size: aligned_empty(size * LEAST_RECYCLED, np.uint8).size)
        for size in (1, 2, 4, 8, 16):
            job(size)
        held, peak = tracemalloc.get_traced_memory()
        del job
        left, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert left < LEAST_RECYCLED and 16 * LEAST_RECYCLED < held <= peak < 17 * LEAST_RECYCLED


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("shape", [(40_000, 3), (500, 240)])
def test_used_memory_changes_no_byte(monkeypatch, threads, shape):
    array = make.walk(shape) / 100
    array[np.random.default_rng(0).random(shape) < 0.05] = np.nan
    with make.small_blocks(30_000):
        fresh = squashcomp.compress(array, threads=1)
        monkeypatch.setattr(memory, "LEAST_RECYCLED", 0)
        assert squashcomp.compress(array, threads=threads) == fresh
    assert make.info(fresh).blocks > 2
    make.assert_exact(squashcomp.decompress(fresh, threads=threads), array)


def test_spare_buffers_can_be_given_back():
    def held_after(release):
        memory.aligned_empty(memory.LEAST_RECYCLED, "u8")
        if release:
            memory.release_spares()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        kept, released = map(memory.recycling(held_after), (False, True))
    finally:
        tracemalloc.stop()
    assert kept - released > 7 * memory.LEAST_RECYCLED
