"""The hash that every table in the models and transforms is indexed by."""

from squashcomp.compiler.jit import inline
from squashcomp.compiler.machine import shift_down, wrapping_add, wrapping_mul

# Frozen: stored files depend on these constants.
_GOLDEN = -0x61C8864680B583EB  # 2**64 divided by the golden ratio, as an int64


@inline
def hash_bits(key: int, bits: int) -> int:
    return int(shift_down(wrapping_mul(key ^ shift_down(key, 32), _GOLDEN), 64 - bits))


@inline
def chain(key: int, more: int) -> int:
    """One key from two."""
    return int(wrapping_add(wrapping_mul(key, _GOLDEN), more))
