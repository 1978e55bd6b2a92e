"""Choosing a plane's transforms and models by codelength, from the data alone.

Each finder looks at a sample and says whether its transform applies. Where it cannot be sure of a
gain, the parts are priced by really encoding a crop of each. The numeric models code the leaves,
and the symbol model then takes over where it does better.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.models import raw
from squashcomp.models.plane import RAW, Plane, PlaneSpec
from squashcomp.payload.budget import PLANE_VALUES_PER_BYTE
from squashcomp.payload.planes import MAX_DEPTH, leaf, part_depths
from squashcomp.search.drafts import Candidate, Draft, Hint
from squashcomp.search.finders import COPIES, NOT_FOR_SIDES, Finder, finders_for
from squashcomp.search.geometry import crop, plain_geometry
from squashcomp.search.leaves import encode_leaf
from squashcomp.search.levels import PROBE, Level
from squashcomp.search.sampling import sample_of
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

_SMALLEST_PROBE, _LARGEST_PROBE = 1024, 4096
_VALUES_PER_PROBED = 16
_PLACES_PER_PRESENT = 4  # an emptier crop is replaced by a sample of the present values
_PROBE_OVERHEAD = 8  # bytes of a crop's encoding that do not grow with the plane
_MARGIN = 0.99  # a further transform must save this much, since it takes time
_SURE_COPIES = 0.6  # of a plane's price; copies that take more are checked against none
_KEPT_PLANES = 6  # as large as the root, for the symbol model
_HINTS: dict[type[Transform], Hint] = {
    Copies: Hint.FAR_REPEATS,
    Repeats: Hint.REPEATS,
    Runs: Hint.REPEATS,
    Masked: Hint.PARTS,
    Difference: Hint.PARTS,
}


def price(plane: Plane, least: int = _SMALLEST_PROBE) -> float:
    """About how many bytes a plane will take, from a crop of at least `least` values."""
    if plane.spec.dtype == RAW or not plane.spec.size:
        return plane.spec.size
    size = max(min(plane.spec.size // _VALUES_PER_PROBED, _LARGEST_PROBE), least)
    part, _ = crop(plane, plain_geometry(plane.spec), size)
    if _PLACES_PER_PRESENT * part.spec.count < min(plane.spec.count, part.spec.size):
        part = Plane.of(sample_of(plane, size).copy())
    spent = len(encode_plane(part, PROBE))
    fixed = min(spent, _PROBE_OVERHEAD)
    return fixed + (spent - fixed) * plane.spec.count / max(part.spec.count, 1)


def _price_split(split: Split) -> float:
    return sum(price(part) for part in split.parts)


def _price_unsplit(plane: Plane) -> float:
    return _price_split(split_ordered(plane)) if plane.spec.dtype.kind == "f" else price(plane)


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


class _Doubts:
    """The splits that may pay. Only the cheapest so far is kept, since each holds whole planes."""

    def __init__(self) -> None:
        self.finders: list[Finder] = []
        self._splits: dict[Finder, Split] = {}
        self._prices: dict[Finder, float] = {}

    def add(self, finder: Finder, split: Split) -> None:
        self.finders.append(finder)
        self._splits[finder] = split
        if len(self._splits) > 1:
            best = self._cheapest()
            self._splits = {best: self._splits[best]}

    def _cheapest(self) -> Finder:
        for finder, split in self._splits.items():
            if finder not in self._prices:
                self._prices[finder] = _price_split(split)
        return min(self._splits, key=self._prices.__getitem__)

    def settle(self, plane: Plane, spent: set[Finder]) -> Split | None:
        best, to_beat = self._cheapest(), _price_unsplit(plane) * _MARGIN
        spent |= {best, *(finder for finder in self.finders if self._prices[finder] >= to_beat)}
        return self._splits[best] if self._prices[best] < to_beat else None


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
        """The first that is sure; else the cheapest of the rest, if it pays.

        Adds to `spent` the finders that the parts need not ask again.
        """
        doubts = _Doubts()
        # A trial would take as long again. Of the doubtful, only fixed point nearly always wins.
        untried = plane.spec.size < self._level.hurried_below
        for finder in finders_for(plane, self._level):
            split = None  # the last one's planes go before the next one's come
            if finder in spent or (split := self._find(finder, plane)) is None:
                continue
            if split.certain and not any(other.rival for other in doubts.finders):
                if not finder.again:
                    spent.add(finder)
                return split
            if untried and isinstance(split.transform, FixedPoint):
                return split
            if not untried and self._level.tries_transforms:
                doubts.add(finder, split)
        return doubts.settle(plane, spent) if doubts.finders else None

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


def encode_plane(plane: Plane, level: Level, depth: int = 0) -> bytes:
    """Floating-point warnings are the caller's to silence."""
    draft = _Tree(plane, level).draft(plane, depth, frozenset())
    if level.symbol_saving is not None:
        place_symbols(draft, plane.spec.count, level.symbol_saving)
    return draft.payload()
