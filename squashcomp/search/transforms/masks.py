"""Finding values that stand apart from the rest: one constant, a fill, NaNs, outliers."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.models.plane import Mask, Plane
from squashcomp.search.sampling import SORTED_SAMPLE, middle, sample_of, sorted_sample
from squashcomp.transforms.base import Split, bits_of, ordered
from squashcomp.transforms.float_bits import Ordered
from squashcomp.transforms.masks import Constant, Masked

_MIN_RANKED = 32  # fewer values have no bulk to speak of
_VALUES_PER_TRIMMED = 100  # the bulk leaves out one in so many at each end
_WILD = 1000  # times the range of the bulk
_INTEGER_SLACK = 100  # added to that range, since counts that are mostly 0 or 1 may still leap
_FAR_DIVISOR = 30  # a value that is this fraction of the way to being wild lies in the tail

_MIN_FILL_SHARE, _MIN_FILLS = 1 / 256, 4
_VALUES_PER_FILL = 4  # in the smallest sample that is searched
_INNER_FILL_FACTOR = 32  # a zero amid the other values must be so much commoner
_MIN_INSIDE = 8  # changes that touch no fill
_USUAL_TENTHS = 9  # of those changes, the smallest, make the usual one
_INTEGER_JUMP = 4  # among integers, a jump this small means nothing
_FILL_JUMP, _SURE_JUMP = 2, 20  # times the usual change between neighbours

_MIN_SPIKED_PLANE = 1 << 14  # values; fewer are priced by too small a crop to show a mask's cost
_MIN_SPIKE_SHARE = 1 / 32
_SPIKE_FACTOR = 16  # the spike, and all the rest, must be so much commoner than a value beside it


def split_ordered(plane: Plane) -> Split:
    return Split(Ordered(), Ordered().split(plane), certain=False)


def find_constant(plane: Plane) -> Split | None:
    bits = bits_of(plane.stored_present)
    if not len(bits):
        return Split(Constant(0), [])
    if bits[0] != bits[-1] or bits[0] != bits[len(bits) // 2] or np.count_nonzero(bits != bits[0]):
        return None
    return Split(Constant(int(ordered(plane.widened(plane.stored_present[:1]))[0])), [])


def set_aside(plane: Plane, places: Mask) -> Split:
    return Split(Masked(), Masked().split(plane, places))


def find_wild(plane: Plane) -> Split | None:
    """Set aside what is not finite, or so far from the bulk that it would blind a predictor."""
    lowest, highest = plane.bounds
    if not (math.isfinite(lowest) and math.isfinite(highest)):
        if not np.isfinite(plane.present).any():  # there is no bulk to set them aside from
            return split_ordered(plane)._replace(certain=True)
        return set_aside(plane, ~np.isfinite(plane.values))
    sample = sorted_sample(plane)
    trim = len(sample) // _VALUES_PER_TRIMMED + 1
    if len(sample) < _MIN_RANKED or sample[trim] == sample[-1 - trim]:
        return None
    low, high = float(sample[trim]), float(sample[-1 - trim])
    margin = _WILD * (high - low + (_INTEGER_SLACK if plane.spec.dtype.kind == "i" else 0))
    if float(lowest) >= low - margin and float(highest) <= high + margin:
        return None
    wide = plane.values.astype(np.float64, copy=False)
    wild = plane.spec.among_present((wide < low - margin) | (wide > high + margin))
    # A heavy tail has many values on the way out. Setting its end aside would gain nothing.
    tail = margin / _FAR_DIVISOR
    far = (plane.present < low - tail) | (plane.present > high + tail)
    return set_aside(plane, wild) if 2 * np.count_nonzero(wild) > np.count_nonzero(far) else None


def _likely_fills(sample: NDArray[Any], ranked: NDArray[Any]) -> list[Any]:
    """The least value, zero and the greatest, where they are common."""
    span = max(int(len(sample) * _MIN_FILL_SHARE), _MIN_FILLS)
    if len(sample) <= _VALUES_PER_FILL * span:
        return []
    ends = (ranked[0], ranked[span]), (ranked[-1], ranked[-1 - span])
    fills = {end for end, near in ends if end == near}
    if ranked[0] < 0 < ranked[-1] and np.count_nonzero(sample == 0) > _INNER_FILL_FACTOR * span:
        fills.add(sample.dtype.type(0))
    return sorted(fills)


def find_fill(plane: Plane) -> Split | None:
    """Set aside a common value that its neighbours jump to and from: padding, or 'no reading'."""
    sample = sample_of(plane, SORTED_SAMPLE)
    fills = _likely_fills(sample, sorted_sample(plane))
    if not fills:
        return None
    changes = np.abs(np.diff(sample.astype(np.float64)))
    for fill in fills:
        filled = sample == fill
        edges, inside = filled[1:] != filled[:-1], ~(filled[1:] | filled[:-1])
        others = changes[inside]
        if len(others) < _MIN_INSIDE or not edges.any() or not others.any():
            continue
        usual = np.sort(others)[: math.ceil(_USUAL_TENTHS * len(others) / 10)].mean()
        jump = middle(changes[edges]) - (_INTEGER_JUMP if sample.dtype.kind == "i" else 0)
        if jump > _FILL_JUMP * usual:
            split = set_aside(plane, plane.stored == fill.item())
            return split._replace(certain=jump > _SURE_JUMP * usual)
    return None


def find_spike(plane: Plane) -> Split | None:
    """Set aside a zero or a clipping limit that is far commoner than the values beside it."""
    if plane.spec.count < _MIN_SPIKED_PLANE:
        return None
    ranked = sorted_sample(plane)
    spikes = []
    for value in sorted({ranked[0], ranked.dtype.type(0), ranked[-1]}):
        start, end = ranked.searchsorted(value), ranked.searchsorted(value, "right")
        if not _MIN_SPIKE_SHARE * len(ranked) <= end - start < len(ranked):
            continue
        beside = ranked[[place for place in (start - 1, end) if 0 <= place < len(ranked)]]
        uses = (ranked.searchsorted(beside, "right") - ranked.searchsorted(beside)).max()
        if _SPIKE_FACTOR * uses < min(end - start, len(ranked) - (end - start)):
            spikes.append(plane.stored == value.item())
    if not spikes:
        return None
    return set_aside(plane, np.logical_or.reduce(spikes))._replace(certain=False)
