"""Whether a plane's exact values seem to matter, from counts over a sample."""

import numpy as np

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.machine import get, put, wrapping_sub
from squashcomp.models.common.hashing import chain, hash_bits
from squashcomp.models.plane import Ints, Plane
from squashcomp.search.association import suits_mixture
from squashcomp.search.sampling import sample_of

_VALUES_PER_SURVEYED, _LEAST_SURVEY, _MOST_SURVEY, _SURVEY_BITS = 32, 2048, 1 << 14, 12
_LEAST_HITS, _HITS_OVER_CHANCE = 0.04, 1.5
_FEW_BITS = 3  # for each value; with fewer, chance explains any count of repeats


@inline
def _recalls(table: Ints, kind: int, key: int, symbol: int) -> int:
    slot = (kind << _SURVEY_BITS) + hash_bits(key, _SURVEY_BITS)
    recalled = get(table, slot) == symbol
    put(table, slot, symbol)
    return int(recalled)


@kernel
def _count_repeats(values: Ints, table: Ints) -> int:
    """How often the best of three simple contexts was followed by the same as last time."""
    after_one = after_two = after_change = 0
    for at in range(2, len(values)):
        value, last, earlier = get(values, at), get(values, at - 1), get(values, at - 2)
        after_one += _recalls(table, 0, last, value)
        after_two += _recalls(table, 1, chain(earlier, last), value)
        after_change += _recalls(table, 2, wrapping_sub(last, earlier), wrapping_sub(value, last))
    return max(after_one, after_two, after_change)


def _repeats_often(plane: Plane, bits_each: float) -> bool:
    """Whether values repeat more than they would if so many bits were all that they hold."""
    size = min(max(plane.spec.count // _VALUES_PER_SURVEYED, _LEAST_SURVEY), _MOST_SURVEY)
    sample = sample_of(plane, size)
    share = _count_repeats(sample, np.zeros(3 << _SURVEY_BITS, np.int64)) / len(sample)
    return bool(share > _LEAST_HITS + _HITS_OVER_CHANCE * 2**-bits_each)


def shows_symbols(plane: Plane, size: int) -> bool:
    """For a plane that takes so many bytes as numbers."""
    if plane.spec.contexts:
        return True
    bits_each = 8 * size / plane.spec.count
    return suits_mixture(plane, size) if bits_each < _FEW_BITS else _repeats_often(plane, bits_each)
