"""Converting a caller's rows to an array of some dtype, or refusing if any value would change."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from squashcomp.errors import InputError

REAL_KINDS = "biuf"
EXACT_INTEGERS_BELOW = np.float64(2**53)


def exact_array(rows: ArrayLike, wanted: np.dtype[Any] | None) -> NDArray[Any]:
    """The rows as an array.

    numpy reads a list such as [2**63 + 1, 1] as floats, and rounds it without a word. Such a list
    is read as `wanted` instead, if that holds it.
    """
    try:
        array = np.asanyarray(rows)
    except ValueError as error:
        raise InputError(f"these rows do not make an array: {error}") from None
    if array is rows or array.dtype.kind not in "fc":
        return array
    if not (np.abs(array) >= EXACT_INTEGERS_BELOW).any():
        return array
    # Python compares an integer with a float exactly, which numpy's scalars do not.
    given = [int(v) if isinstance(v, np.integer) else v for v in np.array(rows, object).flat]
    if _holds(array, given):
        return array
    if wanted is not None and wanted.kind in "iu":
        with suppress(OverflowError, TypeError, ValueError), np.errstate(all="ignore"):
            if _holds(integers := np.array(given, wanted), given):
                return integers.reshape(array.shape)
    raise InputError(
        f"these rows hold integers that {array.dtype} would round: pass an array of the right dtype"
    )


def _holds(array: NDArray[Any], values: list[Any]) -> bool:
    pairs = zip(array.ravel().tolist(), values, strict=True)
    return all(held == value or (held != held and value != value) for held, value in pairs)


def cast_exactly(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    kind = array.dtype.kind
    same_kind = kind == dtype.kind
    if kind in REAL_KINDS and dtype.kind in REAL_KINDS:
        cast = _reversible_cast(array, dtype)
        # A wrapped integer or an infinity can survive the way back, so the values are compared too.
        if cast is not None and ((cast == array) | (array != array)).all():
            return cast
    elif same_kind and kind in "mM" and np.can_cast(array.dtype, dtype, "same_kind"):
        if (cast := _reversible_cast(array, dtype)) is not None:
            return cast
    elif np.can_cast(array.dtype, dtype, "safe" if same_kind and kind in "SUc" else "equiv"):
        return array.astype(dtype)
    raise InputError(f"these {array.dtype} rows cannot be stored exactly as {dtype}")


def _reversible_cast(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any] | None:
    with suppress(OverflowError), np.errstate(all="ignore"):
        cast = array.astype(dtype)
        if cast.astype(array.dtype).tobytes() == array.tobytes():
            return cast
    return None
