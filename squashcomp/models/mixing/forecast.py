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
from squashcomp.models.mixing.numerics import LANES, exp2, limited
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
_ACTIVITY_SHIFT, _QUIETEST = 22, 125 << 1  # half-octaves of the base scale, from a quarter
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
        forget(regression.banks[0])
        forget(regression.banks[1])
        forget(regression.banks[2])
        forget(regression.banks[3])


@inline
def forecast(forecaster: Forecaster, past: Floats, at: int, column: int) -> Forecast:
    """Also leaves the experts in `forecaster.experts`."""
    senses, network = forecaster.senses, forecaster.network
    base = base_scale(senses, at)
    activity = min(
        max((float_bits(np.float32(base)) >> _ACTIVITY_SHIFT) - _QUIETEST, 0), ACTIVITIES - 1
    )
    averaged = means(senses, column)
    made = regress(
        forecaster.regression, past, at, averaged, column >> forecaster.strip_shift, activity
    )
    centre, scale = made.filtered, base
    if network.rate > 0:
        feed(network.inputs, senses, forecaster.regression, made, past, (at, column), base)
        evaluate(network)
        heads = limited(singles((read_head(network, LOCATION), read_head(network, SCALE))), 8.0)
        centre, scale = (
            centre + base * lane(heads, 0),
            base * lane(exp2(heads), 1) + senses.least_scale,
        )

    banks, averages = made.others + (made.first - centre), load(senses.averages, 0, LANES)
    sharp = made.filtered - centre, made.latest - centre  # in case one is exactly right
    locations = (
        0,
        0,
        lane(banks, 0),
        lane(banks, 1),
        lane(banks, 2),
        sharp[0],
        sharp[1],
        averaged[1] - centre,
    )
    quick, slow = lane(averages, FAST) + 0.2 * base, lane(averages, SLOWER)
    scales = (
        1.1 * scale,
        0.6 * scale,
        slow,
        quick,
        base,
        0.15 * base,
        0.3 * base,
        lane(averages, DEVIATION),
    )
    store(forecaster.experts, 0, singles(locations))
    store(forecaster.experts, LANES, singles(scales) + senses.least_scale / 2)
    return Forecast(centre, scale, base, made)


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
