"""How a code's cost builds up along the data."""

import numpy as np
from numpy.typing import NDArray

from squashcomp.analysis.comparison import Comparison, Entry
from squashcomp.codes.lengths import Bits, density_bits, escaped_bits, hindsight

_CHECKPOINTS = 40
_WINDOWS = 150


def regret_curve(comparison: Comparison, entry: Entry) -> tuple[NDArray[np.int64], Bits]:
    """Prefix lengths, and at each the regret of a column against that prefix's own mean."""
    counts = np.unique(np.geomspace(1, comparison.excerpt.rows, _CHECKPOINTS).round()).astype(int)
    regrets = np.zeros(len(counts))
    for plan, sample in zip(entry.plans, comparison.samples, strict=True):
        for index, count in enumerate(counts):
            ranks = sample.ranks[:count]
            regrets[index] += density_bits(plan, ranks).sum() - hindsight(plan, ranks)[0].sum()
    return counts, regrets / comparison.excerpt.columns


def cost_curve(comparison: Comparison, entry: Entry) -> tuple[NDArray[np.int64], Bits]:
    """The edges of windows of rows, and the bits a value in each."""
    rows = comparison.excerpt.rows
    bits, values = np.zeros((2, rows))
    for plan, sample in zip(entry.plans, comparison.samples, strict=True):
        bits[: sample.rows] += escaped_bits(plan, sample.ranks).sum(axis=1)
        values[: sample.rows] += sample.count
    edges = np.linspace(0, rows, min(rows, _WINDOWS) + 1).astype(int)
    return edges, np.add.reduceat(bits, edges[:-1]) / np.add.reduceat(values, edges[:-1])
