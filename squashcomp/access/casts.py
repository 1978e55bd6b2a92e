"""Converting a caller's rows to an array of some dtype, or refusing if any value would change."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from squashcomp.compiler.forks import fork_guard
from squashcomp.container.ml_types import is_ml_type
from squashcomp.errors import InputError
from squashcomp.formats.segments import plain_array

REAL_KINDS = "biuf"
EXACT_INTEGERS_BELOW = np.float64(2**53)
_SCALARS = (int, float, complex, str, bytes, np.generic)


@contextmanager
def _keeping_subnormals() -> Iterator[None]:
    """A process that flushes them would find a subnormal number equal to zero."""
    with ExitStack() as stack:
        with fork_guard():  # not held for longer, since converting rows may wait for input
            from squashcomp.compiler.float_mode import StandardFloats

            stack.enter_context(StandardFloats())
        yield


def exact_array(rows: ArrayLike, wanted: np.dtype[Any] | None) -> NDArray[Any]:
    """The rows as an array.

    numpy forces a list's items into one dtype without a word: it rounds integers, wraps dates,
    prints numbers as text and drops masks. Such a list is read as `wanted` instead, if that holds
    it, and is otherwise refused.
    """
    if isinstance(rows, np.ndarray):
        return rows
    try:
        items = list(_items(rows))
        with _keeping_subnormals():
            array = np.asanyarray(rows)
    except InputError:
        raise
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"these rows do not make an array: {error}") from None
    kind = array.dtype.kind
    if kind in "fc":
        return _unrounded(array, items, wanted)
    if kind in "biuO":  # integers widen exactly, and objects are never stored
        return array
    # The wanted unit of time may hold dates that the items' finest unit does not.
    dtype = wanted if kind in "mM" and wanted is not None else array.dtype
    return _joined(items, dtype).reshape(array.shape)


def _items(rows: Any) -> Iterator[Any]:
    """The scalars and arrays in nested lists, in order."""
    if isinstance(rows, _SCALARS):
        yield rows
    elif not isinstance(rows, Sequence) or isinstance(rows, memoryview):
        array = np.asanyarray(rows)
        if np.ma.is_masked(array):
            raise InputError("these rows hold masked values: fill them, or store the mask apart")
        plain_array(array.data if isinstance(array, np.ma.MaskedArray) else array)
        yield rows
    elif all(issubclass(kind, _SCALARS) for kind in set(map(type, rows))):
        yield from rows
    else:
        for row in rows:
            yield from _items(row)


def _joined(items: list[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Times, text or records, each cast exactly from its own dtype."""
    parts = []
    for item in items:
        values = np.ravel(item)
        if isinstance(item, str | bytes) and values.item() != item[:]:
            raise InputError(f"{item!r} ends in zeros, which {dtype} would drop")
        parts.append(values if values.dtype == dtype else cast_exactly(values, dtype))
    return np.concatenate(parts, dtype=dtype)


@_keeping_subnormals()
def _unrounded(array: NDArray[Any], items: list[Any], wanted: np.dtype[Any] | None) -> NDArray[Any]:
    if not (np.abs(array) >= EXACT_INTEGERS_BELOW).any():
        return array
    # Python compares an integer with a float exactly, which numpy's scalars do not.
    values = (value for item in items for value in np.asarray(item, object).flat)
    given = [int(value) if isinstance(value, np.integer) else value for value in values]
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


@_keeping_subnormals()
def cast_exactly(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    kind = array.dtype.kind
    same_kind = kind == dtype.kind
    if _is_real(array.dtype) and _is_real(dtype):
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


def _is_real(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in REAL_KINDS or is_ml_type(dtype)


def _reversible_cast(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any] | None:
    # Some pairs of the types in ml_dtypes have no cast.
    with suppress(OverflowError, TypeError), np.errstate(all="ignore"):
        cast = array.astype(dtype)
        if cast.astype(array.dtype).tobytes() == array.tobytes():
            return cast
    return None
