"""What a plane, or a proposal to split it, would cost: a crop is really encoded."""

from collections.abc import Callable

from squashcomp.models.plane import RAW, Plane
from squashcomp.search.finders import Finder
from squashcomp.search.geometry import crop, plain_geometry
from squashcomp.search.levels import Level, Trials
from squashcomp.search.sampling import sample_of
from squashcomp.search.transforms.masks import split_ordered
from squashcomp.transforms.base import Split

_PLACES_PER_PRESENT = 4  # an emptier crop is replaced by a sample of the present values
_OVERHEAD = 8  # bytes of a crop's encoding that do not grow with the plane

Encoder = Callable[[Plane, Level, frozenset[Finder]], bytes]  # which leaves out those finders


class Evaluator:
    """Prices the proposals for one plane. It keeps only the cheapest, since each holds planes."""

    def __init__(self, trials: Trials, encode: Encoder) -> None:
        self._trials, self._encode = trials, encode
        self.proposers: list[Finder] = []
        self._splits: dict[Finder, Split] = {}
        self._prices: dict[Finder, float] = {}

    def price(self, plane: Plane, spent: frozenset[Finder] = frozenset()) -> float:
        """In bytes."""
        if plane.spec.dtype == RAW or not plane.spec.size:
            return plane.spec.size
        trials = self._trials
        size = max(min(plane.spec.size // trials.thinning, trials.most), trials.least)
        part, _ = crop(plane, plain_geometry(plane.spec), size)
        if _PLACES_PER_PRESENT * part.spec.count < min(plane.spec.count, part.spec.size):
            part = Plane.of(sample_of(plane, size).copy())
        taken = len(self._encode(part, trials.level, spent))
        fixed = min(taken, _OVERHEAD)
        return fixed + (taken - fixed) * plane.spec.count / max(part.spec.count, 1)

    def price_unsplit(self, plane: Plane) -> float:
        is_float = plane.spec.dtype.kind == "f"
        (integers,) = split_ordered(plane).parts if is_float else [plane]
        return self.price(integers, frozenset(self.proposers))

    def propose(self, finder: Finder, split: Split) -> None:
        self.proposers.append(finder)
        self._splits[finder] = split
        if len(self._splits) > 1:
            best = self._cheapest()
            self._splits = {best: self._splits[best]}

    def _cheapest(self) -> Finder:
        for finder, split in self._splits.items():
            if finder not in self._prices:
                spent = finder.spends(split)
                self._prices[finder] = sum(self.price(part, spent) for part in split.parts)
        return min(self._splits, key=self._prices.__getitem__)

    def settle(self, plane: Plane, spent: set[Finder]) -> Split | None:
        """The cheapest split, if it pays. `spent` gains the finders that its parts need not ask."""
        if not self.proposers:
            return None
        best, to_beat = self._cheapest(), self.price_unsplit(plane) * (1 - self._trials.saving)
        spent |= best.spends(self._splits[best])
        spent |= {finder for finder in self.proposers if self._prices[finder] >= to_beat}
        return self._splits[best] if self._prices[best] < to_beat else None
