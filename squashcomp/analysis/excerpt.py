"""The part of a file's numbers that gets analysed."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.errors import InputError
from squashcomp.pipeline.numbers import Numbers

DEFAULT_VALUES = 50_000
_ENOUGH_ROWS = 1_000  # a wide array loses columns before its series get shorter than this


@dataclass(frozen=True)
class Excerpt:
    """One array, or some of a table's numeric columns."""

    arrays: list[NDArray[Any]]
    names: list[str]  # of a table's columns; empty for an array
    complete: bool  # whether this is all that the file has of them

    @property
    def matrices(self) -> list[NDArray[Any]]:
        """The arrays as the named codes see them: a series in each column."""
        return [array.reshape(len(array), -1) for array in self.arrays]

    @property
    def values(self) -> int:
        return sum(array.size for array in self.arrays)

    @property
    def rows(self) -> int:
        return max(map(len, self.arrays))

    @property
    def columns(self) -> int:
        return sum(matrix.shape[1] for matrix in self.matrices)


def _array_excerpt(array: NDArray[Any], complete: bool, limit: int) -> Excerpt:
    if array.size <= limit:
        return Excerpt([array], [], complete)
    width = math.prod(array.shape[1:])
    columns = min(width, max(1, limit // min(len(array), _ENOUGH_ROWS)))
    array = array[: limit // columns]
    if columns < width:
        array = array.reshape(-1, width)[:, :columns]
    return Excerpt([array], [], complete=False)


def take_excerpt(
    numbers: Numbers, limit: int = DEFAULT_VALUES, column: str | None = None
) -> Excerpt:
    """At most `limit` values from the start, from one column if it is named or numbered."""
    if numbers.array is not None:
        array = np.atleast_1d(numbers.array)
        if array.size == 0:
            raise InputError("the array is empty")
        if column is not None:
            matrix = array.reshape(len(array), -1)
            if not (column.isdecimal() and int(column) < matrix.shape[1]):
                raise InputError(f"no column {column!r}: they run from 0 to {matrix.shape[1] - 1}")
            array = matrix[:, int(column)]
        return _array_excerpt(array, numbers.complete, limit)
    names = [name for name, values in numbers.columns.items() if values.size]
    if column is not None and column not in names:
        raise InputError(f"no numeric column {column!r}: there are {', '.join(names)}")
    if not names:
        raise InputError("the table has no numbers")
    names = names if column is None else [column]
    whole = [numbers.columns[name] for name in names]
    arrays = [values[: max(1, limit // len(names))] for values in whole[:limit]]
    complete = numbers.complete and sum(map(len, arrays)) == sum(map(len, whole))
    return Excerpt(arrays, names[:limit], complete)
