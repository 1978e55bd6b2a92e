"""Long doubles, whose bytes mean other numbers on other machines under the same dtype name.

One in a foreign format is read as a stand-in: opaque bytes, which the models code just as they do
a long double. So a file restores anywhere, and only its numbers are refused.
"""

from enum import IntEnum
from typing import Any

import numpy as np

from squashcomp.errors import InputError


# Frozen: stored files depend on these constants.
class FloatFormat(IntEnum):
    X87 = 0
    BINARY128 = 1
    DOUBLE_DOUBLE = 2


SPELLINGS = {"f12": 12, "f16": 16, "c24": 12, "c32": 16}  # with the bytes of one number
_BY_FRACTION_BITS = {
    63: FloatFormat.X87,
    112: FloatFormat.BINARY128,
    105: FloatFormat.DOUBLE_DOUBLE,
}

# Free: these are no part of the format.
FORMAT_NAMES = ("x87 extended", "IEEE quadruple", "double-double")
NATIVE_FORMAT = _BY_FRACTION_BITS.get(np.finfo(np.longdouble).nmant)  # None: just a double
NATIVE_BYTES = np.dtype(np.longdouble).itemsize
_STANDS_FOR = "squashcomp long double"  # the key in a stand-in's metadata


def is_long_double(spelling: str) -> bool:
    """Real or complex."""
    return spelling[1:] in SPELLINGS


def native_format() -> FloatFormat:
    if NATIVE_FORMAT is None:
        raise InputError("this machine's long doubles have an unknown format: convert the array")
    return NATIVE_FORMAT


def long_double(spelling: str, stored: FloatFormat) -> np.dtype[Any]:
    """The dtype, or its stand-in."""
    size = SPELLINGS[spelling[1:]]
    if (stored, size) == (NATIVE_FORMAT, NATIVE_BYTES):
        return np.dtype(spelling)
    name = f"{FORMAT_NAMES[stored]} in {size} bytes"
    return np.dtype(f"V{spelling[2:]}", metadata={_STANDS_FOR: name})


def require_native(dtype: np.dtype[Any]) -> None:
    """Raise `InputError` if there is a stand-in anywhere in a dtype."""
    dtype = dtype.base
    for name in dtype.names or ():
        require_native(dtype[name])
    if dtype.metadata and _STANDS_FOR in dtype.metadata:
        raise InputError(
            f"the data holds long doubles ({dtype.metadata[_STANDS_FOR]}), and this machine's have "
            "another format: read it on a machine like the one that wrote it"
        )
