"""Seeded synthetic sources on which the named codes' theory can be checked.

A source is matched to a family up to its *variance ratio*: the true variance of the family's
sufficient statistic over the variance that the family expects at the same mean.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]

BERNOULLI_MEAN = 0.3
GAMMA_SHAPE = 4.0
NORMAL_MEAN = 5.0


def counts(mean: float, variance: float, size: Any, rng: np.random.Generator) -> Integers:
    """Binomial, Poisson or negative binomial, whichever has this mean and variance."""
    if variance < mean:
        trials = round(mean * mean / (mean - variance))
        return rng.binomial(trials, mean / trials, size)
    if variance == mean:
        return rng.poisson(mean, size)
    return rng.negative_binomial(mean * mean / (variance - mean), mean / variance, size)


@dataclass(frozen=True)
class Source:
    """I.i.d. integers. `scale` is the mean, or for a normal family the standard deviation."""

    family: str
    scale: float = 5.0
    ratio: float = 1

    @property
    def fixed(self) -> dict[str, Any]:
        """The family and its fixed parameter, as the codes take them."""
        parameter = {
            "gamma_fixed_shape": {"shape": GAMMA_SHAPE},
            "normal_fixed_mean": {"mean": 0.0},
            "normal_fixed_variance": {"sigma": self.scale},
        }
        return {"family": self.family, **parameter.get(self.family, {})}

    @property
    def mean(self) -> float:
        """The true mean of the sufficient statistic."""
        special = {
            "bernoulli": BERNOULLI_MEAN,
            "normal_fixed_mean": self.scale**2,
            "normal_fixed_variance": NORMAL_MEAN,
        }
        return special.get(self.family, self.scale)

    def draw(self, size: Any, seed: int = 0) -> Integers:
        rng, mean, ratio = np.random.default_rng(seed), self.mean, self.ratio
        if self.family == "bernoulli":
            if ratio != 1:
                raise ValueError("a Bernoulli source's variance follows from its mean")
            return rng.binomial(1, mean, size)
        if self.family == "poisson":
            return counts(mean, ratio * mean, size, rng)
        if self.family == "geometric":
            return counts(mean, ratio * mean * (1 + mean), size, rng)
        if self.family == "gamma_fixed_shape":
            shape = GAMMA_SHAPE / ratio
            return np.floor(rng.gamma(shape, mean / shape, size)).astype(np.int64)
        if self.family == "normal_fixed_mean":
            squares = rng.gamma(0.5 / ratio, 2 * ratio * mean, size)  # normal at ratio 1
            return np.rint(np.sqrt(squares) * rng.choice([-1, 1], size)).astype(np.int64)
        if self.family == "normal_fixed_variance":
            return np.rint(rng.normal(mean, self.scale * ratio**0.5, size)).astype(np.int64)
        raise ValueError(f"unknown family {self.family!r}")


def normal_blocks(scores: Any, sigma: float, rows: int, seed: int = 0) -> Integers:
    """A column of rounded normal noise for each z-score, with the sum nearest to z·σ√rows."""
    sums = np.rint(np.asarray(scores) * sigma * rows**0.5)
    noise = np.random.default_rng(seed).normal(0, sigma, (rows, len(sums)))
    partial = np.rint(np.cumsum(noise - noise.mean(axis=0) + sums / rows, axis=0))
    return np.diff(partial, axis=0, prepend=0).astype(np.int64)


def haar_coefficients(signal: NDArray[Any]) -> NDArray[np.float64]:
    """The orthonormal Haar transform along the last axis, whose length is a power of two."""
    details = []
    while signal.shape[-1] > 1:
        even, odd = signal[..., ::2], signal[..., 1::2]
        details.append((even - odd) / 2**0.5)
        signal = (even + odd) / 2**0.5
    return np.concatenate([signal, *reversed(details)], axis=-1)


def step_scores(length: int, height: float, count: int, seed: int = 0) -> NDArray[np.float64]:
    """Haar z-scores of `count` signals that step once, by `height` noise deviations.

    Only one coefficient at each scale sees the step, so the regression is sparse.
    """
    rng = np.random.default_rng(seed)
    steps = np.arange(length) >= rng.integers(1, length, (count, 1))
    return haar_coefficients(height * (steps - 0.5) + rng.normal(size=(count, length)))
