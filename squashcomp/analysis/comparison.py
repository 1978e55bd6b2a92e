"""Every code that applies to some data, and the three levels, side by side.

The priors are fixed, not fitted, because a fitted prior would hide the cost of learning. Only a
family's fixed parameter (its shape, mean or sigma) comes from the data, and that is paid for.
"""

import io
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from squashcomp.analysis.excerpt import Excerpt
from squashcomp.api import compress
from squashcomp.codes.blocks import plan_codelength
from squashcomp.codes.codelength import Codelength
from squashcomp.codes.lengths import hindsight
from squashcomp.codes.plan import Plan
from squashcomp.codes.request import (
    BERNOULLI,
    FAMILIES,
    FIXED_VARIANCE,
    GAUSSIAN_CODES,
    PREQUENTIAL_CODES,
    CodeRequest,
    code_request,
)
from squashcomp.payload.columns import Column
from squashcomp.pipeline.describe import describe_stream
from squashcomp.search.arrays import encode_columns
from squashcomp.search.codes.fitting import Sample, choose_plan
from squashcomp.search.levels import LEVELS

FIXED_N0 = 1.0


def fixed_x0(family: int) -> float:
    return {BERNOULLI: 0.5, FIXED_VARIANCE: 0.0}.get(family, 1.0)


def fixed_requests(family: int) -> Iterator[CodeRequest]:
    """Each code of a family, with the priors that analyses and benchmarks share."""
    for model in PREQUENTIAL_CODES:
        prior = {"family": FAMILIES[family], "x0": fixed_x0(family), "n0": FIXED_N0}
        yield code_request(model, prior)
    if family == FIXED_VARIANCE:
        for model, symmetric in itertools.product(GAUSSIAN_CODES, (False, True)):
            yield code_request(model, {"symmetric": symmetric})


def merit(account: Codelength) -> tuple[int, float]:
    """Real lengths are whole words, so they often tie; the ideal length then decides."""
    return account.real_bits, account.escaped_bits


@dataclass(frozen=True)
class Entry:
    """One code's result, summed over the columns."""

    request: CodeRequest
    plans: list[Plan]  # one for each matrix, as are the accounts
    accounts: list[Codelength]
    regret_bits: float  # density length less that at each column's own mean
    variance_ratio: float | None  # averaged over the columns that vary

    @property
    def name(self) -> str:
        return self.request.model + " symmetric" * bool(self.request.symmetric)

    @property
    def family(self) -> str:
        return str(self.request.family)

    @property
    def account(self) -> Codelength:
        return sum(self.accounts, Codelength())

    @property
    def real_bits(self) -> int:
        return self.account.real_bits


@dataclass(frozen=True)
class Comparison:
    excerpt: Excerpt
    samples: list[Sample]  # empty unless the data are integers
    entries: list[Entry]  # of the families that fit every column
    level_bits: dict[str, int]  # like the entries' real bits, without the container

    @property
    def best(self) -> Entry | None:
        return min(self.entries, key=lambda entry: merit(entry.account), default=None)

    def in_family(self, family: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.family == family]


def measure(samples: list[Sample], request: CodeRequest) -> Entry:
    plans = [choose_plan(sample, request) for sample in samples]
    pairs = [(plan, sample.ranks) for plan, sample in zip(plans, samples, strict=True)]
    accounts = [plan_codelength(*pair) for pair in pairs]
    best_bits, ratios = np.concatenate([hindsight(*pair) for pair in pairs], axis=1)
    varying = np.concatenate([sample.least != sample.most for sample in samples])
    regret = sum(account.density_bits for account in accounts) - float(best_bits.sum())
    ratio = float(ratios[varying].mean()) if varying.any() else None
    return Entry(request, plans, accounts, regret, ratio)


def level_bits(excerpt: Excerpt, level: str) -> int:
    if not excerpt.names:
        (info,) = describe_stream(io.BytesIO(compress(excerpt.arrays[0], level=level)))
        return 8 * (info.packed_bytes - info.container_bytes)
    # Columns of one length are coded together, so that each can be predicted from the others.
    groups = (list(group) for _, group in itertools.groupby(sorted(excerpt.arrays, key=len), len))
    return 8 * sum(
        len(encode_columns([Column("", values.dtype) for values in group], group, LEVELS[level]))
        for group in groups
    )


def compare(excerpt: Excerpt) -> Comparison:
    samples = [Sample(matrix) for matrix in excerpt.matrices if matrix.dtype.kind in "biu"]
    entries = [
        measure(samples, request)
        for family in range(len(FAMILIES))
        if samples and all(sample.fits(family).all() for sample in samples)
        for request in fixed_requests(family)
    ]
    levels = {level: level_bits(excerpt, level) for level in LEVELS}
    return Comparison(excerpt, samples, entries, levels)
