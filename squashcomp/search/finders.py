"""The functions that look for a transform, and which of them are worth their time on a plane."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from squashcomp.models.plane import Plane
from squashcomp.search.levels import Level, Scope
from squashcomp.search.transforms.copies import find_copies
from squashcomp.search.transforms.dictionary import find_by_frequency, find_sorted
from squashcomp.search.transforms.masks import find_fill, find_spike, find_wild
from squashcomp.search.transforms.precision import (
    find_fixed_point,
    find_printed,
    find_significant,
    find_widened,
)
from squashcomp.search.transforms.repeats import find_held, find_recurring
from squashcomp.search.transforms.runs import find_flat_stretches, find_runs, find_sparse
from squashcomp.search.transforms.scaled import find_scaled
from squashcomp.search.transforms.small_floats import find_small_float_ranks, find_small_floats
from squashcomp.search.transforms.steps import find_difference, find_exact_step, find_usual_step
from squashcomp.transforms.base import Split

_TINY = 48  # values


class Finder(NamedTuple):
    find: Callable[[Plane], Split | None]
    kinds: str  # of dtype; "b" stands for integers that are all 0 or 1
    scope: Scope  # the least that includes it
    again: bool = False  # it may apply to its own parts
    on_sides: bool = True  # it may apply to a transform's side parts
    with_mixture: bool = True  # it is asked even where the mixture is tried
    rival: bool = False  # where it applies, a later one must win a trial, however sure it is

    def spends(self, split: Split) -> "frozenset[Finder]":
        """The finders that its split's parts need not ask."""
        return frozenset(() if self.again and split.certain else (self,))


# In order of precedence.
FINDERS = (
    Finder(find_sparse, "bif", Scope.PROBE),
    Finder(find_wild, "if", Scope.TINY, again=True),
    Finder(find_copies, "bi", Scope.FAST),
    Finder(find_fill, "if", Scope.HURRIED, on_sides=False),
    Finder(find_small_floats, "i", Scope.FAST, on_sides=False, rival=True),
    Finder(find_small_float_ranks, "i", Scope.FAST, on_sides=False),
    Finder(find_widened, "f", Scope.TINY, again=True),
    Finder(find_significant, "f", Scope.FAST, rival=True),
    Finder(find_scaled, "f", Scope.TINY, again=True),
    Finder(find_exact_step, "i", Scope.TINY, again=True),
    Finder(find_printed, "i", Scope.PROBE, on_sides=False),
    Finder(find_runs, "bif", Scope.PROBE, with_mixture=False),
    Finder(find_flat_stretches, "i", Scope.FAST, with_mixture=False),
    Finder(find_difference, "i", Scope.PROBE, again=True),
    Finder(find_held, "if", Scope.FAST, on_sides=False),
    Finder(find_copies, "f", Scope.FAST),
    Finder(find_usual_step, "i", Scope.HURRIED, on_sides=False),
    Finder(find_sorted, "if", Scope.HURRIED),
    Finder(find_recurring, "i", Scope.FULL, on_sides=False),
    Finder(find_by_frequency, "i", Scope.FAST),
    Finder(find_spike, "if", Scope.FAST, on_sides=False),
    Finder(find_fixed_point, "f", Scope.HURRIED),
)
COPIES = frozenset(finder for finder in FINDERS if finder.find is find_copies)
NOT_FOR_SIDES = frozenset(finder for finder in FINDERS if not finder.on_sides)


def scope_of(plane: Plane, level: Level) -> Scope:
    if plane.spec.count <= _TINY:
        return Scope.TINY
    return Scope.HURRIED if plane.spec.size < level.hurried_below else level.scope


def finders_for(plane: Plane, level: Level) -> tuple[Finder, ...]:
    kind = plane.spec.dtype.kind
    if kind == "i" and plane.bounds == (0, 1):
        kind = "b"
    return _finders(kind, scope_of(plane, level), level.mixture)


@functools.cache
def _finders(kind: str, scope: Scope, mixture: bool) -> tuple[Finder, ...]:
    suited = (finder for finder in FINDERS if kind in finder.kinds and finder.scope <= scope)
    return tuple(finder for finder in suited if finder.with_mixture or not mixture)
