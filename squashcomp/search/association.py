"""A quick estimate of how much one sequence of symbols says about another, for encoders."""

from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import kernel
from squashcomp.compiler.machine import get, put
from squashcomp.models.common.hashing import chain, hash_bits
from squashcomp.models.plane import Floats, Ints, Plane
from squashcomp.search.geometry import crop, plain_geometry

_TABLE_BITS = 15
_PRIOR_WEIGHT = 2.0
_HEDGE = 0.25  # the share that the prior keeps, as it would in a mixer
_PAIRING = 40503  # above any symbol
_RESCALE = 2.0**-500

_SAMPLE = 4096
_MIN_USES, _MIN_USES_WITH_CONTEXTS = 8, 2  # of the average symbol in the sample
_MIN_SCALE, _MAX_SCALE, _CROWDED = 8, 32, 0.05
_LEAST_CONTEXT_GAIN = 0.9
_MIN_BYTES = 256  # below this, no gain is worth loading a second model for


@kernel
def _price(
    symbols: Ints, contexts: Ints, base: Floats, counts: NDArray[np.int16], refined: Floats
) -> float:
    for slot in range(counts.size):
        put(counts, slot, 0)
    bits, product = 0.0, 1.0
    for index in range(len(symbols)):
        context = hash_bits(get(contexts, index), _TABLE_BITS)
        pair = hash_bits(chain(get(contexts, index), get(symbols, index)), _TABLE_BITS)
        seen, same = get(counts, 2 * context), get(counts, 2 * pair + 1)
        put(counts, 2 * context, seen + 1)
        put(counts, 2 * pair + 1, same + 1)
        prior = get(base, index)
        own = (min(same, seen) + _PRIOR_WEIGHT * prior) / (seen + _PRIOR_WEIGHT)
        put(refined, index, (1 - _HEDGE) * own + _HEDGE * prior)
        product *= get(refined, index)
        if product < _RESCALE:
            bits, product = bits - np.log2(product), 1.0
    return float(bits - np.log2(product))


class Pricer:
    """Adaptive codelengths of at most 2**14 symbols, each given a context."""

    def __init__(self, symbols: Ints) -> None:
        """`symbols` are small and non-negative, in an order that may or may not mean something."""
        self.symbols, self.previous = symbols, np.roll(symbols, 1)
        self._counts = np.empty(2 << _TABLE_BITS, np.int16)
        self.chances = np.full(len(symbols), 1 / (int(symbols.max()) + 1))
        none = np.zeros(len(symbols), np.int64)
        self.bits, self.chances = min(
            self.given(none), self._priced(symbols - self.previous, none), key=lambda pair: pair[0]
        )

    def _priced(self, symbols: Ints, contexts: Ints) -> tuple[float, Floats]:
        refined = np.empty(len(symbols))
        return _price(symbols, contexts, self.chances, self._counts, refined), refined

    def given(self, contexts: Ints) -> tuple[float, Floats]:
        """The bits, and each symbol's probability, if this context refines what is known."""
        return self._priced(self.symbols, contexts)

    def adopt(self, contexts: Ints) -> None:
        """Know this context too, if it helps."""
        bits, chances = self.given(contexts)
        if bits < self.bits:
            self.bits, self.chances = bits, chances


def symbols_of(values: NDArray[Any]) -> Ints:
    return np.unique(values, return_inverse=True)[1].reshape(-1).astype(np.int64, copy=False)


def combined(first: Ints, second: Ints) -> Ints:
    """One context from two."""
    return first * _PAIRING + second


def suits_mixture(plane: Plane, to_beat: float) -> bool:
    """True if neighbours' exact values predict a sample well enough to beat so many bytes."""
    if to_beat < _MIN_BYTES:
        return False
    part, geometry = crop(plane, plain_geometry(plane.spec), _SAMPLE)
    symbols = symbols_of(part.values)
    uses = _MIN_USES_WITH_CONTEXTS if plane.spec.contexts else _MIN_USES
    if symbols.max() > len(symbols) // uses:
        return False
    # Residuals cannot show that both ends of a short scale are crowded, as with clipped scores.
    ends = np.bincount(symbols)[[0, -1]]
    if _MIN_SCALE <= symbols.max() < _MAX_SCALE and ends.min() > _CROWDED * len(symbols):
        return True
    pricer = Pricer(symbols)
    unaided = pricer.bits
    further = np.roll(symbols, geometry.width if geometry.rows > 1 else 2)
    for context in (
        pricer.previous,
        combined(pricer.previous, further),
        *part.spec.contexts,
        *accumulate(part.spec.contexts, combined),
    ):
        pricer.adopt(context)
    share = part.spec.size / plane.spec.size
    return pricer.bits < min(8 * to_beat * share, _LEAST_CONTEXT_GAIN * unaided)
