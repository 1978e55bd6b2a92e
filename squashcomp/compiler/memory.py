"""Working arrays for kernels: aligned, and the large ones passed on from block to block.

A vector that straddles two cache lines takes twice as long. Memory fresh from the system costs a
fault for each page, which would be a sixth of a large job's time, and threads take those in turn.
"""

import math
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

Job = TypeVar("Job")
Result = TypeVar("Result")
Shape = int | tuple[int, ...]
Bytes = NDArray[np.uint8]

LEAST_RECYCLED = 1 << 20  # bytes; the allocator reuses smaller pieces by itself

_CACHE_LINE = 64
_HEADROOM = 1.03  # since a job's blocks differ a little in size
_LOOSEST = 1.5  # a buffer that is larger still would mostly lie idle

_shelf: ContextVar[list[Bytes] | None] = ContextVar("shelf", default=None)


class _Loan:
    """The base of every array in a buffer, which goes back on the shelf when the last is gone."""

    def __init__(self, buffer: Bytes, shelf: list[Bytes]) -> None:
        self.__array_interface__ = buffer.__array_interface__
        self._buffer, self._shelf = buffer, shelf

    def __del__(self) -> None:
        self._shelf.append(self._buffer)


def recycling(function: Callable[[Job], Result]) -> Callable[[Job], Result]:
    """`function`, with each thread's large working arrays reused for as long as this is kept."""
    shelves = threading.local()

    def run(job: Job) -> Result:
        token = _shelf.set(vars(shelves).setdefault("shelf", []))
        try:
            return function(job)
        finally:
            _shelf.reset(token)

    return run


def release_spares() -> None:
    """Give back this thread's idle buffers, before work that takes its memory elsewhere."""
    (_shelf.get() or []).clear()


def _memory(size: int, zeroed: bool) -> Bytes:
    fresh, shelf = np.zeros if zeroed else np.empty, _shelf.get()
    if shelf is None or size < LEAST_RECYCLED:
        return fresh(size, np.uint8)
    fits = [index for index, spare in enumerate(shelf) if size <= len(spare) <= _LOOSEST * size]
    if fits:
        buffer = shelf.pop(fits[0])
        if zeroed:
            buffer[:size] = 0
    else:
        shelf.clear()  # so that no more is held than was once in use together
        buffer = fresh(int(size * _HEADROOM), np.uint8)
    return np.asarray(_Loan(buffer, shelf))


def _aligned(shape: Shape, dtype: DTypeLike, zeroed: bool) -> NDArray[Any]:
    size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    memory = _memory(size + _CACHE_LINE, zeroed)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _CACHE_LINE)


def aligned_zeros(shape: Shape, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    return _aligned(shape, dtype, zeroed=True)


def aligned_empty(shape: Shape, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    return _aligned(shape, dtype, zeroed=False)


def aligned_copy(array: NDArray[Any], dtype: DTypeLike | None = None) -> NDArray[Any]:
    copy = aligned_empty(array.shape, array.dtype if dtype is None else dtype)
    copy[...] = array
    return copy


def scratch(size: int) -> Bytes:
    """At least so many bytes, aligned only as numpy aligns them."""
    return _memory(size, zeroed=False)
