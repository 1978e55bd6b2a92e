"""Small planes, each with a budget, that between them use every feature of the lane engine."""

import functools

import numpy as np

from squashcomp.models.plane import Plane, PlaneSpec
from squashcomp.search import levels
from squashcomp.search.geometry import choose_geometry
from squashcomp.search.lane.plan import plan

FAST, DEFAULT = levels.FAST.lane, levels.DEFAULT.lane
MANY_LANES = DEFAULT._replace(time_share=50.0)
FEW_LANES = DEFAULT._replace(time_share=1e-4, bin_values=256, thinning=1)


def plane_of(values, absent=None, references=()):
    values = np.ascontiguousarray(np.rint(values) if values.dtype.kind == "f" else values, np.int64)
    return Plane(values, PlaneSpec(values.shape, values.dtype, absent, tuple(references)))


def tones(rng, size):
    """Its pitch changes, so that each part needs weights of its own."""
    pitch = np.repeat([0.05, 0.9, 2.1, 0.4], -(-size // 4))[:size]
    return 3000 * np.sin(pitch.cumsum()) + rng.normal(size=size)


def picture(rng, *shape):
    smooth = rng.normal(size=shape).cumsum(-1).cumsum(-2)
    return 2 * smooth + rng.normal(size=shape) * (1 + 8 * (smooth > 0))


def channels(rng, count, length):
    sources = rng.normal(size=(3, length)) * 50
    gains = 2.0 ** rng.integers(0, 5, (count, 1))
    loudness = np.exp(np.sin(np.arange(length) / 9) + rng.normal(size=length) / 2)
    return gains * (
        sources[rng.integers(0, 3, count)] + loudness * rng.normal(size=(count, length)) * 4
    )


def counts(rng, rows, columns):
    return rng.poisson(rng.lognormal(0, 1, (rows, 1)) * rng.lognormal(0, 1.5, columns))


def linked(rng, size):
    references = [rng.normal(size=size) * 1e-9, rng.normal(size=size).cumsum()]
    return plane_of(references[0] * 1e13 + rng.normal(size=size), references=references)


def with_holes(rng, values):
    return plane_of(values, (rng.random(values.shape) < 0.1) | (values < np.quantile(values, 0.2)))


RECIPES = {
    "pages along a series": lambda rng: (plane_of(tones(rng, 4100)), FEW_LANES),
    "half of the lanes": lambda rng: (plane_of(tones(rng, 3001)), DEFAULT._replace(time_share=0.6)),
    "all lanes": lambda rng: (plane_of(tones(rng, 3001)), MANY_LANES),
    "series at fast": lambda rng: (plane_of(rng.integers(-9, 10, 1000).cumsum()), FAST),
    "series with holes": lambda rng: (with_holes(rng, tones(rng, 3000)), DEFAULT),
    "wide noise": lambda rng: (plane_of(rng.integers(-(2**63), 2**63, 900)), DEFAULT),
    "long residuals": lambda rng: (plane_of(rng.normal(size=1500) * 2.0**24), FAST),
    "skewed": lambda rng: (plane_of(rng.geometric(0.1, 3000) - rng.geometric(0.5, 3000)), DEFAULT),
    "categories": lambda rng: (plane_of(rng.choice(40, 6000, p=rng.dirichlet([0.3] * 40))), FAST),
    "linked": lambda rng: (linked(rng, 2000), DEFAULT),
    "channels in stretches": lambda rng: (plane_of(channels(rng, 4, 1100)), MANY_LANES),
    "channels in a wavefront": lambda rng: (plane_of(channels(rng, 16, 290)), DEFAULT),
    "picture": lambda rng: (plane_of(picture(rng, 45, 141)), MANY_LANES),
    "picture at fast": lambda rng: (plane_of(picture(rng, 50, 70)), FAST),
    "picture with holes": lambda rng: (with_holes(rng, picture(rng, 60, 64)), DEFAULT),
    "wide picture": lambda rng: (plane_of(picture(rng, 40, 64) * 2.0**40), DEFAULT),
    "stack": lambda rng: (plane_of(picture(rng, 20, 50) + rng.normal(size=(4, 20, 50))), DEFAULT),
    "narrow picture": lambda rng: (plane_of(picture(rng, 200, 20)), DEFAULT),
    "counts": lambda rng: (plane_of(counts(rng, 60, 80)), DEFAULT),
    "counts in channels": lambda rng: (plane_of(counts(rng, 8, 600)), DEFAULT),
}


def recipe(name):
    return RECIPES[name](np.random.default_rng(1))


@np.errstate(all="ignore")
def coding_of(plane, budget):
    return plan(plane, choose_geometry(plane, budget.trials, budget.careful), budget)


@functools.cache
def specimen(name):
    """The plane, and how the encoder codes it."""
    plane, budget = recipe(name)
    return plane, coding_of(plane, budget)
