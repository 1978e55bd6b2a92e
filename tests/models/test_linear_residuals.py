"""Residuals in tracks: every way of cutting a row, and sizes against the entropy."""

import numpy as np
import pytest
from squashcomp.search.linear.encoding import encode_residuals

from squashcomp.container.fields import FieldReader
from squashcomp.entropy.range_coder import writing_buffer
from squashcomp.models.common.alphabet import NEVER_SHIFT, SignFold
from squashcomp.models.common.geometry import Geometry
from squashcomp.models.common.payload import Payload, open_payload
from squashcomp.models.retired.linear.codec import blank_residuals, decode_residuals
from squashcomp.models.retired.linear.residual_params import (
    COUNT_SCALE,
    PICTURE_SCALE,
    ResidualParams,
)
from squashcomp.models.retired.linear.scale_model import TERMS

RESIDUAL_PARAMS = {
    "mirrored": {"scale_model": PICTURE_SCALE},
    "signed": {"fold": SignFold.SIGNED, "memory": 0, "trust": 0},
    "counts": {"fold": SignFold.UNSIGNED, "kept_bits": NEVER_SHIFT, "scale_model": COUNT_SCALE},
    "overflowing scale": {"scale_model": (255,) * TERMS},
    "no scale": {"scale_model": (0,) * TERMS},
}


def coded_size(residuals, skipped, geometry, coding):
    """After checking that they come back."""
    folded = blank_residuals(geometry, coding)
    folded[: residuals.size] = residuals.ravel()
    payload = Payload(writing_buffer(2 * residuals.size + 99, 9 * residuals.size + 99))
    encode_residuals(payload, folded, skipped, geometry, coding)
    data = payload.getvalue()
    restored = decode_residuals(*open_payload(FieldReader(data)), skipped, geometry, coding)
    expected = residuals if skipped is None else np.where(skipped, 0, residuals)
    assert np.array_equal(restored, expected.ravel())
    return len(data)


@pytest.mark.parametrize("name", RESIDUAL_PARAMS)
@pytest.mark.parametrize("tracks", [1, 3, 8])
def test_any_width_and_any_holes(name, tracks):
    rng, coding = np.random.default_rng(tracks), ResidualParams(tracks, **RESIDUAL_PARAMS[name])
    for width in (*range(1, 70), 255, 2049):
        shape = (int(rng.integers(1, 6)), width)
        residuals = rng.integers(0, 1 << 64, shape, np.uint64) >> rng.integers(0, 64, shape, "u8")
        for holes in None, rng.random(shape) < rng.choice([0.1, 0.99, 1]):
            coded_size(residuals.view("i8"), holes, Geometry(shape, picture=width % 2 == 1), coding)


@pytest.mark.parametrize("mean", [0.02, 1, 30, 1e4, 1e12])
def test_near_the_entropy_at_any_scale(mean):
    residuals = np.random.default_rng(0).geometric(1 / (1 + mean), (1, 200_000)) - 1
    bits = np.log2(1 + mean) + mean * np.log1p(1 / mean) / np.log(2)
    size = coded_size(residuals, None, Geometry((200_000,)), ResidualParams())
    assert size <= (bits + 0.03) * residuals.size / 8


def test_each_channel_has_its_own_scale_from_the_start():
    rng, means = np.random.default_rng(0), np.tile([3.0, 1e9], 20)[:, None]
    residuals = rng.geometric(1 / (1 + means), (40, 1024)) - 1
    size = coded_size(residuals, None, Geometry(residuals.shape), ResidualParams())
    assert size <= 1.01 * np.log2(np.e * (means + 0.5)).sum() * 1024 / 8
