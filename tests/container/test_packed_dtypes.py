"""The description of a record of many fields is packed."""

import lzma

import numpy as np
import pytest

from squashcomp import CorruptDataError
from squashcomp.container import dtypes
from squashcomp.container.fields import FieldReader, FieldWriter

WIDE = np.dtype(",".join(["f8"] * 2000))


def written(dtype):
    out = FieldWriter()
    dtypes.write_dtype(out, dtype)
    return out.getvalue()


def packed(plain, change=lambda stream: stream):
    out = FieldWriter()
    out.uint(dtypes.PACKED)
    filters = [{"id": lzma.FILTER_LZMA2, "dict_size": 4096, "preset": 0}]
    out.blob(change(lzma.compress(plain, lzma.FORMAT_RAW, filters=filters)))
    return out.getvalue()


def test_it_is_short_and_comes_back():
    assert len(written(WIDE)) < 3 * len(WIDE)
    assert dtypes.read_dtype(FieldReader(written(WIDE))) == WIDE


def test_one_too_long_to_unpack_is_written_plainly():
    dtype = np.dtype([("x" * dtypes.MAX_UNPACKED_BYTES, "u1")])
    assert dtypes.read_dtype(FieldReader(written(dtype))) == dtype


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        (packed(packed(b"\4")), "packed twice"),
        (b"\1" + packed(b"\4") + b"\1\1", "field's dtype is packed"),
        (packed(b"\4" * (dtypes.MAX_UNPACKED_BYTES + 1)), "wrong length"),
        (packed(b"\4", lambda stream: stream[:-1]), "wrong length"),
        (packed(b"\4", lambda stream: stream + b"\0"), "wrong length"),
        (packed(b"\4", lambda stream: b"\3" + stream), "makes no sense"),
        (packed(b"\4\4"), "corrupt"),
    ],
    ids=["twice", "field", "huge", "cut", "trailing", "not lzma", "left over"],
)
def test_nonsense_is_refused(stored, message):
    with pytest.raises(CorruptDataError, match=message):
        dtypes.read_dtype(FieldReader(stored))
