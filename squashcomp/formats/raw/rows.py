"""The row length of a flat run of numbers, from its autocorrelation.

A smooth signal resembles itself at all short lags. What marks a row is a sharp peak: a value is
much more like the one a row before than like that one's neighbours. The peak may show in the
steps between values (images, channels with their own offsets) or only in their sizes (counts,
channels with their own gains).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.search.periods import autocorrelation

MAX_ROW_ITEMS = 1 << 14
MIN_ROWS = 4
MIN_PEAK = 12  # in units of 1/√n; chance alone reaches about 9 over all lags and traits
PEAKS_TRIED = 3
LATER_PEAK_SHARE = 1 / 4  # of the highest, which any other must reach
MEDIAN_STRIDE = 7  # a prime, so that a sample seldom keeps to one channel
MAX_SINGLE = 1e30  # well within a float32
# Multiples of a row peak almost as high as the row itself, and by chance a little higher.
DIVISOR_SHARE = 0.7


def row_lengths(values: NDArray[np.float64]) -> list[int]:
    """The likely row lengths, best first. Empty if the values look like a single series."""
    longest = min(MAX_ROW_ITEMS, len(values) // MIN_ROWS)
    if longest < 2:
        return []
    steps = _tame(np.diff(values))
    levels = _tame(values - np.median(values[::MEDIAN_STRIDE]))
    traits = np.stack([steps, abs(steps), abs(levels[1:])])
    sharpness = np.sum([_sharpness(each) for each in autocorrelation(traits, longest + 2)], axis=0)
    floor = MIN_PEAK / np.sqrt(len(values))
    lengths: list[int] = []
    for _ in range(PEAKS_TRIED):
        peak = int(sharpness.argmax())
        if sharpness[peak] < floor:
            break
        lags = np.arange(2, peak + 1)
        enough = DIVISOR_SHARE * sharpness[peak]
        divisors = map(int, lags[peak % lags == 0])
        lengths.append(next(d for d in divisors if sharpness[d : peak + 1 : d].mean() >= enough))
        floor = max(floor, sharpness[peak] * LATER_PEAK_SHARE)
        if len(lengths) == 1 and (lengths[0] < peak or peak == 2):
            sharpness[lengths[0]] = 0  # perhaps only a group within the row: its multiples stay
        else:
            sharpness[:: lengths[-1]] = 0
    return list(dict.fromkeys(lengths))


def _tame(values: NDArray[np.float64]) -> NDArray[np.float32]:
    """Linear for typical values and logarithmic for large ones, so that no spike dominates."""
    sizes = np.abs(values[::MEDIAN_STRIDE])
    scale = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
    return np.arcsinh(np.clip(values / scale, -MAX_SINGLE, MAX_SINGLE).astype(np.float32))


def _sharpness(correlation: NDArray[Any]) -> NDArray[np.float64]:
    """By lag, how far a peak of the autocorrelation stands above the two lags beside it."""
    sharpness = np.zeros(len(correlation) - 1)
    if correlation[0] > 0:
        correlation[1] = max(correlation[1], correlation[3])  # steps are anticorrelated at lag 1
        left, middle, right = correlation[1:-2], correlation[2:-1], correlation[3:]
        is_peak = middle > np.maximum(left, right)
        sharpness[2:] = is_peak * (middle - (left + right) / 2) / correlation[0]
    return sharpness
