"""A long normalised-LMS filter on past errors, which picks up tones too fine for least squares."""

from typing import NamedTuple

import numpy as np

from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import load, repeat, store, total
from squashcomp.compiler.machine import get, put
from squashcomp.models.frame import Floats, Singles

STRIDE = 32


class Filter(NamedTuple):
    weights: Singles  # a multiple of STRIDE, or none
    history: Singles  # kept twice over, so that the latest inputs are always contiguous
    state: Floats  # the history's energy, and the step still to be taken
    rate: float


def fresh_filter(taps: int, rate: float) -> Filter:
    weights, history = np.zeros(taps, np.float32), np.zeros(2 * taps + 1, np.float32)
    return Filter(weights, history, np.zeros(2), rate)


@inline
def advance(filter: Filter, clock: int, value: float, error: float) -> float:
    """Learn from the error in predicting `value`, and predict the next. `clock` counts calls."""
    weights, history, taps = filter.weights, filter.history, len(filter.weights)
    if taps == 0:
        return 0.0
    start, energy = clock & taps - 1, get(filter.state, 0)
    step = np.float32(filter.rate * error / (energy + 0.1 * taps))
    put(history, start + taps, value)
    sums = repeat(np.float32(0), STRIDE)
    for tap in range(0, taps, STRIDE):
        updated = load(weights, tap, STRIDE) + load(history, start + tap, STRIDE) * step
        store(weights, tap, updated)
        sums = sums + updated * load(history, start + tap + 1, STRIDE)
    put(history, start, value)
    put(filter.state, 0, energy + (value * value - energy / taps))
    return float(total(sums))
