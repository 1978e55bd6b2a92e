"""Weighted least squares that is refitted as the values arrive.

A bank holds one regression for each key (a single key, a strip of columns, or a level of activity)
and forgets at its own rate. The first bank remembers longest. The next two predict what it gets
wrong, and a ridge draws them towards leaving it alone. The last is small and stands by itself, so
it is the first to recover from a change.
"""

from typing import NamedTuple

import numpy as np

from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.lanes import load, repeat, store, total
from squashcomp.compiler.machine import bit_length, get, put
from squashcomp.compiler.memory import aligned_zeros
from squashcomp.models.common.gram import BLOCK, add_samples, blend, factorise, padded_size, solve
from squashcomp.models.plane import Floats, Ints

# Frozen: stored files depend on these constants.
BATCH = 16  # samples that are added together
BANKS = 4
SINGLE, BY_STRIP, BY_ACTIVITY = range(3)
ACTIVITIES = 32

_SAMPLES_KEPT = 2.0
_SOLUTIONS_PER_DOUBLING = 4  # log2, plus one


class BankPlan(NamedTuple):
    taps: int  # the first so many regressors; 0 turns the bank off
    key: int
    memory: int  # log2 of batches
    period: int  # log2 of the batches between solutions
    ridge: int  # log2


class Bank(NamedTuple):
    grams: Floats
    batches: Floats
    weights: Floats
    counts: Ints
    factor: Floats
    plan: BankPlan


def fresh_bank(plan: BankPlan, strips: int) -> Bank:
    keys, size = (1, strips, ACTIVITIES)[plan.key], padded_size(plan.taps + 1)
    return Bank(
        aligned_zeros((keys, size, size)),
        aligned_zeros((keys, BATCH, size)),
        aligned_zeros((keys, size)),
        aligned_zeros(keys, np.int64),
        aligned_zeros((size, size)),
        plan,
    )


@inline
def choose_key(bank: Bank, strip: int, activity: int) -> int:
    return strip if bank.plan.key == BY_STRIP else activity if bank.plan.key == BY_ACTIVITY else 0


@inline
def apply_bank(bank: Bank, key: int, regressors: Floats) -> float:
    size = len(bank.factor)
    sums = repeat(0.0, BLOCK)
    for tap in range(0, size, BLOCK):
        sums = sums + load(bank.weights, key * size + tap, BLOCK) * load(regressors, tap, BLOCK)
    return float(total(sums))


@inline
def teach_bank(bank: Bank, key: int, regressors: Floats, target: float, weight: float) -> None:
    if bank.plan.taps == 0:
        return
    size, count = len(bank.factor), get(bank.counts, key)
    start = (key * BATCH + (count & BATCH - 1)) * size
    for tap in range(0, size, BLOCK):
        store(bank.batches, start + tap, load(regressors, tap, BLOCK) * weight)
    put(bank.batches, start + bank.plan.taps, target * weight)
    put(bank.counts, key, count + 1)
    if count & BATCH - 1 == BATCH - 1:
        _absorb_batch(bank, key)


@helper
def _absorb_batch(bank: Bank, key: int) -> None:
    plan, gram, batches = bank.plan, bank.grams[key], bank.counts[key] // BATCH
    add_samples(gram, bank.batches[key], BATCH)
    # Early on, each batch changes the answer, so solutions come at ever longer intervals.
    period = min(plan.period, max(bit_length(batches) - _SOLUTIONS_PER_DOUBLING, 0))
    if batches & (1 << period) - 1 == 0:
        factorise(gram, plan.taps, float(1 << plan.ridge) / 16, bank.factor)
        solve(bank.factor, plan.taps, bank.weights[key])
    if batches & (1 << plan.period) - 1 == 0:
        blend(gram, 1.0 / (1.0 + float(1 << plan.period) / float(1 << plan.memory)), gram, 0.0)


@helper
def forget(bank: Bank) -> None:
    """For a new channel, which is only somewhat like the last."""
    for key in range(len(bank.counts)):
        if bank.counts[key] >= BATCH:
            remembered = min(bank.counts[key], BATCH << bank.plan.memory)
            blend(bank.grams[key], _SAMPLES_KEPT / remembered, bank.grams[key], 0.0)
        bank.counts[key] &= BATCH - 1
