"""Short lists of integers, mostly small: a model's stored parameters, or a plane too short to fit.

This is the γ code in integers: the shell (the bit length) in unary, then the sign and the place
within the shell as they are. The unary decisions adapt, given the shells of two earlier entries.
"""

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.machine import bit_length, either, get, put, wrapping_sub
from squashcomp.entropy.range_coder import (
    TOTAL,
    Coder,
    RangeBuffer,
    code_bit,
    code_raw,
    code_wide,
    resume,
    suspend,
)

# Frozen: stored files depend on these constants.
SHELLS = 65
CONTEXTS = 8

_MEMORY = 1 << 10  # decisions
_FLOOR = 1 << 8  # the least probability of either answer, out of TOTAL

# Free: these are no part of the format.
MAX_WORDS_EACH = 8  # room for an encoder: far above what the adaptive decisions can average


@inline
def code_adaptive_bit(
    coder: Coder, tallies: NDArray[np.int64], context: int, bit: bool
) -> tuple[Coder, bool]:
    """A decision under Jeffreys' estimate. `tallies` holds (ones, all) for each context."""
    ones, seen = get(tallies, 2 * context), get(tallies, 2 * context + 1)
    share = (2 * ones + 1) * (TOTAL // 2 - _FLOOR) // (seen + 1) + _FLOOR
    coder, bit = code_bit(coder, share, bit)
    ones += int(bit)
    halve = int(min(ones, seen + 1 - ones) >= _MEMORY // 8)
    put(tallies, 2 * context, ones >> halve)
    put(tallies, 2 * context + 1, (seen + 1) >> halve)
    return coder, bit


@inline
def _shell(value: int) -> int:
    return int(bit_length(either(value < 0, wrapping_sub(0, value), value)))


@kernel
def code_numbers(
    buffer: RangeBuffer, values: NDArray[np.int64], period: int, tallies: NDArray[np.int64]
) -> None:
    coder = resume(buffer)
    recent = 0
    for index in range(len(values)):
        value = get(values, index)
        alike = _shell(get(values, index - period)) if index >= period else recent
        expected = (recent + alike) >> 1
        context = min(expected, CONTEXTS - 1)
        # Large values would spend many unary steps, so those start near the expected shell.
        first = expected - context
        step, shell = 1, first
        if first > 0:
            coder, lower = code_adaptive_bit(coder, tallies, SHELLS - 1, _shell(value) < first)
            if lower:
                step, shell, context = -1, first - 1, CONTEXTS
        last = SHELLS - 1 if step > 0 else 0
        slot = context * SHELLS
        while shell != last:
            coder, further = code_adaptive_bit(coder, tallies, slot, _shell(value) != shell)
            if not further:
                break
            shell += step
            slot += 1
        magnitude, negative = 0, 0
        if shell > 0:
            coder, negative = code_raw(coder, 1, int(value < 0))
            magnitude = either(value < 0, wrapping_sub(0, value), value)
            coder, magnitude = code_wide(coder, shell - 1, magnitude)
            magnitude |= 1 << (shell - 1)
        put(values, index, either(negative != 0, wrapping_sub(0, magnitude), magnitude))
        recent = shell
    suspend(coder)


def code_list(buffer: RangeBuffer, values: NDArray[np.int64], period: int = 2) -> NDArray[np.int64]:
    """Write contiguous `values`, or fill them in. Entries `period` apart are of similar size."""
    code_numbers(
        buffer, values.reshape(-1), period, np.zeros(2 * (CONTEXTS + 1) * SHELLS, np.int64)
    )
    return values
