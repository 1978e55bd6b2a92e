"""The probability that a forecast gives to a run of values.

Differences of the CDF are right everywhere but slow, and they cancel where a run is narrow beside
the distribution. Three-point Gauss quadrature is quick and exact just there. So each run tries
quadrature, and takes the CDF where the three densities show that it is too rough.
"""

import math
from typing import Any

from numpy.typing import NDArray

from squashcomp.codes.families import (
    Series,
    is_discrete,
    log_density,
    mass_step,
    point_of,
    squashing,
    tail_parts,
)
from squashcomp.codes.request import GAMMA
from squashcomp.codes.special import LN2, exp, log, log1p
from squashcomp.compiler.jit import helper, inline
from squashcomp.entropy.stages import ONE, Rank, Stage, bin_range

# Frozen: stored files depend on these constants.
_CODING_ROUGHNESS = 0.1  # 1e-4 in the outermost bins, far less in those that matter
_PARABOLA_ROUGHNESS = 0.015  # a parabola stands for the density at 1e-5 bits a value
_SLOPE_PER_ROUGHNESS = 6.0
_MOST_SLOPE, _MOST_BEND, _MOST_TWIST = 3.0, 0.4, 0.004  # of a log density over one bin: 1e-4
_TINY = 1e-250  # below this, only logarithms keep their precision

# Free: these are no part of the format.
# How rough a density may be over a run: the most that its curvature, f₁f₃/f₂², may differ from 1.
# Its slope is held to match. The figures are the relative error that results at the limit.
_IDEAL_ROUGHNESS = 0.002  # 1e-10, for ideal lengths


@helper
def tail(series: Series, rank: Rank, upper: bool) -> float:
    """P(Y ≥ rank) if `upper`, else P(Y < rank). The rank must be above the lowest."""
    density, ratio, side = tail_parts(series, point_of(series, rank))
    mass = exp(density) * ratio
    return mass if side == upper else 1 - mass


@helper
def _sample(series: Series, low: Rank, high: Rank) -> tuple[float, float, float, float]:
    """The density at the three Gauss nodes of a run, and the nodes' distance apart."""
    width = float(high - low) + 1
    middle = point_of(series, low) + 0.5 * (width - 1)
    # A sum over integers has its own nodes, which make it exact for two or three of them.
    reach = math.sqrt(0.15 * width * width - (0.35 if is_discrete(series) else 0.0))
    before, after = middle - reach, middle + reach
    return (
        exp(log_density(series, before)) * squashing(series, before),
        exp(log_density(series, middle)) * squashing(series, middle),
        exp(log_density(series, after)) * squashing(series, after),
        reach,
    )


@inline
def _is_smooth(before: float, middle: float, after: float, roughness: float) -> bool:
    if not middle > _TINY:
        return False
    before, after = before / middle, after / middle
    slope = (after - before) * (after - before)
    return abs(before * after - 1) < roughness and slope < _SLOPE_PER_ROUGHNESS**2 * roughness


@inline
def _is_sampled(series: Series, low: Rank, high: Rank) -> bool:
    """Whether quadrature may be tried: not on an endless run, nor on gamma's pole at zero."""
    if low == series.lowest and (series.family >= GAMMA or high == series.highest):
        return False
    return bool(high != series.highest)


@helper
def run_mass(series: Series, low: Rank, high: Rank, roughness: float) -> float:
    """P(low ≤ Y ≤ high). The ends of the 64-bit range take in all that lies beyond them."""
    if low == high and is_discrete(series):
        point = point_of(series, low)
        return exp(log_density(series, point)) * squashing(series, point)
    if _is_sampled(series, low, high):
        before, middle, after, reach = _sample(series, low, high)
        if _is_smooth(before, middle, after, roughness):
            width = float(high - low) + 1
            variance = (width * width - (1 if is_discrete(series) else 0)) / 12
            return width * (middle + (before + after - 2 * middle) * variance / (2 * reach * reach))
    bottom, top = low == series.lowest, high == series.highest
    upper = not bottom and (top or point_of(series, low) > series.centre)
    start = 0.0 if bottom else tail(series, low, upper)
    end = (0.0 if upper else 1.0) if top else tail(series, high + ONE, upper)
    return start - end if upper else end - start


@helper
def ideal_bits(series: Series, rank: Rank) -> float:
    """The discretised length of a value, however far out it lies."""
    mass = run_mass(series, rank, rank, _IDEAL_ROUGHNESS)
    if mass > _TINY:
        return max(-log(mass) / LN2, 0.0)
    point = point_of(series, rank)
    nats = log_density(series, point) + log(squashing(series, point))
    if not is_discrete(series) and series.lowest < rank < series.highest:
        density, ratio, _ = tail_parts(series, point)
        first = density + log(ratio)
        density, ratio, _ = tail_parts(series, point + 1)
        second = density + log(ratio)
        if 1e-3 < abs(first - second) < math.inf:
            nats = max(first, second) + log1p(-exp(-abs(first - second)))
    return -nats / LN2


@inline
def _log_height(series: Series, point: float) -> float:
    nats = log_density(series, point)
    return nats + log(squashing(series, point)) if series.squash > 0 else nats


@helper
def _fill_from_middles(series: Series, stage: Stage, masses: NDArray[Any]) -> None:
    """One density a bin: where its logarithm is nearly a parabola, neighbours tell the rest."""
    width = float(stage.step)
    middle = point_of(series, stage.first) - 0.5 * (width + 1)
    earlier, before = math.nan, _log_height(series, middle - width)
    here = _log_height(series, middle)
    for index in range(stage.bins):
        after = _log_height(series, middle + (index + 1) * width)
        slope, bend = 0.25 * (after - before) * (after - before), before + after - 2 * here
        twist = abs(bend - (earlier + here - 2 * before))
        gentle = slope < _MOST_SLOPE**2 and abs(bend) < _MOST_BEND and twist < _MOST_TWIST
        if gentle and 0 < index < stage.bins - 1:
            second = slope * (slope + 6 * bend) + 3 * bend * bend
            third = slope * slope * (slope + 15 * bend)
            series_sum = 1 + (slope + bend) * (1 / 24) + second * (1 / 1920) + third * (1 / 322560)
            masses[index] = width * exp(here) * series_sum
        else:
            low, high = bin_range(stage, index)
            masses[index] = run_mass(series, low, high, _CODING_ROUGHNESS)
        earlier, before, here = before, here, after


@helper
def fill_masses(series: Series, stage: Stage, masses: NDArray[Any]) -> None:
    """The masses of a stage's bins, in proportion."""
    counting = is_discrete(series) and stage.step == ONE
    if not counting and stage.depth > 0 and _is_sampled(series, stage.low, stage.high):
        before, middle, after, reach = _sample(series, stage.low, stage.high)
        if _is_smooth(before, middle, after, _PARABOLA_ROUGHNESS):
            slope = (after - before) / (2 * reach)
            bend = (before + after - 2 * middle) / (2 * reach * reach)
            for index in range(stage.bins):
                low, high = bin_range(stage, index)
                x = 0.5 * (float(low - stage.low) - float(stage.high - high))
                masses[index] = (float(high - low) + 1) * (middle + x * (slope + x * bend))
            return
    if series.family > GAMMA:  # the two normal families
        _fill_from_middles(series, stage, masses)
        return
    mass = 0.0
    for index in range(stage.bins):
        low, high = bin_range(stage, index)
        if counting and low == high:
            point = point_of(series, low)
            if mass > _TINY:
                mass *= mass_step(series, point - 1)
            else:
                mass = exp(log_density(series, point))
            masses[index] = mass * squashing(series, point)
        else:
            masses[index] = run_mass(series, low, high, _CODING_ROUGHNESS)
