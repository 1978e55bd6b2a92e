"""Choosing the parameters that a request leaves out.

Each family is fitted by its moments and rounded to the precision that the data can support; the
families and the prior weights then compete on measured codelength. This is an encoder's search,
free to use any arithmetic, because its result is stored.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.codes.lengths import Bits, escaped_bits, sum_bits
from squashcomp.codes.plan import COLUMN, MAX_N0_POWER, Plan
from squashcomp.codes.request import (
    BERNOULLI,
    FAMILIES,
    FIXED_MEAN,
    FIXED_PARAMETER,
    FIXED_VARIANCE,
    GAMMA,
    CodeRequest,
)
from squashcomp.codes.series import distances, to_ranks
from squashcomp.errors import InputError

_ROUNDING = 4.0  # standard errors between stored values: a bit of misfit saves two of storage
_SMALLEST = 2.0**-6  # for a mean, a variance or a shape
_SMALLEST_SIGMA = 2.0**-4  # a constant is already free
_LARGEST_SHAPE = 2.0**23
_FIXED_BITS = 12  # about what a fixed parameter takes to store


def _rounded(values: Any, error: Any) -> NDArray[np.float64]:
    """Values on a binary grid that suits their standard error."""
    unit = np.exp2(np.floor(np.log2(_ROUNDING * error) + 0.5))
    return np.asarray(np.round(values / unit) * unit + 0.0)


def _rounded_scale(values: Any, error: Any, least: float = _SMALLEST) -> NDArray[np.float64]:
    """The same for a positive number, which must not round to anywhere near zero."""
    values = np.maximum(values, least)
    return np.maximum(_rounded(values, np.minimum(error, values / (2 * _ROUNDING))), least)


class Sample:
    """A matrix of integers, with the statistics of its columns."""

    def __init__(self, matrix: NDArray[Any]) -> None:
        self.ranks, self.unsigned = to_ranks(matrix)
        self.rows, self.count = matrix.shape
        self.matrix = matrix
        self.least, self.most = matrix.min(axis=0), matrix.max(axis=0)
        gaps = distances(self.ranks, self.ranks[0])
        self.mean = matrix[0] + gaps.mean(axis=0)
        self.variance = gaps.var(axis=0)
        self.error = np.sqrt((self.variance + 1 / self.rows) / self.rows)  # of the mean

    def fits(self, family: int) -> NDArray[np.bool_]:
        """Which columns lie in a family's support."""
        fits = (self.least >= 0) | (family > GAMMA)
        return np.asarray(fits & (self.most <= 1) if family == BERNOULLI else fits)

    @cached_property
    def shape(self) -> NDArray[np.float64]:
        """Minka's closed form for the gamma shape of greatest likelihood."""
        points = np.maximum(self.matrix, 0) + 0.5
        points /= points.mean(axis=0)
        gap = np.maximum((points - 1 - np.log(points)).mean(axis=0), 0.5 / _LARGEST_SHAPE)
        return np.asarray((3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap))


def fit_family(sample: Sample, request: CodeRequest, family: int) -> NDArray[Any]:
    """Each column's parameters under one family, with a prior as heavy as the data."""
    columns = np.zeros(sample.count, COLUMN)
    relative = np.sqrt(2 / sample.rows)  # the standard error of a variance or a shape
    fixed: Any = request.fixed
    if family == FIXED_MEAN:
        fixed = _rounded(sample.mean, sample.error) if fixed is None else fixed
        variance = sample.variance + (sample.mean - fixed) ** 2
        x0 = _rounded_scale(variance, relative * (variance + _SMALLEST))
    elif family == FIXED_VARIANCE:
        x0 = _rounded(sample.mean, sample.error)
        if fixed is None:
            variance = sample.variance
            if not request.gaussian:  # a bridge takes the bins' own variance off for itself
                variance = np.maximum(variance - 1 / 12, variance / 2)
            elif sample.rows == 1:  # the sum is all there is to send
                variance = sample.mean**2
            sigma = np.maximum(np.sqrt(variance), _SMALLEST_SIGMA)
            fixed = _rounded_scale(sigma, relative / 2 * sigma, _SMALLEST_SIGMA)
    else:
        x0 = _rounded_scale(sample.mean + 0.5 * (family == GAMMA), sample.error)
        if family == BERNOULLI:
            x0 = np.minimum(x0, 1 - _SMALLEST)
        if family == GAMMA and fixed is None:
            fixed = _rounded_scale(sample.shape, relative * sample.shape)
    columns["family"], columns["fixed"] = family, 0.0 if fixed is None else fixed
    columns["x0"] = x0 if request.x0 is None else request.x0
    columns["n0"] = request.n0 or 4.0 ** min(sample.rows.bit_length() // 2, MAX_N0_POWER)
    return columns


def expected_bits(plan: Plan, ranks: NDArray[np.uint64]) -> Bits:
    """What each column's values will cost, raw escapes allowed for."""
    return np.asarray(escaped_bits(plan, ranks).sum(axis=0))


def _refuse(sample: Sample, families: list[int]) -> InputError:
    """The error for a column that none of the families can code."""
    family = max(families)
    column = int(np.argmin(sample.fits(family)))
    negative = sample.least[column] < 0
    value = sample.least[column] if negative else sample.most[column]
    support = "0 and 1" if family == BERNOULLI else "values from 0 up"
    return InputError(
        f"the {FAMILIES[family]} family codes only {support}, but the data holds {value}; "
        f"the family {'normal_fixed_variance' if negative else 'poisson'} can code it"
    )


def _choose_gaussian(sample: Sample, request: CodeRequest) -> Plan:
    columns = fit_family(sample, request, FIXED_VARIANCE)
    plan = Plan(request, columns, sample.unsigned, bool(request.symmetric))
    if request.symmetric is not None:
        return plan
    return min(plan, replace(plan, symmetric=True), key=lambda p: sum_bits(p, sample.ranks).sum())


def choose_plan(sample: Sample, request: CodeRequest, families: list[int] | None = None) -> Plan:
    """Fill in a request, column by column, from the given families or all that it allows."""
    if request.gaussian:
        return _choose_gaussian(sample, request)
    families = families or request.families
    if not sample.fits(max(families)).all():
        raise _refuse(sample, families)
    plan = Plan(request, fit_family(sample, request, max(families)), sample.unsigned)
    if len(families) == 1 and request.n0 is not None:
        return plan
    best = np.full(sample.count, np.inf)

    def offer(columns: NDArray[Any], where: NDArray[np.bool_]) -> None:
        if where.any():
            ranks = sample.ranks if where.all() else np.ascontiguousarray(sample.ranks[:, where])
            bits = np.full(sample.count, np.inf)
            bits[where] = expected_bits(replace(plan, columns=columns[where]), ranks)
            bits += _FIXED_BITS * np.isin(columns["family"], list(FIXED_PARAMETER))
            plan.columns[bits < best] = columns[bits < best]
            np.minimum(best, bits, out=best)

    for family in families:
        offer(fit_family(sample, request, family), sample.fits(family))
    if request.n0 is None:  # a light prior suits data that drifts, or an x0 that is off
        light = plan.columns.copy()
        light["n0"] = 1
        offer(light, plan.columns["n0"] > 1)
    return plan
