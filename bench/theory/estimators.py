"""No other estimate of the mean gets a plug-in code's slope under the variance ratio.

Each value is coded as a series of its own, whose x0 is the estimate from the values before it.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bench.theory.output import publish
from bench.theory.slopes import IDEAL_RUNS, IDEAL_SPAN, REAL_RUNS, REAL_SPAN, Slope, plans, slope_of
from corpora.sources import Source
from squashcomp.codes.blocks import encode_plan
from squashcomp.codes.lengths import density_bits, hindsight
from squashcomp.codes.plan import Plan
from squashcomp.search.codes.fitting import Sample

SOURCE = Source("poisson", 5, 4)
RUNS_AT_ONCE = 50  # for ideal lengths, to bound memory

# From the sums of the first 0, 1, 2… values, and those counts, to the estimates.
Estimator = Callable[[Any, Any], Any]


def _from_first(share: float, lag: int) -> Estimator:
    def estimate(sums: Any, seen: Any) -> Any:
        used = np.maximum(share * seen - lag, 0).astype(int)
        return (1 + sums[used[:, 0]]) / (1 + used)

    return estimate


ESTIMATORS: dict[str, Estimator] = {
    "the usual one, n0 = 1": _from_first(1, 0),
    "n0 = 0.1": lambda sums, seen: (0.1 + sums) / (0.1 + seen),
    "n0 = 20": lambda sums, seen: (20 + sums) / (20 + seen),
    "shrunk by 1/(4√n)": lambda sums, seen: (1 + sums) / (1 + seen + np.sqrt(seen) / 4),
    "lagged by 20 values": _from_first(1, 20),
    "from the first half only": _from_first(0.5, 0),
}


def _rises(estimate: Estimator, span: tuple[int, int], runs: int, seed: int, real: bool) -> Any:
    """Each series' rise in ideal regret over the span, and the mean rise in real regret."""
    values = SOURCE.draw((span[1], runs), seed)
    means = estimate(np.cumsum(values, axis=0) - values, np.arange(span[1])[:, None])
    sample = Sample(values)
    plan = plans(SOURCE, sample)["plugin"]
    best = hindsight(plan, sample.ranks)[0] - hindsight(plan, sample.ranks[: span[0]])[0]
    ranks = sample.ranks[span[0] :].reshape(1, -1)
    singles = Plan(plan.request, np.repeat(plan.columns[:1], ranks.size), plan.unsigned)
    singles.columns["x0"] = means[span[0] :].ravel()
    ideal = density_bits(singles, ranks).reshape(-1, runs).sum(axis=0) - best
    return ideal, encode_plan(singles, ranks)[1].coded_bits / runs - best if real else None


def ideal_slope(estimate: Estimator, runs: int = IDEAL_RUNS) -> Slope:
    seeds = range(runs // RUNS_AT_ONCE)
    rises = [_rises(estimate, IDEAL_SPAN, RUNS_AT_ONCE, seed, real=False)[0] for seed in seeds]
    return slope_of(np.concatenate(rises), IDEAL_SPAN)


def real_slope(estimate: Estimator, runs: int = REAL_RUNS["poisson"]) -> Slope:
    ideal, real = _rises(estimate, REAL_SPAN, runs, seed=1, real=True)
    return Slope(slope_of(real, REAL_SPAN).mean, slope_of(ideal, REAL_SPAN).error)


def _rows() -> Iterator[list[object]]:
    for name, estimate in ESTIMATORS.items():
        yield [name, ideal_slope(estimate), real_slope(estimate)]


def run() -> None:
    header = ["estimate of the mean", "ideal, n = 3,000 to 30,000", "real, n = 100 to 1,000"]
    publish("estimators", "Other plug-in estimators at variance ratio 4", header, _rows())
