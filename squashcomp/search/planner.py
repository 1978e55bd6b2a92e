"""Choosing a plane's transforms and models by codelength, from the data alone.

Each finder looks at a sample and may propose a split, which the evaluator prices. Below `max`, a
finder that is sure is trusted, since that errs less than a small crop does; `bench/regret.py`
measures the loss. The numeric models code the leaves, and the symbol model then takes over where it
does better.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.models import raw
from squashcomp.models.plane import RAW, Plane, PlaneSpec
from squashcomp.payload.budget import PLANE_VALUES_PER_BYTE
from squashcomp.payload.planes import MAX_DEPTH, leaf, part_depths
from squashcomp.search.drafts import Candidate, Draft, Hint
from squashcomp.search.evaluator import Evaluator
from squashcomp.search.finders import COPIES, NOT_FOR_SIDES, Finder, finders_for
from squashcomp.search.leaves import encode_leaf
from squashcomp.search.levels import PROBING, Level
from squashcomp.search.symbols.choice import LEAST_BYTES, takes_plane
from squashcomp.search.symbols.placement import place_symbols
from squashcomp.search.symbols.signs import shows_symbols
from squashcomp.search.transforms.masks import find_constant, split_ordered
from squashcomp.transforms.base import Split, Transform, bits_of
from squashcomp.transforms.copies import Copies
from squashcomp.transforms.float_bits import FixedPoint
from squashcomp.transforms.masks import Masked
from squashcomp.transforms.repeats import Repeats, Runs
from squashcomp.transforms.steps import Difference, Step

# The encoder's two shares of a decoder's budget: what a block starts as, and what trees make of it.
ROOT_VALUES_PER_BYTE = 2
PLANES_PER_TREE = PLANE_VALUES_PER_BYTE // ROOT_VALUES_PER_BYTE

_SURE_COPIES = 0.6  # of a plane's price; copies that take more are checked against none
_KEPT_PLANES = 6  # as large as the root, for the symbol model
_HINTS: dict[type[Transform], Hint] = {
    Copies: Hint.FAR_REPEATS,
    Repeats: Hint.REPEATS,
    Runs: Hint.REPEATS,
    Masked: Hint.PARTS,
    Difference: Hint.PARTS,
}


def price(plane: Plane, least: int = PROBING.least) -> float:
    """About how many bytes a plane will take, from a crop of at least `least` values."""
    return Evaluator(PROBING._replace(least=least), encode_plane).price(plane)


def _price_unsplit(plane: Plane) -> float:
    return Evaluator(PROBING, encode_plane).price_unsplit(plane)


def _restores(split: Split, plane: Plane) -> bool:
    """Whether a split of floats gives back every bit."""
    parts = iter(split.parts)

    def next_plane(spec: PlaneSpec) -> NDArray[Any]:
        return next(parts).stored.astype(spec.dtype)

    restored = plane.spec.present(split.transform.join(plane.spec, next_plane))
    return not np.count_nonzero(bits_of(restored) != bits_of(plane.present))


def _budgeted(plane: Plane) -> int:
    """The values that a decoder counts for a plane that is split no further than it must be."""
    if plane.spec.dtype == RAW:
        return 0
    return plane.spec.size * (2 if plane.spec.dtype.kind == "f" else 1)  # floats, and their bits


def _added_values(split: Split, plane: Plane) -> int:
    return plane.spec.size + sum(map(_budgeted, split.parts)) - _budgeted(plane)


class _Tree:
    """Encodes one plane, within the budget for all the planes that it becomes."""

    def __init__(self, root: Plane, level: Level) -> None:
        self._level = level
        self._spare_kept = _KEPT_PLANES * root.spec.size
        self._spare_values = PLANES_PER_TREE * root.spec.size - _budgeted(root)

    def _find(self, finder: Finder, plane: Plane) -> Split | None:
        split = finder.find(plane)
        if split is None or _added_values(split, plane) > self._spare_values:
            return None
        return split if split.transform.KINDS != "f" or _restores(split, plane) else None

    def _choose_split(self, plane: Plane, spent: set[Finder]) -> Split | None:
        """Adds to `spent` the finders that the parts need not ask again."""
        trials = self._level.trials
        evaluator = Evaluator(trials or PROBING, encode_plane)
        # A trial would take as long again. Of the doubtful, only fixed point nearly always wins.
        untried = plane.spec.size < self._level.hurried_below
        for finder in finders_for(plane, self._level):
            split = None  # the last one's planes go before the next one's come
            if finder in spent or (split := self._find(finder, plane)) is None:
                continue
            doubted = (trials and trials.doubts) or any(each.rival for each in evaluator.proposers)
            if split.certain and not doubted:
                spent |= finder.spends(split)
                return split
            if untried and isinstance(split.transform, FixedPoint):
                return split
            if trials and not untried:
                evaluator.propose(finder, split)
        return evaluator.settle(plane, spent)

    def _candidate(self, plane: Plane, hint: Hint | None) -> Candidate | None:
        """Keep a plane for the symbol model, if that can take it and memory allows."""
        if hint is None or self._level.symbol_saving is None:
            return None
        if plane.spec.size > self._spare_kept or not takes_plane(plane):
            return None
        self._spare_kept -= plane.spec.size
        return Candidate(Plane(plane.stored, plane.spec), hint)  # without what it has cached

    def _draft_leaf(self, plane: Plane) -> Draft:
        payload = encode_leaf(plane, self._level)
        asks = self._level.symbol_saving is not None and len(payload) > LEAST_BYTES
        shows = asks and shows_symbols(plane, len(payload))
        return Draft.of(payload, self._candidate(plane, Hint.REPEATS if shows else None))

    def draft(self, plane: Plane, depth: int, spent: frozenset[Finder]) -> Draft:
        """A plane is let go once it is split, unless another way to code it is still open."""
        if plane.spec.dtype == RAW:
            return Draft.of(leaf(raw, plane.values.data))
        asked = set(spent)
        split = find_constant(plane)
        if split is None and depth <= MAX_DEPTH:
            split = self._choose_split(plane, asked)
        if split is None and plane.spec.dtype.kind == "f":
            split = split_ordered(plane)
        if split is None:
            return self._draft_leaf(plane)
        self._spare_values -= _added_values(split, plane)
        kind, candidate = type(split.transform), self._candidate(plane, _hint_of(split))
        copied = plane if kind is Copies else None
        if kind is Repeats:  # copies that lost to it may still pay among its fresh values
            asked -= COPIES
        del plane
        parts = [
            self.draft(split.parts.pop(0), part_depth, NOT_FOR_SIDES if name else frozenset(asked))
            for name, part_depth in zip(kind.PARTS, part_depths(kind, depth), strict=True)
        ]
        draft = Draft.joining(split.transform, parts, candidate)
        # A crop shows less of a plane's own order than the models find, which flatters copies.
        if copied and draft.size > _SURE_COPIES * _price_unsplit(copied):
            return min(draft, self.draft(copied, depth, spent | COPIES), key=lambda each: each.size)
        return draft


def _hint_of(split: Split) -> Hint | None:
    """For a split whose parts may hide what the symbol model would find in the whole."""
    if isinstance(split.transform, Step) and not split.certain:
        return Hint.PARTS
    return _HINTS.get(type(split.transform))


def encode_plane(
    plane: Plane, level: Level, spent: frozenset[Finder] = frozenset(), depth: int = 0
) -> bytes:
    """Floating-point warnings are the caller's to silence."""
    draft = _Tree(plane, level).draft(plane, depth, spent)
    if level.symbol_saving is not None:
        place_symbols(draft, plane.spec.count, level.symbol_saving)
    return draft.payload()
