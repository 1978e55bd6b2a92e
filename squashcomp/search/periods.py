"""Finding cycles by autocorrelation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.search.sampling import central

_MIN_CYCLES = 8  # of the shortest period
_MIN_CORRELATION, _CHANCE_DEVIATIONS = 0.2, 6


def autocorrelation(series: NDArray[Any], lags: int) -> NDArray[Any]:
    """Along the last axis, about the mean, at so many lags from 0."""
    size = 1 << (series.shape[-1] + lags - 1).bit_length()
    spectra = np.fft.rfft(series - series.mean(axis=-1, keepdims=True), size)
    return np.fft.irfft(spectra * spectra.conj(), size)[..., :lags]


def find_period(series: NDArray[Any], least: int, most: int) -> int:
    """The lag within these bounds at which a series' changes recur most strongly, or 0."""
    changes = np.diff(central(series, 2 * most).astype(np.float64))
    if len(changes) < _MIN_CYCLES * least:
        return 0
    correlation = autocorrelation(np.sign(changes) * np.sqrt(np.abs(changes)), len(changes) // 2)
    # A peak counts by how far it stands above everything before it: mere smoothness only decays.
    trough = np.minimum.accumulate(correlation[1:]).clip(0)
    rise = (correlation[1:] - trough)[least - 1 :]
    lag = int(rise.argmax())
    needed = max(_MIN_CORRELATION, _CHANCE_DEVIATIONS / len(changes) ** 0.5)
    return lag + least if rise[lag] > needed * correlation[0] else 0
