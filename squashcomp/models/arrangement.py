"""The encoder's search for a plane's geometry, and for a small plane that stands in for it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import kernel
from squashcomp.models.frame import Floats, Frame, Ints, Plane
from squashcomp.models.geometry import MAX_PERIOD, MIN_PERIOD, MIN_WIDTH, Geometry
from squashcomp.models.gram import add_samples, padded_size

_HELPERS = 6
_GROUP = 128  # rows that are compared with each other
_CHANNEL_ASPECT = 16  # rows so much longer than they are many are channels
_MIN_CHANNEL = 256  # values that pay for a channel's own weights
_WORTHWHILE_BITS = 0.2
_STRIPS = 4


@kernel
def _pick_helpers(
    samples: Floats, gram: Floats, helpers: Ints, gains: Floats, basis: Floats, left: Floats
) -> None:
    """Forward selection among earlier rows, by what is left of each after those chosen."""
    add_samples(gram, samples, len(samples))
    for row in range(1, len(helpers)):
        for other in range(row + 1):
            left[0, other], left[1, other] = gram[other, other], gram[other, row]
        for slot in range(min(row, helpers.shape[1])):
            best, gain = 0, -1.0
            for other in range(row):
                explained = left[1, other] ** 2 / (
                    left[0, other] + 1e-6 * gram[other, other] + 1e-9
                )
                # A small bias towards near rows settles ties, and makes the lags cheap to store.
                explained += 1e-9 * other
                if explained > gain and left[0, other] >= 0:
                    best, gain = other, explained
            helpers[row, slot] = row - best
            gains[row, slot] = -0.5 * np.log2(max(1 - gain / (left[0, row] + 1e-3), 1e-4))
            length = np.sqrt(left[0, best] + 1e-6 * gram[best, best] + 1e-9)
            along = left[1, best] / length
            for other in range(row + 1):
                part = gram[min(best, other), max(best, other)]
                for earlier in range(slot):
                    part -= basis[earlier, best] * basis[earlier, other]
                basis[slot, other] = part / length
                if left[0, other] >= 0:
                    left[0, other] = max(left[0, other] - basis[slot, other] ** 2, 0.0)
                left[1, other] -= basis[slot, other] * along
            left[0, best] = -1.0


def find_helpers(rows: NDArray[Any], samples: int) -> tuple[Ints, Floats]:
    """For each row, the lags of those that best explain its changes, and the bits each saves."""
    count, width = rows.shape
    columns = np.linspace(1, width - 1, min(samples, width - 1)).astype(np.intp)
    changes = (rows[:, columns] - rows[:, columns - 1]).astype(np.float64)
    # Spikes must not decide, but a common factor for each column keeps linear relations whole.
    changes /= np.abs(changes).mean(axis=1, keepdims=True) + 1e-300
    changes /= np.sqrt((changes * changes).mean(axis=0) + 0.25)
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
    middle = len(series) // 2
    changes = np.diff(series[max(middle - MAX_PERIOD, 0) : middle + MAX_PERIOD].astype(np.float64))
    if len(changes) < 8 * MIN_PERIOD:
        return 0
    changes = np.sign(changes) * np.sqrt(np.abs(changes))
    spectrum = np.fft.rfft(changes - changes.mean(), 2 << len(changes).bit_length())
    correlation = np.fft.irfft(spectrum.real**2 + spectrum.imag**2)[: len(changes) // 2]
    # A peak counts by how far it stands above everything before it: mere smoothness only decays.
    trough = np.minimum.accumulate(correlation[1:]).clip(0)
    rise = (correlation[1:] - trough)[MIN_PERIOD - 1 :]
    lag = int(rise.argmax())
    return lag + MIN_PERIOD if rise[lag] > max(0.2, 6 / len(changes) ** 0.5) * correlation[0] else 0


def plain_geometry(frame: Frame) -> Geometry:
    """What the shape alone suggests: a picture, or channels that do not help each other yet."""
    shape = frame.shape
    if len(shape) == 1 or shape[-1] < MIN_WIDTH:
        return Geometry((frame.size,), given=len(frame.references))
    long_rows = shape[-1] >= max(_MIN_CHANNEL, _CHANNEL_ASPECT * math.prod(shape[:-1]))
    return Geometry(shape, picture=not long_rows)


def choose_geometry(rows: Ints, plain: Geometry, thorough: bool, cycles: bool) -> Geometry:
    """Refine a plain geometry from the rows that it arranged."""
    count, samples = len(rows), 2048 if thorough else 512
    if count == 1:
        return replace(plain, period=find_period(rows[0]) if cycles else 0)
    if not plain.picture:
        return replace(plain, helpers=find_helpers(rows, samples)[0])
    if len(plain.shape) == 2 and plain.width >= 2 * _MIN_CHANNEL and count >= 8:
        helpers, saved = find_helpers(rows[count // 3 :][:32], 256)
        if saved[:, :2].sum(axis=1).mean() > _WORTHWHILE_BITS and np.median(helpers[1:, 0]) > 2:
            return replace(plain, picture=False, helpers=find_helpers(rows, 512)[0])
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
    if not picture:
        rows = min(math.prod(shape[:-1]), max(size // 2048, 4))
        return np.ix_(np.arange(rows), strips(shape[-1], max(size // rows, 64), 2048))
    axes = [
        strips(length, 2 + (axis == len(shape) - 3), 3) for axis, length in enumerate(shape[:-2])
    ]
    each = size // math.prod(len(axis) for axis in axes)
    columns = strips(shape[-1], max(each // 24, 64), shape[-1])
    return np.ix_(*axes, strips(shape[-2], max(each // len(columns), 8), 16), columns)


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
