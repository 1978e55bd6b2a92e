"""Decoders give values or a refusal for any payload, in memory that the plane's size bounds."""

from dataclasses import replace

import numpy as np
import pytest

from squashcomp.errors import CorruptDataError
from squashcomp.models.frame import Frame, Plane
from squashcomp.models.geometry import Geometry
from squashcomp.models.linear.predictor import PAGE_CELLS, tap_count
from squashcomp.models.linear.recipe import Fit, Style, write_stretches
from squashcomp.models.mixing import codec as mixing
from squashcomp.models.mixing.banks import BY_STRIP
from squashcomp.models.mixing.settings import ALL_TAPS, PRESETS, Preset
from squashcomp.models.payload import Payload
from squashcomp.models.residuals.manner import MOST_WITH_FEW_TRACKS, Manner
from squashcomp.models.stencil import own_windows
from squashcomp.pipeline.planes import MAX_DEPTH, TRANSFORMS, Model, branch, decode_plane, leaf
from squashcomp.rangecoder.compiled import writing_stream
from squashcomp.transforms.masks import Constant
from squashcomp.transforms.steps import Step
from tests.models.fuzz_planes import long_specimens, nonsense, specimens

pytestmark = pytest.mark.filterwarnings("error")


def test_specimens_use_every_model_and_transform():
    parts = [part for each in specimens() for part in each.describe(each.payload)]
    used = " ".join(f"{part.transform} {part.model}" for part in parts)
    names = [kind.NAME for kind in TRANSFORMS] + [model.name.lower() for model in Model]
    assert [name for name in names if name not in used] == []


def test_mutated_payloads():
    assert {nonsense(seed) for seed in range(1000)} == {"decoded", "refused"}


def test_mutated_long_planes():
    assert {nonsense(seed, long_specimens) for seed in range(200)} == {"decoded", "refused"}


def test_too_many_sets_of_weights():
    geometry, windows = Geometry((64, 64)), np.array(own_windows(2))
    sets, taps = geometry.rows * PAGE_CELLS, tap_count(len(windows))
    firsts, scores, changes = (
        np.zeros(shape, np.int64) for shape in (geometry.rows, (sets, taps), (sets, taps + 1))
    )
    fit = Fit(firsts, 0, 0, np.ones(sets, np.int64), scores, changes)
    payload = Payload(writing_stream(1 << 16, 1 << 16))
    out = payload.header, payload.stream
    geometry.write(*out)
    Style(windows, 0, Manner()).write(*out)
    write_stretches(*out, firsts[:0])
    fit.write(*out)
    with pytest.raises(CorruptDataError, match="number of predictors"):
        decode_plane(leaf(Model.LINEAR, payload.getvalue()), Frame(geometry.shape))


@pytest.mark.parametrize(
    ("size", "windows", "tracks"),
    [
        (64, [(0, -9), (0, -5)], 1),
        (64, [(0, -5), (0, -6)], 1),  # a quad would read its own first value
        (64, [], 0),
        (64, [], 9),
        (MOST_WITH_FEW_TRACKS + 1, [], 7),
    ],
)
def test_styles_that_no_encoder_writes(size, windows, tracks):
    payload = Payload(writing_stream(99, 99))
    style = Style(np.array(windows, np.int64).reshape(-1, 2), 0, Manner(tracks))
    for parameters in Geometry((size,)), style:
        parameters.write(payload.header, payload.stream)
    with pytest.raises(CorruptDataError, match=r"a window is out of range|an unknown manner"):
        decode_plane(leaf(Model.LINEAR, payload.getvalue()), Frame((size,)))


USUAL = PRESETS[Preset.SERIES]
WIDE_BY_STRIP = USUAL.banks[0]._replace(taps=ALL_TAPS, key=BY_STRIP)


@pytest.mark.parametrize(
    "changes",
    [
        {"windows": np.array(own_windows(2) * 16)},
        {"settings": USUAL._replace(long_filter=12)},
        {"settings": USUAL._replace(banks=(WIDE_BY_STRIP, *USUAL.banks[1:]))},
        {"settings": USUAL._replace(banks=(*USUAL.banks[:3], WIDE_BY_STRIP))},
    ],
)
def test_too_large_a_mixture(changes):
    plane, usual = (
        Plane.of(np.arange(99)),
        mixing.Recipe(0, 99, 0, False, np.array(own_windows(2)), USUAL),
    )

    def restored(recipe):
        payload = mixing.encode(plane, Geometry((99,)), recipe)
        return decode_plane(leaf(Model.MIXTURE, payload), plane.frame)

    assert np.array_equal(restored(usual), plane.values)
    with pytest.raises(CorruptDataError, match="out of range"):
        restored(replace(usual, **changes))


def test_too_deep_a_tree():
    payload = one = branch(Constant(1), [])
    for _ in range(MAX_DEPTH + 1):
        payload = branch(Step(1, 0), [one, payload])
    assert decode_plane(payload, Frame((1,))) == MAX_DEPTH + 2
    with pytest.raises(CorruptDataError, match="nested too deeply"):
        decode_plane(branch(Step(1, 0), [one, payload]), Frame((1,)))
