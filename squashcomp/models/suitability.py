"""Whether a plane's values are symbols, so that the slower mixture would gain much."""

from itertools import accumulate

import numpy as np

from squashcomp.models.arrangement import crop, plain_geometry
from squashcomp.models.association import Pricer, combined, symbols_of
from squashcomp.models.frame import Plane

_SAMPLE = 4096
_MIN_USES, _MIN_USES_WITH_CONTEXTS = 8, 2  # of the average symbol in the sample
_MIN_SCALE, _MAX_SCALE, _CROWDED = 8, 32, 0.05
_LEAST_CONTEXT_GAIN = 0.9
_MIN_BYTES = 256  # below this, no gain is worth loading a second engine for


def suits_mixture(plane: Plane, to_beat: float) -> bool:
    """True if neighbours' exact values predict a sample well enough to beat so many bytes."""
    if to_beat < _MIN_BYTES:
        return False
    part, geometry = crop(plane, plain_geometry(plane.frame), _SAMPLE)
    symbols = symbols_of(part.values)
    uses = _MIN_USES_WITH_CONTEXTS if plane.frame.contexts else _MIN_USES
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
        *part.frame.contexts,
        *accumulate(part.frame.contexts, combined),
    ):
        pricer.adopt(context)
    share = part.frame.size / plane.frame.size
    return pricer.bits < min(8 * to_beat * share, _LEAST_CONTEXT_GAIN * unaided)
