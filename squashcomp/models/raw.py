"""Bytes that no model could shrink, as they are. Unlike other models, it takes no integers."""

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.fields import FieldReader
from squashcomp.errors import require
from squashcomp.models.plane import RAW, PlaneSpec

# Frozen: stored files depend on these constants.
NAME, USES_LINKS, WRAPS = "raw", False, False


def decode(fields: FieldReader, spec: PlaneSpec) -> NDArray[np.uint8]:
    require(spec.dtype == RAW and fields.remaining == spec.size, "raw bits of the wrong size")
    return np.frombuffer(fields.rest(), RAW)


def describe(fields: FieldReader) -> int:
    return 0
