"""Private copies of blocks, so that a caller's other threads cannot change one half-way."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.memory import aligned_copy
from squashcomp.container.blocks import Segment


def changeable(data: Any) -> NDArray[Any] | None:
    """The memory of an array or a buffer, or None if it lies in a `bytes`.

    Being read-only is not enough, since that may be a view of something writable.
    """
    owner = data
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    return None if isinstance(owner, bytes) else np.asarray(data)


def private(segment: Segment, shared: NDArray[Any] | None) -> Segment:
    """The segment, copied if it lies in that memory. One that was gathered is a copy already."""
    if shared is None:
        return segment
    data = np.frombuffer(segment.data, np.uint8)
    if not np.may_share_memory(data, shared):
        return segment
    return segment._replace(data=aligned_copy(data).data)
