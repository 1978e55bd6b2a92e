"""Quick seeded versions of `make bench-theory`."""

import numpy as np
import pytest

from bench.theory import estimators, ratios, slopes, wavelets
from corpora.sources import Source, haar_coefficients, normal_blocks
from squashcomp.codes.lengths import hindsight
from squashcomp.search.codes.fitting import Sample


@pytest.mark.parametrize("source", slopes.SOURCES, ids=str)
def test_sources_have_their_variance_ratio(source):
    sample = Sample(source.draw((200_000, 1)))
    _, ratio = hindsight(slopes.plans(source, sample)["plugin"], sample.ranks)
    assert ratio[0] == pytest.approx(source.ratio, rel=0.05)


@pytest.mark.parametrize(
    "source",
    [Source("poisson", 5, 0.5), Source("poisson", 5, 4), Source("normal_fixed_variance", 8, 4)],
    ids=str,
)
def test_squashing_restores_a_slope_of_one(source):
    found = slopes.ideal_slopes(source, runs=40)
    assert found["plugin"].mean == pytest.approx(source.ratio, rel=0.02)
    assert found["squashed"].mean == pytest.approx(1, abs=0.06)
    assert found["bayes"].mean == pytest.approx(1, abs=0.06)


def test_slopes_from_real_bits():
    found = slopes.real_slopes(Source("poisson", 5, 4), runs=2000)
    assert found["plugin"].mean == pytest.approx(4, rel=0.15)
    assert found["squashed"].mean == pytest.approx(1, abs=0.3)
    assert found["bayes"].mean == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("name", estimators.ESTIMATORS)
def test_no_estimator_beats_the_variance_ratio(name):
    slope = estimators.real_slope(estimators.ESTIMATORS[name], runs=100)
    assert slope.mean > 4 - 3 * slope.error > 1


@pytest.mark.parametrize(
    ("name", "ratio"), [("α₀*", 3.26863), ("α₀* symmetric", 2.25914), ("γ", 2), ("γ with Elias", 3)]
)
def test_competitive_ratios_from_real_bits(name, ratio):
    assert ratios.real_ratio(ratios.CODES[name], 12) == pytest.approx(ratio, abs=0.03)


def test_a_spherical_code_loses_on_a_sparse_regression():
    found = wavelets.ratios(100)
    assert all(real == pytest.approx(ideal, abs=0.1) for ideal, real in found.values())
    assert found["spherical"][1] > 1.5 * found["α₀*"][1]


def test_gaussian_sources():
    assert normal_blocks([0, 2.5, -7], 4, 25).sum(axis=0).tolist() == [0, 50, -140]
    basis = haar_coefficients(np.eye(16))
    assert basis @ basis.T == pytest.approx(np.eye(16))
