"""numpy's many dtypes ⇄ the few that planes have: int64, and native floats."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.memory import aligned_copy
from squashcomp.models.frame import INTEGER


def is_number(dtype: np.dtype[Any]) -> bool:
    """Whether each item is one number that a plane can hold."""
    return dtype.kind in "biufmM" and dtype.itemsize <= 8


def _storage(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """A plain number type of the same bytes. Booleans keep any byte that they may hold."""
    kind = {"b": "u", "m": "i", "M": "i"}.get(dtype.kind, dtype.kind)
    if kind == "u" and dtype.itemsize == INTEGER.itemsize:
        kind = "i"
    return np.dtype(f"{dtype.byteorder}{kind}{dtype.itemsize}")


def plane_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype.newbyteorder("=") if dtype.kind == "f" else INTEGER


def to_plane(array: NDArray[Any]) -> NDArray[Any]:
    """Contiguous, aligned and writable, as kernels need it. Nothing writes to it."""
    values, dtype = np.asarray(array).view(_storage(array.dtype)), plane_dtype(array.dtype)
    return values if values.dtype == dtype and values.flags.carray else aligned_copy(values, dtype)


def from_plane(values: NDArray[Any], out: NDArray[Any]) -> NDArray[Any]:
    np.copyto(out.view(_storage(out.dtype)), values, casting="unsafe")
    return out
