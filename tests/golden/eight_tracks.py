"""Planes that are long enough for the linear model's eight tracks, and quiet enough to be small."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

SIZE = 33_001


def _drift(rng, shape, moving=0.12):
    """Mostly level, with too many steps to be coded as runs."""
    return rng.choice([-1, 0, 1], shape, p=[moving / 2, 1 - moving, moving / 2]).cumsum(axis=-1)


def _picture(rng):
    slopes = np.add.outer(_drift(rng, 150, 0.5), _drift(rng, 221, 0.5))
    return slopes + (rng.random(slopes.shape) < 0.01)


def _channels(rng):
    sources = _drift(rng, (2, SIZE // 6), 0.2)
    return sources[[0, 1, 0, 1, 1, 0]] + (rng.random((6, SIZE // 6)) < 0.05)


def _masked_flat(rng):
    series = _drift(rng, 40_001, 0.2).astype(np.float64)
    series[9000:14_000], series[30_000:31_000] = series[9000], series[30_000]
    for start in rng.integers(0, len(series), 30):
        series[start : start + rng.integers(1, 99)] = np.nan
    return series


def _outlying_counts(rng):
    counts = rng.poisson(0.12, SIZE)
    counts[rng.integers(0, SIZE, 20)] = rng.integers(400, 90_000, 20)
    return counts


def _fitted_spread(rng):
    return rng.poisson(rng.choice([0.002, 0.6], 301, p=[0.75, 0.25]), (170, 301))


def _by_activity(rng):
    beats = np.zeros(50_001)
    for start in rng.integers(0, 49_900, 250):
        beats[start : start + 40] += rng.uniform(5, 30) * np.sin(np.arange(40) * np.pi / 20)
    return np.rint(beats).astype(np.int64)


def _wide(rng):
    """The lesser spikes make a heavy tail, so the greater are not set aside."""
    series = _drift(rng, SIZE)
    series[rng.integers(0, SIZE, 9)] = 30_000
    series[[4120, 8260]] = (1 << 62) + 12_345, -(1 << 55) - 3  # where tracks end, to cost little
    return series


class Case(NamedTuple):
    make: Callable
    level: str
    traits: set[str]  # that one of its planes must have, besides eight tracks


CASES = {
    "tracks-picture": Case(_picture, "fast", {"picture", "cells by activity"}),
    "tracks-helpers": Case(_channels, "fast", {"channels", "helpers"}),
    "tracks-masked-flat": Case(_masked_flat, "fast", {"mask", "flat stretches"}),
    "tracks-outlying-counts": Case(_outlying_counts, "fast", {"outlying counts"}),
    "tracks-fitted-spread": Case(_fitted_spread, "default", {"fitted spread", "picture"}),
    "tracks-by-activity": Case(_by_activity, "default", {"series", "cells by activity"}),
    "tracks-wide": Case(_wide, "fast", {"beyond 2**51"}),
}
