"""From integers and a plan to the ranks and series records that the kernels work on."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.codes.families import SERIES
from squashcomp.codes.plan import Plan
from squashcomp.codes.request import BERNOULLI, FIXED_MEAN, FIXED_VARIANCE, GAMMA
from squashcomp.codes.sums import Questions, questions
from squashcomp.errors import InputError, require

Ranks = NDArray[np.uint64]

# Frozen: stored files depend on these constants.
SIGN_BIT = np.uint64(1 << 63)
TOP_RANK = (1 << 64) - 1


def to_ranks(matrix: NDArray[Any]) -> tuple[Ranks, bool]:
    """A C-ordered copy in rank order, and whether it had to count from 0 to fit."""
    if matrix.dtype.kind not in "biu":
        raise InputError(
            f"the named codes take integers, not {matrix.dtype}; model auto takes any dtype"
        )
    ranks = matrix.astype(np.uint64, order="C")
    unsigned = matrix.dtype.kind == "u" and bool(ranks.max(initial=0) >= SIGN_BIT)
    if not unsigned:
        ranks ^= SIGN_BIT
    return ranks, unsigned


def from_ranks(ranks: Ranks, unsigned: bool, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The inverse of `to_ranks`."""
    require(dtype.kind in "biu", "a named code holds something other than integers")
    values = ranks if unsigned else (ranks ^ SIGN_BIT).view(np.int64)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    fits = low <= int(values.min(initial=0)) and int(values.max(initial=0)) <= high
    require(fits, "a value does not fit its type")
    return values.astype(dtype)


def distances(ranks: Ranks, origin: Any) -> NDArray[np.float64]:
    """ranks − origin, subtracted exactly and only then rounded."""
    magnitudes: Ranks = np.maximum(ranks, origin) - np.minimum(ranks, origin)
    gaps = magnitudes.astype(np.float64)
    return np.negative(gaps, out=gaps, where=ranks < origin)


def column_sums(ranks: Ranks, zero: int) -> list[int]:
    """The exact sum of each column's values."""
    upper = (ranks >> np.uint64(32)).sum(axis=0).tolist()
    lower = (ranks & np.uint64(0xFFFFFFFF)).sum(axis=0).tolist()
    return [(high << 32) + low - zero * len(ranks) for high, low in zip(upper, lower, strict=True)]


def sum_questions(plan: Plan, rows: int) -> list[Questions]:
    deviations = plan.columns["fixed"] * math.sqrt(rows)
    return [questions(plan.request.code, plan.symmetric, d) for d in deviations.tolist()]


def new_series(plan: Plan, rows: int = 0, sums: Sequence[int] = ()) -> NDArray[Any]:
    """A fresh series for each column. The bridges of γ and α₀* need the rows and the sums."""
    family, n0, x0, fixed = (plan.columns[name] for name in ("family", "n0", "x0", "fixed"))
    series = np.zeros(len(family), SERIES)
    series["family"], series["code"], series["weight"] = family, plan.request.code, n0
    zero = np.uint64(plan.zero)
    series["lowest"] = np.where(family <= GAMMA, zero, np.uint64(0))
    series["highest"] = np.where(family == BERNOULLI, zero + np.uint64(1), np.uint64(TOP_RANK))
    located, centred = family == FIXED_VARIANCE, family == FIXED_MEAN
    origin = np.floor(np.where(located, x0, np.where(centred, fixed, 0.0)))
    origin = np.clip(origin, -float(plan.zero), math.nextafter(2.0**64 - plan.zero, 0))
    steps = np.abs(origin).astype(np.uint64)
    series["origin"] = np.where(origin < 0, zero - steps, zero + steps)
    series["fixed"] = fixed - origin * centred
    series["total"] = n0 * (x0 - origin * located)
    if plan.request.gaussian:
        origins = [total // rows + plan.zero for total in sums]
        require(min(origins) >= 0 and max(origins) <= TOP_RANK, "a column's sum is out of range")
        series["origin"], series["left"] = np.array(origins, np.uint64), rows
        series["remainder"] = [total % rows for total in sums]
    return series
