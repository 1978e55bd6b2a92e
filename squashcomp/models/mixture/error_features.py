"""What the errors nearby say about the next one, and the same as inputs for the network."""

from typing import NamedTuple

import numpy as np

from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import (
    Lanes,
    absolute,
    at_least,
    lane,
    load,
    narrowed,
    repeat,
    singles,
    square_root,
    store,
    total,
)
from squashcomp.compiler.machine import get, put
from squashcomp.models.common.padded_rows import PaddedRows
from squashcomp.models.mixture.numerics import LANES, limited, log2
from squashcomp.models.mixture.regression import Regressed, Regression
from squashcomp.models.plane import Floats, Ints, Singles

# Frozen: stored files depend on these constants.
NEIGHBOURS = 3  # earlier rows whose errors are looked at

# Running averages: of the errors' sizes; of the distance from the row's mean; and of the sizes that
# the row before and the column led one to expect, against which this row is compared.
FAST, MEDIUM, SLOW, SLOWER, SLOWEST, DEVIATION, ABOVE, COLUMN = range(LANES)
_RATES = np.array([1 / 3, 1 / 10, 1 / 32, 1 / 128, 1 / 1024, 1 / 64, 1 / 128, 1 / 128], np.float32)
_OWN_BLEND = np.array([0.2, 0.4, 0.25, 0.15, 0, 0, 0, 0], np.float32)
_AROUND = np.array([0.04, 0.08, 0.18, 0.4, 0.18, 0.08, 0.04, 0], np.float32)
_BEFORE = 3  # columns by which `_AROUND` starts before the current one
_ROW_RATE, _NEAR_COLUMN_RATE = 1 / 48, 1 / 12
_KEEP_NORMAL = 1e-6  # added to what decays, so that it never becomes subnormal


class ErrorFeatures(NamedTuple):
    errors: Singles  # signed, laid out as the padded rows
    neighbours: Ints  # offsets of earlier rows on the padded rows, or 0
    averages: Singles
    row_mean: Floats  # one number
    column_means: Floats  # these three are empty for a single row
    column_sizes: Singles  # of the errors, over the same long memory
    recent_sizes: Singles  # over a short one; starts _BEFORE columns early
    column_memory: int  # log2 of rows
    near_share: float  # of the base scale, that comes from the row before
    least_scale: float


def fresh_error_features(padded: PaddedRows, picture: bool, counts: bool) -> ErrorFeatures:
    columns = padded.width + LANES if padded.rows > 1 else 0
    return ErrorFeatures(
        np.zeros(len(padded.past), np.float32),
        np.zeros(NEIGHBOURS, np.int64),
        np.ones(LANES, np.float32),
        np.zeros(1),
        np.zeros(columns),
        np.zeros(columns, np.float32),
        np.zeros(columns, np.float32),
        column_memory=7 if counts else 5,
        near_share=0.5 if picture else 0.0,
        least_scale=1.5 if counts else 1 / 32,
    )


@inline
def _errors_around(features: ErrorFeatures, at: int, slot: int) -> Lanes:
    offset = get(features.neighbours, slot)
    if offset == 0:
        return repeat(np.float32(0), LANES)
    return load(features.errors, at + offset - _BEFORE, LANES)


@inline
def _size(errors: Lanes) -> np.float32:
    return np.float32(total(absolute(errors) * load(_AROUND, 0, LANES)))


@inline
def means(features: ErrorFeatures, column: int) -> tuple[float, float]:
    """Of this column's numbers, and of this row's."""
    column_mean = get(features.column_means, column) if len(features.column_means) else 0.0
    return column_mean, get(features.row_mean, 0)


@inline
def base_scale(features: ErrorFeatures, at: int) -> float:
    own = total(load(features.averages, 0, LANES) * load(_OWN_BLEND, 0, LANES))
    near = _size(_errors_around(features, at, 0))
    return float(own + features.near_share * (near - own) + features.least_scale)


@inline
def _softened(lanes: Lanes) -> Lanes:
    lanes = limited(lanes, 1e4)
    return lanes / square_root(lanes * lanes * 0.125 + 1.0)


@inline
def _logged(sizes: Lanes) -> Lanes:
    return limited(log2(at_least(sizes, 0.0) + 0.125) * 0.5, 5.0)


@inline
def _other_guesses(made: Regressed, row_mean: float, above: float) -> Lanes:
    """How far each lies from the regression's."""
    guess = made.filtered
    banks = made.others + (made.first - guess)
    offsets = (
        lane(banks, 0),
        lane(banks, 1),
        lane(banks, 2),
        lane(banks, 3),
        guess - made.blend,
        row_mean - guess,
        made.latest - guess,
        above - guess,
    )
    return singles(offsets)


@inline
def _nearest_errors(own: Lanes, above: Lanes, second: Lanes, third: Lanes) -> Lanes:
    behind = lane(own, LANES - 1), lane(own, LANES - 2), lane(own, LANES - 3)
    beside = lane(above, _BEFORE - 1), lane(above, _BEFORE), lane(above, _BEFORE + 1)
    farther = lane(second, _BEFORE), lane(third, _BEFORE)
    return singles(behind + beside + farther)


@inline
def _expected_sizes(
    features: ErrorFeatures, made: Regressed, column: int, above: Lanes, second: Lanes, third: Lanes
) -> Lanes:
    """The size of the next error, going by the column, the earlier rows and the banks' discord."""
    averages = load(features.averages, 0, LANES)
    usual = recent = np.float32(0)
    if len(features.column_sizes) > 0:
        usual = get(features.column_sizes, column)
        recent = total(load(features.recent_sizes, column, LANES)) / np.float32(LANES)
    level = lane(averages, SLOWER) + features.least_scale
    like_above = _size(above) * level / (lane(averages, ABOVE) + features.least_scale)
    like_column = usual * level / (lane(averages, COLUMN) + features.least_scale)
    expected = usual, recent, like_column, like_above
    seen = _size(above), _size(second), _size(third), total(absolute(made.others))
    return singles(expected + seen)


@inline
def feed(
    inputs: Singles,
    features: ErrorFeatures,
    regression: Regression,
    made: Regressed,
    past: Floats,
    place: tuple[int, int],
    base: float,
) -> None:
    """Offsets in units of the base scale, and sizes as logarithms in those units."""
    (at, column), guess, unit = place, made.filtered, np.float32(1.0 / base)
    column_mean, row_mean = means(features, column)
    value_above = get(past, at + min(get(features.neighbours, 0), -2))
    store(inputs, 0, _softened(_other_guesses(made, row_mean, value_above) * unit))

    own, above = load(features.errors, at - LANES, LANES), _errors_around(features, at, 0)
    second, third = _errors_around(features, at, 1), _errors_around(features, at, 2)
    errors = _nearest_errors(own, above, second, third) * unit
    store(inputs, LANES, _softened(errors))
    store(inputs, 2 * LANES, _logged(absolute(errors) + 0.125))
    sizes = _expected_sizes(features, made, column, above, second, third)
    store(inputs, 3 * LANES, _logged(sizes * unit))
    store(inputs, 4 * LANES, _logged(load(features.averages, 0, LANES) * unit))

    # Where the value lies, for noise that depends on brightness, and for counts.
    height, extent = guess - regression.lowest, regression.highest - regression.lowest + 1.0
    wandering = total(absolute(narrowed(load(past, at - LANES, LANES) - guess))) / LANES
    standing = (
        height * unit,
        (regression.highest - guess) * unit,
        wandering * unit,
        abs(row_mean - guess) * unit,
        min(base, 8.0),
        8 * height / extent,
        (column_mean - regression.lowest) * unit,
        4.0,  # a constant input, as a bias
    )
    store(inputs, 5 * LANES, _logged(singles(standing)))


@inline
def _note_column(
    features: ErrorFeatures, row: int, column: int, number: float, size: float
) -> None:
    rate = 1.0 / min(row + 1, 1 << features.column_memory)
    mean, usual = get(features.column_means, column), get(features.column_sizes, column)
    put(features.column_means, column, mean + rate * (number + _KEEP_NORMAL - mean))
    put(features.column_sizes, column, usual + rate * (size - usual))
    recent, rate = get(features.recent_sizes, column + _BEFORE), max(rate, _NEAR_COLUMN_RATE)
    put(features.recent_sizes, column + _BEFORE, recent + rate * (size - recent))


@inline
def note_error(
    features: ErrorFeatures,
    place: tuple[int, int],
    row: int,
    clock: int,
    number: float,
    error: float,
) -> None:
    (at, column), size, mean = place, abs(error) + _KEEP_NORMAL, get(features.row_mean, 0)
    put(features.errors, at, error)
    put(
        features.row_mean,
        0,
        mean + max(_ROW_RATE, 1 / (clock + 1)) * (number + _KEEP_NORMAL - mean),
    )
    usual = np.float32(0)
    if len(features.column_sizes) > 0:
        usual = get(features.column_sizes, column)
        _note_column(features, row, column, number, size)
    above = _size(_errors_around(features, at, 0))
    latest = singles((size, size, size, size, size, abs(number - mean), above, usual))
    averages = load(features.averages, 0, LANES)
    rates = at_least(load(_RATES, 0, LANES), np.float32(1) / np.float32(clock + 2))
    store(features.averages, 0, averages + (latest + _KEEP_NORMAL - averages) * rates)
