"""Encoding a matrix under a requested code, or under the shortest of all five."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.codes.blocks import encode_plan, plan_codelength, stored_plan
from squashcomp.codes.codelength import Codelength
from squashcomp.codes.plan import Plan
from squashcomp.codes.request import (
    FAMILIES,
    FIXED_VARIANCE,
    GAUSSIAN_CODES,
    PREQUENTIAL_CODES,
    CodeRequest,
    code_request,
)
from squashcomp.search.codes.fitting import Sample, choose_plan, expected_bits, fit_family

_CONTENDER_BITS = 48  # no code makes up more than this for a family that fits worse
_BRIDGE_BITS_A_VALUE = 0.05  # what correcting for binning may gain besides
_DRIFT_FROM = 256  # values, from which chance alone cannot reach _DRIFT
_DRIFT = 0.4


def encode_matrix(matrix: NDArray[Any], request: CodeRequest) -> bytes:
    """Compress a 2-D array of integers or booleans. Neither dtype nor shape is stored."""
    if matrix.size == 0:
        return b""
    sample = Sample(matrix)
    return encode_plan(choose_plan(sample, request), sample.ranks)[0]


def block_codelength(matrix: NDArray[Any], request: CodeRequest) -> Codelength:
    """The account of the payload that `encode_matrix` makes."""
    if matrix.size == 0:
        return Codelength()
    sample = Sample(matrix)
    return plan_codelength(choose_plan(sample, request), sample.ranks)


def _drifts(matrix: NDArray[Any]) -> bool:
    """Whether values are plainly nearer to the one before them than to a distant one."""
    if len(matrix) < _DRIFT_FROM:
        return False
    values = matrix.astype(float)
    near, far = (np.abs(values - np.roll(values, lag, axis=0)) for lag in (1, len(values) // 2))
    return bool(np.sign(far - near).mean() > _DRIFT)


def _contenders(sample: Sample) -> Iterator[Plan]:
    """Each code's own choice of plan, among the families that stand a chance."""
    bayes = code_request("bayes", {})
    bits = np.full((len(FAMILIES), sample.count), np.inf)
    for family in bayes.families:
        if (where := sample.fits(family)).any():
            plan = Plan(bayes, fit_family(sample, bayes, family)[where], sample.unsigned)
            bits[family, where] = expected_bits(plan, np.ascontiguousarray(sample.ranks[:, where]))
    behind = bits - bits.min(axis=0)
    families = np.flatnonzero(behind.min(axis=1) < _CONTENDER_BITS).tolist()
    for model in PREQUENTIAL_CODES:
        plan = choose_plan(sample, code_request(model, {}), families)
        yield plan
        if sample.count > 1 and np.ptp(plan.columns["family"]) == 0:
            named = {"family": FAMILIES[plan.columns["family"][0]], "n0": plan.columns["n0"].max()}
            yield choose_plan(sample, code_request(model, named))
    # The bridges store less and correct for binning, so they get a wider margin.
    margin = _CONTENDER_BITS * sample.count + _BRIDGE_BITS_A_VALUE * sample.ranks.size
    if behind[FIXED_VARIANCE].sum() < margin:
        yield from (choose_plan(sample, code_request(model, {})) for model in GAUSSIAN_CODES)


def shortest_block(matrix: NDArray[Any]) -> bytes | None:
    """The shortest payload of all five codes, by column or with the block as one series.

    None if the matrix is empty, or drifts so plainly that any adaptive model will do better.
    """
    if matrix.size == 0 or _drifts(matrix):
        return None
    layouts = [(Sample(matrix), False)]
    if matrix.shape[1] > 1:
        layouts.append((Sample(matrix.reshape(-1, 1)), True))
    plans = [
        (replace(plan, flat=flat), sample.ranks)
        for sample, flat in layouts
        for plan in _contenders(sample)
    ]
    best = min(plans, key=lambda pair: 8 * len(stored_plan(pair[0])) + expected_bits(*pair).sum())
    return encode_plan(*best)[0]
