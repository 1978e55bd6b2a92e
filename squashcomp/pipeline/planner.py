"""Choosing a plane's transforms and models by codelength, from the data alone.

Each transform looks at a sample and says whether it applies. Where it cannot be sure that it pays,
its parts are priced by really encoding a crop of each.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.models.arrangement import crop, plain_geometry
from squashcomp.models.effort import Effort
from squashcomp.models.frame import Frame, Plane
from squashcomp.pipeline.leaves import SHORT, encode_leaf
from squashcomp.pipeline.planes import MAX_DEPTH, Model, branch, leaf, part_depths
from squashcomp.transforms.base import Split, bits_of
from squashcomp.transforms.dictionary import split_by_frequency, split_sorted
from squashcomp.transforms.digits import split_significant, split_widened
from squashcomp.transforms.float_bits import RAW, split_fixed_point, split_ordered
from squashcomp.transforms.masks import split_constant, split_fill, split_wild
from squashcomp.transforms.repeats import split_copies, split_held, split_recurring
from squashcomp.transforms.runs import split_runs, split_sparse
from squashcomp.transforms.scaled import split_scaled
from squashcomp.transforms.steps import split_difference, split_exact_step, split_usual_step

Finder = Callable[[Plane], Split | None]

# In order of precedence. The first that is sure wins; else the cheapest of the rest, if any pays.
_FINDERS: dict[str, tuple[Finder, ...]] = {
    "i": (
        *(split_sparse, split_wild, split_fill, split_exact_step, split_runs, split_difference),
        *(split_held, split_copies, split_usual_step),
        *(split_sorted, split_recurring, split_by_frequency),
    ),
    "f": (
        *(split_sparse, split_wild, split_fill, split_widened, split_scaled),
        *(split_runs, split_held, split_copies, split_sorted, split_significant, split_fixed_point),
    ),
}
_FOR_TINY = {split_wild, split_exact_step, split_widened, split_scaled}
_FOR_PROBES = {*_FOR_TINY, split_sparse, split_runs, split_difference}
_FOR_SHORT = {*_FOR_PROBES, split_fill, split_usual_step, split_sorted, split_fixed_point}
_NOT_FOR_SIDES = frozenset({split_fill, split_held, split_usual_step, split_recurring})
_REPEATABLE = {split_wild, split_exact_step, split_difference, split_widened}

_TINY = 48  # values
_SMALLEST_PROBE, _LARGEST_PROBE = 1024, 4096
_PROBE_OVERHEAD = 8  # bytes of a crop's encoding that do not grow with the plane
_MARGIN = 0.99  # a further transform must save this much, since it takes time


def price(plane: Plane, least: int = _SMALLEST_PROBE) -> float:
    """About how many bytes a plane will take, from a crop of at least `least` values."""
    if plane.frame.dtype == RAW or not plane.frame.size:
        return plane.frame.size
    size = max(min(plane.frame.size // 16, _LARGEST_PROBE), least)
    part = crop(plane, plain_geometry(plane.frame), size)[0]
    if 4 * part.frame.count < min(plane.frame.count, part.frame.size):
        part = Plane.of(plane.sample(size).copy())
    spent = len(encode_plane(part, Effort.PROBE))
    fixed = min(spent, _PROBE_OVERHEAD)
    return fixed + (spent - fixed) * plane.frame.count / max(part.frame.count, 1)


def _price_split(split: Split) -> float:
    return sum(price(part) for part in split.parts)


def _restores(split: Split, plane: Plane) -> bool:
    """Whether a split of floats gives back every bit."""
    parts = iter(split.parts)

    def next_plane(frame: Frame) -> NDArray[Any]:
        return next(parts).values.copy()

    restored = Plane(split.transform.join(plane.frame, next_plane), plane.frame)
    return bool(np.array_equal(bits_of(restored.present), bits_of(plane.present)))


def _finders(frame: Frame, effort: Effort) -> list[Finder]:
    """Those that are worth their time here."""
    finders = _FINDERS[frame.dtype.kind]
    if frame.count <= _TINY:
        return [finder for finder in finders if finder in _FOR_TINY]
    if effort == Effort.PROBE:
        return [finder for finder in finders if finder in _FOR_PROBES]
    if effort == Effort.FAST and frame.size < SHORT:
        return [finder for finder in finders if finder in _FOR_SHORT]
    skipped = {Effort.FAST: split_recurring, Effort.MAX: split_runs}.get(effort)
    return [finder for finder in finders if finder is not skipped]


def _choose_split(plane: Plane, effort: Effort, spent: set[Finder]) -> Split | None:
    """Adds to `spent` the finders that the parts need not ask again."""
    floats = plane.frame.dtype.kind == "f"
    finders = [finder for finder in _finders(plane.frame, effort) if finder not in spent]

    doubtful: dict[Finder, Split] = {}
    for finder in finders:
        split = finder(plane)
        if split is None or (split.transform.KINDS == "f" and not _restores(split, plane)):
            continue
        if split.certain:
            spent |= {finder} - _REPEATABLE
            return split
        if effort != Effort.PROBE:
            doubtful[finder] = split
    plain = split_ordered(plane) if floats else None
    if not doubtful:
        return plain
    if plane.frame.size < SHORT and effort == Effort.FAST:
        # A trial would take as long again. Of the doubtful, only fixed point nearly always wins.
        return doubtful.get(split_fixed_point, plain)
    prices = {finder: _price_split(split) for finder, split in doubtful.items()}
    to_beat = (_price_split(plain) if plain else price(plane)) * _MARGIN
    best = min(prices, key=prices.__getitem__)
    spent |= {best, *(finder for finder in prices if prices[finder] >= to_beat)}
    return doubtful[best] if prices[best] < to_beat else plain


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
        encode_plane(part, effort, part_depth, _NOT_FOR_SIDES if name else frozenset(asked))
        for name, part, part_depth in zip(
            kind.PARTS, split.parts, part_depths(kind, depth), strict=True
        )
    ]
    return branch(split.transform, parts)
