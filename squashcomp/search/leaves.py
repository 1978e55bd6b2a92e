"""Choosing the numeric model for a plane of integers that no transform simplifies further."""

import math
from itertools import pairwise

import numpy as np

from squashcomp.models import listing, short
from squashcomp.models.common.alphabet import SignFold
from squashcomp.models.lane import codec as lane
from squashcomp.models.plane import Ints, Plane
from squashcomp.payload.planes import leaf
from squashcomp.search.geometry import choose_geometry
from squashcomp.search.lane.plan import plan, taps_in_rows
from squashcomp.search.lane.trial import finish
from squashcomp.search.levels import Level
from squashcomp.search.sampling import middle, sorted_sample

_LISTED = 256  # up to so many values may be cheapest as a plain list
_ONLY_LISTED = 8
_LEAST_TUNED = 3 << 14  # values; on fewer, tuning would take longer than all the rest
_LEAST_FOR_MIXTURE = 32
_CLUSTERED_BITS = 9  # of the widest interquartile range that tokens reach without a shift
_FIRST_VALUES = 10  # whose changes give the first scale


def _unsearched(plane: Plane, level: Level) -> list[bytes]:
    spec, payloads = plane.spec, []
    if spec.count <= _LISTED:
        payloads.append(leaf(listing, encode_list(plane)))
    most = min(level.short_model_below, short.MAX_SIZE)
    if spec.count > _ONLY_LISTED and spec.size < most:
        payloads.append(leaf(short, encode_short(plane)))
    return payloads


def encode_leaf(plane: Plane, level: Level) -> bytes:
    payloads = _unsearched(plane, level)
    if payloads and not (level.mixture and plane.spec.count >= _LEAST_FOR_MIXTURE):
        return min(payloads, key=len)
    budget = level.small_lane if plane.spec.size < _LEAST_TUNED else level.lane
    geometry = choose_geometry(plane, thorough=budget.trials, cycles=budget.careful)
    coding = plan(plane, geometry, budget)
    shortest = min([leaf(lane, finish(coding)), *payloads], key=len)
    if not level.mixture:
        return shortest
    from squashcomp.search.mixture import LaneFindings, encode_mixture  # most jobs need neither

    found = LaneFindings(
        geometry, taps_in_rows(coding, geometry), coding.params.centre, len(shortest)
    )
    del coding  # and with it the lane engine's arrays
    return min(shortest, encode_mixture(plane, found) or shortest, key=len)


def _rough_bits(values: Ints) -> float:
    return float(np.log2(1 + np.abs(values.astype(np.float64))).sum())


def encode_list(plane: Plane) -> bytes:
    values = plane.present
    origin = int(middle(values))
    changes = np.concatenate([[0], values[1:] - values[:-1]])
    if _rough_bits(changes) < _rough_bits(values - origin):
        return listing.encode(changes[1:], int(values[0]), differenced=True)
    return listing.encode(values - origin, origin, differenced=False)


def encode_short(plane: Plane) -> bytes:
    """For more than eight present values, and at most MAX_SIZE in all."""
    values = plane.present
    start = values[:_FIRST_VALUES].tolist()
    change = sorted(abs(after - before) for before, after in pairwise(start))[len(start) // 2 - 1]
    size_bits = min(change.bit_length(), short.MAX_SIZE_BITS)
    predicted = short.encode(plane, start[0], size_bits, SignFold.MIRRORED)
    # Values that cluster, whatever came before, do better from their centre with no prediction.
    ranked = sorted_sample(plane)
    _, lower, centre, upper = ranked[:: len(ranked) // 4][:4].tolist()
    if math.log2(upper - lower + 1) > min(8 * len(predicted) / len(values), _CLUSTERED_BITS):
        return predicted
    lowest = int(plane.bounds[0])
    side, origin = (SignFold.UNSIGNED, lowest) if lower == lowest else (SignFold.SIGNED, centre)
    return min(predicted, short.encode(plane, origin, 1, side), key=len)
