"""From the values so far to eight guesses at the next one, each a location and a scale."""

from typing import NamedTuple

import numpy as np

from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.lanes import lane, load, singles, store
from squashcomp.compiler.machine import clamp, float_bits
from squashcomp.models.common.padded_rows import PaddedRows, locate_windows, slot_lag
from squashcomp.models.mixture.banks import ACTIVITIES, forget
from squashcomp.models.mixture.error_features import (
    DEVIATION,
    FAST,
    NEIGHBOURS,
    SLOWER,
    ErrorFeatures,
    base_scale,
    feed,
    means,
    note_error,
)
from squashcomp.models.mixture.network import (
    LOCATION,
    SCALE,
    Network,
    evaluate,
    learn,
    pull_head,
    read_head,
)
from squashcomp.models.mixture.numerics import HALF_OCTAVE_SHIFT, LANES, exp2, limited
from squashcomp.models.mixture.regression import Regressed, Regression, regress, teach_regression
from squashcomp.models.plane import Floats, Singles

# Frozen: stored files depend on these constants.
_DEGREES = 6.0  # of the Student's t that weights samples and trains the network
_ROUNDING_VARIANCE = 0.08
_QUIETEST = 125 << 1  # activity counts half-octaves of the base scale from this, a quarter
_LONG_CHANNEL = 1024


class Forecaster(NamedTuple):
    regression: Regression
    features: ErrorFeatures
    network: Network
    experts: Singles  # their locations from the centre, and then their scales
    strip_shift: int  # log2 of the columns in a strip
    period: int


class Forecast(NamedTuple):
    centre: float
    scale: float
    base: float  # the scale before the network corrected it
    regressed: Regressed


@helper
def begin_row(forecaster: Forecaster, padded: PaddedRows, row: int) -> None:
    regression, neighbours = forecaster.regression, forecaster.features.neighbours
    locate_windows(padded, regression.windows, row, regression.offsets)
    for slot in range(NEIGHBOURS):
        neighbours[slot] = -slot_lag(padded, row, slot + 1) * padded.stride
    if forecaster.period > 0:
        neighbours[min(padded.given, NEIGHBOURS - 1)] = -forecaster.period
    if row > 0 and len(padded.firsts) > 0 and padded.width >= _LONG_CHANNEL:
        for bank in regression.banks:
            forget(bank)


@inline
def _place_experts(forecaster: Forecaster, made: Forecast, row_mean: float) -> None:
    features, regressed, centre, base = forecaster.features, made.regressed, made.centre, made.base
    banks, averages = (
        regressed.others + (regressed.first - centre),
        load(features.averages, 0, LANES),
    )
    locations = (
        0,
        0,
        lane(banks, 0),
        lane(banks, 1),
        lane(banks, 2),
        regressed.filtered - centre,  # these two are sharp, in case one is exactly right
        regressed.latest - centre,
        row_mean - centre,
    )
    scales = (
        1.1 * made.scale,
        0.6 * made.scale,
        lane(averages, SLOWER),
        lane(averages, FAST) + 0.2 * base,
        base,
        0.15 * base,
        0.3 * base,
        lane(averages, DEVIATION),
    )
    store(forecaster.experts, 0, singles(locations))
    store(forecaster.experts, LANES, singles(scales) + features.least_scale / 2)


@inline
def forecast(forecaster: Forecaster, past: Floats, at: int, column: int) -> Forecast:
    """Also leaves the experts in `forecaster.experts`."""
    features, network, regression = forecaster.features, forecaster.network, forecaster.regression
    base = base_scale(features, at)
    half_octaves = (float_bits(np.float32(base)) >> HALF_OCTAVE_SHIFT) - _QUIETEST
    strip, activity = column >> forecaster.strip_shift, min(max(half_octaves, 0), ACTIVITIES - 1)
    column_mean, row_mean = means(features, column)
    regressed = regress(regression, past, at, (column_mean, row_mean), strip, activity)
    centre, scale = regressed.filtered, base
    if network.rate > 0:
        feed(network.inputs, features, regression, regressed, past, (at, column), base)
        evaluate(network)
        heads = limited(singles((read_head(network, LOCATION), read_head(network, SCALE))), 8.0)
        centre = centre + base * lane(heads, 0)
        scale = base * lane(exp2(heads), 1) + features.least_scale
    made = Forecast(centre, scale, base, regressed)
    _place_experts(forecaster, made, row_mean)
    return made


@inline
def observe(
    forecaster: Forecaster,
    made: Forecast,
    place: tuple[int, int],
    row: int,
    clock: int,
    number: float,
) -> float:
    """Learn from the true number. Returns its error in scales."""
    error, network = number - made.centre, forecaster.network
    variance = made.scale * made.scale + _ROUNDING_VARIANCE
    precision = 1.0 / (variance + error * error / _DEGREES)
    teach_regression(forecaster.regression, made.regressed, number, np.sqrt(precision), clock)
    if network.rate > 0:
        slope = error * precision * (1 + 1 / _DEGREES)
        movable = (made.scale - forecaster.features.least_scale) * made.scale / variance
        pull_head(network, LOCATION, np.float32(clamp(slope * made.base, -4.0, 4.0)))
        pull_head(network, SCALE, np.float32((slope * error - 1) * movable))
        learn(network, clock)
    note_error(forecaster.features, place, row, clock, number, error)
    return error / made.scale
