"""The stages of one value, stepped from Python, for masses that Python supplies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import kernel
from squashcomp.entropy.stages import STAGE, WIDE, begin, bin_range, narrow, quantise
from squashcomp.errors import require

# Frozen: stored files depend on these constants.
_BEGIN, _QUANTISE, _NARROW = range(3)


@kernel
def _step(
    stages: NDArray[Any], action: int, symbol: int, ends: NDArray[Any], row: NDArray[Any]
) -> bool:
    """Act on a stage, then list its bins' upper ends in `ends`, where `begin` has arguments."""
    stage = stages[0]
    if action == _BEGIN:
        begin(stage, ends[0], ends[1], ends[2], ends[3])
    elif action == _QUANTISE:
        quantise(stage, row)
    elif not narrow(stage, symbol):
        return False
    for index in range(stage.bins):
        ends[index] = bin_range(stage, index)[1]
    return True


class Stepper:
    """Narrows all 2⁶⁴ ranks down to one, which is probably between `low` and `high`."""

    def __init__(self, low: int, high: int) -> None:
        self._stages = np.zeros(1, STAGE)
        self.stage = self._stages[0]
        self._ends, self._row = np.empty(WIDE, np.uint64), np.empty(WIDE)
        self._ends[:4] = np.array([0, (1 << 64) - 1, low, high], np.uint64)
        self._do(_BEGIN)

    def _do(self, action: int, symbol: int = 0) -> bool:
        return _step(self._stages, action, symbol, self._ends, self._row)

    @property
    def found(self) -> bool:
        return bool(self.stage["low"] == self.stage["high"])

    @property
    def ends(self) -> NDArray[np.uint64]:
        """The last rank in each bin."""
        return self._ends[: self.stage["bins"]]

    def table(self, masses: NDArray[np.float64] | None) -> NDArray[np.float64]:
        """A one-row table for the bins' masses, or None once raw. This may merge bins."""
        if masses is not None:
            self._row[: len(masses)] = masses
        self._do(_QUANTISE)
        return self._row[None, : self.stage["width"]]

    def take(self, symbol: int) -> None:
        require(self._do(_NARROW, symbol), "the coded values do not fit the predictor")
