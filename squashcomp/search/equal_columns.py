"""Finding columns that equal an earlier one, bit for bit."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.transforms.base import bits_of

_GLANCE = 64  # values, which tell most columns apart


def find_originals(columns: Iterable[tuple[NDArray[Any], Hashable] | None]) -> dict[int, int]:
    """For the index of each copy, that of the first column like it.

    A column is its values, and whatever else a copy must share with it. None takes no part.
    """
    glanced: dict[Hashable, tuple[int, NDArray[Any]]] = {}
    whole: dict[Hashable, int] = {}
    originals = {}
    for index, column in enumerate(columns):
        if column is None:
            continue
        values, traits = column
        glance = traits, values.dtype, values[:: len(values) // _GLANCE + 1].tobytes()
        first, its_values = glanced.setdefault(glance, (index, values))
        if first != index and not np.array_equal(bits_of(values), bits_of(its_values)):
            # Sparse columns look alike at a glance, and comparing each pair would be quadratic.
            first = whole.setdefault((glance, values.tobytes()), index)
        if first != index:
            originals[index] = first
    return originals
