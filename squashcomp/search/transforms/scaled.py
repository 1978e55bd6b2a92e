"""Finding the decimals, or the gain and offset, that make floats into integers."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.models.plane import Plane
from squashcomp.search.sampling import sample_of
from squashcomp.search.transforms.lattice import fit_lattice
from squashcomp.transforms.base import Split, least_safe, ordered
from squashcomp.transforms.scaled import (
    DOUBLE_BITS,
    MAX_EXACT_COUNT,
    POWERS_OF_TEN,
    Scaled,
    correction_table,
)

_SAMPLE, _LATTICE_SAMPLE = 256, 8192
_LEAST_FOR_BOTH = 2048  # values, for a lattice to be sought where decimals already fit
_BITS_PER_DIGIT = math.log2(10)
_MIN_GAIN_BITS = 1.5
_NEGLIGIBLE_BITS = 0.02
_TOLERATED_MISSES = 0.005
_NEAR_MISS = 2  # units in the last place
_CHANCE_DECIMALS = 2  # the last places would fit by chance, and take every miss with them
_MANY_MISSES = 0.1
_VALUES_PER_FINER = 100  # one value in so many may lie off a binary grid
_NO_OFFSET = 1 / 64  # of a step
_RATIO_TOLERANCE = 1e-3
# Shares of corrected values from which a table of corrections is tried, and a dictionary.
_TABLED_SHARE, _DOUBTFUL_SHARE = 1 / 256, 1 / 16
_RECURRENCE_SAMPLE, _MIN_RECURRENCES = 2048, 4


def _apply(plane: Plane, scale: Scaled) -> Split:
    counts, corrections = scale.split(plane)
    wrong = np.count_nonzero(corrections.present)
    if wrong > _TABLED_SHARE * len(counts.present):
        table = correction_table(counts, corrections)
        if table is not None and 2 * np.count_nonzero(table) < wrong:
            return Split(replace(scale, tabled=1), [counts, Plane.of(table)])
    # Where few values recur with many corrections, a dictionary of the floats may do better.
    doubtful = wrong > _DOUBTFUL_SHARE * len(counts.present) and _recur(counts)
    return Split(scale, [counts, corrections], certain=not doubtful)


def _recur(counts: Plane) -> bool:
    sample = sample_of(counts, _RECURRENCE_SAMPLE)
    return _MIN_RECURRENCES * len(np.unique(sample)) < len(sample)


def correction_bits(sample: NDArray[Any], nearest: NDArray[Any]) -> float:
    """Roughly what a correction costs, on average."""
    misses = np.abs((ordered(sample) - ordered(nearest)).astype(np.float64))
    return float(np.log2(1 + 4 * misses).sum() / len(misses))


def precision_bits(sample: NDArray[Any]) -> float:
    """The mean number of binary places after the point that floats of this size resolve."""
    return float(np.finfo(sample.dtype).nmant + 1 - np.frexp(sample)[1].sum() / len(sample))


def nonzero_sample(plane: Plane) -> NDArray[Any]:
    sample = sample_of(plane, 16 * _SAMPLE)
    nonzero: NDArray[Any] = sample[sample != 0]
    return nonzero[:: len(nonzero) // _SAMPLE + 1]


def _most_gain(places: float, scale: Scaled) -> float:
    """The bits saved on each value if none needs a correction."""
    return places - scale.decimals * _BITS_PER_DIGIT + math.log2(scale.step)


def _gain(sample: NDArray[Any], places: float, scale: Scaled) -> float:
    """The bits saved on each value, or none if restoring one could meet a subnormal number."""
    finest = scale.step / POWERS_OF_TEN[scale.decimals]
    if scale.offset:  # what it leaves of a multiple of the step may be just their last place
        finest = min(finest, abs(scale.offset)) / MAX_EXACT_COUNT
    if finest < least_safe(sample.dtype):
        return 0.0
    nearest = scale.nearest(scale.counts(sample), sample.dtype)
    return _most_gain(places, scale) - correction_bits(sample, nearest)


def _decimal(sample: NDArray[Any], places: float) -> Scaled:
    """The fewest decimals that fit about as many values as any number of them does."""
    usable = max(int((places - 2) / _BITS_PER_DIGIT), 0) + 1
    powers = POWERS_OF_TEN[:usable, None]
    nearest = (np.rint(sample * powers) / powers).astype(sample.dtype)
    misses = (np.abs(ordered(nearest) - ordered(sample)) > _NEAR_MISS).sum(axis=1) / len(sample)
    enough = misses[: max(usable - _CHANCE_DECIMALS, 1)].min()
    enough = enough if enough < _MANY_MISSES else misses.min()
    return Scaled(decimals=int((misses <= enough + _TOLERATED_MISSES).argmax()))


def _binary(sample: NDArray[Any]) -> Scaled:
    """The coarsest power of two that nearly all values are multiples of."""
    fractions, exponents = np.frexp(sample.astype(np.float64))
    whole = np.ldexp(fractions, DOUBLE_BITS).astype(np.int64)
    lowest = exponents - (DOUBLE_BITS + 1) + np.frexp(whole & -whole)[1]
    return Scaled(float(np.ldexp(1.0, np.sort(lowest)[len(sample) // _VALUES_PER_FINER])))


def _lattices(plane: Plane, sample: NDArray[Any]) -> list[Scaled]:
    fitted = fit_lattice(np.unique(sample_of(plane, _LATTICE_SAMPLE)).astype(np.float64))
    if fitted is None:
        return []
    step, offset = fitted
    scales = [Scaled(step, offset)]
    if abs(offset) < _NO_OFFSET * step:
        # With no offset, a value over its count gives the gain to about the last bit.
        counts = np.rint(sample / np.float64(step))
        step = float(np.median(sample[counts != 0] / counts[counts != 0])) if counts.any() else step
        near = step, np.nextafter(step, 0), np.nextafter(step, np.inf), np.float32(step)
        scales = [Scaled(float(each)) for each in near if 0 < each < np.inf] + scales
    return scales


class _Choice(NamedTuple):
    scale: Scaled | None
    gain: float


def _best_of(
    scales: Iterable[Scaled], sample: NDArray[Any], places: float, best: _Choice
) -> _Choice:
    for scale in scales:
        # A subnormal step is zero in a process that flushes those.
        could_win = scale.step > 0 and _most_gain(places, scale) > best.gain + _NEGLIGIBLE_BITS
        if could_win and (gain := _gain(sample, places, scale)) > best.gain:
            best = _Choice(scale, gain)
    return best


def _is_multiple(lattice: Scaled, scale: Scaled) -> bool:
    ratio = lattice.step * POWERS_OF_TEN[scale.decimals] / scale.step
    return bool(abs(ratio - round(ratio, 0)) < _RATIO_TOLERANCE)


def find_scaled(plane: Plane) -> Split | None:
    sample = nonzero_sample(plane)
    if not len(sample):
        return None
    places = precision_bits(sample)
    plain = _decimal(sample, places), _binary(sample)
    best = _best_of(plain, sample, places, _Choice(None, _MIN_GAIN_BITS))
    if best.scale is None or plane.spec.size >= _LEAST_FOR_BOTH:
        # Decimals often hide a step as well, but one that is whole is found later, and exactly.
        lattices = [
            each
            for each in _lattices(plane, sample)
            if not (best.scale and _is_multiple(each, best.scale))
        ]
        best = _best_of(lattices, sample, places, best)
    return None if best.scale is None else _apply(plane, best.scale)
