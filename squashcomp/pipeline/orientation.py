"""Which way round an array is coded. It follows from the shape alone, so it is part of the format.

Models read a plane in rows, which should be long. So a matrix and its transpose are coded alike.
"""

from typing import Any

from numpy.typing import NDArray

_SHORT_AXIS = 24  # a shorter last axis holds colours or components


def oriented(array: NDArray[Any]) -> NDArray[Any]:
    """A view without trivial axes, and with short last axes moved to the front."""
    view = array.squeeze() if array.size != 1 else array.reshape(1)
    shape = view.shape
    if len(shape) == 2:
        return view.T if shape[0] > shape[1] else view
    kept = len(shape)
    while shape[kept - 1] < min(_SHORT_AXIS, max(shape)):
        kept -= 1
    return view.transpose(*range(kept, len(shape)), *range(kept))
