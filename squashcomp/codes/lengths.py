"""The two ideal lengths: of the density that the papers analyse, and of the bins that are coded."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.codes.competitive import alpha0_regret, gamma_regret
from squashcomp.codes.families import forecast, learn, log_density, point_of, squashing, statistic
from squashcomp.codes.lockstep import coded_rows
from squashcomp.codes.masses import ideal_bits
from squashcomp.codes.plan import Plan
from squashcomp.codes.request import ALPHA0, BERNOULLI, FIXED_VARIANCE, SMALLEST_MEAN, CodeRequest
from squashcomp.codes.series import Ranks, column_sums, distances, new_series, sum_questions
from squashcomp.codes.special import LN2, SQRT_2PI, log
from squashcomp.codes.sums import encode_sums
from squashcomp.compiler.jit import kernel
from squashcomp.entropy.stages import RAW_BITS, RAW_FROM_BITS

Bits = NDArray[np.float64]


@kernel
def _measure(columns: NDArray[Any], ranks: Ranks, discretised: Bits, density: Bits) -> None:
    """Fill in each value's two lengths, leaving out either if its array is empty."""
    for row in range(len(ranks)):
        for lane in range(len(columns)):
            series, rank = columns[lane], ranks[row, lane]
            forecast(series)
            if len(discretised):
                discretised[row, lane] = ideal_bits(series, rank)
            if len(density):
                point = point_of(series, rank)
                nats = log_density(series, point) + log(squashing(series, point))
                density[row, lane] = -nats / LN2
            learn(series, rank)


def sum_bits(plan: Plan, ranks: Ranks) -> Bits:
    """What γ or α₀* pays for each column's sum."""
    return encode_sums(None, sum_questions(plan, len(ranks)), column_sums(ranks, plan.zero))[0]


def discretised_bits(plan: Plan, ranks: Ranks) -> Bits:
    """Each value's discretised length. A bridge's last value is free, so that holds its sum's."""
    sums = column_sums(ranks, plan.zero) if plan.request.gaussian else []
    series, bits = new_series(plan, len(ranks), sums), np.zeros(ranks.shape)
    _measure(series, ranks[: coded_rows(series, len(ranks))], bits, bits[:0])
    if plan.request.gaussian:
        bits[-1] = sum_bits(plan, ranks)
    return bits


def escaped_bits(plan: Plan, ranks: Ranks) -> Bits:
    """Each value's discretised length, or that of a raw escape where an encoder would send one."""
    bits = discretised_bits(plan, ranks)
    bits[~(bits <= RAW_FROM_BITS)] = RAW_BITS
    return bits


def density_bits(plan: Plan, ranks: Ranks) -> Bits:
    """Each value's density length. γ and α₀* have only a column's, which the last value holds."""
    bits = np.zeros(ranks.shape)
    if not plan.request.gaussian:
        _measure(new_series(plan), ranks, bits[:0], bits)
        return bits
    rows, sigma = len(ranks), plan.columns["fixed"]
    scores = np.array(column_sums(ranks, plan.zero), float) / (sigma * math.sqrt(rows))
    regret = alpha0_regret if plan.request.code == ALPHA0 else gamma_regret
    misfit = distances(ranks, ranks[0]).var(axis=0) / (2 * sigma**2 * LN2)
    bits[-1] = rows * (np.log2(SQRT_2PI * sigma) + misfit)
    bits[-1] += [regret(z, plan.symmetric) for z in scores.tolist()]
    return bits


@kernel
def _fit_in_hindsight(columns: NDArray[Any], ranks: Ranks, bits: Bits, ratios: Bits) -> None:
    for lane in range(len(columns)):
        series = columns[lane]
        total = 0.0
        for row in range(len(ranks)):
            total += statistic(series, point_of(series, ranks[row, lane]))
        mean = total / len(ranks)
        if series.family != FIXED_VARIANCE:
            mean = max(mean, SMALLEST_MEAN)
        if series.family == BERNOULLI:
            mean = min(mean, 1 - SMALLEST_MEAN)
        series.total, series.weight = mean, 1.0
        forecast(series)
        for row in range(len(ranks)):
            point = point_of(series, ranks[row, lane])
            gap = statistic(series, point) - mean
            bits[lane] -= log_density(series, point) / LN2
            ratios[lane] += gap * gap / (series.variance * len(ranks))


def hindsight(plan: Plan, ranks: Ranks) -> tuple[Bits, Bits]:
    """Each column's density length under its family's best member, and its variance ratio.

    Regret is measured from that length. The ratio is the sufficient statistic's variance over the
    variance that this member expects.
    """
    bits, ratios = np.zeros((2, ranks.shape[1]))
    _fit_in_hindsight(new_series(replace(plan, request=CodeRequest("plugin"))), ranks, bits, ratios)
    return bits, ratios
