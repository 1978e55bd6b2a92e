"""A plane too short to fit anything to: its values or its changes, under the γ code."""

import numpy as np

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.errors import require
from squashcomp.models.frame import Frame, Ints, Plane, middle
from squashcomp.models.gamma_code import MAX_WORDS_EACH, code_list
from squashcomp.rangecoder.compiled import read_stream, write_stream, writing_stream

MAX_VALUES = 1 << 10

_RAW_BYTES_EACH = 9
_ORIGIN_BITS = 65  # any int64, and a flag


def _rough_bits(values: Ints) -> float:
    return float(np.log2(1 + np.abs(values.astype(np.float64))).sum())


def encode(plane: Plane) -> bytes:
    values = plane.present
    origin = int(middle(values))
    listed, changes = values - origin, np.concatenate([[0], values[1:] - values[:-1]])
    differenced = _rough_bits(changes) < _rough_bits(listed)
    stream = writing_stream(MAX_WORDS_EACH * (len(values) + 1), _RAW_BYTES_EACH * len(values))
    code_list(stream, changes[1:] if differenced else listed)
    out = FieldWriter()
    out.sint((int(values[0]) if differenced else origin) << 1 | differenced)
    write_stream(out, stream)
    return out.getvalue()


def decode(fields: FieldReader, frame: Frame) -> Ints:
    require(0 < frame.count <= MAX_VALUES, "a list is too long")
    origin, differenced = divmod(fields.sint(_ORIGIN_BITS), 2)
    values = np.zeros(frame.count, np.int64)
    code_list(read_stream(fields), values[differenced:])
    return frame.spread_out((np.cumsum(values) if differenced else values) + origin)
