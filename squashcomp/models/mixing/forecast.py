"""From the values so far to eight guesses at the next one, each a location and a scale."""

from typing import NamedTuple

import numpy as np

from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.lanes import (
    Lanes,
    absolute,
    at_least,
    lane,
    load,
    narrowed,
    repeat,
    square_root,
    store,
    total,
    with_lane,
)
from squashcomp.compiler.machine import clamp, float_bits, get, put
from squashcomp.models.canvas import WINDOW, Canvas, locate_windows, slot_lag
from squashcomp.models.frame import Floats, Ints, Singles
from squashcomp.models.mixing import banks, filters, network
from squashcomp.models.mixing.banks import ACTIVITIES, BANKS, Bank
from squashcomp.models.mixing.filters import Filter
from squashcomp.models.mixing.network import LOCATION, SCALE, Network
from squashcomp.models.mixing.numerics import LANES, exp2, limited, log2

BIAS, LATEST, COLUMN_MEAN, ROW_MEAN, FIRST_WINDOW = range(5)  # the order of the regressors
NEIGHBOURS = 3  # earlier rows whose errors are looked at

# Running averages of the errors' sizes, then of the distance from the row's mean, then of what
# the row before and the columns led one to expect, to compare this row with them.
_RATES = np.array([1 / 3, 1 / 10, 1 / 32, 1 / 128, 1 / 1024, 1 / 64, 1 / 128, 1 / 128], np.float32)
_FAST, _MEDIUM, _SLOW, _SLOWER, _SLOWEST, _DEVIATION, _ABOVE, _COLUMN = range(LANES)
_SERIES_BLEND = np.array([0.2, 0.4, 0.25, 0.15, 0, 0, 0, 0], np.float32)
_AROUND = np.array([0.04, 0.08, 0.18, 0.4, 0.18, 0.08, 0.04, 0], np.float32)
_TINY = 1 / 64  # the least scale
_LOSS_KEEP, _LOSS_WEIGHT = 0.985, 0.35
_DEGREES = 6.0  # of the Student's t that the network is trained under
_ROW_RATE = 1 / 48

# Places in `Forecaster.numbers`.
_BLEND, _FIRST_BANK, _LONG, _SHORT, _ROW, _BASE, _NEAR, _CENTRE, _SIZE = range(9)


class Forecaster(NamedTuple):
    windows: Ints
    offsets: Ints
    neighbours: Ints  # offsets of earlier rows on the canvas, or 0
    regressors: Floats
    banks: tuple[Bank, Bank, Bank, Bank]
    long_filter: Filter
    short_filter: Filter
    network: Network
    errors: Singles  # signed, laid out as the canvas
    columns: Floats  # for each: the running mean of its numbers, and of its errors' sizes
    averages: Singles
    guesses: Singles  # the banks', from the first one's; then the losses that weight them
    numbers: Floats
    keys: Ints
    experts: Singles  # their locations from the centre, and then their scales
    strip_shift: int
    column_memory: int
    near_share: float  # of the base scale, that comes from the row before
    lowest: float
    highest: float


def scratch(taps: int, canvas: Canvas) -> dict[str, object]:
    """The fields of a new forecaster that hold only its state."""
    return {
        "neighbours": np.zeros(NEIGHBOURS, np.int64),
        "regressors": np.zeros(taps + 2 * WINDOW),
        "errors": np.zeros(len(canvas.past), np.float32),
        "columns": np.zeros(2 * canvas.width if canvas.rows > 1 else 0),
        "averages": np.ones(LANES, np.float32),
        "guesses": np.zeros(2 * LANES, np.float32),
        "numbers": np.zeros(_SIZE + 1),
        "keys": np.zeros(BANKS, np.int64),
        "experts": np.ones(2 * LANES, np.float32),
    }


@helper
def begin_row(forecaster: Forecaster, canvas: Canvas, row: int, period: int) -> None:
    locate_windows(canvas, forecaster.windows, row, forecaster.offsets)
    for slot in range(NEIGHBOURS):
        forecaster.neighbours[slot] = -slot_lag(canvas, row, slot + 1) * canvas.stride
    if period > 0:
        forecaster.neighbours[min(canvas.given, NEIGHBOURS - 1)] = -period
    if row > 0 and len(canvas.firsts) > 0 and canvas.width >= 1024:
        banks.forget(forecaster.banks[0])


@inline
def _errors_around(forecaster: Forecaster, at: int, slot: int) -> Lanes:
    """From three columns before to four after. Zeros where there is no such row."""
    offset = get(forecaster.neighbours, slot)
    if offset == 0:
        return repeat(np.float32(0), LANES)
    return load(forecaster.errors, at + offset - 3, LANES)


@inline
def _column(forecaster: Forecaster, column: int, which: int) -> float:
    return float(get(forecaster.columns, 2 * column + which)) if len(forecaster.columns) else 0.0


@inline
def _regress(forecaster: Forecaster, past: Floats, at: int, column: int, base: float) -> float:
    """The banks' predictions, and their blend by how each has done lately."""
    regressors, numbers, keys = forecaster.regressors, forecaster.numbers, forecaster.keys
    latest = get(past, at - 1)
    put(regressors, BIAS, forecaster.highest - forecaster.lowest)
    put(regressors, LATEST, latest)
    put(regressors, COLUMN_MEAN, _column(forecaster, column, 0))
    put(regressors, ROW_MEAN, get(numbers, _ROW))
    for window in range(len(forecaster.offsets)):
        taps = load(past, at + get(forecaster.offsets, window), WINDOW)
        store(regressors, FIRST_WINDOW + window * WINDOW, taps)
    first = latest + banks.apply_bank(forecaster.banks[0], 0, regressors)
    first = clamp(first, forecaster.lowest, forecaster.highest)
    put(numbers, _FIRST_BANK, first)
    if forecaster.banks[1].plan.taps == 0:
        return float(first)
    activity = min(max((float_bits(np.float32(base)) >> 22) - 2 * 125, 0), ACTIVITIES - 1)
    strip, guesses = column >> forecaster.strip_shift, repeat(np.float32(0), LANES)
    guesses = with_lane(guesses, 1, _consult(forecaster.banks[1], keys, 1, strip, activity, regressors))
    guesses = with_lane(guesses, 2, _consult(forecaster.banks[2], keys, 2, strip, activity, regressors))
    guesses = with_lane(guesses, 3, _consult(forecaster.banks[3], keys, 3, strip, activity, regressors))
    guesses = limited(guesses, forecaster.highest - forecaster.lowest)
    store(forecaster.guesses, 0, guesses)
    trust = exp2(load(forecaster.guesses, LANES, BANKS) * -_LOSS_WEIGHT)
    return float(first + total(trust * load(forecaster.guesses, 0, BANKS)) / total(trust))


@inline
def _consult(bank: Bank, keys: Ints, index: int, strip: int, activity: int, regressors: Floats) -> float:
    put(keys, index, banks.choose_key(bank, strip, activity))
    return banks.apply_bank(bank, get(keys, index), regressors)


@inline
def _feed_network(forecaster: Forecaster, past: Floats, at: int, column: int, guess: float) -> None:
    """Offsets in units of the base scale, and sizes as their logarithms in those units."""
    inputs, numbers, errors = forecaster.network.inputs, forecaster.numbers, forecaster.errors
    inverse = np.float32(1.0 / get(numbers, _BASE))
    above, second = _errors_around(forecaster, at, 0), _errors_around(forecaster, at, 1)
    third, own = _errors_around(forecaster, at, 2), load(errors, at - LANES, LANES)
    averages = load(forecaster.averages, 0, LANES)

    guesses = load(forecaster.guesses, 0, LANES) + (get(numbers, _FIRST_BANK) - guess)
    guesses = with_lane(with_lane(guesses, 4, get(numbers, _LONG)), 5, get(numbers, _SHORT))
    guesses = with_lane(guesses, 6, get(past, at - 1) - guess)
    guesses = with_lane(guesses, 7, get(past, at + min(get(forecaster.neighbours, 0), -2)) - guess)
    signed = with_lane(with_lane(own, 0, lane(above, 2)), 1, lane(above, 3))
    signed = with_lane(with_lane(signed, 2, lane(above, 4)), 3, lane(second, 3))
    signed = with_lane(signed, 4, lane(third, 3))
    store(inputs, 0, _softened(guesses * inverse))
    store(inputs, LANES, _softened(signed * inverse))
    store(inputs, 2 * LANES, log2(absolute(signed) * inverse + 0.25) * 0.5)

    around, scale = load(_AROUND, 0, LANES), lane(averages, _SLOWER) + _TINY
    expected = _column(forecaster, column, 1)
    sizes = with_lane(repeat(np.float32(expected), LANES), 1, get(numbers, _NEAR))
    sizes = with_lane(sizes, 2, total(absolute(second) * around))
    sizes = with_lane(sizes, 3, total(absolute(third) * around))
    sizes = with_lane(sizes, 4, total(absolute(above)) / LANES)
    sizes = with_lane(sizes, 5, get(numbers, _NEAR) * scale / (lane(averages, _ABOVE) + _TINY))
    sizes = with_lane(sizes, 6, total(absolute(load(forecaster.guesses, 0, LANES))))
    sizes = with_lane(sizes, 7, total(absolute(narrowed(load(past, at - LANES, LANES) - guess))) / LANES)
    store(inputs, 3 * LANES, log2(sizes * inverse + 0.125) * 0.5)
    store(inputs, 4 * LANES, log2(averages * inverse + 0.125) * 0.5)

    # Where the value lies, for noise that depends on brightness, and for counts.
    extent = forecaster.highest - forecaster.lowest + 1.0
    levels = with_lane(repeat(np.float32(1), LANES), 1, get(numbers, _BASE) / (lane(averages, _SLOWEST) + _TINY))
    levels = with_lane(levels, 2, min(get(numbers, _BASE), 8.0))
    levels = with_lane(levels, 3, (guess - forecaster.lowest) * inverse)
    levels = with_lane(levels, 4, (guess - forecaster.lowest) / extent * 8)
    levels = with_lane(levels, 5, abs(get(past, at - 1) - get(past, at - 2)) * inverse)
    levels = with_lane(levels, 6, abs(_column(forecaster, column, 0) - forecaster.lowest) * inverse)
    levels = with_lane(levels, 7, abs(get(numbers, _ROW) - guess) * inverse)
    store(inputs, 5 * LANES, with_lane(limited(log2(at_least(levels, 0.0) + 0.06) * 0.4, 4.0), 0, 1.0))


@inline
def _softened(lanes: Lanes) -> Lanes:
    lanes = limited(lanes, 1e4)
    return lanes / square_root(lanes * lanes * 0.125 + 1.0)


@inline
def forecast(forecaster: Forecaster, past: Floats, at: int, column: int) -> tuple[float, float]:
    """The best guess and its scale. The experts are left in `forecaster.experts`."""
    numbers, averages = forecaster.numbers, load(forecaster.averages, 0, LANES)
    own = total(averages * load(_SERIES_BLEND, 0, LANES))
    near = total(absolute(_errors_around(forecaster, at, 0)) * load(_AROUND, 0, LANES))
    base = own + forecaster.near_share * (near - own) + _TINY
    put(numbers, _BASE, base)
    put(numbers, _NEAR, near)
    blend = _regress(forecaster, past, at, column, base)
    put(numbers, _BLEND, blend)
    guess = blend + get(numbers, _LONG) + get(numbers, _SHORT)
    guess = centre = clamp(guess, forecaster.lowest, forecaster.highest)
    scale = base
    if forecaster.network.rate > 0:
        _feed_network(forecaster, past, at, column, guess)
        network.evaluate(forecaster.network)
        centre += base * clamp(network.read_head(forecaster.network, LOCATION), np.float32(-8), np.float32(8))
        stretch = limited(repeat(network.read_head(forecaster.network, SCALE), 4), 8.0)
        scale = base * lane(exp2(stretch), 0) + _TINY
    put(numbers, _CENTRE, centre)
    put(numbers, _SIZE, scale)

    guesses = load(forecaster.guesses, 0, LANES) + (get(numbers, _FIRST_BANK) - centre)
    locations = with_lane(with_lane(repeat(np.float32(0), LANES), 2, lane(guesses, 0)), 3, lane(guesses, 1))
    locations = with_lane(with_lane(locations, 4, lane(guesses, 2)), 5, guess - centre)
    locations = with_lane(locations, 6, get(past, at - 1) - centre)
    store(forecaster.experts, 0, with_lane(locations, 7, get(numbers, _ROW) - centre))
    scales = with_lane(repeat(np.float32(scale * 1.1), LANES), 1, scale * 0.6)
    scales = with_lane(with_lane(scales, 2, lane(averages, _SLOWER)), 3, lane(averages, _FAST) + 0.2 * base)
    scales = with_lane(with_lane(scales, 4, base), 5, base * 0.15)
    scales = with_lane(with_lane(scales, 6, base * 0.3), 7, lane(averages, _DEVIATION))
    store(forecaster.experts, LANES, scales + _TINY)
    return centre, scale


@inline
def _teach_banks(forecaster: Forecaster, number: float, latest: float, weight: float) -> None:
    regressors, keys = forecaster.regressors, forecaster.keys
    banks.teach_bank(forecaster.banks[0], 0, regressors, number - latest, weight)
    if forecaster.banks[1].plan.taps == 0:
        return
    missed = number - get(forecaster.numbers, _FIRST_BANK)
    banks.teach_bank(forecaster.banks[1], get(keys, 1), regressors, missed, weight)
    banks.teach_bank(forecaster.banks[2], get(keys, 2), regressors, missed, weight)
    banks.teach_bank(forecaster.banks[3], get(keys, 3), regressors, missed, weight)
    misses = limited((load(forecaster.guesses, 0, BANKS) - missed) * weight, 8.0)
    losses = load(forecaster.guesses, LANES, BANKS) * _LOSS_KEEP + misses * misses
    store(forecaster.guesses, LANES, limited(losses - total(losses) / BANKS + 1e-9, 100.0))


@inline
def observe(
    forecaster: Forecaster, past: Floats, at: int, row: int, column: int, clock: int
) -> float:
    """Learn from the number now at `at`. Returns its error in units of the scale."""
    numbers, number = forecaster.numbers, get(past, at)
    error, scale, base = number - get(numbers, _CENTRE), get(numbers, _SIZE), get(numbers, _BASE)
    put(forecaster.errors, at, error)
    variance = scale * scale + 0.08
    weight = 1.0 / np.sqrt(variance + error * error / _DEGREES)
    _teach_banks(forecaster, number, get(past, at - 1), weight)

    if forecaster.network.rate > 0:
        slope = error * weight * weight * (1 + 1 / _DEGREES)
        network.pull_head(forecaster.network, LOCATION, np.float32(clamp(slope * base, -4.0, 4.0)))
        network.pull_head(forecaster.network, SCALE, np.float32((slope * error - 1) * scale * scale / variance))
        network.learn(forecaster.network, clock)

    left = clamp(number - get(numbers, _BLEND), -8 * base, 8 * base)
    still = left - get(numbers, _LONG)
    put(numbers, _LONG, clamp(filters.advance(forecaster.long_filter, clock, left, still), -8 * base, 8 * base))
    short = filters.advance(forecaster.short_filter, clock, still, still - get(numbers, _SHORT))
    put(numbers, _SHORT, clamp(short, -8 * base, 8 * base))

    averages, mean = load(forecaster.averages, 0, LANES), get(numbers, _ROW)
    sizes = with_lane(repeat(np.float32(abs(error)), LANES), _DEVIATION, abs(number - mean))
    sizes = with_lane(with_lane(sizes, _ABOVE, get(numbers, _NEAR)), _COLUMN, _column(forecaster, column, 1))
    rates = at_least(load(_RATES, 0, LANES), np.float32(1) / np.float32(clock + 2))
    store(forecaster.averages, 0, averages + (sizes + 1e-6 - averages) * rates)
    put(numbers, _ROW, mean + max(_ROW_RATE, 1 / (clock + 1)) * (number + 1e-9 - mean))
    if len(forecaster.columns) > 0:
        rate = 1.0 / min(row + 1, 1 << forecaster.column_memory)
        means = load(forecaster.columns, 2 * column, 2)
        latest = with_lane(repeat(number, 2), 1, abs(error)) + 1e-9
        store(forecaster.columns, 2 * column, means + (latest - means) * rate)
    return float(error / scale)
