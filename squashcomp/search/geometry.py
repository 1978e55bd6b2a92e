"""Choosing a plane's geometry and windows, and a crop that stands in for it in trials."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from squashcomp.models.common.geometry import MAX_PERIOD, MIN_PERIOD, MIN_WIDTH, Geometry
from squashcomp.models.common.padded_rows import NEAREST_WINDOW, WINDOW
from squashcomp.models.plane import Ints, Plane, PlaneSpec
from squashcomp.search.periods import find_period
from squashcomp.search.references import find_reference_rows
from squashcomp.search.sampling import strips

_CHANNEL_ASPECT = 16  # rows so much longer than they are many are channels
_MIN_CHANNEL = 256  # values that pay for a channel's own weights
_QUICK_SAMPLES, _THOROUGH_SAMPLES = 512, 2048  # columns from which reference rows are chosen

# Rows that look like a picture are channels if far rows help them more than their neighbours do.
_MIN_SHUFFLED_ROWS, _SHUFFLE_TEST_ROWS, _SHUFFLE_TEST_SAMPLES = 8, 32, 256
_WORTHWHILE_BITS = 0.2  # saved by a row's two best reference rows
_NEAR_LAG = 2
_CHANNEL_STRIP, _MIN_CROP_CHANNELS = 2048, 4
_CROP_HEIGHT, _MIN_CROP_HEIGHT, _PICTURE_STRIP = 24, 8, 16  # rows
_MIN_CROP_WIDTH = 64
_CROP_SLICES = 3  # along the axis before the rows; any further axis keeps one fewer


def plain_geometry(spec: PlaneSpec) -> Geometry:
    """What the shape alone suggests: a picture, or channels that do not help each other yet."""
    shape = spec.shape
    if len(shape) == 1 or shape[-1] < MIN_WIDTH:
        return Geometry((spec.size,), given=len(spec.references))
    long_rows = shape[-1] >= max(_MIN_CHANNEL, _CHANNEL_ASPECT * math.prod(shape[:-1]))
    return Geometry(shape, picture=not long_rows)


def _are_shuffled_channels(rows: Ints) -> bool:
    count, width = rows.shape
    if width < 2 * _MIN_CHANNEL or count < _MIN_SHUFFLED_ROWS:
        return False
    reference_rows, saved = find_reference_rows(
        rows[count // 3 :][:_SHUFFLE_TEST_ROWS], _SHUFFLE_TEST_SAMPLES
    )
    helped = saved[:, :2].sum(axis=1).mean() > _WORTHWHILE_BITS
    return bool(helped and np.median(reference_rows[1:, 0]) > _NEAR_LAG)


def choose_geometry(plane: Plane, thorough: bool, cycles: bool) -> Geometry:
    """Refine the plain geometry from the values."""
    plain = plain_geometry(plane.spec)
    rows = plain.arrange(plane.stored)
    if len(rows) == 1:
        return replace(plain, period=find_period(rows[0], MIN_PERIOD, MAX_PERIOD) if cycles else 0)
    if not plain.picture:
        samples = _THOROUGH_SAMPLES if thorough else _QUICK_SAMPLES
        return replace(plain, reference_rows=find_reference_rows(rows, samples)[0])
    if len(plain.shape) == 2 and _are_shuffled_channels(rows):
        return replace(
            plain, picture=False, reference_rows=find_reference_rows(rows, _QUICK_SAMPLES)[0]
        )
    return plain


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
    spec = plane.spec
    if 2 * size >= spec.size:
        return plane, geometry
    shape = geometry.shape if geometry.picture else (geometry.rows, geometry.width)
    mesh = _crop_indices(shape, geometry.picture, size)
    part = np.ascontiguousarray(plane.stored.reshape(shape)[mesh], spec.dtype)
    absent = None if spec.absent is None else spec.absent.reshape(shape)[mesh]
    if geometry.rows == 1:
        part, absent = part[0], None if absent is None else absent[0]
    columns = mesh[-1].reshape(-1)
    references = tuple(column[columns] for column in spec.references)
    contexts = tuple(column[columns] for column in spec.contexts)
    period = geometry.period if 2 * geometry.period <= part.shape[-1] else 0
    small = replace(geometry, shape=part.shape, period=period)
    part_spec = PlaneSpec(part.shape, spec.dtype, absent, references, contexts, spec.levels)
    return Plane(part, part_spec), small


def own_windows(count: int, skip: int = 0) -> list[tuple[int, int]]:
    return [(0, NEAREST_WINDOW - WINDOW * window) for window in range(skip, count)]


def candidate_windows(geometry: Geometry) -> Ints:
    """Windows that may help, the likeliest first."""
    slots = geometry.lags.shape[1]
    if geometry.picture and len(geometry.shape) == 2:
        windows = [*own_windows(1), (1, -1), (1, -5), (2, -2), (3, -2), (1, 3), (2, 2), (2, -6)]
        windows += [(4, -2), (3, 2), (3, -6), *own_windows(4, 1)]
    elif geometry.picture:
        windows = [*own_windows(1), (1, -1), (3, -2), (2, -2), (4, -1), (5, -1), (1, -5)]
        windows += [(slot, -1) for slot in range(6, slots + 1)] + [(1, 3), (3, 2), (2, 2)]
    else:
        windows = own_windows(2)
        if geometry.period > 2 * WINDOW + 2:
            windows += [(0, -geometry.period - 2)]
        windows += [(slot, shift) for slot in range(1, slots + 1) for shift in (-2, -6)]
        windows += [(slot, 2) for slot in range(1, min(slots, 2) + 1)] + own_windows(4, 2)
        windows += [(1, -10), (1, 6), (1, -14)][: 3 * slots] + own_windows(8, 4)
    return np.array(windows, np.int64)
