"""Cells as spans of a text, and the pool that printers write them to."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline

Bytes = NDArray[np.uint8]
Spans = NDArray[np.int32]  # start and end, on the last axis
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

# Frozen: stored files depend on these constants.
TERMINATOR = 0  # ends each cell in the leftovers; a row that holds this byte is never split
PRINT_SLACK = 4096  # more than any form can print for one value

# numba compiles a helper again for each width of integer, and for each literal, that it is given.
widen = cast(Callable[[int], int], np.int64)


@inline
def copy_bytes(source: Bytes, start: int, end: int, target: Bytes, at: int) -> int:
    """Copy a span, and return the position after it."""
    for index in range(start, end):
        target[at] = source[index]
        at += 1
    return at


class Pool:
    """A text of bounded size that printers append cells to.

    A printer gives a cell for which there is no room, or that it cannot print, an empty span.
    """

    def __init__(self, room: int) -> None:
        self.text = np.empty(room + PRINT_SLACK, np.uint8)
        self.used = 0


def indices_of(array: NDArray[Any]) -> Integers:
    """`np.flatnonzero` for one dimension, without its several layers of Python."""
    return array.nonzero()[0]
