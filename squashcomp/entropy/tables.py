"""constriction's range coder, driven by rows of integer frequencies.

Given frequencies that sum to 2²⁴, each less 1 and as float64, constriction's fast quantiser
reproduces them exactly. So a stream depends on our tables alone, and not on its rounding.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import constriction
import numpy as np
from numpy.typing import NDArray

from squashcomp.container.fields import Buffer
from squashcomp.entropy.stages import TOTAL
from squashcomp.errors import CorruptDataError, require

# Frozen: stored files depend on these constants.
WORD_BYTES = 4
_STATE_BITS = 64  # how far a decoder may read ahead of what was written

_categorical = constriction.stream.model.Categorical(perfect=False)


def table_bits(table: NDArray[np.float64], symbols: NDArray[np.int32]) -> float:
    """What one symbol from each row costs, in all."""
    return float(np.log2(TOTAL / (table[np.arange(len(table)), symbols] + 1)).sum())


class TableEncoder:
    def __init__(self) -> None:
        self._coder = constriction.stream.queue.RangeEncoder()

    def put(self, symbols: NDArray[np.int32], table: NDArray[np.float64]) -> None:
        """Encode one symbol for each row of the table."""
        if len(symbols):
            self._coder.encode(symbols, _categorical, table)

    def getvalue(self) -> bytes:
        return bytes(self._coder.get_compressed().astype("<u4").tobytes())


class TableDecoder:
    def __init__(self, coded: Buffer) -> None:
        require(len(coded) % WORD_BYTES == 0, "the coded data is not a whole number of words")
        words = np.frombuffer(coded, "<u4").astype(np.uint32)
        self._decode = constriction.stream.queue.RangeDecoder(words).decode
        # Past its end a stream decodes to garbage without an error, so callers count bits.
        self.available_bits = 8.0 * len(coded) + _STATE_BITS

    def get(self, table: NDArray[np.float64]) -> NDArray[np.int32]:
        """Decode one symbol for each row of the table. Call it under `refusing_nonsense`."""
        symbols: NDArray[np.int32] = self._decode(_categorical, table)
        return symbols

    def spend(self, bits: float) -> None:
        self.available_bits -= bits
        require(self.available_bits >= 0, "the coded values end too soon")


@contextmanager
def refusing_nonsense() -> Iterator[None]:
    """Report words that no encoder could have written as corrupt data."""
    try:
        yield
    except AssertionError as error:
        raise CorruptDataError("corrupt data: the coded words are not a valid stream") from error
