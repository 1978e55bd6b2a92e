"""A plane too short to fit anything to: its values or its changes, under the γ code."""

import numpy as np

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.entropy.range_coder import read_buffer, write_buffer, writing_buffer
from squashcomp.errors import require
from squashcomp.models.common.gamma_code import MAX_WORDS_EACH, code_list
from squashcomp.models.plane import Ints, PlaneSpec

# Frozen: stored files depend on these constants.
NAME, USES_LINKS, WRAPS = "list", False, False
MAX_VALUES = 1 << 10
_ORIGIN_BITS = 65  # any int64, and a flag

# Free: these are no part of the format.
_RAW_BYTES_EACH = 9


def encode(listed: Ints, origin: int, differenced: bool) -> bytes:
    """`listed` has the values from the origin, or else the changes that follow it."""
    buffer = writing_buffer(MAX_WORDS_EACH * (len(listed) + 2), _RAW_BYTES_EACH * len(listed))
    code_list(buffer, listed)
    out = FieldWriter()
    out.sint(origin << 1 | differenced)
    write_buffer(out, buffer)
    return out.getvalue()


def decode(fields: FieldReader, spec: PlaneSpec) -> Ints:
    require(0 < spec.count <= MAX_VALUES, "a list is too long")
    origin, differenced = divmod(fields.sint(_ORIGIN_BITS), 2)
    values = np.zeros(spec.count, np.int64)
    code_list(read_buffer(fields), values[differenced:])
    return spec.spread_out((np.cumsum(values) if differenced else values) + origin)


def describe(fields: FieldReader) -> int:
    return 0
