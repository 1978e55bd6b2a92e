"""The encoder's search for a plane's geometry, and for a small plane that stands in for it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline, kernel
from squashcomp.models.frame import Floats, Frame, Ints, Plane, central
from squashcomp.models.geometry import MAX_PERIOD, MIN_PERIOD, MIN_WIDTH, Geometry
from squashcomp.models.gram import add_samples, padded_size

_HELPERS = 6
_GROUP = 128  # rows that are compared with each other
_CHANNEL_ASPECT = 16  # rows so much longer than they are many are channels
_MIN_CHANNEL = 256  # values that pay for a channel's own weights
_QUICK_SAMPLES, _THOROUGH_SAMPLES = 512, 2048  # columns from which helpers are chosen
_RELATIVE_RIDGE, _RIDGE = 1e-6, 1e-9
_NEARNESS_BIAS = 1e-9  # settles ties in favour of near rows, whose lags are cheap to store
_SILENCE = 1e-3  # squares so small leave nothing to explain
_LEAST_LEFT = 1e-4  # the share of a row's squares that no helper is believed to explain
_QUIET_COLUMN = 0.25  # added to each column's mean square, so that quiet ones are not magnified
_SQUARES, _PRODUCTS = range(2)  # what is left of each row's products with itself, and the target

# Rows that look like a picture are channels if far rows help them more than their neighbours do.
_MIN_SHUFFLED_ROWS, _SHUFFLE_TEST_ROWS, _SHUFFLE_TEST_SAMPLES = 8, 32, 256
_WORTHWHILE_BITS = 0.2  # saved by a row's two best helpers
_NEAR_LAG = 2

_MIN_FOR_PERIOD = 8 * MIN_PERIOD
_MIN_CORRELATION, _CHANCE_DEVIATIONS = 0.2, 6

_STRIPS = 4
_CHANNEL_STRIP, _MIN_CROP_CHANNELS = 2048, 4
_CROP_HEIGHT, _MIN_CROP_HEIGHT, _PICTURE_STRIP = 24, 8, 16  # rows
_MIN_CROP_WIDTH = 64
_CROP_SLICES = 3  # along the axis before the rows; any further axis keeps one fewer


@inline
def _padded_squares(gram: Floats, left: Floats, row: int) -> float:
    return float(left[_SQUARES, row] + _RELATIVE_RIDGE * gram[row, row] + _RIDGE)


@inline
def _best_helper(gram: Floats, left: Floats, row: int) -> tuple[int, float]:
    """The earlier row, of those not yet taken, that explains most squares, and how many."""
    best, gain = 0, -1.0
    for other in range(row):
        explained = left[_PRODUCTS, other] ** 2 / _padded_squares(gram, left, other)
        explained += _NEARNESS_BIAS * other
        if explained > gain and left[_SQUARES, other] >= 0:
            best, gain = other, explained
    return best, gain


@inline
def _take_helper(gram: Floats, basis: Floats, left: Floats, row: int, slot: int, best: int) -> None:
    """Remove its direction from the other rows. Negative squares mark it as taken."""
    length = np.sqrt(_padded_squares(gram, left, best))
    along = left[_PRODUCTS, best] / length
    for other in range(row + 1):
        part = gram[min(best, other), max(best, other)]
        for earlier in range(slot):
            part -= basis[earlier, best] * basis[earlier, other]
        basis[slot, other] = part / length
        if left[_SQUARES, other] >= 0:
            left[_SQUARES, other] = max(left[_SQUARES, other] - basis[slot, other] ** 2, 0.0)
        left[_PRODUCTS, other] -= basis[slot, other] * along
    left[_SQUARES, best] = -1.0


@kernel
def _pick_helpers(
    samples: Floats, gram: Floats, helpers: Ints, gains: Floats, basis: Floats, left: Floats
) -> None:
    """Forward selection among earlier rows, by what is left of each after those chosen."""
    add_samples(gram, samples, len(samples))
    for row in range(1, len(helpers)):
        for other in range(row + 1):
            left[_SQUARES, other], left[_PRODUCTS, other] = gram[other, other], gram[other, row]
        for slot in range(min(row, helpers.shape[1])):
            best, gain = _best_helper(gram, left, row)
            unexplained = 1 - gain / (left[_SQUARES, row] + _SILENCE)
            helpers[row, slot] = row - best
            gains[row, slot] = -0.5 * np.log2(max(unexplained, _LEAST_LEFT))
            _take_helper(gram, basis, left, row, slot, best)


def find_helpers(rows: NDArray[Any], samples: int) -> tuple[Ints, Floats]:
    """For each row, the lags of those that best explain its changes, and the bits each saves."""
    count, width = rows.shape
    columns = np.linspace(1, width - 1, min(samples, width - 1)).astype(np.intp)
    changes = (rows[:, columns] - rows[:, columns - 1]).astype(np.float64)
    # Spikes must not decide, but a common factor for each column keeps linear relations whole.
    changes /= np.abs(changes).mean(axis=1, keepdims=True) + 1e-300
    changes /= np.sqrt((changes * changes).mean(axis=0) + _QUIET_COLUMN)
    helpers = np.zeros((count, min(_HELPERS, count - 1)), np.int64)
    gains, done = np.zeros(helpers.shape), 0
    while done < count:
        first = max(done - _GROUP // 2, 0)
        group = changes[first : first + _GROUP]
        size = padded_size(len(group))
        padded = np.zeros((len(columns), size))
        padded[:, : len(group)] = group.T
        found = np.zeros((len(group), helpers.shape[1]), np.int64)
        scratch = np.zeros((_HELPERS, size)), np.zeros((2, size))
        saved = np.zeros(found.shape)
        _pick_helpers(padded, np.zeros((size, size)), found, saved, *scratch)
        gains[done : first + len(group)] = saved[done - first :]
        helpers[done : first + len(group)] = found[done - first :]
        done = first + len(group)
    return helpers, gains


def find_period(series: NDArray[Any]) -> int:
    """The lag beyond the nearest few at which a series' changes recur most strongly, or 0."""
    changes = np.diff(central(series, 2 * MAX_PERIOD).astype(np.float64))
    if len(changes) < _MIN_FOR_PERIOD:
        return 0
    changes = np.sign(changes) * np.sqrt(np.abs(changes))
    spectrum = np.fft.rfft(changes - changes.mean(), 2 << len(changes).bit_length())
    correlation = np.fft.irfft(spectrum.real**2 + spectrum.imag**2)[: len(changes) // 2]
    # A peak counts by how far it stands above everything before it: mere smoothness only decays.
    trough = np.minimum.accumulate(correlation[1:]).clip(0)
    rise = (correlation[1:] - trough)[MIN_PERIOD - 1 :]
    lag = int(rise.argmax())
    least = max(_MIN_CORRELATION, _CHANCE_DEVIATIONS / len(changes) ** 0.5)
    return lag + MIN_PERIOD if rise[lag] > least * correlation[0] else 0


def plain_geometry(frame: Frame) -> Geometry:
    """What the shape alone suggests: a picture, or channels that do not help each other yet."""
    shape = frame.shape
    if len(shape) == 1 or shape[-1] < MIN_WIDTH:
        return Geometry((frame.size,), given=len(frame.references))
    long_rows = shape[-1] >= max(_MIN_CHANNEL, _CHANNEL_ASPECT * math.prod(shape[:-1]))
    return Geometry(shape, picture=not long_rows)


def _are_shuffled_channels(rows: Ints) -> bool:
    count, width = rows.shape
    if width < 2 * _MIN_CHANNEL or count < _MIN_SHUFFLED_ROWS:
        return False
    helpers, saved = find_helpers(rows[count // 3 :][:_SHUFFLE_TEST_ROWS], _SHUFFLE_TEST_SAMPLES)
    helped = saved[:, :2].sum(axis=1).mean() > _WORTHWHILE_BITS
    return bool(helped and np.median(helpers[1:, 0]) > _NEAR_LAG)


def choose_geometry(rows: Ints, plain: Geometry, thorough: bool, cycles: bool) -> Geometry:
    """Refine a plain geometry from the rows that it arranged."""
    if len(rows) == 1:
        return replace(plain, period=find_period(rows[0]) if cycles else 0)
    if not plain.picture:
        samples = _THOROUGH_SAMPLES if thorough else _QUICK_SAMPLES
        return replace(plain, helpers=find_helpers(rows, samples)[0])
    if len(plain.shape) == 2 and _are_shuffled_channels(rows):
        return replace(plain, picture=False, helpers=find_helpers(rows, _QUICK_SAMPLES)[0])
    return plain


def strips(length: int, wanted: int, shortest: int) -> NDArray[np.intp]:
    """Indices of a few evenly spread stretches."""
    if wanted >= length:
        return np.arange(length)
    count = min(max(wanted // shortest, 1), _STRIPS)
    each = wanted // count
    starts = length * np.arange(count) // count + (length // count - each) // 2
    return (starts[:, None] + np.arange(each)).reshape(-1)


def _crop_indices(shape: tuple[int, ...], picture: bool, size: int) -> tuple[NDArray[np.intp], ...]:
    """An open mesh into `shape` that picks about `size` values with the same neighbourhoods."""
    *outer, height, width = shape
    if not picture:
        rows = min(height, max(size // _CHANNEL_STRIP, _MIN_CROP_CHANNELS))
        columns = strips(width, max(size // rows, _MIN_CROP_WIDTH), _CHANNEL_STRIP)
        return np.ix_(np.arange(rows), columns)
    slices = [strips(length, _CROP_SLICES - 1, _CROP_SLICES) for length in outer[:-1]]
    slices += [strips(length, _CROP_SLICES, _CROP_SLICES) for length in outer[-1:]]
    each = size // math.prod(map(len, slices))
    columns = strips(width, max(each // _CROP_HEIGHT, _MIN_CROP_WIDTH), width)
    lines = strips(height, max(each // len(columns), _MIN_CROP_HEIGHT), _PICTURE_STRIP)
    return np.ix_(*slices, lines, columns)


def crop(plane: Plane, geometry: Geometry, size: int) -> tuple[Plane, Geometry]:
    """A small plane like the given one, for trials."""
    frame = plane.frame
    if 2 * size >= frame.size:
        return plane, geometry
    shape = geometry.shape if geometry.picture else (geometry.rows, geometry.width)
    mesh = _crop_indices(shape, geometry.picture, size)
    part = np.ascontiguousarray(plane.values.reshape(shape)[mesh])
    absent = None if frame.absent is None else frame.absent.reshape(shape)[mesh]
    if geometry.rows == 1:
        part, absent = part[0], None if absent is None else absent[0]
    columns = mesh[-1].reshape(-1)
    references = tuple(column[columns] for column in frame.references)
    contexts = tuple(column[columns] for column in frame.contexts)
    period = geometry.period if 2 * geometry.period <= part.shape[-1] else 0
    small = replace(geometry, shape=part.shape, period=period)
    part_frame = Frame(part.shape, frame.dtype, absent, references, contexts, frame.levels)
    return Plane(part, part_frame), small
