"""Values whose frequency no smooth distribution explains."""

import numpy as np
import pytest

from squashcomp.payload.dtypes import to_plane
from squashcomp.search.transforms.dictionary import find_sorted
from squashcomp.search.transforms.masks import find_spike
from tests import specimens as make

SIZE = 100_000


def noise(size=SIZE):
    return np.random.default_rng(0).normal(size=size)


def entropy_bytes(labels):
    uses = np.unique(labels, return_counts=True)[1]
    return -(uses * np.log2(uses / len(labels))).sum() / 8


SPIKED = {
    "rectified": (np.maximum(noise(), 0).astype("f4"), [0]),
    "clipped": (noise().clip(-1, 1).astype("f4"), [-1, 1]),
    "clipped integers": ((noise() * 3000).clip(-4000, 4000).astype("i2"), [-4000, 4000]),
    "pruned": (
        np.where(np.random.default_rng(1).random(SIZE) < 0.08, 0, noise()).astype("f4"),
        [0],
    ),
}


@pytest.mark.parametrize("name", SPIKED)
def test_a_spike_costs_only_its_places(name):
    array, spikes = SPIKED[name]
    spiked = np.isin(array, spikes)
    rest = len(make.pack(array[~spiked], level="fast"))
    places = entropy_bytes(np.where(spiked, array, np.nan))
    assert len(make.round_trip(array, level="fast")) < 1.02 * (rest + places)


def test_the_mode_of_a_smooth_distribution_is_no_spike():
    rng = np.random.default_rng(0)
    for array in rng.poisson(0.02, SIZE), rng.geometric(0.2, SIZE), np.rint(noise() * 3):
        assert find_spike(to_plane(array)) is None


def test_a_long_list_of_floats_is_stored_once():
    entries = noise(30_000).astype("f4")
    picks = np.random.default_rng(1).integers(0, len(entries), 400_000)
    packed = make.round_trip(entries[picks], level="fast")
    assert len(packed) < entropy_bytes(picks) + 3 * len(entries)


def test_a_wide_range_without_gaps_is_no_list():
    assert find_sorted(to_plane(np.random.default_rng(0).integers(0, 30_000, 400_000))) is None
