"""Copies: exact, near what the repeats allow, absent where there are none, and safe on nonsense."""

import contextlib
import itertools
import lzma

import numpy as np
import pytest

import squashcomp
from squashcomp.errors import CorruptDataError
from squashcomp.models.plane import Plane, PlaneSpec
from squashcomp.search.transforms.copies import find_copies
from squashcomp.search.transforms.parsing import UNIT, Costs, parse_series
from squashcomp.transforms.base import bits_of
from squashcomp.transforms.copies import (
    IN_ROWS,
    IN_VALUES,
    Copies,
    SeriesOrder,
    changes,
)
from tests import specimens as make
from tests.repeats import looked_up_rows, panel, shifted_phrases, tiles, windows

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("level", ["fast", "default"])
@pytest.mark.parametrize("make_array", [looked_up_rows, panel, tiles, windows, shifted_phrases])
def test_repeats_take_less_than_under_xz(make_array, level):
    array = make_array(np.random.default_rng(1))
    packed = squashcomp.compress(array, level=level)
    assert squashcomp.decompress(packed).tobytes() == array.tobytes()
    assert len(packed) < len(lzma.compress(array.tobytes()))


def test_nothing_is_proposed_without_repeats():
    rng = np.random.default_rng(2)
    fading = np.rint(rng.normal(size=50_000) * np.geomspace(3000, 1, 50_000)).astype("i8")
    noise = rng.integers(0, 16, (200, 300))
    for values in fading, noise, rng.integers(-9, 10, 50_000).cumsum(), rng.normal(size=50_000):
        assert find_copies(Plane.of(values)) is None


@pytest.mark.parametrize("period", [2, 7, 300, 20_000])
@pytest.mark.parametrize("alphabet", [2, 4, 256])
def test_a_period_is_found_in_any_alphabet(alphabet, period):
    cycle = np.random.default_rng(8).permutation(max(period, alphabet))[:period] % alphabet
    cycle[:2] = 0, 1
    assert find_copies(Plane.of(np.resize(cycle, 100_000))).parts[-1].spec.size < period + 200


@pytest.mark.parametrize("level", ["fast", "default"])
def test_a_pattern_of_missing_values_is_stored_once(level):
    rng = np.random.default_rng(7)
    walk = rng.integers(-9, 10, 60_000).cumsum().astype("f4")
    walk[np.tile(rng.random(300) < 0.3, 200)] = np.nan
    parts = make.info(make.round_trip(walk, level=level)).parts
    assert 0 < sum(part.size for part in parts if "(mask)" in part.transform) < 200


def test_a_mask_s_equal_rows_are_not_worth_a_parse():
    disc = (((np.indices((512, 512)) - 256) // 8) ** 2).sum(axis=0) < 1000
    assert find_copies(Plane.of(disc.astype("i8"))) is None
    assert find_copies(Plane.of(disc * 7)) is not None


def joined(transform, spec, parts):
    parts = iter(parts)

    def next_plane(part_spec):
        return np.resize(next(parts), part_spec.shape).astype(part_spec.dtype)

    return transform.join(spec, next_plane)


@pytest.mark.parametrize("shape", [(600,), (20, 30), (3, 10, 20)])
@pytest.mark.parametrize("flags", list(itertools.product([0, 1], repeat=4)))
def test_every_form_restores_the_plane(shape, flags):
    transposed, differenced, in_place, gappy = flags
    rng = np.random.default_rng(3)
    values = rng.choice([np.iinfo("i8").min, np.iinfo("i8").max, 0, 7], shape)
    values.flat[100:400] = np.resize(values.flat[:3], 300)  # a long copy that overlaps its source
    spec = PlaneSpec(shape, absent=rng.random(shape) < 0.1 if gappy else None)
    order = SeriesOrder(spec, transposed)
    series = changes(order.series(values)) if differenced else order.series(values)
    parse, _ = parse_series(series, Costs(8 * UNIT, 8 * UNIT, True), 2, order.width)
    transform = Copies(len(parse.gaps), transposed, differenced, in_place)
    parts = transform.split(Plane(values, spec), parse)
    restored = joined(transform, spec, (part.values for part in parts))
    assert np.array_equal(spec.present(restored), spec.present(values))


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", ">i4"])
def test_copied_changes_may_cross_the_middle_and_the_ends_of_a_narrow_type(dtype):
    rng, info = np.random.default_rng(6), np.iinfo(dtype)
    phrases = rng.integers(0, 60, (4, 40))[rng.integers(0, 4, 300)]
    centres = rng.choice([info.min, info.max, (info.max + info.min) // 2], (300, 1))
    array = (phrases + centres + rng.integers(-60, 0, (300, 1))).astype(dtype).ravel()
    assert "copies" in make.info(make.round_trip(array, level="fast")).parts[0].transform


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_floats_keep_their_bits(dtype):
    values = np.tile(np.frombuffer(np.random.default_rng(4).bytes(4000), dtype), 5)
    split = find_copies(Plane.of(values))
    parts = iter(split.parts)
    restored = split.transform.join(
        PlaneSpec(values.shape, values.dtype), lambda _: next(parts).values
    )
    assert np.array_equal(bits_of(restored), bits_of(values))
    assert split.parts[-1].spec.size <= len(values) // 5


@pytest.mark.parametrize(
    ("gap", "length", "kind", "distance"),
    [
        (-1, 5, IN_VALUES, 1),
        (4, 0, IN_VALUES, 1),
        (4, 97, IN_VALUES, 1),
        (2**63 - 1, 2**63 - 1, IN_VALUES, 1),
        (4, 5, IN_VALUES, 0),
        (4, 5, IN_VALUES, 5),
        (14, 5, IN_ROWS, 2),
        (4, 5, IN_ROWS + 1, 1),
        (4, 5, -1, 1),
        (0, 5, 0, 1),
    ],
)
def test_a_copy_from_or_to_outside_is_refused(gap, length, kind, distance):
    parts = [gap], [length], [kind], [distance], [distance], [1]
    with pytest.raises(CorruptDataError, match="a copy is out of range"):
        joined(Copies(1, 0, 0, 0), PlaneSpec((10, 10)), parts)


def test_any_parts_give_a_plane_or_a_refusal():
    rng, spec, decoded = np.random.default_rng(5), PlaneSpec((8, 12)), 0
    for _ in range(2000):
        transform = Copies(int(rng.integers(0, 5)), *rng.integers(0, 2, 3).tolist())
        parts = [rng.integers(-1, most, 4) for most in (30, 30, 8, 20, 3, 99)]
        with contextlib.suppress(CorruptDataError):
            assert joined(transform, spec, parts).shape == spec.shape
            decoded += 1
    assert 100 < decoded < 1900
