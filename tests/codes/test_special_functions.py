import mpmath
import numpy as np
import pytest
from scipy import special as scipy_special
from scipy import stats

from squashcomp.codes import special
from squashcomp.codes.builtin import CodePredictor
from squashcomp.compiler.jit import kernel


@kernel
def elementary(x):
    return special.exp(x), special.log(abs(x)), special.log1p(abs(x)), special.mills_ratio(abs(x))


@kernel
def gamma_tail(a, x):
    ratio, upper = special.gamma_ratio(a, x)
    return special.exp(special.log_gamma_front(a, x)) * ratio, upper


@kernel
def beta_tail(a, b, x):
    ratio, upper = special.beta_ratio(a, b, x, 1 - x)
    return special.exp(special.log_beta_front(a, b, x, 1 - x)) * ratio, upper


def test_elementary_functions():
    magnitudes = np.r_[np.geomspace(1e-20, 600, 300), np.linspace(0.1, 4, 100)]
    for x in np.r_[magnitudes, -magnitudes]:
        *basic, mills = elementary(x)
        exact = [float(mpmath.exp(x)), float(mpmath.log(abs(x))), float(mpmath.log1p(abs(x)))]
        assert basic == pytest.approx(exact, rel=1e-15, abs=0)
        exact = scipy_special.erfcx(abs(x) / 2**0.5) * (np.pi / 2) ** 0.5
        assert mills == pytest.approx(exact, rel=1e-11, abs=0)


SHAPES = [0.01, 0.5, 1, 7.5, 150, 999, 1000, 1e5]
QUANTILES = [1e-40, 1e-9, 0.01, 0.3, 0.4999, 0.5]


def tolerance(smaller_shape):
    return 1e-9 if smaller_shape < 1000 else 1e-5


@pytest.mark.parametrize("a", SHAPES)
def test_incomplete_gamma(a):
    for x in [a, *stats.gamma.ppf(QUANTILES, a), *stats.gamma.isf(QUANTILES, a)]:
        if x > 1e-200:
            value, upper = gamma_tail(float(a), float(x))
            exact = (scipy_special.gammaincc if upper else scipy_special.gammainc)(a, x)
            assert value == pytest.approx(exact, rel=tolerance(a), abs=0)


@pytest.mark.parametrize("b", [*SHAPES, 1e8])
@pytest.mark.parametrize("a", SHAPES)
def test_incomplete_beta(a, b):
    for x in [*stats.beta.ppf(QUANTILES[1:], a, b), *stats.beta.isf(QUANTILES[1:], a, b)]:
        if 1e-100 < x < 1 - 1e-6:
            value, upper = beta_tail(float(a), float(b), x)
            exact = (scipy_special.betaincc if upper else scipy_special.betainc)(a, b, x)
            assert value == pytest.approx(exact, rel=tolerance(min(a, b)), abs=0)


@pytest.mark.parametrize(
    ("family", "exact"),
    [
        ({"family": "poisson"}, stats.nbinom(50e6, 50 / 51)),
        ({"family": "geometric"}, stats.lomax(51, loc=-1, scale=50e6)),
        ({"shape": 2}, stats.betaprime(2, 101, loc=-1, scale=50e6)),
        ({"mean": 1e6}, stats.t(52, loc=1e6 - 0.5, scale=(50e6 / 52) ** 0.5)),
    ],
)
def test_wide_bayes_forecasts(family, exact):
    predictor = CodePredictor("bayes", x0=1e6, n0=50, **family)
    points = exact.ppf([1e-4, 0.1, 0.5, 0.9, 1 - 1e-6]).astype(np.int64)
    assert predictor.sf(points) == pytest.approx(exact.sf(points), rel=1e-4)
