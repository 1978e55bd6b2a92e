"""Arrays that start on a cache line, since a vector that straddles two takes twice as long."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_CACHE_LINE = 64

Shape = int | tuple[int, ...]


def _aligned(make: Callable[..., NDArray[Any]], shape: Shape, dtype: DTypeLike) -> NDArray[Any]:
    size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    memory = make(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _CACHE_LINE)


def aligned_zeros(shape: Shape, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    return _aligned(np.zeros, shape, dtype)


def aligned_empty(shape: Shape, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    return _aligned(np.empty, shape, dtype)


def aligned_copy(array: NDArray[Any]) -> NDArray[Any]:
    copy = aligned_empty(array.shape, array.dtype)
    copy[...] = array
    return copy
