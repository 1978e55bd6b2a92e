"""From the values so far to eight guesses at the next one, each a location and a scale."""

from typing import NamedTuple

import numpy as np

from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.lanes import lane, load, singles, store
from squashcomp.compiler.machine import clamp, float_bits
from squashcomp.models.canvas import Canvas, locate_windows, slot_lag
from squashcomp.models.frame import Floats, Singles
from squashcomp.models.mixing.banks import ACTIVITIES, forget
from squashcomp.models.mixing.network import (
    LOCATION,
    SCALE,
    Network,
    evaluate,
    learn,
    pull_head,
    read_head,
)
from squashcomp.models.mixing.numerics import HALF_OCTAVE_SHIFT, LANES, exp2, limited
from squashcomp.models.mixing.regression import Regressed, Regression, regress, teach_regression
from squashcomp.models.mixing.senses import (
    DEVIATION,
    FAST,
    NEIGHBOURS,
    SLOWER,
    Senses,
    base_scale,
    feed,
    means,
    note_error,
)

_DEGREES = 6.0  # of the Student's t that weights samples and trains the network
_ROUNDING_VARIANCE = 0.08
_QUIETEST = 125 << 1  # activity counts half-octaves of the base scale from this, a quarter
_LONG_CHANNEL = 1024


class Forecaster(NamedTuple):
    regression: Regression
    senses: Senses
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
def begin_row(forecaster: Forecaster, canvas: Canvas, row: int) -> None:
    regression, neighbours = forecaster.regression, forecaster.senses.neighbours
    locate_windows(canvas, regression.windows, row, regression.offsets)
    for slot in range(NEIGHBOURS):
        neighbours[slot] = -slot_lag(canvas, row, slot + 1) * canvas.stride
    if forecaster.period > 0:
        neighbours[min(canvas.given, NEIGHBOURS - 1)] = -forecaster.period
    if row > 0 and len(canvas.firsts) > 0 and canvas.width >= _LONG_CHANNEL:
        for bank in regression.banks:
            forget(bank)


@inline
def _place_experts(forecaster: Forecaster, made: Forecast, row_mean: float) -> None:
    senses, regressed, centre, base = forecaster.senses, made.regressed, made.centre, made.base
    banks, averages = regressed.others + (regressed.first - centre), load(senses.averages, 0, LANES)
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
    store(forecaster.experts, LANES, singles(scales) + senses.least_scale / 2)


@inline
def forecast(forecaster: Forecaster, past: Floats, at: int, column: int) -> Forecast:
    """Also leaves the experts in `forecaster.experts`."""
    senses, network, regression = forecaster.senses, forecaster.network, forecaster.regression
    base = base_scale(senses, at)
    half_octaves = (float_bits(np.float32(base)) >> HALF_OCTAVE_SHIFT) - _QUIETEST
    strip, activity = column >> forecaster.strip_shift, min(max(half_octaves, 0), ACTIVITIES - 1)
    column_mean, row_mean = means(senses, column)
    regressed = regress(regression, past, at, (column_mean, row_mean), strip, activity)
    centre, scale = regressed.filtered, base
    if network.rate > 0:
        feed(network.inputs, senses, regression, regressed, past, (at, column), base)
        evaluate(network)
        heads = limited(singles((read_head(network, LOCATION), read_head(network, SCALE))), 8.0)
        centre = centre + base * lane(heads, 0)
        scale = base * lane(exp2(heads), 1) + senses.least_scale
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
        movable = (made.scale - forecaster.senses.least_scale) * made.scale / variance
        pull_head(network, LOCATION, np.float32(clamp(slope * made.base, -4.0, 4.0)))
        pull_head(network, SCALE, np.float32((slope * error - 1) * movable))
        learn(network, clock)
    note_error(forecaster.senses, place, row, clock, number, error)
    return error / made.scale
