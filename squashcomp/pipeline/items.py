"""Arrays of items that are not numbers, such as strings: the distinct items, and their order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.blocks import Method, Piece
from squashcomp.container.fields import Buffer, FieldReader, FieldWriter
from squashcomp.container.parts import Part
from squashcomp.models.effort import Effort
from squashcomp.models.frame import Frame, Plane
from squashcomp.pipeline.general import decode_bytes, encode_bytes
from squashcomp.pipeline.planes import decode_plane, describe_plane, with_overhead
from squashcomp.pipeline.planner import encode_plane

_METHODS = (Method.STORED, Method.DEFLATE, Method.LZMA)


def _opaque(array: NDArray[Any]) -> NDArray[np.void]:
    return array.view(f"V{array.itemsize}")


def encode(array: NDArray[Any], effort: Effort) -> bytes:
    listed = np.ascontiguousarray(_opaque(array)).reshape(-1)
    distinct, numbers = np.unique(listed, return_inverse=True)
    numbered = 2 * len(distinct) <= len(listed)
    piece = encode_bytes((distinct if numbered else listed).tobytes())
    out = FieldWriter()
    out.uint(len(distinct) if numbered else 0)
    out.uint(_METHODS.index(piece.method))
    out.blob(piece.payload)
    if numbered:
        out.raw(encode_plane(Plane.of(numbers.astype(np.int64).reshape(array.shape)), effort))
    return out.getvalue()


def decode(payload: Buffer, out: NDArray[Any]) -> None:
    fields, target = FieldReader(payload), _opaque(out)
    distinct = fields.uint(out.size, "a count of distinct items")
    method = _METHODS[fields.choice(len(_METHODS), "a method")]
    size = (distinct or out.size) * out.itemsize
    data = FieldReader(decode_bytes(Piece(method, size, fields.blob())))
    listed = np.frombuffer(data.raw(size), target.dtype)
    if distinct:
        target[...] = listed.take(decode_plane(fields.rest(), Frame(out.shape)), mode="clip")
    else:
        target[...] = listed.reshape(out.shape)
    fields.finish()


def describe(payload: Buffer, column: str) -> list[Part]:
    fields = FieldReader(payload)
    distinct, method = fields.uint(), _METHODS[fields.choice(len(_METHODS), "a method")]
    parts = [Part(column, "items", method.name.lower(), 0, len(fields.blob()))]
    if distinct:
        parts += describe_plane(fields.rest(), column, "item numbers")
    return with_overhead(parts, len(payload))
