from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from scipy import stats

from corpora.sources import Source
from squashcomp.codes import custom
from squashcomp.codes.builtin import CodePredictor
from squashcomp.codes.predictor import Predictor
from squashcomp.codes.request import FAMILIES, PREQUENTIAL_CODES, code_request
from squashcomp.errors import CorruptDataError, InputError
from squashcomp.search.codes.choice import block_codelength


class Walk:
    """A Cauchy step from the last value. It has no `sf`."""

    def __init__(self, scale=3.0):
        self.last, self.scale = 0, scale

    def cdf(self, values):
        return 0.5 + np.arctan((values.astype(float) - self.last + 0.5) / self.scale) / np.pi

    def update(self, value):
        self.last = value


@dataclass
class Fixed:
    cdf: object

    def update(self, value):
        pass


def checked_account(values, make):
    payload, account = custom.encode(values, make()), custom.codelength(values, make())
    assert custom.decode(payload, make()).tolist() == list(values)
    assert account.coded_bits + account.parameter_bits == 8 * len(payload)
    return account


@pytest.mark.parametrize("scale", [0.3, 40, 1e5])
def test_a_user_predictor_gets_its_ideal_length(scale):
    steps = np.rint(stats.cauchy(0, scale).rvs(150, random_state=1)).astype(np.int64)
    account = checked_account(np.cumsum(steps), partial(Walk, scale))
    exact = -np.log2(
        stats.cauchy(0, scale).cdf(steps + 0.5) - stats.cauchy(0, scale).cdf(steps - 0.5)
    )
    assert isinstance(Walk(), Predictor)
    assert account.discretised_bits == pytest.approx(exact.sum(), abs=0.01)
    assert account.quantised_bits == pytest.approx(exact.sum(), abs=0.2)


def test_impossible_values_are_sent_raw():
    evens = partial(Fixed, lambda values: np.clip(values // 2 + 1, 0, 4) / 4)
    account = checked_account([0, 6, 3, -(2**63), 2**63 - 1, 2], evens)
    assert account.raw_values == 3
    assert account.quantised_bits == pytest.approx(3 * 2 + 3 * 88, abs=0.01)
    assert checked_account([], evens).coded_bits == 0


@pytest.mark.parametrize("model", PREQUENTIAL_CODES)
@pytest.mark.parametrize("family", FAMILIES)
def test_the_built_in_codes_are_predictors(model, family):
    source = Source(family, 30, 1 if family == "bernoulli" else 4)
    values, parameters = source.draw(60), {**source.fixed, "x0": source.mean, "n0": 1}
    account = checked_account(values, partial(CodePredictor, model, **parameters))
    direct = block_codelength(values[:, None], code_request(model, parameters))
    assert account.discretised_bits == pytest.approx(direct.discretised_bits, abs=1e-6)
    assert account.quantised_bits == pytest.approx(direct.quantised_bits, abs=0.05)


@pytest.mark.parametrize(
    ("cdf", "message"),
    [
        (lambda values: 0.5, "gave shape"),
        (lambda values: "high", "not numbers"),
        (lambda values: values * np.nan, "gave nan at .* not a probability"),
        (lambda values: 2.0 * (values > 0), "gave 2.0 at 1, not a probability"),
        (lambda values: 1.0 * (values < 0), "falls from 1 at -1 to 0 at 0"),
        (lambda values: 0.9 * (values > 0), "runs from 0 to 0.9"),
    ],
)
def test_an_invalid_cdf_is_explained(cdf, message):
    with pytest.raises(InputError, match=f"Fixed.cdf .*{message}.*value 0"):
        custom.encode([1, 2], Fixed(cdf))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: custom.encode([1], Walk), "an object with cdf and update"),
        (lambda: custom.encode([1.5], Walk()), "series of integers"),
        (lambda: custom.encode([2**63], Walk()), "cannot hold"),
        (lambda: CodePredictor("bayes", family="poisson", x0=1), "its own n0"),
        (lambda: CodePredictor("gamma", sigma=1), "sum of all values"),
        (lambda: CodePredictor("bayes", family="poisson", x0=1, n0=1).update(-1), "code -1"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_cut_payload_is_refused():
    payload = custom.encode(np.arange(0, 3000, 30), Walk())
    with pytest.raises(CorruptDataError):
        custom.decode(payload[:9], Walk())
    with pytest.raises(CorruptDataError):
        custom.decode(payload, Walk(), max_values=99)


@pytest.mark.parametrize("value", [2.5, 2**63, 2**70])
def test_a_built_in_predictor_refuses_what_is_no_int64(value):
    predictor = CodePredictor("plugin", family="poisson", x0=1, n0=1)
    with pytest.raises(InputError, match="int64"):
        predictor.update(value)
    with pytest.raises(InputError, match="int64"):
        predictor.cdf([value])
