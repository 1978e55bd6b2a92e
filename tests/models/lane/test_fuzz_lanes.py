"""A short run of each fuzzer. `make fuzz` repeats it with bounds checks."""

from collections import Counter

import numpy as np
import pytest

from tests.models.lane import fuzz


@pytest.mark.parametrize("first", [0, 500])
def test_nonsense_is_refused_or_decoded(first):
    outcomes = Counter(fuzz.nonsense(np.random.default_rng(first + seed)) for seed in range(500))
    assert outcomes["refused"] > 100 and outcomes["decoded"] > 100


@pytest.mark.parametrize("first", [0, 100, 200])
def test_awkward_planes_come_back(first):
    assert {fuzz.round_trip(np.random.default_rng(first + seed)) for seed in range(100)} == {
        "restored"
    }
