"""Values that seldom change: nearly all the same, or in long runs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.errors import require
from squashcomp.models.frame import Frame, Plane, middle
from squashcomp.transforms.base import NextPlane, Split, Transform, bits_of, ordered
from squashcomp.transforms.masks import Constant

_SAMPLE = 2048
_MAX_SPARSE_SHARE = 1 / 200
_SAMPLING_SLACK = 4  # a sample may show so many times that share
_SHORT_RUN, _LONG_RUN, _SURE_RUN = 2, 12, 100


@dataclass(frozen=True)
class Runs(Transform):
    NAME, PARTS = "runs", ("lengths", "")
    count: int

    def join(self, frame: Frame, next_plane: NextPlane) -> NDArray[Any]:
        require(0 < self.count <= frame.count, "a count of runs is out of range")
        lengths = next_plane(Frame((self.count - 1,)))
        last = frame.count - int(lengths.clip(0, frame.count).sum())
        require(last > 0 and lengths.min(initial=1) > 0, "a run's length is out of range")
        values = next_plane(Frame((self.count,), frame.dtype))
        return frame.spread_out(np.repeat(values, np.append(lengths, last)))


def split_runs(plane: Plane) -> Split | None:
    sample = bits_of(plane.sample(_SAMPLE))
    if np.count_nonzero(sample[1:] != sample[:-1]) * _LONG_RUN > len(sample):
        return None
    bits = bits_of(plane.present)
    starts = np.flatnonzero(np.concatenate([[True], bits[1:] != bits[:-1]]))
    if len(starts) * _LONG_RUN > len(bits):
        return None
    lengths = np.diff(starts)
    parts = [Plane.of(lengths), Plane.of(plane.present[starts])]
    # Contexts may foretell the changes, and a few long runs may hide many short ones.
    certain = not plane.frame.contexts and len(starts) * _SURE_RUN < len(bits)
    return Split(Runs(len(starts)), parts, certain and middle(lengths) > _SHORT_RUN)


@dataclass(frozen=True)
class Sparse(Transform):
    """Nearly every value is the same, so the others are listed with the gaps between them."""

    NAME, PARTS = "sparse", ("gaps", "")
    usual: int
    count: int

    def join(self, frame: Frame, next_plane: NextPlane) -> NDArray[Any]:
        require(0 < self.count <= frame.size, "a count is out of range")
        places = np.cumsum(next_plane(Frame((self.count,))) + 1) - 1
        require(places.min() >= 0 and places.max() < frame.size, "a position is out of range")
        values = Constant(self.usual).join(frame, next_plane)
        values.reshape(-1)[places] = next_plane(Frame((self.count,), frame.dtype))
        return values


def split_sparse(plane: Plane) -> Split | None:
    ranked = plane.ranked
    spare = int(_SAMPLING_SLACK * _MAX_SPARSE_SHARE * len(ranked))
    if ranked[spare] < ranked[-1 - spare]:
        return None
    usual = int(middle(ordered(plane.sample(_SAMPLE))))
    others = plane.frame.among_present(ordered(plane.values) != usual)
    if np.count_nonzero(others) > _MAX_SPARSE_SHARE * len(plane.present):
        return None
    places = np.flatnonzero(others)
    parts = [Plane.of(np.diff(places, prepend=-1) - 1), Plane.of(plane.values.ravel()[places])]
    return Split(Sparse(usual, len(places)), parts)
