"""Decoders give values or a refusal for any payload, in memory that the plane's size bounds."""

from dataclasses import replace

import numpy as np
import pytest

from squashcomp.entropy.range_coder import writing_buffer
from squashcomp.errors import CorruptDataError
from squashcomp.models.common.geometry import Geometry
from squashcomp.models.common.payload import Payload
from squashcomp.models.common.stencil import write_windows
from squashcomp.models.mixture import codec as mixture
from squashcomp.models.mixture.banks import BY_STRIP
from squashcomp.models.mixture.settings import ALL_TAPS, PRESETS, Preset
from squashcomp.models.plane import Plane, PlaneSpec
from squashcomp.models.retired.linear import codec as linear
from squashcomp.models.retired.linear.predictor import PAGE_CELLS
from squashcomp.models.retired.linear.residual_params import MOST_WITH_FEW_TRACKS
from squashcomp.payload.ids import MODELS, TRANSFORMS, load_model
from squashcomp.payload.planes import MAX_DEPTH, branch, decode_plane, leaf
from squashcomp.search.geometry import own_windows
from squashcomp.transforms.masks import Constant
from squashcomp.transforms.steps import Step
from tests.models.fuzz_planes import linear_specimens, long_specimens, nonsense, specimens

pytestmark = pytest.mark.filterwarnings("error")


def test_specimens_use_every_model_and_transform():
    parts = [
        part for each in specimens() + linear_specimens() for part in each.describe(each.payload)
    ]
    used = " ".join(f"{part.transform} {part.model}" for part in parts)
    names = [kind.NAME for kind in (*TRANSFORMS.values(), *map(load_model, MODELS))]
    assert [name for name in names if name not in used] == []


def test_mutated_payloads():
    assert {nonsense(seed) for seed in range(1000)} == {"decoded", "refused"}


def test_mutated_long_planes():
    assert {nonsense(seed, long_specimens) for seed in range(200)} == {"decoded", "refused"}


def test_mutated_linear_planes():
    assert {nonsense(seed, linear_specimens) for seed in range(600)} == {"decoded", "refused"}


def linear_opening(geometry, windows, tracks):
    """A payload up to its flat stretches, with a mirrored fold and the scale of a series."""
    payload = Payload(writing_buffer(99, 99))
    geometry.write(payload.header, payload.buffer)
    payload.header.sint(0)  # the centre
    payload.header.raw(bytes([tracks << 4, 0x72, 0x4B]))  # the residuals' parameters, in nibbles
    write_windows(payload.header, payload.buffer, np.array(windows, np.int64).reshape(-1, 2))
    if windows:
        payload.header.uint(0)  # cells by activity
    return payload


def test_too_many_sets_of_weights():
    geometry = Geometry((64, 64))
    payload = linear_opening(geometry, [(0, -5), (0, -9)], 8)
    payload.header.uint(0)  # flat stretches
    payload.header.sint(0)  # the lowest value
    payload.header.sint(0)  # the highest
    payload.header.uint(geometry.rows * PAGE_CELLS - 1)  # a set for each cell
    with pytest.raises(CorruptDataError, match="number of predictors"):
        decode_plane(leaf(linear, payload.getvalue()), PlaneSpec(geometry.shape))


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
def test_proposals_that_no_encoder_writes(size, windows, tracks):
    payload = linear_opening(Geometry((size,)), windows, tracks)
    with pytest.raises(CorruptDataError, match=r"a window is out of range|a fold or track"):
        decode_plane(leaf(linear, payload.getvalue()), PlaneSpec((size,)))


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
        mixture.MixtureParams(0, 99, 0, False, np.array(own_windows(2)), USUAL),
    )

    def restored(params):
        payload = mixture.encode(plane, Geometry((99,)), params)
        return decode_plane(leaf(mixture, payload), plane.spec)

    assert np.array_equal(restored(usual), plane.values)
    with pytest.raises(CorruptDataError, match="out of range"):
        restored(replace(usual, **changes))


def test_too_deep_a_tree():
    payload = one = branch(Constant(1), [])
    for _ in range(MAX_DEPTH + 1):
        payload = branch(Step(1, 0), [one, payload])
    assert decode_plane(payload, PlaneSpec((1,))) == MAX_DEPTH + 2
    with pytest.raises(CorruptDataError, match="nested too deeply"):
        decode_plane(branch(Step(1, 0), [one, payload]), PlaneSpec((1,)))
