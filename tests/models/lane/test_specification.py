"""The kernels and docs/lanes.md agree."""

from dataclasses import replace

import numpy as np
import pytest

from squashcomp.container.fields import FieldReader
from squashcomp.models.common.alphabet import SignFold
from squashcomp.models.lane.codec import decode
from squashcomp.models.lane.params import Arrangement, LaneParams
from squashcomp.search.lane.trial import finish
from tests.models.lane import plain
from tests.models.lane.specimens import RECIPES, specimen


@pytest.mark.parametrize("name", RECIPES)
def test_the_plain_decoder_restores_what_the_encoder_wrote(name):
    plane, coding = specimen(name)
    spec = plane.spec
    absent = None if spec.absent is None else spec.absent.ravel()
    values = plain.decode(finish(coding), spec.size, absent, spec.references)
    assert np.array_equal(spec.present(values.reshape(spec.shape)), plane.present)


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8"])
@pytest.mark.parametrize("name", RECIPES)
def test_the_kernel_restores_it_into_any_integers(name, dtype):
    plane, coding = specimen(name)
    out = decode(FieldReader(finish(coding)), replace(plane.spec, dtype=np.dtype(dtype)))
    assert out.dtype == dtype
    assert np.array_equal(plane.spec.present(out), plane.present.astype(dtype))


def test_the_specimens_use_every_feature():
    codings = [specimen(name)[1] for name in RECIPES]
    every = [coding.params for coding in codings]
    assert tuple(plain.NAMES.split()) == LaneParams._fields
    for field in LaneParams._fields:
        assert len({getattr(params, field) for params in every}) > 1, field
    assert {params.arrangement for params in every} == set(Arrangement)
    assert {params.fold for params in every} == set(SignFold)
    subjects = [coding.residuals.tiled for coding in codings]
    assert {tiled.tiling.lanes for tiled in subjects} >= {8, 16, 32}
    assert {tiled.wide for tiled in subjects} == {False, True}
    for arrangement in Arrangement:
        assert any(p.arrangement == arrangement and p.scale_taps and p.quads for p in every)
