"""A cheap, rough price for numbers: the bits that they take under a few fixed predictors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FLOAT_RANGE = 1e25  # measurements lie within this and its reciprocal; misread bytes do not
MAX_WILD_SHARE = 0.15  # a header, fill values and zero are wild too


def entropies(counts: NDArray[Any]) -> NDArray[np.float64]:
    """In bits, of the histograms along the last axis."""
    shares = counts / counts.sum(axis=-1, keepdims=True)
    return np.asarray(-(shares * np.log2(shares + (counts == 0))).sum(axis=-1))


@np.errstate(all="ignore")
def prices(readings: NDArray[Any], channels: int, size: int) -> NDArray[np.float64]:
    """Bits an item, for each row of native numbers that were read from items of `size` bytes."""
    lag = min(channels, readings.shape[1] // 2)
    patterns = readings.view(f"i{readings.itemsize}")
    common = np.bitwise_or.reduce(patterns, axis=1, keepdims=True)
    # Low bits that are always zero cost nothing.
    units = np.abs((common & -common).astype(np.float64)).clip(1)
    if readings.dtype.kind != "f":
        spare = 64 - 8 * size  # shifted up, so that differences wrap as the items do
        errors = _errors(readings.astype(np.int64) << spare, lag)
        return _cheapest(errors / (units * 2.0**spare), size)
    bits, tame = np.full(len(readings), np.inf), _are_measurements(readings)
    if tame.any():
        numbers = np.nan_to_num(readings[tame].astype(np.float64), posinf=0, neginf=0)
        # Zero and NaN are common, though their neighbours are countless units away.
        units = np.where(numbers, units[tame] * abs(np.spacing(readings[tame])), np.inf)
        finer = np.minimum(units[:, lag + 1 :], units[:, 1:-lag])
        units = np.where(numbers[:, lag + 1 :], finer, np.inf)
        # A float's own bit length says nothing of its exponent, so it needs a real predictor.
        bits[tame] = _cheapest(_errors(numbers, lag)[1:] / units, size)
    return bits


def _errors(numbers: NDArray[Any], lag: int) -> NDArray[Any]:
    """With no prediction, and from the one before, the one above, and both."""
    here, before = numbers[:, lag + 1 :], numbers[:, lag:-1]
    above, above_before = numbers[:, 1:-lag], numbers[:, : -lag - 1]
    return np.stack([here, here - before, here - above, here - before - above + above_before])


def _cheapest(errors: NDArray[np.float64], size: int) -> NDArray[np.float64]:
    """To send each error's bit length, and then its sign and lower bits raw."""
    predictors, readings, count = errors.shape
    bins = 8 * size + 1
    lengths = np.frexp(errors)[1].clip(0, bins - 1).reshape(-1, count)
    slots = lengths + bins * np.arange(len(lengths))[:, None]
    counts = np.bincount(slots.ravel(), minlength=bins * len(lengths)).reshape(-1, bins)
    bits = (counts * np.arange(bins)).sum(axis=1) / count + entropies(counts)
    return np.asarray(bits.reshape(predictors, readings).min(axis=0))


def _are_measurements(floats: NDArray[Any]) -> NDArray[np.bool_]:
    """Integers misread as floats are mostly subnormal, huge, or NaNs of many patterns."""
    patterns = np.sort(floats.view(f"u{floats.itemsize}"), axis=1)
    distinct = np.ones(patterns.shape, bool)
    distinct[:, 1:] = patterns[:, 1:] != patterns[:, :-1]
    sizes = abs(patterns.view(floats.dtype).astype(np.float64))
    least = max(1 / FLOAT_RANGE, float(np.finfo(floats.dtype).tiny))
    wild = distinct & ~((least <= sizes) & (sizes <= FLOAT_RANGE))
    return np.asarray(wild.sum(axis=1) <= MAX_WILD_SHARE * distinct.sum(axis=1))
