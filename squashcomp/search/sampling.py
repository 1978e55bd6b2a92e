"""Looking at a part of a plane."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.models.plane import Plane

_STRIPS = 4

SORTED_SAMPLE = 4096  # values in a plane's sorted sample

_SAMPLE_STRIPS = 16

GAIN_SAMPLE = 2048


@functools.lru_cache(maxsize=32)
def strips(length: int, wanted: int, shortest: int, most: int = _STRIPS) -> NDArray[np.intp]:
    """Indices of a few evenly spread stretches. The array is shared, so do not change it."""
    if wanted >= length:
        return np.arange(length)
    count = min(max(wanted // shortest, 1), most)
    each = wanted // count
    starts = length * np.arange(count) // count + (length // count - each) // 2
    return (starts[:, None] + np.arange(each)).reshape(-1)


def sample_of(plane: Plane, size: int) -> NDArray[Any]:
    """About so many of the present values."""
    values, count = plane.stored_present, plane.spec.count
    if count > size:
        values = values.take(strips(count - count % _SAMPLE_STRIPS, size, 1, _SAMPLE_STRIPS))
    return plane.widened(values)


def sorted_sample(plane: Plane) -> NDArray[Any]:
    """With any NaNs last."""
    if plane.sorted_sample is None:
        plane.sorted_sample = np.sort(sample_of(plane, SORTED_SAMPLE))
    return plane.sorted_sample


def middle(values: NDArray[Any]) -> Any:
    """A median that is one of the values."""
    ordered = values.copy()
    ordered.partition(len(values) // 2)
    return ordered[len(values) // 2]


def central(values: NDArray[Any], size: int) -> NDArray[Any]:
    """The stretch of at most so many values about the centre of a series."""
    first = max(len(values) // 2 - size // 2, 0)
    return values[first : first + size]


def prediction_gain(plane: Plane) -> float:
    """Roughly the bits saved on each value by coding changes. For white noise it is about −0.4."""
    sample = sample_of(plane, GAIN_SAMPLE).astype(np.float64)
    level = np.log2(1 + np.abs(sample - middle(sample)))
    change = np.log2(1 + np.abs(sample[1:] - sample[:-1]))
    return float(level.mean() - change.mean()) if len(change) else 0.0
