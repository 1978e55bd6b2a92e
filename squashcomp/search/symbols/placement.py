"""Choosing where in a tree the symbol model takes over, once the numeric models have coded it all.

Each plane that may suit it is priced on a sample, and only those that win are encoded. The model
takes its time on each value, so a plane must save a share of what as many values cost in the whole
tree: a mask that is small beside its measurements is left alone.
"""

from squashcomp.models.plane import Plane
from squashcomp.search.drafts import Draft, Hint
from squashcomp.search.symbols.choice import RecipeSearch, start_search

# A plane that costs fewer bits is charged for so many, unless it saves an ample share.
_LEAST_BITS, _AMPLE_SHARE = 0.5, 0.25
_RARE_BITS = 0.35  # for each value
_HOPEFUL = 1.12  # times the target, for a price before the recipe is refined


def _has_rare_events(plane: Plane, size: int) -> bool:
    """Whether it is a picture of flat regions, whose few edges a sample cannot price."""
    return len(plane.spec.shape) > 1 and 8 * size < _RARE_BITS * plane.spec.count


class _Placement:
    def __init__(self, bytes_each: float, share: float) -> None:
        self._bytes_each, self._share = bytes_each, share
        self._winners: dict[Draft, tuple[RecipeSearch, float]] = {}

    def _target(self, plane: Plane, size: int) -> float:
        """The size less what the model's time is worth."""
        count = plane.spec.count
        own = min(self._share * max(size, _LEAST_BITS * count / 8), _AMPLE_SHARE * size)
        return size - max(own, self._share * self._bytes_each * count)

    def _price_parts(self, draft: Draft) -> float:
        return sum(map(self.price, draft.parts))

    def price(self, draft: Draft) -> float:
        """The bytes that should be saved, beyond the targets. What no sample can price is coded."""
        if draft.candidate is None:
            return self._price_parts(draft)
        plane, hint = draft.candidate
        target, far = self._target(plane, draft.size), hint == Hint.FAR_REPEATS
        rare = hint != Hint.PARTS and _has_rare_events(plane, draft.size)
        if far or rare:
            search = start_search(plane, target)
            if search and (payload := search.encode(target, far, rare)):
                draft.content = payload
                return target - len(payload)
            return self._price_parts(draft)
        in_parts = self._price_parts(draft)
        if hint == Hint.PARTS and self._winners.keys().isdisjoint(draft.descendants()):
            return in_parts
        search = start_search(plane, target)
        if search is None or search.best_price > _HOPEFUL * target:
            return in_parts
        saving = max(target - search.best_price, 0)
        if saving >= in_parts:
            self._winners[draft] = search, target
        return max(saving, in_parts)

    def settle(self, draft: Draft) -> None:
        """Encode the winners. Where one disappoints, those among its parts have their turn."""
        if draft in self._winners:
            search, target = self._winners.pop(draft)
            draft.content = search.encode(target) or draft.content
        for part in draft.parts:
            self.settle(part)


def place_symbols(root: Draft, values: int, share: float) -> None:
    """Recode the planes on which the symbol model saves this share, in a tree of so many values."""
    placement = _Placement(root.size / max(values, 1), share)
    placement.price(root)
    placement.settle(root)
