"""The linear part of a forecast: four banks blended by their recent losses, then a long filter."""

from typing import NamedTuple

import numpy as np

from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import Lanes, load, singles, store, total
from squashcomp.compiler.machine import clamp, get, put
from squashcomp.compiler.memory import aligned_zeros
from squashcomp.models.common.padded_rows import WINDOW
from squashcomp.models.mixture.axis import Axis
from squashcomp.models.mixture.banks import BANKS, Bank, apply_bank, choose_key, teach_bank
from squashcomp.models.mixture.filters import PREDICTION, Filter, advance
from squashcomp.models.mixture.numerics import exp2, limited
from squashcomp.models.plane import Floats, Ints, Singles

# Frozen: stored files depend on these constants.
FIRST_WINDOW = 4  # regressors before the windows: a constant, the latest value, and two means

_LOSS_KEEP, _LOSS_WEIGHT = 0.985, 0.35
_FILTER_LIMIT = 8.0  # scales


class Regression(NamedTuple):
    windows: Ints
    offsets: Ints  # of the windows, in the current row
    regressors: Floats
    banks: tuple[Bank, ...]
    losses: Singles  # of each bank, above their mean
    long_filter: Filter
    lowest: float  # bounds of the numbers
    highest: float


class Regressed(NamedTuple):
    latest: float
    first: float  # the first bank's prediction
    others: Lanes  # each bank's, from that
    blend: float
    filtered: float
    strip: int
    activity: int


def fresh_regression(
    windows: Ints, banks: list[Bank], long_filter: Filter, axis: Axis
) -> Regression:
    regressors = aligned_zeros(FIRST_WINDOW + WINDOW * (len(windows) + 1))
    offsets, losses = aligned_zeros(len(windows), np.int64), aligned_zeros(BANKS, np.float32)
    return Regression(
        windows,
        offsets,
        regressors,
        tuple(banks),
        losses,
        long_filter,
        axis.lowest,
        axis.highest,
    )


@inline
def _apply(regression: Regression, bank: Bank, strip: int, activity: int) -> float:
    return apply_bank(bank, choose_key(bank, strip, activity), regression.regressors)


@inline
def regress(
    regression: Regression,
    past: Floats,
    at: int,
    means: tuple[float, float],
    strip: int,
    activity: int,
) -> Regressed:
    regressors, banks, latest = regression.regressors, regression.banks, get(past, at - 1)
    lowest, highest = regression.lowest, regression.highest
    for tap, regressor in enumerate((highest - lowest, latest, means[0], means[1])):
        put(regressors, tap, regressor)
    for window in range(len(regression.offsets)):
        taps = load(past, at + get(regression.offsets, window), WINDOW)
        store(regressors, FIRST_WINDOW + window * WINDOW, taps)
    first = clamp(latest + apply_bank(banks[0], 0, regressors), lowest, highest)
    if banks[1].plan.taps == 0:
        return Regressed(latest, first, singles((0, 0, 0, 0)), first, first, strip, activity)
    second = _apply(regression, banks[1], strip, activity)
    third = _apply(regression, banks[2], strip, activity)
    alone = latest + _apply(regression, banks[3], strip, activity)
    others = limited(singles((0, second, third, alone - first)), highest - lowest)
    trust = exp2(load(regression.losses, 0, BANKS) * -_LOSS_WEIGHT)
    blend = first + total(trust * others) / total(trust)
    filtered = clamp(blend + get(regression.long_filter.output, PREDICTION), lowest, highest)
    return Regressed(latest, first, others, blend, filtered, strip, activity)


@inline
def _teach(
    regression: Regression, bank: Bank, made: Regressed, target: float, weight: float
) -> None:
    key = choose_key(bank, made.strip, made.activity)
    teach_bank(bank, key, regression.regressors, target, weight)


@inline
def teach_regression(
    regression: Regression, made: Regressed, number: float, weight: float, clock: int
) -> None:
    """`weight` is one over the size that this sample's noise seems to have."""
    banks, missed = regression.banks, number - made.first
    _teach(regression, banks[0], made, number - made.latest, weight)
    if banks[1].plan.taps == 0:
        return
    _teach(regression, banks[1], made, missed, weight)
    _teach(regression, banks[2], made, missed, weight)
    _teach(regression, banks[3], made, number - made.latest, weight)
    misses = limited((made.others - missed) * weight, 8.0)
    losses = load(regression.losses, 0, BANKS) * _LOSS_KEEP + misses * misses
    store(regression.losses, 0, limited(losses - total(losses) / BANKS + 1e-9, 100.0))

    limit = _FILTER_LIMIT / weight
    left = clamp(number - made.blend, -limit, limit)
    advance(regression.long_filter, clock, left, limit)
