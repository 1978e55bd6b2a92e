"""Sizes: against the entropy of generated data, and against committed figures for real samples."""

from pathlib import Path

import numpy as np
import pytest

import squashcomp
from corpora.kinds import KINDS, generate
from squashcomp.search.arrays import encode_array
from squashcomp.search.levels import DEFAULT
from tests import specimens as make

SAMPLES = Path(__file__).parents[2] / "corpora" / "samples"
SIZE = 40_000
ONLY_AT_DEFAULT = {"chain", "recurring_ids"}  # fast has no symbol model, nor a search for ids

# Bytes at fast, default and max. An encoder's search may round differently on another machine.
SAMPLE_SIZES = {
    "airport-weather.csv": (3113, 2457, 2275),
    "flight-delays.npy": (4263, 4227, 4128),
    "flight-destinations.npy": (4526, 4475, 4461),
    "flight-times.npy": (4214, 4146, 3759),
    "flights-per-day-and-destination.npy": (6566, 5405, 4638),
    "flights-per-hour.npy": (4191, 3396, 2727),
    "guitar.wav": (12778, 12377, 12227),
}
TOLERANCE = 1.01


def size(data, level="default"):
    return len(squashcomp.compress(data, level=level, threads=1))


@pytest.mark.parametrize("level", ["fast", "default"])
@pytest.mark.parametrize("name", KINDS)
def test_near_the_entropy(name, level):
    array = generate(name, SIZE)
    packed = squashcomp.compress(array, level=level)
    make.assert_exact(squashcomp.decompress(packed), array)
    if level == "default" or name not in ONLY_AT_DEFAULT:
        assert len(packed) <= 1.03 * KINDS[name][1] * array.size / 8 + 300


@pytest.mark.parametrize("name", KINDS)
def test_max_is_never_longer_than_default(name):
    array = generate(name, 12_000)
    packed = squashcomp.compress(array, level="max")
    make.assert_exact(squashcomp.decompress(packed), array)
    assert len(packed) <= size(array)


@pytest.mark.parametrize("name", SAMPLE_SIZES)
def test_real_samples_do_not_grow(name):
    data = (SAMPLES / name).read_bytes()
    for level, committed in zip(make.LEVELS, SAMPLE_SIZES[name], strict=True):
        assert size(data, level) <= TOLERANCE * committed, level


@pytest.mark.parametrize(
    "name", ["channels", "picture", "counts", "filled_picture", "unlike_columns"]
)
def test_layout_and_width_hardly_matter(name):
    array = generate(name, SIZE)
    forms = [
        np.ascontiguousarray(array.T),
        array.astype(array.dtype.newbyteorder()),
        array.astype(f"{array.dtype.kind}8"),
    ]
    assert [size(form) for form in forms] == pytest.approx([size(array)] * 3, rel=0.03)


def test_a_thousand_channels_find_the_ones_that_help():
    rng = np.random.default_rng(0)
    sources = rng.normal(0, 200, (1200, 25)).cumsum(axis=0)
    recording = np.rint(sources[:, rng.integers(0, 25, 1100)] + rng.normal(0, 2, (1200, 1100)))
    alone = np.log2(200 * np.sqrt(2 * np.pi * np.e))
    assert 8 * size(recording.astype("i4")) / recording.size < 0.6 * alone


def test_a_spike_costs_only_itself():
    array = generate("resonance", SIZE).astype("i8")
    spiked = array.copy()
    spiked[[1000, 20_000, 30_000]] = 2**62, -(2**63), 10**9
    assert size(spiked) <= size(array) + 100


@pytest.mark.parametrize("level", ["fast", "default"])
def test_spikes_in_a_heavy_tail_do_not_blind_the_spread(level):
    rng = np.random.default_rng(0)
    array = rng.integers(-1, 2, SIZE).cumsum()
    array[rng.integers(0, SIZE, 9)] = 30_000  # so that the greater spikes are not set aside
    spiked = array.copy()
    spiked[[1000, 20_500, 30_500]] = 2**62, -(2**55), 10**12
    assert size(spiked, level) <= 1.25 * size(array, level)


@pytest.mark.parametrize("level", ["fast", "default"])
@pytest.mark.parametrize("bits", [24, 31, 54])
def test_a_shift_of_level_costs_only_itself(level, bits):
    walk = np.random.default_rng(0).integers(-8, 9, SIZE).cumsum()
    shifted = walk + (np.arange(SIZE) // 6000 % 3 << bits)
    assert size(shifted, level) <= size(walk, level) + 300


@pytest.mark.parametrize("level", ["fast", "default"])
def test_a_smooth_curve_over_a_few_decades_costs_only_its_rounding(level):
    curve = np.exp(-8 * np.linspace(0, 1, SIZE) ** 2)
    assert 8 * size(np.array([float(f"{value:.7g}") for value in curve]), level) < 2.5 * SIZE


@pytest.mark.parametrize("level", ["fast", "default"])
@pytest.mark.parametrize("centre", [-30_000, 9_000, 500_000])
def test_prices_that_passed_through_float32_cost_no_more_as_text(level, centre):
    prices = (generate("walk", 10_000) + centre) / 100
    plain, printed = (
        "".join(f"{day},{price:.6f}\n" for day, price in enumerate(values.tolist())).encode()
        for values in (prices, prices.astype(np.float32))
    )
    assert len(make.round_trip(printed, level=level)) <= size(plain, level) + 40


def test_counts_that_no_float32_explains_are_corrected():
    counts = np.rint(generate("printed_singles", SIZE) * 10**6).astype("i8")
    counts[5::1000] += 1
    packed = make.round_trip(counts)
    assert make.info(packed).parts[0].transform.startswith("printed float32")
    assert len(packed) <= size(generate("printed_singles", SIZE)) + 200


def test_constant_stretches_cost_almost_nothing():
    noise = generate("walk", 5000)
    assert size(np.pad(noise, 500_000, "edge")) <= size(noise) + 100


@pytest.mark.parametrize("name", ["channels", "unlike_columns"])
def test_a_transpose_or_a_trivial_axis_changes_nothing(name):
    array = generate(name, SIZE)
    forms = [np.ascontiguousarray(array.T), array[:, None, :], array[None, ..., None]]
    assert {encode_array(form, DEFAULT) for form in forms} == {encode_array(array, DEFAULT)}
