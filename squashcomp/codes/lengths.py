"""The two ideal lengths: of the density that the papers analyse, and of the bins that are coded."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.codes.competitive import alpha0_regret, gamma_regret
from squashcomp.codes.families import forecast, learn, log_density, point_of, squashing
from squashcomp.codes.lockstep import coded_rows
from squashcomp.codes.masses import ideal_bits
from squashcomp.codes.plan import Plan
from squashcomp.codes.request import ALPHA0
from squashcomp.codes.series import Ranks, column_sums, distances, new_series, sum_questions
from squashcomp.codes.special import LN2, SQRT_2PI, log
from squashcomp.codes.sums import encode_sums
from squashcomp.compiler.jit import kernel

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
