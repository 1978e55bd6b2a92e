"""A sparse Haar regression: coding each coefficient by itself, against a spherical code.

The transform is orthonormal, so the noise is white in either basis, and the integers that are
coded are rounded observations of the coefficients. The spherical code is told the radius free.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import betainc

from bench.theory.output import figure, publish
from bench.theory.ratios import CODES, ROWS, SIGMA, real_regret
from corpora.sources import normal_blocks, step_scores
from squashcomp.codes import competitive, custom

COEFFICIENTS = 32
SIGNALS = 32  # together, one group of columns
HEIGHTS = (2, 5, 10, 30, 100)
DEVIATION = SIGMA * math.sqrt(ROWS)
MARGIN = 1.001  # keeps the coded point off the surface of its ball
NAMES = ("γ", "α₀*", "spherical")


class Balls:
    """Predicts the coordinates of points that are uniform in balls of known radii."""

    def __init__(self, radii: Any) -> None:
        self.squares, self.seen = list(radii**2), 0

    def cdf(self, values: Any) -> Any:
        ball, coordinate = divmod(self.seen, COEFFICIENTS)
        shape = (COEFFICIENTS - coordinate + 1) / 2
        share = np.clip((values + 0.5) / math.sqrt(self.squares[ball]), -1, 1)
        return betainc(shape, shape, (1 + share) / 2)

    def sf(self, values: Any) -> Any:
        return self.cdf(-values - 1)

    def update(self, value: int) -> None:
        self.squares[self.seen // COEFFICIENTS] -= value * value
        self.seen += 1


def ratios(height: float) -> dict[str, tuple[float, float]]:
    """By code: ideal and real regret, over that of the best expert for each coefficient."""
    matrix = normal_blocks(step_scores(COEFFICIENTS, height, SIGNALS).ravel(), SIGMA, ROWS)
    sums = matrix.sum(axis=0)
    scores = sums / DEVIATION
    radii = MARGIN * np.linalg.norm(scores.reshape(SIGNALS, -1), axis=1)
    regrets = {
        name: (sum(map(CODES[name].regret, scores)), real_regret(matrix, CODES[name]))
        for name in NAMES[:2]
    }
    regrets["spherical"] = (
        sum(competitive.spherical_regret(radius, COEFFICIENTS) for radius in radii),
        custom.codelength(sums, Balls(radii * DEVIATION)).coded_bits + real_regret(matrix, None),
    )
    expert = sum(map(competitive.expert_regret, scores))
    return {name: (ideal / expert, real / expert) for name, (ideal, real) in regrets.items()}


def _rows(found: list[dict[str, tuple[float, float]]]) -> Iterator[list[object]]:
    for height, row in zip(HEIGHTS, found, strict=True):
        yield [height, *(f"{real:.2f} ({ideal:.2f})" for ideal, real in row.values())]


def run() -> None:
    found = [ratios(height) for height in HEIGHTS]
    header = ["step, in noise deviations", *(name.replace("*", r"\*") for name in NAMES)]
    publish("wavelets", "Sparse Haar regression: real (ideal) ratios", header, _rows(found))
    with figure("wavelets", 1, 1) as (axes,):
        for name in NAMES:
            ideal, real = zip(*(row[name] for row in found), strict=True)
            (line,) = axes.plot(HEIGHTS, ideal, label=name)
            axes.plot(HEIGHTS, real, "o", color=line.get_color(), markersize=4)
        axes.set(xscale="log", xlabel="height of the step, in noise deviations", ylim=(0, None))
        axes.set_ylabel("regret over the best experts'")
        axes.set_title("Lines are ideal lengths; dots are real bits", fontsize="medium")
        axes.legend()
