"""A numpy dtype ⇄ stored fields. The usual ones take one byte, and nothing is evaluated."""

import lzma
import re
from functools import lru_cache
from typing import Any

import numpy as np

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.container.limits import MAX_DIMENSIONS, MAX_FIELDS, MAX_NESTING
from squashcomp.container.long_doubles import (
    FloatFormat,
    is_long_double,
    long_double,
    native_format,
)
from squashcomp.container.ml_types import ML_TYPES, is_ml_type, ml_type
from squashcomp.errors import CorruptDataError, InputError, require

# Frozen: stored files depend on these constants.
SPELLED, SUBARRAY, RECORD, ALIGNED_RECORD, FIRST_COMMON = range(5)
_WIDE = ("i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16")
COMMON = ("|b1", "|i1", "|u1", *(order + name for order in "<>" for name in _WIDE))
LONG_DOUBLE = FIRST_COMMON + len(COMMON)
ML_TYPE, PACKED = LONG_DOUBLE + 1, LONG_DOUBLE + 2
SPELLING = re.compile(rb"[<>|][fcmMSUV]\d{1,10}(\[([1-9]\d{0,9})?[a-zA-Z]{1,2}\])?")
MAX_ITEM_BYTES = (1 << 31) - 1  # numpy's own limit
MAX_UNPACKED_BYTES = 1 << 22
PACKING_DICTIONARY_BYTES = 1 << 16

# Free: these are no part of the format.
_PACKED_FROM_BYTES = 1 << 10
_PACKING_PRESET = 1


def _packing(**options: int) -> list[dict[str, int]]:
    return [{"id": lzma.FILTER_LZMA2, "dict_size": PACKING_DICTIONARY_BYTES, **options}]


def write_dtype(out: FieldWriter, dtype: np.dtype[Any]) -> None:
    """A record of many fields is packed, since their names can outweigh their values."""
    member = FieldWriter()
    _write_member(member, dtype, 0)
    plain = member.getvalue()
    if _PACKED_FROM_BYTES <= len(plain) <= MAX_UNPACKED_BYTES:
        out.uint(PACKED)
        out.blob(lzma.compress(plain, lzma.FORMAT_RAW, filters=_packing(preset=_PACKING_PRESET)))
    else:
        out.raw(plain)


def _write_member(out: FieldWriter, dtype: np.dtype[Any], depth: int) -> None:
    if depth > MAX_NESTING or len(dtype.names or ()) > MAX_FIELDS:
        raise InputError(f"a record may have {MAX_FIELDS} fields and nest {MAX_NESTING} deep")
    if dtype.subdtype is not None:
        out.uint(SUBARRAY)
        _write_member(out, dtype.base, depth + 1)
        for number in (dtype.ndim, *dtype.shape):
            out.uint(number)
    elif dtype.names is not None:
        _write_record(out, dtype, depth)
    elif dtype.hasobject:
        raise InputError(
            f"dtype {dtype} holds references to objects, not values: convert the array to "
            "numbers or fixed-width strings"
        )
    elif is_ml_type(dtype):
        out.uint(ML_TYPE)
        out.uint(2 * ML_TYPES.index(dtype.type.__name__) + (not dtype.isnative))
    elif not _is_numpys_own(dtype):
        raise InputError(f"dtype {dtype} is not one of numpy's own: view the array as integers")
    elif dtype.str in COMMON:
        out.uint(FIRST_COMMON + COMMON.index(dtype.str))
    elif is_long_double(dtype.str):
        out.uint(LONG_DOUBLE)
        out.uint(native_format())
        out.blob(dtype.str.encode())
    else:
        out.uint(SPELLED)
        out.blob(dtype.str.encode())


def _is_numpys_own(dtype: np.dtype[Any]) -> bool:
    """Another package's dtype may spell itself as one of numpy's, or as one that numpy lacks."""
    try:
        spelled = dtype.str in COMMON or SPELLING.fullmatch(dtype.str.encode())
        return bool(spelled) and np.dtype(dtype.str) == dtype
    except TypeError:
        return False


def _write_record(out: FieldWriter, dtype: np.dtype[Any], depth: int) -> None:
    assert dtype.names is not None and dtype.fields is not None
    out.uint(ALIGNED_RECORD if dtype.isalignedstruct else RECORD)
    out.uint(dtype.itemsize)
    out.uint(len(dtype.names))
    for name in dtype.names:
        member, offset, *titles = dtype.fields[name]
        if not all(isinstance(title, str) for title in titles):
            raise InputError(f"the title of field {name!r} is not a string")
        out.uint(2 * offset + len(titles))
        for text in (name, *titles):
            out.blob(text.encode(errors="surrogatepass"))
        _write_member(out, member, depth + 1)


def read_dtype(fields: FieldReader) -> np.dtype[Any]:
    try:
        dtype = _read_member(fields, 0)
    except InputError:  # ml_dtypes is missing
        raise
    except (TypeError, ValueError, OverflowError, lzma.LZMAError):
        raise CorruptDataError("corrupt data: the dtype makes no sense") from None
    require(dtype.subdtype is None, "the dtype makes no sense")
    return dtype


def _read_member(fields: FieldReader, depth: int) -> np.dtype[Any]:
    require(depth <= MAX_NESTING, "records are nested too deeply")
    code = fields.choice(PACKED + 1, "the dtype")
    if code == PACKED:
        require(not depth, "a field's dtype is packed")
        return _read_packed(fields.blob())
    if code == SPELLED:
        return _read_spelled(fields, FloatFormat.X87)  # version 1 knew no other
    if code == LONG_DOUBLE:
        return _read_spelled(fields, FloatFormat(fields.choice(len(FloatFormat), "a float format")))
    if code == ML_TYPE:
        index, big_endian = divmod(fields.choice(2 * len(ML_TYPES), "the dtype"), 2)
        named = ml_type(ML_TYPES[index])
        return named.newbyteorder(">") if big_endian else named
    if code >= FIRST_COMMON:
        return np.dtype(COMMON[code - FIRST_COMMON])
    if code == SUBARRAY:
        base = _read_member(fields, depth + 1)
        dimensions = fields.uint(MAX_DIMENSIONS, "a field's number of dimensions")
        return np.dtype((base, tuple(fields.uint(MAX_ITEM_BYTES) for _ in range(dimensions))))
    record: Any = {"names": [], "titles": [], "offsets": [], "formats": []}
    record["itemsize"] = fields.uint(MAX_ITEM_BYTES, "the size of a record")
    for _ in range(fields.uint(MAX_FIELDS, "the number of fields")):
        offset, titled = divmod(fields.uint(2 * record["itemsize"] + 1, "a field's offset"), 2)
        record["offsets"].append(offset)
        record["names"].append(_read_text(fields))
        record["titles"].append(_read_text(fields) if titled else None)
        record["formats"].append(_read_member(fields, depth + 1))
        require(offset + record["formats"][-1].itemsize <= record["itemsize"], "a field overhangs")
    dtype: np.dtype[Any] = np.dtype(record, align=code == ALIGNED_RECORD)
    return dtype


def _read_packed(packed: memoryview) -> np.dtype[Any]:
    decoder = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=_packing())
    plain = decoder.decompress(packed, MAX_UNPACKED_BYTES + 1)
    whole = decoder.eof and not decoder.unused_data and len(plain) <= MAX_UNPACKED_BYTES
    require(whole, "a packed dtype has the wrong length")
    require(FieldReader(plain).uint() != PACKED, "a dtype is packed twice")
    fields = FieldReader(plain)
    dtype = _read_member(fields, 0)
    fields.finish()
    return dtype


def _read_spelled(fields: FieldReader, float_format: FloatFormat) -> np.dtype[Any]:
    stored = bytes(fields.blob())
    require(SPELLING.fullmatch(stored), "the dtype makes no sense")
    spelling = stored.decode()
    return long_double(spelling, float_format) if is_long_double(spelling) else np.dtype(spelling)


def _read_text(fields: FieldReader) -> str:
    return str(fields.blob(), errors="surrogatepass")


def check_dtype(dtype: np.dtype[Any]) -> None:
    """Raise `InputError` for a dtype that could not be restored."""
    _write_member(FieldWriter(), dtype, 0)


@lru_cache(maxsize=64)
def values_per_item(dtype: np.dtype[Any]) -> int:
    """How many separate numbers a model may see in one item."""
    if dtype.subdtype is not None:
        return dtype.itemsize // max(1, dtype.base.itemsize) * values_per_item(dtype.base)
    if dtype.names:
        return sum(values_per_item(dtype[name]) for name in dtype.names)
    if dtype.kind in "biufmM" or is_ml_type(dtype):
        return max(1, dtype.itemsize // 8)
    return {"c": max(2, dtype.itemsize // 8), "U": dtype.itemsize // 4}.get(
        dtype.kind, dtype.itemsize
    )
