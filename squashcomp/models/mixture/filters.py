"""A normalised-LMS filter on past errors. A long one picks up tones too fine for least squares."""

from typing import NamedTuple

import numpy as np

from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import load, repeat, store, total
from squashcomp.compiler.machine import clamp, get, put
from squashcomp.compiler.memory import aligned_zeros
from squashcomp.models.plane import Floats, Singles

# Frozen: stored files depend on these constants.
STRIDE = 32
PREDICTION, _ENERGY = range(2)  # places in `Filter.output`

_LEAST_ENERGY = 0.1  # for each tap


class Filter(NamedTuple):
    weights: Singles  # STRIDE times a power of two, or none
    history: Singles  # kept twice over, so that the latest inputs are always contiguous
    output: Floats  # the next prediction, and the history's energy
    rate: float


def fresh_filter(taps: int, rate: float) -> Filter:
    return Filter(
        aligned_zeros(taps, np.float32), aligned_zeros(2 * taps, np.float32), aligned_zeros(2), rate
    )


@inline
def advance(stage: Filter, clock: int, value: float, limit: float) -> None:
    """Learn `value`, and predict the next. `clock` counts calls."""
    weights, history, taps = stage.weights, stage.history, len(stage.weights)
    if taps == 0:
        return
    start, energy = clock & taps - 1, get(stage.output, _ENERGY)
    error = value - get(stage.output, PREDICTION)
    step = np.float32(stage.rate * error / (energy + _LEAST_ENERGY * taps))
    put(history, start + taps, value)
    sums = repeat(np.float32(0), STRIDE)
    for tap in range(0, taps, STRIDE):
        updated = load(weights, tap, STRIDE) + load(history, start + tap, STRIDE) * step
        store(weights, tap, updated)
        sums = sums + updated * load(history, start + tap + 1, STRIDE)
    put(history, start, value)
    put(stage.output, PREDICTION, clamp(float(total(sums)), -limit, limit))
    put(stage.output, _ENERGY, energy + (value * value - energy / taps) + 1e-9)
