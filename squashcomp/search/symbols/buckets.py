"""Choosing the sixteen buckets by which the symbol model spells a residual."""

import numpy as np

from squashcomp.models.plane import Ints
from squashcomp.models.symbols.digits import DIGIT_BITS, RADIX
from squashcomp.models.symbols.recipe import MAX_DEPTH, Buckets

_GROWTHS = (0, 0.25, 0.5, 1, 1.5, 2.5)  # bits, by which each bucket is wider than the last
_DIGIT_PRICE = 1.0  # bits, for the time that a further digit takes
# Where few residuals are in use, contexts learn all of a place but the bits that stay raw.
_USES_OF_FEW, _RAW_PRICE = 16, 32.0


def _ladders(count: int, cover: int) -> Ints:
    """Rows of so many widths in bits, rising outwards, each of which covers so many residuals."""
    most = max(cover - 1, 0).bit_length()
    rises = np.outer(_GROWTHS, np.arange(count)).astype(np.int64)
    widths: Ints = np.minimum(np.arange(most + 1)[:, None, None] + rises, most).reshape(-1, count)
    left = np.maximum(cover - (1 << widths[:, :-1]).sum(axis=1), 1)
    widths[:, -1] = np.frexp(left - 1)[1]
    return widths


def _best_ladder(distances: Ints, count: int, cover: int, total: int) -> tuple[float, list[int]]:
    """For sorted distances from the start: the bits if buckets were flat, and their widths."""
    widths = _ladders(count, cover)
    uses = np.diff(np.searchsorted(distances, np.cumsum(1 << widths, axis=1)), prepend=0)
    each = np.log2(total / np.maximum(uses, 1)) + widths + _DIGIT_PRICE * -(-widths // DIGIT_BITS)
    if _USES_OF_FEW * np.count_nonzero(np.diff(distances)) < len(distances):
        each += _RAW_PRICE * np.maximum(widths - MAX_DEPTH, 0)
    costs = (uses * each).sum(axis=1)
    return float(costs.min()), widths[costs.argmin()].tolist()


def choose_buckets(residuals: Ints, least: int, most: int) -> Buckets:
    """For a sample of residuals that may lie anywhere in this range: up from it, or outwards."""
    ranked, total = np.sort(residuals), len(residuals)
    centre = int(ranked[total // 2])
    rising_bits, rising = _best_ladder(ranked - least, RADIX, most - least + 1, total)
    above, below = ranked[ranked >= centre] - centre, centre - 1 - ranked[ranked < centre][::-1]
    upper_bits, upper = _best_ladder(above, RADIX // 2, most - centre + 1, total)
    lower_bits, lower = _best_ladder(below, RADIX // 2, centre - least, total)
    if rising_bits <= upper_bits + lower_bits:
        return Buckets(least, tuple(rising))
    return Buckets(centre - sum(1 << width for width in lower), (*lower[::-1], *upper))
