"""Residuals in tracks: every way of cutting a row, from any bytes."""

from dataclasses import replace

import numpy as np
import pytest

from squashcomp.container.fields import FieldReader
from squashcomp.entropy.range_coder import writing_buffer
from squashcomp.models.common.alphabet import NEVER_SHIFT, SignFold
from squashcomp.models.common.gamma_code import code_list
from squashcomp.models.common.geometry import Geometry
from squashcomp.models.common.payload import Payload, open_payload
from squashcomp.models.retired.linear.codec import count_levels, decode_residuals
from squashcomp.models.retired.linear.residual_params import (
    COUNT_SCALE,
    PICTURE_SCALE,
    SERIES_SCALE,
    ResidualParams,
)
from squashcomp.models.retired.linear.scale_model import TERMS
from squashcomp.models.retired.linear.tracks import cut_tracks

USUAL = ResidualParams(8, SignFold.MIRRORED, 2, 7, 11, 4, SERIES_SCALE)
RESIDUAL_PARAMS = {
    "mirrored": {"scale_model": PICTURE_SCALE},
    "signed": {"fold": SignFold.SIGNED, "memory": 0, "trust": 0},
    "counts": {"fold": SignFold.UNSIGNED, "kept_bits": NEVER_SHIFT, "scale_model": COUNT_SCALE},
    "overflowing scale": {"scale_model": (255,) * TERMS},
    "no scale": {"scale_model": (0,) * TERMS},
}


def noise(rng, geometry, coding):
    """A payload with sound levels and states, and random words."""
    payload = Payload(writing_buffer(999, 999))
    code_list(payload.buffer, rng.integers(0, 62, count_levels(geometry)))
    for state in rng.integers(0, 1 << 31, cut_tracks(geometry, coding.tracks, None).in_use):
        payload.header.uint(int(state))
    payload.header.raw(rng.bytes(2 * geometry.rows * geometry.width))
    return payload.getvalue()


@pytest.mark.parametrize("name", RESIDUAL_PARAMS)
@pytest.mark.parametrize("tracks", [1, 3, 8])
def test_any_width_and_any_holes(name, tracks):
    rng, coding = (
        np.random.default_rng(tracks),
        replace(USUAL, tracks=tracks, **RESIDUAL_PARAMS[name]),
    )
    nonzero = 0
    for width in (*range(1, 70), 255, 2049):
        shape = (int(rng.integers(1, 6)), width)
        geometry = Geometry(shape, picture=width % 2 == 1)
        for holes in None, rng.random(shape) < rng.choice([0.1, 0.99, 1]):
            fields = FieldReader(noise(rng, geometry, coding))
            folded = decode_residuals(*open_payload(fields), holes, geometry, coding).reshape(shape)
            assert holes is None or not folded[holes].any()
            nonzero += np.count_nonzero(folded)
    assert nonzero
