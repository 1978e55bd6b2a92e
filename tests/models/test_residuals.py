"""Residuals in tracks: every way of cutting a row, and sizes against the entropy."""

import numpy as np
import pytest

from squashcomp.container.fields import FieldReader
from squashcomp.models.geometry import Geometry
from squashcomp.models.payload import Payload, open_payload
from squashcomp.models.residuals import codec
from squashcomp.models.residuals.alphabet import NEVER_SHIFT, Fold
from squashcomp.models.residuals.manner import COUNT_SPREAD, PICTURE_SPREAD, Manner
from squashcomp.models.residuals.spread import TERMS
from squashcomp.rangecoder.compiled import writing_stream

MANNERS = {
    "mirrored": {"spread": PICTURE_SPREAD},
    "signed": {"fold": Fold.SIGNED, "memory": 0, "trust": 0},
    "counts": {"fold": Fold.UNSIGNED, "kept_bits": NEVER_SHIFT, "spread": COUNT_SPREAD},
    "overflowing scale": {"spread": (255,) * TERMS},
    "no scale": {"spread": (0,) * TERMS},
}


def coded_size(residuals, skipped, geometry, manner):
    """After checking that they come back."""
    folded = codec.blank_residuals(geometry, manner)
    folded[: residuals.size] = residuals.ravel()
    payload = Payload(writing_stream(2 * residuals.size + 99, 9 * residuals.size + 99))
    codec.encode(payload, folded, skipped, geometry, manner)
    data = payload.getvalue()
    restored = codec.decode(*open_payload(FieldReader(data)), skipped, geometry, manner)
    expected = residuals if skipped is None else np.where(skipped, 0, residuals)
    assert np.array_equal(restored, expected.ravel())
    return len(data)


@pytest.mark.parametrize("name", MANNERS)
@pytest.mark.parametrize("tracks", [1, 3, 8])
def test_any_width_and_any_holes(name, tracks):
    rng, manner = np.random.default_rng(tracks), Manner(tracks, **MANNERS[name])
    for width in (*range(1, 70), 255, 2049):
        shape = (int(rng.integers(1, 6)), width)
        residuals = rng.integers(0, 1 << 64, shape, np.uint64) >> rng.integers(0, 64, shape, "u8")
        for holes in None, rng.random(shape) < rng.choice([0.1, 0.99, 1]):
            coded_size(residuals.view("i8"), holes, Geometry(shape, picture=width % 2 == 1), manner)


@pytest.mark.parametrize("mean", [0.02, 1, 30, 1e4, 1e12])
def test_near_the_entropy_at_any_scale(mean):
    residuals = np.random.default_rng(0).geometric(1 / (1 + mean), (1, 200_000)) - 1
    bits = np.log2(1 + mean) + mean * np.log1p(1 / mean) / np.log(2)
    size = coded_size(residuals, None, Geometry((200_000,)), Manner())
    assert size <= (bits + 0.03) * residuals.size / 8


def test_each_channel_has_its_own_scale_from_the_start():
    rng, means = np.random.default_rng(0), np.tile([3.0, 1e9], 20)[:, None]
    residuals = rng.geometric(1 / (1 + means), (40, 1024)) - 1
    size = coded_size(residuals, None, Geometry(residuals.shape), Manner())
    assert size <= 1.01 * np.log2(np.e * (means + 0.5)).sum() * 1024 / 8
