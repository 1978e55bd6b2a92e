"""Every value in reference.json, which was computed independently with mpmath."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from squashcomp.codes import competitive
from squashcomp.codes.blocks import decode_matrix
from squashcomp.codes.builtin import CodePredictor
from squashcomp.codes.lengths import discretised_bits
from squashcomp.codes.request import PREQUENTIAL_CODES, code_request
from squashcomp.codes.series import column_sums
from squashcomp.codes.sums import questions
from squashcomp.search.codes.choice import block_codelength, encode_matrix
from squashcomp.search.codes.fitting import Sample, choose_plan

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())


def bits(value):
    return pytest.approx(value, abs=1e-6, rel=0)


def constant(value):
    return pytest.approx(value, abs=1e-9, rel=0)


def by_name(section):
    return pytest.mark.parametrize("case", REFERENCE[section], ids=lambda case: case["name"])


def test_constants():
    expected = REFERENCE["constants"]
    assert competitive.competitive_ratio() == constant(expected["rho0"])
    assert competitive.competitive_ratio(True) == constant(expected["rho0_symmetric"])
    assert round(competitive.competitive_ratio(), 5) == expected["rho0_printed"]
    misprint = expected["rho0_symmetric_printed_not_reproduced"]
    assert abs(competitive.competitive_ratio(True) - misprint) > 0.01
    assert 1 / competitive.shell_unit() == constant(expected["kink"])
    assert 1 / competitive.shell_unit(True) == constant(expected["kink_symmetric"])


@pytest.mark.parametrize("suffix", ["", "_symmetric"])
@pytest.mark.parametrize("case", REFERENCE["experts"], ids=lambda case: str(case["z"]))
def test_experts(case, suffix):
    z, symmetric = case["z"], bool(suffix)
    assert competitive.expert_endpoint(z, symmetric) == constant(case["endpoint" + suffix])
    assert competitive.expert_regret(z, symmetric) == bits(case["expert_regret" + suffix])
    assert competitive.shell_index(z, symmetric) == case["j" + suffix]
    assert competitive.gamma_regret(z, symmetric) == case["gamma_regret" + suffix]
    assert competitive.alpha0_regret(z, symmetric) == bits(case["alpha0_regret" + suffix])
    tail = competitive.alpha0_tail(abs(z), symmetric)
    assert tail == pytest.approx(case["tail" + suffix], rel=1e-9, abs=0)


@pytest.mark.parametrize("case", REFERENCE["complexity"])
def test_complexities(case):
    interval = case["b"] - case["a"], case["sigma"], case["n"]
    assert 2 ** competitive.conditional_complexity(*interval) == constant(case["conditional"])
    assert 2 ** competitive.unconditional_complexity(*interval) == constant(case["unconditional"])


@pytest.mark.parametrize("case", REFERENCE["elias"])
def test_elias_code(case):
    codeword = competitive.elias_codeword(case["j"])
    assert (codeword, len(codeword)) == (case["codeword"], case["length"])


def parameters(case):
    return {"family": case["family"], "x0": case["x0"], "n0": case["n0"], **case["params"]}


def checked_account(case, request):
    matrix = np.array(case["data"])[:, None]
    payload = encode_matrix(matrix, request)
    assert decode_matrix(payload, matrix.dtype, matrix.shape).tobytes() == matrix.tobytes()
    account = block_codelength(matrix, request)
    assert account.parameter_bits + account.coded_bits == 8 * len(payload)
    assert account.quantised_bits == pytest.approx(account.discretised_bits, abs=0.02)
    return account


@pytest.mark.parametrize("model", PREQUENTIAL_CODES)
@by_name("prequential")
def test_prequential_lengths(case, model):
    account = checked_account(case, code_request(model, parameters(case)))
    assert account.density_bits == bits(case["density_bits"][model])
    assert account.discretised_bits == bits(case["discretised_bits"][model])


@pytest.mark.parametrize("model", PREQUENTIAL_CODES)
@by_name("prequential")
def test_prequential_cdfs(case, model):
    predictor, expected = CodePredictor(model, **parameters(case)), case["cdf"]
    for value in case["data"][: expected["after"]]:
        predictor.update(value)
    assert predictor.cdf(expected["at"]) == constant(expected[model])
    assert 1 - predictor.sf(expected["at"]) == constant(expected[model])


def shell_size(total, symmetric, deviation):
    """How many sums share γ's shell with `total`, from the bounds that its questions name."""
    asker = questions(code_request("gamma", {}).code, symmetric, deviation)
    next(asker)
    low, (_, high) = int(total < 0), asker.send(total < 0)
    while abs(total) >= high:
        low, (_, high) = high, asker.send(True)
    return high - low


@pytest.mark.parametrize("name", ["gamma", "alpha0", "gamma_symmetric", "alpha0_symmetric"])
@by_name("gaussian_blocks")
def test_gaussian_blocks(case, name):
    model, _, suffix = name.partition("_")
    symmetric, expected = bool(suffix), case["codes"][name]
    request = code_request(model, {"sigma": case["sigma"], "symmetric": symmetric})
    account = checked_account(case, request)
    assert account.density_bits == bits(expected["density_bits"])
    assert account.discretised_bits == bits(expected["discretised_bits"])

    sample = Sample(np.array(case["data"])[:, None])
    plan = choose_plan(sample, request)
    lengths = discretised_bits(plan, sample.ranks)
    assert lengths[-1, 0] == bits(expected["sum_bits"])
    assert lengths[:-1].sum() == bits(case["bridge_bits"])

    (total,), deviation = (
        column_sums(sample.ranks, plan.zero),
        case["sigma"] * math.sqrt(sample.rows),
    )
    z = total / deviation
    assert (total, z) == (case["sum"], constant(case["z"]))
    regret = getattr(competitive, f"{model}_regret")(z, symmetric)
    assert regret == bits(expected["regret_bits"])
    assert account.density_bits - regret == bits(case["ml_bits"])
    expert = case["expert_regret" + "_symmetric" * symmetric]
    assert competitive.expert_regret(z, symmetric) == bits(expert)
    if model == "gamma":
        assert competitive.shell_index(z, symmetric) == expected["j"]
        assert shell_size(total, symmetric, deviation) == expected["shell_size"]
