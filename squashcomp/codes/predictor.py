"""The protocol for a user's own predictor."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray


@runtime_checkable
class Predictor(Protocol):
    """Forecasts a series of integers, one at a time.

    A predictor may also have `sf(values)`, giving P(Y > v). Without it, upper tails are only as
    precise as 1 − cdf. A decoder needs a fresh predictor that gives the very same floats.
    """

    def cdf(self, values: NDArray[np.int64], /) -> ArrayLike:
        """P(Y ≤ v) for the next value Y, at each of some sorted v. It must change no state."""

    def update(self, value: int, /) -> None:
        """Take the value that came."""
