"""How fast each sequential code's redundancy grows, in units of ½ log n.

Regret is a series' length less that under its own mean, and a slope is the rise in mean regret
between two lengths. That baseline differs from the true mean's only by a constant, and has a far
smaller standard error. Real slopes use short series, many to a stream, because the coder's own
overhead is linear in n and would swamp a logarithm.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bench.theory.output import figure, publish
from corpora.sources import Source
from squashcomp.analysis.comparison import FIXED_N0, fixed_x0
from squashcomp.codes.blocks import encode_plan
from squashcomp.codes.lengths import Bits, density_bits, hindsight
from squashcomp.codes.plan import Plan
from squashcomp.codes.request import FAMILIES, PREQUENTIAL_CODES, code_request
from squashcomp.search.codes.fitting import Sample, choose_plan

IDEAL_SPAN = (3_000, 30_000)
REAL_SPAN = (100, 1_000)
IDEAL_RUNS = 200
REAL_RUNS = {"bernoulli": 2_000, "poisson": 2_000}  # the others' values take longer to code
OTHER_REAL_RUNS = 400
# The continuous families are wide enough for their bins to cost what their densities say.
SCALES = {"gamma_fixed_shape": 100_000, "normal_fixed_mean": 30, "normal_fixed_variance": 30}
SOURCES = [
    Source("bernoulli"),
    *(Source(f, SCALES.get(f, 5), ratio) for f in FAMILIES[1:] for ratio in (0.5, 1, 4)),
]
HEAVY_SOURCES = [Source(family, SCALES.get(family, 5), 10) for family in FAMILIES[1:]]


class Slope(NamedTuple):
    mean: float
    error: float  # one standard error

    def __str__(self) -> str:
        return f"{self.mean:.3f} ± {self.error:.3f}"


def slope_of(rises: Bits, span: tuple[int, int]) -> Slope:
    """From each series' rise in regret over the span."""
    slopes = rises / (0.5 * math.log2(span[1] / span[0]))
    return Slope(float(slopes.mean()), float(slopes.std(ddof=1) / math.sqrt(len(slopes))))


def plans(source: Source, sample: Sample) -> dict[str, Plan]:
    prior = {**source.fixed, "x0": fixed_x0(FAMILIES.index(source.family)), "n0": FIXED_N0}
    return {model: choose_plan(sample, code_request(model, prior)) for model in PREQUENTIAL_CODES}


def regrets(source: Source, counts: list[int], runs: int) -> dict[str, Bits]:
    """By code: the ideal regret after each count of values, for each run."""
    sample = Sample(source.draw((counts[-1], runs), seed=1))
    chosen = plans(source, sample)
    best = np.array([hindsight(chosen["plugin"], sample.ranks[:count])[0] for count in counts])
    starts = [0, *counts[:-1]]
    return {
        model: np.add.reduceat(density_bits(plan, sample.ranks), starts).cumsum(axis=0) - best
        for model, plan in chosen.items()
    }


def ideal_slopes(
    source: Source, span: tuple[int, int] = IDEAL_SPAN, runs: int = IDEAL_RUNS
) -> dict[str, Slope]:
    found = regrets(source, list(span), runs)
    return {model: slope_of(late - early, span) for model, (early, late) in found.items()}


def real_slopes(source: Source, runs: int) -> dict[str, Slope]:
    """Slopes from the sizes of two streams. The errors are those of the series' ideal lengths."""
    sample = Sample(source.draw((REAL_SPAN[1], runs), seed=1))
    ideal, slopes = ideal_slopes(source, REAL_SPAN, runs), {}
    for model, plan in plans(source, sample).items():
        early, late = (
            encode_plan(plan, ranks)[1].coded_bits / runs - hindsight(plan, ranks)[0]
            for ranks in (sample.ranks[:count] for count in REAL_SPAN)
        )
        slopes[model] = Slope(slope_of(late - early, REAL_SPAN).mean, ideal[model].error)
    return slopes


def _real_rows() -> Iterator[list[object]]:
    for source in SOURCES:
        runs = REAL_RUNS.get(source.family, OTHER_REAL_RUNS)
        real, ideal = real_slopes(source, runs), ideal_slopes(source, REAL_SPAN, runs)
        cells = [f"{real[m].mean:.2f} ± {real[m].error:.2f} ({ideal[m].mean:.2f})" for m in real]
        yield [source.family, source.ratio, f"{runs:,}", *cells]


def _draw_curves() -> None:
    from squashcomp.analysis.plots import COLOURS

    counts = np.unique(np.geomspace(1, 10_000, 25).round()).astype(int)
    with figure("regret", 1, 3) as panels:
        for axes, ratio in zip(panels, (0.5, 1, 4), strict=True):
            found = regrets(Source("poisson", 5, ratio), counts.tolist(), IDEAL_RUNS)
            for model, regret in found.items():
                axes.plot(counts, regret.mean(axis=1), color=COLOURS[model], label=model)
            for model, slope in (("plugin", ratio), ("bayes", 1)):
                line = found[model][-1].mean() + slope / 2 * np.log2(counts / counts[-1])
                label = "theory's slopes" if model == "bayes" else None
                axes.plot(counts, line, ":", color="0.2", label=label)
            axes.set(xscale="log", xlabel="n", ylim=(0, None), title=f"variance ratio {ratio}")
        panels[0].set_ylabel("mean regret, bits")
        panels[0].legend(loc="lower right")


def run() -> None:
    rows = ([s.family, s.ratio, *ideal_slopes(s).values()] for s in SOURCES + HEAVY_SOURCES)
    publish("ideal slopes", "Slopes of ideal lengths", ["family", "r", *PREQUENTIAL_CODES], rows)
    header = ["family", "r", "series", *PREQUENTIAL_CODES]
    publish("real slopes", "Slopes of real bits (and of ideal ones)", header, _real_rows())
    _draw_curves()
