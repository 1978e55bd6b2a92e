"""How γ and α₀* send a column's sum: its sign, its shell in unary, then its place by bisection.

The values follow as a Gaussian bridge to that sum, so the two codes differ only here. Sums can
need 90 bits, which is why this is plain Python; the columns still share one coder call a round.
"""

import math
from collections.abc import Callable, Generator, Sequence

import numpy as np
from numpy.typing import NDArray

from squashcomp.codes.competitive import alpha0_tail, shell_unit
from squashcomp.codes.request import ALPHA0
from squashcomp.entropy.stages import TOTAL
from squashcomp.entropy.tables import TableDecoder, TableEncoder, table_bits
from squashcomp.errors import require

# Frozen: stored files depend on these constants.
MAX_SUM = 1 << 96
_FLAT_SHARE = 2.0**-20  # on an interval this narrow α₀* is flat, and its tails would cancel

# Yields (the chance of yes, a bound), is sent whether the sum's magnitude reaches the bound, and
# returns the sum. A bound of None asks whether the sum is negative.
Questions = Generator[tuple[float, int | None], bool, int]
Answer = Callable[[NDArray[np.float64], list[int], list[int | None]], list[bool]]


def questions(code: int, symmetric: bool, deviation: float) -> Questions:
    """The questions that find a sum whose standard deviation, σ√n, is `deviation`."""
    smooth = code == ALPHA0

    def beyond(bound: int) -> float:
        return alpha0_tail((bound - 0.5) / deviation, symmetric) if smooth else 1.0

    negative = yield beyond(1) if smooth else 0.5, None
    low = int(negative)
    above_low, shells = beyond(low), 1
    while True:
        high = math.floor(shells * shell_unit(symmetric) * deviation) + 1
        above_high = beyond(high)
        if not (yield above_high / above_low if smooth else 0.5, high):
            break
        require(high < MAX_SUM, "a column's sum is out of range")
        low, above_low, shells = high, above_high, 2 * shells + 1
    require(low < high, "a column's sum lies in an empty shell")
    while high - low > 1:
        middle = (low + high) // 2
        smooth = smooth and high - low >= _FLAT_SHARE * max(low, deviation)
        above = beyond(middle)
        if smooth:
            chance = (above - above_high) / (above_low - above_high)
        else:
            chance = (high - middle) / (high - low)
        if (yield chance, middle):
            low, above_low = middle, above
        else:
            high, above_high = middle, above
    return -low if negative else low


def _ask(askers: Sequence[Questions], answer: Answer) -> list[int]:
    """Put every column's questions, a round at a time, and return the sums that they arrive at."""
    sums = [0] * len(askers)
    asked = {column: next(asker) for column, asker in enumerate(askers)}
    while asked:
        columns = list(asked)
        chances = np.array([chance for chance, _ in asked.values()])
        replies = answer(chances, columns, [bound for _, bound in asked.values()])
        for column, reply in zip(columns, replies, strict=True):
            try:
                asked[column] = askers[column].send(reply)
            except StopIteration as found:
                sums[column] = found.value
                del asked[column]
    return sums


def _table(chances: NDArray[np.float64]) -> NDArray[np.float64]:
    yes = np.clip(np.floor(chances * TOTAL + 0.5), 1, TOTAL - 1)
    return np.stack([TOTAL - 1 - yes, yes - 1], axis=1)


def encode_sums(
    encoder: TableEncoder | None, askers: Sequence[Questions], sums: Sequence[int]
) -> tuple[NDArray[np.float64], float, int]:
    """Returns each sum's ideal length, their length as quantised, and the number of symbols."""
    ideal = np.zeros(len(sums))
    rounds: list[tuple[float, int]] = []

    def answer(
        chances: NDArray[np.float64], columns: list[int], bounds: list[int | None]
    ) -> list[bool]:
        replies = [
            sums[column] < 0 if bound is None else abs(sums[column]) >= bound
            for column, bound in zip(columns, bounds, strict=True)
        ]
        symbols, table = np.array(replies, np.int32), _table(chances)
        if encoder is not None:
            encoder.put(symbols, table)
        ideal[columns] -= np.log2(np.where(replies, chances, 1 - chances))
        rounds.append((table_bits(table, symbols), len(symbols)))
        return replies

    _ask(askers, answer)
    return ideal, sum(bits for bits, _ in rounds), sum(count for _, count in rounds)


def decode_sums(decoder: TableDecoder, askers: Sequence[Questions]) -> list[int]:
    """The inverse of `encode_sums`."""

    def answer(chances: NDArray[np.float64], *_: object) -> list[bool]:
        table = _table(chances)
        symbols = decoder.get(table)
        decoder.spend(table_bits(table, symbols))
        return [symbol == 1 for symbol in symbols.tolist()]

    return _ask(askers, answer)
