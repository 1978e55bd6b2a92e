"""Choosing a plane's transforms and models by codelength, from the data alone.

Each transform looks at a sample and says whether it applies. Where it cannot be sure that it pays,
its parts are priced by really encoding a crop of each.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.models.arrangement import crop, plain_geometry
from squashcomp.models.effort import Effort
from squashcomp.models.frame import Frame, Plane
from squashcomp.pipeline.finders import NOT_FOR_SIDES, Finder, finders_for
from squashcomp.pipeline.leaves import SHORT, encode_leaf
from squashcomp.pipeline.planes import MAX_DEPTH, Model, branch, leaf, part_depths
from squashcomp.transforms.base import Split, bits_of
from squashcomp.transforms.float_bits import RAW, FixedPoint, split_ordered
from squashcomp.transforms.masks import split_constant

_SMALLEST_PROBE, _LARGEST_PROBE = 1024, 4096
_VALUES_PER_PROBED = 16
_PLACES_PER_PRESENT = 4  # an emptier crop is replaced by a sample of the present values
_PROBE_OVERHEAD = 8  # bytes of a crop's encoding that do not grow with the plane
_MARGIN = 0.99  # a further transform must save this much, since it takes time


def price(plane: Plane, least: int = _SMALLEST_PROBE) -> float:
    """About how many bytes a plane will take, from a crop of at least `least` values."""
    if plane.frame.dtype == RAW or not plane.frame.size:
        return plane.frame.size
    size = max(min(plane.frame.size // _VALUES_PER_PROBED, _LARGEST_PROBE), least)
    part, _ = crop(plane, plain_geometry(plane.frame), size)
    if _PLACES_PER_PRESENT * part.frame.count < min(plane.frame.count, part.frame.size):
        part = Plane.of(plane.sample(size).copy())
    spent = len(encode_plane(part, Effort.PROBE))
    fixed = min(spent, _PROBE_OVERHEAD)
    return fixed + (spent - fixed) * plane.frame.count / max(part.frame.count, 1)


def _price_split(split: Split) -> float:
    return sum(price(part) for part in split.parts)


def _price_unsplit(plane: Plane) -> float:
    return _price_split(split_ordered(plane)) if plane.frame.dtype.kind == "f" else price(plane)


def _restores(split: Split, plane: Plane) -> bool:
    """Whether a split of floats gives back every bit."""
    parts = iter(split.parts)

    def next_plane(frame: Frame) -> NDArray[Any]:
        return next(parts).values.copy()

    restored = plane.frame.present(split.transform.join(plane.frame, next_plane))
    return not np.count_nonzero(bits_of(restored) != bits_of(plane.present))


def _choose_split(plane: Plane, effort: Effort, spent: set[Finder]) -> Split | None:
    """The first that is sure; else the cheapest of the rest, if it pays.

    Adds to `spent` the finders that the parts need not ask again.
    """
    doubtful: dict[Finder, Split] = {}
    for finder in finders_for(plane, effort):
        split = None if finder in spent else finder.find(plane)
        if split is None or (split.transform.KINDS == "f" and not _restores(split, plane)):
            continue
        if split.certain and not any(other.rival for other in doubtful):
            if not finder.again:
                spent.add(finder)
            return split
        if effort != Effort.PROBE:
            doubtful[finder] = split
    if not doubtful:
        return None
    if plane.frame.size < SHORT and effort == Effort.FAST:
        # A trial would take as long again. Of the doubtful, only fixed point nearly always wins.
        return next((s for s in doubtful.values() if isinstance(s.transform, FixedPoint)), None)
    prices = {finder: _price_split(split) for finder, split in doubtful.items()}
    to_beat = _price_unsplit(plane) * _MARGIN
    best = min(prices, key=prices.__getitem__)
    spent |= {best, *(finder for finder in prices if prices[finder] >= to_beat)}
    return doubtful[best] if prices[best] < to_beat else None


def encode_plane(
    plane: Plane, effort: Effort, depth: int = 0, spent: frozenset[Finder] = frozenset()
) -> bytes:
    """Floating-point warnings are the caller's to silence."""
    if plane.frame.dtype == RAW:
        return leaf(Model.RAW, plane.values.data)
    asked = set(spent)
    split = split_constant(plane)
    if split is None and depth <= MAX_DEPTH:
        split = _choose_split(plane, effort, asked)
    if split is None and plane.frame.dtype.kind == "f":
        split = split_ordered(plane)
    if split is None:
        return encode_leaf(plane, effort)
    kind = type(split.transform)
    parts = [
        encode_plane(part, effort, part_depth, NOT_FOR_SIDES if name else frozenset(asked))
        for name, part, part_depth in zip(
            kind.PARTS, split.parts, part_depths(kind, depth), strict=True
        )
    ]
    return branch(split.transform, parts)
