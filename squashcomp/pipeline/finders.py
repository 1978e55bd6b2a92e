"""The functions that look for a transform, and which of them are worth their time on a plane."""

import functools
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from squashcomp.models.effort import Effort
from squashcomp.models.frame import Plane
from squashcomp.pipeline.leaves import SHORT
from squashcomp.transforms.base import Split
from squashcomp.transforms.dictionary import split_by_frequency, split_sorted
from squashcomp.transforms.digits import split_significant, split_widened
from squashcomp.transforms.float_bits import split_fixed_point
from squashcomp.transforms.masks import split_fill, split_wild
from squashcomp.transforms.printed import split_printed
from squashcomp.transforms.repeats import split_copies, split_held, split_recurring
from squashcomp.transforms.runs import split_runs, split_sparse
from squashcomp.transforms.scaled import split_scaled
from squashcomp.transforms.steps import split_difference, split_exact_step, split_usual_step

_TINY = 48  # values


class Scope(IntEnum):
    """How far a search goes."""

    TINY = 0
    PROBE = 1
    SHORT = 2  # a short plane at the fast level
    FAST = 3
    FULL = 4


class Finder(NamedTuple):
    find: Callable[[Plane], Split | None]
    kinds: str  # of dtype; "b" stands for integers that are all 0 or 1
    scope: Scope  # the least that includes it
    again: bool = False  # it may apply to its own parts
    on_sides: bool = True  # it may apply to a transform's side parts
    at_max: bool = True
    rival: bool = False  # where it applies, a later one must win a trial, however sure it is


# In order of precedence.
FINDERS = (
    Finder(split_sparse, "bif", Scope.PROBE),
    Finder(split_wild, "if", Scope.TINY, again=True),
    Finder(split_fill, "if", Scope.SHORT, on_sides=False),
    Finder(split_widened, "f", Scope.TINY, again=True),
    Finder(split_significant, "f", Scope.FAST, rival=True),
    Finder(split_scaled, "f", Scope.TINY, again=True),
    Finder(split_exact_step, "i", Scope.TINY, again=True),
    Finder(split_printed, "i", Scope.PROBE, on_sides=False),
    Finder(split_runs, "bif", Scope.PROBE, at_max=False),  # the mixture does better by itself
    Finder(split_difference, "i", Scope.PROBE, again=True),
    Finder(split_held, "if", Scope.FAST, on_sides=False),
    Finder(split_copies, "bif", Scope.FAST),
    Finder(split_usual_step, "i", Scope.SHORT, on_sides=False),
    Finder(split_sorted, "if", Scope.SHORT),
    Finder(split_recurring, "i", Scope.FULL, on_sides=False),
    Finder(split_by_frequency, "i", Scope.FAST),
    Finder(split_fixed_point, "f", Scope.SHORT),
)
NOT_FOR_SIDES = frozenset(finder for finder in FINDERS if not finder.on_sides)


def scope_of(plane: Plane, effort: Effort) -> Scope:
    if len(plane.present) <= _TINY:
        return Scope.TINY
    if effort == Effort.FAST:
        return Scope.SHORT if plane.values.size < SHORT else Scope.FAST
    return Scope.PROBE if effort == Effort.PROBE else Scope.FULL


def finders_for(plane: Plane, effort: Effort) -> tuple[Finder, ...]:
    kind = plane.values.dtype.kind
    if kind == "i" and plane.bounds == (0, 1):
        kind = "b"
    return _finders(kind, scope_of(plane, effort), effort == Effort.MAX)


@functools.cache
def _finders(kind: str, scope: Scope, at_max: bool) -> tuple[Finder, ...]:
    suited = (finder for finder in FINDERS if kind in finder.kinds and finder.scope <= scope)
    return tuple(finder for finder in suited if finder.at_max or not at_max)
