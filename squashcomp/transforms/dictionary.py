"""Few distinct values: list them once, and code each value's rank in the list."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.errors import require
from squashcomp.models.frame import Floats, Frame, Ints, Plane
from squashcomp.models.linear.search import prediction_gain
from squashcomp.transforms.base import (
    NextPlane,
    Split,
    Transform,
    from_ordered,
    ordered,
    safe_numbers,
)
from squashcomp.transforms.distinct import number_values

MAX_ENTRIES = 1 << 17

_SAMPLE = 8192
_MIN_USES = 3  # of the average entry
_MIN_COMMON_SHARE = 0.04
_MIN_GAP_BITS, _SURE_GAP_BITS = 0.3, 6.0
_MIN_ROUGHNESS = 0.02  # nats for each value


@dataclass(frozen=True)
class Dictionary(Transform):
    """In sorted order ranks stay predictable. For categories, the commonest come first."""

    NAME, PARTS = "dictionary", ("entries", "")
    count: int
    is_sorted: int

    def join(self, frame: Frame, next_plane: NextPlane) -> NDArray[Any]:
        require(
            0 < self.count <= min(frame.size, MAX_ENTRIES), "a dictionary's size is out of range"
        )
        entries = next_plane(Frame((self.count,), frame.dtype))
        ranks = next_plane(frame.derived(levels=_levels(entries) if self.is_sorted else None))
        return np.take(entries, ranks, mode="clip")


def _levels(entries: NDArray[Any]) -> Floats | None:
    """The entries as numbers, in units that suit a model of integers, if they are that tame."""
    gaps = np.diff(safe_numbers(entries))
    if not len(gaps) or not np.isfinite(gaps).all() or gaps.min() <= 0:
        return None
    gaps /= np.sort(gaps)[len(gaps) // 2]
    return np.concatenate([[0], np.cumsum(np.clip(gaps, 2.0**-10, 2.0**10))])


def _rank(plane: Plane, is_sorted: bool, certain: bool) -> Split | None:
    frame = plane.frame
    numbered = number_values(
        ordered(plane.present), min(len(plane.present) // _MIN_USES + 2, MAX_ENTRIES)
    )
    if numbered is None:
        return None
    distinct, counts, codes = numbered
    order = np.argsort(distinct) if is_sorted else np.lexsort((distinct, -counts))
    rank_of_code: Ints = np.empty_like(order)
    rank_of_code[order] = np.arange(len(order))
    entries = from_ordered(distinct[order], frame.dtype)
    ranks = frame.spread_out(np.take(rank_of_code, codes, out=codes, mode="clip"))
    ranked = Plane(ranks, frame.derived(levels=_levels(entries) if is_sorted else None))
    return Split(Dictionary(len(order), is_sorted), [Plane.of(entries), ranked], certain)


def _survey(plane: Plane) -> tuple[Ints, Ints]:
    present = plane.present
    return np.unique(ordered(present[:: -(-len(present) // _SAMPLE) | 1]), return_counts=True)


def split_sorted(plane: Plane) -> Split | None:
    """Where the values in use have gaps between them."""
    distinct, counts = _survey(plane)
    # Only between two common values does a gap in the sample mean a gap in the plane.
    weights = np.minimum(counts[1:], counts[:-1])
    weights[weights < _MIN_USES] = 0
    if weights.sum() < _MIN_COMMON_SHARE * counts.sum():
        return None
    gaps = np.diff(distinct.astype(np.float64)).clip(1)
    gap_bits = float((weights * np.log2(gaps)).sum() / weights.sum())
    sure = gap_bits > _SURE_GAP_BITS and counts[counts >= _MIN_USES].sum() > 0.9 * counts.sum()
    return _rank(plane, True, sure) if gap_bits > _MIN_GAP_BITS else None


def split_by_frequency(plane: Plane) -> Split | None:
    """Where the order of the values means nothing, and how often each occurs does."""
    distinct, counts = _survey(plane)
    if len(distinct) < 3 or counts[counts >= 2].sum() < 0.5 * counts.sum():
        return None
    # A smooth histogram is one that the models learn anyway. Half a nat for each bin is chance.
    around = np.sqrt(counts[:-2] * counts[2:])
    shared = (counts[1:-1] + around) / 2
    nats = counts[1:-1] * np.log(counts[1:-1] / shared) + around * np.log(around / shared)
    if (nats.sum() - len(nats) / 2) / counts.sum() < _MIN_ROUGHNESS:
        return None
    if prediction_gain(Plane.of(ordered(plane.sample(2048)))) > 0.2:
        return None
    return _rank(plane, False, certain=False)
